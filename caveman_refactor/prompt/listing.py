"""Snippets as one block of code."""

from collections.abc import Sequence
from textwrap import indent

from indexer.source.symbols import Snippet


def listing(snippets: Sequence[Snippet]) -> str:
    """Lay out imports, constants, functions, and then each class with its members, the function's own last."""
    whole = {(snippet.path, snippet.name) for snippet in snippets if snippet.is_whole}
    members: dict[Snippet, list[Snippet]] = {}
    for snippet in snippets:
        if snippet.is_whole or snippet.kind == "import" or (snippet.path, snippet.name) not in whole:
            inside = members.setdefault(snippet.owner or snippet, [])
            if snippet.owner:
                inside.append(snippet)
    order = {"import": 0, "constant": 1, "class": 3}
    classes = [snippet for snippet in members if snippet.kind == "class"]
    lines = []
    for top in sorted(members, key=lambda snippet: (order.get(snippet.kind, 2), snippet in classes[:1])):
        inside = sorted(members[top], key=lambda member: (member.kind != "attribute", member.line))
        lines.append(f"{top.text} ..." if top.text.endswith((":", "{")) and not inside else top.text)
        lines += [indent(member.text, "    ") for member in inside]
        if top.text.endswith("{"):
            lines[-1] += "\n}" if inside else " }"
    return "\n".join(lines)
