"""NumPy and pandas objects, by what they show their user: equal ones may be laid out differently in memory."""

from __future__ import annotations

import sys
from typing import Any


def is_of(value: Any, library: str, *class_names: str) -> bool:
    """Do `isinstance` without importing the library, which the project may not have."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name, ()) for name in class_names))


def parts_of(value: Any) -> dict[str, Any]:
    """Return the parts of an array or a table, and none for any other value."""
    if is_of(value, "numpy", "ndarray"):
        return {**_items(value), ".shape": value.shape, ".flags.writeable": value.flags.writeable}
    if is_of(value, "pandas", "Index"):
        return {**_items(value), ".names": tuple(value.names), ".freqstr": getattr(value, "freqstr", None)}
    if is_of(value, "pandas", "Series"):
        return {**_items(value), ".name": value.name, ".index": value.index}
    if not is_of(value, "pandas", "DataFrame"):
        return {}
    parts = {".columns": value.columns, ".index": value.index, ".attrs": tuple(value.attrs.items())}
    for number, (name, column) in enumerate(value.items()):
        parts.update(_items(column, f"[{name!r}]" if value.columns.is_unique else f".iloc[:, {number}]"))
    return parts


def _items(array: Any, step: str = "") -> dict[str, Any]:
    parts = {f"{step}.dtype": str(array.dtype), f"{step}.tolist()": array.tolist()}
    if is_of(array.dtype, "pandas", "CategoricalDtype"):
        parts[f"{step}.dtype.categories"] = tuple(array.dtype.categories)
        parts[f"{step}.dtype.ordered"] = array.dtype.ordered
    return parts


def storage_of(value: Any) -> Any:
    """Return the array that a NumPy view shows, or else the value itself."""
    return value.base if is_of(value, "numpy", "ndarray") and value.base is not None else value


def overlap(one: Any, other: Any) -> bool:
    """Tell whether two values with one storage show the same part of it."""
    if one is not other and is_of(one, "numpy", "ndarray") and is_of(other, "numpy", "ndarray"):
        return bool(sys.modules["numpy"].shares_memory(one, other))
    return True
