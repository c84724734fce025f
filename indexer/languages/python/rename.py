"""Give a function another name wherever its name is known to mean it. No other byte moves."""

import builtins
import keyword
import re
from collections.abc import Sequence

from indexer.errors import SourceError
from indexer.languages.python.references import Reference
from indexer.languages.python.syntax import last_name
from indexer.source import Source


def renamed(
    references: Sequence[Reference], namesakes: Sequence[Reference], old: str, new: str
) -> list[tuple[Source, str]]:
    """Each file that changes, with its new text. `namesakes` are the references to the new name, as if it were ours."""
    if not new.isidentifier() or keyword.iskeyword(new):
        raise SourceError(f"'{new}' cannot be the name of a function.")
    if any(r.role == "definition" and r.scope.is_class for r in references) and (
        new.startswith("__") or old.startswith("__")
    ):
        raise SourceError("Python gives a method whose name starts with __ a meaning of its own. Rename it by hand.")
    for other in (other for other in namesakes if other.role in ("override", "overridden")):
        raise SourceError(f"'{new}' already means something else at {other.path}:{other.line}.")
    for use in (use for use in references if use.role == "ambiguous"):
        raise SourceError(f"At {use.path}:{use.line}, '{old}' may also mean something else. Rename it by hand.")
    sources = {reference.path: reference.scope.source for reference in references}
    places: dict[str, set[tuple[int, int]]] = {}
    for reference in references:
        if reference.is_certain and reference.column is not None:
            _refuse_clash(reference, reference.column, new)
            places.setdefault(reference.path, set()).add((reference.line, reference.column))
    return [(sources[path], _with_name(sources[path], its_places, old, new)) for path, its_places in places.items()]


def _refuse_clash(reference: Reference, column: int, new: str) -> None:
    scope = reference.scope
    if scope.source.lines[reference.line - 1].encode()[:column].endswith((b".", b":", b'"', b"'")):
        return  # it is looked up where it is defined or imported, and that place is checked
    text, taken = scope.source.text, list[object]()
    if scope.is_class and reference.role != "use":
        taken += [*scope.own(new), *re.findall(rf"\b(self|cls)\.{new}\b", text)]
        bases = [getattr(builtins, last_name(base), None) for base in getattr(scope.node, "bases", ())]
        taken += [base for base in bases if base and hasattr(base, new)]
    else:
        taken += scope.lookup(new)
        if hasattr(builtins, new) or "*" in scope.module.bindings:
            taken += re.findall(rf"(?<![.\w]){new}\b", text)
    if taken:
        raise SourceError(f"'{new}' already means something else at {reference.path}:{reference.line}.")


def _with_name(source: Source, places: set[tuple[int, int]], old: str, new: str) -> str:
    lines = [line.encode() for line in source.lines]
    for line, column in sorted(places, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + new.encode() + lines[line - 1][column + len(old.encode()) :]
    return b"".join(lines).decode()
