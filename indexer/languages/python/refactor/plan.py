"""What a move means for the two modules: what the moved code needs, and which names the old one keeps."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from indexer.errors import Refused
from indexer.languages.python import syntax
from indexer.languages.python.refactor import cutting, importing
from indexer.languages.python.refactor.effects import registering_base
from indexer.languages.python.refactor.needs import Need, global_uses, need_of, refuse_clash
from indexer.languages.python.refactor.route import Route
from indexer.languages.python.scopes import Scope

_ABOUT_THE_MODULE = {"__file__", "__name__", "__package__", "__doc__", "__spec__", "globals"}


@dataclass
class Plan:
    route: Route
    old: Scope  # as it was before the move
    names: Sequence[str]
    users_of: Callable[[Collection[str]], Sequence[str]]  # the modules and pages that may use these names of the old
    is_star_imported: bool
    is_test: Callable[[str], bool]

    @cached_property
    def lines(self) -> list[range]:
        return cutting.extents(self.old, self.names)

    @cached_property
    def used_by_moved(self) -> set[str]:
        return self._used_in(self.lines)

    @cached_property
    def used_by_staying(self) -> set[str]:
        staying = (node for node in self.old.body if not any(node.lineno in lines for lines in self.lines))
        spans = {node: range(node.lineno, (node.end_lineno or 0) + 1) for node in staying}
        copies = self.copies(self.needs)
        used = self._used_in([lines for node, lines in spans.items() if node not in copies])
        staying_copies = [node for node in copies if not self._names_of(node) <= self.needs.keys() - used]
        return used | self._used_in([spans[node] for node in staying_copies])

    def _used_in(self, spans: Sequence[range]) -> set[str]:
        text = "".join(self.old.source.between(lines[0], lines[-1]) for lines in spans)
        in_comments = re.findall(r"\w+", " ".join(re.findall(r"#\s*type:(?!\s*ignore)(.*)", text)))
        return {node.id for node in global_uses(self.old, spans)} | (self.old.bindings.keys() & in_comments)

    def _names_of(self, statement: ast.stmt) -> set[str]:
        inside = set(syntax.statements([statement]))
        return {name for name, bindings in self.old.bindings.items() if any(b.node in inside for b in bindings)}

    @cached_property
    def needs(self) -> dict[str, Need]:
        needs, pending = {}, sorted(self.used_by_moved)
        for name in pending:
            if name not in needs and name not in self.names and (need := need_of(self.route, self.old, name)):
                needs[name] = need
                copied = [cutting.extent(need.copied, self.old)] if need.copied else []
                pending += sorted(self._used_in(copied))
        return needs

    @cached_property
    def users(self) -> list[str]:
        return list(dict.fromkeys([self.route.old, self.route.new, *self.users_of([*self.names, *self.needs])]))

    @cached_property
    def exported(self) -> list[str]:
        """The moved names that the old module must go on offering, though it may not use them."""
        return [name for name in self.names if self._is_offered(name) or self._may_be_registered(name)]

    @cached_property
    def leaving(self) -> set[str]:
        """The names that the old module will no longer have: what moves, and what only that needed."""
        needed = {name for name, need in self.needs.items() if not need.is_from_old and name in self.old.bindings}
        unused = {*self.names, *needed} - self.used_by_staying - {*self.exported}
        unused = {name for name in unused if name in self.names or not self._is_passed_on(name)}
        blocks = map(self._names_of, self.copies(unused))  # each goes only whole
        return unused.difference(*(names for names in blocks if not names <= unused))

    def copies(self, names: Collection[str]) -> list[ast.stmt]:
        """List the statements that are copied for the sake of these names."""
        copied = {need.copied for name, need in self.needs.items() if name in names}
        return [node for node in self.old.body if node in copied]

    def notes(self) -> Iterator[str]:
        for name in self.exported:
            yield f"{self.route.old} still offers {name}, which it imports."
        for name, need in self.needs.items():
            if need.copied and "(__name__)" in ast.unparse(need.copied):
                yield f"{self.route.new} has a {name} of its own."
        for name in sorted(self.used_by_moved & {"__file__", "__name__", "__spec__"}):
            yield f"The moved code uses {name}, which now has another value."

    def doubts(self) -> Iterator[str]:
        """Word, to follow "the edit", how the move may go wrong where no check looks."""
        route, new = self.route, self.route.files.module(self.route.new)
        package, is_in_one, _ = route.dotted(route.old.replace("__init__.py", "_.py")).partition(".")
        if is_in_one and route.dotted(route.new).partition(".")[0] != package and not self.is_test(route.old):
            yield f"moves code out of the package {package}, to {route.new}, which may not be installed with it"
        # Annotations that a class reads at run time would turn into strings.
        is_lazy, was_lazy = ("annotations" in module.bindings for module in (new, self.old))
        affected = self.moved_nodes if is_lazy else new.body
        fields = (inner for node in affected if isinstance(node, ast.ClassDef) for inner in node.body)
        if is_lazy != was_lazy and any(isinstance(field, ast.AnnAssign) for field in fields):
            yield f"puts a class with fields under `from __future__ import annotations`, in {self.route.new}"

    def refuse_other_meanings(self) -> None:
        """Refuse if a name would come to mean something else, to the moved code or to that of the new module."""
        route, new = self.route, self.route.files.module(self.route.new)
        is_same_folder = PurePosixPath(route.old).parent == PurePosixPath(route.new).parent
        for name in sorted(self.used_by_moved & _ABOUT_THE_MODULE):
            if name in ("globals", "__doc__") or (name != "__name__" and not is_same_folder):
                raise Refused(f"The moved code uses {name}, which is another thing in {route.new}.")
        for name in self.names:
            for binding in new.bindings.get(name, ()):
                meanings = route.files.resolver.follow(binding)
                if not meanings or not all(meaning in self.old.bindings[name] for meaning in meanings):
                    raise Refused(f"{name} already means something else at {route.new}:{binding.line}.")
            if route.new.endswith("__init__.py") and route.files.modules.submodule(new, name):
                raise Refused(f"{name} is already the name of a module in the package of {route.new}.")
        unbound = {node.id for node in global_uses(new, [range(len(new.source.lines) + 1)])} - new.bindings.keys()
        for name in sorted(unbound.intersection([*self.names, *self.needs])):
            if not route.files.resolver.starred(new, name):
                raise Refused(f"{route.new} already uses {name} for a built-in, or a name from a star import.")
        for name in sorted(self.used_by_moved.difference(self.needs, self.names) & new.bindings.keys()):
            raise Refused(f"The moved code uses the built-in {name}, which {route.new} gives another meaning.")
        for star in new.bindings.get("*", ()):
            for name in sorted(self.used_by_moved.difference(self.needs, self.names)):
                if route.files.resolver.starred(new, name) or not route.files.resolver.origin(star):
                    where = f"{route.new}:{star.line}"
                    raise Refused(
                        f"The moved code uses the built-in {name}, which the star import at {where} may replace."
                    )
        for need in self.needs.values():
            refuse_clash(route, new, need)

    def _is_offered(self, name: str) -> bool:
        """Tell whether a name is part of what a package or a star import gives."""
        is_listed = bool(cutting.export_of(self.old, name))
        is_public = is_listed or not name.startswith("_")
        if self.route.old.endswith("__init__.py"):
            return is_public
        return self.is_star_imported and (is_listed if "__all__" in self.old.bindings else is_public)

    def _may_be_registered(self, name: str) -> bool:
        """Tell whether a decorator or a base class may register it, for the sake of those who import the old module."""
        nodes = [node for node, _ in self.old.named(name) if isinstance(node, syntax.Definition)]
        decorators = {decorator for node in nodes for decorator in syntax.decorators(node)}
        is_plain = decorators <= syntax.PLAIN_DECORATORS and not registering_base(
            self.route.files.resolver, self.old, name
        )
        return not (is_plain or self.is_test(self.route.old))

    def _is_passed_on(self, name: str) -> bool:
        """Tell whether the old module imports a name for others too."""
        imported = [(binding, binding.alias) for binding in self.old.bindings[name] if binding.alias]
        if cutting.export_of(self.old, name) or any(alias.asname == alias.name for _, alias in imported):
            return True
        if self.route.old.endswith("__init__.py") and any(self.route.files.resolver.origin(b) for b, _ in imported):
            return True
        modules = map(self.route.files.module, self.users_of([name]) if self.is_star_imported else ())
        return any("*" in m.bindings and name not in m.bindings and name in importing.names_used(m) for m in modules)

    @property
    def moved_nodes(self) -> list[ast.stmt]:
        return [node for name in self.names for node, _ in self.old.named(name)]
