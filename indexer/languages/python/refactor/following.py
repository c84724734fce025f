"""Have the users of moved definitions follow them."""

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from indexer.languages.python import embedded, syntax
from indexer.languages.python.refactor import importing
from indexer.languages.python.refactor.files import Replacement, end_of, replaced
from indexer.languages.python.refactor.route import Route
from indexer.languages.python.references import BY_NAME, TAKES_AN_IMPORT_PATH
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.syntax import ImportNode

_SETS = re.compile(r"patch|object|setattr|delattr|spy")


@dataclass(frozen=True)
class Access:
    """A place that reaches a name through the old module: `old.name`, `getattr(old, "name")` or "pkg.old.name"."""

    name: str
    node: ast.expr  # the attribute, the call or the string
    owner: ast.expr | None  # the module, unless it is in the string
    scope: Scope
    rebinds: bool  # it assigns to the name, or patches it

    @property
    def place(self) -> str:
        return f"{self.scope.source.path}:{self.node.lineno}"


def accesses(route: Route, path: str, names: Collection[str]) -> Iterator[Access]:
    dotted = re.compile(rf"{re.escape(route.dotted(route.old))}[.:](\w+)((?:\.\w+)*)")
    taken_by = dict[ast.AST, str]()
    for node, scope in embedded.walk_all(route.files.module(path)):
        match node:
            case ast.Attribute(owner, name, context) if name in names and route.is_old(owner, scope):
                yield Access(name, node, owner, scope, not isinstance(context, ast.Load))
            case ast.Call(callee, [owner, ast.Constant(str(name)), *_]) if _is_by_name(callee, owner):
                if name in names and route.is_old(owner, scope):
                    yield Access(name, node, owner, scope, bool(_SETS.fullmatch(syntax.last_name(callee))))
            case ast.Call(callee, arguments, keywords):
                first = [*arguments, *(keyword.value for keyword in keywords if keyword.arg == "target")][:1]
                taken_by |= dict.fromkeys(first, syntax.last_name(callee))
            case ast.Constant(str(text)) if (found := dotted.fullmatch(text)) and found[1] in names:
                callee_name = taken_by.get(node, "")
                # With one dot it may as well be a file or an event, such as "app.log".
                if text.count(".") > 1 or ":" in text or TAKES_AN_IMPORT_PATH.fullmatch(callee_name):
                    yield Access(found[1], node, None, scope, bool(_SETS.fullmatch(callee_name)) and not found[2])


def _is_by_name(callee: ast.expr, owner: ast.expr) -> bool:
    return syntax.last_name(callee) in BY_NAME and not isinstance(owner, ast.Constant)


def follow_accesses(route: Route, path: str, found: Collection[Access]) -> None:
    """Point these places of one file at the new module, and import that as the file imported the old one."""
    files, source = route.files, route.files.source(path)
    edits, at_the_top, old_names = list[Replacement](), list[ImportNode](), set[str]()
    for access in found:
        node, owner = access.node, access.owner
        if not owner:
            literal = source.lines[node.lineno - 1].encode()[node.col_offset : end_of(node)[1]].decode()
            if node.lineno == node.end_lineno:
                edits.append(Replacement.of(node, literal.replace(route.dotted(route.old), route.dotted(route.new), 1)))
            continue
        binding = _import_behind(owner, access.scope)
        old_names.update([binding.name] if binding else [])
        if path == route.new and isinstance(node, ast.Attribute) and not _is_shadowed(access):
            edits.append(Replacement.of(node, access.name))
            continue
        expression, wanted = _way_to_the_new(route, access.scope, binding)
        edits.append(Replacement.of(owner, expression))
        if wanted and binding and isinstance(binding.node, ast.stmt) and not importing.is_plain(binding):
            edits.append(importing.inserted_before(source, binding.node, wanted))
        elif wanted:
            at_the_top.append(wanted)
    files.put(replaced(source, edits))
    for wanted in at_the_top:
        importing.add(files, path, wanted)
    if not path.endswith("__init__.py"):  # there, a module may be imported to be passed on
        importing.remove_unused(files, path, sorted(old_names))


def _is_shadowed(access: Access) -> bool:
    home = access.scope.home_of(access.name)
    return bool(home and home.parent)


def _import_behind(owner: ast.expr, scope: Scope) -> Binding | None:
    while isinstance(owner, ast.Attribute):
        owner = owner.value
    bindings = scope.lookup(owner.id, owner.lineno) if isinstance(owner, ast.Name) else []
    return next((binding for binding in reversed(bindings) if binding.alias), None)


def _way_to_the_new(route: Route, scope: Scope, like: Binding | None) -> tuple[str, ImportNode | None]:
    """Return an expression for the new module, and the import that it needs, if any."""
    dotted, path = route.dotted(route.new), scope.source.path
    package, _, stem = dotted.rpartition(".")
    is_spelt_out = like and like.alias and isinstance(like.node, ast.Import) and not like.alias.asname
    if like and is_spelt_out and dotted.startswith(f"{like.name}."):
        return dotted, ast.Import([ast.alias(dotted)])
    meanings = route.files.resolver.meanings(ast.Name(stem), scope)
    if meanings and all(isinstance(meaning, Scope) and meaning.source.path == route.new for meaning in meanings):
        return stem, None
    is_taken = stem in scope.module.bindings or any(_binds_or_reads(route, n, s, stem) for n, s in scope.module.walk())
    asname = f"{stem}_module" if is_taken or scope.lookup(stem) else None
    if not package:
        return asname or stem, ast.Import([ast.alias(stem, asname)])
    parent = "/".join([*importing.parts_of(route.new)[:-1], "__init__.py"])
    spelling = route.spelling(parent, path, is_relative=bool(like and getattr(like.node, "level", 0)))
    return asname or stem, spelling.import_of(stem, asname)


def _binds_or_reads(route: Route, node: ast.AST, scope: Scope, name: str) -> bool:
    is_named = getattr(node, "id", getattr(node, "arg", "")) == name and not isinstance(node, ast.keyword)
    return is_named and not any(isinstance(found, Scope) for found in route.files.resolver.meanings(node, scope))


def follow_imports(route: Route, path: str, names: Collection[str]) -> None:
    """Have each `from old import name` of a file name the new module. In that module itself, they go."""
    while binding := next(imports_from_old(route, path, names), None):
        if path == route.new and binding.alias and binding.name == binding.alias.name:
            importing.remove(route.files, binding)
        else:
            is_relative = bool(getattr(binding.node, "level", 0))
            importing.redirect(route.files, binding, route.spelling(route.new, path, is_relative))


def imports_from_old(route: Route, path: str, names: Collection[str]) -> Iterator[Binding]:
    for binding in importing.all_imports(route.files.module(path)):
        if isinstance(binding.node, ast.ImportFrom) and binding.alias and binding.alias.name in names:
            origin = route.files.resolver.origin(binding)
            if origin and origin.source.path == route.old:
                yield binding
