"""Add an import where a person would: in its group, in order, joined to a line for the same module."""

import ast
import copy
import re
from bisect import bisect_left
from collections.abc import Callable
from enum import IntEnum, auto
from itertools import takewhile

from indexer.errors import UnusableCode
from indexer.languages.draft import Addition
from indexer.languages.python import syntax
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.stubs import import_line
from indexer.languages.python.syntax import Definition, ImportNode
from indexer.source import Source, ending_of, indent_of

_LONGEST_JOINED_LINE = 88
_PREPARES_IMPORTS = re.compile(r"sys\.path|sys\.modules|addsitedir|\.setup\(|monkey")


class _Group(IntEnum):
    FUTURE = auto()
    STANDARD = auto()
    OTHER_PACKAGE = auto()
    OWN_PACKAGE = auto()
    RELATIVE = auto()


def one_name_each(node: ImportNode) -> list[ImportNode]:
    singles = []
    for alias in node.names:
        single = copy.copy(node)  # it may have fields that our Python does not know
        single.names = [alias]
        singles.append(single)
    return singles


def is_needed(module: Scope, node: ImportNode, may_be_a_guess_at: Callable[[Binding], bool]) -> bool:
    """Tell whether the file lacks this import. Refuse one that would give a name in use another meaning."""
    [alias] = node.names
    name = syntax.bound_name(alias)
    guarded = syntax.type_only(module.body)
    existing = [binding for binding in module.bindings.get(name, []) if binding.node not in guarded]
    if name == "*":
        return not any(isinstance(b.node, ImportNode) and _module(b.node) == _module(node) for b in existing)
    packages = [b.alias.name for b in existing if isinstance(b.node, ast.Import) and b.alias and not b.alias.asname]
    if isinstance(node, ast.Import) and not alias.asname and len(packages) == len(existing):
        return alias.name not in packages  # `import a.b` and `import a.c` agree on what a is
    if existing and not any(is_same(binding, node) or may_be_a_guess_at(binding) for binding in existing):
        raise UnusableCode(
            f"`{import_line(node, [alias])}` may change what {name} means in this file, where it is "
            f"`{module.source.lines[existing[0].line - 1].strip()}`. Use that, or import under another name."
        )
    return not existing


def is_same(existing: Binding, node: ImportNode) -> bool:
    """Tell whether both import the same thing, given that `typing` re-exports much from elsewhere."""
    if not (existing.alias and isinstance(existing.node, ImportNode)):
        return False
    has, wanted = _dotted(existing.node, existing.alias), _dotted(node, node.names[0])
    is_passed_on = any(name.startswith(("typing.", "typing_extensions.")) for name in (has, wanted))
    return has == wanted or (is_passed_on and has.rpartition(".")[2] == wanted.rpartition(".")[2])


def _dotted(node: ImportNode, alias: ast.alias) -> str:
    return alias.name if isinstance(node, ast.Import) else f"{_module(node)}.{alias.name}"


def add_import(module: Scope, node: ImportNode, user_line: int) -> tuple[Source, Addition]:
    """Add an import of one name, for the code at `user_line`."""
    source, [alias] = module.source, node.names
    names, own_line = [syntax.bound_name(alias)], import_line(node, [alias]) + source.newline
    above_user = [statement for statement in module.body if statement.lineno <= user_line]
    set_up = None if syntax.is_standard(node) else _last_set_up(above_user)
    block = _first_imports(above_user[above_user.index(set_up) + 1 :] if set_up else above_user)
    for other in block:
        is_alike = _module(other) == _module(node) and syntax.is_lazy(other) == syntax.is_lazy(node)
        if isinstance(node, ast.ImportFrom) and isinstance(other, ast.ImportFrom) and is_alike:
            old = source.between(*syntax.span(other, source.lines))
            if joined := _joined(old, other, alias):
                return source.with_lines(*syntax.span(other, source.lines), joined), Addition(names, old, joined)
    if block:
        line, text = _among(module, block, node, own_line)
    elif set_up:
        line, text = (set_up.end_lineno or 0) + 1, source.newline + own_line
    else:
        line, text = _at_top(module, own_line)
    return source.with_lines(line, line - 1, text), Addition(names, "", text)


def type_only_block(body: list[ast.stmt]) -> list[ImportNode]:
    """List the imports of the first `if TYPE_CHECKING` here that holds nothing else."""
    for node in body:
        if isinstance(node, ast.If) and not node.orelse and node.body[0] in syntax.type_only([node]):
            found = [inner for inner in node.body if isinstance(inner, ImportNode) and inner.lineno > node.lineno]
            if len(found) == len(node.body):
                return found
    return []


def add_type_only_import(module: Scope, node: ImportNode) -> tuple[Source, Addition]:
    source, block = module.source, type_only_block(module.body)
    margin = indent_of(source.lines[block[0].lineno - 1])
    for other in block:
        if isinstance(node, ast.ImportFrom) and isinstance(other, ast.ImportFrom) and _module(other) == _module(node):
            old = source.between(*syntax.span(other, source.lines))
            if joined := _joined(old, other, node.names[0]):
                joined = margin + joined.lstrip(" \t")
                added = Addition([syntax.bound_name(node.names[0])], old, joined)
                return source.with_lines(*syntax.span(other, source.lines), joined), added
    line, text = _among(module, block, node, margin + import_line(node, node.names) + source.newline)
    line = max(line, block[0].lineno)
    return source.with_lines(line, line - 1, text), Addition([syntax.bound_name(node.names[0])], "", text)


def names_in_code(tree: ast.Module, text: str) -> set[str]:
    """List the names in use, with those in quoted types, type comments and `__all__`."""
    names, quoted = set(), re.findall(r"#\s*type:(.*)", text)
    for node in ast.walk(tree):
        places = [getattr(node, field, None) for field in ("annotation", "returns", "slice")]
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("cast", "TypeVar", "NewType")):
            places.append(node)
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
            places += [node] if re.match(r"__all__|\w+: [\w.]*TypeAlias", ast.unparse(node)) else []
        for place in filter(None, places):
            quoted += [value for inner in ast.walk(place) if isinstance(value := getattr(inner, "value", None), str)]
    return names.union(re.findall(r"\w+", " ".join(quoted)))


def without_import(module: Scope, name: str) -> Source:
    source = module.source
    for binding in module.bindings.get(name, []):
        node = binding.node
        if not (isinstance(node, ImportNode) and node in module.body and syntax.has_own_lines(node, source.lines)):
            continue
        first, last = syntax.span(node, source.lines)
        assert binding.alias
        if len(node.names) == 1:
            return source.without_lines(first, last)
        line = binding.alias.lineno
        if first < line < last and sum(alias.lineno == line for alias in node.names) == 1:
            return source.with_lines(line, line, "")
        if "#" not in source.between(first, last):
            others = [alias for alias in node.names if alias is not binding.alias]
            return source.with_lines(first, last, import_line(node, others) + source.newline)
    return source


def _last_set_up(body: list[ast.stmt]) -> ast.stmt | None:
    """Find the last statement that imports must wait for: a change of the import path, or a call above others."""
    last_import = max((number for number, node in enumerate(body) if isinstance(node, ImportNode)), default=0)
    for number, node in reversed(list(enumerate(body[:-1]))):
        if isinstance(node, Definition | ImportNode) or syntax.is_main_guard(node):
            continue
        code = [inner for inner in ast.walk(node) if isinstance(inner, ast.Call | ast.Assign | ast.AugAssign)]
        is_awaited = number < last_import and isinstance(node, ast.Expr) and bool(code)
        if is_awaited or any(_PREPARES_IMPORTS.search(ast.unparse(inner)) for inner in code):
            return node
    return None


def _first_imports(body: list[ast.stmt]) -> list[ImportNode]:
    """List the first run of imports, unless it comes after a definition."""
    opening = list(takewhile(lambda node: not isinstance(node, Definition), body))
    start = next((number for number, node in enumerate(opening) if isinstance(node, ImportNode)), len(opening))
    run = takewhile(lambda node: isinstance(node, ImportNode), opening[start:])
    return [node for node in run if isinstance(node, ImportNode)]


def _at_top(module: Scope, text: str) -> tuple[int, str]:
    """Place a file's first import: below the shebang, the coding cookie, a licence header and the docstring."""
    assert isinstance(module.node, ast.Module)
    source = module.source
    code = module.body[1] if syntax.docstring(module.node) else module.body[0]
    line = above_comments(module, syntax.span(code, source.lines)[0])
    if line > 1 and source.lines[line - 2].strip():
        text = source.newline + text
    return line, text + source.newline * (2 if isinstance(code, Definition) else 1)


def above_comments(module: Scope, line: int) -> int:
    """Return the first line of the comments right above a statement, unless they are the file's header."""
    lines, start = module.source.lines, line
    above = bisect_left(module.body, line, key=lambda node: node.lineno)
    taken = (module.body[above - 1].end_lineno or 0) if above else 0
    while start - 1 > taken and lines[start - 2].lstrip().startswith("#"):
        start -= 1
    header = re.compile(r"^#!|coding[:=]|copyright|licen[sc]e|SPDX|^# (mypy|ruff|flake8):", re.I)
    return line if start == 1 and any(map(header.search, lines[: line - 1])) else start


def _among(module: Scope, block: list[ImportNode], node: ImportNode, text: str) -> tuple[int, str]:
    path, blank = module.source.path, module.source.newline
    # Whether a package is the project's own cannot always be told, but its imports stand together.
    if kin := [other for other in block if syntax.package_of(other) == syntax.package_of(node)]:
        block = kin if _group(node, path) == _Group.OTHER_PACKAGE else block
    earlier = [other for other in block if _order(other, path) <= _order(node, path)]
    peers = [other for other in block if _group(other, path) == _group(node, path)]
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


def _group(node: ImportNode, path: str) -> _Group:
    top = syntax.package_of(node)
    if syntax.is_standard(node):
        return _Group.FUTURE if top == "__future__" else _Group.STANDARD
    if not top:
        return _Group.RELATIVE
    return _Group.OWN_PACKAGE if top in path.split("/") else _Group.OTHER_PACKAGE


def _order(node: ImportNode, path: str) -> tuple[int, bool, str]:
    return _group(node, path), isinstance(node, ast.ImportFrom), _module(node).lower()


def _name_order(alias: ast.alias) -> tuple[bool, bool, str]:
    return not alias.name.isupper(), not alias.name[0].isupper(), alias.name.lower()
