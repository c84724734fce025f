"""Add and remove imports for a refactor, in the style that each file has."""

import ast
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from indexer.languages.python import embedded, imports, syntax
from indexer.languages.python.refactor.cutting import without_item, without_statement
from indexer.languages.python.refactor.files import Files, Replacement, end_of, replaced
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.stubs import import_line
from indexer.languages.python.syntax import ImportNode
from indexer.source import Source, indent_of


def parts_of(path: str) -> tuple[str, ...]:
    return PurePosixPath(re.sub(r"(/?__init__)?\.pyi?$", "", path)).parts


@dataclass(frozen=True)
class Spelling:
    """How an import names a module."""

    module: str
    level: int = 0

    @classmethod
    def relative(cls, importer: str, parts: Collection[str]) -> "Spelling":
        steps = PurePosixPath(os.path.relpath("/".join(parts) or ".", os.path.dirname(importer) or ".")).parts  # noqa: PTH120
        return cls(".".join(step for step in steps if step != ".."), 1 + steps.count(".."))

    def import_of(self, name: str, asname: str | None = None) -> ast.ImportFrom:
        return ast.ImportFrom(self.module or None, [ast.alias(name, asname)], self.level)


def has_relative_imports(module: Scope) -> bool:
    return any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(module.node))


def add(files: Files, path: str, node: ImportNode, for_types_only: bool = False) -> None:
    """Add an import of one name at the top of a module, unless it is there."""
    module = files.module(path)
    guarded, name = syntax.type_only(module.body), syntax.bound_name(node.names[0])
    for binding in module.bindings.get(name, ()):
        if is_same(files, binding, Binding(name, module, node, alias=node.names[0])):
            if for_types_only or binding.node not in guarded:
                return
            remove(files, binding)
            remove_unused(files, path, ["TYPE_CHECKING"])
            module = files.module(path)
            break
    if all(statement is _docstring(module) for statement in module.body):
        source = module.source
        above = source.text.rstrip("\r\n") + source.newline * 2 if source.text.strip() else ""
        files.put(replace(source, text=above + import_line(node, node.names) + source.newline))
    elif not for_types_only:
        definitions = (other.lineno for other in module.body if isinstance(other, syntax.Definition))
        files.put(imports.add_import(module, node, next(definitions, len(module.source.lines)))[0])
    elif imports.type_only_block(module.body):
        files.put(imports.add_type_only_import(module, node)[0])
    else:
        if "TYPE_CHECKING" not in module.bindings:
            add(files, path, Spelling("typing").import_of("TYPE_CHECKING"))
        source, last = files.source(path), _end_of_imports(files.module(path))
        block = f"\nif TYPE_CHECKING:\n    {import_line(node, node.names)}\n"
        files.put(source.with_lines(last + 1, last, block.replace("\n", source.newline)))


def _end_of_imports(module: Scope) -> int:
    last = module.bindings["TYPE_CHECKING"][0].line
    for node in module.body:
        if node.lineno >= last:
            if not isinstance(node, ImportNode) and node.lineno > last:
                break
            last = node.end_lineno or last
    return last


def is_same(files: Files, one: Binding, other: Binding) -> bool:
    """Tell whether two imports bring the same thing, however they are spelt."""
    if not (one.alias and other.alias and isinstance(other.node, ImportNode)):
        return False
    if isinstance(one.node, ast.Import) and not one.alias.asname:
        return isinstance(other.node, ast.Import) and one.alias.name == other.alias.name
    mine, theirs = (_identities(files, binding) for binding in (one, other))
    return mine == theirs if mine and theirs else imports.is_same(one, alone(other))


def _identities(files: Files, binding: Binding) -> set[tuple[str, str]]:
    meanings = files.resolver.follow(binding)
    return {(m.scope.source.path, m.name) if isinstance(m, Binding) else (m.source.path, "") for m in meanings}


def alone(binding: Binding) -> ImportNode:
    assert isinstance(binding.node, ImportNode)
    return next(node for node in imports.one_name_each(binding.node) if node.names[0] is binding.alias)


def is_plain(binding: Binding) -> bool:
    """Tell whether an import is among the first of its module and has no comment, so that its place says nothing."""
    node, module = binding.node, binding.scope
    if module.parent or not module.source.path.endswith(".py") or not isinstance(node, ImportNode):
        return False
    above = module.body[: module.body.index(node)] if node in module.body else [ast.Pass()]
    is_at_the_top = all(isinstance(other, ImportNode) or other is _docstring(module) for other in above)
    has_comment = "#" in module.source.between(node.lineno, node.end_lineno or 0)
    return is_at_the_top and not has_comment and syntax.has_own_lines(node, module.source.lines)


def _docstring(module: Scope) -> ast.Expr | None:
    return syntax.docstring(module.node) if isinstance(module.node, ast.Module) else None


def inserted_before(source: Source, statement: ast.stmt, node: ImportNode, comment: str = "") -> Replacement:
    """Put an import before a statement: on a line of its own, with the same margin or prompt, if that can be."""
    line = source.lines[statement.lineno - 1]
    margin, text = line.encode()[: statement.col_offset].decode(), import_line(node, node.names)
    at = statement.lineno, statement.col_offset
    if not margin.strip().endswith(">>>") and margin.strip(" \t."):
        return Replacement(at, at, f"{text}; ")
    # A suppression is likely to be needed for the new import as for the old.
    pragma = (
        re.search(r"\s+#\s*(noqa|type:|pyright:|pylint:).*?(?=\s*$)", line)
        if isinstance(statement, ImportNode)
        else None
    )
    margin = f"{indent_of(margin)}>>> " if ">>>" in margin else margin
    return Replacement(at, at, f"{text}{pragma[0] if pragma else ''}{comment}{source.newline}{margin}")


def redirect(files: Files, binding: Binding, spelling: Spelling) -> None:
    """Have one name of a `from` import come from another module."""
    source, node, alias = binding.scope.source, binding.node, binding.alias
    assert alias
    assert isinstance(node, ast.ImportFrom)
    wanted = spelling.import_of(alias.name, alias.asname)
    if is_plain(binding):  # the new one first, so that it finds its place beside the old
        files.put(imports.add_import(binding.scope, wanted, len(source.lines))[0])
        olds = (old for old in files.module(source.path).bindings[binding.name] if isinstance(old.node, ast.ImportFrom))
        remove(files, next(old for old in olds if ast.dump(old.node) == ast.dump(node)))
    elif len(node.names) == 1:
        head = re.compile(rb"from\s+(.*?)\s*\bimport\b").search(source.lines[node.lineno - 1].encode(), node.col_offset)
        start, end = ((node.lineno, column) for column in head.span(1)) if head else ((0, 0), (0, 0))
        module = Replacement(start, end, "." * spelling.level + spelling.module)
        files.put(replaced(source, [module if head else Replacement.of(node, import_line(wanted, wanted.names))]))
    else:
        smaller = without_item(source, node.names, alias)
        own_line = source.lines[alias.lineno - 1]
        comment = (
            re.search(r"\s+#.*?(?=\s*$)", own_line)
            if own_line not in smaller.lines and alias.lineno > node.lineno
            else None
        )
        files.put(replaced(smaller, [inserted_before(source, node, wanted, comment[0] if comment else "")]))


def remove(files: Files, binding: Binding) -> None:
    """Take one name out of an import, and the statement or the `if TYPE_CHECKING` with it if that is all it has."""
    source, node, scope = binding.scope.source, binding.node, binding.scope
    assert binding.alias
    assert isinstance(node, ImportNode)
    if len(node.names) > 1:
        files.put(without_item(source, node.names, binding.alias))
        return
    holders = (holder for holder in (scope.node, *syntax.statements(scope.body)))
    blocks = ((holder, getattr(holder, field, [])) for holder in holders for field in syntax.BLOCKS)
    holder, block = next(pair for pair in blocks if node in pair[1])
    margin = source.lines[node.lineno - 1].encode()[: node.col_offset].strip()
    if (
        isinstance(holder, ast.If)
        and holder.body == [node]
        and not holder.orelse
        and node in syntax.type_only([holder])
    ):
        files.put(source.without_lines(holder.lineno, end_of(holder)[0]))
    elif margin == b">>>":
        files.put(source.with_lines(node.lineno, end_of(node)[0], ""))
    elif (block == [node] and not isinstance(holder, ast.Module)) or not syntax.has_own_lines(node, source.lines):
        files.put(replaced(source, [Replacement.of(node, "pass")]))
    else:
        opens_a_block = block[0] is node and not isinstance(holder, ast.Module)
        files.put(without_statement(source, range(node.lineno, end_of(node)[0] + 1), opens_a_block))


def all_imports(module: Scope) -> Iterator[Binding]:
    """Yield each name that is imported anywhere in a file."""
    for node, scope in embedded.walk_all(module):
        if isinstance(node, ImportNode):
            yield from (Binding(syntax.bound_name(alias), scope, node, alias=alias) for alias in node.names)


def remove_unused(files: Files, path: str, names: Collection[str]) -> None:
    """Remove each import of these names that nothing in its scope uses."""
    for name in (*names, *(["TYPE_CHECKING"] if syntax.type_only(files.module(path).body) else [])):
        while unused := next((b for b in all_imports(files.module(path)) if b.name == name and _is_unused(b)), None):
            remove(files, unused)


def _is_unused(binding: Binding) -> bool:
    node, scope, alias = binding.node, binding.scope, binding.alias
    assert alias
    assert isinstance(node, ImportNode)
    text = scope.source.between(node.lineno, end_of(node)[0])
    if alias.asname == alias.name or re.search(r"noqa(?!:)|F401|unused", text) or binding.name == "*":
        return False
    if node not in scope.body and node not in syntax.type_only(scope.body) and not scope.parent:
        return False  # such as one that a `try` probes for
    if "." in alias.name and not alias.asname and len(scope.bindings.get(binding.name, ())) > 1:
        return not any(isinstance(n, ast.Attribute) and ast.unparse(n) == alias.name for n in ast.walk(scope.node))
    return binding.name not in names_used(scope)


def names_used(scope: Scope) -> set[str]:
    """List the names that the code of a scope reads from that scope, or exports."""
    used = {
        node.id
        for node, inner in embedded.walk_code(scope)
        if isinstance(node, ast.Name) and inner.home_of(node.id) in (scope, None)
    }
    if isinstance(scope.node, ast.Module):
        plain = {node.id for node in ast.walk(scope.node) if isinstance(node, ast.Name)}
        used |= imports.names_in_code(scope.node, scope.source.text) - plain
    return used
