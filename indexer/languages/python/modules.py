"""Find the file behind an import by looking where Python would, so that no index is needed."""

import ast
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from indexer.errors import SourceError
from indexer.languages.python.scopes import Scope
from indexer.source import Source

_SOURCE_FOLDERS = ("", "src", "lib", "python")


class Modules:
    def __init__(self, root: Path, load: Callable[[str], Scope]) -> None:
        self.root, self.load = root, load
        self._loaded: dict[Path, Scope | None] = {}

    def add(self, module: Scope) -> Scope:
        """Use this version of a file, whatever the disk holds."""
        self._loaded[self._location(module.source.path)] = module
        return module

    def find(self, name: str, level: int, importer: Scope) -> Scope | None:
        parts, folder = name.split(".") if name else [], (self.root / importer.source.path).parent
        if level:
            return self._at(folder.joinpath(*[".."] * (level - 1), *parts).resolve())
        if parts[0] in sys.stdlib_module_names:
            return None
        if found := self._first(parts, self._search_path(folder)):
            return found
        siblings = [found for base in self._other_projects if (found := self._first(parts, [base]))]
        return siblings[0] if len(siblings) == 1 else None

    def submodule(self, package: Scope, name: str) -> Scope | None:
        path = package.source.path
        return self._at(self._location(path) / name) if path.endswith("__init__.py") else None

    def at(self, path: str) -> Scope | None:
        return self._at(self._location(path))

    def dotted_name(self, path: str) -> str:
        location = (self.root / path.removesuffix(".py").removesuffix("__init__")).resolve()
        bases = [base for base in self._search_path((self.root / path).parent) if base in location.parents]
        named = [base for base in bases if base.name in _SOURCE_FOLDERS or base == self.root]
        return ".".join(location.relative_to((named or bases or [self.root])[0]).parts)

    def _first(self, parts: list[str], bases: list[Path]) -> Scope | None:
        found = [module for base in bases if (module := self._at(base.joinpath(*parts)))]
        # As in Python, a folder without __init__.py counts only if nothing else answers.
        return min(found, key=lambda module: not (self.root / module.source.path).exists(), default=None)

    def _search_path(self, folder: Path) -> list[Path]:
        """List the import roots, nearest first, which picks the right one of two like-named packages in a monorepo."""
        above = [path for path in (folder, *folder.parents) if path.is_relative_to(self.root)]
        bases = [path / name for path in above for name in _SOURCE_FOLDERS]
        bases = [base for base in bases if base == self.root or not (base / "__init__.py").exists()]
        if (self.root / "__init__.py").exists():
            bases.append(self.root.parent)
        return bases

    @cached_property
    def _other_projects(self) -> list[Path]:
        marks = [f"{depth}/{mark}" for depth in ("*", "*/*") for mark in ("pyproject.toml", "setup.py", "src")]
        projects = {found.parent for mark in marks for found in self.root.glob(mark)}
        visible = [path for path in projects if not path.relative_to(self.root).parts[0].startswith(".")]
        return [project / name for project in visible for name in ("", "src")]

    def _location(self, path: str) -> Path:
        return self.root / path.removesuffix(".py").removesuffix("__init__")

    def _at(self, location: Path) -> Scope | None:
        if location not in self._loaded:
            self._loaded[location] = self._read(location) if location.is_relative_to(self.root) else None
        return self._loaded[location]

    def _read(self, location: Path) -> Scope | None:
        package = location / "__init__.py"
        for file in (package, location.with_name(f"{location.name}.py")):
            if file.is_file() and file.is_relative_to(self.root):
                try:
                    return self.load(file.relative_to(self.root).as_posix())
                except SourceError:
                    return None
        if location.is_dir():
            return Scope(Source(package.relative_to(self.root).as_posix(), "", "utf-8"), ast.Module([], []))
        return None
