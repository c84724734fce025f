"""What has come to depend on an edit since it was made. Only a file that has been saved since can have."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import product
from pathlib import PurePosixPath

from caveman_refactor.config.options import Options
from caveman_refactor.errors import Conflict
from caveman_refactor.project.command import Command
from caveman_refactor.store.journal import Written
from indexer.codebase import family_of, is_source
from indexer.errors import SourceError
from indexer.index.files import source_files
from indexer.languages.python.installed import Installed
from indexer.source import Source, split_lines
from verifiers.candidate import Candidate, Region
from verifiers.change import FileChange

_CLOCK_TICK_SECONDS = 0.05
_WAY_ON = "Take that out first, or add --force."

Sources = Mapping[str, Source]  # those that stand in for the files on disk


class Dependents:
    def __init__(self, command: Command, since: float) -> None:
        self._command, self._codebase, self._since = command, command.codebase, since - _CLOCK_TICK_SECONDS

    def user_of(self, name: str, home: Source, files: Sources, old_lines: Collection[str] = ()) -> str:
        """The place in another file that may use this name of `home`, if there is one beyond the `old_lines`."""
        stem, word = re.escape(_module_stem(home.path)), re.escape(name)
        own = [symbol for symbol in self._codebase.symbols(home) if symbol.short_name == name]
        is_member = any(symbol.name != name for symbol in own) and home.path.endswith(".py")
        # What the file only imports, others import for themselves, unless they name the file.
        pattern = rf"\b{word}\b" if own else rf"\b{stem}(\.| import .*\b){word}\b"
        is_unique = cache(partial(self._is_unique, name, home))  # it searches the installed packages
        for source, line in self._mentions(pattern, files):
            if (
                source.path != home.path
                and source.lines[line - 1] not in old_lines
                and name not in self._names(source)
                and family_of(source.path) == family_of(home.path)
                and (self._can_import(source.path, home.path) or (is_member and is_unique()))
            ):
                return f"{source.path}:{line}"
        return ""

    def check(self, edits: Sequence[Written], now: Sources, undone: Sources) -> list[str]:
        """Raises Conflict if undoing would take a name or a signature from under later code. Returns notes."""
        whole_files = [edit for edit in edits if edit.new.kind == "file" and is_source(edit.new.path)]
        old_lines = {line for edit in whole_files for line in split_lines(edit.old.text)}
        for edit in whole_files:
            self._refuse_unreadable(now[edit.new.path])
            self._refuse_lost_names(edit, now[edit.new.path], undone, old_lines)
        self._refuse_reused_names(whole_files, now)
        reshaped = [edit for edit in edits if self._is_reshaped(edit, now, undone)]
        return self._refuse_broken_calls(reshaped, now, undone) if reshaped else []

    def _refuse_unreadable(self, source: Source) -> None:
        try:
            self._codebase.symbols(source)
        except SourceError as error:
            raise Conflict(f"What depends on the edit cannot be told, so it stays. {error} Or add --force.") from None

    def _refuse_lost_names(self, edit: Written, home: Source, undone: Sources, old_lines: Collection[str]) -> None:
        reverted = undone[home.path]
        for name in sorted(_short(self._names(home)) - _short(self._names(reverted))):
            is_used_at_home = self._count(name, reverted) > self._count(name, replace(home, text=edit.old.text))
            if user := home.path if is_used_at_home else self.user_of(name, home, undone, old_lines):
                raise Conflict(f"{user} has come to use {name}, so the edit stays. {_WAY_ON}")

    def _refuse_reused_names(self, edits: Sequence[Written], now: Sources) -> None:
        """A name that the edit set free, as a rename does, may have been given to something else since."""
        as_written = [replace(now[edit.new.path], text=edit.new.text) for edit in edits]
        freed = set[str]()
        for edit, written in zip(edits, as_written, strict=True):
            freed |= self._names(replace(written, text=edit.old.text)) - self._names(written)
        for name, written in product(sorted(_short(freed)), as_written):
            if self._count(name, now[written.path]) > self._count(name, written):
                raise Conflict(f"{written.path} has a new use for the name {name}, so the edit stays. {_WAY_ON}")

    def _names(self, source: Source) -> set[str]:
        with suppress(SourceError):
            return {symbol.name for symbol in self._codebase.symbols(source)}
        return set()

    def _count(self, name: str, source: Source) -> int:
        return sum(len(re.findall(rf"\b{re.escape(name)}\b", line)) for _, line in self._code_lines(source))

    def _code_lines(self, source: Source) -> Iterator[tuple[int, str]]:
        marks = self._codebase.language(source.path).comment_marks
        return ((number, line) for number, line in enumerate(source.lines, 1) if not line.lstrip().startswith(marks))

    def _is_reshaped(self, edit: Written, now: Sources, undone: Sources) -> bool:
        """Whether its interface goes back to another, while code that was saved since mentions it."""
        target = edit.new
        if target.kind == "file" or edit.old.is_new:
            return False
        name = (
            target.owner.rpartition(".")[2] if target.short_name in ("__init__", "constructor") else target.short_name
        )
        backup = self._codebase.root / edit.backup
        old_lines = set(self._codebase.decode(target.path, backup.read_bytes()).lines) if backup.is_file() else set()
        mentions = self._mentions(rf"\b{re.escape(name)}\b", undone)
        if all(source.path == target.path and source.lines[line - 1] in old_lines for source, line in mentions):
            return False
        signatures = [
            [symbol.signature for symbol in self._codebase.symbols(files[target.path]) if symbol.name == target.name]
            for files in (now, undone)
        ]
        return target.kind != "function" or signatures[0] != signatures[1]

    def _refuse_broken_calls(self, edits: Sequence[Written], now: Sources, undone: Sources) -> list[str]:
        from caveman_refactor.edit.candidates import hunks_in  # most undos need no checker
        from caveman_refactor.edit.checking import open_verifier

        regions = []
        for edit in edits:
            if old := self._codebase.find_again(undone[edit.old.path], edit.old):
                regions.append(Region(old.path, old.name, old.kind, range(0), old.lines))
        if not regions:
            return []
        change = {path: FileChange(now[path].data, undone[path].data) for path in undone}
        paths = {region.path for region in regions}
        candidate = Candidate(change, min(paths), tuple(regions), hunks_in(change, paths))
        command = replace(self._command.with_settings(verify="types"), options=Options())
        with open_verifier(command, list(undone)) as verifier:
            verifier.look()
            types = verifier.verify(candidate).reports["types"]
        for diagnostic in types.diagnostics:
            [place] = diagnostic.places
            is_its_own = any(place.path == region.path and place.line in region.new_lines for region in regions)
            if place.path in self._saved_since and not is_its_own:
                raise Conflict(f"Later code depends on the edit, so it stays. {diagnostic} {_WAY_ON}")
        if types.outcome == "skipped":
            return [f"Later calls of {edits[0].new.name} were not checked against its old form: {types.detail}"]
        return []

    def _mentions(self, pattern: str, files: Sources) -> Iterator[tuple[Source, int]]:
        search = re.compile(pattern).search
        for path in self._saved_since:
            with suppress(SourceError):
                source = files.get(path) or self._codebase.read(path)
                marks = self._codebase.language(path).comment_marks
                for number, line in enumerate(source.lines, 1):
                    if search(line) and not line.lstrip().startswith(marks):
                        yield source, number

    def _is_unique(self, name: str, home: Source) -> bool:
        """Then a use can only be of this member, even in a file that was handed the object and does not import it."""
        index = self._command.index
        has_rival = any(symbol.short_name == name and symbol.path != home.path for symbol in index.symbols())
        return not has_rival and not Installed(self._command.codebase.python).has_member(
            name, index.imported_packages()
        )

    def _can_import(self, path: str, home: str) -> bool:
        return path not in self._command.index.out_of_reach([home])

    @cached_property
    def _saved_since(self) -> list[str]:
        return sorted(path for path, entry in source_files(self._codebase) if entry.stat().st_ctime >= self._since)


def _short(names: Iterable[str]) -> set[str]:
    return {name.rpartition(".")[2] for name in names}


def _module_stem(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") else file.stem
