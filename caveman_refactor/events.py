"""What a run tells whoever is watching it."""

from dataclasses import dataclass
from typing import Literal, Protocol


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
    is_shared: bool = False  # it holds up every run of a batch, as a download does


class Observer(Protocol):
    """Whoever watches a command, and answers its questions. It is called from any thread."""

    @property
    def is_cancelled(self) -> bool:
        """Whether checks are to be cut short, and nothing more written."""

    def tell(self, event: Event) -> None: ...

    def approves(self, objection: str, diff: str) -> bool:
        """Tell whether an edit that would be held may go on."""

    def permits(self, command: str) -> bool:
        """Tell whether the agent may run a command that is not on its list."""


class Unattended:
    """An observer that answers no, and keeps the warnings for whoever reads the result."""

    is_cancelled = False
    warnings: tuple[str, ...] = ()

    def tell(self, event: Event) -> None:
        if event.kind == "warning" and event.text not in self.warnings:
            self.warnings += (event.text,)

    def approves(self, objection: str, diff: str) -> bool:
        return False

    def permits(self, command: str) -> bool:
        return False
