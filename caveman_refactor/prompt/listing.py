"""Snippets and signatures, laid out for a request."""

from collections.abc import Sequence
from textwrap import indent, shorten

from indexer.codebase import Codebase
from indexer.index.testing import is_test
from indexer.source import Source
from indexer.source.secrets import without_secrets
from indexer.source.symbols import Snippet, Symbol

_LONGEST_SIGNATURE = 130


def listing(snippets: Sequence[Snippet]) -> str:
    """Lay out the short forms: imports, constants, functions, and each class with its members, the target's last."""
    whole = {(snippet.path, snippet.name) for snippet in snippets if snippet.is_whole}
    members: dict[Snippet, list[Snippet]] = {}
    for snippet in snippets:
        if snippet.kind == "import" or (snippet.path, snippet.name) not in whole:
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


def excerpt(codebase: Codebase, source: Source, snippets: Sequence[Snippet]) -> str:
    """Lay out whole definitions of one file as they stand there, under its name and the heads of their classes."""
    language, symbols = codebase.language(source.path), codebase.symbols(source)
    opening, closing = (":", "") if language.fence == "python" else (" {", "\n}")
    by_class: dict[Symbol | Snippet, list[str]] = {}
    for snippet in sorted(snippets, key=lambda snippet: snippet.line):
        around = [s for s in symbols if s.kind == "class" and s.first_line < snippet.line <= s.last_line]
        by_class.setdefault(around[-1] if around else snippet, []).append(snippet.text)
    pieces = []
    for holder, texts in by_class.items():
        body = "\n\n".join(texts)
        pieces.append(f"{holder.signature}{opening}\n{body}{closing}" if isinstance(holder, Symbol) else body)
    return "\n".join([f"{language.comment_marks[0]} {_label(codebase, source.path)}", "\n\n".join(pieces)])


def signatures(codebase: Codebase, symbols: Sequence[Symbol]) -> str:
    """List definitions under the name by which their file is imported, each in one short line."""
    by_file: dict[str, list[str]] = {}
    for symbol in symbols:
        signature = symbol.signature if symbol.is_listed else symbol.short_name
        line = f"{symbol.owner}: {signature}" if symbol.owner not in signature else signature
        by_file.setdefault(codebase.language(symbol.path).module_name(symbol.path) or symbol.path, []).append(
            shorten(without_secrets(line), _LONGEST_SIGNATURE, placeholder=" ...")
        )
    return "\n".join("\n  ".join([module, *lines]) for module, lines in by_file.items())


def _label(codebase: Codebase, path: str) -> str:
    """Name a file, with what to import if its path does not say so."""
    module = "" if is_test(path) else codebase.language(path).module_name(path)
    is_plain = module in ("", path.rpartition(".")[0].replace("/", "."))
    return path if is_plain else f"{path} (import {module})"
