"""What a function uses, each thing in its shortest useful form."""

import re
from collections.abc import Iterator
from textwrap import dedent

from indexer.languages.treesitter.file import Declaration, text_of
from indexer.languages.treesitter.resolve import Resolver
from indexer.source import indent_of, plain
from indexer.source.secrets import names_a_secret, without_secrets
from indexer.source.symbols import Snippet

_MOST_FIELDS = 8  # of a larger record, only those in use are shown
_LONGEST = {"type": 400, "constant": 120, "attribute": 120}


def context(resolver: Resolver, target: Declaration) -> list[Snippet]:
    file, snippets, imports = target.file, list[Snippet](), list[Snippet]()
    if (owner := file.owner(target)) and owner.kind == "class":
        snippets.append(_snippet(owner))
    for node, meaning in resolver.uses(file, target.node):
        name = text_of(node)
        if name in file.imports and not resolver.local(file, node):
            imports.append(Snippet(file.path, name, "import", file.dialect.spell(file, file.imports[name])))
        if isinstance(meaning, Declaration) and meaning.name and not _is_inside(meaning, target):
            snippets += shown(meaning, is_built=bool(node.parent and node.parent.type == "new_expression"))
            # What a callee returns is at hand in the function too, though it may never be named there.
            results = resolver.leads(meaning.file, meaning.hints) if meaning.kind != "class" else ()
            snippets += [_snippet(r) for r in results if isinstance(r, Declaration) and r.kind == "type"]
    return list(dict.fromkeys([*snippets, *imports]))


def shown(declaration: Declaration, is_built: bool = True) -> Iterator[Snippet]:
    """Show a function with its overloads, or a class or record with its fields."""
    file = declaration.file
    yield from (_snippet(d) for d in file.declarations if d.name == declaration.name and d.kind == "overload")
    yield _snippet(declaration)
    if declaration.kind == "class":
        members = [member for member in file.members(declaration) if file.owner(member)]
        public = [m for m in members if m.kind == "attribute" and not re.match("private |protected |#", m.signature)]
        yield from map(_snippet, public if len(public) <= _MOST_FIELDS else ())
        yield from (_snippet(m) for m in members if is_built and m.short_name == "constructor")


def _is_inside(declaration: Declaration, target: Declaration) -> bool:
    return declaration.file.path == target.file.path and target.start <= declaration.start < target.end


def _snippet(declaration: Declaration) -> Snippet:
    file, owner = declaration.file, declaration.file.owner(declaration)
    header = _snippet(owner) if owner and owner.kind == "class" else None
    return Snippet(file.path, declaration.name, declaration.kind, _text(declaration), header, declaration.start)


def _text(declaration: Declaration) -> str:
    text = declaration.signature
    if declaration.kind == "type":  # its line breaks may separate its members
        file = declaration.file
        text = dedent(indent_of(file.margin(declaration.start)) + plain(file.bare(declaration.outer, declaration.end)))
    if declaration.kind in ("constant", "attribute") and names_a_secret(declaration.short_name) and "=" in text:
        text = f"{text.partition('=')[0]}= ..."
    text = without_secrets(text.strip().removeprefix("export ").removeprefix("default "))
    if len(text) > (most := _LONGEST.get(declaration.kind, 1000)):
        text = f"{text[:most].rpartition(' ')[0]} ..."
    return f"{text} {{" if declaration.kind == "class" else text
