"""What a run is asked to do, and what it proposes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from caveman_refactor.errors import UsageError
from indexer.source import Source
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.candidate import NewName
from verifiers.settings import FinderCommand


@dataclass(frozen=True)
class Proposal:
    """Code on offer, part by part. Spliced into the files it becomes one Change, which lands whole or not at all."""

    parts: Sequence[Part]
    allow: Sequence[str] = ()
    preserve: bool = False
    # The files as its author saw them. The journal does not keep these.
    seen: Mapping[str, Source] = field(default_factory=dict, compare=False)
    renames: Sequence[NewName] = ()  # so that the checks know an old test or error under its new name
    gone_tests: Sequence[str] = ()  # patterns of those that it is meant to delete or move
    is_mechanical: bool = False  # a refactor made its parts, so no gate or guard against a model's slips applies
    tests: Sequence[Part] = ()  # that it brings or rewrites, in files of their own. Each is judged by itself.
    prove: bool = False
    finder: FinderCommand | None = None
    rules: Sequence[str] = ()  # of the findings that the finder must no longer have in its parts
    dissenting: Sequence[str] = ()  # new tests that fail on the new code, and were set aside
    required_tests: Sequence[str] = ()  # that must pass afterwards
    # These are of a change that is still being worked on, and the journal does not keep them.
    questions: Sequence[str] = ()  # what it does that needs a yes, each worded to follow "the edit"
    may_get_stronger: bool = False  # so it is not written while a mutant survives
    is_by_small_model: bool = False
    why_unproven: str = ""  # should it turn out so, if its author knows better than the checks
    fits_tests_to_code: bool = False  # old tests that failed were rewritten to pass

    @property
    def all_parts(self) -> list[Part]:
        return [*self.parts, *self.tests]


@dataclass(frozen=True)
class Job:
    """What a run is about, and what the journal lists it under."""

    typed: str  # the target in the user's spelling
    instruction: str
    targets: tuple[Target, ...] = ()
    rules: Sequence[str] = ()  # one for each finding that it is to fix

    @property
    def target(self) -> Target:
        """The first target, which names the run."""
        return self.targets[0]


def require_instruction(instruction: str) -> None:
    if not instruction.strip():
        raise UsageError('The instruction is empty. Say what to change, such as "add validation".')
