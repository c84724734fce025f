"""Give a function another name wherever its name is known to mean it. No other byte moves."""

import builtins
import keyword
import re
from collections.abc import Sequence

from indexer.model import SourceError
from indexer.python.references import Reference
from indexer.source import Source


def renamed(references: Sequence[Reference], old: str, new: str) -> dict[Source, str]:
    """Each file that changes, with its new text."""
    if not new.isidentifier() or keyword.iskeyword(new):
        raise SourceError(f"'{new}' cannot be the name of a function.")
    places: dict[Source, set[tuple[int, int]]] = {}
    for reference in references:
        if reference.role != "unresolved" and reference.column is not None:
            _refuse_clash(reference, reference.column, new)
            places.setdefault(reference.scope.source, set()).add((reference.line, reference.column))
    return {source: _with_name(source, its_places, old, new) for source, its_places in places.items()}


def _refuse_clash(reference: Reference, column: int, new: str) -> None:
    scope = reference.scope
    if scope.source.lines[reference.line - 1].encode()[:column].endswith((b".", b":", b'"', b"'")):
        return  # it is looked up where it is defined or imported, and that place is checked
    text, taken = scope.source.text, list[object]()
    if scope.is_class and reference.role != "use":
        taken += [*scope.own(new), *re.findall(rf"\b(self|cls)\.{new}\b", text)]
    else:
        taken += [*scope.lookup(new), *re.findall(rf"(?<![.\w]){new}\b", text * hasattr(builtins, new))]
    if taken:
        raise SourceError(f"'{new}' already means something else at {reference.path}:{reference.line}.")


def _with_name(source: Source, places: set[tuple[int, int]], old: str, new: str) -> str:
    lines = [line.encode() for line in source.lines]
    for line, column in sorted(places, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + new.encode() + lines[line - 1][column + len(old.encode()) :]
    return b"".join(lines).decode()
