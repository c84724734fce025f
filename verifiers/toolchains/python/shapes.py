"""Cut a module into the parts whose change can make a test reach other code than it did."""

import ast
import zlib

from verifiers.toolchains.python.runtime.caveman_survey import FUNCTIONS, code_of, entries_of, outside_of


def shape(path: str, data: bytes) -> dict[str, str]:
    """Digest each part, without comments or layout. A new plain function or constant changes no other part."""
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
    return parts | {path: _digest("".join(outside_of(ast.Module(active, []))))}


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
