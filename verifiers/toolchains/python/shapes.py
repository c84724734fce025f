"""Cut a module into the parts whose change can make a test reach other code than it did."""

import ast
import zlib
from collections import defaultdict

from verifiers.toolchains.python.runtime.caveman_survey import FUNCTIONS, code_of, entries_of, outside_of


def shape(path: str, data: bytes) -> dict[str, str]:
    """Digest each part, without comments or layout. A new plain function or constant changes only what names it."""
    try:
        tree = ast.parse(data)
    except (SyntaxError, ValueError, RecursionError):  # it may be newer than our own Python
        return {path: _digest(repr(data))}
    bindings = _bindings(tree)

    def meanings(node: ast.AST) -> str:
        return "".join(bindings.get(name.id, "") for name in ast.walk(node) if isinstance(name, ast.Name))

    parts = {entry: _digest(ast.dump(function) + meanings(function)) for entry, _, function in entries_of(path, tree)}
    active = []
    for node in code_of(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant):
            key = f"{path} {ast.unparse(node).partition('=')[0]}"
            parts[key] = parts.get(key, "") + _digest(ast.dump(node))
        elif not isinstance(node, FUNCTIONS) or node.decorator_list:
            active.append(node)
    on_import = (node for node in active if not isinstance(node, (ast.ClassDef, *FUNCTIONS)))
    return parts | {path: _digest("".join([*outside_of(ast.Module(active, [])), *map(meanings, on_import)]))}


def _bindings(tree: ast.Module) -> dict[str, str]:
    """Say what binds each name. A new function can hide a builtin, and a standard import counts nowhere else."""
    bindings = defaultdict[str, str](str)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                bindings[alias.asname or alias.name.partition(".")[0]] += f"{getattr(node, 'module', '')}.{alias.name} "
    for node in tree.body:
        if isinstance(node, FUNCTIONS):
            bindings[node.name] += "def "
    return bindings


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
