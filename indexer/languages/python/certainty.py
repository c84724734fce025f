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
    """One that can be anything at all: a parameter with no annotation, or something of a library's."""
    match node:
        case ast.BoolOp(_, [*options]):
            return any(_has_an_unknown_source(resolver, option, scope, seen) for option in options)
        case ast.IfExp(_, one, other):
            return any(_has_an_unknown_source(resolver, option, scope, seen) for option in (one, other))
        case ast.Name() | ast.Attribute() if meanings := resolver.meanings(node, scope):
            bindings = [its for its in meanings if isinstance(its, Binding) and not isinstance(its.node, Definition)]
            fresh = [its for its in bindings if its not in seen and its.node is not its.scope.receiver]
            seen.update(fresh)
            return not any(its.annotation for its in bindings) and any(
                isinstance(its.node, ast.arg) or _has_an_unknown_source(resolver, its.value, its.scope, seen)
                for its in fresh
            )
        case ast.Name(name):
            return any(binding.alias for binding in scope.lookup(name))
        case ast.Call(inner) | ast.Attribute(inner) | ast.Subscript(inner) | ast.Await(inner):
            return not resolver.values(node, scope) and _has_an_unknown_source(resolver, inner, scope, seen)
    return False
