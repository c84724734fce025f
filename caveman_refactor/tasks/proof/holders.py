"""The tables, constants, fixtures and helpers in which a test's expected values may lie."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from indexer.codebase import Codebase
from indexer.errors import SourceError
from indexer.index.testing import names_a_test
from indexer.source import Source
from indexer.source.target import Target

SETS_UP = ("setUp", "setup_method", "setUpTestData", "setUpClass")
_MOST_CHARACTERS = 6_000


def holders_for(codebase: Codebase, read: Callable[[str], Source], tests: Sequence[Target]) -> list[Target]:
    """List what these tests use of the definitions around them, the nearest first, as far as there is room."""
    found, room = list[Target](), _MOST_CHARACTERS
    users = [(test, test) for test in tests]
    for test, user in users:
        for holder in _around(codebase, read, test):
            if holder not in found and len(holder.text) <= room and _uses(user, holder):
                found.append(holder)
                users += [(test, holder)] if holder.kind != "class" else []
                room -= len(holder.text)
    return found


def _around(codebase: Codebase, read: Callable[[str], Source], test: Target) -> Iterator[Target]:
    folders = PurePosixPath(test.path).parents if codebase.traits(test.path).has_test_classes else ()
    for path in (test.path, *(str(folder / "conftest.py") for folder in folders)):
        with suppress(SourceError):
            for target in codebase.targets(read(path)):
                is_in_scope = not target.owner or f"{test.owner}.".startswith(f"{target.owner}.")
                if target.kind == "class":
                    yield from [target] if target.holds(test) else []
                elif is_in_scope and not names_a_test(path, target.short_name):
                    yield target


def _uses(user: Target, holder: Target) -> bool:
    words = set(re.findall(r"[\w$]+", user.text))
    if holder.kind == "class":  # a variable in a `describe` is no definition of its own, so the whole is taken
        own_variables = re.findall(r"\b(?:const|let|var) ([\w$]+)", user.text)
        return not words.difference(own_variables).isdisjoint(re.findall(r"\b(?:const|let|var) ([\w$]+)", holder.text))
    if holder.short_name in SETS_UP:
        return not words.isdisjoint(re.findall(r"\b(?:self|cls)\.(\w+) =", holder.text))
    return holder.short_name in words
