"""Keep the arguments that tests give a function, and bring them back in another process."""

from __future__ import annotations

import inspect
import json
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import caveman_probe as probe

_FILE = f"{probe.HERE}/calls"
_MOST_CALLS, _MOST_TRIES, _MOST_BYTES = 200, 2000, 200_000
_seen: set[str] = set()
_tries = 0
_busy = False


class RecordedCall(NamedTuple):
    arguments: dict[str, Any]  # by name, without those that could not be kept
    pickled: bytes


def record(frame: FrameType) -> None:
    global _tries, _busy
    if _busy or _tries >= _MOST_TRIES or len(_seen) >= _MOST_CALLS:
        return
    _tries, _busy = _tries + 1, True  # pickling may call the function again
    names, rest, keywords, values = inspect.getargvalues(frame)
    arguments = {name: values[name] for name in (*names, rest, keywords) if name and _can_be_kept(values[name])}
    line = json.dumps([sys.path, pickle.dumps(arguments).hex()]) + "\n"
    if line not in _seen:
        _seen.add(line)
        probe.append(_FILE, line.encode())
    _busy = False


def recorded() -> list[RecordedCall]:
    calls = []
    for line in list(dict.fromkeys(Path(_FILE).read_text().splitlines()))[:_MOST_CALLS]:
        with suppress(Exception):  # a class that a test made for itself cannot be found again
            search_path, data = json.loads(line)
            sys.path += [entry for entry in search_path if entry not in sys.path]
            pickled = bytes.fromhex(data)
            calls.append(RecordedCall(pickle.loads(pickled), pickled))
    return calls


def _can_be_kept(value: object) -> bool:
    with suppress(Exception):
        return len(pickle.dumps(value)) < _MOST_BYTES
    return False
