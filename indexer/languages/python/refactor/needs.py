"""What moved definitions need of the module that they leave, and how their new one gets it."""

import ast
import builtins
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from indexer.errors import Refused
from indexer.languages.python import embedded, syntax
from indexer.languages.python.refactor import importing
from indexer.languages.python.refactor.files import Replacement
from indexer.languages.python.refactor.importing import Spelling
from indexer.languages.python.refactor.route import Route
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import ImportNode


@dataclass(frozen=True)
class Need:
    name: str
    imports: Sequence[ImportNode] = ()  # as the new module is to have them
    is_for_types: bool = False
    is_from_old: bool = False
    copied: ast.stmt | None = None  # what each module does for itself, such as to make a logger or try an import


def global_uses(module: Scope, lines: Sequence[range]) -> Iterator[ast.Name]:
    """Yield each name in these lines that is no local one."""
    for node, scope in embedded.walk_code(module):
        if isinstance(node, ast.Name) and any(node.lineno in span for span in lines):
            bindings = scope.lookup(node.id, node.lineno)
            if not bindings or bindings[0].scope is module:
                yield node


def need_of(route: Route, old: Scope, name: str) -> Need | None:
    """Say how the new module gets a name of the old. None for a built-in."""
    bindings, guarded = old.bindings.get(name, []), syntax.type_only(old.body)
    if not bindings:
        return _starred(route, old, name)
    is_for_types = all(binding.node in guarded for binding in bindings)
    if all(binding.alias and (is_for_types or binding.node in old.body) for binding in bindings):
        own = [binding for binding in bindings if not _is_from_the_new(route, binding)]
        return Need(name, [for_the_new(route, binding) for binding in own], is_for_types)
    match bindings:
        case [Binding(node=ast.Assign(value=ast.Call() as call) as node)] if _is_per_module(call) and node in old.body:
            return Need(name, copied=node)
    if block := _block_importing(route, old, bindings):
        return Need(name, copied=block)
    spelling = route.in_the_style_of(old, route.old, route.new)
    return Need(name, [spelling.import_of(name)], is_for_types, is_from_old=True)


def _block_importing(route: Route, old: Scope, bindings: Sequence[Binding]) -> ast.stmt | None:
    """Find the one `if` or `try` that imports a name, which it may not always do, if that works in the new module."""
    is_same_folder = PurePosixPath(route.old).parent == PurePosixPath(route.new).parent
    for block in (node for node in old.body if isinstance(node, ast.If | ast.Try)):
        inside = list(syntax.statements([block]))
        is_portable = all(
            not isinstance(n, syntax.Definition) and (is_same_folder or not getattr(n, "level", 0)) for n in inside
        )
        if is_portable and any(b.alias for b in bindings) and all(binding.node in inside for binding in bindings):
            return block
    return None


def _is_per_module(call: ast.Call) -> bool:
    is_a_logger = syntax.last_name(call) in ("getLogger", "get_logger") and ast.unparse(call).endswith("(__name__)")
    return is_a_logger or syntax.last_name(call) in ("TypeVar", "ParamSpec")


def _is_from_the_new(route: Route, binding: Binding) -> bool:
    origin = route.files.resolver.origin(binding)
    is_by_name = isinstance(binding.node, ast.ImportFrom) and binding.alias and binding.alias.name == binding.name
    return bool(is_by_name and origin and origin.source.path == route.new and binding.name in origin.bindings)


def _starred(route: Route, old: Scope, name: str) -> Need | None:
    stars = old.bindings.get("*", [])
    for star in reversed(stars):
        origin = route.files.resolver.origin(star)
        if origin and route.files.resolver.member(origin, name):
            node = for_the_new(route, star)
            node.names = [ast.alias(name)]
            return Need(name, [node] if origin.source.path != route.new else [])
    if stars and not hasattr(builtins, name) and not name.startswith("__"):
        raise Refused(f"{name} may come from the star import at {old.source.path}:{stars[0].line}. Import it by name.")
    return None


def for_the_new(route: Route, binding: Binding) -> ImportNode:
    """Spell one name of an import of the old module as the new one must."""
    node = importing.alone(binding)
    if isinstance(node, ast.ImportFrom) and node.level:
        spelling = _respelt(route, node)
        node.module, node.level = spelling.module or None, spelling.level
    return node


def _respelt(route: Route, node: ast.ImportFrom) -> Spelling:
    parts = [*route.old.split("/")[: -node.level], *filter(None, (node.module or "").split("."))]
    return route.spelling("/".join([*parts, "__init__.py"]), route.new, is_relative=True)


def inner_imports_respelt(route: Route, old: Scope, lines: Sequence[range]) -> Iterator[Replacement]:
    """Fit each relative import within these lines to the folder of the new module."""
    for node in ast.walk(old.node):
        if isinstance(node, ast.ImportFrom) and node.level and any(node.lineno in span for span in lines):
            spelling, fitted = _respelt(route, node), copy.copy(node)
            if spelling != Spelling(node.module or "", node.level):
                fitted.module, fitted.level = spelling.module or None, spelling.level
                yield Replacement.of(node, ast.unparse(fitted))


def refuse_clash(route: Route, new: Scope, need: Need) -> None:
    """Refuse if the new module means something else by a name that the moved code needs."""
    wanted = [Binding(need.name, new, node, alias=node.names[0]) for node in need.imports]
    for binding in new.bindings.get(need.name, []) if wanted or need.copied else ():
        is_a_package = isinstance(binding.node, ast.Import) and binding.alias and not binding.alias.asname
        if is_a_package and all(isinstance(node, ast.Import) and not node.names[0].asname for node in need.imports):
            continue
        is_copied = need.copied and ast.dump(binding.node) in ast.dump(need.copied)
        if not (is_copied or any(importing.is_same(route.files, binding, other) for other in wanted)):
            raise Refused(f"The moved code uses {need.name}, which means something else at {route.new}:{binding.line}.")
