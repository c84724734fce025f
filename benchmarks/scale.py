"""The index and `caveman context` on Django's source release, and on ten copies of it in one project."""

import shutil
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.common import BIN, Timed, release, scratch_copy, table, timed, variables

TARGET = "django/contrib/admin/filters.py::ChoicesFieldListFilter.__init__"
_UNIT = "bare ast.parse of each file"
_EACH_FILE = "import ast, contextlib, pathlib\nfor file in pathlib.Path().rglob('*.py'):\n  with contextlib.suppress(SyntaxError): "


def measure(root: Path, size: str, rounds: int) -> list[list[object]]:
    index = [BIN / "caveman", "index", "django/urls"]
    commands: dict[str, list[str | Path]] = {
        _UNIT: [sys.executable, "-c", _EACH_FILE + "ast.parse(file.read_bytes())"],
        "one stat of each file": [sys.executable, "-c", _EACH_FILE + "file.stat()"],
        "cold index": index,
        "warm index": index,
        "warm context": [BIN / "caveman", "context", TARGET, "add validation"],
    }
    time.sleep(2)  # a file younger than this is read again on each refresh
    runs: dict[str, list[Timed]] = {name: [] for name in commands}
    for _ in range(rounds):  # in turns, so that a slow spell of the machine falls on all
        for name, argv in commands.items():
            runs[name].append(timed(argv, root, variables()))
            assert runs[name][-1].code == 0, argv
        shutil.rmtree(root / ".caveman")
    unit, rows = median(run.cpu for run in runs[_UNIT]), []
    for name, done in runs.items():
        cpu = [run.cpu for run in done]
        spread, megabytes = f"{min(cpu):.2f} to {max(cpu):.2f}", round(max(run.megabytes for run in done))
        rows.append([size, name, f"{median(cpu):.2f}", spread, f"{median(cpu) / unit:.3f}", megabytes])
    return rows


def main() -> None:
    with scratch_copy(release("django")) as root:
        rows = measure(root, "Django", rounds=7)
        not_python = lambda folder, names: [n for n in names if Path(folder, n).is_file() and n[-3:] != ".py"]  # noqa: E731
        for number in range(9):
            shutil.copytree(release("django"), root / f"copy{number}", ignore=not_python)
        rows += measure(root, "10 times", rounds=3)
    table(["project", "command", "CPU s, median", "range", "of ast.parse", "MB"], rows)


if __name__ == "__main__":
    main()
