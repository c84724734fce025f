"""Doctests and vitest's in-source tests live in the file of their subject, and cross to the other code in pieces."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from caveman_refactor.tasks.check.former_tests import changed_lines
from indexer.codebase import Codebase
from indexer.index.testing import rewrites_doctests
from indexer.languages.naming import naming_of
from indexer.languages.python import syntax
from indexer.source import Source
from verifiers.candidate import Case, FormerTest

_IN_SOURCE = "import.meta.vitest"


@dataclass(frozen=True)
class _Docstring:
    first_line: int
    last_line: int  # one less, if there is none
    text: str


@dataclass(frozen=True)
class InlineTests:
    old_on_new: bytes
    new_on_old: bytes
    former_tests: tuple[FormerTest, ...]


def rewritten_inline_tests(codebase: Codebase, old: Source, new: Source) -> InlineTests | None:
    if naming_of(old.path).has_doctests:
        return _doctests(old, new, codebase.python)
    if _IN_SOURCE not in old.text:
        return None
    (old_code, had), (new_code, has) = (_without_tests(codebase, source) for source in (old, new))
    if had == has:
        return None
    former = FormerTest(old.path, "", ".*", Case(new.path, "", ".*"), len(new_code.lines) + 1, *changed_lines(had, has))
    return InlineTests(f"{new_code.text}\n{had}".encode(), f"{old_code.text}\n{has}".encode(), (former,))


def _without_tests(codebase: Codebase, source: Source) -> tuple[Source, str]:
    statements = codebase.language(source.path).statements(source)
    blocks = [block for block in statements if _IN_SOURCE in block.text and block.text.lstrip().startswith("if")]
    for block in reversed(blocks):
        source = source.with_lines(block.lines[0], block.lines[-1], "")
    return source, "\n".join(block.text for block in blocks)


def _doctests(old: Source, new: Source, python: str) -> InlineTests | None:
    if not rewrites_doctests(old.text, new.text):
        return None
    had, has = (dict(_docstrings(source, syntax.parse(source.text, python), "")) for source in (old, new))
    names = [name for name in had if name in has and rewrites_doctests(had[name].text, has[name].text)]
    old_on_new, new_on_old, former_tests = new, old, []
    for name in sorted(names, key=lambda name: -has[name].first_line):
        old_on_new = old_on_new.with_lines(has[name].first_line, has[name].last_line, had[name].text)
        pattern, lines = rf"(.*\.)?{re.escape(name)}" if name else "(?!)", changed_lines(had[name].text, has[name].text)
        successor = Case(new.path, name, pattern, is_new=False)
        former_tests.append(FormerTest(old.path, name, pattern, successor, has[name].first_line, *lines))
    for name in sorted(names, key=lambda name: -had[name].first_line):
        new_on_old = new_on_old.with_lines(had[name].first_line, had[name].last_line, has[name].text)
    return InlineTests(old_on_new.data, new_on_old.data, tuple(former_tests)) if names else None


def _docstrings(source: Source, node: ast.Module | syntax.Definition, name: str) -> Iterator[tuple[str, _Docstring]]:
    if found := syntax.docstring(node):
        first, last = syntax.span(found, source.lines)
        yield name, _Docstring(first, last, source.between(first, last))
    elif node.body:
        first, _ = syntax.span(node.body[0], source.lines)
        yield name, _Docstring(first, first - 1, "")
    for child in syntax.statements(node.body):
        if isinstance(child, syntax.Definition):
            yield from _docstrings(source, child, f"{name}.{child.name}".lstrip("."))
