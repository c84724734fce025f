"""Load one version of a function, and say what it takes."""

from __future__ import annotations

import functools
import importlib
import inspect
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import caveman_calls
import caveman_hints as hints
from caveman_messages import Description, Version
from caveman_shapes import ShapeReader, is_guess

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_WRAPPED_AS = ("fget", "fset", "fdel", "func", "callback")  # by properties, partials and commands


class Unreachable(Exception):
    pass


def find(module: str, name: str) -> Any:
    return functools.reduce(getattr, filter(None, name.split(".")), importlib.import_module(module))


class FunctionUnderTest:
    """One version. `callable` is what a caller reaches, and `function` the plain function inside its decorators."""

    def __init__(self, version: Version) -> None:
        self._version, self._source = version, Path(version.source_file).read_bytes()
        _load_instead(version.file, self._source)
        owner_name, _, self._name = version.name.rpartition(".")
        self._owner = find(version.module, owner_name)
        if inspect.isroutine(self._owner):
            raise Unreachable("a nested function cannot be called from outside")
        if owner_name and self._name.startswith("__") and not self._name.endswith("__"):
            self._name = f"_{self._owner.__name__.lstrip('_')}{self._name}"
        self._member = inspect.getattr_static(self._owner, self._name)
        self.callable, self.function = self._unwrapped()
        self.recorded = caveman_calls.recorded()

    def describe(self) -> Description:
        examples = [call.arguments for call in self.recorded]
        reader = ShapeReader(hints.called_names(self._source, self._version.line))
        parameters = reader.parameters(self.callable, examples)
        if parameters and self._takes_self():
            first = parameters[0]
            example = next((call[first.name] for call in examples if first.name in call), None)
            first.shape = reader.of_class(self._owner, attributes=getattr(example, "__dict__", {}))
            first.is_guessed = is_guess(first.shape)
        return Description(parameters, hints.constants(self.function, self._owner), [list(call) for call in examples])

    def _takes_self(self) -> bool:
        if not inspect.isclass(self._owner) or isinstance(self._member, (staticmethod, classmethod)):
            return False
        return not inspect.isclass(self.callable)

    def _unwrapped(self) -> tuple[Any, Any]:
        outermost = self._member
        if isinstance(outermost, (staticmethod, classmethod)):
            outermost = getattr(self._owner, self._name)
        for candidate in filter(callable, (outermost, *(getattr(self._member, name, None) for name in _WRAPPED_AS))):
            inner = inspect.unwrap(getattr(candidate, "__func__", candidate))
            if inspect.isfunction(inner) and self._is_meant(inner):
                return self._owner if self._name in _CONSTRUCTORS else candidate, inner
        raise Unreachable("a decorator or a later definition hides the function")

    def _is_meant(self, function: Any) -> bool:
        code = function.__code__
        return bool(code.co_filename == self._version.file and code.co_firstlineno == self._version.line)


def _load_instead(file: str, source: bytes) -> None:
    code, usual = compile(source, file, "exec", dont_inherit=True), SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        return code if loader.path == file else usual(loader, name)

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010
