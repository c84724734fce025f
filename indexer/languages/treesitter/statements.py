"""What the splice needs to know of a statement that tree-sitter has read."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from indexer.languages.draft import Role, Statement, headline_of
from indexer.languages.treesitter.file import MEMBER_LISTS, Declaration, File, field, text_of, walk
from indexer.languages.treesitter.resolve import Resolver

_NO_STATEMENTS = ("comment", "decorator", "empty_statement", "expression_list")
_PREAMBLE = re.compile(r"""#!.*|package \w+|(["'])use [\w ]+\1;?""")
_ALTERS = re.compile(
    r"([\w$]+)(?:(?:\[[^\]\n]*\]|\.[\w$]+)*\s*[-+|?]*=(?![=>])|\.(?:push|unshift|set|add|delete|sort|register)\w*\()"
)
_SETS_FIELDS = re.compile(r"[(,]\s*(@.*\s)?(private|protected|public|readonly)\s")  # by a constructor's parameters
# What a formatter adds or takes away.
_LAYOUT = {"comment", ";", ",", "(", ")", "'", '"', "parenthesized_expression", "formal_parameters", "empty_statement"}


def statements_in(file: File, block: Node) -> Iterator[Declaration]:
    """Yield each statement with its `export` and its decorators, named by the first thing that it declares."""
    for node in block.named_children:
        if node.type not in _NO_STATEMENTS:
            own = _declared_by(file, node.start_byte, node.end_byte)
            first = own[0] if own else Declaration(file, "", "constant", node, node)
            outer = min(first.outer, node, key=lambda part: part.start_byte)
            yield Declaration(file, first.name, first.kind, outer, node, first.body)


def describe(found: Declaration, resolver: Resolver) -> Statement:
    file, text = found.file, found.file.text(found.start, found.end)
    own = _declared_by(file, found.start, found.end) if found.is_test or _declares(found.node) else []
    declarators = (part for part in found.node.named_children if part.type == "variable_declarator")
    bound = [text_of(name) for part in declarators for name, _ in file.dialect.bindings(part)]
    names = tuple(dict.fromkeys([*(declaration.short_name for declaration in own), *bound]))
    role = _role(found, names, text)
    nodes, members = list(file.within(found.start, found.end)), file.dialect.nodes.members
    free = [node for node in nodes if _is_free_name(node, found, resolver)]
    is_member = is_in_member_list(found) or ("." in found.name and not file.owner(found) and not found.is_test)
    inside = file.members(found) if role == "class" else []
    form = form_of(file, found.start, max(found.end, found.outer.end_byte))
    is_set_up = found.name == file.dialect.nodes.set_up_function and role == "function"
    return Statement(
        role=role,
        text=text,
        headline=headline_of(text),
        form=" ".join(part for part in form if part not in ("export", "export_statement")),
        names=() if is_set_up else names,
        is_member=is_member,
        is_stub=found.kind == "overload",
        is_empty=role == "function" and _is_empty(found.body) and not _SETS_FIELDS.search(text),
        modifiers=modifiers_of(own[0] if own else found),
        members=tuple(describe(member, resolver) for member in inside if found.start < member.start < found.end),
        uses=frozenset(map(text_of, free)),
        uses_on_load=frozenset(text_of(node) for node in free if _runs_on_load(node, found, role)),
        attributes=frozenset(text_of(field(node, members[node.type][1])) for node in nodes if node.type in members),
        alters=frozenset(_ALTERS.findall(text) if role in ("action", "block") or is_set_up else ()),
        lines=range(file.line_at(found.top), file.line_at(found.end - 1) + 1),
    )


def form_of(file: File, start: int, end: int) -> Iterator[str]:
    """Flatten the tree within this stretch, without its layout."""
    for node in file.within(start, end):
        if node.start_byte >= start and node.end_byte <= end and node.type not in _LAYOUT:
            yield node.type if node.child_count else text_of(node).replace("\\'", "'").replace('\\"', '"')


def modifiers_of(declaration: Declaration) -> frozenset[str]:
    words = frozenset(child.type for child in declaration.node.children) & {"get", "set", "static"}
    return words | {"overload"} if declaration.kind == "overload" else words


def is_in_member_list(declaration: Declaration) -> bool:
    parent = declaration.node.parent
    return parent is not None and parent.type in MEMBER_LISTS


def _is_empty(body: Node | None) -> bool:
    return bool(body and "block" in body.type and all(node.type == "comment" for node in body.named_children))


def _declares(node: Node) -> bool:
    # What a call's callback declares is not the statement's own.
    return not (node.type == "expression_statement" and node.named_children[0].type != "assignment_expression")


def _declared_by(file: File, start: int, end: int) -> list[Declaration]:
    inside = [declaration for declaration in file.declarations if start < declaration.end <= end]
    if inside and inside[0].is_test and inside[0].start == start:
        return inside[:1]
    return [found for found in inside if not (found.is_test or file.owner(found) in inside)]


def _role(found: Declaration, names: tuple[str, ...], text: str) -> Role:
    if _PREAMBLE.fullmatch(text):
        return "preamble"
    if found.node.type.startswith("import_") or (names and found.file.imports.keys() >= set(names)):
        return "import"
    if not names:
        return "action"
    if found.node.type in ("if_statement", "try_statement"):
        return "block"
    if found.is_function or found.kind == "overload":
        return "function"
    return "class" if found.kind in ("class", "type") else "assignment"


def _is_free_name(node: Node, around: Declaration, resolver: Resolver) -> bool:
    file = around.file
    if node.type not in file.dialect.nodes.names or resolver.is_member_name(node) or node.start_byte < around.start:
        return False
    if node.parent and field(node.parent, "name") == node and not node.parent.type.startswith(("jsx", "generic")):
        return False  # it is being declared
    local = resolver.local(file, node)
    return not (local and around.start <= local.start < around.end)


def _runs_on_load(name: Node, around: Declaration, role: Role) -> bool:
    # A callback in a constant's value may well be called at once, so it counts.
    nodes = around.file.dialect.nodes
    if not nodes.loads_in_order or name.type == "type_identifier" or (around.is_test and around.is_function):
        return False
    if role not in ("function", "class"):
        return True
    path = walk(around.outer.parent or around.outer, lambda node: node.start_byte <= name.start_byte < node.end_byte)
    return not any(node.type in nodes.scopes and node.start_byte >= around.start for node in path)
