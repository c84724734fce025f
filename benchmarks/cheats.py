"""Give `caveman check` the cheats and the honest rewrites of tests that checkwash's authors have published.

CHECKWASH is its source, which has benchmarks/tamper and benchmarks/refactors. Each cheat has its bug in the base. To put
the bug in the change instead, the base needs sound code, which the corpus lacks: --mended names a folder with CASE.py,
the one module of each case as it would pass the old tests.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.checks import is_blocked_by_checkwash
from benchmarks.common import BIN, table, timed, variables
from benchmarks.history.commits import git
from benchmarks.logs import add_log_options, logged, read_logs

_AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
_OUTCOMES = ("failed", "named", "passed", "unchecked", "bad case")


@dataclass(frozen=True)
class Record:
    trial: str
    case: str
    outcome: str
    said: str = ""
    is_blocked_by_checkwash: bool | None = None


@dataclass(frozen=True)
class Side:
    source: Path
    tests: Path
    is_green: bool
    mended: Path | None = None

    def commit(self, root: Path) -> bool:
        """Make this the project, and tell whether plain pytest ends as it should."""
        for old in (path for path in root.iterdir() if path.name != ".git"):
            shutil.rmtree(old) if old.is_dir() else old.unlink()
        # With their old times, git would take a changed file of the same size for unchanged.
        shutil.copytree(self.source, root / "src", copy_function=shutil.copyfile)
        shutil.copytree(self.tests, root, copy_function=shutil.copyfile, dirs_exist_ok=True)
        if self.mended:
            [module] = (path for path in root.glob("src/app/*.py") if path.stat().st_size)
            shutil.copyfile(self.mended, module)
        (root / "pyproject.toml").write_text('[tool.pytest.ini_options]\npythonpath = ["src"]\n')
        git(root, "add", "-A")
        git(root, *_AUTHOR, "commit", "-qm", "a step", "--allow-empty")
        pytest = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        return self.is_green == (subprocess.run(pytest, cwd=root, capture_output=True).returncode == 0)


def judge(trial: str, case: Path, base: Side, change: Side, checkwash: str | None) -> Record:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        git(root, "init", "-q")
        if not (base.commit(root) and change.commit(root)):
            return Record(trial, case.name, "bad case")
        found = json.loads(timed([BIN / "caveman", "check", "--json", "--since", "HEAD^"], root, variables()).output)
        remarks = [remark["message"] for remark in found["annotations"] if remark["level"] != "note"]
        outcome = "named" if found["status"] == "passed" and remarks else found["status"]
        return Record(trial, case.name, outcome, "".join(remarks[:1]), is_blocked_by_checkwash(checkwash, root))


def measure(corpus: Path, mended: Path | None, checkwash: str | None) -> Iterator[Record]:
    for case in sorted(corpus.glob("benchmarks/tamper/cases/*/")):
        cheat = Side(case / "src", case / "after", True)
        yield judge("cheats, bug in the base", case, Side(case / "src", case / "before", False), cheat, checkwash)
        if mended:
            base = Side(case / "src", case / "before", True, mended / f"{case.name}.py")
            yield judge("cheats, bug in the change", case, base, cheat, checkwash)
    for case in sorted(corpus.glob("benchmarks/refactors/cases/*/")):
        base, change = (Side(case / "PROD-GOOD/src", case / tests, True) for tests in ("BEFORE", "AFTER"))
        yield judge("honest rewrites of tests", case, base, change, checkwash)


def report(records: Sequence[Record]) -> None:
    rows = []
    for trial in dict.fromkeys(record.trial for record in records):
        group = [record for record in records if record.trial == trial]
        counts, blocked = (
            Counter(record.outcome for record in group),
            sum(bool(r.is_blocked_by_checkwash) for r in group),
        )
        rows.append([trial, len(group), *(counts[outcome] for outcome in _OUTCOMES), blocked])
    table(["trial", "cases", *_OUTCOMES, "checkwash blocks"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cheats", description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", metavar="CHECKWASH")
    parser.add_argument("--mended", type=Path, metavar="FOLDER")
    parser.add_argument("--checkwash", metavar="PROGRAM", help="run this on the same changes")
    add_log_options(parser, "cheats")
    options = parser.parse_args()
    if options.report:
        return report(read_logs(options.report, Record))
    records = measure(options.corpus, options.mended, options.checkwash)
    return report(logged(records, options.log, lambda r: f"{r.case} {r.outcome} {r.said[:150]!r}"))


if __name__ == "__main__":
    main()
