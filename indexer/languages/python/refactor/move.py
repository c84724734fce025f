"""Move definitions from one module to another."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from indexer.errors import Refused
from indexer.languages.python import embedded, syntax
from indexer.languages.python.refactor import cutting, following, importing, pasting, state
from indexer.languages.python.refactor.cycles import loaded_by, way_back
from indexer.languages.python.refactor.files import replaced
from indexer.languages.python.refactor.following import Access
from indexer.languages.python.refactor.importing import Spelling
from indexer.languages.python.refactor.needs import Need, global_uses, inner_imports_respelt, need_of, refuse_clash
from indexer.languages.python.refactor.route import Route
from indexer.languages.python.scopes import Scope
from indexer.source import ending_of


@dataclass
class Move:
    route: Route
    names: Sequence[str]
    users_of: Callable[[Collection[str]], Sequence[str]]  # the modules and pages that may use these names of the old
    is_star_imported: bool
    is_test: Callable[[str], bool]
    notes: list[str] = field(default_factory=list)
    patches_left: list[Access] = field(default_factory=list)  # that no longer reach the moved code

    def __post_init__(self) -> None:
        self._files, self._old = self.route.files, self.route.files.module(self.route.old)
        self._moved = self._extents(self._old)
        staying = [range(node.lineno, (node.end_lineno or 0) + 1) for node in self._old.body if self._stays(node)]
        self._used_by_staying = {node.id for node in global_uses(self._old, staying)}
        self._used = {node.id for node in global_uses(self._old, self._moved)}
        self._needs = dict[str, Need]()

    def make(self) -> None:
        """Rewrite the route's files. Raises Refused."""
        route, files = self.route, self._files
        self._find_needs()
        self._refuse_clashes()
        users = list(dict.fromkeys([route.old, route.new, *self.users_of([*self.names, *self._needs])]))
        loaded = {path: loaded_by(files.modules, path) for path in users if path.endswith(".py")}
        was_in_a_cycle = {path for path in loaded if way_back(files.modules, path, path)}
        exported = [name for name in self.names if self._stays_exported(name)]
        leaving = self._leaving(exported)
        self._refuse_split_state(users, leaving)
        self._follow(users, leaving, exported)
        self._transfer()
        self._mend_the_old(exported, leaving)
        self._mend_doctests()
        self._refuse_cycles(loaded, was_in_a_cycle)

    def _extents(self, old: Scope) -> list[range]:
        found = (cutting.extent(*pair) for name in self.names for pair in cutting.statements_of(old, name))
        return sorted(found, key=lambda lines: lines.start)

    def _stays(self, node: ast.stmt) -> bool:
        return not any(node.lineno in lines for lines in self._moved)

    def _find_needs(self) -> None:
        pending = sorted(self._used.difference(self.names))
        for name in pending:
            if name not in self._needs and (need := need_of(self.route, self._old, name)):
                self._needs[name] = need
                if need.copied:
                    node = self._old.bindings[name][0].node
                    lines = range(getattr(node, "lineno", 0), getattr(node, "end_lineno", 0) + 1)
                    pending += sorted({use.id for use in global_uses(self._old, [lines])}.difference(self.names))
                    self.notes += [f"{self.route.new} has a {name} of its own."] if "__name__" in need.copied else []
        is_same_folder = PurePosixPath(self.route.old).parent == PurePosixPath(self.route.new).parent
        for name in sorted(self._used & {"__file__", "__name__", "__package__", "__doc__", "__spec__", "globals"}):
            if name in ("globals", "__doc__") or (name != "__name__" and not is_same_folder):
                raise Refused(f"The moved code uses {name}, which is another thing in {self.route.new}.")
            if name != "__package__":
                self.notes.append(f"The moved code uses {name}, which now has another value.")

    def _refuse_clashes(self) -> None:
        route, new = self.route, self._files.module(self.route.new)
        own_imports = {(b.line, b.name) for b in following.imports_from_old(route, route.new, self.names)}
        unbound = {node.id for node in global_uses(new, [range(len(new.source.lines) + 1)])} - new.bindings.keys()
        for name in self.names:
            for binding in new.bindings.get(name, ()):
                meanings = self._files.resolver.follow(binding)
                is_ours = bool(meanings) and all(meaning in self._old.bindings[name] for meaning in meanings)
                if (binding.line, name) not in own_imports and not is_ours:
                    raise Refused(f"{name} already means something else at {route.new}:{binding.line}.")
            if route.new.endswith("__init__.py") and self._files.modules.submodule(new, name):
                raise Refused(f"{name} is already the name of a module in the package of {route.new}.")
        for name in sorted(unbound.intersection([*self.names, *self._needs])):
            if "*" not in new.bindings or not self._files.resolver.starred(new, name):
                raise Refused(f"{route.new} already uses {name} for a built-in, or a name from a star import.")
        for name in sorted((self._used - self._needs.keys()).difference(self.names) & new.bindings.keys()):
            raise Refused(f"The moved code uses the built-in {name}, which {route.new} gives another meaning.")
        for need in self._needs.values():
            refuse_clash(route, new, need)

    def _stays_exported(self, name: str) -> bool:
        """Tell whether the old module must go on offering a name, though it may not use it."""
        is_listed = bool(cutting.export_of(self._old, name))
        is_public = is_listed or not name.startswith("_")
        if self.route.old.endswith("__init__.py") and is_public:
            return True
        if self.is_star_imported and (is_listed or (is_public and "__all__" not in self._old.bindings)):
            return True
        # A decorator may register it, and whoever relies on that imports the old module.
        nodes = [node for node, _ in self._old.named(name) if isinstance(node, syntax.Definition)]
        decorators = {decorator for node in nodes for decorator in syntax.decorators(node)}
        return not (decorators <= syntax.PLAIN_DECORATORS or self.is_test(self.route.old))

    def _leaving(self, exported: Collection[str]) -> set[str]:
        """List the names that the old module will no longer have: what moves, and imports that only that used."""
        leaving = {*self.names} - self._used_by_staying - {*exported}
        for name, need in self._needs.items():
            if need.is_from_old or name in self._used_by_staying or cutting.export_of(self._old, name):
                continue
            bindings = self._old.bindings.get(name, [])
            is_own = any(binding.alias and self._files.resolver.origin(binding) for binding in bindings)
            is_passed_on = any(binding.alias and binding.alias.asname == binding.alias.name for binding in bindings)
            is_public = self.route.old.endswith("__init__.py") and is_own
            if bindings and not (is_passed_on or is_public or self._is_taken_by_a_star(name)):
                leaving.add(name)
        return leaving

    def _is_taken_by_a_star(self, name: str) -> bool:
        for path in self.users_of([name]) if self.is_star_imported else ():
            module = self._files.module(path)
            if "*" in module.bindings and name not in module.bindings and name in importing.names_used(module):
                return True
        return False

    def _refuse_split_state(self, users: Sequence[str], leaving: Collection[str]) -> None:
        shared = {name for name in self.names if name in self._used_by_staying}
        shared |= {name for name, need in self._needs.items() if need.is_from_old}
        state.refuse_split_globals(self._old, self._moved, self.names, shared)
        shared |= {name for name in self.names if name not in leaving and name in self._used}
        for path in (path for path in users if path.endswith(".py") and not self.is_test(path)):
            state.refuse_split_by_others(following.accesses(self.route, path, shared), shared)

    def _follow(self, users: Sequence[str], leaving: set[str], exported: Collection[str]) -> None:
        route, names = self.route, {*self.names, *self._needs}
        # Those who go through a package have its interface, and not the place of a definition, in mind.
        unchanged = set(exported if route.old.endswith("__init__.py") else ())
        patched = {a.name for path in users for a in following.accesses(route, path, names - leaving) if a.rebinds}
        moving = leaving | ({*self.names} - unchanged)
        for path in users:
            followed = []
            for access in following.accesses(route, path, names):
                is_at_home = path == route.new and access.name in self.names
                if access.name in moving - patched or is_at_home or self._is_for_the_moved(access):
                    followed.append(access)
                elif access.rebinds and access.name in self._used:
                    self.patches_left.append(access)
            if followed:
                following.follow_accesses(route, path, followed)
            wanted = moving | {*self.names} if path == route.new else moving
            following.follow_imports(route, path, wanted - (self._needs.keys() if path == route.new else set()))

    def _is_for_the_moved(self, access: Access) -> bool:
        """Tell whether a patch of a name that both modules will have is meant for the moved code. The tests judge."""
        if not (access.rebinds and access.name in self._used):
            return False
        body = access.scope.module.body
        around = [
            node for top in body for node in (top, *getattr(top, "body", ())) if isinstance(node, syntax.FunctionNode)
        ]
        lines = access.scope.source.lines
        spans = [span for node in around if (span := syntax.span(node, lines))[0] <= access.node.lineno <= span[1]]
        words = set(re.findall(r"\w+", "".join(access.scope.source.between(*span) for span in spans)))
        return access.name not in self._used_by_staying or not words.isdisjoint({*self.names} - {access.name})

    def _transfer(self) -> None:
        route, files = self.route, self._files
        old = files.module(route.old)
        files.put(replaced(old.source, inner_imports_respelt(route, old, self._extents(old))))
        old, new = files.module(route.old), files.module(route.new)
        newline = new.source.newline if new.source.text else old.source.newline
        if not new.source.text and not route.new.endswith("__init__.py"):
            files.put(pasting.opening_like(old.source, new.source))
        for name in self.names:  # by way of a package, say
            while own := next(
                (b for b in importing.all_imports(files.module(route.new)) if b.name == name and not b.scope.parent),
                None,
            ):
                importing.remove(files, own)
        copied = [need.copied for name, need in self._needs.items() if need.copied and name not in new.bindings]
        nodes = [node for name in self.names for node, _ in old.named(name)]
        uses = {name for node in nodes for name in pasting.used_on_load(node)}
        files.put(
            pasting.pasted(
                files.module(route.new), "".join(_with_gaps(old, self._extents(old))), self.names, uses, newline
            )
        )
        if copied:
            names = [name for name, need in self._needs.items() if need.copied in copied]
            files.put(pasting.pasted(files.module(route.new), "".join(copied), names, self._needs, newline))
        has_annotations = any(
            getattr(n, "annotation", None) or getattr(n, "returns", None) for node in nodes for n in ast.walk(node)
        )
        if "annotations" in old.bindings and (has_annotations or not new.source.text):
            importing.add(files, route.new, Spelling("__future__").import_of("annotations"))
        for need in self._needs.values():
            for node in need.imports:
                importing.add(files, route.new, node, need.is_for_types)
        files.put(cutting.without_definitions(old, self.names))

    def _mend_the_old(self, exported: Collection[str], leaving: Collection[str]) -> None:
        route, files = self.route, self._files
        spelling = route.in_the_style_of(self._old, route.new, route.old)
        for name in self.names:
            is_listed = bool(cutting.export_of(self._old, name))
            if is_listed:
                files.put(cutting.with_export(files.module(route.new), name))
            if name not in exported:
                files.put(cutting.without_export(files.module(route.old), name))
            if name in exported or name in self._used_by_staying:
                is_only_passed_on = name not in self._used_by_staying and not is_listed
                self._import_into_the_old(spelling.import_of(name, name if is_only_passed_on else None))
                self.notes += [f"{route.old} still offers {name}, which it imports."] if name in exported else []
        copies = [name for name in leaving if name in self._needs and self._needs[name].copied]
        files.put(cutting.without_definitions(files.module(route.old), copies))
        importing.remove_unused(files, route.old, sorted(leaving))

    def _import_into_the_old(self, node: ast.ImportFrom) -> None:
        old = self._files.module(self.route.old)
        if any(
            statement is not syntax.docstring(old.node) for statement in old.body if isinstance(old.node, ast.Module)
        ):
            importing.add(self._files, self.route.old, node)
        else:
            above = old.source.text.rstrip("\r\n") + old.source.newline * 2 if old.source.text.strip() else ""
            self._files.put(
                old.source.with_lines(1, len(old.source.lines), above + ast.unparse(node) + old.source.newline)
            )

    def _mend_doctests(self) -> None:
        """Have each doctest of the two modules import what it used to find around it."""
        route = self.route
        for path in (route.old, route.new):
            module, edits = self._files.module(path), []
            for doctest in embedded.doctests_in(module):
                for name in sorted(importing.names_used(doctest) & self._old.bindings.keys()):
                    if not doctest.lookup(name):
                        home = route.new if name in self.names else route.old
                        binding = self._old.bindings[name][-1]
                        is_absolute = binding.alias and not getattr(binding.node, "level", 0)
                        need = need_of(route, self._old, name) if is_absolute else None
                        node = (
                            need.imports[0] if need and need.imports else Spelling(route.dotted(home)).import_of(name)
                        )
                        edits.append(importing.inserted_before(module.source, doctest.body[0], node))
            self._files.put(replaced(module.source, edits))

    def _refuse_cycles(self, loaded: dict[str, set[str]], was_in_a_cycle: set[str]) -> None:
        """Refuse a new cycle. Where there was one already, only loading the modules tells whether it still works."""
        route, modules = self.route, self._files.modules
        was_mutual = route.old in loaded[route.new] and route.new in loaded[route.old]
        if not was_mutual and route.old in loaded_by(modules, route.new) and route.new in loaded_by(modules, route.old):
            raise Refused(f"{route.old} and {route.new} would import each other, in a cycle. {self._way_out()}")
        if route.old in was_in_a_cycle:
            was_in_a_cycle.add(route.new)
        for path in loaded.keys() - was_in_a_cycle:
            for added in sorted(loaded_by(modules, path) - loaded[path]):
                if chain := way_back(modules, added, path):
                    cycle = " -> ".join([path, *chain])
                    raise Refused(f"The move would make an import cycle: {cycle}. {self._way_out()}")

    def _way_out(self) -> str:
        """Name all that would have to move, so that nothing is needed of the old module."""
        names = list(self.names)
        for name in names:
            lines = [cutting.extent(node, scope) for node, scope in self._old.named(name) if node in scope.body]
            for use in global_uses(self._old, lines):
                if use.id not in names and (need := need_of(self.route, self._old, use.id)) and need.is_from_old:
                    names.append(use.id)
        if not (more := names[len(self.names) :]):
            return "Choose another module."
        if not all(list(self._old.named(name)) for name in more):
            return f"The moved code needs {', '.join(more)}, not all of which can move."
        command = " ".join(["caveman move", *(f"{self.route.old}::{name}" for name in names), self.route.new])
        return f"The moved code needs {', '.join(more)}. To move all: {command}"


def _with_gaps(old: Scope, extents: Sequence[range]) -> Iterator[str]:
    """Yield the text of each definition. Neighbours keep the gap that they had."""
    source = old.source
    for number, lines in enumerate(extents):
        if number:
            gap = source.between(extents[number - 1].stop, lines.start - 1)
            yield source.newline * 2 if gap.strip() else gap
        text = source.between(lines[0], lines[-1])
        yield text if ending_of(text) else text + source.newline
