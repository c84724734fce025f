"""CPU time at the stated limits, and at half their size to show that it grows in step."""

import tempfile
from pathlib import Path

from benchmarks.common import BIN, table, timed, variables
from tests.endpoint import Endpoint, replacing

_FUNCTIONS_A_FILE = 100


def cpu(root: Path, url: str, *arguments: str) -> float:
    done = timed([BIN / "caveman", *arguments], root, variables(url))
    assert not done.code, done.output
    return done.cpu


def long_function(root: Path, url: str, lines: int, *command: str) -> float:
    body = "".join(f"    n = n + {i}\n    if n > {i}:\n        n = abs(n)\n    print(n)\n" for i in range(lines // 4))
    (root / "m.py").write_text(f"def price(n):\n{body}    return n\n")
    return cpu(root, url, *command)


def long_list(root: Path, url: str, targets: int) -> float:
    files = [f"m{number}.py" for number in range(targets // _FUNCTIONS_A_FILE)]
    for name in files:
        (root / name).write_text("".join(f"def f{i}(a):\n    return a + {i}\n\n\n" for i in range(_FUNCTIONS_A_FILE)))
    (root / "list.txt").write_text("".join(f"{name}::f{i}\n" for name in files for i in range(_FUNCTIONS_A_FILE)))
    return cpu(root, url, "batch", "list.txt", "-m", "tidy", "--plan")


def main() -> None:
    edit = "fix", "m.py::price", "tidy", "--verify", "syntax", "--budget", "99999"
    cases = {
        "context, lines of a function": (2000, long_function, ("context", "m.py::price")),
        "an edit, lines of a function": (2000, long_function, edit),
        "a plan, targets": (50_000, long_list, ()),
    }
    rows = []
    for name, (size, measure, command) in cases.items():
        with tempfile.TemporaryDirectory() as folder, Endpoint(replacing("return n", "return -n")) as endpoint:
            (Path(folder) / "pyproject.toml").touch()
            half, whole = (measure(Path(folder), endpoint.url, count, *command) for count in (size // 2, size))
        rows.append([name, size, f"{whole:.2f}", f"{whole / half:.1f}"])
    table(["what", "size", "CPU s", "times that of half the size"], rows)


if __name__ == "__main__":
    main()
