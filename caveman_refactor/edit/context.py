"""What the model is told about the code: the least at first, and more only on evidence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

from caveman_refactor.errors import UsageError
from caveman_refactor.project import Project
from caveman_refactor.tokens import estimate
from indexer.lookup import project_path
from indexer.model import Function, Snippet, SourceError, Symbol
from indexer.secrets import without_secrets
from indexer.source import Source, plain

_FILES_INDEXED_IN_A_MOMENT = 300
_MOST_LEADS = 3
# In an instruction: `quoted`, called(), snake_case or CamelCase.
_CODE_WORD = re.compile(r"`([\w.]+)(?:\(.*?\))?`|\b([A-Za-z_][\w.]*)\(|\b(\w*_\w+|[A-Z][a-z]+[A-Z]\w+)\b")
_QUOTED_NAME = re.compile(r"""["']([A-Za-z_]\w+)["']""")
_ABOUT_A_NAME = re.compile(
    r"not defined|no attribute|cannot import|[Uu]ndefined|Cannot find name|does not exist|argument"
)
_FRAME = re.compile(r"^(.+?):(\d+): in (\w+)$", re.MULTILINE)


@dataclass(frozen=True)
class Briefing:
    project: Project
    source: Source
    function: Function
    snippets: tuple[Snippet, ...] = ()

    @classmethod
    def gather(
        cls, project: Project, source: Source, function: Function, instruction: str, include: Sequence[str]
    ) -> "Briefing":
        empty = cls(project, source, function)
        words = dict.fromkeys("".join(groups) for groups in _CODE_WORD.findall(instruction))
        unknown = [word for word in words if not re.search(rf"\b{re.escape(word)}\b", function.text)]
        named = empty._described(unknown, wait_for_index=False)
        used = project.codebase.language(source.path).context(source, function)
        return empty._with(map(empty._included, include), limited=False)._with([*named, *used])

    def after(self, failure: str) -> "Briefing":
        """With the callees that a failure points into, and the project's symbols that it names."""
        lines = [line for line in failure.splitlines() if _ABOUT_A_NAME.search(line)]
        names = dict.fromkeys(name for line in lines for name in _QUOTED_NAME.findall(line))
        return self._with([*self._described(names, wait_for_index=True), *self._pointed_into(failure)])

    @property
    def symbols(self) -> list[Snippet]:
        return list(dict.fromkeys(part for s in self.snippets for part in (s.owner, s) if part))

    def _with(self, more: Iterable[Snippet], limited: bool = True) -> "Briefing":
        """Each addition has the context budget to itself. What does not fit is passed over."""
        snippets, room = list(self.snippets), self.project.settings.context_budget
        for snippet in more:
            whole = any(
                s.is_whole and f"{snippet.name}.".startswith(f"{s.name}.") for s in snippets if s.path == snippet.path
            )
            new_owner = snippet.owner and all(snippet.owner not in (s, s.owner) for s in snippets)
            cost = estimate(snippet.text) + (estimate(snippet.owner.text) if snippet.owner and new_owner else 0)
            if snippet not in snippets and not (whole and snippet.kind != "import") and (cost <= room or not limited):
                snippets.append(snippet)
                room -= cost
        return replace(self, snippets=tuple(snippets))

    def _described(self, names: Iterable[str], wait_for_index: bool) -> Iterator[Snippet]:
        language = self.project.codebase.language(self.source.path)
        found = (self._find(name, wait_for_index) for name in names if name != self.function.short_name)
        for symbols in islice((symbols for symbols in found if len(symbols) == 1), _MOST_LEADS):
            with suppress(SourceError, LookupError):  # saved over since it was indexed
                yield from language.describe(symbols[0], self.source)

    def _find(self, name: str, wait_for_index: bool) -> list[Symbol]:
        codebase = self.project.codebase
        language = codebase.language(self.source.path)
        here = [symbol for symbol in codebase.symbols(self.source) if f".{symbol.name}".endswith(f".{name}")]
        if found := language.nearby(self.source, name) or here:
            return found
        if not (wait_for_index or self.project.has_index or self._is_small()):
            return []
        return [symbol for symbol in self.project.index.named(name) if codebase.language(symbol.path) is language]

    def _is_small(self) -> bool:
        from indexer.files import source_files

        return not any(islice(source_files(self.project.codebase), _FILES_INDEXED_IN_A_MOMENT, None))

    def _pointed_into(self, failure: str) -> Iterator[Snippet]:
        """A traceback's frames below the function itself. Those above it are tests and callers."""
        codebase, own = self.project.codebase, (self.source.path, self.function.short_name)
        for traceback in failure.split(" failed:\n"):
            frames = _FRAME.findall(traceback)
            for path, line, name in dropwhile(lambda frame: (frame[0], frame[2]) != own, frames):
                with suppress(SourceError):
                    source = codebase.read(project_path(self.project.root, path, self.project.root))
                    # Lines of the edited file have moved, so go by the name and take the nearest.
                    symbols = [s for s in codebase.symbols(source) if s.is_function and s.short_name == name]
                    if symbols and (path, name) != own and "site-packages" not in path:
                        yield _whole(source, min(symbols, key=lambda s: abs(s.first_line - int(line))))

    def _included(self, wanted: str) -> Snippet:
        codebase = self.project.codebase
        path, _, name = wanted.partition("::") if re.match(r".*\.\w+::", wanted) else ("", "", wanted)
        name = name.replace("::", ".")
        if path:
            source = codebase.read(project_path(self.project.root, path, self.project.cwd))
            symbols = [s for s in codebase.symbols(source) if f".{s.name}".endswith(f".{name}")]
        else:
            symbols = self._find(name, wait_for_index=True)
        choices = {f"{symbol.path}::{symbol.name}": symbol for symbol in symbols}
        if not choices:
            raise UsageError(f"--include {wanted}: there is no such symbol. `caveman index` lists them.")
        if len(choices) > 1:
            raise UsageError(f"--include {wanted} is ambiguous. Choose one: {', '.join(choices)}")
        return _whole(codebase.read(symbols[-1].path), symbols[-1])


def _whole(source: Source, symbol: Symbol) -> Snippet:
    text = without_secrets(plain(source.between(symbol.first_line, symbol.last_line)).rstrip())
    return Snippet(symbol.path, symbol.name, symbol.kind, text, is_whole=True)
