"""The two modules of a move, and how other files name them."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass

from indexer.languages.python.refactor.files import Files
from indexer.languages.python.refactor.importing import Spelling, all_imports, has_relative_imports, parts_of
from indexer.languages.python.scopes import Scope


@dataclass(frozen=True)
class Route:
    files: Files
    old: str
    new: str
    import_root: tuple[str, ...]  # the folder from which absolute imports of the old module count

    @classmethod
    def between(cls, files: Files, old: str, new: str, users: Iterable[str]) -> "Route":
        """Take the import root from an import of the old module or, without one, from where that lies."""
        parts = parts_of(old)
        for binding in (binding for path in users for binding in all_imports(files.module(path))):
            if binding.alias and not getattr(binding.node, "level", 0):
                outer = getattr(binding.node, "module", "")
                for spelt in (tuple(name.split(".")) for name in (outer, f"{outer}.{binding.alias.name}".lstrip("."))):
                    if spelt == parts[-len(spelt) :] and files.modules.find(".".join(spelt), 0, binding.scope):
                        return cls(files, old, new, parts[: -len(spelt)])
        folder = (files.modules.root / old).parent
        is_a_script = (
            not any((above / "__init__.py").exists() for above in (folder, folder.parent)) and "src" not in parts
        )
        depth = 1 if is_a_script else len(files.modules.dotted_name(old).split("."))
        return cls(files, old, new, parts[:-depth])

    def dotted(self, path: str) -> str:
        parts, depth = parts_of(path), len(self.import_root)
        return ".".join(parts[depth:]) if parts[:depth] == self.import_root else self.files.modules.dotted_name(path)

    def spelling(self, path: str, importer: str, is_relative: bool) -> Spelling:
        """Name a module for an importer. A relative import works only within one package."""
        package, separator, _ = self.dotted(importer.replace("__init__.py", "_.py")).partition(".")
        if is_relative and separator and self.dotted(path).partition(".")[0] == package:
            return Spelling.relative(importer, parts_of(path))
        return Spelling(self.dotted(path))

    def in_the_style_of(self, example: Scope, path: str, importer: str) -> Spelling:
        return self.spelling(path, importer, has_relative_imports(example))

    def is_old(self, node: ast.AST, scope: Scope) -> bool:
        """Tell whether an expression is the old module."""
        values = self.files.resolver.values(node, scope)
        return bool(values) and all(isinstance(v, Scope) and not v.parent and v.source.path == self.old for v in values)
