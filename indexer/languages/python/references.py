"""Where a function's name is written: in its definitions, its overrides, calls, imports and strings."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from indexer.languages.python.resolve import Meaning, Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import last_name
from indexer.target import Target

Role = Literal[
    "definition",
    "override",
    "overridden",  # a base class's method, whose callers can end up in ours
    "use",
    "link",  # it only passes the name on
    "ambiguous",  # it means ours at times, and something else at others
    "unresolved",
]
_BY_NAME = {"getattr", "hasattr", "setattr", "delattr", "object", "spy"}  # as in patch.object(owner, "name")


@dataclass(frozen=True)
class Reference:
    path: str
    line: int
    column: int | None  # in bytes; None where it goes by an alias
    role: Role
    scope: Scope
    spelling: str  # what a use calls it: an alias, or a class for its `__init__`

    @property
    def is_certain(self) -> bool:
        return self.role not in ("overridden", "ambiguous", "unresolved")


@dataclass(frozen=True)
class Finder:
    resolver: Resolver
    function: Target
    home: Scope  # where it is defined

    def references(self, module: Scope) -> Iterator[Reference]:
        for node, scope in module.walk():
            for role, line, column in self._roles(node, scope):
                # Inside an f-string, older parsers give places that are not to be trusted.
                text = module.source.between(line, line).encode()
                if column is not None and not text.startswith(self._name.encode(), column):
                    role = "unresolved"
                yield Reference(module.source.path, line, column, role, scope, last_name(node))

    def _roles(self, node: ast.AST, scope: Scope) -> Iterator[tuple[Role, int, int | None]]:
        name, size = self._name, len(self._name.encode())
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() if node.name == name and self._is_kin(scope):
                head = re.compile(rb"def\s+").search(scope.source.lines[node.lineno - 1].encode(), node.col_offset)
                yield "definition" if self._is_home(scope) else "override", node.lineno, head.end() if head else 0
            case ast.FunctionDef() | ast.AsyncFunctionDef() if node.name == name and self._is_base(scope):
                yield "overridden", node.lineno, None
            case ast.Name(word) | ast.Attribute(attr=word):
                may_be_ours = word == name and not self._is_foreign(node, scope)
                if role := self._role(self.resolver.meanings(node, scope), "use", may_be_ours):
                    yield role, node.end_lineno or 0, (node.end_col_offset or 0) - size if word == name else None
            case ast.Call(callee) if name == "__init__" and last_name(callee) != name:
                classes = [value for value in self.resolver.values(callee, scope) if isinstance(value, Scope)]
                if role := self._role([m for c in classes for m in self.resolver.member(c, name)], "use", False):
                    yield role, node.lineno, None
            case ast.ImportFrom(names=aliases):
                for alias in (alias for alias in aliases if alias.name == name):
                    meanings = self.resolver.follow(Binding(name, scope, node, alias=alias))
                    if role := self._role(meanings, "link", may_be_unknown=False):
                        yield role, alias.lineno, alias.col_offset
                        if alias.asname == name:
                            yield role, alias.end_lineno or 0, (alias.end_col_offset or 0) - size
            case ast.Assign([target], value) | ast.AugAssign(target, _, value) | ast.AnnAssign(target, _, value):
                if value and last_name(target) == "__all__":
                    yield from self._in_strings(ast.walk(value), self.resolver.member(scope.module, name))
            case ast.Call(callee, [owner, ast.Constant(str(word)) as label, *_]) if last_name(callee) in _BY_NAME:
                owners = self.resolver.values(owner, scope) if word == name else []
                yield from self._in_strings([label], [m for o in owners for m in self.resolver.member(o, name)])
            case ast.Constant(str(text)) if re.fullmatch(rf"\w[\w.]*[.:]{name}", text):
                yield from self._in_strings([node], self._dotted(re.split("[.:]", text), scope))
            case ast.Constant(str(text)) if f".{name}(" in text and not _is_docstring(node, scope):
                lines = enumerate(scope.source.lines[node.lineno - 1 : node.end_lineno], node.lineno)
                yield from (("unresolved", number, 0) for number, line in lines if f".{name}(" in line)  # a script

    def _in_strings(self, nodes: Iterable[ast.AST], meanings: list[Meaning]) -> Iterator[tuple[Role, int, int]]:
        for node in nodes:
            is_named = isinstance(node, ast.Constant) and re.split("[.:]", str(node.value))[-1] == self._name
            if is_named and isinstance(node, ast.expr) and (role := self._role(meanings, "link", may_be_unknown=True)):
                yield role, node.end_lineno or 0, max((node.end_col_offset or 0) - 1 - len(self._name.encode()), 0)

    def _dotted(self, parts: list[str], scope: Scope) -> list[Meaning]:
        for length in range(len(parts) - 1, 0, -1):
            if module := self.resolver.modules.find(".".join(parts[:length]), 0, scope):
                meanings: list[Meaning] = [module]
                for part in parts[length:]:
                    owners = [m.scope.child(m.node) if isinstance(m, Binding) else m for m in meanings]
                    meanings = [found for owner in owners for found in self.resolver.member(owner, part)]
                return meanings
        return []

    def _role(self, meanings: list[Meaning], role: Role, may_be_unknown: bool) -> Role | None:
        ours = [isinstance(m, Binding) and m.name == self._name and self._is_kin(m.scope) for m in meanings]
        if any(ours):
            return role if all(ours) else "ambiguous"
        return "unresolved" if may_be_unknown and not meanings else None

    def _is_foreign(self, node: ast.expr, scope: Scope) -> bool:
        """An unknown `x.loads` may be ours, but `json.loads`, a built-in and a string's method are not."""
        while isinstance(node, ast.Attribute) and isinstance(node.value, ast.Attribute):
            node = node.value
        owner = node.value if isinstance(node, ast.Attribute) else node
        if not isinstance(owner, ast.Name):
            return isinstance(owner, ast.Constant | ast.JoinedStr)
        bindings = scope.lookup(owner.id)
        return all(binding.alias and not self.resolver.origin(binding) for binding in bindings)

    def _is_home(self, scope: Scope) -> bool:
        return (scope.source.path, scope.qualify(self._name)) == (self.function.path, self.function.name)

    def _is_base(self, scope: Scope) -> bool:
        return any((b.source.path, b.name) == (scope.source.path, scope.name) for b in self.resolver.lineage(self.home))

    def _is_kin(self, scope: Scope) -> bool:
        may_override = scope.is_class and self._name != "__init__"  # a subclass is built in its own way
        return self._is_home(scope) or (may_override and any(map(self._is_home, self.resolver.lineage(scope))))

    @property
    def _name(self) -> str:
        return self.function.short_name


def _is_docstring(node: ast.Constant, scope: Scope) -> bool:
    return bool(scope.body) and getattr(scope.body[0], "value", None) is node
