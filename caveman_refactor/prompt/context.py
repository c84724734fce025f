"""What the model is told about the code: the least at first, and more only on evidence."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice

from caveman_refactor.errors import UsageError
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.project.command import Command
from caveman_refactor.prompt.listing import signatures
from caveman_refactor.prompt.needs import Needs, places_of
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
_MOST_LEADS, _MOST_NEEDS, _MOST_QUESTIONS = 3, 8, 3
_LONGEST_OUTLINE = 60
_BUDGETS_FOR_A_QUESTION = 4  # what the model asks for is worth more than what we guess that it needs
# In an instruction: `quoted`, called(), snake_case or CamelCase.
_CODE_WORD = re.compile(r"`([\w.]+)(?:\(.*?\))?`|\b([A-Za-z_][\w.]*)\((?!e?s\))|\b(\w*_\w+|[A-Z][a-z]+[A-Z]\w+)\b")


@dataclass(frozen=True)
class Context:
    command: Command
    sources: Mapping[str, Source]
    targets: Sequence[Target]
    snippets: tuple[Snippet, ...] = ()
    answers: tuple[str, ...] = ()  # to the model's questions, apart from snippets
    questions_left: int = _MOST_QUESTIONS
    _read_since: dict[str, Source] = field(default_factory=dict, compare=False)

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
        context = cls(command, sources, targets).including(include)
        named = list(context._named_in(instruction))
        for target in targets:
            context = context.with_snippets([*named, *context.language.context(sources[target.path], target)])
        return context.with_snippets(context._tests_of(failing.diagnostics if failing else ()))

    @property
    def language(self) -> Language:
        return self.command.codebase.language(self.lead)

    @property
    def lead(self) -> str:
        """The file from which names are looked up."""
        return self.targets[0].path if self.targets else next(iter(self.sources))

    def read(self, path: str) -> Source:
        """Read a file as it was when the model was first shown any of it, so that a later save is noticed."""
        if path not in self.sources and path not in self._read_since:
            self._read_since[path] = self.command.codebase.read(path)
        return self.sources.get(path) or self._read_since[path]

    @property
    def read_whole(self) -> list[Target]:
        """The definitions that the model has in full beside its targets, with their members."""
        found = []
        for snippet in self.snippets:
            for target in self.command.codebase.targets(self.read(snippet.path)) if snippet.is_whole else ():
                is_member = snippet.kind == "class" and target.owner == snippet.name
                if (target.name == snippet.name or is_member) and snippet.holds(target.path, target.first_line):
                    found.append(target)
        return found

    @property
    def symbols(self) -> list[Snippet]:
        return list(dict.fromkeys(part for s in self.snippets for part in (s.owner, s) if part))

    def including(self, names: Sequence[str]) -> "Context":
        """Add the source of what --include names."""
        return self.with_snippets(map(self._included, names), math.inf)

    def with_what_is_used_by(self, targets: Sequence[Target], room: float) -> "Context":
        """Add the signatures, types and constants that these definitions use, as far as they fit."""
        used = (snippet for target in targets for snippet in self.language.context(self.read(target.path), target))
        shown = {(snippet.path, snippet.name) for snippet in self.snippets}
        return self.with_snippets((s for s in used if s.kind != "import" and (s.path, s.name) not in shown), room)

    def after(self, diagnostics: Sequence[Diagnostic]) -> "Context":
        """Add a test that failed, the callees that the diagnostics point into, and the symbols that they name."""
        names = dict.fromkeys(name for diagnostic in diagnostics for name in diagnostic.names)
        found = (self._find(name, wait_for_index=True) for name in names)
        return self.with_snippets(
            [*self._described(found), *self._pointed_into(diagnostics), *self._tests_of(diagnostics)]
        )

    def showing(self, needs: Needs) -> "Context":
        """Add the source of what a model has asked for or, where that is too long, its outline."""
        context, room = self, _BUDGETS_FOR_A_QUESTION * self.command.settings.context_budget
        answers = [places_of(self.command, self.read, text) for text in needs.texts[:_MOST_LEADS]]
        not_shown = list(needs.names[_MOST_NEEDS:])
        for name in needs.names[:_MOST_NEEDS]:
            symbols = []
            with suppress(SourceError):
                symbols = self._meant_by(name)
            wholes = [whole(self.read(symbol.path), symbol) for symbol in symbols]
            if not symbols:
                not_shown.append(name)
            elif (cost := sum(estimate(snippet.text) for snippet in wholes)) <= room:
                context, room = context.with_snippets(wholes, math.inf), room - cost
            else:
                answers.append(f"{name} is too long to show. Ask for parts of it:\n{self._outline(symbols)}")
        answers += [f"Cannot be shown: {', '.join(not_shown)}."] if not_shown else []
        return replace(context, answers=(*self.answers, *answers), questions_left=self.questions_left - 1)

    def narrowed_to(self, targets: Sequence[Target]) -> "Context":
        """Drop what is shown whole, apart from these definitions and their classes."""
        kept = {(target.path, name) for target in targets for name in (target.name, target.owner)}
        return replace(self, snippets=tuple(s for s in self.snippets if not s.is_whole or (s.path, s.name) in kept))

    def without(self, outdated: Iterable[Target]) -> "Context":
        places = {(target.path, target.name) for target in outdated}
        return replace(self, snippets=tuple(s for s in self.snippets if (s.path, s.name) not in places))

    @property
    def _source(self) -> Source:
        return self.sources[self.lead]

    def _meant_by(self, name: str) -> list[Symbol]:
        """Find the definitions that a model means by a name, a target, a file or a module."""
        codebase, (place, _, inside) = self.command.codebase, name.replace("self.", "").partition("::")
        if not inside and (found := self._find(place, wait_for_index=True)):
            shown = {snippet.path for snippet in self.snippets}
            found = [symbol for symbol in found if symbol.path in shown] or found
            addresses = {(symbol.path, symbol.name) for symbol in found[:_MOST_LEADS]}
            as_read = (symbol for path in dict(addresses) for symbol in codebase.symbols(self.read(path)))
            return [symbol for symbol in as_read if (symbol.path, symbol.name) in addresses]
        if not inside and not self._files_called(place):
            place, _, inside = re.sub(r"\.(?=[A-Z]\w*(\.\w+)?$|\w+$)", "::", place, count=1).partition("::")
        if not (files := self._files_called(place)):
            return self._meant_by(inside) if inside else []
        symbols = [symbol for path in files for symbol in codebase.symbols(self.read(path))]
        named = [symbol for symbol in symbols if f".{symbol.name}".endswith(f".{inside.replace('::', '.')}")]
        return named[:_MOST_LEADS] if inside else [symbol for symbol in symbols if not symbol.owner]

    def _files_called(self, name: str) -> list[str]:
        """Find the one source file that goes by this path, or by its end, or by this dotted name."""
        endings = (f"/{name}", f"/{name.replace('.', '/')}.py", f"/{name.replace('.', '/')}/__init__.py")
        return sorted((path for path in self.command.index.paths() if f"/{path}".endswith(endings)), key=len)[:1]

    def _outline(self, holders: Sequence[Symbol]) -> str:
        inside = []
        for holder in holders:
            symbols = self.command.codebase.symbols(self.read(holder.path))
            inside += [s for s in symbols if s == holder or (holder.kind == "class" and s.owner == holder.name)]
        return signatures(self.command.codebase, inside[:_LONGEST_OUTLINE])

    def with_snippets(self, more: Iterable[Snippet], room: float | None = None) -> "Context":
        """Add those snippets that fit in `room`, or else in the context budget, which each call has to itself."""
        snippets, room = list(self.snippets), self.command.settings.context_budget if room is None else room
        for snippet in more:
            if snippet in snippets or self._is_shown_whole(snippet, snippets):
                continue
            cost = estimate(snippet.text)
            if snippet.owner and all(snippet.owner not in (other, other.owner) for other in snippets):
                cost += estimate(snippet.owner.text)
            if cost <= room:
                snippets.append(snippet)
                room -= cost
        return replace(self, snippets=tuple(snippets))

    def _is_shown_whole(self, snippet: Snippet, snippets: Sequence[Snippet]) -> bool:
        if snippet.is_whole:
            is_in_a_target = any(t.path == snippet.path and snippet.line in t.lines for t in self.targets)
            return is_in_a_target or any(other.holds(snippet.path, snippet.line) for other in snippets)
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
            below = dropwhile(lambda place: (place.path, place.function) not in own, diagnostic.places)
            for place in below if own else diagnostic.places[-1:]:
                with suppress(SourceError):
                    source = self.read(place.path)
                    # Lines of an edited file have moved, so go by the name and take the nearest.
                    symbols = [s for s in codebase.symbols(source) if s.is_function and s.short_name == place.function]
                    if symbols and (place.path, place.function) not in own:
                        yield whole(source, min(symbols, key=lambda symbol: abs(symbol.first_line - place.line)))

    def _tests_of(self, diagnostics: Sequence[Diagnostic]) -> list[Snippet]:
        """Return the source of the first failing test, as one is enough to go by."""
        codebase = self.command.codebase
        for diagnostic in diagnostics:
            if test := test_with_id(codebase, diagnostic.test, self.read):
                source = self.read(test.path)
                return [] if test in self.targets else [whole(source, codebase.targets(source)[test])]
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
        return whole(self.read(symbols[-1].path), symbols[-1])


def whole(source: Source, symbol: Symbol) -> Snippet:
    text = without_secrets(plain(source.between(symbol.first_line, symbol.last_line)).rstrip())
    return Snippet(symbol.path, symbol.name, symbol.kind, text, line=symbol.first_line, is_whole=True)
