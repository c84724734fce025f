"""The log of a test run, which every process appends to. One JSON array a line:

    ["listed", tests]                   all that were collected, whether or not they are run
    ["preloaded", paths]                the project's modules that were loaded before any test file
    ["start", test]
    ["end", test, outcome, text, cause, frames, seconds]
    ["hit", marker, test]               a subprocess knows no test: its hit belongs to those then running
    ["entered", file, markers]          from caveman_trace.py; with no file, on behalf of any test
    ["rests on", test, markers]         likewise, for one slow test
    ["stopped"]                         after the first file with a failure
    ["called", test, file, line]        from caveman_follow.py; with no test, as for a hit
    ["mutant", number, tests]           from caveman_mutants.py: those that killed it

Tests mock and clear all sorts of things, so this keeps its own references and reads no variables.
"""

from __future__ import annotations

import builtins
import json
import os
import sys
from collections.abc import Callable
from json import dumps
from os import O_APPEND, O_WRONLY, close, write
from os import open as open_file
from traceback import format_exception_only, walk_tb
from types import FrameType

HERE = __file__.rpartition(os.sep)[0]
with open(f"{HERE}/plan.json") as _plan:
    PLAN = json.load(_plan)
COPY = PLAN["copy"]
ANYTHING = "*"
_LOG = f"{HERE}/log"

watchers: dict[str, Callable[[FrameType], None]] = {}  # each is shown every call that passes its marker
on_start: list[Callable[[], None]] = []  # called before each test
current = ""
_seen: set[str] = set()  # a probe looks here first, so that a hot loop pays for no call
_frame, _clock = sys._getframe, os.times  # tests freeze the other clocks
_started = 0.0


def hit(marker: str) -> None:
    if marker in watchers:
        watchers[marker](_frame(1))
    else:
        _seen.add(marker)
        record("hit", marker, current)


def is_wanted(test: str) -> bool:
    if PLAN["matching"]:
        import re  # every process of a test run loads this file, and few need it

        return any(re.fullmatch(pattern, test, re.DOTALL) for pattern in PLAN["matching"])
    return PLAN["just"] is None or test in PLAN["just"]


def list_preloaded() -> None:
    files = (str(getattr(module, "__dict__", {}).get("__file__")) for module in list(sys.modules.values()))
    paths = [os.path.relpath(file, COPY) for file in files if file.startswith(f"{COPY}/")]
    # Django loads views, commands and template tags by name, where no import shows it.
    record("preloaded", [ANYTHING] if "django.apps" in sys.modules else paths)


def start(test: str) -> None:
    global current, _started
    # A test that runs a test runner is one test.
    os.environ.pop("CAVEMAN_RECORD_UNITTEST", None)
    if others := ",".join(p for p in os.environ.pop("PYTEST_PLUGINS", "").split(",") if p != "caveman_pytest"):
        os.environ["PYTEST_PLUGINS"] = others
    current, _started = test, _started or _clock().elapsed
    _seen.clear()
    record("start", test)
    for prepare in on_start:
        prepare()


def end(test: str, outcome: str, text: str = "", error: BaseException | None = None) -> float:
    """Log a test's end, and return its seconds. They count from the test before, to include what a class sets up."""
    global current, _started
    seconds = _clock().elapsed - _started if current else 0.0
    current, _started = "", _started + seconds
    text = text if len(text) < 8000 else f"{text[:4000]}\n...\n{text[-4000:]}"
    cause, frames = "", []
    if error is not None:
        cause = next(line for line in format_exception_only(type(error), error) if not line.startswith(" "))
        cause = cause.strip().partition("\n")[0][:300]
        frames = [(f.f_code.co_filename, line, f.f_code.co_name) for f, line in walk_tb(error.__traceback__)]
    record("end", test, outcome, text, cause, frames[-50:], seconds)
    return seconds


def record(*fields: object) -> None:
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
vars(builtins).update(_caveman_hit=hit, _caveman_seen=_seen)
