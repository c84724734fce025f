"""Compile one file, describe its functions, and put probes in it. JSON in, JSON out.

Like all files in this folder it runs in the project's interpreter, 3.9 or later, with the standard library
alone. A probe is a call written into the source, so it reports from any process, however that loaded the
file. It joins a statement's own line wherever the grammar allows, which keeps line numbers as they were.
"""

from __future__ import annotations

import ast
import io
import json
import os.path
import sys
import tokenize
import zlib
from collections.abc import Iterator
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
HERE = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would double the start-up time)
# Some tests watch what a module imports, so it imports nothing unless sitecustomize has not run.
IMPORT = f"import sys; sys.path.append({HERE!a}); import caveman_probe; sys.path.pop()"
LOADER = f"hasattr(len.__self__, '_caveman_hit') or exec({IMPORT!a}, {{}})"
CONTAINERS = (ast.Dict, ast.List, ast.Set, ast.DictComp, ast.ListComp, ast.SetComp)
CONTAINER_TYPES = ("dict", "list", "set", "defaultdict", "OrderedDict", "deque", "Counter")


def children(node: Any) -> list[Any]:
    return [child for block in BLOCKS for child in getattr(node, block, ())]


def nested(node: Any) -> Iterator[Any]:
    for child in children(node):
        yield child
        yield from nested(child)


def runnable(node: Any) -> Iterator[Any]:
    """Yield the nested statements, but not those that are there only for a type checker."""
    if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
        inside = node.orelse
    elif isinstance(node, FUNCTIONS) and all(map(is_ellipsis, code_of(node))):  # an overload, or a protocol's method
        inside = []
    else:
        inside = children(node)
    for child in inside:
        yield child
        yield from runnable(child)


def last_name(node: Any) -> str:
    """Return `b` of `b` or `a.b`, and nothing of any other node."""
    return getattr(node, "id", getattr(node, "attr", ""))


def is_ellipsis(node: Any) -> bool:
    return isinstance(node, ast.Expr) and getattr(node.value, "value", None) is Ellipsis


def code_of(node: Any) -> list[Any]:
    return list(node.body if ast.get_docstring(node, clean=False) is None else node.body[1:])


def functions_of(node: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for child in children(node):
        if isinstance(child, FUNCTIONS):
            yield prefix + child.name, child
        yield from functions_of(child, f"{prefix}{child.name}." if isinstance(child, DEFINITIONS) else prefix)


def entries_of(path: str, tree: ast.Module) -> Iterator[tuple[str, str, Any]]:
    """Yield each function's entry marker, name and node."""
    seen: dict[str, int] = {}
    for name, function in functions_of(tree):
        seen[name] = seen.get(name, 0) + 1
        yield f"{path}::{name}#{seen[name]}", name, function


def probe_for(marker: str) -> str:
    """Write a probe, as an expression that is always false."""
    return f"{marker!a} not in _caveman_seen and _caveman_hit({marker!a})"


def branches_of(node: ast.AST) -> Iterator[Any]:
    """Yield the parts of a statement that need not run when it does, outermost first."""
    if isinstance(node, ast.IfExp):
        yield from (node.body, node.orelse)
    elif isinstance(node, ast.BoolOp):
        yield from node.values[1:]
    elif isinstance(node, ast.Lambda):
        yield node.body
    elif isinstance(node, (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)):
        yield node.value if isinstance(node, ast.DictComp) else node.elt
    if isinstance(node, ast.JoinedStr):  # its parts have no sure place
        return
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    for part in ast.iter_child_nodes(node):
        is_block = isinstance(part, (ast.stmt, ast.ExceptHandler)) or hasattr(part, "guard")  # as a `case` has
        if not is_block and part not in annotations:
            yield from branches_of(part)


def containers_of(tree: ast.Module) -> set[str]:
    """Name the module's own lists, sets and dicts."""
    names: set[str] = set()
    for node in tree.body:
        value = getattr(node, "value", None)
        if isinstance(value, CONTAINERS) or last_name(getattr(value, "func", None)) in CONTAINER_TYPES:
            targets = getattr(node, "targets", [getattr(node, "target", None)])
            names.update(target.id for target in targets if isinstance(target, ast.Name))
    return names


def head_of(node: Any) -> Any:
    """Return the expression that a compound statement evaluates first."""
    if isinstance(node, (ast.With, ast.AsyncWith)):
        return node.items[0].context_expr
    for field in ("test", "iter", "subject", "type"):
        if hasattr(node, field):
            return getattr(node, field)
    return None


class File:
    def __init__(self, path: str, text: str, changed: set[int]) -> None:
        self.path = path
        self.lines = text.encode().splitlines(keepends=True)  # columns count bytes of UTF-8
        self.changed = {n for n in changed if self.lines[n - 1].strip()[:1] not in (b"", b"#")}
        self.insertions: list[tuple[int, int, str]] = []
        self.marked: set[str] = set()

    def start(self, node: Any) -> tuple[int, int]:
        line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        while line < node.lineno and not self.lines[line - 1].lstrip().startswith(b"@"):
            line -= 1
        return line, node.col_offset

    def put_before(self, node: Any, code: str) -> None:
        line, column = self.start(node)
        indent = self.lines[line - 1][:column].decode()
        self.insertions.append((line, column, f"{code}\n{indent}" if children(node) else f"{code}; "))

    def put_around(self, expression: Any, marker: str) -> None:
        self.insertions += [(expression.lineno, expression.col_offset, f"({probe_for(marker)} or (")]
        self.insertions += [(expression.end_lineno, expression.end_col_offset, "))")]

    def mark(self, node: Any, marker: str) -> None:
        if marker in self.marked:
            return
        self.marked.add(marker)
        if not children(node) or isinstance(node, DEFINITIONS):
            self.put_before(node, probe_for(marker))
        elif head := head_of(node):
            self.put_around(head, marker)
        else:  # try, case and a bare except begin with their first statement
            self.marked.remove(marker)
            self.mark(node.body[0], marker)

    def own_lines(self, node: Any) -> range:
        """Return a simple statement's lines, or those of a compound one's head."""
        if not children(node):
            return range(node.lineno, node.end_lineno + 1)
        if isinstance(node, ast.Try):
            return range(0)
        first, inner = getattr(node, "pattern", node), children(node)[0]
        first_line = self.start(first)[0]
        return range(first_line, max(self.start(getattr(inner, "pattern", inner))[0], first_line + 1))

    def mark_changes(self, top: Any) -> Iterator[tuple[int, str]]:
        for node in runnable(top) if self.changed else ():
            is_text = isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)
            if not (is_text or is_future(node)) and (own := self.changed.intersection(self.own_lines(node))):
                marker = "{}:{}:{}".format(self.path, *self.start(getattr(node, "pattern", node)))
                self.mark(node, marker)
                yield from ((line, marker) for line in own)
                yield from self.mark_branches(node)
            yield from self.mark_clauses(node)

    def mark_clauses(self, statement: Any) -> Iterator[tuple[int, str]]:
        """Mark a changed `else` or `finally`. Its line belongs to no node, and runs when its first statement does."""
        inner = children(statement)
        for first in [*getattr(statement, "orelse", ())[:1], *getattr(statement, "finalbody", ())[:1]]:
            line, column = self.start(first)
            if own := self.changed.intersection(range(inner[inner.index(first) - 1].end_lineno + 1, line)):
                marker = f"{self.path}:{line}:{column}"
                self.mark(first, marker)
                yield from ((number, marker) for number in own)

    def mark_branches(self, statement: Any) -> Iterator[tuple[int, str]]:
        for branch in branches_of(statement):
            own = self.changed.intersection(range(branch.lineno, branch.end_lineno + 1))
            if own and not isinstance(branch, ast.Starred):
                marker = f"{self.path}:{branch.lineno}:{branch.col_offset}-{branch.end_col_offset}"
                if marker not in self.marked:
                    self.marked.add(marker)
                    self.put_around(branch, marker)
                yield from ((line, marker) for line in own)

    def touches_state(self, function: Any, containers: set[str]) -> bool:
        """Tell whether a function may change module state, and so break a test that never calls it."""
        names = (node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id in containers)
        is_global = any(isinstance(node, ast.Global) for node in nested(function))
        return is_global or any(name.lineno in self.changed for name in names)

    def describe(self, name: str, function: Any, entry: str, containers: set[str]) -> dict[str, Any]:
        code = code_of(function)
        if code:
            self.mark(code[0], entry)
        else:
            end = function.body[0]
            self.insertions.append((end.end_lineno, end.end_col_offset, f"; {probe_for(entry)}"))
        lines = [(line, entry) for line in self.own_lines(function) if line in self.changed]
        lines += self.mark_changes(function)
        return {
            "name": name,
            "entry": entry,
            "first_line": self.start(function)[0],
            "interface": interface_of(function),
            "docstring": ast.get_docstring(function) or "",
            "lines": lines,
            "touches_state": self.touches_state(function, containers),
            "canary": None if all(map(is_placeholder, code)) else self.start(code[0]),
        }

    def probed_lines(self) -> list[bytes]:
        lines = list(self.lines)
        for line, column, text in sorted(self.insertions, key=lambda insertion: insertion[:2])[::-1]:
            lines[line - 1] = lines[line - 1][:column] + text.encode() + lines[line - 1][column:]
        return lines


def is_future(node: Any) -> bool:
    return getattr(node, "module", None) == "__future__"


def is_placeholder(node: Any) -> bool:
    if isinstance(node, ast.Raise):
        return "NotImplementedError" in ast.dump(node)
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def signature_of(function: Any) -> str:
    parts = filter(None, (function.args, function.returns, *function.decorator_list))
    return type(function).__name__ + "".join(map(ast.dump, parts))


def interface_of(function: Any) -> str:
    """Digest what other files depend on: the signature, being a generator, and the attributes that it sets."""
    inside = set()
    for node in nested(function):
        if isinstance(getattr(node, "value", None), (ast.Yield, ast.YieldFrom)):
            inside.add("yield")
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and function.name in ("__init__", "__post_init__"):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            inside.update(target.attr for target in targets if isinstance(target, ast.Attribute))
    return digest([signature_of(function), *sorted(inside)])


def outside_of(node: Any) -> Iterator[str]:
    """Yield what runs on import. The standard library's modules are safe to import, so they are left out."""
    standard = getattr(sys, "stdlib_module_names", ())
    for child in children(node):
        if isinstance(child, FUNCTIONS):
            yield child.name + signature_of(child)
        elif children(child):
            head = [*getattr(child, "bases", ()), *getattr(child, "keywords", ()), head_of(child)]
            yield from map(ast.dump, filter(None, [*head, *getattr(child, "decorator_list", ())]))
            yield from outside_of(child)
        elif isinstance(child, (ast.Import, ast.ImportFrom)):
            module = child.names[0].name if isinstance(child, ast.Import) else "." * child.level + str(child.module)
            yield "" if module.partition(".")[0] in standard else ast.dump(child)
        else:
            yield ast.dump(child)


def digest(parts: list[str]) -> str:
    data = "".join(parts).encode(errors="replace")
    return f"{len(data)} {zlib.crc32(data)}"


def survey(path: str, source: str, changed: list[int]) -> dict[str, Any]:
    answer: dict[str, Any] = {"version": "{}.{}".format(*sys.version_info), "error": "", "source": source}
    answer.update(outside="", lines=[], error_line=0, originals={})
    data = source.encode("latin-1")
    try:
        tree = ast.parse(data, path)
        compile(tree, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        line = (error.text or "").strip()
        return {
            **answer,
            "error": f"SyntaxError: {error.msg}\n    {line}".strip(),
            "error_line": error.lineno or 1,
            "functions": [],
        }
    encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
    file = File(path, data.decode(encoding), set(changed))
    for node in code_of(tree):
        if not is_future(node):
            file.put_before(node, f"{LOADER}; _caveman_hit({path!a})")
            break
    containers = containers_of(tree)
    functions = [file.describe(name, function, entry, containers) for entry, name, function in entries_of(path, tree)]
    answer["lines"] = list(file.mark_changes(tree))
    lines = file.probed_lines()
    for number in {line - 1 for line, _, _ in file.insertions}:
        if b"_caveman_hit" in lines[number]:
            answer["originals"][lines[number].decode().strip()] = file.lines[number].decode().strip()
    probed = b"".join(lines).decode().encode(encoding).decode("latin-1")
    return {**answer, "source": probed, "outside": digest(list(outside_of(tree))), "functions": functions}


if __name__ == "__main__":
    json.dump(survey(**json.load(sys.stdin)), sys.stdout)
