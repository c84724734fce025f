"""Values as trees that two processes can compare, with the mutable objects that they share."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from caveman_arrays import overlap, storage_of
from caveman_callbacks import Callback
from caveman_messages import Node, State, Value, encode
from caveman_parts import PLAIN, attributes_of, dotted, numbered, parts_of, visible_parts_of
from caveman_sharing import is_mutable
from caveman_show import qualified_name, show, without_addresses

MOST_ITEMS = 100
_DEEPEST = 100
_MOST_BITS = 2000  # repr() refuses very long integers


@dataclass
class Mutable:
    """A mutable object, and where a snapshot found it."""

    value: Any  # kept, so that its id is not used again
    path: str
    node: Node


Mutables = dict[int, Mutable]  # by the id of the object's storage


@dataclass
class Snapshot:
    """Describes values. A mutable object that it has met, or that is among the `known`, is marked as shared."""

    known: Mutables = field(default_factory=dict)
    drains_iterators: bool = True
    mutables: Mutables = field(default_factory=dict)
    opaque: list[str] = field(default_factory=list)  # names of the objects that it could not describe in full
    _described: dict[int, Any] = field(default_factory=dict)
    _ancestors: dict[int, str] = field(default_factory=dict)

    def take(self, name: str, value: Any) -> Value:
        text = show(value)  # first, as describing the value drains its iterators
        return Value(name, self.state(value, name), text)

    def state(self, value: Any, path: str) -> State:
        if type(value) in PLAIN:
            return _plain(value)
        if isinstance(value, Callback):
            return f"the callback {value.name}"
        if isinstance(value, enum.Enum):
            return f"{qualified_name(type(value))}.{value.name or value.value}"
        if _is_code(value):
            name = qualified_name(value)
            if "<" not in name:  # as it is in <lambda> and <locals>
                return f"<{name}>"
            self.opaque.append(f"a {'class' if inspect.isclass(value) else 'function'}, {name}")
            if not inspect.isfunction(value):
                return name
        node = Node("an iterator" if is_iterator(value) else f"of type {qualified_name(type(value))}")
        if id(value) in self._ancestors:
            node.shared_with = self._ancestors[id(value)]
            return node
        if is_mutable(value):
            self._note_sharing(Mutable(value, path, node))
            if id(value) in self._described:
                return node
            self._described[id(value)] = value
        if len(self._ancestors) == _DEEPEST:
            self.opaque.append(f"a value that is nested over {_DEEPEST} deep")
            return node
        self._ancestors[id(value)] = path
        node.parts = {step: self.state(part, path + step) for step, part in self._parts(value).items()}
        if isinstance(value, (set, frozenset)):
            node.parts.update(self._members(value, path))
        del self._ancestors[id(value)]
        return node

    def _note_sharing(self, found: Mutable) -> None:
        key = id(storage_of(found.value))
        earlier = self.mutables.get(key) or self.known.get(key)
        if earlier and overlap(earlier.value, found.value):
            found.node.shared_with = earlier.path
        self.mutables.setdefault(key, found)

    def _parts(self, value: Any) -> dict[str, Any]:
        if is_iterator(value):
            return numbered(drained(value)) if self.drains_iterators else {}
        if isinstance(value, (set, frozenset)):
            return dotted(attributes_of(value))
        try:
            return parts_of(value)
        except Exception:
            self.opaque.append(f"an object that pickle cannot see inside, of type {qualified_name(type(value))}")
            return visible_parts_of(value)

    def _members(self, members: set[Any] | frozenset[Any], path: str) -> dict[str, State]:
        # A set's own order may depend on addresses, so it must leave no trace in the states or in the paths.
        states = [self.state(member, path + "{...}") for member in sorted(members, key=show)]
        return {f"{{{number}}}": state for number, state in enumerate(sorted(states, key=encode))}


def is_iterator(value: Any) -> bool:
    return isinstance(value, Iterator) and not hasattr(value, "read")  # a file is more than its lines


class Raised:
    """Stands for an error in place of a value, which might itself be an error's class."""

    def __init__(self, error: Exception) -> None:
        self.kind = qualified_name(type(error))

    def __repr__(self) -> str:
        return f"the error {self.kind}"


def drained(iterator: Iterator[Any]) -> list[Any]:
    """List the first items of an iterator, and the error that ended it, if one did."""
    items: list[Any] = []
    try:
        items.extend(islice(iterator, MOST_ITEMS))
    except Exception as error:
        items.append(Raised(error))
    return items


def _is_code(value: Any) -> bool:
    """Tell whether a value is a module, a class, or a function that is bound to no object."""
    if inspect.isroutine(value):
        owner = getattr(value, "__self__", None)
        return owner is None or inspect.ismodule(owner)
    return inspect.isclass(value) or inspect.ismodule(value)


def _plain(value: Any) -> str:
    if type(value) is int:
        return repr(value) if value.bit_length() < _MOST_BITS else hex(value)
    if type(value) is float:
        return repr(value + 0)  # -0.0 becomes 0.0
    return without_addresses(repr(value))
