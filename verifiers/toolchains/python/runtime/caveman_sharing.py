"""Which objects can change, who holds them, and how to change them as a caller might."""

from __future__ import annotations

import collections.abc as abc
import datetime
import gc
import inspect
import types
from contextlib import suppress
from itertools import islice
from typing import Any

from caveman_arrays import is_of
from caveman_parts import PLAIN, attributes_of
from caveman_show import defines

_CODE = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.CodeType, types.FrameType)
_MOST_IN_A_GLOBAL = 5000


def is_mutable(value: Any) -> bool:
    """Tell whether sharing a value is behaviour. A class that hashes by value declares that it is not."""
    kind = type(value)
    if isinstance(value, (datetime.tzinfo, slice)) or is_of(value, "pandas", "Index"):
        return False
    if hasattr(kind, "__dataclass_params__"):
        return not kind.__dataclass_params__.frozen
    return not isinstance(value, abc.Hashable) or not defines(kind, "__hash__")


def held_by_globals(namespace: dict[str, Any]) -> dict[int, str]:
    """Map the id of each object to the first of a module's variables and class attributes that leads to it."""
    variables = dict(namespace)
    for name, value in namespace.items():
        if inspect.isclass(value) and value.__module__ == namespace["__name__"]:
            variables.update({f"{name}.{attribute}": part for attribute, part in vars(value).items()})
    holders: dict[int, str] = {}
    for name, value in variables.items():
        if not name.endswith("__") and not inspect.isroutine(value):
            for part in islice(_reachable(value, namespace), _MOST_IN_A_GLOBAL):
                holders.setdefault(id(part), f"the global {name}")
    return holders


def _reachable(start: Any, namespace: dict[str, Any]) -> abc.Iterator[Any]:
    met, queue = {id(namespace)}, [start]
    for value in queue:
        if type(value) not in PLAIN and not issubclass(type(value), _CODE) and id(value) not in met:
            met.add(id(value))
            queue += gc.get_referents(value)[:_MOST_IN_A_GLOBAL]
            yield value


def mutate(value: Any) -> None:
    """Change a result, so that the next call shows whether the function has kept it."""
    with suppress(Exception):
        if isinstance(value, (abc.MutableSequence, abc.MutableSet, abc.MutableMapping)) and value:
            value.clear()
        elif isinstance(value, abc.MutableSequence):
            value.append(0)
        elif isinstance(value, abc.MutableSet):
            value.add(0)
        elif isinstance(value, abc.MutableMapping):
            value[0] = 0
        elif is_of(value, "numpy", "ndarray"):
            value += 1
        elif is_of(value, "pandas", "DataFrame", "Series"):
            value.drop(value.index, inplace=True)
        else:
            for name in attributes_of(value):
                setattr(value, name, None)


def refilled(used: Any, wanted: Any) -> Any:
    """Return `used` with the contents of `wanted`, or else `wanted`. That exposes a cache that goes by identity."""
    kind = type(used)
    if kind is not type(wanted) or used is wanted:
        return wanted
    if kind is list:
        used[:] = wanted
        return used
    if kind in (dict, set):
        used.clear()
        used.update(wanted)
        return used
    if _is_only_its_attributes(used) and is_mutable(used) and not _refers_to_itself(wanted):
        vars(used).clear()
        vars(used).update(vars(wanted))
        return used
    return wanted


def _is_only_its_attributes(value: Any) -> bool:
    with suppress(Exception):
        _maker, arguments, state, items, entries = value.__reduce_ex__(2)
        return arguments == (type(value),) and state == vars(value) and items is entries is None
    return False


def _refers_to_itself(value: Any) -> bool:
    return any(part is value for part in islice(_reachable(list(vars(value).values()), {}), _MOST_IN_A_GLOBAL))
