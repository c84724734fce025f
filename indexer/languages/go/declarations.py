"""What a Go file declares."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from indexer.languages.treesitter.file import Declaration, File, Nodes, field, text_of, walk
from indexer.source.symbols import Kind

NODES = Nodes(
    names={"identifier", "type_identifier", "package_identifier"},
    members={"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")},
    follows={
        **dict.fromkeys(("composite_literal", "generic_type", "type_assertion_expression"), "type"),
        **dict.fromkeys(("parameter_declaration", "type_conversion_expression"), "type"),
        **dict.fromkeys(("unary_expression", "index_expression", "slice_expression"), "operand"),
        "call_expression": "function",
        "map_type": "value",
    },
    wrappers={
        *("pointer_type", "slice_type", "array_type", "channel_type", "type_elem"),
        *("parenthesized_expression", "expression_list", "parameter_list"),
    },
    scopes={
        *("function_declaration", "method_declaration", "func_literal", "function_type", "method_elem", "block"),
        *("if_statement", "for_statement", "expression_switch_statement", "type_switch_statement"),
        *("expression_case", "type_case", "default_case", "communication_case"),
    },
    verbatim={"raw_string_literal"},
    loads_in_order=False,
    allows_unused_imports=False,
    blank_name="_",
    set_up_function="init",
)


def declarations(file: File) -> Iterator[Declaration]:
    for node in file.root.named_children:
        if node.type in ("function_declaration", "method_declaration"):
            yield _function(file, node)
        elif node.type in ("type_declaration", "const_declaration", "var_declaration"):
            specs = [s for part in node.named_children for s in _specs(part)]
            for spec in specs:
                outer = node if node.end_byte == spec.end_byte else spec
                yield from _type(file, outer, spec) if node.type == "type_declaration" else _values(file, outer, spec)


def bindings(node: Node) -> Iterator[tuple[Node, Sequence[Node | None]]]:
    match node.type:
        case "parameter_declaration" | "variadic_parameter_declaration" | "type_parameter_declaration" | "type_spec":
            yield from ((name, [field(node, "type")]) for name in node.children_by_field_name("name"))
        case "var_spec" | "const_spec":
            yield from _paired(node.children_by_field_name("name"), field(node, "value"), field(node, "type"))
        case "short_var_declaration":
            yield from _paired(_listed(field(node, "left")), field(node, "right"), None)
        case "range_clause":  # a key, then the element
            names = _listed(field(node, "left"))
            yield from zip(names, ([], [field(node, "right")]), strict=False)
        case "type_switch_statement" | "receive_statement":
            yield from ((name, []) for name in _listed(field(node, "alias", "left")))


def _function(file: File, node: Node) -> Declaration:
    name, body, receiver = text_of(field(node, "name")), field(node, "body"), field(node, "receiver")
    owner = next((text_of(part) for part in walk(receiver) if part.type == "type_identifier"), "") if receiver else ""
    kind: Kind = "overload" if not body else "method" if owner else "function"  # no body: it is in assembly
    return Declaration(file, f"{owner}.{name}" if owner else name, kind, node, node, body, [field(node, "result")])


def _specs(node: Node) -> list[Node]:
    return [n for n in (node.named_children if node.type == "var_spec_list" else [node]) if n.type != "comment"]


def _type(file: File, outer: Node, spec: Node) -> Iterator[Declaration]:
    name, shape = text_of(field(spec, "name")), field(spec, "type")
    if not shape or shape.type not in ("struct_type", "interface_type"):
        yield Declaration(file, name, "type", outer, spec, hints=[shape])
        return
    holder = shape.named_children[-1] if shape.type == "struct_type" else shape
    parts = [part for part in holder.named_children if part.type != "comment"]
    embedded = {part: field(part, "type") or part for part in parts if not field(part, "name")}
    brace = next(child for child in holder.children if child.type == "{")
    yield Declaration(file, name, "class", outer, spec, brace, list(embedded.values()))
    for part in parts:
        hint = field(part, "type", "result") or embedded.get(part)
        for label in [*map(text_of, part.children_by_field_name("name"))] or [text_of(hint)]:
            yield Declaration(file, f"{name}.{label.rpartition('.')[2]}", "attribute", part, part, hints=[hint])


def _values(file: File, outer: Node, spec: Node) -> Iterator[Declaration]:
    for name, hints in bindings(spec):
        value = hints[-1] if hints else None
        is_function = value is not None and value.type == "func_literal" and len(_listed(field(spec, "value"))) == 1
        kind: Kind = "constant"
        if is_function and outer != spec:
            kind, hints = "function", [field(value, "result")]
        yield Declaration(file, text_of(name), kind, outer, spec, field(value, "body"), hints)


def _paired(
    names: Sequence[Node], values: Node | None, stated: Node | None
) -> Iterator[tuple[Node, list[Node | None]]]:
    # Of the several results of one call, only the first is followed.
    given = _listed(values)
    for position, name in enumerate(name for name in names if name.is_named):
        yield name, [stated, *given[position : position + 1]]


def _listed(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []
