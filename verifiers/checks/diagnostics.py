"""Of a type checker's or a linter's findings, only those that the old code did not have count against a change."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.lint.findings.finding import Finding
from verifiers.report import Diagnostic, Place, Report, first_few
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.base import diagnose

_MOST_SHOWN = 10


def from_the_root(workspace: Workspace, findings: Iterable[Finding], folder: str | Path = "") -> list[Finding]:
    """Give the findings of a run in a folder of the copy the paths that the user knows."""
    placed = []
    for finding in findings:
        path = os.path.relpath(workspace.root / folder / finding.path, workspace.root)
        placed.append(replace(finding, path=path, message=workspace.relative(finding.message)))
    return placed


def as_diagnostics(findings: Iterable[Finding]) -> list[Diagnostic]:
    return [diagnose(finding.message, Place(finding.path, finding.line)) for finding in findings]


def newly_found(old: Sequence[Diagnostic], now: Sequence[Diagnostic], candidate: Candidate) -> list[Diagnostic]:
    """List what the old code did not have. Of several with the same words, those on changed lines are the new ones."""
    changed = {path: candidate.changed_lines(path) for path in candidate.written_paths}
    excused = Counter(_key(diagnostic, candidate) for diagnostic in old)
    new = []
    for diagnostic in sorted(now, key=lambda found: found.line in changed.get(found.path, ())):
        key = _key(diagnostic, candidate)
        excused[key] -= 1
        if excused[key] < 0:
            new.append(diagnostic)
    return sorted(new, key=now.index)


def failure(new: Sequence[Diagnostic]) -> Report:
    return Report("failed", first_few([str(diagnostic) for diagnostic in new], _MOST_SHOWN, "\n"), tuple(new))


def failure_with_code(new: Sequence[Diagnostic], candidate: Candidate) -> Report:
    """Report findings with the line that each is about, since the model has seen no line numbers."""
    quoted = []
    for diagnostic in new:
        lines = (candidate.after.get(diagnostic.path) or b"").splitlines()[diagnostic.line - 1 : diagnostic.line]
        output = f"    {lines[0].strip().decode(errors='replace')}" if lines else ""
        quoted.append(replace(diagnostic, output=output))
    return failure(quoted)


def _key(diagnostic: Diagnostic, candidate: Candidate) -> str:
    """Identify a finding by its file and its words, without numbers: lines move, and measures change."""
    key = f"{candidate.former_path(diagnostic.path)}: {diagnostic.message}"
    for rename in candidate.renames:
        key = rename.in_text(key)
    return re.sub(r"(?<![\w/])\d+\b(?![/.]\D)", "", key)
