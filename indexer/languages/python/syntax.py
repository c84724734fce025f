"""Parsing, and the small questions that everything else asks of a syntax tree."""

import ast
import builtins
import io
import pickle
import subprocess
import sys
import threading
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from indexer.source import indent_of, plain

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
Definition = FunctionNode | ast.ClassDef
ImportNode = ast.Import | ast.ImportFrom

# They wrap a definition, and register it nowhere.
PLAIN_DECORATORS = {
    *("property", "setter", "deleter", "cached_property", "staticmethod", "classmethod", "abstractmethod"),
    *("overload", "override", "final", "cache", "lru_cache", "wraps", "contextmanager", "asynccontextmanager"),
    *("dataclass", "define", "frozen", "total_ordering", "unique", "runtime_checkable", "singledispatch"),
    *("parametrize", "patch", "skipif", "deprecated"),
}
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_DUMP_TREE = """
import ast, pickle, sys
try:
    answer = ast.parse(sys.stdin.buffer.read().decode())
except SyntaxError as error:
    answer = error
pickle.dump(answer, sys.stdout.buffer)
"""
# Of the kinds of node that our own Python may lack.
_NEWER_FIELDS = {
    "TypeAlias": ("name", "value"),
    "TemplateStr": ("values",),
    "Interpolation": ("value", "conversion", "format_spec"),
}
_PARSING = threading.Lock()  # neither warning filters nor, in 3.11, ast.parse are safe across threads


@lru_cache(maxsize=8)
def parse(text: str, python: str) -> ast.Module:
    """Parse with our own grammar or, failing that, with the newer one of the project's interpreter."""
    try:
        with _PARSING, warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error) or "too deeply nested") from error
    except SyntaxError:
        if not _is_newer(python):
            raise
        dump = subprocess.run([python, "-I", "-S", "-c", _DUMP_TREE], input=text.encode(), capture_output=True)
        if dump.returncode:
            raise
        answer: ast.Module | SyntaxError = _TreeLoader(io.BytesIO(dump.stdout)).load()
        if isinstance(answer, SyntaxError):
            raise answer from None  # ours may be about a line that is only new
        return answer


def explain(error: SyntaxError) -> str:
    """Word a syntax error for the model."""
    return f"SyntaxError: {error.msg}\n    {(error.text or '').strip()}".rstrip()


def parse_alone(text: str, python: str) -> ast.stmt:
    """Parse one statement, at any indentation."""
    if not indent_of(text):
        return parse(text, python).body[0]
    wrapper = parse(f"if 1:\n{text}", python).body[0]
    assert isinstance(wrapper, ast.If)
    return wrapper.body[0]


@cache
def _is_newer(python: str) -> bool:
    question = f"import sys; sys.exit(sys.version_info[:2] <= {sys.version_info[:2]})"
    try:
        return not subprocess.run([python, "-I", "-S", "-c", question], capture_output=True).returncode
    except OSError:
        return False


class _TreeLoader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name in ("SyntaxError", "IndentationError", "TabError", "Ellipsis", "complex"):
            return getattr(builtins, name)
        known = getattr(ast, name, None)
        node_type = known if isinstance(known, type) and issubclass(known, ast.AST) else _newer_node(name)
        return lambda *placeholders: node_type.__new__(node_type)


@cache
def _newer_node(name: str) -> type[ast.AST]:
    base = ast.stmt if name == "TypeAlias" else ast.expr
    return type(name, (base,), {"_fields": _NEWER_FIELDS.get(name, ())})


def statements(block: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Yield every statement of one scope: inside `if` and `try`, but not inside `def` and `class`."""
    for node in block:
        yield node
        if type(node) in _COMPOUND:
            for field in BLOCKS:
                yield from statements(getattr(node, field, ()))


_COMPOUND = {
    *(ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith),
    *(ast.Try, ast.TryStar, ast.ExceptHandler, ast.Match, ast.match_case),
}


def span(node: ast.stmt, lines: Sequence[str]) -> tuple[int, int]:
    """Return the first and last line, with the decorators and with comments that trail inside the body."""
    first, last = node.lineno, node.end_lineno or node.lineno
    if not isinstance(node, Definition):
        return first, last
    if node.decorator_list:
        first = node.decorator_list[0].lineno
        while not lines[first - 1].lstrip().startswith("@"):
            first -= 1
    depth = len(indent_of(lines[first - 1]))
    for number in range(last + 1, len(lines) + 1):
        if text := lines[number - 1].strip():
            if not text.startswith("#") or len(indent_of(lines[number - 1])) <= depth:
                break
            last = number
    return first, last


def has_own_lines(node: ast.stmt, lines: Sequence[str]) -> bool:
    """Tell whether no other statement shares them, as in `a = 1; b = 2`."""
    before = lines[node.lineno - 1].encode()[: node.col_offset]
    after = lines[(node.end_lineno or node.lineno) - 1].encode()[node.end_col_offset :]
    return not before.strip() and after.strip(b" \t\r\n;")[:1] in (b"", b"#")


def last_name(node: ast.AST | None) -> str:
    """Return `c` for each of `c`, `a.b.c`, `a.c(1)` and `c[int]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return last_name(inner)
    return ""


def decorators(node: Definition) -> list[str]:
    return [last_name(decorator) for decorator in node.decorator_list]


def docstring(node: Definition | ast.Module) -> ast.Expr | None:
    match node.body:
        case [ast.Expr(value=ast.Constant(value=str())) as first, *_]:
            return first
    return None


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and {"__name__", "'__main__'"} <= set(ast.unparse(node.test).split())


def type_only(block: Sequence[ast.AST]) -> set[ast.AST]:
    """List the statements under `if TYPE_CHECKING`."""
    guarded = set[ast.AST]()
    for node in statements(block):
        if isinstance(node, ast.If) and last_name(node.test) == "TYPE_CHECKING":
            guarded.update(statements(node.body))
    return guarded


def form_of(top: ast.AST) -> str:
    """Return a key that is equal for two trees that a formatter could turn into each other."""
    docstrings = {found.value for node in ast.walk(top) if isinstance(node, Definition) and (found := docstring(node))}
    parts = []
    for node in ast.walk(top):
        if isinstance(node, ast.Constant):
            parts.append(repr(str(node.value).split() if node in docstrings else node.value))
        else:
            values = (value for name, value in ast.iter_fields(node) if name != "str")  # a t-string's source text
            parts.append(type(node).__name__ + repr([_without_nodes(value) for value in values]))
            parts += ["lazy"] if is_lazy(node) else []
    return " ".join(parts)


def _without_nodes(value: object) -> object:
    if isinstance(value, list):
        return [_without_nodes(item) for item in value]
    return "node" if isinstance(value, ast.AST) else value


def parameters(node: FunctionNode | ast.Lambda) -> list[ast.arg]:
    args = node.args
    return [arg for arg in (*args.posonlyargs, *args.args, args.vararg, *args.kwonlyargs, args.kwarg) if arg]


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def is_lazy(node: ast.AST) -> bool:
    """Tell whether it is a `lazy import`, of Python 3.15."""
    return bool(getattr(node, "is_lazy", False))


def package_of(node: ImportNode, alias: ast.alias | None = None) -> str:
    """Return the top package of this name of the import, or else of its first. Empty for a relative import."""
    if isinstance(node, ast.ImportFrom):
        return "" if node.level else (node.module or "").partition(".")[0]
    return (alias or node.names[0]).name.partition(".")[0]


def is_standard(node: ast.AST, alias: ast.alias | None = None) -> bool:
    return isinstance(node, ImportNode) and package_of(node, alias) in sys.stdlib_module_names


def defined_name(node: ast.AST) -> str:
    """Return the one name that a definition, a plain assignment or a `type` statement gives a meaning."""
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return last_name(vars(node)["name"]) if type(node).__name__ == "TypeAlias" else ""


def comments(text: str) -> list[str]:
    return [token.string.strip() for token in _tokens(text) if token.type == tokenize.COMMENT] if "#" in text else []


def _tokens(text: str) -> Iterator[tokenize.TokenInfo]:
    with suppress(tokenize.TokenError, SyntaxError):
        yield from tokenize.generate_tokens(io.StringIO(plain(text)).readline)


def long_strings(text: str) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each string that spans lines."""
    opened: list[int] = []
    for token in _tokens(text):
        kind = tokenize.tok_name[token.type]
        if kind.endswith("STRING_START"):
            opened.append(token.start[0])
        elif kind == "STRING" or kind.endswith("STRING_END"):
            first = token.start[0] if kind == "STRING" else opened.pop()
            if first < token.end[0] and not opened:
                yield first, token.end[0]
