"""Move definitions from one module to another. `move` tells the whole story."""

import ast
import re
from collections.abc import Iterator, Sequence

from indexer.languages.loading import LoadWatch
from indexer.languages.python import embedded, syntax
from indexer.languages.python.refactor import cutting, following, importing, pasting, state
from indexer.languages.python.refactor.files import replaced
from indexer.languages.python.refactor.following import Access
from indexer.languages.python.refactor.importing import Spelling
from indexer.languages.python.refactor.needs import inner_imports_respelt, need_of
from indexer.languages.python.refactor.plan import Plan
from indexer.languages.python.scopes import Scope
from indexer.languages.python.syntax import ImportNode
from indexer.source import ending_of


def move(plan: Plan, loads: LoadWatch) -> list[Access]:
    """Rewrite the files of the plan. Returns the patches that no longer reach the moved code. Raises Refused."""
    route = plan.route
    plan.refuse_other_meanings()
    state.refuse_split(plan)
    patches_left = _follow(plan)
    _paste(plan)
    _cut(plan)
    for path in (route.old, route.new):
        _mend_doctests(plan, route.files.module(path))
    needed = [name for name, need in plan.needs.items() if need.is_from_old and not need.is_for_types]
    loads.refuse_new_cycle(
        route.old, route.new, needed, can_come_along=all(list(plan.old.named(name)) for name in needed)
    )
    return patches_left


def _follow(plan: Plan) -> list[Access]:
    route, names, left = plan.route, {*plan.names, *plan.needs}, []
    # Those who go through a package have its interface in mind, and not the place of a definition.
    unchanged = set(plan.exported if route.old.endswith("__init__.py") else ())
    moving = plan.leaving | ({*plan.names} - unchanged)
    # Whoever reads a name through the old module must still see a patch that is made there.
    found = (access for path in plan.users for access in following.accesses(route, path, names - plan.leaving))
    patched = {access.name for access in found if access.rebinds}
    for path in plan.users:
        at_home, followed = set(plan.names if path == route.new else ()), []
        for access in following.accesses(route, path, names):
            if access.name in (moving - patched) | at_home or _is_for_the_moved(plan, access):
                followed.append(access)
            elif access.rebinds and access.name in plan.used_by_moved:
                left.append(access)
        if followed:
            following.follow_accesses(route, path, followed)
        following.follow_imports(route, path, at_home or moving)
    return left


def _is_for_the_moved(plan: Plan, access: Access) -> bool:
    """Tell whether a patch of a name that both modules will have is meant for the moved code. The tests judge."""
    if not (access.rebinds and access.name in plan.used_by_moved):
        return False
    module, words = access.scope.module, set[str]()
    for node in ast.walk(module.node):
        if isinstance(node, syntax.FunctionNode):
            first, last = syntax.span(node, module.source.lines)
            words.update(
                re.findall(r"\w+", module.source.between(first, last)) if first <= access.node.lineno <= last else ()
            )
    return access.name not in plan.used_by_staying or not words.isdisjoint({*plan.names} - {access.name})


def _paste(plan: Plan) -> None:
    """Put the definitions into the new module, with what they need."""
    route, files = plan.route, plan.route.files
    old, new = files.module(route.old), files.module(route.new)
    files.put(replaced(old.source, inner_imports_respelt(route, old, cutting.extents(old, plan.names))))
    old, is_new = files.module(route.old), not new.source.text
    newline = (old if is_new else new).source.newline
    if is_new and not route.new.endswith("__init__.py"):
        files.put(pasting.opening_like(old.source, new.source))
    for name in plan.names:  # it may have imported them by way of a package
        while bindings := files.module(route.new).bindings.get(name):
            importing.remove(files, bindings[0])
    code = "".join(_with_gaps(old, cutting.extents(old, plan.names)))
    uses = {name for node in plan.moved_nodes for name in pasting.used_on_load(node)}
    files.put(pasting.pasted(files.module(route.new), code, plan.names, uses, newline))
    if copies := plan.copies(lacking := plan.needs.keys() - new.bindings.keys()):
        texts = (plan.old.source.between(node.lineno, node.end_lineno or 0) for node in copies)
        names = [name for name in lacking if plan.needs[name].copied]
        files.put(pasting.pasted(files.module(route.new), plan.old.source.newline.join(texts), names, (), newline))
    if "annotations" in old.bindings and (is_new or any(map(_is_annotated, plan.moved_nodes))):
        importing.add(files, route.new, Spelling("__future__").import_of("annotations"))
    for need in plan.needs.values():
        for node in need.imports:
            importing.add(files, route.new, node, need.is_for_types)


def _is_annotated(top: ast.AST) -> bool:
    return any(getattr(node, "annotation", None) or getattr(node, "returns", None) for node in ast.walk(top))


def _with_gaps(old: Scope, extents: Sequence[range]) -> Iterator[str]:
    """Yield the text of each definition. Neighbours keep the gap that they had."""
    source = old.source
    for number, lines in enumerate(extents):
        if number:
            gap = source.between(extents[number - 1].stop, lines.start - 1)
            yield source.newline * 2 if gap.strip() else gap
        text = source.between(lines[0], lines[-1])
        yield text if ending_of(text) else text + source.newline


def _cut(plan: Plan) -> None:
    """Take the definitions out of the old module, which imports those that it still uses or offers."""
    route, files = plan.route, plan.route.files
    files.put(cutting.without_definitions(files.module(route.old), plan.names))
    for copy in plan.copies(plan.leaving):
        old = files.module(route.old)
        for node in [node for node in old.body if ast.dump(node) == ast.dump(copy)][:1]:
            files.put(cutting.without_statement(old.source, cutting.extent(node, old)))
    spelling = route.in_the_style_of(plan.old, route.new, route.old)
    for name in plan.names:
        if is_listed := bool(cutting.export_of(plan.old, name)):
            files.put(cutting.with_export(files.module(route.new), name))
        if name not in plan.exported:
            files.put(cutting.without_export(files.module(route.old), name))
        if name not in plan.leaving:
            is_only_passed_on = name not in plan.used_by_staying and not is_listed
            importing.add(files, route.old, spelling.import_of(name, name if is_only_passed_on else None))
    importing.remove_unused(files, route.old, sorted(plan.leaving))


def _mend_doctests(plan: Plan, module: Scope) -> None:
    """Have each doctest of a module import what it used to find around it."""
    edits = []
    for doctest in embedded.doctests_in(module):
        for name in sorted(importing.names_used(doctest) & plan.old.bindings.keys()):
            if not doctest.lookup(name):
                edits.append(importing.inserted_before(module.source, doctest.body[0], _absolute_import(plan, name)))
    plan.route.files.put(replaced(module.source, edits))


def _absolute_import(plan: Plan, name: str) -> ImportNode:
    route, binding = plan.route, plan.old.bindings[name][-1]
    need = need_of(route, plan.old, name) if binding.alias and not getattr(binding.node, "level", 0) else None
    if need and need.imports and not need.is_from_old:
        return need.imports[0]
    has_left = name in plan.names or name in plan.leaving
    return Spelling(route.dotted(route.new if has_left else route.old)).import_of(name)
