"""What a JavaScript or TypeScript file declares. One set of rules serves both grammars."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from tree_sitter import Node

from indexer.languages.naming import TYPESCRIPT_SUFFIXES
from indexer.languages.treesitter.file import Declaration, File, Nodes, field, text_of, walk
from indexer.source.symbols import Kind

_FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
_FUNCTIONS = {"function_declaration", "generator_function_declaration", "method_definition"}
_SIGNATURES = {"function_signature", "method_signature", "abstract_method_signature"}
_CLASSES = {"class_declaration", "abstract_class_declaration", "interface_declaration", "internal_module"}
_FIELDS = {"public_field_definition", "field_definition", "property_signature", "pair"}
_NAMED = {*_FUNCTIONS, *_SIGNATURES, *_CLASSES, *_FIELDS}
_NAMED |= {"variable_declarator", "type_alias_declaration", "enum_declaration"}
_PARAMETERS = {"required_parameter", "optional_parameter"}
_CASTS = {"parenthesized_expression", "as_expression", "satisfies_expression"}
_STATEMENTS_AROUND = {"export_statement", "ambient_declaration", "expression_statement"}
_STATEMENTS_AROUND |= {"lexical_declaration", "variable_declaration"}
_TEST_CALL = re.compile(r"x?(it|test|describe|suite)(?:$|\.(?:each|for|only|skip\w*|runIf|concurrent|fails|todo)\b)")
_COMPONENT_WRAPPER = re.compile(r"(React\.)?(memo|forwardRef|useCallback)")

NODES = Nodes(
    names={"identifier", "type_identifier", "shorthand_property_identifier"},
    members={"member_expression": ("object", "property"), "nested_type_identifier": ("module", "name")},
    follows={"call_expression": "function", "new_expression": "constructor", "subscript_expression": "object"},
    wrappers={
        *(*_CASTS, "await_expression", "non_null_expression", "type_annotation", "type_arguments", "generic_type"),
        *("array_type", "readonly_type", "union_type", "intersection_type", "parenthesized_type"),
        *("class_heritage", "extends_clause", "extends_type_clause"),
    },
    scopes={
        *(*_FUNCTION_VALUES, *_FUNCTIONS, *_SIGNATURES, "function_type", "statement_block", "switch_body"),
        *("for_statement", "for_in_statement", "catch_clause"),
    },
    verbatim={"template_string", "string"},
    loads_in_order=True,
    allows_unused_imports=True,
)


def declarations(file: File) -> Iterator[Declaration]:
    pending = [(file.root, "", "", False)]
    while pending:
        node, owner, group, in_function = pending.pop()
        found = _declaration(file, node, owner)
        if test := _test(file, node, group):
            yield test
            group = test.name
        elif found and (found.is_function or not in_function or found.kind == "class" or _holds_functions(found)):
            yield found
            owner, in_function = found.name, found.is_function or (in_function and found.kind != "class")
        elif node.type in _FUNCTION_VALUES:
            in_function = True
        if node.type == "method_definition" and text_of(field(node, "name")) == "constructor":
            yield from _set_by_constructor(file, node, owner.rpartition(".")[0])
        children = (child for child in reversed(node.named_children) if child.named_child_count)
        pending += [(child, owner, group, in_function) for child in children]


def bindings(node: Node) -> Iterator[tuple[Node, Sequence[Node | None]]]:
    match node.type:
        case "variable_declarator":
            yield from _bound(field(node, "name"), [field(node, "type"), field(node, "value")])
        case "formal_parameters":
            for position, parameter in enumerate(node.named_children):
                hints = [field(parameter, "type"), _receiver(node.parent, position)]
                yield from _bound(field(parameter, "pattern") or parameter, hints)
        case "arrow_function" | "catch_clause":
            yield from _bound(field(node, "parameter"), [_receiver(node, 0)])
        case "for_in_statement":
            yield from _bound(field(node, "left"), [field(node, "right")])
        case "statement_block":
            inner = (child for child in node.named_children if child.type in _FUNCTIONS | _CLASSES)
            yield from ((name, []) for child in inner if (name := field(child, "name")))
        case "type_parameter":
            yield from ((name, [field(node, "constraint")]) for name in node.named_children[:1])


def function_in(node: Node | None) -> Node | None:
    """Return the function that a declaration or a value comes down to."""
    while node and node.type not in _FUNCTION_VALUES | _FUNCTIONS | _SIGNATURES:
        if node.type == "call_expression" and _COMPONENT_WRAPPER.fullmatch(text_of(field(node, "function"))):
            node = next(iter(arguments.named_children), None) if (arguments := field(node, "arguments")) else None
        elif node.type in _CASTS:
            node = node.named_children[0]
        else:
            is_holder = node.type in _FIELDS or node.type in ("variable_declarator", "assignment_expression")
            node = field(node, "value", "right") if is_holder else None
    return node


def _declaration(file: File, node: Node, owner: str) -> Declaration | None:
    if not (name := _name_of(node)):
        return None
    declared = partial(Declaration, file, f"{owner}.{name}".lstrip("."), outer=_outer(node), node=node)
    is_member = "." in name or node.type in _FIELDS or "method" in node.type
    value = field(node, "value", "right")
    if function := function_in(node):
        kind: Kind = "overload" if node.type in _SIGNATURES else "method" if is_member else "function"
        if node.parent and node.parent.type in ("interface_body", "object_type"):
            kind = "attribute"
        return declared(kind, body=field(function, "body"), hints=[field(function, "return_type")])
    if (shape := value or node).type in _CLASSES or shape.type == "class":
        bases = [child for child in shape.children if child.type in ("class_heritage", "extends_type_clause")]
        return declared("class", body=field(shape, "body"), hints=bases)
    if node.type in ("type_alias_declaration", "enum_declaration"):
        is_record = shape.type == "object_type"
        return declared("class", body=shape, hints=[value]) if is_record else declared("type", hints=[value])
    if node.type in ("assignment_expression", "pair") or node.type in _FUNCTION_VALUES:
        return None
    holds_code = value and any(part.type in _FUNCTION_VALUES | _FUNCTIONS for part in walk(value))
    kind = "attribute" if is_member else "constant"
    return declared(kind, body=value if holds_code else None, hints=[field(node, "type"), value])


def _test(file: File, node: Node, group: str) -> Declaration | None:
    """Read a call such as `it(...)` as a declaration. What it declares inside keeps its own name."""
    call = node.named_children[0] if node.type == "expression_statement" else None
    arguments = field(call, "arguments") if call and call.type == "call_expression" else None
    if not arguments or not (word := _TEST_CALL.match(text_of(field(call, "function")))):
        return None
    callback = next((part for part in arguments.named_children[1:] if part.type in _FUNCTION_VALUES), None)
    if not callback:
        return None
    title = arguments.named_children[0]
    words = text_of(title)[1:-1] if "string" in title.type else f"${{{text_of(title)}}}"
    name = '"{}"'.format(" ".join(words.replace(".", "_").replace("::", "__").split()))
    kind: Kind = "function" if word[1] in ("it", "test") else "class"
    return Declaration(file, f"{group}.{name}".lstrip("."), kind, node, node, field(callback, "body"))


def _name_of(node: Node) -> str:
    if node.type == "assignment_expression" and node.parent and node.parent.type == "expression_statement":
        left = re.sub(r"^(module\.)?exports\b\.?|^this\.|\.prototype\b", "", text_of(field(node, "left")))
        name = left or text_of(field(field(node, "right"), "name")) or "default"
    elif node.type in _FUNCTION_VALUES and node.parent and node.parent.type == "export_statement":
        name = text_of(field(node, "name")) or "default"
    elif node.type in _NAMED:
        name = text_of(field(node, "name", "property", "key")).strip("'\"")
    else:
        return ""
    return name if re.fullmatch(r"#?[\w$]+(\.[\w$]+)*", name) else ""


def _outer(node: Node) -> Node:
    """Widen a node to take in the keywords and decorators before it."""
    while (parent := node.parent) and parent.type in _STATEMENTS_AROUND:
        if any(other.type == "variable_declarator" for other in parent.children[: parent.children.index(node)]):
            break
        node = parent
    above = node.prev_named_sibling
    while above and above.type in ("decorator", "comment"):
        node, above = above if above.type == "decorator" else node, above.prev_named_sibling
    return node


def _holds_functions(found: Declaration) -> bool:
    value = field(found.node, "value")
    return bool(value and value.type == "object" and any(map(function_in, value.named_children)))


def _set_by_constructor(file: File, constructor: Node, owner: str) -> Iterator[Declaration]:
    parameters, body = field(constructor, "parameters"), field(constructor, "body")
    for parameter in parameters.named_children if parameters else ():
        is_a_field = any(child.type in ("accessibility_modifier", "readonly") for child in parameter.children)
        if parameter.type in _PARAMETERS and is_a_field:
            name = f"{owner}.{text_of(field(parameter, 'pattern'))}"
            yield Declaration(file, name, "attribute", parameter, parameter, hints=[field(parameter, "type")])
    if not body or file.path.endswith(TYPESCRIPT_SUFFIXES):  # TypeScript declares its fields
        return
    for node in walk(body, lambda node: node.type not in _FUNCTION_VALUES):
        label, value = text_of(field(node, "left")), field(node, "right")
        if node.type == "assignment_expression" and re.fullmatch(r"this\.\w+", label) and not function_in(value):
            yield Declaration(file, owner + label.removeprefix("this"), "attribute", node, node, hints=[value])


def _bound(pattern: Node | None, hints: Sequence[Node | None]) -> Iterator[tuple[Node, Sequence[Node | None]]]:
    # A name that is taken out of a value has a type of its own, which is not followed.
    if pattern and pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        yield pattern, hints
    elif pattern and pattern.type.endswith("assignment_pattern"):
        yield from _bound(field(pattern, "left"), [field(pattern, "right")])
    elif pattern and pattern.type.endswith("_pattern"):
        for part in pattern.named_children:
            yield from _bound(part, [])


def _receiver(function: Node | None, position: int) -> Node | None:
    """Find what a callback's parameter is an element of: the `items` of `items.map(item => ...)`."""
    call = function and function.parent and function.parent.parent
    callee = field(call, "function") if call and call.type == "call_expression" else None
    method = text_of(field(callee, "property"))
    takes_elements = re.fullmatch("map|filter|forEach|find|findIndex|some|every|flatMap|sort|then|reduce", method)
    wanted_position = 1 if method == "reduce" else 0
    return field(callee, "object") if takes_elements and position == wanted_position else None
