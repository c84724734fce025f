"""JavaScript and TypeScript, with JSX."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import tree_sitter_javascript
import tree_sitter_typescript

from indexer.languages.base import Traits
from indexer.languages.javascript import compiler, declarations, imports
from indexer.languages.javascript.modules import find_module
from indexer.languages.naming import TYPESCRIPT_SUFFIXES
from indexer.languages.treesitter.file import Declaration, File, Import, Nodes, field
from indexer.source.symbols import ANYTHING

# Variance, as in `<in out T>`, and `export type *`.
_TOO_NEW = re.compile(rb"(?:(?<=[<,])|(?<=, )|(?<=  )|(?<=\t))(?:in out|in|out) (?=[A-Z])|(?<=export )type(?= \*)")
_TYPES_OF_A_TAG = re.compile(rb"(?<=[\w$)])<(?:=>|[^<>`]|<(?:[^<>`]|<[^<>`]*>)*>)*+>(?=`)")  # sql<Row>`select`
_IMPORTED_TYPE = re.compile(rb"""(?<![\w$.])import\((?:"[^"\\\n]*"|'[^'\\\n]*')\)""")  # import("./x").Size[]


def _new_test_file(source: PurePosixPath, like: PurePosixPath | None, has_tests_folder: bool) -> PurePosixPath:
    if not like:
        return source.with_name(f"{source.stem}.test{source.suffix}")
    name = source.stem + "".join(like.suffixes)
    if like.parent.name == "__tests__":
        return source.parent / "__tests__" / name
    is_kept_apart = not {"test", "tests", "__tests__"}.isdisjoint(like.parent.parts)
    return (like.parent if is_kept_apart else source.parent) / name


@dataclass(frozen=True, eq=False)
class JavaScript:
    root: Path
    nodes: Nodes = declarations.NODES
    traits = Traits(new_test_file=_new_test_file)
    frames: Sequence[tuple[str, str]] = (("", ""), ("class _ {\n", "}"), ("_ = {\n", "}"))

    bindings = staticmethod(declarations.bindings)
    declarations = staticmethod(declarations.declarations)
    exports = staticmethod(imports.exports)
    spell = staticmethod(imports.spell)
    with_import = staticmethod(imports.with_import)
    without_import = staticmethod(imports.without_import)
    imports = staticmethod(imports.imports)

    def grammar(self, path: str) -> object:
        if path.endswith(".tsx"):
            return tree_sitter_typescript.language_tsx()
        if path.endswith(TYPESCRIPT_SUFFIXES):
            return tree_sitter_typescript.language_typescript()
        return tree_sitter_javascript.language()

    def masked(self, data: bytes) -> Iterable[bytes]:
        data = _TOO_NEW.sub(lambda match: b" " * len(match[0]), data)
        data = _TYPES_OF_A_TAG.sub(lambda match: re.sub(rb"\S", b" ", match[0]), data)
        data = _IMPORTED_TYPE.sub(lambda match: b"_" * len(match[0]), data)
        yield data
        # A bare & in JSX is unknown too, and | is valid wherever & is.
        yield re.sub(rb"(?<!&)&(?!&)", b"|", data)
        yield data.replace(b"&", b"|")

    def is_valid(self, path: str, data: bytes) -> bool:
        return path.endswith(TYPESCRIPT_SUFFIXES) and compiler.parses(self.root / path, data)

    def module(self, importer: str, module: str) -> Sequence[str]:
        return find_module(self.root, importer, module)

    def neighbours(self, path: str) -> Sequence[str]:
        return ()

    def dependencies(self, file: File) -> Iterable[str]:
        # Bundlers and test runners alias modules in code that we do not run, so no file is ruled out.
        return [ANYTHING]

    def import_names(self, path: str) -> Iterable[str]:
        return ()

    def module_name(self, path: str) -> str:
        return ""

    def import_of(self, declaration: Declaration, importer: str) -> Import:
        stem, suffix = posixpath.splitext(posixpath.relpath(declaration.file.path, posixpath.dirname(importer) or "."))
        module = stem if stem.startswith("../") else f"./{stem}"
        if not suffix.endswith(TYPESCRIPT_SUFFIXES):
            module += suffix
        is_default = Import("default", "", declaration.name) in imports.exports(declaration.file)
        return Import(declaration.name, module, "default" if is_default else declaration.name)

    def is_annotated(self, declaration: Declaration) -> bool:
        if not declaration.file.path.endswith(TYPESCRIPT_SUFFIXES) or field(declaration.node, "type"):
            return True
        function = declarations.function_in(declaration.node)
        listed = field(function, "parameters")
        for parameter in listed.named_children if listed else [field(function, "parameter")]:
            if parameter and parameter.type != "comment" and not field(parameter, "type", "value"):
                return False
        return bool(field(function, "return_type")) or declaration.short_name == "constructor"

    def opening(self, path: str) -> str:
        return ""
