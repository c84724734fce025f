"""All that a class inherits from, in the project and in its libraries, and what of that cannot be looked at."""

import ast
import builtins
import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from indexer.languages.python import syntax
from indexer.languages.python.installed import Installed
from indexer.languages.python.modules import Modules
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import is_standard
from indexer.source import Source

_ONLY_FOR_TYPES = {"Generic", "Protocol", "ABC"}


def is_installed(scope: Scope) -> bool:
    """Tell whether a module lies outside the project, whose own files have relative paths."""
    return Path(scope.source.path).is_absolute()


class Libraries(Modules):
    """The project's modules, and behind them the installed ones."""

    def __init__(self, project: Modules, installed: Installed) -> None:
        super().__init__(project.root, project.load)
        self.project, self.installed = project, installed
        self._files: dict[Path, Scope | None] = {}

    def find(self, name: str, level: int, importer: Scope) -> Scope | None:
        parts = name.split(".") if name else []
        own = None if is_installed(importer) else self.project.find(name, level, importer)
        if level:
            above = Path(importer.source.path).parents
            return self._module(above[level - 1].joinpath(*parts)) if is_installed(importer) else own
        if own and own.body:  # a bare folder of that name hides no library
            return own
        found = [m for folder in self.installed.search_path if (m := self._module(folder.joinpath(*parts)))]
        return next((module for module in found if module.body), own or next(iter(found), None))

    def submodule(self, package: Scope, name: str) -> Scope | None:
        if not is_installed(package):
            return self.project.submodule(package, name)
        file = Path(package.source.path)
        return self._module(file.parent / name) if file.stem == "__init__" else None

    def file(self, path: Path) -> Scope | None:
        if path not in self._files:
            self._files[path] = None
            with suppress(OSError, SyntaxError, UnicodeError), tokenize.open(path) as stream:
                source = Source(str(path), stream.read(), stream.encoding)
                self._files[path] = Scope(source, syntax.parse(source.text, self.installed.python))
        return self._files[path]

    def _module(self, location: Path) -> Scope | None:
        # A compiled module may come with a stub.
        for suffix in (".py", ".pyi"):
            for file in (location / f"__init__{suffix}", location.with_name(location.name + suffix)):
                if file.is_file():
                    return self.file(file)
        bare_folder = Scope(Source(str(location / "__init__.py"), "", "utf-8"), ast.Module([], []))
        return bare_folder if location.is_dir() else None


@dataclass
class Ancestry:
    libraries: Libraries
    classes: list[Scope] = field(default_factory=list)  # those that have source
    members: dict[str, str] = field(default_factory=dict)  # of the standard library's, each with its class
    unseen: list[str] = field(default_factory=list)  # bases as they are written
    _visited: set[tuple[Binding, tuple[str, ...]]] = field(default_factory=set)

    def add_class(self, cls: Scope) -> None:
        if cls not in self.classes and isinstance(cls.node, ast.ClassDef) and cls.parent:
            self.classes.append(cls)
            for base in cls.node.bases:
                if not self.add(base, cls.parent):
                    self.unseen.append(ast.unparse(base))

    def add(self, node: ast.expr, scope: Scope, attributes: tuple[str, ...] = ()) -> bool:
        """Take in the class that `node.attributes` stands for. Returns whether all that it may be was found."""
        match node:
            case ast.Attribute(owner, name):
                return self.add(owner, scope, (name, *attributes))
            case ast.Subscript(generic):
                return self.add(generic, scope, attributes)
            case ast.IfExp(_, one, other):
                return self.add(one, scope, attributes) and self.add(other, scope, attributes)
            case ast.Name(name):
                if bindings := scope.lookup(name, node.lineno):
                    return all(self._add_binding(binding, attributes) for binding in bindings)
                return self._add_unbound(scope.module, name, attributes)
            case ast.Call(callee, arguments) if syntax.last_name(callee) in ("namedtuple", "NamedTuple"):
                fields = re.findall(r"\w+", " ".join(map(ast.unparse, arguments[1:])))
                self.members |= dict.fromkeys(fields, "the named tuple")
                return self._add_standard(["typing", "NamedTuple"])
            case ast.Call(ast.Attribute(manager, "from_queryset"), [queryset, *_]):  # the base of Django's Manager
                return self.add(manager, scope) and self.add(queryset, scope)
            case ast.Constant(None):  # what stands in for an optional library
                return True
        return False

    def _add_unbound(self, module: Scope, name: str, attributes: tuple[str, ...]) -> bool:
        """Take in a class that comes by a star import, or is built in."""
        stars = [star for star in module.bindings.get("*", ()) if star.alias and is_standard(star.node, star.alias)]
        origins = [star.node.module or "" for star in stars if isinstance(star.node, ast.ImportFrom)]
        is_from_python = any(self._add_standard([origin, name, *attributes]) for origin in origins)
        if bindings := self._starred(module, name):
            return all(self._add_binding(binding, attributes) for binding in bindings) or is_from_python
        return is_from_python or (hasattr(builtins, name) and self._add_standard(["builtins", name, *attributes]))

    def _add_binding(self, binding: Binding, attributes: tuple[str, ...]) -> bool:
        if (binding, attributes) in self._visited:
            return True
        self._visited.add((binding, attributes))
        node, alias = binding.node, binding.alias
        if isinstance(node, ast.ClassDef):
            return self._add_member(binding.scope.child(node), attributes)
        if not alias:
            return bool(binding.value and self.add(binding.value, binding.scope, attributes))
        if isinstance(node, ast.ImportFrom):
            module, attributes = node.module or "", (alias.name, *attributes)
        else:
            module = alias.name if alias.asname else binding.name
        if module == "typing_extensions":
            return self._add_standard(["typing", *attributes])
        if is_standard(node, alias):
            return self._add_standard([module, *attributes])
        origin = Resolver(self.libraries).origin(binding)
        return bool(origin and self._add_member(origin, attributes))

    def _add_member(self, owner: Scope, attributes: tuple[str, ...]) -> bool:
        if not attributes:
            self.add_class(owner)
            return owner.is_class
        name, rest = attributes[0], attributes[1:]
        if rest and not owner.parent and (module := self.libraries.submodule(owner, name)):
            return self._add_member(module, rest)
        bindings = owner.own(name) or self._starred(owner, name)
        return bool(bindings) and all(self._add_binding(binding, rest) for binding in bindings)

    def _add_standard(self, parts: Sequence[str]) -> bool:
        if parts[-1] in _ONLY_FOR_TYPES or parts[-1] == "object":
            return True
        dotted = ".".join(parts)
        if not (found := self.libraries.installed.standard_class(dotted)):
            return False
        self.members |= dict.fromkeys(found.members, dotted.removeprefix("builtins."))
        for file, name in found.written_in:
            if name not in _ONLY_FOR_TYPES and (module := self.libraries.file(file)):
                written = (scope.child(node) for node, scope in module.named(name))
                self.classes += [cls for cls in written if cls.is_class and cls not in self.classes]
        return True

    def _starred(self, module: Scope, name: str) -> list[Binding]:
        return [found for found in Resolver(self.libraries).starred(module, name) if isinstance(found, Binding)]
