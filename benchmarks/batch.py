"""A batch against single runs: all tiers, a generated project, and a mock that takes 1 s a reply."""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.common import BIN, table, timed, variables
from tests.endpoint import Endpoint, Received, replacing

_PER_FILE = 10
_FUNCTION = "def f{n}(value: int) -> int:\n    doubled = value * 2\n    return doubled + {n}\n\n\n"
_TEST = "def test_f{n}():\n    assert module.f{n}(1) == {n} + 2\n\n\n"


@contextmanager
def generated(functions: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        files = {"pyproject.toml": "", "app/__init__.py": ""}
        for file in range(functions // _PER_FILE):
            files[f"app/m{file}.py"] = "".join(_FUNCTION.format(n=n) for n in range(_PER_FILE))
            tests = "".join(_TEST.format(n=n) for n in range(_PER_FILE))
            files[f"tests/test_m{file}.py"] = f"from app import m{file} as module\n\n\n{tests}"
        for path, text in files.items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)
        yield root


def slow_guard(request: Received) -> str:
    time.sleep(1)
    return replacing("    doubled =", "    assert value >= 0\n    doubled =")(request)


def cpu_seconds(arguments: list[str], root: Path, env: dict[str, str]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    assert not timed([BIN / "caveman", *arguments], root, env).code
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def within_one_file() -> None:
    """Times a batch and its undo as one file grows, with instant replies and only the syntax checked."""
    rows = []
    with Endpoint(replacing("    doubled =", "    assert value >= 0\n    doubled =")) as endpoint:
        env = variables(endpoint.url)
        for size in (10, 100, 300):
            with generated(0) as root:
                (root / "m.py").write_text("".join(_FUNCTION.format(n=n) for n in range(size)))
                batch = cpu_seconds(["batch", "m.py::*", "-m", "guard", "--verify", "syntax"], root, env)
                rows.append([size, f"{batch:.1f}", f"{cpu_seconds(['undo'], root, env):.1f}"])
    table(["functions in one file", "CPU seconds, batch", "CPU seconds, undo"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--singles", type=int, default=200, help="how many single runs to time")
    parser.add_argument("--one-file", action="store_true", help="time only a batch within one file, and its undo")
    options = parser.parse_args()
    if options.one_file:
        within_one_file()
        return
    singles, rows = options.singles, []
    with Endpoint(slow_guard) as endpoint:
        env = variables(endpoint.url)
        for size in (200, 2000):
            with generated(size) as root:
                done = timed([BIN / "caveman", "batch", "app/*.py::*", "-m", "guard", "-j", "16", "--json"], root, env)
            assert [json.loads(line)["evidence"] for line in done.output.splitlines()] == ["tested"] * size
            rows.append(["batch, 16 jobs", size, done.seconds, round(done.megabytes)])
        with generated(200) as root:
            targets = [f"app/m{n // _PER_FILE}.py::f{n % _PER_FILE}" for n in range(singles)]
            runs = [timed([BIN / "caveman-fix", target, "guard"], root, env) for target in targets]
        assert not any(run.code for run in runs)
        rows += [["single runs", singles, sum(run.seconds for run in runs), round(runs[-1].megabytes)]] if runs else []
    shown = [[how, size, f"{seconds:.1f}", f"{seconds / size:.3f}", memory] for how, size, seconds, memory in rows]
    table(["how", "functions", "seconds", "seconds a function", "MB, largest process"], shown)


if __name__ == "__main__":
    main()
