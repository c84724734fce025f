"""The changed source files, parsed as they were and as they are, and the names by which the two differ."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from caveman_refactor.tasks.check.similarity import origins
from indexer.codebase import MAX_FILE_BYTES, Codebase, family_of
from indexer.errors import SourceError
from indexer.index.testing import is_test
from indexer.source import Source
from indexer.source.target import Target
from verifiers.candidate import NewName
from verifiers.change import Change

_DATA_FOLDERS = {"fixtures", "testdata", "templates"}


class Broken(Exception):
    """A changed file does not parse."""

    def __init__(self, message: str, path: str) -> None:
        super().__init__(message)
        self.path = path


@dataclass(frozen=True)
class Interface:
    """What has changed of the code as its tests see it."""

    renames: tuple[NewName, ...]
    altered: frozenset[str]  # the other names that came, went or have another signature
    moved: frozenset[str]

    @property
    def names(self) -> frozenset[str]:
        return self.altered.union(self.moved, *((rename.old, rename.new) for rename in self.renames))

    def reversed(self) -> "Interface":
        return Interface(tuple(NewName(rename.new, rename.old) for rename in self.renames), self.altered, self.moved)


@dataclass(frozen=True)
class Versions:
    codebase: Codebase
    change: Change

    @cached_property
    def old(self) -> dict[str, Source]:
        sources = dict[str, Source]()
        for path, file in self.change.items():
            with suppress(SourceError):
                sources |= self._parsed(path, file.before)
        return sources

    @cached_property
    def new(self) -> dict[str, Source]:
        """Raises Broken."""
        sources = dict[str, Source]()
        for path, file in self.change.items():
            try:
                sources |= self._parsed(path, file.after)
            except SourceError as error:
                may_be_data = is_test(path) or not _DATA_FOLDERS.isdisjoint(path.split("/"))
                if path in self.old or (file.before is None and not may_be_data):
                    raise Broken(str(error), path) from None
        return sources

    @cached_property
    def moved(self) -> dict[str, str]:
        """Each file that has moved, with where it was."""
        new = {path: source.text for path, source in self.new.items() if self.change[path].before is None}
        gone = {path: source.text for path, source in self.old.items() if self.change[path].after is None}
        return origins(new, gone)

    def interface(self, paths: Collection[str]) -> Interface:
        old, new = self._definitions(self.old, paths), self._definitions(self.new, paths)
        came, went = _only_in(new, old), _only_in(old, new)
        pairs = origins(*({target: target.text for target in targets} for targets in (came, went)))
        renames = {NewName(earlier.short_name, target.short_name) for target, earlier in pairs.items()}
        moved_files = {path: earlier for path, earlier in self.moved.items() if path in paths}
        renames |= {NewName(_stem(earlier), _stem(path)) for path, earlier in moved_files.items()}
        renames = {rename for rename in renames if rename.old != rename.new and rename.old.isidentifier()}
        altered = {target.short_name for target in (*came, *went) if target not in (*pairs, *pairs.values())}
        signatures = {target.name: signature for target, signature in old.items()}
        for target, signature in new.items():
            earlier = pairs.get(target, target)
            was = signatures.get(earlier.name, signature).replace(earlier.short_name, target.short_name)
            if target.kind != "assignment" and "".join(was.split()) != "".join(signature.split()):
                is_constructor = target.short_name in ("__init__", "constructor")
                altered |= {target.owner} if is_constructor else {target.short_name, earlier.short_name}
        places = {(target.path, target.short_name) for target in old} ^ {(t.path, t.short_name) for t in new}
        modules = {_stem(path) for path in paths if (path in self.old) != (path in self.new)}
        moved = frozenset(name for _, name in places).union(modules)
        return Interface(tuple(sorted(renames, key=str)), frozenset(altered), moved)

    def _definitions(self, sources: Mapping[str, Source], paths: Collection[str]) -> dict[Target, str]:
        """Map each definition that a test could name to its signature."""
        found = dict[Target, str]()
        for source in (sources[path] for path in paths if path in sources):
            targets = self.codebase.targets(source)
            functions = {target.name for target in targets if target.kind == "function"}
            found |= {target: symbol.signature for target, symbol in targets.items() if target.owner not in functions}
        return found

    def _parsed(self, path: str, data: bytes | None) -> Mapping[str, Source]:
        if data is None or not family_of(path) or len(data) > MAX_FILE_BYTES:
            return {}
        source = self.codebase.decode(path, data)
        self.codebase.targets(source)
        return {path: source}


def _only_in(targets: Collection[Target], others: Collection[Target]) -> list[Target]:
    """List the definitions that the others lack, but not the members that have only gone along with their class."""
    names = {other.name for other in others}
    members = {other.short_name for other in others if other.owner}
    lacking = (target for target in targets if target.name not in names)
    return [
        target
        for target in lacking
        if not (target.owner and target.owner not in names and target.short_name in members)
    ]


def _stem(path: str) -> str:
    return PurePosixPath(path).stem
