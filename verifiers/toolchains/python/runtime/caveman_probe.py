"""The log of a test run, which every process appends to. One JSON array a line:

    ["start", test]
    ["end", test, outcome, text, cause, frames]
    ["hit", marker, test, shared]    a subprocess knows no test: its hit belongs to those then running

Tests mock and clear all sorts of things, so this keeps its own references and reads no variables.
"""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Callable
from json import dumps
from linecache import getline
from os import O_APPEND, O_WRONLY, close, stat, write
from os import open as open_file
from traceback import format_exception_only, walk_tb
from types import FrameType

HERE = __file__.rpartition(os.sep)[0]
_LOG, _TURN = f"{HERE}/log", f"{HERE}/turn"

watchers: dict[str, Callable[[FrameType], None]] = {}  # each is shown every call that passes its marker
current = ""
sharing = 0  # above zero inside a fixture that outlives the test file
_file = ""
_seen: set[object] = set()
_seen_in_file: set[str] = set()
_frame = sys._getframe


def hit(marker: str) -> None:
    if marker in watchers:
        watchers[marker](_frame(1))
    # The turn file grows with each test, so a server that outlives one reports again for the next.
    key = marker if current and not sharing else (marker, stat(_TURN).st_size)
    if key not in _seen:
        _seen.add(key)
        shared = bool(current) and (sharing > 0 or (marker not in _seen_in_file and _result_is_kept()))
        _seen_in_file.add(marker)
        _record("hit", marker, current, shared)


def start(test: str) -> None:
    global current, _file
    if test.partition("::")[0] != _file:
        _file = test.partition("::")[0]
        _seen_in_file.clear()
    # A test that runs a test runner is one test.
    os.environ.pop("CAVEMAN_RECORD_UNITTEST", None)
    if others := ",".join(p for p in os.environ.pop("PYTEST_PLUGINS", "").split(",") if p != "caveman_pytest"):
        os.environ["PYTEST_PLUGINS"] = others
    current = test
    _seen.clear()
    append(_TURN, b".")
    _record("start", test)


def end(test: str, outcome: str, text: str = "", error: BaseException | None = None) -> None:
    global current
    current = ""
    text = text if len(text) < 8000 else f"{text[:4000]}\n...\n{text[-4000:]}"
    cause, frames = "", []
    if error is not None:
        cause = format_exception_only(type(error), error)[-1].strip().partition("\n")[0][:300]
        frames = [(f.f_code.co_filename, line, f.f_code.co_name) for f, line in walk_tb(error.__traceback__)]
    _record("end", test, outcome, text, cause, frames[-50:])


def _result_is_kept() -> bool:
    """Under an import or a caching decorator, later tests get the result without running the function."""
    frame = _frame(2)
    while True:
        code = frame.f_code
        first = getline(code.co_filename, code.co_firstlineno).strip().lower()
        cached = first.startswith("@") and ("cache" in first or "memo" in first) and "property" not in first
        if cached or code.co_name == "_find_and_load":
            return True
        if frame.f_back is None:
            return False
        frame = frame.f_back


def _record(*fields: object) -> None:
    append(_LOG, dumps(fields).encode() + b"\n")


def append(path: str, data: bytes) -> None:
    descriptor = open_file(path, O_WRONLY | O_APPEND)
    try:
        write(descriptor, data)
    finally:
        close(descriptor)


def _forget_test() -> None:
    global current
    current = ""


os.register_at_fork(after_in_child=_forget_test)
vars(builtins)["_caveman_hit"] = hit
