"""The moves that would split one piece of state between two modules."""

import ast
from collections.abc import Collection, Iterable, Sequence

from indexer.errors import Refused
from indexer.languages.python import syntax
from indexer.languages.python.refactor.following import accesses
from indexer.languages.python.refactor.needs import global_uses
from indexer.languages.python.refactor.plan import Plan
from indexer.languages.python.scopes import Scope


def refuse_split(plan: Plan) -> None:
    """Refuse if a name that both modules would have is assigned anew. An import keeps the value that it first had."""
    shared = plan.used_by_staying.intersection(plan.names) | {
        name for name, need in plan.needs.items() if need.is_from_old
    }
    _refuse_split_within(plan.old, plan.lines, plan.names, shared)
    shared |= plan.used_by_moved.intersection(plan.names) - plan.leaving
    for path in (path for path in plan.users if path.endswith(".py") and not plan.is_test(path)):
        for access in accesses(plan.route, path, shared):
            if access.rebinds:
                raise _split(access.name, access.place)


def _refuse_split_within(old: Scope, moved: Sequence[range], names: Collection[str], shared: Collection[str]) -> None:
    path = old.source.path
    for node in syntax.statements(old.body):
        is_moved = any(getattr(node, "lineno", 0) in span for span in moved)
        for inner in ast.walk(node):
            for name in inner.names if isinstance(inner, ast.Global) else ():
                if name in shared or is_moved != (name in names):
                    raise _split(name, f"{path}:{getattr(inner, 'lineno', 0)}")
    staying = [node for node in old.body if not any(node.lineno in span for span in moved)]
    for node in staying:
        for use in _altered_on_load(old, node):
            if use.id in names:
                raise Refused(
                    f"{path}:{use.lineno} alters {use.id} as the module loads, which its users would then miss. "
                    "That state would be split."
                )


def _altered_on_load(old: Scope, statement: ast.stmt) -> Iterable[ast.Name]:
    """List the names that a statement at the top may alter: by assigning, or by calling one of their methods."""
    if syntax.is_main_guard(statement):
        return []
    receivers = list[ast.expr]()
    for node in syntax.statements([statement]):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                callees = [getattr(decorator, "func", decorator) for decorator in node.decorator_list]
                receivers += [callee for callee in callees if isinstance(callee, ast.Attribute)]
            case ast.Expr(ast.Call(ast.Attribute() as method)):
                receivers.append(method)
            case ast.Assign(targets) | ast.Delete(targets):
                receivers += targets
            case ast.AugAssign(target):
                receivers.append(target)
    roots = {_root_of(receiver) for receiver in receivers}
    return [name for name in global_uses(old, [range(len(old.source.lines) + 1)]) if name in roots] if roots else []


def _root_of(node: ast.expr) -> ast.expr:
    return _root_of(node.value) if isinstance(node, ast.Attribute | ast.Subscript) else node


def _split(name: str, place: str) -> Refused:
    return Refused(
        f"{name} is assigned at {place}, and each module would have a value of its own. "
        f"Move {name} with all that uses it, or none of them."
    )
