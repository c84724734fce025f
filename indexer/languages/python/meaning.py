"""A Python syntax tree without what formatters and import sorters may change."""

import ast
import re
from collections.abc import Iterable
from itertools import groupby

from indexer.languages.python.syntax import ImportNode, bound_name, is_lazy

# `kind` is the u of u"", and `str` the source text of a t-string's field.
_LAYOUT_FIELDS = {"lineno", "col_offset", "end_lineno", "end_col_offset", "kind", "str", "type_comment"}
# ruff also lays out the examples in a docstring.
_DOCSTRING_LAYOUT = re.compile(r"""[\s'"(),.\\]""")


def code_of(tree: ast.Module) -> list[str]:
    """Flatten the tree. It does not recurse, as a long sum is a deep tree."""
    code: list[str] = []
    pending: list[object] = [tree]
    while pending:
        match item := pending.pop():
            case ast.Expr(value=ast.Constant(value=str(docstring))):
                code.append(f"docstring {_DOCSTRING_LAYOUT.sub('', docstring)}")
            case ast.Delete(targets=[ast.Tuple(elts=targets)]):
                pending.append(ast.Delete(targets))
            case ast.AST():
                # Not `_fields`, which lacks those of a newer Python.
                names = sorted(vars(item).keys() - _LAYOUT_FIELDS)
                present = [name for name in names if getattr(item, name) not in (None, [])]
                code.append(f"{type(item).__name__} {present}")
                pending += [getattr(item, name) for name in present]
            case list():
                items = _with_imports_merged(item)
                code.append(f"list of {len(items)}")
                pending += items
            case int():
                code.append(f"{type(item).__name__} {item:x}")  # repr refuses a very long one
            case _:
                code.append(repr(item))
    return code


def _with_imports_merged(items: list[object]) -> list[object]:
    merged: list[object] = []
    for are_imports, run in groupby(items, key=lambda item: isinstance(item, ImportNode)):
        if are_imports:
            merged.append(_imported(node for node in run if isinstance(node, ImportNode)))
        else:
            merged += run
    return merged


def _imported(run: Iterable[ImportNode]) -> str:
    """List what a run of imports loads and binds. Their order counts only where two of them bind one name."""
    loaded: set[tuple[str, str, bool]] = set()
    bound: dict[str, str] = {}
    for node in run:
        module = "." * node.level + f"{node.module or ''}:" if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            name = bound_name(alias)
            loaded.add((module + alias.name, name, is_lazy(node)))
            if name != "*":
                bound[name] = module + (alias.name if alias.asname else name)
    return f"imports {sorted(loaded)} {sorted(bound.items())}"
