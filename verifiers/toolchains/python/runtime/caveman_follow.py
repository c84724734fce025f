"""Log each of the project's functions that a test calls, in whichever process or thread, to find where a fault lies.

A tracing hook sees scripts too, which no import hook does. It is slow, so it serves only a few tests at a time.
"""

from __future__ import annotations

import sys
import threading
from types import FrameType

import caveman_probe as probe

_INSIDE = f"{probe.COPY}/"
_IS_A_FUNCTION = 1  # the flag CO_OPTIMIZED, which the body of a module or a class lacks
_logged: set[tuple[str, str, int]] = set()


def install() -> None:
    threading.settrace(_on_call)
    sys.settrace(_on_call)


def _on_call(frame: FrameType, event: str, argument: object) -> None:
    code = frame.f_code
    if code.co_filename.startswith(_INSIDE) and code.co_flags & _IS_A_FUNCTION:
        call = probe.current, code.co_filename, code.co_firstlineno
        if call not in _logged:
            _logged.add(call)
            probe.record("called", *call)
