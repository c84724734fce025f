"""A tree of JavaScript, TypeScript or Go without what formatters and import sorters may change."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import groupby

from tree_sitter import Node

from indexer.languages.meaning import Meaning
from indexer.languages.treesitter.file import File, field, text_of, walk

_Part = Node | str

_PUNCTUATION = {"comment", "(", ")", ",", ";", "\n", "\0"}
_STATEMENT_LISTS = {"program", "statement_block", "switch_case", "switch_default", "statement_list", "source_file"}
_BRACKETS = {"parenthesized_expression", "parenthesized_type"}
# These say nothing while they hold one thing, as in `(x) => x`, `func f() (int)` and `type A = | B`.
_WRAPPERS_OF_ONE = {
    *_BRACKETS,
    *("formal_parameters", "required_parameter", "parameter_list", "parameter_declaration"),
    *("union_type", "intersection_type"),
}
_MODIFIERS = {"declare", "accessibility_modifier", "static", "abstract", "override_modifier", "readonly"}  # any order
_NUMBERS = {"number", "int_literal", "float_literal", "imaginary_literal"}
_VERBATIM = {"interpreted_string_literal", "raw_string_literal", "rune_literal"}
_NAMED_BY_A_KEY = re.compile(r"pair(_pattern)?|method_definition|\w+_signature|\w*field_definition|enum_\w+")
# Prettier lays out what these tags hold as CSS, GraphQL, HTML, Markdown or a table of tests.
_EMBEDS = re.compile(r"(css|styled|keyframes|createGlobalStyle|gql|graphql|html|md|markdown)\b|.*\.each$")


def meaning_of(file: File) -> Meaning:
    """Flatten the tree. It does not recurse, as a long sum is a deep tree."""
    code = list(file.hidden)
    pending: list[_Part] = [file.root]
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            code.append(part)
        else:
            pending += reversed(_parts_of(part))
    comments = [text_of(node) for node in walk(file.root) if node.type == "comment"]
    return Meaning(code, comments)


def _parts_of(node: Node) -> list[_Part]:
    if node.type == "string":
        return [_string(node)]
    if node.type in _NUMBERS:
        return [_key(_number(node)) if _is_key(node) else f"number {_number(node)}"]
    if node.type == "property_identifier" and _is_key(node):
        return [_key(text_of(node))]
    if node.type == "regex_flags":
        return [f"flags {sorted(text_of(node))}"]
    if node.type == "template_string":
        return ["<template", *_template(node), ">"]
    if node.type == "jsx_element":
        return ["<jsx", *_jsx_children(node), ">"]
    if node.type in _VERBATIM or not (node.child_count or node.type in _STATEMENT_LISTS):
        return [f"token {_with_plain_newlines(text_of(node)).rstrip()}"]
    children = _children(node)
    if node.type in _WRAPPERS_OF_ONE and len(children) == 1:
        return children
    if node.type in ("for_clause", "statement_list"):
        return children
    return [f"<{node.type}", *children, ">"]


def _children(node: Node) -> list[_Part]:
    """List those that have a meaning."""
    if operator := _chaining_operator(node):
        return _operands(node, operator)
    if node.type in ("array", "array_pattern"):
        return _elements(node)
    if node.type == "for_statement" or (node.type == "for_clause" and field(node, "initializer", "update")):
        return [child for child in node.children if child.type != "comment"]  # semicolons say which part is which
    children: list[_Part] = [*sorted(text_of(child) for child in node.children if child.type in _MODIFIERS)]
    significant = (child for child in node.children if child.type not in _MODIFIERS and not _is_layout(child, node))
    for are_imports, run in groupby(significant, key=_is_import):
        if are_imports:
            entries = {entry for statement in run for entry in _imported(statement)}
            children.append(f"imports {sorted(entries)}")
        else:
            children += run
    return children


def _is_layout(child: Node, parent: Node) -> bool:
    if child.type == "empty_statement":
        return parent.type in _STATEMENT_LISTS
    is_optional_list = parent.type == "new_expression" and child.type == "arguments"
    if is_optional_list or (child.type == "parameter_list" and child == field(parent, "result")):
        return not _named(child)
    return child.type in _PUNCTUATION


def _named(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _chaining_operator(node: Node) -> str:
    """Name its operator, if `a && (b && c)` is the same as `a && b && c` with that."""
    if node.type in ("union_type", "intersection_type", "sequence_expression"):
        return node.type
    operator = text_of(field(node, "operator")) if node.type == "binary_expression" else ""
    return operator if operator in ("&&", "||", "??") else ""


def _operands(chain: Node, operator: str) -> list[_Part]:
    operands: list[_Part] = []
    pending = [chain]
    while pending:
        node = pending.pop()
        if _chaining_operator(node) == operator or (node.type in _BRACKETS and len(_named(node)) == 1):
            pending += reversed(_named(node))
        else:
            operands += [operator, node]
    return operands[1:]


def _elements(array: Node) -> list[_Part]:
    """List them with the holes, as in `[, second]`."""
    elements: list[_Part] = []
    previous = ""
    for child in array.children:
        if child.type == "," and previous in ("[", ","):
            elements.append("hole")
        elif child.is_named and child.type != "comment":
            elements.append(child)
        if child.type != "comment":
            previous = child.type
    return elements


def _is_import(node: Node) -> bool:
    if node.type == "export_statement":
        return bool(field(node, "source")) or any(child.type == "export_clause" for child in node.children)
    return node.type == "import_declaration" or (node.type == "import_statement" and bool(field(node, "source")))


def _imported(statement: Node) -> Iterator[str]:
    """Yield one entry for each thing that it loads, binds or passes on, however those are grouped."""
    if statement.type == "import_declaration":
        for spec in walk(statement):
            if spec.type == "import_spec":
                yield text_of(field(spec, "name")) + " " + text_of(field(spec, "path"))[1:-1]
        return
    origin = [statement.type]
    for child in statement.children:
        if child.type in ("string", "import_attribute"):
            origin += _tokens(child)
    yield repr(origin)
    is_for_types = any(child.type == "type" for child in statement.children)
    for node in walk(statement, lambda node: node.type != "import_attribute"):
        if node.type in ("import_specifier", "export_specifier"):
            is_type = is_for_types or any(child.type == "type" for child in node.children)
            yield repr([origin, is_type, text_of(field(node, "name")), text_of(field(node, "alias", "name"))])
        elif node.type == "*" or (node.type == "identifier" and node.parent and node.parent.type == "import_clause"):
            whole = node.parent if node.parent and node.parent.type.startswith("namespace_") else node
            yield repr([origin, is_for_types, _tokens(whole)])


def _tokens(top: Node) -> list[str]:
    leaves = (node for node in walk(top) if not node.child_count)
    return [text_of(leaf) for leaf in leaves if leaf.type not in (*_PUNCTUATION, "'", '"')]


def _is_key(node: Node) -> bool:
    parent = node.parent
    if not (parent and _NAMED_BY_A_KEY.fullmatch(parent.type)):
        return False
    return parent.type == "enum_body" or node == field(parent, "key", "name", "property")


def _key(name: str) -> str:
    """Spell `a`, `"a"` and `'a'` alike."""
    return f"key {name}"


def _string(node: Node) -> str:
    text = _with_plain_newlines(text_of(node)[1:-1])
    if node.parent and node.parent.type == "jsx_attribute":
        return "string " + text.replace("&quot;", '"').replace("&apos;", "'")
    text = re.sub(r"""\\(['"])|(\\.)""", lambda escape: escape[1] or escape[2], text)
    return _key(text) if _is_key(node) else f"string {text}"


def _number(node: Node) -> str:
    text = text_of(node).lower().replace("_", "")
    if re.fullmatch(r"0o?[0-7]+", text):
        return str(int(text, 8))
    if not re.fullmatch(r"[\d.]+(e[-+]?\d{1,3})?", text):
        return text
    digits = f"{Decimal(text):f}"
    value = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return f"{value} as a float" if node.type == "float_literal" else value


def _template(node: Node) -> Iterator[_Part]:
    is_tagged = node.parent and field(node.parent, "arguments") == node
    is_embedded = is_tagged and _EMBEDS.match(text_of(field(node.parent, "function")))
    for text, substitution in _between(node, "template_substitution"):
        text = re.sub(r"[\s;,]", "", text).replace("'", '"') if is_embedded else _with_plain_newlines(text)
        yield f"text {text}"
        if substitution:
            yield substitution


def _jsx_children(element: Node) -> Iterator[_Part]:
    """Yield its tags and children, with the text between them as it is rendered."""
    rendered = ""
    for text, child in _between(element, "jsx_(?!text).*"):
        lines = re.split(r"[ \t]*[\r\n][ \t\r\n]*", text)
        rendered += " ".join(line for line in lines if line)
        if child and re.fullmatch(r"""\{\s*(" "|' ')\s*\}""", text_of(child)):
            rendered += " "
        elif child:
            yield "text " + re.sub("[ \t]+", " ", rendered)
            yield child
            rendered = ""


def _between(node: Node, kinds: str) -> Iterator[tuple[str, Node | None]]:
    """Yield each child of these kinds with the text before it, and at last the text that is left."""
    data, start = bytes(node.text or b""), 0
    for child in node.children:
        if re.fullmatch(kinds, child.type):
            yield data[start : child.start_byte - node.start_byte].decode(), child
            start = child.end_byte - node.start_byte
    yield data[start:].decode(), None


def _with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n")
