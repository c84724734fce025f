"""Python's scoping rules: which statements give a name its meaning at some place."""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from indexer.languages.python import syntax
from indexer.languages.python.syntax import Definition, FunctionNode, ImportNode
from indexer.source import Source

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_MOST_IN_FORCE = 12  # of a local variable, so that a long function takes linear time
EACH = ast.Constant("each item")  # as a subscript: what a loop over the value yields


@dataclass(frozen=True, eq=False)
class Binding:
    """One statement's binding of a name. Loops and `with` are restated as plain values: `xs[EACH]`."""

    name: str
    scope: "Scope"
    node: ast.AST
    value: ast.expr | None = None
    annotation: ast.expr | None = None
    alias: ast.alias | None = None

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 0)


class Scope:
    def __init__(self, source: Source, node: ast.AST, parent: "Scope | None" = None) -> None:
        self.source, self.node, self.parent = source, node, parent
        self._children: dict[ast.AST, Scope] = {}

    @property
    def module(self) -> "Scope":
        return self.parent.module if self.parent else self

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FunctionNode)

    @property
    def is_in_function(self) -> bool:
        return self.is_function or bool(self.parent and self.parent.is_in_function)

    @property
    def name(self) -> str:
        return self.parent.qualify(syntax.defined_name(self.node)) if self.parent else ""

    @property
    def body(self) -> list[ast.stmt]:
        return self.node.body if isinstance(self.node, Definition | ast.Module) else []

    @property
    def enclosing_class(self) -> "Scope | None":
        return self if self.is_class else self.parent and self.parent.enclosing_class

    @property
    def receiver(self) -> ast.arg | None:
        """The `self` or `cls` of a method."""
        if not (isinstance(self.node, FunctionNode) and self.parent and self.parent.is_class):
            return None
        positional = self.node.args.posonlyargs + self.node.args.args
        return positional[0] if positional and "staticmethod" not in syntax.decorators(self.node) else None

    def qualify(self, name: str) -> str:
        return f"{self.name}.{name}".lstrip(".")

    def child(self, node: ast.AST) -> "Scope":
        if node not in self._children:
            self._children[node] = Scope(self.source, node, self)
        return self._children[node]

    def named(self, name: str) -> Iterator[tuple[ast.stmt, "Scope"]]:
        """Yield the statements that the outline lists under this qualified name, each with the scope that it is in."""
        first, _, rest = name.partition(".")
        for node in self._definers.get(first, ()):
            if rest:
                yield from self.child(node).named(rest)
            elif isinstance(node, Definition) or (
                not self.is_function and syntax.has_own_lines(node, self.source.lines)
            ):
                yield node, self

    @cached_property
    def _definers(self) -> dict[str, list[ast.stmt]]:
        table = defaultdict(list)
        for node in syntax.statements(self.body):
            if isinstance(node, ast.stmt) and (name := syntax.defined_name(node)):
                table[name].append(node)
        return table

    def at(self, first_line: int) -> "Scope":
        """Return the scope of the definition that starts on this line."""
        for node in syntax.statements(self.body):
            if isinstance(node, Definition):
                first, last = syntax.span(node, self.source.lines)
                if first <= first_line <= last:
                    return self.child(node) if first == first_line else self.child(node).at(first_line)
        raise LookupError(f"no definition starts at {self.source.path}:{first_line}")

    def home_of(self, name: str) -> "Scope | None":
        """Return the scope that binds a name which is used here."""
        return self if name in self.bindings else self._outer and self._outer.home_of(name)

    def lookup(self, name: str, line: int = 0) -> list[Binding]:
        """List the bindings that may be in force. Given a `line`, later ones in this scope do not count."""
        if found := self.bindings.get(name):
            earlier = bisect_left(found, line, key=lambda binding: binding.line) if line else len(found)
            if earlier or not self.is_class:
                return self._in_force(name, earlier or len(found))
        return self._outer.lookup(name) if self._outer else []

    def own(self, name: str) -> list[Binding]:
        return self._in_force(name, len(self.bindings[name])) if name in self.bindings else []

    @property
    def _outer(self) -> "Scope | None":
        # What a class binds is not seen from the scopes inside it.
        outer = self.parent
        while outer and outer.is_class:
            outer = outer.parent
        return outer

    def _in_force(self, name: str, count: int) -> list[Binding]:
        """Pick those in force of the first `count`. An unconditional binding ends earlier ones, but a type stays."""
        found = self.bindings[name]
        start, least = count - 1, max(count - _MOST_IN_FORCE, 0) if self.is_function else 0
        while start > least and found[start].node not in self._unconditional:
            start -= 1
        return [found[number] for number in self._annotated.get(name, ()) if number < start] + found[start:count]

    @cached_property
    def _unconditional(self) -> set[ast.AST]:
        # A setter is not among them, as its getter stays.
        accessors = {"setter", "deleter"}
        return {
            n for n in self.body if not (isinstance(n, FunctionNode) and accessors.intersection(syntax.decorators(n)))
        }

    @cached_property
    def _annotated(self) -> dict[str, list[int]]:
        return {
            name: [n for n, b in enumerate(found) if b.annotation and not isinstance(b.node, ast.Call)][:_MOST_IN_FORCE]
            for name, found in self.bindings.items()
        }

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        table = defaultdict(list)
        for binding in self._all_bindings:
            table[binding.name].append(binding)
        for node in syntax.statements(self.body):
            if isinstance(node, ast.Global | ast.Nonlocal) and self.parent:
                for name in node.names:
                    table.pop(name, None)
        return dict(table)

    @cached_property
    def attributes(self) -> dict[str, list[Binding]]:
        """What the methods of a class assign to `self`."""
        table = defaultdict(list)
        methods = [self.child(node) for node in syntax.statements(self.body) if isinstance(node, FunctionNode)]
        for method in sorted(methods, key=lambda method: syntax.defined_name(method.node) != "__init__"):
            for node in syntax.statements(method.body) if method.receiver else ():
                for target, value, annotation in _assignments(node):
                    match target:
                        case ast.Attribute(ast.Name(owner), name) if method.receiver and owner == method.receiver.arg:
                            table[name].append(Binding(name, method, node, value, annotation))
        return dict(table)

    @property
    def _all_bindings(self) -> Iterator[Binding]:
        if isinstance(self.node, FunctionNode | ast.Lambda):
            for arg in syntax.parameters(self.node):
                starred = arg in (self.node.args.vararg, self.node.args.kwarg)
                yield Binding(arg.arg, self, arg, annotation=None if starred else arg.annotation)
        clauses = self.node.generators if isinstance(self.node, Comprehension) else []
        for node in (*clauses, *syntax.statements(self.body)):
            if isinstance(node, ImportNode):
                yield from (Binding(syntax.bound_name(alias), self, node, alias=alias) for alias in node.names)
            elif isinstance(node, Definition):
                yield Binding(node.name, self, node)
            else:
                for target, value, annotation in _assignments(node):
                    if isinstance(target, ast.Name):
                        yield Binding(target.id, self, node, value, annotation)
                yield from self._bindings_inside(node)

    def _bindings_inside(self, statement: ast.AST) -> Iterator[Binding]:
        """Yield names bound or narrowed within an expression or a pattern."""
        if not isinstance(self.node, FunctionNode):
            return
        parts = [p for p in ast.iter_child_nodes(statement) if isinstance(p, ast.expr | ast.pattern)]
        for node in (node for part in parts for node in ast.walk(part)):
            match node:
                case ast.NamedExpr(ast.Name(name), value):
                    yield Binding(name, self, node, value)
                case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)) | ast.MatchMapping(rest=str(name)):
                    yield Binding(name, self, node)
                case ast.Call(ast.Name("isinstance"), [ast.Name(name), types]):
                    if any(arg.arg == name for arg in syntax.parameters(self.node)):
                        yield Binding(name, self, node, annotation=types)

    def walk(self) -> Iterator[tuple[ast.AST, "Scope"]]:
        """Yield every node in here, in reading order, with the scope in which its names are looked up."""
        pending: list[tuple[ast.AST, Scope]] = [(self.node, self.parent or self)]
        while pending:
            node, scope = pending.pop()
            yield node, scope
            for child in reversed(list(ast.iter_child_nodes(node))):
                pending.append((child, scope.child(node) if _is_in_scope_of(node, child) else scope))


def _is_in_scope_of(node: ast.AST, child: ast.AST) -> bool:
    """Tell whether the node opens a scope for this child. Decorators and defaults are evaluated outside."""
    if isinstance(node, Definition | ast.Lambda):
        return isinstance(child, ast.stmt) or child is node.body
    return isinstance(node, Comprehension)


_Assignment = tuple[ast.expr, ast.expr | None, ast.expr | None]  # target, value, annotation


def _assignments(node: ast.AST) -> Iterator[_Assignment]:
    match node:
        case ast.Assign(targets, value):
            for target in targets:
                yield from _unpacked(target, value)
        case ast.AnnAssign(target, annotation, value):
            yield target, value, None if syntax.last_name(annotation) == "TypeAlias" else annotation
        case ast.For(target, items) | ast.AsyncFor(target, items) | ast.comprehension(target, items):
            yield from _unpacked(target, ast.Subscript(items, EACH))
        case ast.With(items) | ast.AsyncWith(items):
            enter = "__enter__" if isinstance(node, ast.With) else "__aenter__"
            for item in items:
                if item.optional_vars:
                    entered = ast.Call(ast.Attribute(item.context_expr, enter), [], [])
                    yield from _unpacked(item.optional_vars, entered)
        case ast.ExceptHandler(types, str(name)):
            yield ast.Name(name), None, types
        case _ if name := syntax.defined_name(node):
            yield ast.Name(name), getattr(node, "value", None), None


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[_Assignment]:
    if isinstance(target, ast.Tuple | ast.List):
        for position, part in enumerate(target.elts):
            yield from _unpacked(part, ast.Subscript(value, ast.Constant(position)))
    elif isinstance(target, ast.Starred):
        yield target.value, None, None
    else:
        yield target, value, None
