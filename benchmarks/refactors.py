"""Make seeded renames, moves and deletes in real projects, and have each project's own tools judge what lands.

CHECKOUTS holds a checkout of each project of the list, installed as for `benchmarks.verdicts`. A rename is of any function,
method, class or constant. A move is of any definition at the top of a file, in turn to a new file and to one beside it. Nearly
all real definitions are in use, so two deletes in three are of a copy that is planted under another name.
"""

import argparse
import json
import random
import re
import shlex
import statistics
import sys
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from benchmarks.common import BIN, table, timed
from benchmarks.logs import add_log_options, logged, read_logs
from benchmarks.verdicts.checkout import Checkout, Project, run, user_variables
from indexer.codebase import Codebase
from indexer.source.target import Target

KINDS = ("rename", "move", "rename", "move", "delete")
_ROPE = """
import sys
from rope.base.project import Project
from rope.refactor import move, rename
kind, path, offset, to = sys.argv[1:]
project = Project(".", ropefolder=None, source_folders=["src"], ignored_resources=[".*", "*.pyc"])
file = project.get_file(path)
if kind == "rename":
    project.do(rename.Rename(project, file, int(offset)).get_changes(to, in_hierarchy=True))
else:
    if not project.get_file(to).exists():
        project.get_file(to).create()
    project.do(move.create_move(project, file, int(offset)).get_changes(project.get_file(to)))
"""


@dataclass(frozen=True)
class Pick:
    kind: str
    target: Target
    to: str = ""
    planted: str = ""  # the text of its file, with the copy that is to be deleted


@dataclass(frozen=True)
class Record:
    project: str
    kind: str
    command: str
    outcome: str  # landed, advised (landed with --along, as a refusal said), broken, held, refused, failed or crashed
    said: str
    seconds: float
    is_undone_exactly: bool
    rope: str  # landed, untidy (only its tests pass), broken or refused; empty if it has no such refactor


def picks(checkout: Checkout, seed: int) -> Iterator[Pick]:
    chance, codebase = random.Random(f"{checkout.project.name} {seed}"), Codebase(checkout.root, sys.executable)
    paths = sorted(checkout.texts(checkout.project.source))
    found = [target for path in paths for target in codebase.targets(codebase.read(path))]
    named = [t for t in found if re.fullmatch(r"_?[A-Za-z]\w*", t.short_name) and not t.occurrence]
    named = [target for target in named if target.short_name != "constructor"]
    at_the_top = [target for target in named if not target.owner and not target.text[0].isspace()]
    classes = {(target.path, target.name) for target in named if target.kind == "class"}
    methods = [target for target in named if target.kind == "function" and (target.path, target.owner) in classes]
    alone = Counter((target.path, target.name) for target in found)
    for number in range(checkout.project.edits):
        kind, target = KINDS[number % len(KINDS)], chance.choice(at_the_top)
        file = PurePosixPath(target.path)
        beside = [path for path in paths if PurePosixPath(path).parent == file.parent and path != target.path]
        if kind == "rename":
            target = chance.choice([*at_the_top, *methods])
            yield Pick(kind, target, _other_name(target))
        elif kind == "move":
            is_new = number % len(KINDS) == 1 or not beside
            yield Pick(kind, target, str(file.with_stem("moved")) if is_new else chance.choice(beside))
        elif number // len(KINDS) % 3 == 2:
            yield Pick(kind, target)
        else:
            functions = [t for t in at_the_top if t.kind == "function" and alone[t.path, t.name] == 1]
            # gofmt aligns functions of one line with their neighbours.
            yield _with_a_copy(checkout, chance.choice([function for function in functions if function.lines[1:]]))


def _other_name(target: Target) -> str:
    name = target.short_name
    bare = name.lstrip("_")
    if name.isupper() or (target.path.endswith(".py") and not bare[0].isupper()):
        return name.replace(bare, ("NEW_" if name.isupper() else "new_") + bare)
    return name.replace(bare, ("New" if bare[0].isupper() else "new") + bare[0].upper() + bare[1:])


def _with_a_copy(checkout: Checkout, target: Target) -> Pick:
    name, gap = _other_name(target), "\n\n" if target.path.endswith(".py") else "\n"
    copy = re.sub(rf"\b{target.name}\b", name, target.text)
    planted = checkout.read(target.path).replace(target.text, target.text + gap + copy, 1)
    return Pick("delete", Target(target.path, name, "function", 0, 1, copy), planted=planted)


def measure(checkout: Checkout, options: argparse.Namespace) -> Iterator[Record]:
    with checkout.borrowed():
        if (answer := checkout.run_oracle()).failed:
            raise SystemExit(f"{checkout.root} fails {answer.failed} as it is:\n{answer.output}")
        for number, pick in enumerate(picks(checkout, options.seed)):
            if number < options.count and pick.kind in options.kinds:
                try:
                    yield _trial(checkout, pick, options)
                finally:
                    _reset(checkout)


def _trial(checkout: Checkout, pick: Pick, options: argparse.Namespace) -> Record:
    def caveman(*words: str) -> tuple[dict[str, object], float]:
        done = timed([options.program, *words, "--json", "--verify", options.verify], checkout.root, user_variables())
        return json.loads(done.output or '{"status": "crashed", "message": ""}'), done.seconds

    if pick.planted:
        checkout.write(pick.target.path, pick.planted)
    words, before = [pick.kind, pick.target.address, *filter(None, [pick.to])], _state(checkout)
    (result, seconds), outcome, is_exact = caveman(*words), "landed", True
    if str(result["message"]).endswith("add --along."):
        (result, _), outcome = caveman(*words, "--along"), "advised"
    said = " ".join(map(str, [result["message"], *result.get("errors", ())]))
    if result["status"] == "applied":
        if (answer := checkout.run_oracle()).failed:
            outcome, said = "broken", f"{answer.failed}: {answer.output}"
        timed([options.program, "undo"], checkout.root, user_variables())
        is_exact = _state(checkout) == before
    elif result["status"] in ("held", "crashed"):
        outcome = str(result["status"])
    else:
        outcome = "failed" if result.get("checks") else "refused"
    rope = _by_rope(checkout, pick, options.rope) if options.rope else ""
    return Record(
        checkout.project.name, pick.kind, shlex.join(words), outcome, said[:900], round(seconds, 1), is_exact, rope
    )


def _by_rope(checkout: Checkout, pick: Pick, python: str) -> str:
    """Have rope do the same. It gets the project's formatter afterwards, and the fixes of its linter."""
    target = pick.target
    if pick.kind == "delete" or not target.path.endswith(".py"):
        return ""
    _reset(checkout)
    head = re.search(rf"(?m)^\s*(async def |def |class )?({target.short_name})\b", target.text)
    offset = checkout.read(target.path).index(target.text) + (head.start(2) if head else 0)
    argv = [python, "-B", "-c", _ROPE, pick.kind, target.path, str(offset), pick.to]
    if run(argv, checkout.root, user_variables(), 300).returncode:
        return "refused"
    formatter = checkout.project.oracle["format"].replace("--check", "")
    tools = {"PATH": str(checkout.root / ".venv/bin"), "RUFF_NO_CACHE": "true"}
    run(["/bin/sh", "-c", f"ruff check --fix src tests; {formatter}"], checkout.root, tools, 60)
    return {"": "landed", "tests": "broken"}.get(checkout.run_oracle().failed, "untidy")


def _state(checkout: Checkout) -> tuple[str, str]:
    return checkout.git("status", "--short", "--untracked-files=all"), checkout.git("diff", "--binary")


def _reset(checkout: Checkout) -> None:
    checkout.git("reset", "--quiet", "--hard")  # rope stages a file that it makes
    checkout.git("clean", "--quiet", "--force", "-d")


def report(records: Sequence[Record]) -> None:
    outcomes = ("landed", "advised", "held", "refused", "failed", "broken", "crashed")
    groups = {
        name: [r for r in records if name in (r.project, r.kind, "all")]
        for name in (*(r.project for r in records), *KINDS, "all")
    }
    rows = []
    for name, group in filter(lambda pair: pair[1], groups.items()):
        counts = Counter(record.outcome for record in group)
        inexact, seconds = sum(not r.is_undone_exactly for r in group), statistics.median(r.seconds for r in group)
        rows.append([name, len(group), *(counts[outcome] for outcome in outcomes), inexact, f"{seconds:.1f}"])
    table(["", "picks", *outcomes, "inexact undo", "median seconds"], rows)
    rows = []
    for kind in ("rename", "move"):
        group = [record for record in records if record.rope and record.kind == kind]
        ours, theirs = Counter(record.outcome for record in group), Counter(record.rope for record in group)
        rows.append(
            [
                kind,
                len(group),
                *(ours[o] for o in ("landed", "advised", "broken")),
                *(theirs[o] for o in ("landed", "untidy", "broken")),
            ]
        )
    table(["Python", "picks", "landed", "advised", "broken", "rope landed", "rope untidy", "rope broken"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.refactors", description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="?")
    parser.add_argument("--projects", type=Path, default=Path(__file__).with_suffix(".toml"), help="the list")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="of those")
    parser.add_argument("--kinds", nargs="+", default=KINDS)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--count", type=int, default=sys.maxsize, help="picks of each, at most")
    parser.add_argument("--verify", default="tests", help="with `syntax`, it shows what the checks would have caught")
    parser.add_argument("--program", default=str(BIN / "caveman"))
    parser.add_argument("--rope", metavar="PYTHON", help="an interpreter that has rope, to run on the same picks")
    add_log_options(parser, "refactors")
    options = parser.parse_args()
    if options.report:
        return report(read_logs(options.report, Record))
    listed = tomllib.loads(options.projects.read_text())
    checkouts = [
        Checkout(Project(name, **listed[name]), options.checkouts.resolve() / name) for name in options.only or listed
    ]
    records = (record for checkout in checkouts for record in measure(checkout, options))
    return report(
        logged(records, options.log, lambda r: f"{r.project} {r.command}: {r.outcome} {r.rope} {r.said[:400]!r}")
    )


if __name__ == "__main__":
    main()
