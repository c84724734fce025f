"""Make a repository's small tested commits again, each by one command with --prove --update-tests.

The maintainers' code and tests are the replies. With --model, that endpoint writes both, from the commit's message alone.
"""

import argparse
import statistics
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from benchmarks.common import BIN, table
from benchmarks.history.commits import git, small_tested_commits
from benchmarks.history.trials import Clone, Record, clones
from benchmarks.logs import add_log_options, logged, read_logs


def measure(clone: Clone, options: argparse.Namespace) -> Iterator[Record]:
    commits = small_tested_commits(clone.codebase, git(clone.root, "rev-parse", options.last).strip())
    if options.only:
        commits = islice((commit for commit in commits if commit.id.startswith(tuple(options.only))), len(options.only))
    if options.model:
        fixes = (commit for commit in commits if commit.is_of_one_function and clone.objecting(commit))
        yield from (clone.ask(commit, options.model) for commit in islice(fixes, options.count or 10))
        return
    for commit in islice(commits, options.count or 25):
        yield clone.replay(commit)
        if commit.is_of_one_function and commit.source[0].new.path.endswith(".py"):
            yield clone.do_nothing(commit)


def report(records: Sequence[Record]) -> None:
    groups = {
        name: [r for r in records if r.repository == name] for name in dict.fromkeys(r.repository for r in records)
    }
    replays, models = [], []
    for name, group in (groups | {"all": records}).items():
        replayed, idle, asked = ([r for r in group if r.trial == trial] for trial in ("replay", "nothing", "model"))
        fixes = [r for r in replayed if r.is_of_one_function]
        if replayed:
            landed = sum(r.is_right and r.has_their_tests for r in fixes)
            counts = (
                len(replayed),
                sum(r.is_right for r in replayed),
                len(fixes),
                landed,
                sum(r.is_proven for r in idle),
            )
            replays.append([name, *counts, f"{statistics.median(r.seconds for r in replayed):.0f}"])
        if asked:
            kinds = [(True, True), (True, False), (False, True), (False, False)]
            counts = [sum((r.is_proven, r.is_right) == kind for r in asked) for kind in kinds]
            models.append([name, len(asked), *counts, round(statistics.median(r.tokens for r in asked))])
    if replays:
        head = ["commits", "the same", "of one function", "with their tests", "idle edits proven", "median seconds"]
        table(["repository", *head], replays)
    if models:
        head = ["proven, right", "proven, wrong", "unproven, right", "unproven, wrong", "median tokens"]
        table(["repository", "fixes", *head], models)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history", description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="*", help="they are cloned, and stay as they are")
    parser.add_argument("--python", default=sys.executable, help="with what their tests need, but not themselves")
    parser.add_argument("--count", type=int, help="commits of each: 25, or 10 fixes for a model")
    parser.add_argument("--last", default="HEAD", help="the commit to go back from")
    parser.add_argument("--only", nargs="+", metavar="COMMIT")
    parser.add_argument("--model", metavar="URL", help="an OpenAI-compatible endpoint")
    parser.add_argument("--program", default=str(BIN / "caveman-fix"))
    add_log_options(parser, "history")
    options = parser.parse_args()
    if options.report:
        return report(read_logs(options.report, Record))
    each = clones(options.repositories, options.python, options.program)
    records = (record for clone in each for record in measure(clone, options))
    return report(
        logged(records, options.log, lambda r: f"{r.commit} {r.trial} {r.status} {r.is_right} {r.said[:300]}")
    )


if __name__ == "__main__":
    main()
