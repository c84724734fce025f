"""A doctest lives in the file of its subject, so it crosses to the other side's code docstring by docstring."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from caveman_refactor.tasks.check.former_tests import changed_lines
from indexer.index.testing import rewrites_doctests
from indexer.languages.python import syntax
from indexer.source import Source
from verifiers.candidate import Case, FormerTest


@dataclass(frozen=True)
class _Docstring:
    first_line: int
    last_line: int  # one less, if there is none
    text: str


@dataclass(frozen=True)
class Doctests:
    old_on_new: bytes
    new_on_old: bytes
    former_tests: tuple[FormerTest, ...]


def rewritten_doctests(old: Source, new: Source, python: str) -> Doctests | None:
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
    return Doctests(old_on_new.data, new_on_old.data, tuple(former_tests)) if names else None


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
