"""Every place in the project's text where a name stands that a change has not dealt with."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import PurePosixPath

from caveman_refactor.tasks.python.uses import Uses
from indexer.languages.python.namesakes import Kind, kinds_by_line
from indexer.languages.python.references import Reference
from indexer.source import split_lines
from indexer.source.secrets import REDACTED, looks_secret, without_secrets

_PROSE = {".md", ".rst", ".txt", ".adoc", ".log", ".po"}
_SHOWN_CHARACTERS = 100


class Why(Enum):
    """Why a place was not changed. The likeliest uses come first."""

    OTHER_DEFINITION = "is another definition of it"
    OUTSIDE_FUNCTIONS = "is outside any function"
    AROUND_THE_EDIT = "is in or around the edited function"
    LABEL = "names it in a string"
    UNRESOLVED = "may or may not mean it"
    UNPARSED = "is in a file that cannot be parsed"
    LOOKS_LIKE_A_USE = "looks like a use, outside the indexed Python files"
    KEPT = "was left as it is by the model"
    UNREAD = "was not searched"
    STRING = "is in a string"
    DEFINITION = "defines the same name"
    CODE = "has the same name"
    BROKEN_FILE = "cannot be parsed"
    TEXT = "mentions it"


_BY_KIND: dict[Kind | None, Why] = {
    "string": Why.STRING,
    "definition": Why.DEFINITION,
    "code": Why.CODE,
    None: Why.TEXT,
}


@dataclass(frozen=True)
class Leftover:
    path: str
    line: int
    why: Why
    text: str

    @classmethod
    def of(cls, reference: Reference, why: Why) -> "Leftover":
        line = reference.scope.source.lines[reference.line - 1]
        return cls(reference.path, reference.line, why, _excerpt(line, line.find(reference.spelling)))

    def __str__(self) -> str:
        return f"{self.path}:{self.line} {self.why.value}: {self.text}"


def listed(leftovers: Iterable[Leftover]) -> list[str]:
    """Word the leftovers, the likeliest uses first, with one entry for each line."""
    ranks, first = list(Why), dict[tuple[str, int], Leftover]()
    for leftover in sorted(leftovers, key=lambda one: (ranks.index(one.why), one.path, one.line)):
        first.setdefault((leftover.path, leftover.line), leftover)
    return [str(leftover) for leftover in first.values()]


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
            yield Leftover(path, number, why, _excerpt(line, starts[0]))
    yield from (Leftover(path, 1, Why.UNREAD, cause) for path, cause in search.unread.items())
    for path, problem in unparsed.items():
        if path.endswith(".py") and path not in search.texts:
            yield Leftover(path, 1, Why.BROKEN_FILE, problem)


def _excerpt(line: str, position: int) -> str:
    """Cut a line short and redact it: ignored files are searched too, and the result may go to an agent."""
    start = position - _SHOWN_CHARACTERS // 2 if len(line[:position].lstrip()) > _SHOWN_CHARACTERS * 0.7 else 0
    text = without_secrets(line[start:].strip()[: _SHOWN_CHARACTERS * 10])
    words = [REDACTED if looks_secret(word) else word for word in text.split(" ")]
    return " ".join(words)[:_SHOWN_CHARACTERS]
