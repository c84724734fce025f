"""Go: its grammar, and its packages within a module."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import tree_sitter_go

from indexer.languages.base import Traits
from indexer.languages.go import declarations, imports
from indexer.languages.treesitter.file import WHOLE_MODULE, Declaration, File, Import, Nodes
from indexer.source.symbols import ANYTHING


def _new_test_file(source: PurePosixPath, like: PurePosixPath | None, has_tests_folder: bool) -> PurePosixPath:
    return source.with_name(f"{source.stem}_test.go")


@dataclass(frozen=True, eq=False)
class Go:
    root: Path
    nodes: Nodes = declarations.NODES
    traits = Traits(new_test_file=_new_test_file, has_folder_packages=True)
    frames: Sequence[tuple[str, str]] = (("", ""), ("type _ struct {\n", "}"), ("const (\n", ")"))

    bindings = staticmethod(declarations.bindings)
    declarations = staticmethod(declarations.declarations)
    with_import = staticmethod(imports.with_import)
    without_import = staticmethod(imports.without_import)
    imports = staticmethod(imports.imports)

    def grammar(self, path: str) -> object:
        return tree_sitter_go.language()

    def masked(self, data: bytes) -> Iterable[bytes]:
        yield re.sub(rb"(?<![\w.])(?<!func )new(?=\()", b"NEW", data)  # since Go 1.26 it takes a value too

    def is_valid(self, path: str, data: bytes) -> bool:
        return False  # the grammar keeps up with Go

    def exports(self, file: File) -> Iterable[Import]:
        return ()

    def module(self, importer: str, module: str) -> Sequence[str]:
        home, name = self._module_of(importer)
        inside = f"{module}/".startswith(f"{name}/") or name == "std"
        return self._package(home / module.removeprefix(name).lstrip("/"), with_tests=False) if inside else []

    def neighbours(self, path: str) -> Sequence[str]:
        package = self._package(PurePosixPath(path).parent, with_tests=path.endswith("_test.go"))
        return [other for other in package if other != path]

    def dependencies(self, file: File) -> Iterator[str]:
        modules = [found.module for found in imports.imports(file)]
        yield from (f"go:{module}" for module in (self._import_path(file.path), *modules))
        if "os/exec" in modules and file.path.endswith("_test.go"):  # it may build and run any command of ours
            yield ANYTHING

    def import_names(self, path: str) -> Iterable[str]:
        return [f"go:{self._import_path(path)}"]

    def module_name(self, path: str) -> str:
        return self._import_path(path)

    def import_of(self, declaration: Declaration, importer: str) -> Import:
        module = self._import_path(declaration.file.path)
        return Import(imports.usual_name(module), module, WHOLE_MODULE)

    def spell(self, file: File, wanted: Import) -> str:
        return f"import {imports.spell(wanted)}"

    def is_annotated(self, declaration: Declaration) -> bool:
        return True

    def opening(self, path: str) -> str:
        texts = ((self.root / other).read_text("utf-8-sig", "replace") for other in self.neighbours(path))
        clauses = (clause[0] for text in texts if (clause := re.search(r"(?m)^package \w+(?<!_test)\b", text)))
        return f"{next(clauses, 'package main')}\n"

    def _package(self, folder: PurePosixPath, with_tests: bool) -> list[str]:
        names = sorted(file.name for file in (self.root / folder).glob("*.go"))
        return [str(folder / name) for name in names if with_tests or not name.endswith("_test.go")]

    def _import_path(self, path: str) -> str:
        home, name = self._module_of(path)
        return str(name / PurePosixPath(path).parent.relative_to(home)).removeprefix("std/")

    def _module_of(self, path: str) -> tuple[PurePosixPath, str]:
        """Return the folder and the name of the nearest go.mod."""
        for folder in PurePosixPath(path).parents:
            if (file := self.root / folder / "go.mod").is_file():
                name = re.search(r'^module\s+"?([^\s"]+)', file.read_text("utf-8-sig", "replace"), re.MULTILINE)
                return folder, name[1] if name else ""
        return PurePosixPath(), ""
