"""Fit the tests of one side of a change to the names of the other side's code, so that they can judge it.

Without this, one renamed function would keep a whole file, or a whole Go package, from having its say.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from caveman_refactor.tasks.check.former_tests import former_test
from caveman_refactor.tasks.check.regions import leaves
from caveman_refactor.tasks.check.versions import Interface
from indexer.codebase import Codebase
from indexer.errors import SourceError
from indexer.index.testing import names_a_test
from indexer.languages.draft import Statement
from indexer.source import Source, indent_of
from indexer.source.target import Target
from verifiers.candidate import FormerTest, Mix
from verifiers.change import Files

_KEYWORDS = {"import", "from", "as", "type"}


@dataclass
class Adapter:
    codebase: Codebase
    interface: Interface  # from the side of the tests to that of the code
    tests: Mapping[str, Source]  # the changed files of tests and their helpers
    counterparts: Mapping[str, Source]  # those of the code's side, by the same paths

    def mix(self, files: Files) -> Mix:
        """Adapt the tests among these files. A definition that cannot fit takes its other form, or is dropped."""
        adapted, borrowed, unfit = dict(files), list[FormerTest](), self._unfit_names()
        for path, source in self.tests.items():
            with suppress(SourceError):  # then it stays as it is, and its run will say why
                fitted, taken = self._adapted(self._renamed(source), self.counterparts.get(path), unfit)
                adapted[path], borrowed = fitted.data, [*borrowed, *taken]
        return Mix(adapted, self.interface.renames, tuple(borrowed))

    def _unfit_names(self) -> set[str]:
        """List the code's altered names, and the helpers of tests whose own signatures have followed those."""
        unfit = set(self.interface.altered)
        for path, source in self.tests.items():
            other = self.counterparts.get(path)
            signatures = {symbol.name: symbol.signature for symbol in self.codebase.symbols(other)} if other else {}
            for target, symbol in self.codebase.targets(source).items():
                if _mentions(target.text, self.interface.altered) and signatures.get(target.name) != symbol.signature:
                    unfit.add(target.short_name)
        return unfit

    def _renamed(self, source: Source) -> Source:
        names = {rename.old: rename.new for rename in self.interface.renames}
        return replace(source, text=re.sub(r"\w+", lambda word: names.get(word[0], word[0]), source.text))

    def _adapted(self, source: Source, other: Source | None, unfit: Collection[str]) -> tuple[Source, list[FormerTest]]:
        fitted, borrowed, borrowed_text = source, [], ""
        for target in reversed(list(leaves(self.codebase.targets(source)))):
            namesake = self.codebase.find_namesake(other, target) if other else None
            if (namesake and namesake.text == target.text) or not _mentions(target.text, unfit):
                continue
            text = namesake.text if namesake else _placeholder(target)
            fitted = fitted.with_lines(target.first_line, target.lines[-1], text)
            borrowed.append(former_test(target, namesake))
            borrowed_text += text
        if other:
            fitted = self._with_imports_of(other, self._with_helpers_of(other, fitted, borrowed_text))
        language = self.codebase.language(source.path)
        if language.traits.has_folder_packages:  # Go refuses an unused import
            imported = _words(" ".join(statement.text for statement in self._imports(fitted)))
            for name in sorted(imported - language.names_in_code(fitted)):
                fitted = language.without_import(fitted, name)
        return fitted, borrowed

    def _with_helpers_of(self, other: Source, source: Source, borrowed_text: str) -> Source:
        """Add the helpers that borrowed code calls, and the methods that a fake needs to fit a changed interface."""
        has, wanted = {target.name for target in self.codebase.targets(source)}, _words(borrowed_text)
        for target in leaves(self.codebase.targets(other)):
            is_needed = target.short_name in wanted or (
                target.owner in has and target.short_name in self.interface.altered
            )
            is_helper = not names_a_test(other.path, target.short_name) and not indent_of(target.text)
            if is_needed and is_helper and target.name not in has:
                source = replace(source, text=f"{source.text}\n{target.text}")
        return source

    def _with_imports_of(self, other: Source, source: Source) -> Source:
        """Take over the other side's imports, which fit its code. One that has nothing in common with them stays."""
        own, theirs = self._imports(source), self._imports(other)
        if not own:
            return source
        text = "".join(other.between(statement.lines[0], statement.lines[-1]) for statement in theirs)
        taken = (_words(text) | self.interface.names) - _KEYWORDS
        replaced = [statement for statement in own if _mentions(statement.text, taken)]
        for statement in reversed(replaced):
            source = source.with_lines(statement.lines[0], statement.lines[-1], "")
        line = (replaced or own)[0].lines[0]
        return source.with_lines(line, line - 1, text)

    def _imports(self, source: Source) -> list[Statement]:
        statements = self.codebase.language(source.path).statements(source)
        return [statement for statement in statements if statement.role == "import"]


def _placeholder(target: Target) -> str:
    """Return what stands where a definition is dropped. A Python class may not be left empty."""
    return f"{indent_of(target.text)}pass\n" if target.path.endswith(".py") else ""


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _mentions(text: str, names: Iterable[str]) -> bool:
    return not _words(text).isdisjoint(names)
