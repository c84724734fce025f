"""Every place in the project's text where a Python name stands that a change has not dealt with."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from caveman_refactor.tasks.leftovers import Leftover, Why
from caveman_refactor.tasks.python.uses import Uses
from indexer.languages.python.namesakes import Kind, kinds_by_line
from indexer.languages.python.references import Reference
from indexer.source import split_lines

_PROSE = {".md", ".rst", ".txt", ".adoc", ".log", ".po"}


_BY_KIND: dict[Kind | None, Why] = {
    "string": Why.STRING,
    "definition": Why.DEFINITION,
    "code": Why.CODE,
    None: Why.TEXT,
}


def leftover_at(reference: Reference, why: Why) -> Leftover:
    line = reference.scope.source.lines[reference.line - 1]
    return Leftover.at(reference.path, reference.line, why, line, line.find(reference.spelling))


def leftovers_of(uses: Uses, new_texts: Mapping[str, str], settled: Collection[Reference] = ()) -> Iterator[Leftover]:
    """Yield what stays once files have their `new_texts`, apart from the `settled` references."""
    search, unparsed = uses.text_search, uses.command.index.unparsed()
    name = re.escape(uses.written_name)
    use = re.compile(rf"""[.:"'|]{name}\b|{name}\(|import\b.*{name}\b|(\{{\{{|\{{%).*{name}\b""")
    unresolved = {(reference.path, reference.line) for reference in uses.references if not reference.is_followed}
    done = {(r.path, r.line, r.column) for r in settled}
    for path, text in {**search.texts, **new_texts}.items():
        module = uses.modules.get(path)
        kinds = kinds_by_line(module, uses.written_name) if module else {}
        for number, line in enumerate(split_lines(text), 1):
            starts = [match.start() for match in uses.pattern.finditer(line)]
            starts = [start for start in starts if (path, number, len(line[:start].encode())) not in done]
            if not starts or (uses.is_special and (path, number, None) in done):
                continue
            if module:
                why = Why.UNRESOLVED if (path, number) in unresolved else _BY_KIND[kinds.get(number)]
            elif path in unparsed and path.endswith(".py"):
                why = Why.UNPARSED
            elif use.search(line) and PurePosixPath(path).suffix not in _PROSE:
                why = Why.LOOKS_LIKE_A_USE
            else:
                why = Why.TEXT
            yield Leftover.at(path, number, why, line, starts[0])
    yield from (Leftover(path, 1, Why.UNREAD, cause) for path, cause in search.unread.items())
    for path, problem in unparsed.items():
        if path.endswith(".py") and path not in search.texts:
            yield Leftover(path, 1, Why.BROKEN_FILE, problem)
