"""Choose what a model must see beside a function, and in which order to give it up."""

import ast
from collections.abc import Iterator
from enum import IntEnum, auto

from indexer.languages.python import stubs
from indexer.languages.python.outline import kind_of
from indexer.languages.python.resolve import Instance, Meaning, Resolver, quoted
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import Definition, FunctionNode, last_name
from indexer.source.symbols import Snippet

_MOST_FIELDS = 12


class Need(IntEnum):
    """How much a snippet is needed. When the budget is short, the last of these goes first."""

    OWN_CLASS = auto()
    CALLEE = auto()
    ATTRIBUTE = auto()
    TYPE = auto()
    CONSTANT = auto()
    IMPORT = auto()
    FIELD = auto()


def uses(resolver: Resolver, scope: Scope) -> Iterator[tuple[ast.AST, Scope, list[Meaning]]]:
    """Yield each name, attribute and construction inside a scope, with what it means."""
    for node, inner in scope.walk():
        if isinstance(node, ast.Call):
            callees = resolver.values(node.func, inner)
            yield node, inner, [found for callee in callees for found in _invoked(resolver, callee)]
        for name in _names(node):
            yield name, inner, resolver.meanings(name, inner)


def _invoked(resolver: Resolver, callee: object) -> list[Meaning]:
    if isinstance(callee, Instance):
        return resolver.member(callee, "__call__")
    if isinstance(callee, Scope) and callee.is_class:
        return resolver.member(callee, "__init__") or resolver.member(callee, "__new__")
    return []


def _names(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Name | ast.Attribute):
        yield node
    elif annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
        yield from _quoted_names(annotation)


def _quoted_names(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and (inner := quoted(node.value)):
        yield from (name for name in ast.walk(inner) if isinstance(name, ast.Name | ast.Attribute))
    elif last_name(node) != "Literal":
        for child in ast.iter_child_nodes(node):
            yield from _quoted_names(child)


class ContextPicker:
    def __init__(self, resolver: Resolver, target: Scope) -> None:
        self.resolver, self.target = resolver, target
        self._needs: dict[Snippet, Need] = {}
        self._imports: dict[ast.AST, list[ast.alias]] = {}

    def of_target(self) -> list[Snippet]:
        if cls := self.target.parent and self.target.parent.enclosing_class:
            self._add(_class_header(cls), Need.OWN_CLASS)
        for node, scope, meanings in uses(self.resolver, self.target):
            if isinstance(node, ast.Name):
                self._note_import(scope.lookup(node.id), meanings)
            bindings = [m for m in meanings if isinstance(m, Binding) and not stubs.is_overload(m.node)]
            variables = [b for b in bindings if not isinstance(b.node, Definition) and not self._is_inside(b)]
            # Of the many assignments to one attribute, the declaration or else the first will do.
            significant = sorted(variables, key=lambda binding: not binding.annotation)[:1]
            for binding in [b for b in bindings if isinstance(b.node, Definition)] + significant:
                if not self._is_inside(binding):
                    self._add_binding(binding, node)
        for statement, aliases in self._imports.items():
            name = ", ".join(alias.asname or alias.name for alias in aliases)
            line = stubs.import_line(statement, aliases)
            self._add(Snippet(self.target.source.path, name, "import", line), Need.IMPORT)
        return self._in_order()

    def of_definition(self, binding: Binding) -> list[Snippet]:
        """Show one definition that the target does not use yet. A class comes with its public methods."""
        self._add_binding(binding)
        if isinstance(binding.node, ast.ClassDef):
            for name, members in binding.scope.child(binding.node).bindings.items():
                if isinstance(members[-1].node, FunctionNode) and (name == "__init__" or name[0] != "_"):
                    self._add_binding(members[0])
        return self._in_order()

    def _in_order(self) -> list[Snippet]:
        return sorted(self._needs, key=self._needs.__getitem__)

    def _add(self, snippet: Snippet, need: Need) -> None:
        self._needs[snippet] = min(need, self._needs.get(snippet, need))

    def _is_inside(self, binding: Binding) -> bool:
        scope: Scope | None = binding.scope
        while scope and scope is not self.target:
            scope = scope.parent
        return scope is not None or binding.node is self.target.node

    def _note_import(self, bindings: list[Binding], meanings: list[Meaning]) -> None:
        for binding in bindings:
            if binding.alias and not self._is_inside(binding) and {*self.resolver.follow(binding)} <= {*meanings}:
                aliases = self._imports.setdefault(binding.node, [])
                if binding.alias not in aliases:
                    aliases.append(binding.alias)

    def _add_binding(self, binding: Binding, use: ast.AST | None = None) -> None:
        node, scope, is_member = binding.node, binding.scope, isinstance(use, ast.Attribute)
        # Shown bare, a module's member tempts the model to import it and rewrite each use.
        spelling = f"  # {ast.unparse(use)}" if use and is_member and not scope.parent else ""
        if isinstance(node, ast.ClassDef):
            self._add_type(scope.child(node))
        elif isinstance(node, FunctionNode):
            owner = _class_header(scope) if scope.is_class else None
            name, kind = scope.qualify(node.name), kind_of(node, scope.is_class)
            self._add(Snippet(scope.source.path, name, kind, stubs.header(node) + spelling, owner), Need.CALLEE)
        elif cls := scope.enclosing_class if is_member or scope.is_class else None:
            self._add(_field(cls, binding), Need.ATTRIBUTE)
        elif node is not scope.receiver:
            text = stubs.declaration(binding) + spelling
            self._add(Snippet(scope.source.path, scope.qualify(binding.name), "constant", text), Need.CONSTANT)

    def _add_type(self, cls: Scope) -> None:
        self._add(_class_header(cls), Need.TYPE)
        fields: dict[str, Snippet] = {}
        for owner in self.resolver.mro(cls):
            declared = [found[0] for found in owner.bindings.values()]
            variables = [b for b in declared if not isinstance(b.node, Definition) and not b.alias]
            for binding in variables + [found[0] for found in owner.attributes.values()]:
                if not binding.name.startswith("_") and (binding in variables or binding.name not in owner.bindings):
                    fields.setdefault(binding.name, _field(owner, binding))
        # A record is its fields. Of a class with a great many, any few would mislead more than help.
        if len(fields) <= _MOST_FIELDS or _is_record(cls):
            for snippet in fields.values():
                self._add(snippet, Need.FIELD)


def _is_record(cls: Scope) -> bool:
    return "__init__" not in cls.bindings


def _class_header(cls: Scope) -> Snippet:
    assert isinstance(cls.node, ast.ClassDef)
    return Snippet(cls.source.path, cls.name, "class", stubs.header(cls.node))


def _field(cls: Scope, binding: Binding) -> Snippet:
    text = stubs.declaration(binding)
    return Snippet(cls.source.path, cls.qualify(binding.name), "attribute", text, _class_header(cls), binding.line)
