"""What a function's arguments may be, told as JSON. inputs.py turns each shape into a strategy."""

from __future__ import annotations

import collections.abc as abc
import enum
import inspect
import sys
import types
import typing
from contextlib import suppress
from typing import Any

Shape = list[Any]  # its kind, then its parts
_ATOMS = {"int", "float", "str", "bytes", "bool", "complex", "NoneType", "Decimal", "Fraction"}
_ATOMS |= {"date", "datetime", "timedelta", "Path", "PurePath", "PosixPath"}
_DEEPEST, _MOST_CONSTANTS = 4, 300
Parameter = inspect.Parameter


def parameters(function: Any, examples: abc.Sequence[abc.Mapping[str, Any]], depth: int = 0) -> list[dict[str, Any]]:
    """From each annotation or, where there is none, from the default and the values in `examples`."""
    found = []
    for name, parameter in inspect.signature(function).parameters.items():
        shape = of_annotation(parameter.annotation, _namespace(function), depth)
        values = [example[name] for example in examples if name in example]
        if parameter.kind is Parameter.VAR_POSITIONAL:
            values = [item for value in values for item in value]
        if parameter.kind is Parameter.VAR_KEYWORD:
            values = [item for value in values for item in value.values()]
        values += [parameter.default] * (parameter.default is not Parameter.empty and parameter.default is not None)
        is_guess = "['any']" in repr(shape) or "'guessed': True" in repr(shape)
        if is_guess and values:
            shape = _either([of_value(value, depth) for value in values[:20]] + [shape] * (shape != ["any"]))
        is_optional = parameter.default is not Parameter.empty
        found.append({"name": name, "kind": parameter.kind.name, "optional": is_optional, "shape": shape})
        found[-1]["guessed"] = is_guess
    return found


def of_annotation(hint: Any, namespace: dict[str, Any], depth: int) -> Shape:
    def inner(part: Any) -> Shape:
        return of_annotation(part, namespace, depth + 1)

    if depth > _DEEPEST + 2:
        return ["NoneType"]
    if isinstance(hint, (str, typing.ForwardRef)):
        with suppress(Exception):  # a name that exists only for type checking
            return inner(eval(hint if isinstance(hint, str) else hint.__forward_arg__, {**vars(typing), **namespace}))
        return ["any"]
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
        return _either([of_annotation(part, namespace, depth) for part in parts])
    if origin is typing.Literal:
        return ["one of", *(_member(part) if isinstance(part, enum.Enum) else repr(part) for part in parts)]
    if origin is typing.Annotated:
        return inner(parts[0])
    for wrapped in ("__supertype__", "__value__", "__bound__"):  # NewType, `type` and TypeVar
        if not inspect.isclass(hint) and getattr(hint, wrapped, None):
            return inner(getattr(hint, wrapped))
    if hint is None or not inspect.isclass(origin) or origin in (object, Parameter.empty, typing.Any, type):
        return ["NoneType" if hint is None else "any"]
    if origin is tuple and parts and parts[-1] is not ...:
        return ["record", *map(inner, parts)]
    if origin.__name__ == "Callable":
        return ["callable", inner(parts[-1] if parts else typing.Any)]
    return of_class(origin, [*map(inner, parts[:1] if origin is tuple else parts), ["any"], ["any"]], {}, depth)


def of_value(value: Any, depth: int) -> Shape:
    if callable(value) or depth > _DEEPEST:
        return ["callable", ["any"]] if callable(value) else ["NoneType"]
    if isinstance(value, abc.Iterator):
        return ["iterator", ["any"]]
    groups = [value] if type(value) in (list, tuple, set, frozenset, range) else []
    groups = [value, value.values()] if type(value) is dict else groups
    parts = [_either([of_value(item, depth + 1) for item, _ in zip(group, range(5))]) for group in groups]
    kind = list if type(value) is range else type(value)
    return of_class(kind, [*parts, ["any"], ["any"]], getattr(value, "__dict__", {}), depth)


def constants(function: Any, owner: Any) -> list[str]:
    """The numbers and texts in its code, in its module's helpers that it calls, and behind the names that it reads."""
    found: list[Any] = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    codes = [function.__code__]
    for code in codes:
        named = [function.__globals__.get(name, inspect.getattr_static(owner, name, None)) for name in code.co_names]
        for value in (*code.co_consts, *named):
            inner = getattr(value, "__code__", value) if inspect.isfunction(value) else value
            if inspect.iscode(inner) and inner.co_filename == code.co_filename and inner not in codes:
                codes.append(inner)
            found += sorted(value, key=repr)[:30] if type(value) in (tuple, list, set, frozenset, dict) else [value]
    plain = [value for value in found if type(value) in (int, float, str, bytes) and len(repr(value)) < 60]
    return list(dict.fromkeys(repr(value) for value in plain if value == value and "inf" not in repr(value)))[
        :_MOST_CONSTANTS
    ]


def reference(cls: type) -> str:
    return f"find({cls.__module__!r}, {cls.__qualname__!r})"


def of_class(cls: type, parts: list[Shape], example: abc.Mapping[str, Any], depth: int) -> Shape:
    name, is_standard = cls.__name__, cls.__module__.partition(".")[0] in ("builtins", "collections", "typing")
    if name in _ATOMS and cls.__module__.partition(".")[0] in (
        "builtins",
        "decimal",
        "fractions",
        "datetime",
        "pathlib",
    ):
        return ["Path" if "Path" in name else name]
    if issubclass(cls, enum.Enum):
        return ["one of", *map(_member, cls)]
    if is_standard:
        if issubclass(cls, abc.Mapping):
            return ["dict", *parts[:2]]
        kinds = {"Iterator": "iterator", "Generator": "iterator", "Iterable": "iterable", "tuple": "tuple"}
        kind = kinds.get(name, "set" if issubclass(cls, abc.Set) else "list")
        return [kind, parts[0]] if issubclass(cls, abc.Iterable) else ["any"]
    if hasattr(cls, "__total__"):  # a TypedDict
        namespace = vars(sys.modules[cls.__module__])
        hints = {key: of_annotation(hint, namespace, depth + 1) for key, hint in cls.__annotations__.items()}
        return [
            "object",
            "dict",
            [{"name": k, "kind": "KEYWORD_ONLY", "optional": False, "shape": s} for k, s in hints.items()],
        ]
    with suppress(ValueError, TypeError):  # no signature
        if depth < _DEEPEST and not inspect.isabstract(cls) and not getattr(cls, "_is_protocol", False):
            attributes = {key.lstrip("_"): value for key, value in example.items()}
            return ["object", reference(cls), parameters(cls, [attributes], depth + 1)]
    return ["one of"]


def _either(shapes: list[Shape]) -> Shape:
    distinct = [shape for position, shape in enumerate(shapes) if shape not in shapes[:position]]
    return ["either", *distinct] if len(distinct) > 1 else distinct[0] if distinct else ["any"]


def _member(member: enum.Enum) -> str:
    return f"{reference(type(member))}[{member.name!r}]"


def _namespace(function: Any) -> dict[str, Any]:
    return vars(sys.modules.get(getattr(function, "__module__", ""), typing))
