"""Add an import where a person would: in its group, in order, joined to a line for the same module."""

import ast
import re
import sys
from itertools import takewhile

from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.stubs import import_line
from indexer.languages.python.syntax import ImportNode, bound_name, docstring, last_name, span, statements
from indexer.model import Addition, UnusableCode
from indexer.source import Source, ending_of, indent_of

_LONGEST_JOINED_LINE = 88


def is_needed(module: Scope, node: ImportNode, alias: ast.alias) -> bool:
    """False if the file has it already. Refuses one that would give a name in use another meaning."""
    name = bound_name(alias)
    guards = [n for n in module.body if isinstance(n, ast.If) and last_name(n.test) == "TYPE_CHECKING"]
    type_only = {inner for guard in guards for inner in statements(guard.body)}
    existing = [binding for binding in module.bindings.get(name, []) if binding.node not in type_only]
    packages = [b.alias.name for b in existing if isinstance(b.node, ast.Import) and b.alias and not b.alias.asname]
    if isinstance(node, ast.Import) and not alias.asname and len(packages) == len(existing):
        return alias.name not in packages  # `import a.b` and `import a.c` agree on what a is
    if existing and not any(_may_be_same(binding, node, alias) for binding in existing):
        raise UnusableCode(
            f"`{import_line(node, [alias])}` would change what {name} means in this file, where it is "
            f"`{module.source.lines[existing[0].line - 1].strip()}`. Use that, or import under another name."
        )
    return not existing


def _may_be_same(existing: Binding, node: ImportNode, alias: ast.alias) -> bool:
    """Models guess at the project's own module paths, so only the standard library's are compared."""
    if isinstance(node, ast.Import):
        same_name = existing.alias is not None and existing.alias.name == alias.name
        return same_name and (isinstance(existing.node, ast.Import) or _group(node, "") != 1)
    if _group(node, "") == 1 and (isinstance(existing.node, ast.Import) or not existing.alias):
        return False
    both_standard = isinstance(existing.node, ast.ImportFrom) and _group(existing.node, "") == _group(node, "") == 1
    modules = {_module(node), _module(existing.node)} if isinstance(existing.node, ImportNode) else set()
    return not both_standard or len(modules) == 1 or "typing" in modules


def add_import(module: Scope, node: ImportNode, alias: ast.alias) -> tuple[Source, Addition]:
    source, names = module.source, [bound_name(alias)]
    block = leading_imports(module)
    for other in block:
        if isinstance(node, ast.ImportFrom) and isinstance(other, ast.ImportFrom) and _module(other) == _module(node):
            old = source.between(*span(other, source.lines))
            if joined := _joined(old, other, alias):
                return source.with_lines(*span(other, source.lines), joined), Addition(names, old, joined)
    line, text = _place(module, block, node, import_line(node, [alias]) + source.newline)
    return source.with_lines(line, line - 1, text), Addition(names, "", text)


def leading_imports(module: Scope) -> list[ImportNode]:
    """The file's first run of imports. Later ones may depend on what stands between."""
    body = [*takewhile(lambda node: isinstance(node, ImportNode | ast.Expr | ast.Assign), module.body)]
    start = next((n for n, node in enumerate(body) if isinstance(node, ImportNode)), len(body))
    run = takewhile(lambda node: isinstance(node, ImportNode), body[start:])
    return [node for node in run if isinstance(node, ImportNode)]


def top_of_code(module: Scope) -> int:
    """The line after the shebang, the coding cookie, a licence header and the docstring."""
    assert isinstance(module.node, ast.Module)
    lines = module.source.lines
    code = module.body[bool(docstring(module.node)) :]
    return above_comments(module, span(code[0], lines)[0])


def above_comments(module: Scope, line: int) -> int:
    """Comments right above a statement are its own, unless they open the file with a header."""
    lines, start = module.source.lines, line
    taken = max((node.end_lineno or 0 for node in module.body if node.lineno < line), default=0)
    while start - 1 > taken and lines[start - 2].lstrip().startswith("#"):
        start -= 1
    header = re.compile(r"^#!|coding[:=]|copyright|licen[sc]e|SPDX|^# (mypy|ruff|flake8):", re.I)
    return line if start == 1 and any(map(header.search, lines[: line - 1])) else start


def _place(module: Scope, block: list[ImportNode], node: ImportNode, text: str) -> tuple[int, str]:
    source, package = module.source, module.source.path
    blank = source.newline
    if not block:
        line = top_of_code(module)
        code = module.body[isinstance(module.node, ast.Module) and bool(docstring(module.node))]
        above = blank * (line > 1 and bool(source.lines[line - 2].strip()))
        return line, above + text + blank * (2 if hasattr(code, "decorator_list") else 1)
    group = _group(node, package)
    earlier = [other for other in block if _order(other, package) <= _order(node, package)]
    peers = [other for other in block if _group(other, package) == group]
    if peers and not set(peers) & set(earlier):
        return above_comments(module, peers[0].lineno), text
    if not earlier:
        return above_comments(module, block[0].lineno), text + blank
    after = [other for other in earlier if other in peers or not peers][-1]
    return (after.end_lineno or 0) + 1, text if peers else blank + text


def _joined(text: str, existing: ast.ImportFrom, alias: ast.alias) -> str | None:
    if existing.names[0].name == "*" or "#" in text or ";" in text:
        return None
    position = sum(_name_order(other) < _name_order(alias) for other in existing.names)
    lines = text.splitlines(keepends=True)
    if len(lines) == 1:
        line = import_line(existing, [*existing.names[:position], alias, *existing.names[position:]])
        return line + ending_of(text) if len(line) <= _LONGEST_JOINED_LINE else None
    if len(lines) == len(existing.names) + 2 and all(line.rstrip().endswith(",") for line in lines[1:-1]):
        lines.insert(position + 1, f"{indent_of(lines[1])}{ast.unparse(alias)},{ending_of(lines[1])}")
        return "".join(lines)
    return None


def _module(node: ImportNode) -> str:
    return node.names[0].name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")


def _group(node: ImportNode, path: str) -> int:
    """__future__, the standard library, other packages, this package, relative imports."""
    top = _module(node).partition(".")[0]
    if top in sys.stdlib_module_names:
        return int(top != "__future__")
    return 4 if not top else 3 if top in path.split("/") else 2


def _order(node: ImportNode, path: str) -> tuple[int, bool, str]:
    return _group(node, path), isinstance(node, ast.ImportFrom), _module(node).lower()


def _name_order(alias: ast.alias) -> tuple[bool, bool, str]:
    return not alias.name.isupper(), not alias.name[0].isupper(), alias.name.lower()
