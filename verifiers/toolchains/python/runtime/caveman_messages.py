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
class SearchRequest:
    command: list[str]
    variables: dict[str, str]
    old: Version
    new: Version
    seconds: float
    most_inputs: int
    most_differences: int = 1


@dataclass
class Conclusion:
    differences: list[str] = field(default_factory=list)  # the plainest first
    obstacle: str = ""
    compared: int = 0
    recorded: int = 0


# Calling a version.


@dataclass
class CallArguments:
    """Argument lists as Python text: one to call with several times, and one for a last call."""

    arguments: str
    neighbour: str
    time_factor: int = 1  # multiplies the time that a call may take


@dataclass
class Node:
    """An object with parts. Their keys are steps of a path, such as `[0]` or `.name`."""

    kind: str
    parts: dict[str, State] = field(default_factory=dict)
    shared_with: str = ""  # where else this mutable object was found


State = Union[Node, str]  # a plain value is its repr
REDUCED = ".__reduce__()"  # the step to parts that only pickle has a name for


@dataclass
class Value:
    name: str
    state: State
    text: str = field(compare=False)  # for a message


Ending = Literal["returns", "raises", "yields", "awaits to", "yields, when awaited,"]


@dataclass
class Observation:
    """All that one call did."""

    call: str = field(compare=False)
    ending: Ending
    result: Value  # the name of the exception's class, if it raises
    arguments: list[Value]
    callback_calls: Value
    printed: Value


HaltCause = Literal["failure", "timeout", "side effect", "opaque value"]


@dataclass
class Halt:
    """Why a version could not be loaded, or a call could not be observed."""

    reason: str
    cause: HaltCause = "failure"


def encode(message: object) -> str:
    return json.dumps(message, default=lambda part: {"is": type(part).__name__, **vars(part)}) + "\n"


def decode(line: str) -> Any:
    return json.loads(line, object_hook=_rebuilt)


def _rebuilt(fields: dict[str, Any]) -> Any:
    return globals()[fields.pop("is")](**fields) if "is" in fields else fields
