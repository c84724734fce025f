"""Whether code that was written after an edit depends on it, so that an undo would break that code."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from caveman_refactor.errors import Conflict
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.targets import module_name, name_in_calls
from indexer.codebase import family_of, is_source
from indexer.errors import SourceError
from indexer.index.files import source_files
from indexer.index.testing import is_test
from indexer.source import Source
from indexer.source.lines import hunks
from indexer.source.symbols import Symbol
from indexer.source.target import Target
from verifiers.change import Change

_WAY_ON = "Take that out first, or add --force."


@dataclass(frozen=True)
class UndoneFile:
    original: Source  # before the edit
    now: Source
    undone: Source


@dataclass(frozen=True)
class _Line:
    source: Source
    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.source.path}:{self.number}"


class LaterCode:
    """What an undo would leave in the edited files that they did not have before, and all other files saved since."""

    def __init__(self, command: Command, saved_since: Collection[str], files: Mapping[str, UndoneFile]) -> None:
        self._command, self._codebase, self._saved_since = command, command.codebase, saved_since
        self._files = {path: file for path, file in files.items() if is_source(path)}

    def is_user_of(self, name: str, home: Source) -> bool:
        """Tell whether another file may use this name of `home`."""
        return any(line.source.path != home.path for line in self._uses(name, home))

    def refuse_if_broken(self, change: Change, own_tests: Collection[str]) -> None:
        """Raise Conflict if the undo breaks later code, or may. The edit's `own_tests` are expected to fail again."""
        if not self._lines:
            return
        is_affected, reshaped = any(is_test(line.source.path) for line in self._lines), ""
        for file in self._files.values():
            now, undone = self._definitions(file.now), self._definitions(file.undone)
            for key in sorted(undone.keys() - now.keys()):
                self._refuse_reused_name(undone[key][0].short_name)
            for key, (target, symbol) in now.items():
                if key in undone and undone[key][0].text == target.text:
                    continue
                if uses := self._uses(name_in_calls(target), file.now):
                    is_affected = True
                    if key not in undone:  # checks that pass cannot show that nobody needs it
                        raise Conflict(f"{uses[0]} has come to use {target.short_name}, so the edit stays. {_WAY_ON}")
                    if symbol.is_function and symbol.signature != undone[key][1].signature:
                        reshaped = f"{uses[0]} may need the new signature of {target.name}"
        if is_affected:
            self._verify(change, own_tests, reshaped)

    def _refuse_reused_name(self, name: str) -> None:
        """Refuse if a name that the edit set free, as a rename does, has been given to something else."""

        def count(source: Source) -> int:
            code = "".join(line.text for line in self._code_in(source, range(len(source.lines))))
            return len(re.findall(rf"\b{re.escape(name)}\b", code))

        for path, file in self._files.items():
            if count(file.undone) > count(file.original):
                raise Conflict(f"{path} has a new use for the name {name}, so the edit stays. {_WAY_ON}")

    def _verify(self, change: Change, own_tests: Collection[str], reshaped: str) -> None:
        """Run the checks on the undo. Only a fault in later code counts: the old code may have had its own."""
        from caveman_refactor.tasks.check.inspecting import verify_undo  # most undos need no checker

        later = {(line.source.path, line.number) for line in self._lines}
        for verdict in verify_undo(self._command, change):
            for fault in verdict.failure.diagnostics if verdict.failure else ():
                is_own = fault.test.startswith(tuple(own_tests))
                if not is_own and any((place.path, place.line) in later for place in fault.places):
                    raise Conflict(f"Later code depends on the edit, so it stays. {fault} {_WAY_ON}")
            if reshaped and (types := verdict.reports["types"]).outcome == "skipped":
                raise Conflict(f"{reshaped}, which cannot be checked ({types.detail}). So the edit stays. {_WAY_ON}")

    def _definitions(self, source: Source) -> dict[tuple[str, int], tuple[Target, Symbol]]:
        """Map the name and occurrence of each definition, but for those local to a function."""
        try:
            targets = self._codebase.targets(source)
        except SourceError as error:
            raise Conflict(f"What depends on the edit cannot be told, so it stays. {error} Or add --force.") from None
        functions = {target.name for target in targets if target.kind == "function"}
        outer = (target for target in targets if target.owner not in functions)
        return {(target.name, target.occurrence): (target, targets[target]) for target in outer}

    def _uses(self, name: str, home: Source) -> list[_Line]:
        """List the later lines that may mean this name of `home`."""
        word, defined = re.escape(name), self._names_in(home)
        is_member = any(other.endswith(f".{name}") for other in defined)
        # An object can reach a file without any import.
        uses = self._matching(rf"\.{word}\b") if is_member else []
        if uses := [line for line in uses if family_of(line.source.path) == family_of(home.path)]:
            return uses
        # What the file only imports, others import for themselves, unless they name the file.
        module = re.escape(module_name(home.path))
        pattern = rf"\b{word}\b" if name in defined or is_member else rf"\b{module}(\.| import .*\b){word}\b"
        uses = self._matching(pattern)
        others = {line.source.path: line.source for line in uses if line.source.path != home.path}
        unrelated = {path for path, source in others.items() if name in self._names_in(source)}
        if others:
            unrelated |= self._command.index.out_of_reach([home.path])
        return [line for line in uses if line.source.path not in unrelated]

    def _names_in(self, source: Source) -> set[str]:
        with suppress(SourceError):
            return {symbol.name for symbol in self._codebase.symbols(source)}
        return set()

    def _matching(self, pattern: str) -> list[_Line]:
        search = re.compile(pattern).search
        return [line for line in self._lines if search(line.text)]

    @cached_property
    def _lines(self) -> list[_Line]:
        lines = []
        for file in self._files.values():
            for hunk in hunks(file.original.lines, file.undone.lines):
                lines += self._code_in(file.undone, hunk.new)
        for path in self._saved_since:
            if path not in self._files:
                with suppress(SourceError):
                    source = self._codebase.read(path)
                    lines += self._code_in(source, range(len(source.lines)))
        return lines

    def _code_in(self, source: Source, indices: range) -> list[_Line]:
        marks = self._codebase.language(source.path).comment_marks
        lines = (_Line(source, index + 1, source.lines[index]) for index in indices)
        return [line for line in lines if line.text.strip() and not line.text.lstrip().startswith(marks)]


def saved_since(command: Command, time: float) -> list[str]:
    return sorted(path for path, entry in source_files(command.codebase) if entry.stat().st_ctime >= time)
