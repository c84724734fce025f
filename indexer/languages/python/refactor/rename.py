"""Give a definition another name wherever its name is known to mean it. No other byte moves."""

import ast
import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NoReturn

from indexer.errors import SourceError
from indexer.languages.python.references import Reference, ReferenceFinder
from indexer.languages.python.resolve import Resolver
from indexer.languages.python.scopes import Scope
from indexer.source import Source

_MANGLED = re.compile(r"_[^\W_]\w*__\w+")  # what `__name` turns into inside a class


def renamed(references: Sequence[Reference], old: str, new: str) -> list[tuple[Source, str]]:
    """List each file that changes, with its new text."""
    if use := next((reference for reference in references if reference.role == "ambiguous"), None):
        raise SourceError(f"At {use.path}:{use.line}, '{old}' may also mean something else. Rename it by hand.")
    sources = {reference.path: reference.scope.source for reference in references}
    places: dict[str, set[tuple[int, int]]] = {}
    for reference in references:
        if reference.is_followed and reference.column is not None:
            _refuse_clash(reference, reference.column, new)
            places.setdefault(reference.path, set()).add((reference.line, reference.column))
    return [(sources[path], _with_name(sources[path], columns, old, new)) for path, columns in places.items()]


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
                raise SourceError(f"'{old}' overrides or stands in for {cls.name}.{old} at {where}. Start from there.")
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


def _with_name(source: Source, places: set[tuple[int, int]], old: str, new: str) -> str:
    lines = [line.encode() for line in source.lines]
    for line, column in sorted(places, reverse=True):
        lines[line - 1] = lines[line - 1][:column] + new.encode() + lines[line - 1][column + len(old.encode()) :]
    return b"".join(lines).decode()
