"""Try mutants in forks of a test runner that has done its imports, so that each costs only the time of its tests.

A fork gets the mutant in place of the loaded functions' code, and on disk for whatever is loaded later. Before
and after each group of tests, a fork with no mutant shows that they pass in one at all. Of a mutant that cannot be
tried so, nothing is logged.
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
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

import caveman_probe as probe

_IS_A_FUNCTION = 1  # the flag CO_OPTIMIZED
# Runs these tests in order, and yields each with whether it passed.
RunTests = Callable[[Sequence[str]], Iterator[tuple[str, bool]]]


class _Mutant(NamedTuple):
    number: int
    file: Path
    source: bytes
    tests: set[str]
    swaps: Sequence[tuple[FunctionType, CodeType]]


def try_all(run: RunTests, tests: Sequence[str]) -> None:
    plan = json.loads(Path(probe.HERE, "mutants.json").read_bytes())
    functions = [found for found in gc.get_objects() if type(found) is FunctionType]
    alive = []
    for number, mutant in enumerate(plan["mutants"]):
        file, source = Path(probe.COPY, mutant["path"]), mutant["source"].encode("latin-1")
        if set(tests).issuperset(mutant["tests"]) and (swaps := _swaps(functions, file, source)) is not None:
            alive.append(_Mutant(number, file, source, set(mutant["tests"]), swaps))
    for is_first in (True, False):
        reaching = {test for mutant in alive for test in mutant.tests}
        group = [test for test in tests if test in reaching and (test in plan["first"]) == is_first]
        started, unmutated = time.monotonic(), partial(_first_failure, run, group, ())
        if group and _in_a_fork(unmutated, plan["timeout"]) != []:
            return
        limit = plan["grace"] + plan["slowdown"] * (time.monotonic() - started)
        killed = {mutant.number: killers for mutant in alive if (killers := _killers(mutant, run, group, limit))}
        if killed and _in_a_fork(unmutated, limit) != []:  # forks share open files, and what imports have made on disk
            return
        for number, killers in killed.items():
            probe.record("mutant", number, killers)
        alive = [mutant for mutant in alive if mutant.number not in killed]
    for survivor in alive:
        probe.record("mutant", survivor.number, [])


def _killers(mutant: _Mutant, run: RunTests, group: Sequence[str], seconds: float) -> list[str]:
    if not (tests := [test for test in group if test in mutant.tests]):
        return []
    with _on_disk(mutant.file, mutant.source):
        killers = _in_a_fork(partial(_first_failure, run, tests, mutant.swaps), seconds)
    return tests if killers is None else killers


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
