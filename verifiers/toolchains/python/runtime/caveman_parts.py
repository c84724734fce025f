"""Take one object apart, one level deep."""

from __future__ import annotations

import array
import collections
import inspect
import sys
import types
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from caveman_show import show

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_SEQUENCES = (list, tuple, collections.deque, array.array)
_SETTINGS = {
    collections.deque: ("maxlen",),
    array.array: ("typecode",),
    memoryview: ("format", "shape", "readonly"),
}


@dataclass
class Inside:
    """The keys are steps of a path, as in `Node`."""

    parts: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    members: Collection[Any] = ()  # parts that have no order
    recipe: Any = None
    trusts_equality: bool = False


def inside_of(value: Any) -> Inside:
    if is_of(value, "pandas", "DataFrame", "Series", "Index"):
        return _of_pandas(value)
    if is_of(value, "numpy", "ndarray"):
        settings = {".dtype": str(value.dtype), ".shape": value.shape, ".flags.writeable": value.flags.writeable}
        return Inside({".tolist()": value.tolist()}, settings)
    if isinstance(value, (dict, types.MappingProxyType)):
        return Inside(_entries(value), _settings(value))
    if isinstance(value, (set, frozenset)):
        return Inside(settings=_settings(value), members=value)
    if isinstance(value, _SEQUENCES):
        return Inside(_numbered(value), _settings(value))
    if isinstance(value, (bytearray, memoryview)):
        return Inside({".hex()": value.hex()}, _settings(value))
    inside = _of_object(value)
    inside.trusts_equality = True
    if isinstance(value, Collection):  # a container's `==` tends to look at its items alone
        inside.settings = _public_settings(value)
    return inside


def is_of(value: Any, library: str, *class_names: str) -> bool:
    """Without importing the library, which the project may not have."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name, ()) for name in class_names))


def attributes_of(value: Any) -> dict[str, Any]:
    attributes = dict(getattr(value, "__dict__", {}))
    for cls in type(value).__mro__:
        if "__slots__" in vars(cls):
            slots = [name for name, member in vars(cls).items() if inspect.ismemberdescriptor(member)]
            attributes.update({name: getattr(value, name) for name in slots if hasattr(value, name)})
    return attributes


def _numbered(items: Iterable[Any]) -> dict[str, Any]:
    return {f"[{number}]": item for number, item in enumerate(items)}


def _dotted(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    """Sorted, since the order in which attributes were set is no part of an object's state."""
    return {f".{name}": attributes[name] for name in sorted(attributes, key=str)}


def _entries(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    entries = {".keys()": tuple(mapping)}
    for number, (key, value) in enumerate(mapping.items()):
        step = f"[{show(key)}]"
        if type(key) not in PLAIN or step in entries:  # such a key's text may not tell it from another
            step = f".values()[{number}]"
        entries[step] = value
    return entries


def _settings(container: Any) -> dict[str, Any]:
    settings = attributes_of(container)
    for kind, names in _SETTINGS.items():
        if isinstance(container, kind):
            settings.update({name: getattr(container, name) for name in names})
    return _dotted(settings)


def _public_settings(container: Any) -> dict[str, Any]:
    kind, settings = type(container), {}
    properties = [name for name in dir(kind) if isinstance(getattr(kind, name, None), property)]
    for name in (*attributes_of(container), *properties):
        if not name.startswith("_"):
            with suppress(Exception):
                value = getattr(container, name)
                if type(value) in PLAIN or inspect.isroutine(value) or inspect.isclass(value):
                    settings[name] = value
    if isinstance(container, collections.ChainMap):
        settings["maps"] = tuple(tuple(layer) for layer in container.maps)
    return _dotted(settings)


def _of_pandas(value: Any) -> Inside:
    """By what it shows its user: equal frames may be laid out differently in memory."""
    if is_of(value, "pandas", "DataFrame"):
        parts: dict[str, Any] = {".columns": value.columns, ".index": value.index}
        settings: dict[str, Any] = {".attrs": tuple(value.attrs.items())}
        for number, (name, column) in enumerate(value.items()):
            step = f"[{name!r}]" if value.columns.is_unique else f".iloc[:, {number}]"
            parts[f"{step}.tolist()"] = column.tolist()
            settings.update({step + setting: part for setting, part in _dtype(column).items()})
        return Inside(parts, settings)
    if is_of(value, "pandas", "Series"):
        return Inside({".index": value.index, ".tolist()": value.tolist()}, {".name": value.name, **_dtype(value)})
    settings = {".names": tuple(value.names), ".freqstr": getattr(value, "freqstr", None), **_dtype(value)}
    return Inside({".tolist()": value.tolist()}, settings)


def _dtype(column: Any) -> dict[str, Any]:
    settings: dict[str, Any] = {".dtype": str(column.dtype)}
    if is_of(column.dtype, "pandas", "CategoricalDtype"):
        settings.update({".dtype.categories": tuple(column.dtype.categories), ".dtype.ordered": column.dtype.ordered})
    return settings


def _of_object(value: Any) -> Inside:
    if hasattr(value, "getvalue"):
        with suppress(Exception):
            return Inside({".getvalue()": value.getvalue()})
    with suppress(Exception):
        return _as_pickled(value)
    with suppress(Exception):
        if hasattr(value, "__dict__"):
            return Inside(_dotted(attributes_of(value)))
        if isinstance(value, Collection):
            return Inside(_numbered(value))
    return Inside(recipe=show(value))


def _as_pickled(value: Any) -> Inside:
    """Pickle sees inside built-in types, and leaves out what a class declares to be no part of its state."""
    reduced: str | tuple[Any, ...] = value.__reduce_ex__(2)
    if isinstance(reduced, str):
        return Inside(recipe=reduced)
    padded: list[Any] = [*reduced, None]
    _maker, arguments, state, *more = padded
    if type(state) is tuple and len(state) == 2 and hasattr(value, "__slots__") and isinstance(state[1], dict):
        in_dict, in_slots = state
        state = {**(in_dict or {}), **in_slots}
    items = [tuple(part) for part in more if isinstance(part, Iterator)]
    if state is None or type(state) is dict:
        return Inside(_dotted(state or {}), recipe=(*arguments, *items))
    return Inside(recipe=(*arguments, state, *items))
