"""What a function's arguments may be, read from its annotations or from examples."""

from __future__ import annotations

import collections.abc as abc
import enum
import inspect
import sys
import types
import typing
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from caveman_messages import Atom, Either, Function, Instance, Items, OneOf, Parameter, Record, Shape, Table, Unknown

_ATOMS = {
    "builtins": ("int", "float", "str", "bytes", "bool", "complex", "NoneType"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "datetime": ("date", "datetime", "timedelta"),
}
_PATHS = ("Path", "PurePath", "PosixPath")
_CONTAINERS = {"Iterator": "iterator", "Generator": "iterator", "tuple": "tuple"}
_DEEPEST, _MOST_EXAMPLES, _MOST_ITEMS = 4, 20, 5
_NONE = Atom("NoneType")
_EMPTY = inspect.Parameter.empty

Examples = abc.Sequence[abc.Mapping[str, Any]]


@dataclass(frozen=True)
class ShapeReader:
    called_names: abc.Set[str]
    depth: int = 0

    def parameters(self, function: Any, examples: Examples) -> list[Parameter]:
        namespace = vars(sys.modules.get(getattr(function, "__module__", ""), typing))
        return [self._parameter(each, namespace, examples) for each in inspect.signature(function).parameters.values()]

    def of_class(
        self, cls: type, parts: abc.Sequence[Shape] = (), attributes: abc.Mapping[str, Any] | None = None
    ) -> Shape:
        """Return the shape of a class. `parts` are the shapes of its type arguments; `attributes` are an example's."""
        package = cls.__module__.partition(".")[0]
        if cls.__name__ in _ATOMS.get(package, ()):
            return Atom(cls.__name__)
        if package == "pathlib" and cls.__name__ in _PATHS:
            return Atom("Path")
        if issubclass(cls, enum.Enum):
            return OneOf([*map(_literal, cls)])
        if package in ("builtins", "collections", "typing"):
            return _of_container(cls, parts)
        if hasattr(cls, "__total__"):
            return self._of_typed_dict(cls)
        if getattr(cls, "_is_protocol", False):
            return Function(Unknown()) if "__call__" in vars(cls) else OneOf([])
        if self.depth < _DEEPEST and not inspect.isabstract(cls):
            example = {name.lstrip("_"): value for name, value in (attributes or {}).items()}
            with suppress(ValueError, TypeError):  # no signature
                return Instance(_reference(cls), self._deeper().parameters(cls, [example]))
        return OneOf([])

    def _deeper(self) -> ShapeReader:
        return replace(self, depth=self.depth + 1)

    def _parameter(self, parameter: inspect.Parameter, namespace: dict[str, Any], examples: Examples) -> Parameter:
        shape = self._of_annotation(parameter.annotation, namespace)
        is_guessed = is_guess(shape)
        if is_guessed:
            likely = [self._of_value(value) for value in _values_of(parameter, examples)[:_MOST_EXAMPLES]]
            if shape != Unknown():
                likely.append(shape)
            elif parameter.name in self.called_names:
                likely += [Function(Unknown()), shape]
            shape = _either(likely)
        return Parameter(parameter.name, parameter.kind.name, shape, parameter.default is not _EMPTY, is_guessed)

    def _of_annotation(self, hint: Any, namespace: dict[str, Any]) -> Shape:
        def inner(part: Any) -> Shape:
            return self._deeper()._of_annotation(part, namespace)

        if hint is None or self.depth > _DEEPEST + 2:
            return _NONE
        if isinstance(hint, (str, typing.ForwardRef)):
            text = hint if isinstance(hint, str) else hint.__forward_arg__
            with suppress(Exception):  # a name that exists only for type checking
                return inner(eval(text, {**vars(typing), **namespace}))
            return Unknown()
        origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is typing.Union or origin is getattr(types, "UnionType", typing.Union):
            return _either([self._of_annotation(part, namespace) for part in parts])
        if origin is typing.Literal:
            return OneOf([*map(_literal, parts)])
        if origin is typing.Annotated:
            return inner(parts[0])
        for wrapped in ("__supertype__", "__value__", "__bound__"):  # NewType, `type` and TypeVar
            if not inspect.isclass(hint) and getattr(hint, wrapped, None):
                return inner(getattr(hint, wrapped))
        if not inspect.isclass(origin) or origin in (object, _EMPTY, typing.Any, type):
            return Unknown()
        if origin is tuple and parts and parts[-1] is not ...:
            return Record([*map(inner, parts)])
        if origin.__name__ == "Callable":
            result = parts[-1] if parts else typing.Any
            if typing.get_origin(result) in (abc.Awaitable, abc.Coroutine) and typing.get_args(result):
                return Function(inner(typing.get_args(result)[-1]), is_async=True)
            return Function(inner(result))
        return self.of_class(origin, [inner(part) for part in parts if part is not ...])

    def _of_value(self, value: Any) -> Shape:
        def of_items(items: abc.Iterable[Any]) -> Shape:
            return _either([self._deeper()._of_value(item) for item in islice(items, _MOST_ITEMS)])

        if callable(value):
            return Function(Unknown())
        if self.depth > _DEEPEST:
            return _NONE
        if isinstance(value, abc.Iterator):
            return Items("iterator", Unknown())
        if type(value) is dict:
            return Table(of_items(value), of_items(value.values()))
        if type(value) in (list, tuple, set, frozenset, range):
            return _of_container(type(value), [of_items(value)])
        return self.of_class(type(value), attributes=getattr(value, "__dict__", {}))

    def _of_typed_dict(self, cls: type) -> Shape:
        namespace, reader = vars(sys.modules[cls.__module__]), self._deeper()
        shapes = {key: reader._of_annotation(hint, namespace) for key, hint in cls.__annotations__.items()}
        keys = [Parameter(key, "KEYWORD_ONLY", shape, is_guessed=is_guess(shape)) for key, shape in shapes.items()]
        return Instance("dict", keys)


def is_guess(shape: Shape) -> bool:
    """Tell whether any part of a shape has no declared type."""
    if isinstance(shape, Instance):
        return any(parameter.is_guessed for parameter in shape.parameters)
    if isinstance(shape, Either):
        return any(map(is_guess, shape.shapes))
    if isinstance(shape, Record):
        return any(map(is_guess, shape.fields))
    if isinstance(shape, Table):
        return is_guess(shape.key) or is_guess(shape.value)
    if isinstance(shape, Items):
        return is_guess(shape.item)
    if isinstance(shape, Function):
        return is_guess(shape.result)
    return isinstance(shape, Unknown)


def _values_of(parameter: inspect.Parameter, examples: Examples) -> list[Any]:
    values = [example[parameter.name] for example in examples if parameter.name in example]
    if parameter.kind is parameter.VAR_POSITIONAL:
        return [item for value in values for item in value]
    if parameter.kind is parameter.VAR_KEYWORD:
        return [item for value in values for item in value.values()]
    if parameter.default is not _EMPTY and parameter.default is not None:
        values.append(parameter.default)
    return values


def _of_container(cls: type, parts: abc.Sequence[Shape]) -> Shape:
    first, second, *_ = (*parts, Unknown(), Unknown())
    if issubclass(cls, abc.Mapping):
        return Table(first, second)
    if cls.__name__ == "Iterable":
        return Either([Items("list", first), Items("iterator", first)])
    if issubclass(cls, abc.Set):
        return Items("set", first)
    if issubclass(cls, abc.Iterable):
        return Items(_CONTAINERS.get(cls.__name__, "list"), first)
    return Unknown()


def _either(shapes: list[Shape]) -> Shape:
    distinct = [shape for position, shape in enumerate(shapes) if shape not in shapes[:position]]
    if len(distinct) > 1:
        return Either(distinct)
    return distinct[0] if distinct else Unknown()


def _reference(cls: type) -> str:
    return f"find({cls.__module__!r}, {cls.__qualname__!r})"


def _literal(value: Any) -> str:
    return f"{_reference(type(value))}[{value.name!r}]" if isinstance(value, enum.Enum) else repr(value)
