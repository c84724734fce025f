"""What has come to depend on an edit since it was made. Only a file that has been saved since can have."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from caveman_refactor.errors import Conflict
from caveman_refactor.options import Options
from caveman_refactor.project import Project
from caveman_refactor.store.journal import Written
from indexer.codebase import is_source
from indexer.errors import SourceError
from indexer.files import source_files
from indexer.source import Source
from verifiers.candidate import Candidate, Region

_CLOCK_TICK_SECONDS = 0.05
_WAY_ON = "Take that out first, or add --force."

Sources = Mapping[str, Source]  # those that stand in for the files on disk


class Dependents:
    def __init__(self, project: Project, since: float) -> None:
        self._project, self._codebase, self._since = project, project.codebase, since - _CLOCK_TICK_SECONDS

    def user_of(self, name: str, home: Source, files: Sources) -> str:
        """The place in another file that may use this name of `home`, if there is one."""
        stem, word = re.escape(_module_stem(home.path)), re.escape(name)
        is_defined_there = any(symbol.short_name == name for symbol in self._codebase.symbols(home))
        # What the file only imports, others import for themselves, unless they name the file.
        pattern = rf"\b{word}\b" if is_defined_there else rf"\b{stem}(\.| import .*\b){word}\b"
        for source, line in self._mentions(pattern, files):
            if (
                source.path != home.path
                and not self._defines(source, name)
                and self._can_import(source.path, home.path)
            ):
                return f"{source.path}:{line}"
        return ""

    def check(self, edits: Sequence[Written], now: Sources, undone: Sources) -> list[str]:
        """Raises Conflict if undoing would take a name or a signature from under later code. Returns notes."""
        for edit in edits:
            if edit.new.kind == "file" and is_source(edit.new.path):
                self._refuse_lost_names(edit, now[edit.new.path], undone)
        reshaped = [edit for edit in edits if self._is_reshaped(edit, now, undone)]
        return self._refuse_broken_calls(reshaped, now, undone) if reshaped else []

    def _refuse_lost_names(self, edit: Written, home: Source, undone: Sources) -> None:
        reverted = undone[home.path]
        names = [{symbol.short_name for symbol in self._codebase.symbols(source)} for source in (home, reverted)]
        for name in sorted(names[0] - names[1]):
            pattern = re.compile(rf"\b{re.escape(name)}\b")
            is_used_at_home = len(pattern.findall(reverted.text)) > len(pattern.findall(edit.old.text))
            if user := home.path if is_used_at_home else self.user_of(name, home, undone):
                raise Conflict(f"{user} has come to use {name}, so the edit stays. {_WAY_ON}")

    def _is_reshaped(self, edit: Written, now: Sources, undone: Sources) -> bool:
        """Whether its interface goes back to another, while code that was saved since mentions it."""
        target = edit.new
        if target.kind == "file" or edit.old.is_new:
            return False
        signatures = [
            [symbol.signature for symbol in self._codebase.symbols(files[target.path]) if symbol.name == target.name]
            for files in (now, undone)
        ]
        if target.kind == "function" and signatures[0] == signatures[1]:
            return False
        name = (
            target.owner.rpartition(".")[2] if target.short_name in ("__init__", "constructor") else target.short_name
        )
        backups = self._codebase.root / edit.backup
        old_lines = set(self._codebase.decode(target.path, backups.read_bytes()).lines) if backups.is_file() else set()
        mentions = self._mentions(rf"\b{re.escape(name)}\b", undone)
        return any(source.path != target.path or source.lines[line - 1] not in old_lines for source, line in mentions)

    def _refuse_broken_calls(self, edits: Sequence[Written], now: Sources, undone: Sources) -> list[str]:
        from caveman_refactor.edit.session import open_verifier  # most undos need no checker

        regions = []
        for edit in edits:
            if old := self._codebase.find_again(undone[edit.old.path], edit.old):
                regions.append(Region(old.path, old.name, old.kind, None, old.lines))
        if not regions:
            return []
        before, after = ({path: source.data for path, source in files.items()} for files in (now, undone))
        project = replace(self._project, settings=replace(self._project.settings, verify="types"))
        with open_verifier(project, Options(), list(undone), lambda: project.observer.is_cancelled) as verifier:
            verifier.look()
            types = verifier.verify(Candidate(before, after, tuple(regions))).reports["types"]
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
                yield from ((source, number) for number, line in enumerate(source.lines, 1) if search(line))

    def _defines(self, source: Source, name: str) -> bool:
        with suppress(SourceError):
            return any(symbol.name == name for symbol in self._codebase.symbols(source))
        return False

    def _can_import(self, path: str, home: str) -> bool:
        is_same_language = path.endswith(".py") == home.endswith(".py")
        return is_same_language and path not in self._project.index.out_of_reach([home])

    @cached_property
    def _saved_since(self) -> list[str]:
        return sorted(path for path, entry in source_files(self._codebase) if entry.stat().st_ctime >= self._since)


def _module_stem(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") else file.stem
