"""Values in a form that two processes can compare: JSON that is equal when the values are."""

from __future__ import annotations

import collections
import enum
import inspect
import json
import pickle
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

MOST_ITEMS = 100
OPAQUE = "a function made by the call"
_ADDRESS = re.compile(r"( at 0x[0-9a-f]+| id='\d+')")
_DEEPEST = 40


def state(value: Any, is_result: bool = False, around: tuple[int, ...] = ()) -> Any:
    """Iterators are run. In a result, an object that has `__eq__` comes with a copy of itself for `same`."""

    def inner(part: Any) -> Any:
        return state(part, is_result, (*around, id(value)))

    kind = type(value)
    if value is None or kind in (bool, int, float, complex, str, bytes, bytearray, range):
        # Adding zero makes -0.0 into 0.0, and hex() has no limit on digits.
        return [kind.__name__, hex(value) if kind is int else scrub(repr(value + 0 if kind is float else value))]
    if id(value) in around or len(around) > _DEEPEST:
        return ["again"]
    if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
        name = getattr(value, "__qualname__", "")
        is_made = is_result and "<locals>" in name and not inspect.isclass(value)
        return [OPAQUE] if is_made else ["named", "" if "<" in name else name]
    if isinstance(value, (enum.Enum, BaseException)):
        return [kind.__qualname__, value.name if isinstance(value, enum.Enum) else inner(value.args)]
    if isinstance(value, Iterator) and not hasattr(value, "read"):
        return ["iterator", inner(drained(value))]
    if kind in (list, tuple, collections.deque):
        return [kind.__name__, [*map(inner, value)]]
    if isinstance(value, (dict, set, frozenset)):
        parts = [*map(inner, value.items())] if isinstance(value, dict) else sorted(map(inner, value), key=json.dumps)
        return [kind.__name__, parts, inner(_unordered(getattr(value, "__dict__", {})))]
    described = [kind.__qualname__, inner(_contents(value))]
    if is_result and _defines(kind, "__eq__") and not isinstance(value, (tuple, list)):
        with suppress(Exception):
            return {"state": described, "copy": pickle.dumps(value).hex()}
    return described


def same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        if same(one["state"], other["state"]):
            return True
        with suppress(Exception):
            left, right = (pickle.loads(bytes.fromhex(side["copy"])) for side in (one, other))
            return type(left) is type(right) and bool(left == right)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other))
    return bool(one == other)


def drained(iterator: Iterator[Any]) -> list[Any]:
    """Its first items, and the error that ended it, if one did."""
    items: list[Any] = []
    try:
        items.extend(islice(iterator, MOST_ITEMS))
    except Exception as error:
        items.append(type(error))
    return items


def show(value: Any, most: int = 200) -> str:
    """For a person. An object without a repr shows its attributes."""
    text = f"<{type(value).__name__}>"
    with suppress(Exception):
        text = scrub(repr(value))
        if not _defines(type(value), "__repr__"):
            text = scrub(f"{type(value).__name__}({', '.join(f'{k}={v!r}' for k, v in vars(value).items())})")
    return text if len(text) <= most else f"{text[: most * 3 // 4]}...{text[-most // 4 :]} ({len(text)} characters)"


def scrub(text: str) -> str:
    return _ADDRESS.sub("", text)


def _defines(kind: type, method: str) -> bool:
    return getattr(kind, method) is not getattr(object, method)


def _unordered(attributes: Any) -> Any:
    """The order in which an object's attributes were set is no part of its state."""
    return sorted(attributes.items(), key=lambda item: str(item[0])) if type(attributes) is dict else attributes


def _contents(value: Any) -> Any:
    if hasattr(value, "getvalue"):
        with suppress(Exception):
            return value.getvalue()
    with suppress(Exception):  # this also sees slots, and inside built-in types
        recipe = value.__reduce_ex__(2)
        return (
            recipe
            if isinstance(recipe, str)
            else [list(p) if isinstance(p, Iterator) else _unordered(p) for p in recipe[1:]]
        )
    with suppress(Exception):
        return list(value) if hasattr(value, "__len__") and not hasattr(value, "__dict__") else _unordered(vars(value))
    return show(value)
