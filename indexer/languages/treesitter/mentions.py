"""The full dotted names of what a file uses, as far as its imports tell."""

from collections.abc import Iterator

from tree_sitter import Node

from indexer.languages.treesitter.file import WHOLE_MODULE, File, field, text_of
from indexer.languages.treesitter.resolve import Resolver
from indexer.source.symbols import Mention


def mentions(resolver: Resolver, file: File, word: str) -> Iterator[Mention]:
    nodes = file.dialect.nodes
    for node in file.code():
        if node.type in nodes.members or (node.type in nodes.names and not resolver.is_member_name(node)):
            origin, line = _origin(resolver, file, node), file.line_at(node.start_byte)
            if origin.replace("/", ".").rpartition(".")[2] == word:
                yield Mention(line, origin)
            elif node.type in nodes.members and text_of(field(node, nodes.members[node.type][1])) == word:
                yield Mention(line, "")


def _origin(resolver: Resolver, file: File, node: Node | None) -> str:
    nodes, name = file.dialect.nodes, text_of(node)
    if node and node.type in nodes.members:
        owner, member = (field(node, part) for part in nodes.members[node.type])
        origin = _origin(resolver, file, owner)
        return origin and f"{origin}.{text_of(member)}"
    if not node or not node.type.endswith("identifier") or resolver.meaning(file, node):
        return ""  # the project's own, or a local
    if not (imported := file.imports.get(name)):
        return name
    module = imported.module.removeprefix("node:")
    return module if imported.original in (WHOLE_MODULE, "default") else f"{module}.{imported.original}"
