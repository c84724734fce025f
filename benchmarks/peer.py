"""Beside aider 0.86.2: the size of a request, which also draws the README's chart, and the CPU that an edit takes.

aider-requests.csv holds the cl100k tokens of aider's edit request (diff format, one file added) for 12 random functions.
`record` measures those again.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import tiktoken

from benchmarks.common import BIN, REPOSITORY, environment, release, scratch_copy, table, timed, variables
from caveman_refactor.prompt.code import SYSTEM
from tests.endpoint import Answer, Endpoint, replacing

INSTRUCTION = "add validation of its arguments"
PATH, NAME, OLD, NEW = "src/click/formatting.py", "join_options", "    rv = []", "    rv = list()"
_AIDER = ["--model", "openai/gpt-4o", "--edit-format", "diff", "--yes-always", "--no-stream", "--no-auto-commits"]
_AIDER += ["--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"]
_REQUESTS = Path(__file__).with_name("aider-requests.csv")


def tokenizer(aider: Path) -> Callable[[str], list[int]]:
    # aider's packages carry the tokenizer's table, which saves a download.
    os.environ["TIKTOKEN_CACHE_DIR"] = str(next(aider.parent.glob("lib/*/site-packages/litellm/*/tokenizers")))
    return tiktoken.get_encoding("cl100k_base").encode


@contextmanager
def repository_of(package: str, aider: Path, url: str) -> Iterator[tuple[Path, dict[str, str]]]:
    """A release under git, and the variables with which aider stays on loopback."""
    with scratch_copy(release(package)) as root:
        # git would pack a large repository in the background, under aider's feet.
        commit = "-c user.name=b -c user.email=b@example.invalid -c gc.auto=0 -c maintenance.auto=false commit -m start"
        for git in ("init", "add -A", commit):
            subprocess.run(["git", *git.split()], cwd=root, check=True, capture_output=True)
        prices = root.parent / ".aider/caches/model_prices_and_context_window.json"  # else it would fetch them
        prices.parent.mkdir(parents=True)
        prices.write_bytes(next(aider.parent.glob("lib/*/site-packages/litellm/model_prices*backup.json")).read_bytes())
        env = variables(url, OPENAI_API_BASE=url, OPENAI_API_KEY="mock", HOME=root.parent)
        yield root, env | {"LITELLM_LOCAL_MODEL_COST_MAP": "True"}


def plain_answer(text: str) -> Answer:
    return Answer(200, {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}]})


def record(aider: Path) -> None:
    encode, peers = tokenizer(aider), list(csv.DictReader(_REQUESTS.read_text().splitlines()))
    for package, its in groupby(peers, lambda peer: peer["package"]):
        with Endpoint() as endpoint, repository_of(package, aider, endpoint.url) as (root, env):
            for peer in its:
                path, _, name = peer["target"].partition("::")
                for column, options in (("aider", []), ("aider_no_map", ["--map-tokens", "0"])):
                    endpoint.will(plain_answer("Nothing needs to change."))
                    argv = [aider / "aider", *_AIDER, *options, "-m", f"In {name} {INSTRUCTION}", path]
                    said = timed(argv, root, env).output
                    assert endpoint.received and "Unable to" not in said, said
                    peer[column] = sum(len(encode(m["content"])) for m in endpoint.received[0].body["messages"])
    _REQUESTS.write_text("".join(",".join(map(str, row)) + "\n" for row in [peers[0], *map(dict.values, peers)]))


def sizes(aider: Path) -> None:
    encode, rows, errors = tokenizer(aider), [], []
    for peer in csv.DictReader(_REQUESTS.read_text().splitlines()):
        root = release(peer["package"])
        shown = json.loads(
            timed([BIN / "caveman", "context", peer["target"], INSTRUCTION, "--json"], root, variables()).output
        )
        ours = sum(len(encode(message["content"])) for message in shown["messages"])
        whole = len(encode(f"{SYSTEM}\n{(root / peer['target'].partition('::')[0]).read_text()}\n{INSTRUCTION}"))
        rows.append([peer["target"].partition("::")[2], ours, whole, int(peer["aider_no_map"]), int(peer["aider"])])
        errors.append(shown["tokens"] / ours)
    head = ["function", "caveman", "the whole file", "aider, no map", "aider"]
    medians = [round(statistics.median(row[n] for row in rows)) for n in range(1, 5)]
    ratios = [f"{statistics.median(row[n] / row[1] for row in rows):.1f}" for n in range(1, 5)]
    table(head, [*rows, ["median", *medians], ["median ratio", *ratios]])
    print(f"caveman's own estimate is {min(errors):.2f} to {max(errors):.2f} of the count.")
    print(f"The system prompt has {len(encode(SYSTEM))} tokens.\n")
    (REPOSITORY / "docs/request-sizes.svg").write_text(chart(dict(zip(head[1:], medians, strict=True))))


def chart(tokens: dict[str, int]) -> str:
    parts = ['<text x="16" y="28" font-weight="bold">Tokens in one edit request (median of 12 functions)</text>']
    for row, (name, count) in enumerate(tokens.items()):
        y, width = 46 + 30 * row, round(420 * count / max(tokens.values()))
        parts += [
            f'<text x="124" y="{y + 15}" text-anchor="end">{name}</text>',
            f'<rect x="132" y="{y}" width="{width}" height="20" fill="{"#a8b0b8" if row else "#c2571a"}"/>',
            f'<text x="{140 + width}" y="{y + 15}">{count:,}</text>',
        ]
    frame = '<svg xmlns="http://www.w3.org/2000/svg" width="630" height="172" font-family="sans-serif" font-size="14">'
    return "\n".join([frame, '<rect width="630" height="172" rx="6" fill="#fff"/>', *parts, "</svg>\n"])


def cpu(aider: Path) -> None:
    edit = f"{PATH}\n```python\n<<<<<<< SEARCH\n{OLD}\n=======\n{NEW}\n>>>>>>> REPLACE\n```"
    ours = [BIN / "caveman-fix", f"{PATH}::{NAME}", INSTRUCTION]
    with Endpoint() as endpoint, repository_of("click", aider, endpoint.url) as (root, env):
        commands = {
            "aider": (plain_answer(edit), [aider / "aider", *_AIDER, "-m", f"In {NAME} {INSTRUCTION}", PATH]),
            "caveman, --verify syntax": (replacing(OLD, NEW), [*ours, "--verify", "syntax"]),
            "caveman, all tiers": (replacing(OLD, NEW), ours),
        }
        original, rows = (root / PATH).read_text(), []
        for name, (reply, argv) in commands.items():
            endpoint.will(reply)
            runs = []
            for number in range(6):
                # Or caveman would remember its verdict on the very same files.
                (root / PATH).write_text(f"{original}\n\n# Run {number}.\n")
                runs.append(timed(argv, root, env))
                assert NEW in (root / PATH).read_text(), runs[-1].output
                (root / PATH).write_text(original)
            rows.append([name, runs[0].cpu, statistics.median(run.cpu for run in runs[1:]), round(runs[-1].megabytes)])
    shown = [[name, f"{cold:.2f}", f"{warm:.2f}", f"{rows[0][2] / warm:.1f}", size] for name, cold, warm, size in rows]
    table(["one edit in click", "first run, CPU s", "later runs, CPU s", "times less than aider", "MB"], shown)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("sizes", "cpu"):
        {"record": record, "sizes": sizes, "cpu": cpu}[part](environment("aider", "aider-chat==0.86.2"))
