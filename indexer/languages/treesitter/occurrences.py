"""Where a word is written in code, by the syntax alone. What it means there is for a language server to say."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from tree_sitter import Node

from indexer.languages.treesitter.file import File, text_of, walk
from indexer.source import Source

_LINKS = ("import_specifier", "export_specifier")


@dataclass(frozen=True)
class Occurrence:
    line: int
    column: int  # in characters
    role: Literal["declaration", "link", "use"]  # a link only passes the name on


def occurrences(file: File, word: str) -> Iterator[Occurrence]:
    for node in _nodes(file, word):
        parent = node.parent or node
        is_named = parent.child_by_field_name("name") == node and not parent.type.startswith(
            ("jsx", "qualified", "gen")
        )
        is_named = is_named or (parent.type.endswith(("_spec", "_declaration")) and node.type != "type_identifier")
        role: Literal["declaration", "link", "use"] = (
            "link" if parent.type in _LINKS else "declaration" if is_named else "use"
        )
        yield Occurrence(file.line_at(node.start_byte), len(file.margin(node.start_byte)), role)


def without_link(file: File, word: str, link: Occurrence) -> Source:
    """Take one name out of an import or an export, and the statement with it if that has no other."""
    place = link.line, link.column
    name = next(n for n in _nodes(file, word) if (file.line_at(n.start_byte), len(file.margin(n.start_byte))) == place)
    specifier = name.parent or name
    group = specifier.parent or specifier
    assert group.parent
    specifiers = [node for node in group.named_children if node.type in _LINKS]
    statement = group.parent.parent if group.parent.type == "import_clause" else group.parent
    number = specifiers.index(specifier)
    if specifiers[number + 1 :]:
        start, end = specifier.start_byte, specifiers[number + 1].start_byte
    elif number:
        start, end = specifiers[number - 1].end_byte, specifier.end_byte
    elif group.prev_named_sibling and group.parent.type == "import_clause":  # a default import stays
        start, end = group.prev_named_sibling.end_byte, group.end_byte
    else:
        assert statement
        return file.source.without_lines(file.line_at(statement.start_byte), file.line_at(statement.end_byte - 1))
    return replace(file.source, text=file.text(0, start) + file.text(end))


def _nodes(file: File, word: str) -> Iterator[Node]:
    for node in walk(file.root):
        if "identifier" in node.type and not node.child_count and text_of(node) == word:
            yield node
