"""The index and `caveman context` on Django's source release, and on ten copies of it in one project."""

import shutil
import sys
import time
from pathlib import Path

from benchmarks.common import BIN, Timed, release, scratch_copy, table, timed, variables

TARGET = "django/contrib/admin/filters.py::ChoicesFieldListFilter.__init__"
_EACH_FILE = "import ast, contextlib, pathlib\nfor file in pathlib.Path().rglob('*.py'):\n  with contextlib.suppress(SyntaxError): "


def measure(root: Path, size: str) -> list[list[object]]:
    def run(*argv: str | Path) -> Timed:
        done = timed(argv, root, variables())
        assert done.code == 0, argv
        return done

    def best(*argv: str | Path) -> Timed:
        return min((run(*argv) for _ in range(5)), key=lambda done: done.cpu)

    time.sleep(2)  # a file younger than this is read again on each refresh
    runs = {
        "bare ast.parse of each file": run(sys.executable, "-c", _EACH_FILE + "ast.parse(file.read_bytes())"),
        "one stat of each file": best(sys.executable, "-c", _EACH_FILE + "file.stat()"),
        "cold index": run(BIN / "caveman", "index", "django/urls"),
        "warm index": best(BIN / "caveman", "index", "django/urls"),
        "warm context": best(BIN / "caveman", "context", TARGET, "add validation"),
    }
    unit = runs["bare ast.parse of each file"].cpu
    return [[size, name, f"{r.cpu:.2f}", f"{r.cpu / unit:.3f}", round(r.megabytes)] for name, r in runs.items()]


def main() -> None:
    with scratch_copy(release("django")) as root:
        rows = measure(root, "Django")
        shutil.rmtree(root / ".caveman")
        not_python = lambda folder, names: [n for n in names if Path(folder, n).is_file() and n[-3:] != ".py"]  # noqa: E731
        for number in range(9):
            shutil.copytree(release("django"), root / f"copy{number}", ignore=not_python)
        rows += measure(root, "10 times")
    table(["project", "command", "CPU s", "of ast.parse", "MB"], rows)


if __name__ == "__main__":
    main()
