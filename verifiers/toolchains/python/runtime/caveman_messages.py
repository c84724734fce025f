"""What the search and the two versions of a function tell each other, one line of JSON at a time.

Both interpreters import this file, under different names, so it imports none of its neighbours.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any, Literal, Union

# What an argument may be. inputs.py turns each shape into a strategy.


@dataclass
class Unknown:
    pass


@dataclass
class Atom:
    type_name: str


@dataclass
class OneOf:
    texts: list[str]


@dataclass
class Either:
    shapes: list[Shape]


@dataclass
class Record:
    fields: list[Shape]


@dataclass
class Items:
    container: str
    item: Shape


@dataclass
class Table:
    key: Shape
    value: Shape


@dataclass
class Function:
    result: Shape
    is_async: bool = False


@dataclass
class Instance:
    maker: str
    parameters: list[Parameter]


Shape = Union[Unknown, Atom, OneOf, Either, Record, Items, Table, Function, Instance]


@dataclass
class Parameter:
    name: str
    kind: str  # as `inspect.Parameter` names it
    shape: Shape
    is_optional: bool = False
    is_guessed: bool = False


# Loading a version.


@dataclass
class Version:
    module: str
    name: str
    file: str
    source_file: str  # holds the text that stands in for `file`
    line: int


@dataclass
class Description:
    parameters: list[Parameter]
    constants: list[str]
    recorded: list[list[str]]  # the parameters that each call from a test has


@dataclass
class Job:
    command: list[str]
    variables: dict[str, str]
    old: Version
    new: Version
    seconds: float
    most_differences: int = 1


@dataclass
class Conclusion:
    differences: list[str] = field(default_factory=list)  # the plainest first
    obstacle: str = ""
    compared: int = 0
    recorded: int = 0


# Requests.


@dataclass
class CallArguments:
    """Argument lists as Python text: one to call with several times, and one for a last call."""

    arguments: str
    neighbour: str
    patience: int = 1


@dataclass
class AreEqual:
    """Asks `==` about two pickles."""

    one: str
    other: str


# Answers.


@dataclass
class Node:
    """A value with an inside. The keys of `parts` and `settings` are steps of a path, such as `[0]` or `.maxlen`."""

    kind: str
    parts: dict[str, State] = field(default_factory=dict)
    settings: dict[str, State] = field(default_factory=dict)  # these count whatever `==` says
    is_container: bool = False
    shared_with: str = ""  # where this mutable object was met before
    globals: list[str] = field(default_factory=list)  # those that hold this mutable object
    recipe: State = ""  # what pickle would build it from, besides its parts
    text: str = field(default="", compare=False)  # stands for the recipe in a message
    pickled: str = field(default="", compare=False)  # only if it has an `__eq__` of its own


State = Union[Node, str]  # a plain value is its repr


@dataclass
class Value:
    name: str
    state: State
    text: str = field(compare=False)


@dataclass
class CallbackCall:
    callback: str
    arguments: list[Value]
    text: str = field(compare=False)


Ending = Literal["returns", "raises", "yields", "awaits to", "yields, when awaited,"]


@dataclass
class Observation:
    """All that one call did."""

    call: str = field(compare=False)
    ending: Ending
    result: Value  # the name of the exception's class, if it raises
    arguments: list[Value]
    callback_calls: list[CallbackCall]
    printed: Value


@dataclass
class Halt:
    """Why a version could not be loaded, or a call could not be observed."""

    reason: str
    is_late: bool = False
    bars_comparison: bool = False


def encode(message: object) -> str:
    return json.dumps(message, default=lambda part: {"is": type(part).__name__, **vars(part)}) + "\n"


def decode(line: str) -> Any:
    return json.loads(line, object_hook=_rebuilt)


def _rebuilt(fields: dict[str, Any]) -> Any:
    return globals()[fields.pop("is")](**fields) if "is" in fields else fields
