"""What the loop needs of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from caveman_refactor.errors import EndpointError
from caveman_refactor.result import Usage
from indexer.source.target import Target

FENCE = "```"


class OutOfBudget(Exception):
    """A request was not sent. The message completes "Gave up: "."""


class RequestRefused(EndpointError):
    """The endpoint works, but this one request is too long for it or was flagged."""

    def __init__(self, message: str) -> None:
        super().__init__(message, lasting=False)


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    max_tokens: int
    rewriting: Target | None = None  # the reply will be much like it
    # The rest is for a model that can be held to a form.
    openings: Sequence[str] = ()  # the reply should start with one of these
    head_can_stay: bool = False  # all that comes before the name of the function
    docs_can_stay: bool = False
    tests_file: str = ""  # the reply is to hold new tests for it
    tests_need_a_class: bool = False


@dataclass(frozen=True)
class Completion:
    text: str
    finish: str  # only "stop" is a whole answer; "length" was cut off
    usage: Usage = Usage()
    cost: float | None = None


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def max_tokens(self) -> int: ...

    @property
    def is_small(self) -> bool:
        """Whether it needs few and simple words, and a grammar for its replies."""

    def complete(self, request: Request) -> Completion:
        """Ask for a reply, from any thread. Raises EndpointError or OutOfBudget."""
