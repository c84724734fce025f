"""The resolver answers with what it knows, and passes over an alternative that it does not. A rename may not."""

import ast

from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import Definition


def may_be_another(resolver: Resolver, node: ast.Name | ast.Attribute, scope: Scope) -> bool:
    """Tell whether it may also mean something that was not resolved, as `send` does in `(given or Smtp()).send`."""
    if isinstance(node, ast.Attribute):
        return _has_an_unknown_source(resolver, node.value, scope, set())
    return any(binding.alias and not resolver.follow(binding) for binding in scope.lookup(node.id))


def _has_an_unknown_source(resolver: Resolver, node: ast.AST | None, scope: Scope, seen: set[Binding]) -> bool:
    """Tell whether a value can be anything at all: a parameter with no annotation, or something of a library's."""
    match node:
        case ast.BoolOp(_, [*options]):
            return any(_has_an_unknown_source(resolver, option, scope, seen) for option in options)
        case ast.IfExp(_, one, other):
            return any(_has_an_unknown_source(resolver, option, scope, seen) for option in (one, other))
        case ast.Name() | ast.Attribute() if meanings := resolver.meanings(node, scope):
            variables = [m for m in meanings if isinstance(m, Binding) and not isinstance(m.node, Definition)]
            fresh = [b for b in variables if b not in seen and b.node is not b.scope.receiver]
            seen.update(fresh)
            if any(variable.annotation for variable in variables):
                return False
            for variable in fresh:
                is_parameter = isinstance(variable.node, ast.arg)
                if is_parameter or _has_an_unknown_source(resolver, variable.value, variable.scope, seen):
                    return True
        case ast.Name(name):
            return any(binding.alias for binding in scope.lookup(name))
        case ast.Call(inner) | ast.Attribute(inner) | ast.Subscript(inner) | ast.Await(inner):
            return not resolver.values(node, scope) and _has_an_unknown_source(resolver, inner, scope, seen)
    return False
