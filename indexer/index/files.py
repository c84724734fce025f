"""Which files belong to a project."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from indexer.codebase import LANGUAGES, Codebase
from indexer.languages.naming import GENERATED
from indexer.source.folders import walk

_SUFFIXES = tuple(LANGUAGES)
NEVER = {"__pycache__", "node_modules", "site-packages"}


class Ignored:
    """What git ignores, by the project's own files; it need not be in a repository."""

    def __init__(self, root: Path, excluded: Sequence[str] = ()) -> None:
        self._root = root
        lines = [*_lines(root / ".git/info/exclude"), *(f"/{path}" for path in excluded)]
        self._outermost = [("", GitIgnoreSpec.from_lines(lines))] if lines else []
        self._known: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

    def __call__(self, path: str) -> bool:
        # A folder's path ends in a slash.
        for folder, spec in reversed(self._rules(path.rstrip("/").rpartition("/")[0])):
            if (verdict := spec.check_file(path.removeprefix(folder)).include) is not None:
                return verdict
        return False

    def _rules(self, folder: str) -> list[tuple[str, GitIgnoreSpec]]:
        """List the rules that hold in a folder, outermost first, each with the folder that its patterns count from."""
        if folder not in self._known:
            outer = self._rules(folder.rpartition("/")[0]) if folder else self._outermost
            lines = _lines(self._root / folder / ".gitignore")
            own = [(f"{folder}/".lstrip("/"), GitIgnoreSpec.from_lines(lines))] if lines else []
            self._known[folder] = [*outer, *own]
        return self._known[folder]


def source_files(codebase: Codebase) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the files in a supported language, without hidden folders, environments, links and what git ignores."""
    is_ignored = Ignored(codebase.root, codebase.exclude)

    def enters(name: str, path: str) -> bool:
        return not (name.startswith(".") or name in NEVER or is_ignored(path))

    for path, entry in walk(codebase.root, enters):
        is_source = path.endswith(_SUFFIXES) and not path.endswith(GENERATED)
        if is_source and entry.is_file(follow_symlinks=False) and not is_ignored(path):
            yield path, entry


def _lines(file: Path) -> list[str]:
    with suppress(OSError):
        return file.read_text("utf-8-sig", "replace").splitlines()
    return []
