"""Values in a form that two processes can compare, with the mutable objects that they have in common."""

from __future__ import annotations

import collections
import enum
import inspect
import pickle
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from caveman_callbacks import Callback
from caveman_messages import Node, State, Value, encode
from caveman_parts import PLAIN, Inside, inside_of, is_of
from caveman_sharing import is_mutable, storage_of
from caveman_show import defines, show, without_addresses

MOST_ITEMS = 100
_DEEPEST, _DEEPEST_FACTORY = 40, 3
_MOST_BITS = 2000  # repr() refuses very long integers


@dataclass
class Sighting:
    value: Any  # kept, so that its id is not used again
    path: str
    node: Node


Sightings = dict[int, Sighting]  # by the id of a mutable object's storage


@dataclass
class Snapshot:
    """Describes one value. Mutable objects that are among the `known` are marked as shared."""

    known: Sightings = field(default_factory=dict)
    is_result: bool = False
    may_disturb: bool = True  # by running iterators and factories
    sightings: Sightings = field(default_factory=dict)
    has_made_function: bool = False
    _described: dict[int, Any] = field(default_factory=dict)
    _depth: int = 0
    _factory_depth: int = 0

    def take(self, name: str, value: Any) -> Value:
        text = show(value)  # first, as describing it runs its iterators
        return Value(name, self._state(value, name), text)

    def _state(self, value: Any, path: str) -> State:
        if type(value) in PLAIN:
            return _plain(value)
        if isinstance(value, Callback):
            return f"the callback {value.name}"
        if isinstance(value, enum.Enum):
            return f"{type(value).__qualname__}.{value.name or value.value}"
        if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value):
            return self._named(value)
        node = Node("iterator" if is_iterator(value) else _kind(value), is_container=isinstance(value, Collection))
        if is_mutable(value):
            self._note_sharing(Sighting(value, path, node))
            if id(value) in self._described:
                return node
            self._described[id(value)] = value
        if self._depth < _DEEPEST:
            self._depth += 1
            self._fill(node, value, path)
            self._depth -= 1
        return node

    def _named(self, value: Any) -> str:
        name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
        if "<locals>" in name and not inspect.isclass(value):
            self.has_made_function = True
        return "something nameless" if "<" in name else f"<{name}>"

    def _note_sharing(self, sighting: Sighting) -> None:
        key = id(storage_of(sighting.value))
        earlier = self.sightings.get(key) or self.known.get(key)
        if earlier and _overlap(earlier.value, sighting.value):
            sighting.node.shared_with = earlier.path
        self.sightings.setdefault(key, sighting)

    def _fill(self, node: Node, value: Any, path: str) -> None:
        inside = self._inside(value)
        node.parts = {step: self._state(part, path + step) for step, part in inside.parts.items()}
        node.parts.update(self._members(inside.members, path))
        node.settings = {step: self._state(part, path + step) for step, part in inside.settings.items()}
        if isinstance(value, collections.defaultdict):
            node.settings.update(self._factory(value.default_factory, path))
        if inside.recipe is not None:
            node.recipe, node.text = self._state(inside.recipe, f"{path}.__reduce__()"), show(value)
        if self.is_result and inside.trusts_equality and defines(type(value), "__eq__"):
            with suppress(Exception):
                node.pickled = pickle.dumps(value).hex()

    def _inside(self, value: Any) -> Inside:
        if isinstance(value, BaseException):
            return Inside({".args": value.args})
        if is_iterator(value):
            return inside_of(drained(value) if self.may_disturb else [])
        return inside_of(value)

    def _members(self, members: Collection[Any], path: str) -> dict[str, State]:
        """A set's own order may depend on addresses, so it must leave no trace in the states or in the paths."""
        if all(type(member) in PLAIN for member in members):
            return {f"{{{text}}}": text for text in sorted(map(_plain, members))}
        ordered = sorted(members, key=self._order)
        states = sorted((self._state(member, path + "{...}") for member in ordered), key=_compared_text)
        return {f"{{{number}}}": state for number, state in enumerate(states)}

    def _order(self, member: Any) -> str:
        if id(member) in self._described:
            return ""
        aside = Snapshot(may_disturb=False, _described=dict(self._described), _depth=self._depth)
        return _compared_text(aside._state(member, ""))

    def _factory(self, factory: Any, path: str) -> dict[str, State]:
        """By what it makes, so that `int` is `lambda: 0`. Asking twice shows one that hands out the same list."""
        if factory is None or isinstance(factory, Callback):
            return {".default_factory()": self._state(factory, path) if factory else "not to be called"}
        if not self.may_disturb or self._factory_depth == _DEEPEST_FACTORY:
            return {}
        self._factory_depth += 1
        steps = (".default_factory()", ".default_factory(), called again,")
        made = {step: self._state(_made_by(factory), path + step) for step in steps}
        self._factory_depth -= 1
        return made


def is_iterator(value: Any) -> bool:
    """A file is more than its lines."""
    return isinstance(value, Iterator) and not hasattr(value, "read")


class Raised:
    """Stands for an error in place of a value, which might itself be an error's class."""

    def __init__(self, error: Exception) -> None:
        self.kind = type(error)

    def __repr__(self) -> str:
        return f"the error {self.kind.__name__}"


def drained(iterator: Iterator[Any]) -> list[Any]:
    """Its first items, and the error that ended it, if one did."""
    items: list[Any] = []
    try:
        items.extend(islice(iterator, MOST_ITEMS))
    except Exception as error:
        items.append(Raised(error))
    return items


def _made_by(factory: Any) -> Any:
    try:
        return factory()
    except Exception as error:
        return Raised(error)


def _plain(value: Any) -> str:
    if type(value) is int:
        return repr(value) if value.bit_length() < _MOST_BITS else hex(value)
    if type(value) is float:
        return repr(value + 0)  # -0.0 becomes 0.0
    return without_addresses(repr(value))


def _kind(value: Any) -> str:
    kind = type(value)
    return kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"


def _compared_text(state: State) -> str:
    """Without the fields that may differ between equal states."""
    if isinstance(state, str):
        return state
    parts = {step: _compared_text(part) for step, part in state.parts.items()}
    return encode([state.kind, parts, _compared_text(state.recipe), state.shared_with])


def _overlap(one: Any, other: Any) -> bool:
    """Two views of one array may show different parts of it."""
    if one is not other and is_of(one, "numpy", "ndarray") and is_of(other, "numpy", "ndarray"):
        return bool(sys.modules["numpy"].shares_memory(one, other))
    return True
