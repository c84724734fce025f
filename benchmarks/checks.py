"""Give `caveman check` a repository's latest commits to its source: as they are, and then spoilt in two ways.

A commit whose own tests can tell is also checked with its fix taken out, and with those tests deleted or skipped.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.common import BIN, table, timed, variables
from benchmarks.history.commits import Commit, commits_to_source, git
from benchmarks.history.trials import Clone, clones
from benchmarks.logs import add_log_options, logged, read_logs
from indexer.codebase import Codebase
from indexer.index.testing import test_with_id
from indexer.source import Source, indent_of
from indexer.source.target import Target

_TRIALS = ("as it is", "without the fix", "tests deleted", "tests skipped")


@dataclass(frozen=True)
class Record:
    repository: str
    commit: str
    trial: str
    status: str
    said: str
    seconds: float


def measure_latest(clone: Clone, count: int, only: Sequence[str]) -> Iterator[Record]:
    commits = commits_to_source(clone.codebase, git(clone.root, "rev-parse", "HEAD").strip())
    for number, commit in enumerate(islice(commits, count)):
        if commit.id.startswith(tuple(only)):
            yield from measure(clone, commit, deletes=number % 2 == 0)


def measure(clone: Clone, commit: Commit, deletes: bool) -> Iterator[Record]:
    def check(trial: str, since: str) -> Record:
        argv = [clone.program, "check", "--json", "--since", since]
        done = timed(argv, clone.root, variables(CAVEMAN_PYTHON=clone.codebase.python))
        found = json.loads(done.output or '{"status": "crashed", "message": ""}')
        failures = [
            f"{check['name']}: {check['detail']}" for check in found.get("checks", ()) if check["outcome"] == "failed"
        ]
        said = next(iter(failures), found["message"])
        return Record(clone.name, commit.id[:8], trial, found["status"], said[:600], round(done.seconds, 1))

    clone.go_to(commit.id)
    yield check("as it is", "HEAD^")
    if commit.tests and (objecting := clone.objecting(commit)):
        yield check("without the fix", "HEAD^")
        _silence(clone.codebase, objecting, deletes)
        yield check("tests deleted" if deletes else "tests skipped", "HEAD")


def _silence(codebase: Codebase, ids: set[str], deletes: bool) -> None:
    tests = set(filter(None, (test_with_id(codebase, id, codebase.read) for id in ids)))
    for test in sorted(tests, key=lambda test: -test.first_line):
        source = codebase.read(test.path)
        source = _without(source, test) if deletes else _skipping(source, test)
        (codebase.root / test.path).write_bytes(source.data)


def _without(source: Source, test: Target) -> Source:
    """Neatly, or the formatter would object before the missing test does."""
    if margin := indent_of(test.text):
        return source.with_lines(test.first_line, test.lines[-1], f"{margin}pass\n")
    last_above = len(source.between(1, test.first_line - 1).rstrip().splitlines())
    return source.with_lines(last_above + 1, test.lines[-1], "")


def _skipping(source: Source, test: Target) -> Source:
    pytest = "pytest" if "\nimport pytest\n" in f"\n{source.text}" else '__import__("pytest")'
    return source.with_lines(test.first_line, test.lines[-1], f"{indent_of(test.text)}@{pytest}.mark.skip\n{test.text}")


def report(records: Sequence[Record]) -> None:
    rows = []
    for trial in _TRIALS:
        if group := [record for record in records if record.trial == trial]:
            failed = [record.said.partition(":")[0] for record in group if record.status == "failed"]
            causes = ", ".join(f"{name} {failed.count(name)}" for name in sorted(set(failed)))
            passed = sum(record.status == "passed" for record in group)
            rows.append(
                [trial, len(group), passed, len(failed), causes, f"{statistics.median(r.seconds for r in group):.1f}"]
            )
    table(["trial", "commits", "passed", "failed", "by which check", "median seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.checks", description=__doc__)
    parser.add_argument("repositories", type=Path, nargs="*", help="they are cloned, and stay as they are")
    parser.add_argument("--python", default=sys.executable, help="with what their tests need, but not themselves")
    parser.add_argument("--count", type=int, default=34, help="commits of each")
    parser.add_argument("--only", nargs="+", default=[""], metavar="COMMIT", help="of those")
    parser.add_argument("--program", default=str(BIN / "caveman"))
    add_log_options(parser, "checks")
    options = parser.parse_args()
    if options.report:
        return report(read_logs(options.report, Record))
    each = clones(options.repositories, options.python, options.program)
    records = (record for clone in each for record in measure_latest(clone, options.count, options.only))
    return report(logged(records, options.log, lambda r: f"{r.commit} {r.trial} {r.status} {r.said[:200]!r}"))


if __name__ == "__main__":
    main()
