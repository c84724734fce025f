"""Try mutants in forks of a test runner that has done its imports, so that each costs only the time of its tests.

A fork gets the mutant in place of the loaded functions' code, and on disk for whatever is loaded later. The first
fork has no mutant, and shows which tests pass in a fork at all. Of a mutant that cannot be swapped in, nothing is
logged.
"""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import caveman_probe as probe

_IS_A_FUNCTION = 1  # the flag CO_OPTIMIZED
# Runs these tests in order, and yields each with whether it passed.
RunTests = Callable[[Sequence[str]], Iterator[tuple[str, bool]]]


def try_all(run: RunTests, tests: Sequence[str]) -> None:
    plan = json.loads(Path(probe.HERE, "mutants.json").read_bytes())
    started = time.monotonic()
    passing = _in_a_fork(lambda: [test for test, has_passed in run(tests) if has_passed], plan["timeout"])
    limit = plan["grace"] + plan["slowdown"] * (time.monotonic() - started)
    functions = [found for found in gc.get_objects() if type(found) is FunctionType]
    for number, mutant in enumerate(plan["mutants"] if passing == list(tests) else ()):
        wanted = [test for test in tests if test in mutant["tests"]]
        file, source = Path(probe.COPY, mutant["path"]), mutant["source"].encode("latin-1")
        if wanted and (swaps := _swaps(functions, file, source)) is not None:
            with _on_disk(file, source):
                killers = _in_a_fork(lambda: _first_failure(run, wanted, swaps), limit)  # noqa: B023 (called at once)
            probe.record("mutant", number, wanted if killers is None else killers)


def _first_failure(run: RunTests, tests: Sequence[str], swaps: Sequence[tuple[FunctionType, CodeType]]) -> list[str]:
    for function, code in swaps:
        function.__code__ = code
    return next(([test] for test, has_passed in run(tests) if not has_passed), [])


def _in_a_fork(work: Callable[[], list[str]], seconds: float) -> list[str] | None:
    """Return what the work returns, or None if it hangs or dies."""
    answer = Path(probe.HERE, "answer.json")
    answer.unlink(missing_ok=True)
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            answer.write_text(json.dumps(work()))
            os.write(writing, b".")
        finally:
            os._exit(0)
    os.close(writing)
    select.select([reading], [], [], seconds)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.close(reading)
    return list(json.loads(answer.read_bytes())) if answer.exists() else None


def _swaps(functions: Sequence[Any], file: Path, source: bytes) -> list[tuple[FunctionType, CodeType]] | None:
    """Pair each loaded function of the file with its mutated code. None if that would not be the whole mutant."""
    try:
        old, new = (_codes(compile(text, str(file), "exec", dont_inherit=True)) for text in (file.read_bytes(), source))
    except SyntaxError:
        return None
    if list(map(_run_on_import, old)) != list(map(_run_on_import, new)):
        return None
    mutated, swaps = dict(zip(old, new)), []
    for function in functions:
        if function.__code__.co_filename == str(file):
            # One that is not as we compile it has been rewritten by an import hook.
            if (code := mutated.get(function.__code__)) is None or code.co_freevars != function.__code__.co_freevars:
                return None
            swaps.append((function, code))
    return swaps


def _codes(code: CodeType) -> list[CodeType]:
    return [code, *(inner for value in code.co_consts if isinstance(value, CodeType) for inner in _codes(value))]


def _run_on_import(code: CodeType) -> object:
    """Return the body of a module or a class, and of a function only its name."""
    values = [repr(value) for value in code.co_consts if not isinstance(value, CodeType)]
    return code.co_name if code.co_flags & _IS_A_FUNCTION else (code.co_code, code.co_names, values)


@contextmanager
def _on_disk(file: Path, source: bytes) -> Iterator[None]:
    original = file.read_bytes()
    _write(file, source)
    yield
    _write(file, original)


def _write(file: Path, source: bytes) -> None:
    second = int(max(time.time(), file.stat().st_mtime + 1))  # .pyc files trust size and whole seconds
    file.write_bytes(source)
    os.utime(file, (second, second))
