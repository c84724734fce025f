"""What Python code may do beyond defining names. These are signs, which only ever hold or refuse a refactor."""

import ast
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from indexer.languages.python import syntax
from indexer.languages.python.hooks import spelt
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Scope
from indexer.source.target import Target

_MAKES_A_VALUE = {
    *("compile", "frozenset", "set", "dict", "list", "tuple", "object", "len", "range", "int", "float", "str", "join"),
    *("TypeVar", "NewType", "namedtuple", "Path", "getLogger", "timedelta", "format", "split", "get", "getenv"),
}
_MAY_REGISTER = re.compile(r"\w*(Model|Base|Plugin|Schema|Document|Task|Command|Config)")


def first_effect(module: Scope) -> int:
    """Return the line of the first call, alteration or registration that a module makes as it loads, or else 0."""
    for node in syntax.statements([top for top in module.body if not syntax.is_main_guard(top)]):
        match node:
            case ast.Expr(ast.Call()) | ast.Assign([ast.Attribute() | ast.Subscript(), *_]):
                return node.lineno
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                decorators = (getattr(decorator, "func", decorator) for decorator in node.decorator_list)
                if any(syntax.last_name(one) not in syntax.PLAIN_DECORATORS for one in decorators):
                    return node.lineno
    return 0


def is_made_by_a_call(module: Scope, name: str) -> bool:
    """Tell whether the value of a constant comes from a call that may do more than make it."""
    calls = (inner for node, _ in module.named(name) for inner in ast.walk(node) if isinstance(inner, ast.Call))
    return any(syntax.last_name(call) not in _MAKES_A_VALUE for call in calls)


def registering_base(resolver: Resolver, module: Scope, name: str) -> str:
    """Name a base or metaclass that may keep track of a class, as those of plugins and of database models do."""
    for own in (scope.child(node) for node, scope in module.named(name) if isinstance(node, ast.ClassDef)):
        for cls in resolver.mro(own):
            assert isinstance(cls.node, ast.ClassDef)
            if cls is not own and ("__init_subclass__" in cls.bindings or "__subclasses__" in cls.source.text):
                return cls.name
            for keyword in cls.node.keywords:
                if keyword.arg == "metaclass" and syntax.last_name(keyword.value) != "ABCMeta":
                    return ast.unparse(keyword.value)
            for base in cls.node.bases:
                if _MAY_REGISTER.fullmatch(syntax.last_name(base)) and not resolver.values(base, cls.parent or cls):
                    return ast.unparse(base)
    return ""


def computed_lookups(resolver: Resolver, user: Scope, target: Target) -> Iterator[int]:
    """Yield the lines at which a module may find the target in its module by a name that it puts together."""
    is_at_home = user.source.path == target.path
    for node, scope in user.walk():
        match node:
            case ast.Subscript(ast.Call(ast.Name("globals")), key, ast.Load()) if is_at_home:
                is_there = True
            case ast.Attribute(ast.Call(ast.Name("globals")) as key, "get" | "items" | "values") if is_at_home:
                is_there = True
            case ast.Call(ast.Name("getattr"), [owner, key, *_]):
                modules = (found for found in resolver.values(owner, scope) if isinstance(found, Scope))
                is_there = any(not module.parent and module.source.path == target.path for module in modules)
                is_there |= is_at_home and "__name__" in ast.unparse(owner)
            case _:
                continue
        if is_there and not isinstance(key, ast.Constant) and fnmatchcase(target.name, spelt(key)):
            yield node.lineno
