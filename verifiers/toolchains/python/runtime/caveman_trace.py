"""Learn which of the project's functions each test file enters, and each slow test.

Each function gains one call of `set.add` as its module is compiled. The files stay as they are.
"""

from __future__ import annotations

import builtins
import marshal
import os
import sys
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, source_hash
from types import CodeType
from typing import Any

import caveman_probe as probe
from caveman_marks import keeps_state, with_marks

_SPAWNS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec", "os.fork", "os.forkpty"}
_CACHE = f"{probe.HERE}/traced"
_COMPILER = MAGIC_NUMBER + f"{sys.flags.optimize} {os.stat(f'{probe.HERE}/caveman_marks.py').st_mtime_ns}".encode()

_unattributed: set[str] = set()  # entered, and not yet put down to a test file
_of_file: set[str] = set()  # since the last report
_of_test: set[str] = set()
_so_far: defaultdict[str, set[str]] = defaultdict(set)  # by file
_shared: set[str] = set()
_file = ""
_caching_depth = 0  # above zero while code runs whose result later tests may get without running it
_is_on = False


class Caching:
    """The context of a module's body, or of a function that caches. What runs in it counts for every test."""

    def __enter__(self) -> None:
        global _caching_depth
        _attribute()
        _caching_depth += 1

    def __exit__(self, *exception: object) -> None:
        global _caching_depth
        _attribute()
        _caching_depth = max(_caching_depth - 1, 0)


def start_file(file: str) -> None:
    """Attribute to this test file what is entered from now on."""
    global _file, _caching_depth
    report()
    _file, _caching_depth = file, 0  # an import that failed has left its mark open
    _of_test.clear()


def report(also: Collection[str] = ()) -> None:
    if not _is_on:
        return
    if _has_children():
        _unattributed.add(probe.ANYTHING)
    _attribute()
    _of_file.update(also)
    _of_test.update(also)
    for file, markers in ((_file, _of_file), ("", _shared)):
        if new := markers - _so_far[file]:
            _so_far[file] |= new
            probe.record("entered", file, list(new))
        markers.clear()


def report_test(test: str) -> None:
    """Log what a test has entered, so that it can be spared. Not if its file may hand things from test to test."""
    if _is_on and not may_keep_state(f"{probe.COPY}/{_file}", in_objects=True):
        probe.record("rests on", test, list(_of_test))


def entered_by_test() -> set[str]:
    _attribute()
    return set(_of_test)


@cache
def may_keep_state(file: str, in_objects: bool = False) -> bool:
    """Tell whether a file that has no marks may keep a result for later tests."""
    with suppress(OSError, SyntaxError, ValueError), open(file, "rb") as source:
        return keeps_state(source.read(), in_objects)
    return True


def _has_children() -> bool:
    """Tell whether a process is at hand that a test may use without starting it, such as a pool's worker.

    multiprocessing starts one with no audit event, but leaves a helper running.
    """
    if not hasattr(os, "waitid"):  # as on macOS before Python 3.13
        return "multiprocessing.resource_tracker" in sys.modules
    with suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    return False


def entered_lately() -> set[str]:
    """Return what was entered since the last report."""
    _attribute()
    return set(_of_file)


def install() -> None:
    """Start tracing in a process that runs tests. A test that starts a process is taken to enter anything."""
    global _is_on
    if _is_on or not probe.PLAN["traces"]:
        return
    _is_on = True
    vars(builtins).update(_caveman_enter=_unattributed.add, _caveman_caching=Caching())
    plain_code = SourceFileLoader.get_code

    def get_code(loader: Any, name: str) -> CodeType | None:
        # A subclass rewrites code in its own way, and is noticed by `_audit`.
        if type(loader) is SourceFileLoader and (path := _in_copy(loader.path)):
            with suppress(SyntaxError, ValueError, RecursionError, OSError):  # the plain way will say what is wrong
                return _traced(path, loader.path, loader.get_data(loader.path))
        return plain_code(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    sys.addaudithook(_audit)


def _attribute() -> None:
    entered = set(_unattributed)
    _unattributed.difference_update(entered)  # another thread may be adding to it
    if _file:
        _of_file.update(entered)
        _of_test.update(entered)
    if _caching_depth or not _file:
        _shared.update(entered - {probe.ANYTHING})  # many a library asks the system something on import


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _SPAWNS:
        _unattributed.add(probe.ANYTHING)
    elif event == "exec" and isinstance(code := arguments[0], CodeType):
        path = _in_copy(code.co_filename)
        if path and "_caveman_enter" not in code.co_names:
            _shared.add(f"{path}::{probe.ANYTHING}")


def _in_copy(file: str) -> str:
    if file.startswith("<") or not file.endswith(".py") or "-packages/" in file:
        return ""
    real = os.path.realpath(file)
    return real[len(probe.COPY) + 1 :] if real.startswith(f"{probe.COPY}/") else ""


def _traced(path: str, file: str, source: bytes) -> CodeType:
    cached, version = f"{_CACHE}/{source_hash(os.fsencode(file)).hex()}", _COMPILER + source_hash(source)
    with suppress(OSError, EOFError, ValueError), open(cached, "rb") as stored:
        if stored.read(len(version)) == version:
            code: CodeType = marshal.loads(stored.read())
            return code
    code = compile(with_marks(path, source), file, "exec", dont_inherit=True)
    with open(draft := f"{cached}.{os.getpid()}", "wb") as written:
        written.write(version + marshal.dumps(code))
    os.replace(draft, cached)
    return code
