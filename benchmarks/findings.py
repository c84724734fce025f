"""Clear a finder's findings in a clone of a repository, and then run that project's own commands on the result.

A second clone gets the same replies from an instant mock, which shows caveman's own time apart from the model's.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.common import BIN, table, timed, variables
from benchmarks.history.commits import git
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.prompt.brief import size
from caveman_refactor.store.journal import Journal, Round
from tests.endpoint import Endpoint, Received
from verifiers.lint.findings.reading import findings_in


def _count(finder: str, root: Path) -> int:
    return len(findings_in(subprocess.run(shlex.split(finder), cwd=root, capture_output=True, text=True).stdout))


def _asked(prompt: str) -> str:
    """The target and its findings. The examples above them depend on what has landed."""
    head, order, rest = prompt.partition("\n\nRewrite " if "\n\nRewrite " in prompt else "\n\nThe change: ")
    return head.removesuffix("```").rpartition("```")[2] + order + rest.partition("\n\n")[0]


def _replay(argv: list[str], root: Path, rounds: list[Round], python: str) -> float:
    replies = defaultdict[str, list[str]](list)
    for past in rounds:
        replies[_asked(past.messages[-1].content)].append(past.completion.text)

    def answer(request: Received) -> str:
        unused = replies[_asked(request.prompt)]
        return unused.pop(0) if unused[1:] else unused[0] if unused else "No reply was recorded."

    with Endpoint(answer) as endpoint:
        return timed(argv, root, variables(endpoint.url, CAVEMAN_PYTHON=python)).seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.findings", description=__doc__)
    parser.add_argument("repository", type=Path, help="it is cloned, and stays as it is")
    parser.add_argument("--finder", required=True)
    parser.add_argument("--then", action="append", default=[], metavar="COMMAND", help="such as its suite or linter")
    parser.add_argument("--model", metavar="URL", help="an OpenAI-compatible endpoint; without one, the embedded model")
    parser.add_argument("--python", default=sys.executable, help="with what its tests need, but not itself")
    parser.add_argument("--program", default=str(BIN / "caveman"))
    parser.add_argument("--keep", type=Path, help="a new folder for the clones, which otherwise go")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        first, second = ((options.keep or Path(scratch)).resolve() / name for name in ("first", "second"))
        for root in (first, second):
            git(Path.cwd(), "clone", "-q", str(options.repository), str(root))
        argv, before = (
            [options.program, "batch", "--finder", options.finder, "--yes", "--json"],
            _count(options.finder, first),
        )
        model = ["--jobs", "8"] if options.model else ["--local"]
        done = timed([*argv, *model], first, variables(options.model or "", CAVEMAN_PYTHON=options.python))
        results = [json.loads(line) for line in done.output.splitlines()]
        with closing(Journal(first / ".caveman")) as journal:
            rounds = [past for result in results for past in journal.rounds(result["id"])]
        tokens = sum(size(past.messages) + estimate(past.completion.text) for past in rounds)
        fixed, own = before - _count(options.finder, first), _replay(argv, second, rounds, options.python)
        each, again = max(fixed, 1), before - _count(options.finder, second)
        head = ["findings", "fixed", "tokens a fix", "seconds a fix", "fixed in the replay", "its seconds a fix"]
        table(
            head, [[before, fixed, tokens // each, f"{done.seconds / each:.1f}", again, f"{own / max(again, 1):.1f}"]]
        )
        table(
            ["status", "evidence", "targets"],
            [[*kind, n] for kind, n in Counter((r["status"], r["evidence"]) for r in results).items()],
        )
        codes = [subprocess.run(shlex.split(line), cwd=first, capture_output=True).returncode for line in options.then]
        table(["afterwards", "exit code"], list(zip(options.then, codes, strict=True)))


if __name__ == "__main__":
    main()
