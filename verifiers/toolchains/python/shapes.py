"""Cut a module into the parts whose change can make a test reach other code than it did."""

import ast
import zlib

from verifiers.toolchains.python.runtime.caveman_survey import FUNCTIONS, code_of, entries_of, outside_of


def shape(path: str, data: bytes) -> dict[str, str]:
    """Comments and layout are no part. A new plain function or constant is a new key, and so changes no other."""
    try:
        tree = ast.parse(data)
    except (SyntaxError, ValueError, RecursionError):  # it may be newer than our own Python
        return {path: _digest(repr(data))}
    parts = {entry: _digest(ast.dump(function)) for entry, _, function in entries_of(path, tree)}
    active = []
    for node in code_of(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant):
            key = f"{path} {ast.unparse(node).partition('=')[0]}"
            parts[key] = parts.get(key, "") + _digest(ast.dump(node))
        elif not isinstance(node, FUNCTIONS) or node.decorator_list:
            active.append(node)
    heads = [ast.dump(part) for node in active for part in _head_of(node)]
    return parts | {path: _digest("".join([*outside_of(ast.Module(active, [])), *heads]))}


def _head_of(node: ast.stmt) -> list[ast.expr]:
    """What `outside_of` passes over."""
    if isinstance(node, ast.ClassDef):
        return [*node.bases, *node.decorator_list, *(keyword.value for keyword in node.keywords)]
    return [node.test] if isinstance(node, ast.If) else []


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
