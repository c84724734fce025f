"""Give `caveman check` each of a repository's latest commits, which are taken to be honest, and count what it blocks.

Beside each clone NAME, NAME.env is a virtual environment with all that its tests need but the project itself, or a
folder with its node_modules. A merge counts as one commit.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import BIN, table, timed, variables
from benchmarks.history.commits import git
from benchmarks.logs import add_log_options, logged, read_logs


@dataclass(frozen=True)
class Record:
    repository: str
    commit: str
    status: str
    failed_by: str
    updated: int
    has_notes: bool
    said: str
    seconds: float
    is_blocked_by_checkwash: bool | None


def is_blocked_by_checkwash(program: str | None, root: Path) -> bool | None:
    """Tell whether checkwash blocks the last commit, if it is given and comes to a verdict."""
    if not program:
        return None
    code = subprocess.run([program, "check", "HEAD^..HEAD"], cwd=root, capture_output=True).returncode
    return bool(code) if code in (0, 1) else None


def measure(clone: Path, options: argparse.Namespace) -> Iterator[Record]:
    commits = git(clone, "rev-list", "--first-parent", f"--max-count={options.count}", "HEAD").split()
    environment = Path(f"{clone}.env")
    with tempfile.TemporaryDirectory(dir=clone.parent) as folder:
        root = Path(folder, clone.name)
        git(clone, "clone", "-q", ".", str(root))
        if (environment / "node_modules").exists():
            (root / "node_modules").symlink_to(environment / "node_modules")
        python = environment / "bin/python" if (environment / "bin/python").exists() else sys.executable
        env = variables(CAVEMAN_PYTHON=python, PYTHONPATH=root / "src")
        for commit in (commit for commit in reversed(commits) if commit.startswith(tuple(options.only))):
            git(root, "checkout", "-qf", commit)
            done = timed([options.program, "check", "--json", "--since", "HEAD^"], root, env)
            found = json.loads(done.output or '{"status": "crashed", "message": ""}')
            failure = next((check for check in found.get("checks", ()) if check["outcome"] == "failed"), {})
            yield Record(
                *(clone.name, commit[:8], found["status"], failure.get("name", "")),
                len(found.get("updated_tests", ())),
                any(remark["level"] == "warning" for remark in found.get("annotations", ())),
                failure.get("detail", found["message"])[:900],
                round(done.seconds, 1),
                is_blocked_by_checkwash(options.checkwash, root),
            )


def report(records: Sequence[Record]) -> None:
    rows = []
    for name in [*dict.fromkeys(record.repository for record in records), "all"]:
        group = [record for record in records if name in (record.repository, "all")]
        statuses = [record.status for record in group]
        to_accept = sum(record.failed_by == "old-tests" for record in group)
        counts = [
            statuses.count("passed"),
            to_accept,
            statuses.count("failed") - to_accept,
            statuses.count("unchecked"),
        ]
        counts += [len(group) - sum(counts), sum(bool(record.is_blocked_by_checkwash) for record in group)]
        rows.append([name, len(group), *counts, f"{statistics.median(record.seconds for record in group):.1f}"])
    head = [
        "project",
        "commits",
        "passed",
        "need --accept",
        "fail otherwise",
        "unchecked",
        "errors",
        "checkwash blocks",
    ]
    table([*head, "median seconds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.checks", description=__doc__)
    parser.add_argument("clones", type=Path, nargs="*", help="they are cloned again, and stay as they are")
    parser.add_argument("--count", type=int, default=50, help="commits of each")
    parser.add_argument("--only", nargs="+", default=[""], metavar="COMMIT", help="of those")
    parser.add_argument("--program", default=str(BIN / "caveman"))
    parser.add_argument("--checkwash", metavar="PROGRAM", help="run this on the same commits")
    add_log_options(parser, "checks")
    options = parser.parse_args()
    if options.report:
        return report(read_logs(options.report, Record))
    records = (record for clone in options.clones for record in measure(clone.resolve(), options))
    return report(logged(records, options.log, lambda r: f"{r.repository} {r.commit} {r.status} {r.said[:200]!r}"))


if __name__ == "__main__":
    main()
