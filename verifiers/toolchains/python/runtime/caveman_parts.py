"""Take one object apart, one level deep, as pickle would. The keys of the parts are steps of a path."""

from __future__ import annotations

import copyreg
import gc
import inspect
import types
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import caveman_arrays as arrays
from caveman_messages import REDUCED
from caveman_show import show

PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range})
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()), types.MappingProxyType)


def parts_of(value: Any) -> dict[str, Any]:
    """Return the parts that make up the whole state of a value. Raises if pickle cannot see inside."""
    if type(value) in (list, tuple):
        return numbered(value)
    if type(value) is dict:
        return _entries(value)
    if inspect.isfunction(value):
        code, cells = value.__code__, tuple(cell.cell_contents for cell in value.__closure__ or ())
        constants = tuple(constant for constant in code.co_consts if not inspect.iscode(constant))
        return {".__code__": (code.co_code, code.co_names, constants, value.__defaults__), ".__closure__": cells}
    if isinstance(value, _VIEWS):
        return {"": gc.get_referents(value)[0]}  # the mapping that it shows
    return arrays.parts_of(value) or _reduced(value)


def visible_parts_of(value: Any) -> dict[str, Any]:
    """Return what can be seen of a value that pickle cannot see inside, such as a lock."""
    items = numbered(value) if isinstance(value, Collection) else {}
    return {**dotted(attributes_of(value)), **items, ".__repr__()": show(value)}


def attributes_of(value: Any) -> dict[str, Any]:
    attributes = dict(getattr(value, "__dict__", {}))
    for cls in type(value).__mro__:
        if "__slots__" in vars(cls):
            for name, member in vars(cls).items():
                if inspect.ismemberdescriptor(member) and hasattr(value, name):
                    attributes[name] = getattr(value, name)
    return attributes


def numbered(items: Iterable[Any]) -> dict[str, Any]:
    return {f"[{number}]": item for number, item in enumerate(items)}


def dotted(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    # The order in which attributes were set is no part of an object's state.
    return {f".{name}": attributes[name] for name in sorted(attributes, key=str)}


def _entries(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    entries = {".keys()": tuple(mapping)}
    for number, (key, value) in enumerate(mapping.items()):
        step = f"[{show(key)}]"
        if type(key) not in PLAIN or step in entries:  # such a key's text may not tell it from another
            step = f".values()[{number}]"
        entries[step] = value
    return entries


def _reduced(value: Any) -> dict[str, Any]:
    reducer = copyreg.dispatch_table.get(type(value))
    reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # the name of a singleton
        return {REDUCED: reduced}
    _maker, arguments, state, items, entries = (*reduced, None, None, None)[:5]
    if state is None:  # a subclass of a built-in container may have attributes all the same
        state = getattr(value, "__dict__", {})
    elif type(state) is tuple and len(state) == 2 and hasattr(value, "__slots__") and isinstance(state[1], dict):
        in_dict, in_slots = state
        state = {**(in_dict or {}), **in_slots}
    parts = dotted(state) if type(state) is dict else {f"{REDUCED}[2]": state}
    parts.update(numbered(items or ()))
    if entries:
        parts.update(_entries(dict(entries)))
    return {**parts, f"{REDUCED}[1]": arguments}
