"""Where findings come from: a file, a pipe, or a command that is run for them."""

import hashlib
import os
import shlex
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO

from caveman_refactor.edit.checking import open_verifier
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.worklist import read_text
from verifiers.errors import Unavailable
from verifiers.lint.findings.finding import Finding, Unreadable
from verifiers.lint.findings.reading import MAX_BYTES, findings_in, total_claimed
from verifiers.settings import FinderCommand

_OF_A_SHELL = {"|", "||", "&&", ";", ">", "2>&1", "2>/dev/null"}


@dataclass(frozen=True)
class Found:
    findings: Sequence[Finding]
    saved_ns: int | None = None  # when their file was written, if they have one
    digest: str = ""
    is_from_the_root: bool = False  # their paths count from there, and from nowhere else


def from_stream(command: Command, name: str, stream: BinaryIO) -> Found:
    text = read_text(name, stream, MAX_BYTES)
    try:
        findings = findings_in(text)
    except Unreadable as fault:
        raise UsageError(f"{name} cannot be read as findings: {fault}") from None
    if not text.strip():  # it may be all that a crash has left
        doubt = f"{name} is empty. Either the tool found nothing, or it failed or wrote to standard error."
        command.warn(doubt)
    if (claimed := total_claimed(text)) > len(findings):
        command.warn(f"{name} speaks of {claimed:,} findings; {len(findings):,} were read.")
    status = os.fstat(stream.fileno())
    saved_ns = status.st_mtime_ns if stat.S_ISREG(status.st_mode) else None
    return Found(findings, saved_ns, hashlib.sha256(text.encode()).hexdigest())


def finder_of(command: Command, typed: str) -> FinderCommand:
    try:
        argv = shlex.split(typed)
    except ValueError as error:
        raise UsageError(f"--finder cannot be split into words: {error}.") from None
    if not argv or _OF_A_SHELL.intersection(argv):
        raise UsageError("--finder takes one program with its arguments, and no shell runs it. Put a pipe in a script.")
    return FinderCommand(argv, command.cwd.relative_to(command.root).as_posix())


def from_finder(command: Command) -> Found:
    """Run the finder in the copy, so that one which also fixes what it finds harms nothing."""
    command.observer.tell(Event("step", "Running the finder"))
    with open_verifier(command, ()) as verifier:
        verifier.look()
        try:
            return Found(verifier.findings_now(), is_from_the_root=True)
        except Unavailable as error:
            raise UsageError(str(error)) from None
