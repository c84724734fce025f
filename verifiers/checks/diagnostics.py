"""Of a type checker's or a linter's findings, only those that the old code did not have count against a change."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.report import Diagnostic, Report

_MOST_SHOWN = 10


def newly_found(old: Sequence[Diagnostic], now: Sequence[Diagnostic], candidate: Candidate) -> list[Diagnostic]:
    """Of several with the same words, those on changed lines are the new ones."""
    changed = {path: candidate.changed_lines(path) for path in candidate.written_paths}

    def is_on_a_changed_line(diagnostic: Diagnostic) -> bool:
        return diagnostic.places[0].line in changed.get(diagnostic.places[0].path, ())

    excused, new = Counter(wording(diagnostic, candidate) for diagnostic in old), []
    for diagnostic in sorted(now, key=is_on_a_changed_line):
        words = wording(diagnostic, candidate)
        excused[words] -= 1
        if excused[words] < 0:
            new.append(diagnostic)
    return sorted(new, key=now.index)


def wording(diagnostic: Diagnostic, candidate: Candidate) -> str:
    """Lines move and measures change, so findings are matched by their file and their words, without numbers."""
    message = re.sub(r"\b\d+\b", "", diagnostic.message)
    for rename in candidate.renames:
        message = rename.in_text(message)
    return f"{candidate.former_path(diagnostic.places[0].path)}: {message}"


def quoting(diagnostic: Diagnostic, candidate: Candidate) -> Diagnostic:
    """The model has seen no line numbers."""
    place = diagnostic.places[0]
    lines = (candidate.after.get(place.path) or b"").splitlines()[place.line - 1 : place.line]
    return replace(diagnostic, output="".join(f"    {line.strip().decode(errors='replace')}" for line in lines))


def refusal(new: Sequence[Diagnostic]) -> Report:
    lines = [str(diagnostic) for diagnostic in new[:_MOST_SHOWN]]
    if len(new) > _MOST_SHOWN:
        lines.append(f"and {len(new) - _MOST_SHOWN} more")
    return Report("failed", "\n".join(lines), tuple(new))
