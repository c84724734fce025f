"""Imports and exports, of ES modules and CommonJS alike."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from indexer.languages.treesitter.file import WHOLE_MODULE, File, Import, field, text_of, walk


def imports(file: File) -> Iterator[Import]:
    return (found for statement in file.root.named_children for found in _imports(statement))


def exports(file: File) -> Iterator[Import]:
    for statement in file.root.named_children:
        inner = statement.named_children[0] if statement.named_children else statement
        if statement.type == "export_statement":
            module = _string(field(statement, "source"))
            value = field(statement, "declaration", "value")
            if inner.type == "export_clause":
                yield from _specifiers(inner, module)
            elif module:
                name = text_of(inner.named_children[0]) if inner.type == "namespace_export" else WHOLE_MODULE
                yield Import(name, module, WHOLE_MODULE)
            elif any(child.type == "default" for child in statement.children):
                yield Import("default", "", text_of(field(value, "name") or value))
        elif label := re.fullmatch(r"(?:module\.)?exports(?:\.(\w+))?", text_of(field(inner, "left"))):
            yield from _assigned(label[1] or "default", field(inner, "right"))


def spell(file: File, wanted: Import) -> str:
    statements = _statements(file)
    model = text_of(statements[-1]) if statements else '"";' if ";" in file.source.text else '""'
    quote, end = "'" if "'" in model else '"', ";" if model.endswith(";") else ""
    module, is_whole = f"{quote}{wanted.module}{quote}", wanted.original in ("default", WHOLE_MODULE)
    is_required = wanted.attributes.startswith(".")
    if _is_commonjs(file):
        pattern = wanted.name if is_whole else f"{{ {_specifier(wanted, ': ')} }}"
        return f"const {pattern} = require({module}){wanted.attributes if is_required else ''}{end}"
    if wanted.original == WHOLE_MODULE:
        what = f"* as {wanted.name}"
    else:
        what = wanted.name if is_whole else f"{{ {_specifier(wanted)} }}"
    keyword = "import type" if wanted.is_type else "import"
    return f"{keyword} {what} from {module} {'' if is_required else wanted.attributes}".rstrip() + end


def with_import(file: File, wanted: Import) -> str:
    """Add the import among the names that come from that module already, or else below the last import."""
    source, statements = file.source, _statements(file)
    for statement in statements if wanted.original not in ("default", WHOLE_MODULE) else ():
        specifiers = [node for node in walk(statement) if node.type == "import_specifier"]
        first = next(_imports(statement), wanted)
        if specifiers and (first.module, first.is_type) == (wanted.module, wanted.is_type):
            last = specifiers[-1]
            margin = file.margin(last.start_byte)
            gap = " " if margin.strip() else source.newline + margin
            return f"{file.text(0, last.end_byte)},{gap}{_specifier(wanted)}{file.text(last.end_byte)}"
    above = statements or _preamble(file)
    line = file.line_at(above[-1].end_byte - 1) if above else 0
    text = spell(file, wanted) + source.newline
    if above and not statements:
        text = source.newline + text
    if not statements and source.between(line + 1, line + 1).strip():
        text += source.newline
    return source.with_lines(line + 1, line, text).text


def without_import(file: File, unwanted: Import) -> str:
    statement = next(node for node in file.root.named_children if unwanted in _imports(node))
    first, last = file.line_at(statement.start_byte), file.line_at(statement.end_byte - 1)
    if len(list(_imports(statement))) == 1:
        is_alone = file.source.between(first, last).split() == text_of(statement).split()
        return file.source.without_lines(first, last).text if is_alone else file.source.text
    specifiers = [node for node in walk(statement) if node.type == "import_specifier"]
    for index, node in enumerate(specifiers):
        if text_of(field(node, "alias", "name")) == unwanted.name and len(specifiers) > 1:
            if index:
                return file.text(0, specifiers[index - 1].end_byte) + file.text(node.end_byte)
            return file.text(0, node.start_byte) + file.text(specifiers[1].start_byte)
    return file.source.text


def _statements(file: File) -> list[Node]:
    """List the imports that come before any other code."""
    found = []
    for node in file.root.named_children:
        if node.type == "import_statement" or any(_imports(node)):
            found.append(node)
        elif found and node.type != "comment":
            break
    first_code = next((d.start for d in file.declarations if d.name not in file.imports), len(file.data))
    return [node for node in found if node.start_byte <= first_code]


def _preamble(file: File) -> list[Node]:
    """List what must open the file: a #! line, directives such as "use strict", and comments of no declaration."""
    end, found = min((d.top for d in file.declarations), default=0), []
    for node in file.root.named_children:
        if node.end_byte > end or not (node.type in ("hash_bang_line", "comment") or text_of(node)[0] in "'\""):
            break
        found.append(node)
    return found


def _imports(statement: Node) -> Iterator[Import]:
    if statement.type == "import_statement":
        is_type = any(child.type == "type" for child in statement.children)
        clause = statement.named_children[0]
        module = _string(field(statement, "source") or field(clause, "source"))
        attributes = "".join(text_of(child) for child in statement.children if child.type == "import_attribute")
        for part in clause.named_children:
            if part.type == "identifier":
                yield Import(text_of(part), module, "default", is_type, attributes)
            elif part.type == "namespace_import":
                yield Import(text_of(part.named_children[0]), module, WHOLE_MODULE, is_type, attributes)
            elif part.type == "named_imports":
                yield from (replace(found, attributes=attributes) for found in _specifiers(part, module, is_type))
    elif statement.type in ("lexical_declaration", "variable_declaration"):
        for declarator in statement.named_children:
            yield from _requires(field(declarator, "name"), field(declarator, "value"))


def _requires(name: Node | None, value: Node | None) -> Iterator[Import]:
    if not (name and (module := _required(field(value, "object") or value))):
        return
    if name.type == "identifier":
        taken = text_of(field(value, "property"))
        yield Import(text_of(name), module, taken or "default", attributes=".default" if taken == "default" else "")
    elif not field(value, "object"):  # what is taken from `require("fs").promises` is a constant like any other
        for part in name.named_children:
            yield Import(text_of(field(part, "value") or part), module, text_of(field(part, "key") or part))


def _specifiers(clause: Node, module: str, is_type: bool = False) -> Iterator[Import]:
    for node in (node for node in clause.named_children if node.type != "comment"):
        only_type = is_type or any(child.type == "type" for child in node.children)
        yield Import(text_of(field(node, "alias", "name")), module, text_of(field(node, "name")), only_type)


def _assigned(name: str, value: Node | None) -> Iterator[Import]:
    if module := _required(value):
        yield Import(WHOLE_MODULE if name == "default" else name, module, "default")
    elif value and value.type == "object" and name == "default":
        for part in value.named_children:
            yield Import(text_of(field(part, "key") or part), "", text_of(field(part, "value") or part))
    elif value:
        yield Import(name, "", text_of(field(value, "name") or value))


def _required(call: Node | None) -> str:
    arguments = field(call, "arguments") if text_of(field(call, "function")) == "require" else None
    return _string(arguments.named_children[0]) if arguments and arguments.named_children else ""


def _string(node: Node | None) -> str:
    return text_of(node)[1:-1] if node and node.type == "string" else ""


def _specifier(wanted: Import, renaming: str = " as ") -> str:
    return wanted.name if wanted.name == wanted.original else f"{wanted.original}{renaming}{wanted.name}"


def _is_commonjs(file: File) -> bool:
    if any(node.type in ("import_statement", "export_statement") for node in file.root.children):
        return False
    return file.path.endswith(".cjs") or bool(re.search(r"\brequire\(|\bexports\b", file.source.text))
