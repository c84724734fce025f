"""Take definitions out of the project: with their exports, their imports elsewhere, and the imports that they used."""

from collections.abc import Callable, Collection

from indexer.errors import Refused
from indexer.languages.python import embedded
from indexer.languages.python.refactor import cutting, importing
from indexer.languages.python.refactor.files import Files
from indexer.languages.python.scopes import Binding
from indexer.source import Source
from indexer.source.target import Target


def remove_links(files: Files, target: Target, paths: Collection[str]) -> None:
    """Remove the target from each `__all__` and import of these files."""

    def is_link(binding: Binding) -> bool:
        meanings = [meaning for meaning in files.resolver.follow(binding) if isinstance(meaning, Binding)]
        return any((meaning.scope.source.path, meaning.name) == (target.path, target.name) for meaning in meanings)

    # Found first, as one link may lead through another.
    links = {path: {b.name for b in importing.all_imports(files.module(path)) if is_link(b)} for path in sorted(paths)}
    for path, names in links.items():
        for other in importing.all_imports(files.module(path)):
            if other.name in names and not is_link(other):
                raise Refused(f"{path}:{other.line} imports something else as {other.name}. Give that another name.")
    for path, names in links.items():
        for name in names or [target.name]:
            files.put(cutting.without_export(files.module(path), name))
            while link := next((b for b in importing.all_imports(files.module(path)) if b.name == name), None):
                importing.remove(files, link)
        importing.remove_unused(files, path, ())


def remove_definitions(
    files: Files, path: str, names: Collection[str], is_wanted: Callable[[Source, str], bool]
) -> None:
    used_before = importing.names_used(files.module(path))
    files.put(cutting.without_definitions(files.module(path), names))
    module = files.module(path)
    in_doctests = {name for doctest in embedded.doctests_in(module) for name in importing.names_used(doctest)}
    orphans = sorted((used_before - importing.names_used(module) - in_doctests) & module.bindings.keys())
    importing.remove_unused(files, path, [name for name in orphans if not is_wanted(module.source, name)])
