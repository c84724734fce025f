"""Values as a person reads them."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

_ADDRESS = re.compile(r"( at 0x[0-9a-f]+| id='\d+')")
_LIST_ITERATOR: Any = type(iter([]))
_LONGEST = 200


def show(value: Any) -> str:
    text = f"<{type(value).__name__}>"
    with suppress(Exception):
        text = without_addresses(_written(value))
    if len(text) <= _LONGEST:
        return text
    return f"{text[: _LONGEST * 3 // 4]}...{text[-_LONGEST // 4 :]} ({len(text)} characters)"


def show_call(name: str, positional: Iterable[Any], keywords: Mapping[str, Any]) -> str:
    shown = [*map(show, positional), *(f"{key}={show(value)}" for key, value in keywords.items())]
    return f"{name}({', '.join(shown)})"


def without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def qualified_name(code: Any) -> str:
    """Return the dotted name of a module, a class or a function."""
    name = getattr(code, "__qualname__", None) or getattr(code, "__name__", "<unnamed>")
    module = getattr(code, "__module__", None)
    return name if module in (None, "builtins") else f"{module}.{name}"


def defines(kind: type, method: str) -> bool:
    return getattr(kind, method) is not getattr(object, method)


def _written(value: Any) -> str:
    if type(value) is _LIST_ITERATOR:
        return f"iter({list(copy.copy(value))!r})"
    if defines(type(value), "__repr__") or not hasattr(value, "__dict__"):
        return repr(value)
    attributes = ", ".join(f"{name}={part!r}" for name, part in vars(value).items())
    return f"{type(value).__name__}({attributes})"
