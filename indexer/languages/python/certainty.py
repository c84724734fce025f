"""The resolver answers with what it knows, and passes over an alternative that it does not. A rename may not."""

import ast

from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import Definition


def may_be_another(resolver: Resolver, node: ast.Name | ast.Attribute, scope: Scope) -> bool:
    """Whether it may also mean something that was not resolved, as `send` does in `(given or Smtp()).send`."""
    if isinstance(node, ast.Attribute):
        return _has_an_unknown_source(resolver, node.value, scope, set())
    return any(binding.alias and not resolver.follow(binding) for binding in scope.lookup(node.id))


def _has_an_unknown_source(resolver: Resolver, node: ast.AST | None, scope: Scope, seen: set[Binding]) -> bool:
    match node:
        case ast.Constant(None):
            return False
        case ast.BoolOp(_, [*options]):
            return any(_has_an_unknown_source(resolver, option, scope, seen) for option in options)
        case ast.IfExp(_, one, other):
            return any(_has_an_unknown_source(resolver, option, scope, seen) for option in (one, other))
        case ast.Name() | ast.Attribute():
            bindings = [its for its in resolver.meanings(node, scope) if isinstance(its, Binding)]
            variables = [its for its in bindings if not isinstance(its.node, Definition)]
            if any(its.annotation for its in variables):
                return False
            if fresh := [its for its in variables if its not in seen and its.node is not its.scope.receiver]:
                seen.update(fresh)
                return any(
                    isinstance(its.node, ast.arg) or _has_an_unknown_source(resolver, its.value, its.scope, seen)
                    for its in fresh
                )
            if variables:
                return False
    return not resolver.values(node, scope)
