"""The three refactors, and the words that ask for one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from indexer.codebase import Codebase, family_of
from indexer.errors import SourceError
from indexer.index.lookup import find_target, path_in, project_path
from indexer.languages.draft import reached
from indexer.source.target import Target

_OPENS_LIKE_A_REFACTOR = re.compile(r"\W*(rename|move|delete|remove)\b", re.IGNORECASE)
# Each module has a logger of its own, and what is indented lies within another statement.
_STAYS = re.compile(r"\s|\w+ = [\w.]*get_?[lL]ogger\(__name__\)|TYPE_CHECKING\b")


@dataclass(frozen=True)
class Rename:
    target: Target
    name: str
    with_callers: bool = True

    @property
    def targets(self) -> Sequence[Target]:
        return [self.target]

    def __str__(self) -> str:
        return f"rename to {self.name}"


@dataclass(frozen=True)
class Move:
    targets: Sequence[Target]
    destination: str

    def __post_init__(self) -> None:
        first = self.targets[0]
        if any(target.path != first.path for target in self.targets):
            raise UsageError("The targets of one move must be in one file.")
        if self.destination == first.path:
            raise UsageError(f"{first.name} is in {first.path} already.")
        if family_of(self.destination) != family_of(first.path):
            raise UsageError(f"{self.destination} is not a file in the language of {first.path}.")

    def __str__(self) -> str:
        return f"move to {self.destination}"


@dataclass(frozen=True)
class Delete:
    targets: Sequence[Target]

    def __post_init__(self) -> None:
        if len({family_of(target.path) for target in self.targets}) > 1:
            raise UsageError("The targets of one change must be in one language.")

    def __str__(self) -> str:
        return "delete"


Refactor = Rename | Move | Delete


def refactor_named(command: Command, kind: str, typed: Sequence[str], to: str, cwd: Path) -> Refactor:
    """Make a `rename`, a `move` or a `delete` of what was typed. `to` is the new name, or the file to move to."""
    targets = _targets_named(command, typed, cwd)
    if kind == "rename" and targets[1:]:
        raise UsageError("A rename takes one target.")
    if kind == "rename":
        return Rename(targets[0], to)
    if kind == "delete":
        return Delete(targets)
    move = Move(targets, _destination_named(command, to, cwd))
    return replace(move, targets=_with_what_they_need(command.codebase, targets)) if command.options.along else move


def _with_what_they_need(codebase: Codebase, targets: Sequence[Target]) -> list[Target]:
    """Add the definitions of their file that they use, by any chain."""
    source = codebase.read(targets[0].path)
    statements = codebase.language(source.path).statements(source)
    names = reached((target.name for target in targets), [s for s in statements if s.role != "import"])
    needed = (target for target in codebase.targets(source) if target.name in names and not target.occurrence)
    return list(dict.fromkeys([*targets, *(target for target in needed if not _STAYS.match(target.text))]))


def _targets_named(command: Command, typed: Sequence[str], cwd: Path) -> list[Target]:
    """Find the targets of a refactor. All definitions of one name, such as a getter and its setter, are one."""
    targets = list(dict.fromkeys(_target_named(command, one, cwd) for one in typed))
    if not targets:
        raise UsageError("Name a target, such as path.py::function.")
    return [target for target in targets if not any(other != target and other.holds(target) for other in targets)]


def _target_named(command: Command, typed: str, cwd: Path) -> Target:
    codebase = command.codebase
    source = codebase.read(project_path(command.root, path_in(typed), cwd))
    name = typed.partition("::")[2].strip().replace("::", ".")
    namesakes = [target for target in codebase.targets(source) if target.name == name]
    return namesakes[0] if namesakes else find_target(codebase, typed, cwd)[1]


def _destination_named(command: Command, typed: str, cwd: Path) -> str:
    if "::" in typed:
        raise UsageError(f"End with the file to move to. {typed} is a target.")
    try:
        return project_path(command.root, typed, cwd, may_be_new=True)
    except SourceError:
        if (cwd / typed).is_dir():
            raise UsageError(f"{typed} is a folder. Name a file in it.") from None
        raise


def answered_with(command: Command, reply: str, targets: Sequence[Target]) -> Refactor | None:
    """Return the refactor with which a model has answered, in place of code."""
    found = re.fullmatch(r"\W*DO\W*:\W*(.*?)\W*", reply.strip(), re.DOTALL)
    return (
        asked_for(command.with_options(callers=True), Job("", found[1], tuple(targets)), command.root)
        if found
        else None
    )


def asked_for(command: Command, job: Job, cwd: Path | None = None) -> Refactor | None:
    """Return the refactor, if the whole instruction asks for one."""
    target = job.target
    if not _OPENS_LIKE_A_REFACTOR.match(job.instruction) or any(one.is_new for one in job.targets):
        return None
    names = "|".join(map(re.escape, (target.name, target.short_name)))
    noun = r"(?:it|them|this|(?:the |this )?(?:unused )?(?:function|method|class|constant))"
    words = " ".join(re.sub(r"""[`'"]|\(\)""", "", job.instruction).split()).removesuffix(".")

    def read(verb: str, rest: str = "") -> re.Match[str] | None:
        return re.fullmatch(rf"(?:{verb})(?: {noun})?(?: (?:from )?(?:{names}))?{rest}", words, re.IGNORECASE)

    if (found := read("rename", r" (?:to|as|->) (\S+)")) and not job.targets[1:]:
        return Rename(target, found[1], command.options.callers)
    if (found := read("move", r" (?:to|into) (\S+)")) and family_of(found[1]):
        return Move(job.targets, _destination_named(command, found[1], cwd or command.cwd))
    return Delete(job.targets) if read("delete|remove") else None
