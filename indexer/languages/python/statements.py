"""What the splice needs to know of a Python statement."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, takewhile

from indexer.languages.draft import Role, Statement, headline_of
from indexer.languages.python import syntax
from indexer.languages.python.imports import above_comments
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import Definition, FunctionNode
from indexer.source import Source, indent_of

_CHANGES_IN_PLACE = re.compile(
    r"append|extend|insert|update|remove|discard|pop|clear|sort|reverse|(add|set|register).*"
)
_NO_SOURCE = Source("", "", "utf-8")


def describe(node: ast.stmt, text: str, lazy_annotations: bool) -> Statement:
    top = Scope(_NO_SOURCE, ast.Module([node], []))
    uses, on_load = set[str](), set[str]()
    unevaluated = _annotation_nodes(node) if lazy_annotations else set()
    for name, scope in _free_names(top):
        uses.add(name.id)
        if not scope.is_in_function and name not in unevaluated:
            on_load.add(name.id)
    return Statement(
        role=_role(node, top),
        text=text,
        headline=headline_of(text),
        form=syntax.form_of(node),
        names=tuple(name for name in top.bindings if name != "*"),
        is_stub=_is_stub(node),
        is_empty=isinstance(node, FunctionNode) and all(map(_does_nothing, node.body)),
        modifiers=_modifiers(node),
        uses=frozenset(uses | _quoted_in_annotations(node) | _fixtures(node) | _exported(node)),
        uses_on_load=frozenset(on_load),
        attributes=frozenset(inner.attr for inner in ast.walk(node) if isinstance(inner, ast.Attribute)),
        alters=frozenset(_altered(node)),
    )


def describe_in_file(node: ast.stmt, scope: Scope) -> Statement:
    first, last = syntax.span(node, scope.source.lines)
    members = node.body if isinstance(node, ast.ClassDef) else []
    return replace(
        _described(_Written(text_of(node, scope.source), node.col_offset, node), has_lazy_annotations(scope.module)),
        is_member=scope.is_class,
        members=tuple(describe_in_file(member, scope.child(node)) for member in members),
        lines=range(above_comments(scope, first), last + 1),
    )


@dataclass(frozen=True)
class _Written:
    """A cache key that is equal for the same statement in two versions of a file."""

    text: str
    column: int
    node: ast.stmt = field(compare=False)


@lru_cache(maxsize=4096)
def _described(written: _Written, lazy_annotations: bool) -> Statement:
    return describe(written.node, written.text, lazy_annotations)


def has_lazy_annotations(module: Scope) -> bool:
    opening = takewhile(lambda node: isinstance(node, ast.Expr | ast.ImportFrom), module.body)
    futures = (node for node in opening if isinstance(node, ast.ImportFrom) and node.module == "__future__")
    return any(alias.name == "annotations" for node in futures for alias in node.names)


def text_of(node: ast.stmt, source: Source) -> str:
    return source.between(*syntax.span(node, source.lines))


def evaluated_names(node: ast.stmt, lazy_annotations: bool) -> set[str]:
    """List the free names that running it, or calling it, looks up."""
    annotations = _annotation_nodes(node)
    return {
        name.id
        for name, scope in _free_names(Scope(_NO_SOURCE, ast.Module([node], [])))
        if name not in annotations or not (lazy_annotations or scope.is_in_function)
    }


def _free_names(top: Scope) -> Iterator[tuple[ast.Name, Scope]]:
    for node, scope in top.walk():
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name) and scope is top:
            yield node.target, scope
        elif isinstance(node, ast.Name) and (scope is not top or isinstance(node.ctx, ast.Load)):
            home = scope.home_of(node.id)
            # In a class, `LIMIT = LIMIT` reads the outer one.
            if home in (None, top) or (home is scope and scope.is_class and isinstance(node.ctx, ast.Load)):
                yield node, scope


def _annotation_nodes(top: ast.AST) -> set[ast.AST]:
    hints = (getattr(node, "annotation", None) or getattr(node, "returns", None) for node in ast.walk(top))
    return {node for hint in hints if hint for node in ast.walk(hint)}


def _exported(node: ast.stmt) -> set[str]:
    values = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant))
    return {value for value in values if isinstance(value, str)} if syntax.defined_name(node) == "__all__" else set()


def _quoted_in_annotations(top: ast.AST) -> set[str]:
    strings = (node.value for node in _annotation_nodes(top) if isinstance(node, ast.Constant))
    return {word for string in strings if isinstance(string, str) for word in re.findall(r"\w+", string)}


def _fixtures(top: ast.AST) -> set[str]:
    """List the parameters by whose names pytest finds fixtures."""
    functions = (node for node in ast.walk(top) if isinstance(node, FunctionNode))
    users = (node for node in functions if node.name.startswith("test") or "fixture" in syntax.decorators(node))
    return {parameter.arg for node in users for parameter in node.args.args}


def _role(node: ast.stmt, top: Scope) -> Role:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return "function"
        case ast.ClassDef():
            return "class"
        case ast.ImportFrom(module="__future__") | ast.Expr(value=ast.Constant(value=str())):
            return "preamble"
        case ast.Import() | ast.ImportFrom():
            return "import"
    if syntax.is_main_guard(node):
        return "main"
    if not top.bindings:
        return "action"
    return "assignment" if syntax.defined_name(node) or isinstance(node, ast.Assign) else "block"


def _is_stub(node: ast.stmt) -> bool:
    def is_dots(value: ast.AST | None) -> bool:
        return isinstance(value, ast.Constant) and value.value is ...

    if isinstance(node, FunctionNode):
        values = [statement.value if isinstance(statement, ast.Expr) else None for statement in node.body]
        is_empty = all(isinstance(value, ast.Constant) for value in values) and is_dots(values[-1])
        return is_empty and not {"overload", "abstractmethod"}.intersection(syntax.decorators(node))
    value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
    return is_dots(value) or any(map(is_dots, getattr(value, "elts", ())))


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _modifiers(node: ast.stmt) -> frozenset[str]:
    if isinstance(node, FunctionNode):
        return frozenset(syntax.decorators(node)) & {"setter", "deleter", "overload", "register"}
    if isinstance(node, ast.Import):
        return frozenset(alias.name for alias in node.names if not alias.asname)
    return frozenset()


def _altered(top: ast.stmt) -> Iterator[str]:
    for node in syntax.statements([top]):
        match node:
            case ast.AugAssign(target=ast.Name(name)):
                yield name
            case ast.Assign(targets=targets) | ast.Delete(targets=targets):
                yield from (_root(target) for target in targets if not isinstance(target, ast.Name))
            case ast.AugAssign(target=target):
                yield _root(target)
            case ast.Expr(ast.Call(ast.Attribute(owner, method))) if _CHANGES_IN_PLACE.fullmatch(method):
                yield _root(owner)
            case _ if isinstance(node, Definition):
                callees = (getattr(decorator, "func", decorator) for decorator in node.decorator_list)
                yield from (_root(callee) for callee in callees if isinstance(callee, ast.Attribute))


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def step_in(module: Scope, preferred: ast.stmt | None) -> str:
    """Return one level of indentation, as in the preferred definition or else in the first that shows it."""
    for node in chain([preferred], ast.walk(module.node)):
        if isinstance(node, Definition) and node.body[0].lineno > node.lineno:
            outer, inner = (indent_of(module.source.lines[n.lineno - 1]) for n in (node, node.body[0]))
            if step := inner.removeprefix(outer):
                return step
    return "    "
