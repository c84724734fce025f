"""Take definitions out of a module, with all that belongs to them."""

import ast
from collections.abc import Collection, Iterator, Sequence

from indexer.errors import Refused
from indexer.languages.python import syntax
from indexer.languages.python.imports import above_comments
from indexer.languages.python.refactor.files import Placed, Replacement, end_of, replaced, start_of
from indexer.languages.python.scopes import Scope
from indexer.source import Source, ending_of, indent_of


def statements_of(module: Scope, name: str) -> list[tuple[ast.stmt, Scope]]:
    """List all statements that define a qualified name, such as overloads, each with the scope that it is in."""
    found = list(module.named(name))
    for node, scope in found:
        for binding in scope.bindings.get(syntax.defined_name(node), ()):
            if binding.node not in scope.body or all(binding.node is not other for other, _ in found):
                where = f"{module.source.path}:{binding.line}"
                raise Refused(f"{name} is bound at {where} under a condition, or along with other names.")
    return found


def extent(node: ast.stmt, scope: Scope) -> range:
    """Return the lines of a definition, with the comments above it, and the docstring below a constant."""
    first, last = syntax.span(node, scope.source.lines)
    match scope.body[scope.body.index(node) + 1 :]:
        case [ast.Expr(ast.Constant(str())) as docstring, *_] if not isinstance(node, syntax.Definition):
            last = docstring.end_lineno or last
    return range(above_comments(scope, first), last + 1)


def extents(module: Scope, names: Collection[str]) -> list[range]:
    found = (extent(*pair) for name in names for pair in statements_of(module, name))
    return sorted(found, key=lambda lines: lines.start)


def without_definitions(module: Scope, names: Collection[str]) -> Source:
    found = [pair for name in names for pair in statements_of(module, name)]
    going, source = {node for node, _ in found}, module.source
    for node, scope in sorted(found, key=lambda pair: -pair[0].lineno):
        lines = extent(node, scope)
        if scope.parent and going.issuperset(scope.body) and node is scope.body[0]:
            margin = indent_of(source.lines[node.lineno - 1])
            source = source.with_lines(lines[0], lines[-1], f"{margin}pass{source.newline}")
        else:
            source = without_statement(source, lines, opens_a_block=bool(scope.parent) and node is scope.body[0])
    return source


def without_statement(source: Source, lines: range, opens_a_block: bool = False) -> Source:
    last = lines[-1]
    while opens_a_block and last < len(source.lines) and not source.lines[last].strip():
        last += 1
    return source.with_lines(lines[0], last, "") if opens_a_block else source.without_lines(lines[0], last)


def without_item(source: Source, items: Sequence[Placed], item: Placed) -> Source:
    """Take one of the names of an import, or one of the entries of a list, out with its comma."""
    number = items.index(item)
    before, after = items[number - 1] if number else None, next(iter(items[number + 1 :]), None)
    if after and after.lineno == item.end_lineno:
        return replaced(source, [Replacement(start_of(item), start_of(after), "")])
    if before and before.end_lineno == item.lineno:
        return replaced(source, [Replacement(end_of(before), end_of(item), "")])
    line = source.lines[item.lineno - 1].encode()
    left, right = line[: item.col_offset], line[end_of(item)[1] :].lstrip(b" ").removeprefix(b",")
    if not left.strip(b" \t.") and right.strip()[:1] in (b"", b"#"):
        return source.with_lines(item.lineno, item.lineno, "")
    return source.with_lines(item.lineno, item.lineno, (left + right).decode())


def exports_of(module: Scope) -> Iterator[ast.List | ast.Tuple]:
    """Yield each plain list that goes into `__all__`."""
    for node in syntax.statements(module.body):
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        if isinstance(node, ast.stmt) and syntax.last_name(targets[0]) == "__all__":
            yield from (inner for inner in ast.walk(node) if isinstance(inner, ast.List | ast.Tuple))


def export_of(module: Scope, name: str) -> tuple[ast.List | ast.Tuple, ast.expr] | None:
    entries = ((listed, entry) for listed in exports_of(module) for entry in listed.elts)
    return next((pair for pair in entries if getattr(pair[1], "value", None) == name), None)


def without_export(module: Scope, name: str) -> Source:
    if not (found := export_of(module, name)):
        return module.source
    listed, entry = found
    if isinstance(listed, ast.Tuple) and len(listed.elts) <= 2:  # one entry needs its comma, and none its brackets
        rest = "".join(f'"{ast.literal_eval(other)}",' for other in listed.elts if other is not entry)
        return replaced(module.source, [Replacement.of(listed, f"({rest})")])
    return without_item(module.source, listed.elts, entry)


def with_export(module: Scope, name: str) -> Source:
    """Add a name to the module's `__all__`, where it keeps the order."""
    source, listed = module.source, next(exports_of(module), None)
    if not listed or export_of(module, name):
        return source
    if not listed.elts:
        return replaced(source, [Replacement.of(listed, f'["{name}"]')])
    later = next((entry for entry in listed.elts if str(getattr(entry, "value", "")) > name), None)
    beside = later or listed.elts[-1]
    line = source.lines[beside.lineno - 1]
    is_one_a_line = beside.col_offset == len(indent_of(line)) and len({e.lineno for e in listed.elts}) == len(
        listed.elts
    )
    comma = f",{ending_of(line)}{indent_of(line)}" if is_one_a_line else ", "
    quote = "'" if line.encode()[beside.col_offset :].startswith(b"'") else '"'
    at, entry = start_of(beside) if later else end_of(beside), quote + name + quote
    return replaced(source, [Replacement(at, at, entry + comma if later else comma + entry)])
