"""Give a definition another name wherever its name is known to mean it. No other byte moves."""

import ast
import builtins
import keyword
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NoReturn

from indexer.errors import SourceError
from indexer.languages.python.refactor.cutting import exports_of
from indexer.languages.python.refactor.files import Placed, Position, Replacement, end_of, replaced, start_of
from indexer.languages.python.references import Reference, ReferenceFinder
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Scope
from indexer.source import Source

# Constants, then classes, then the rest, as isort has it; or by the alphabet.
_ORDERS: Sequence[Callable[[str], tuple[bool, bool, str]]] = (
    lambda text: (not text.isupper(), not text.strip("\"'_")[:1].isupper(), text.lower()),
    lambda text: (False, False, text),
    lambda text: (False, False, text.lower()),
)
_MANGLED = re.compile(r"_[^\W_]\w*__\w+")  # what `__name` turns into inside a class


def renamed(references: Sequence[Reference], old: str, new: str) -> list[tuple[Source, str]]:
    """List each file that changes, with its new text."""
    if use := next((reference for reference in references if reference.role == "ambiguous"), None):
        raise SourceError(f"At {use.path}:{use.line}, '{old}' may also mean something else. Rename it by hand.")
    places: dict[str, set[tuple[int, int]]] = {}
    for reference in references:
        if reference.is_followed and reference.column is not None:
            _refuse_clash(reference, reference.column, new)
            places.setdefault(reference.path, set()).add((reference.line, reference.column))
    modules = {reference.path: reference.scope.module for reference in references}
    return [(modules[path].source, _with_name(modules[path], columns, old, new)) for path, columns in places.items()]


def refuse_special_names(references: Sequence[Reference], old: str, new: str) -> None:
    if not new.isidentifier() or keyword.iskeyword(new) or unicodedata.normalize("NFKC", new) != new:
        raise SourceError(f"'{new}' cannot be the name of a definition.")
    is_in_a_class = any(reference.scope.enclosing_class for reference in references)
    for name in (old, new):
        if name.startswith("__") and (is_in_a_class or name.endswith("__")):
            raise SourceError(f"Python gives '{name}', which starts with __, a meaning of its own. Rename it by hand.")
        if _MANGLED.fullmatch(name):
            raise SourceError(f"A class may reach '{name}' by a private name that starts with __. Rename it by hand.")


def refuse_clash_in_classes(finder: ReferenceFinder, subclasses: Iterable[Scope], new: str) -> None:
    """Refuse a name that is taken in the method's class, its bases, its subclasses or their mixins."""
    old = finder.function.short_name
    for cls in dict.fromkeys(cls for subclass in subclasses for cls in finder.resolver.mro(subclass)):
        for binding in (*cls.own(new), *cls.attributes.get(new, ())):
            _taken(new, cls.source.path, binding.line)
        if not finder.is_home_or_subclass(cls):
            for binding in (*cls.own(old), *cls.attributes.get(old, ())):
                where = f"{cls.source.path}:{binding.line}"
                advice = "Start from there." if cls in finder.resolver.mro(finder.home) else "Rename both by hand."
                raise SourceError(f"'{old}' overrides or stands in for {cls.name}.{old} at {where}. {advice}")
        for node, scope in cls.walk():
            match node:
                case ast.Name(word) if word == new and scope is cls and cls.own(old):
                    _taken(new, cls.source.path, node.lineno)
                case ast.Attribute(ast.Name("self" | "cls"), word) if word == new:
                    _taken(new, cls.source.path, node.lineno)


def refuse_clash_in_modules(
    finder: ReferenceFinder, references: Sequence[Reference], star_importers: Iterable[Scope], new: str
) -> None:
    """Refuse a name that is taken in a module. A star import brings it into some that never wrote the old one."""
    resolver, old = finder.resolver, finder.function.short_name
    holders = {r.scope for r in references if r.role in ("definition", "link", "use") and old in r.scope.bindings}
    holders = {scope for scope in holders if not scope.parent}
    for holder in holders:
        if module := resolver.modules.submodule(holder, new):
            _taken(new, module.source.path, 1)
        if resolver.starred(holder, new):
            _taken(new, holder.source.path, holder.bindings["*"][0].line)
    is_listed = all("__all__" in holder.bindings for holder in holders)
    for module in star_importers:
        star_line, has_old = module.bindings["*"][0].line, bool(resolver.starred(module, old))
        if holders.isdisjoint(_star_origins(resolver, module)) or (is_listed and not has_old):
            continue
        if resolver.member(module, new):
            _taken(new, module.source.path, star_line)
        for node, scope in module.walk():
            if isinstance(node, ast.Name) and node.id == new and not scope.lookup(new):
                _taken(new, module.source.path, node.lineno)
        is_exported = is_listed and all("__all__" in origin.bindings for origin in _star_origins(resolver, module))
        is_used_elsewhere = any(reference.scope.module not in holders for reference in references)
        if has_old and new.startswith("_") and not is_exported and is_used_elsewhere:
            raise SourceError(f"The star import at {module.source.path}:{star_line} would not bring '{new}'.")


def _star_origins(resolver: Resolver, module: Scope) -> list[Scope]:
    reached = [module]
    for importer in reached:
        origins = {resolver.origin(star) for star in importer.bindings.get("*", ())}
        reached += [origin for origin in origins if origin and origin not in reached]
    return reached[1:]


def _refuse_clash(reference: Reference, column: int, new: str) -> None:
    scope = reference.scope
    is_attribute = scope.source.lines[reference.line - 1].encode()[:column].endswith(b".")
    is_member = scope.is_class and reference.role in ("definition", "override")
    if is_attribute or is_member or reference.role in ("label", "unique"):
        return  # it is looked up where it is defined or imported, and that place is checked
    may_come_from_outside = hasattr(builtins, new) or "*" in scope.module.bindings
    if scope.lookup(new) or (may_come_from_outside and re.search(rf"(?<![.\w]){new}\b", scope.source.text)):
        _taken(new, reference.path, reference.line)


def _taken(name: str, path: str, line: int) -> NoReturn:
    raise SourceError(f"'{name}' already means something else at {path}:{line}.")


def _with_name(module: Scope, places: set[Position], old: str, new: str) -> str:
    edits = {at: Replacement(at, (at[0], at[1] + len(old.encode())), new) for at in places}
    imports = (node.names for node in ast.walk(module.node) if isinstance(node, ast.ImportFrom))
    lists: list[Sequence[Placed]] = [*imports, *(listed.elts for listed in exports_of(module))]
    for items in lists:
        own = [at for at in places if items and start_of(items[0]) <= at < end_of(items[-1])]
        if own and (in_order := _in_order_again(module.source, items, old, new)):
            edits = {at: edit for at, edit in edits.items() if at not in own} | {edit.start: edit for edit in in_order}
    return replaced(module.source, edits.values()).text


def _in_order_again(source: Source, items: Sequence[Placed], old: str, new: str) -> list[Replacement]:
    """Rename within a list of names that is sorted, and keep it so. One with comments keeps its order."""
    if any(item.lineno != item.end_lineno for item in items) or "#" in source.between(
        items[0].lineno, items[-1].lineno
    ):
        return []
    was = [source.lines[item.lineno - 1].encode()[item.col_offset : item.end_col_offset].decode() for item in items]
    now = [re.sub(rf"""^(["']?){old}\b( as {old}$)?""", lambda found: found[0].replace(old, new), text) for text in was]
    key = next((key for key in _ORDERS if sorted(was, key=key) == was), None)
    return [Replacement.of(*pair) for pair in zip(items, sorted(now, key=key), strict=True)] if key else []
