"""What the model is told about the code: the least at first, and more only on evidence."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile, islice
from textwrap import dedent

from caveman_refactor.errors import UsageError
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.project.command import Command
from indexer.errors import SourceError
from indexer.index.lookup import project_path
from indexer.index.testing import test_with_id
from indexer.languages.base import Language
from indexer.source import Source, plain
from indexer.source.secrets import without_secrets
from indexer.source.symbols import Snippet, Symbol
from indexer.source.target import Target
from verifiers.report import Diagnostic, Report

_FILES_INDEXED_IN_A_MOMENT = 300
_MOST_LEADS, _MOST_NEEDS = 3, 5
# In an instruction: `quoted`, called(), snake_case or CamelCase.
_CODE_WORD = re.compile(r"`([\w.]+)(?:\(.*?\))?`|\b([A-Za-z_][\w.]*)\((?!e?s\))|\b(\w*_\w+|[A-Z][a-z]+[A-Z]\w+)\b")


@dataclass(frozen=True)
class Context:
    command: Command
    sources: Mapping[str, Source]
    targets: Sequence[Target]
    snippets: tuple[Snippet, ...] = ()
    not_shown: tuple[str, ...] | None = None  # of what the model asked to see; None until it has asked

    @classmethod
    def gather(
        cls,
        command: Command,
        sources: Mapping[str, Source],
        targets: Sequence[Target],
        instruction: str,
        include: Sequence[str] = (),
        failing: Report | None = None,
    ) -> "Context":
        context = cls(command, sources, targets)
        context = context._with(map(context._included, include), is_limited=False)
        named = list(context._named_in(instruction))
        for target in targets:
            context = context._with([*named, *context.language.context(sources[target.path], target)])
        return context._with(context._tests_of(failing.diagnostics if failing else ()))

    @property
    def language(self) -> Language:
        return self.command.codebase.language(self.targets[0].path)

    @property
    def symbols(self) -> list[Snippet]:
        return list(dict.fromkeys(part for s in self.snippets for part in (s.owner, s) if part))

    def after(self, diagnostics: Sequence[Diagnostic]) -> "Context":
        """Add a test that failed, the callees that the diagnostics point into, and the symbols that they name."""
        names = dict.fromkeys(name for diagnostic in diagnostics for name in diagnostic.names)
        found = (self._find(name, wait_for_index=True) for name in names)
        return self._with([*self._described(found), *self._pointed_into(diagnostics), *self._tests_of(diagnostics)])

    def showing(self, names: Sequence[str]) -> "Context":
        """Add the source of what a model has asked for or, where that is too long, its outline."""
        context, not_shown = self, []
        for name in names[:_MOST_NEEDS]:
            before = context
            with suppress(SourceError):
                symbols = self._find(name.rpartition(":")[2].removeprefix("self."), wait_for_index=True)[:_MOST_LEADS]
                context = context._with(_whole(self.command.codebase.read(symbol.path), symbol) for symbol in symbols)
                context = context._with(self._described([symbols])) if context == before else context
            not_shown += [name] if context == before else []
        return replace(context, not_shown=(*not_shown, *names[_MOST_NEEDS:]))

    def without(self, outdated: Iterable[Target]) -> "Context":
        places = {(target.path, target.name) for target in outdated}
        return replace(self, snippets=tuple(s for s in self.snippets if (s.path, s.name) not in places))

    @property
    def _source(self) -> Source:
        return self.sources[self.targets[0].path]

    def _with(self, more: Iterable[Snippet], is_limited: bool = True) -> "Context":
        """Add those snippets that fit. Each call has the whole context budget to itself."""
        snippets, room = list(self.snippets), self.command.settings.context_budget
        for snippet in more:
            if snippet in snippets or self._is_shown_whole(snippet, snippets):
                continue
            cost = estimate(snippet.text)
            if snippet.owner and all(snippet.owner not in (other, other.owner) for other in snippets):
                cost += estimate(snippet.owner.text)
            if cost <= room or not is_limited:
                snippets.append(snippet)
                room -= cost
        return replace(self, snippets=tuple(snippets))

    def _is_shown_whole(self, snippet: Snippet, snippets: Sequence[Snippet]) -> bool:
        wholes: list[Snippet | Target] = [other for other in snippets if other.is_whole]
        # Of a getter and its setter, the one that is no target is still worth showing.
        wholes += [t for t in self.targets if len(self.targets) > 1 or t.kind != "function"]
        is_inside = any(w.path == snippet.path and f"{snippet.name}.".startswith(f"{w.name}.") for w in wholes)
        return is_inside and snippet.kind != "import"

    def _named_in(self, instruction: str) -> Iterator[Snippet]:
        """Describe what the instruction names. A plain word must be a field of the target's class, or a call."""
        code = "".join(target.text for target in self.targets)
        words = set(re.findall(r"\w+", instruction)) - set(re.findall(r"\w+", code))
        owner = self.targets[0].owner
        symbols = self.command.codebase.symbols(self._source) if owner and words else ()
        fields = [[s] for s in symbols if s.kind == "attribute" and s.name in {f"{owner}.{word}" for word in words}]
        yield from self._described(fields)
        mentions = {"".join(match.groups("")): match[0] for match in _CODE_WORD.finditer(instruction)}

        def meanings(name: str) -> list[Symbol]:
            is_plain_word = "(" not in mentions[name] and re.fullmatch("[a-z]+", name)
            return self._find(name, wait_for_index=False, may_be_far=not is_plain_word)

        yield from self._described(
            meanings(name) for name in mentions if not re.search(rf"\b{re.escape(name)}\b", code)
        )

    def _described(self, found: Iterable[Sequence[Symbol]]) -> Iterator[Snippet]:
        """Describe the first few names that have exactly one meaning."""
        own = {(target.path, target.name) for target in self.targets}
        leads = (symbols[0] for symbols in found if len(symbols) == 1 and (symbols[0].path, symbols[0].name) not in own)
        for symbol in islice(leads, _MOST_LEADS):
            with suppress(SourceError, LookupError):  # saved over since it was indexed
                yield from self.language.describe(symbol, self._source)

    def _find(self, name: str, wait_for_index: bool, may_be_far: bool = True) -> list[Symbol]:
        codebase = self.command.codebase
        here = [symbol for symbol in codebase.symbols(self._source) if f".{symbol.name}".endswith(f".{name}")]
        found = self.language.nearby(self._source, name) or here
        if not found and may_be_far and (wait_for_index or self.command.project.has_index or self._is_small()):
            found = [s for s in self.command.index.named(name) if codebase.language(s.path) is self.language]
        return [symbol for symbol in found if symbol.kind != "attribute"] or found

    def _is_small(self) -> bool:
        from indexer.index.files import source_files

        return not any(islice(source_files(self.command.codebase), _FILES_INDEXED_IN_A_MOMENT, None))

    def _pointed_into(self, diagnostics: Sequence[Diagnostic]) -> Iterator[Snippet]:
        """Yield the functions in a traceback below a target. Those above it are tests and callers."""
        codebase, own = self.command.codebase, {(target.path, target.short_name) for target in self.targets}
        for diagnostic in diagnostics:
            for place in dropwhile(lambda place: (place.path, place.function) not in own, diagnostic.places):
                with suppress(SourceError):
                    source = codebase.read(place.path)
                    # Lines of an edited file have moved, so go by the name and take the nearest.
                    symbols = [s for s in codebase.symbols(source) if s.is_function and s.short_name == place.function]
                    if symbols and (place.path, place.function) not in own:
                        yield _whole(source, min(symbols, key=lambda symbol: abs(symbol.first_line - place.line)))

    def _tests_of(self, diagnostics: Sequence[Diagnostic]) -> list[Snippet]:
        """Return the source of the first failing test, as one is enough to go by."""
        codebase = self.command.codebase
        for diagnostic in diagnostics:
            if test := test_with_id(codebase, diagnostic.test, codebase.read):
                text = without_secrets(dedent(plain(test.text)).rstrip())
                return [] if test in self.targets else [Snippet(test.path, test.name, "function", text, is_whole=True)]
        return []

    def _included(self, wanted: str) -> Snippet:
        codebase = self.command.codebase
        path, _, name = wanted.partition("::") if re.match(r".*\.\w+::", wanted) else ("", "", wanted)
        name = name.replace("::", ".")
        if path:
            source = codebase.read(project_path(self.command.root, path, self.command.cwd))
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
