"""One file's symbols and imports. This runs over whole projects, so it visits statements only."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from pathlib import PurePosixPath

from indexer.languages.python import syntax
from indexer.languages.python.syntax import Definition, ImportNode
from indexer.source import Source
from indexer.source.symbols import ANYTHING, Kind, Outline, Symbol

# Ways to reach code without an import statement: doctests, loaders and other processes.
_DYNAMIC = (
    *(">>>", "__import__", "importlib", "pkgutil", "runpy", "entry_points", "importorskip", "exec("),
    *("subprocess", "os.system", "os.popen", "os.exec", "os.spawn", "pexpect", "pytester", "script_runner"),
    *("pytest_plugins", "sys.path"),
)
_STRING_OR_COMMENT = re.compile(
    r"""(?P<string>(?P<quote>\"{3}|'{3}|["'])(?:\\.|[^\\])*?(?P=quote))|#[^\r\n]*""", re.DOTALL
)
_DOTTED_STRING = re.compile(r"""["']([A-Za-z_]\w*(?:\.\w+)+)[:"']""")


def outline(source: Source, tree: ast.Module) -> Outline:
    symbols: list[Symbol] = []
    modules = {_dotted(PurePosixPath(source.path).parent.parts), *_DOTTED_STRING.findall(source.text)}
    aliases: set[tuple[str, str]] = set()

    def visit(block: Sequence[ast.stmt], prefix: str, owner: Kind | None) -> None:
        for node in syntax.statements(block):
            if isinstance(node, Definition):
                kind, name = kind_of(node, in_class=owner == "class"), prefix + node.name
                symbols.append(Symbol(source.path, name, kind, *syntax.span(node, source.lines), _head(node, source)))
                visit(node.body, f"{name}.", kind)
            elif isinstance(node, ImportNode):
                modules.update(_imported(node, source.path))
                aliases.update((alias.name, alias.asname) for alias in node.names if alias.asname)
            elif owner in (None, "class") and isinstance(node, ast.stmt) and (name := syntax.defined_name(node)):
                if syntax.has_own_lines(node, source.lines):
                    kind = "attribute" if owner else "constant"
                    symbols.append(Symbol(source.path, prefix + name, kind, *syntax.span(node, source.lines), name))
                if not owner and isinstance(value := getattr(node, "value", None), ast.Name):
                    aliases.add((value.id, name))

    visit(tree.body, "", None)
    # Importing a.b.c runs a and a.b too.
    imports = {name for module in modules for name in accumulate(module.split("."), "{}.{}".format)}
    if any(word in source.text for word in _DYNAMIC):
        imports.add(ANYTHING)
    return Outline(tuple(symbols), frozenset(imports), frozenset(aliases))


def kind_of(node: Definition, in_class: bool) -> Kind:
    if isinstance(node, ast.ClassDef):
        return "class"
    if node.decorator_list and "overload" in syntax.decorators(node):
        return "overload"
    return "method" if in_class else "function"


def import_names(path: str, files: Collection[str], root_name: str) -> Iterator[str]:
    # Any folder that is no package may be on the import path.
    parts = PurePosixPath(path.removesuffix(".py").removesuffix("__init__")).parts
    yield _dotted(parts)
    yield _dotted((root_name, *parts))
    for start in range(1, len(parts)):
        if "/".join((*parts[:start], "__init__.py")) not in files:
            yield _dotted(parts[start:])


def _imported(node: ImportNode, path: str) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    package = PurePosixPath(path).parts[: -node.level] if node.level else ()
    return [_dotted((*package, node.module or "", alias.name)) for alias in node.names]


def _dotted(parts: Sequence[str]) -> str:
    return ".".join(filter(None, parts))


def _head(node: Definition, source: Source) -> str:
    """Return the signature as written, on one line. Slicing it is five times quicker than unparsing it."""
    body = node.body[0]
    *lines, last = source.lines[
        node.lineno - 1 : syntax.span(body, source.lines)[0] if _decorated(body) else body.lineno
    ]
    lines.append(last.encode()[: body.col_offset].decode())
    if any("#" in line for line in lines):
        lines = _STRING_OR_COMMENT.sub(lambda match: match["string"] or "", "".join(lines)).splitlines()
    head = " ".join(filter(None, map(str.strip, lines)))
    return head.replace("( ", "(").replace(", )", ")").replace(" )", ")").removesuffix(":")


def _decorated(node: ast.stmt) -> bool:
    return isinstance(node, Definition) and bool(node.decorator_list)


def headings(source: Source, tree: ast.AST, lines: range) -> Iterator[range]:
    body = getattr(tree, "body", ())
    near = [node for node in body if node.lineno < lines.stop and node.end_lineno >= lines.start]
    for node in syntax.statements(near):
        if isinstance(node, Definition):
            last = syntax.span(node.body[0], source.lines)[0] - 1
            while last > node.lineno and source.lines[last - 1].strip()[:1] in ("", "#"):
                last -= 1
            yield range(node.lineno, max(last, node.lineno) + 1)
            if (text := syntax.docstring(node)) and text.lineno > node.lineno:
                yield range(text.lineno, (text.end_lineno or text.lineno) + 1)
            yield from headings(source, node, lines)
