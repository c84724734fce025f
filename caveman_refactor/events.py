"""What a run tells whoever is watching it."""

from dataclasses import dataclass
from typing import Literal, Protocol

from caveman_refactor.result import Result


@dataclass(frozen=True)
class Event:
    kind: Literal[
        "step",  # what is happening now
        "count",  # the same step, further along
        "retry",  # a round failed, and another follows
        "warning",
        "trace",  # for -v
    ]
    text: str


class Observer(Protocol):
    """Called from any thread."""

    def tell(self, event: Event) -> None: ...

    def approves(self, held: Result) -> bool:
        """Whether an edit that is over the gate may go on."""

    def permits(self, command: str) -> bool:
        """Whether the agent may run a command that is not on its list."""


class Unattended:
    def tell(self, event: Event) -> None:
        pass

    def approves(self, held: Result) -> bool:
        return False

    def permits(self, command: str) -> bool:
        return False
