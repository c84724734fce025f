"""Refuse an import that closes a cycle of modules, unless none of them needs another while it loads."""

from collections.abc import Iterator
from contextlib import suppress

from indexer.errors import SourceError, UnusableCode
from indexer.languages.treesitter.file import File, Import, parse
from indexer.languages.treesitter.resolve import Resolver
from indexer.languages.treesitter.statements import describe, statements_in


def refuse_new_cycle(resolver: Resolver, home: File, wanted: Import) -> None:
    if wanted.is_type or not home.dialect.nodes.loads_in_order:
        return
    cycle = _cycle(resolver, home, wanted)
    for file in cycle.values():
        names = {found.name for found, path in _links(file) if path in cycle}
        statements = (describe(found, resolver) for found in statements_in(file, file.root))
        # `require` hands over what a half-loaded module has exported so far, and nothing later.
        is_required = "require(" in file.source.text and bool(names)
        if is_required or any(s.role != "import" and s.uses_on_load & names for s in statements):
            raise UnusableCode(
                f"Importing {wanted.name} closes a cycle through {file.path}, which could then fail to load. "
                "Do without it, or take it as a parameter."
            )


def _cycle(resolver: Resolver, home: File, wanted: Import) -> dict[str, File]:
    """List the files that the new import leads to, and from which an import leads back."""
    files, pending = {}, list(home.dialect.module(home.path, wanted.module))
    for path in pending:
        if path not in files and path != home.path:
            with suppress(SourceError):
                files[path] = parse(resolver.read(path), home.dialect)
                pending += [other for _, other in _links(files[path])]
    targets = {path: {other for _, other in _links(file)} for path, file in files.items()}
    cycle = {home.path: home}
    while more := {path: files[path] for path in files.keys() - cycle.keys() if targets[path] & cycle.keys()}:
        cycle |= more
    return cycle if len(cycle) > 1 else {}


def _links(file: File) -> Iterator[tuple[Import, str]]:
    for found in (*file.imports.values(), *file.dialect.exports(file)):
        if found.module and not found.is_type:
            yield from ((found, path) for path in file.dialect.module(file.path, found.module))
