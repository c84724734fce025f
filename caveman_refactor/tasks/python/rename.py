"""Rename a Python definition."""

import re
from collections.abc import Iterator

from caveman_refactor.tasks.leftovers import Why
from caveman_refactor.tasks.python.entry_points import entry_points_following
from caveman_refactor.tasks.python.leftovers import leftovers_of
from caveman_refactor.tasks.python.uses import Uses
from caveman_refactor.tasks.rewrite import Rewrite, refuse_if_used_elsewhere
from indexer.errors import SourceError
from indexer.index.testing import is_test
from indexer.languages.python.refactor import rename
from verifiers.candidate import NewName

_TEST_HOOK = re.compile(
    r"pytest_\w+|pytestmark|load_tests|(setup|teardown)_(module|class|method|function)|(setUp|tearDown)Module"
)


def renamed(uses: Uses, new: str, with_callers: bool) -> Rewrite:
    target, old = uses.function, uses.function.short_name
    _refuse_if_unsafe(uses, new)
    files = rename.renamed(uses.references, old, new)
    for module in uses.holders:
        files = entry_points_following(
            uses, files, (module, target.name), (module, target.name.removesuffix(old) + new)
        )
    leftovers = list(leftovers_of(uses, {before.path: text for before, text in files}))
    if not with_callers:
        outside = (r for r in uses.references if r.path != target.path or r.line not in target.lines)
        places = [f"{reference.path}:{reference.line}" for reference in outside]
        places += [one.place for one in leftovers if one.why in (Why.UNPARSED, Why.LOOKS_LIKE_A_USE)]
        refuse_if_used_elsewhere(target.name, [*places, *(file.path for file, _ in files if file.path != target.path)])
    notes = [*uses.doubts(uses.references), *_notes_on_unseen_callers(uses)]
    return Rewrite(files, [NewName(old, new)], leftovers, notes, uses.doubts_about_lookups("renames"))


def _refuse_if_unsafe(uses: Uses, new: str) -> None:
    function, home = uses.function, uses.finder.home
    old = function.short_name
    rename.refuse_special_names(uses.references, old, new)
    if (is_test(function.path) and not home.is_in_function) or uses.hooks.is_test_case:
        mark = "Test" if function.kind == "class" else "test"
        if function.kind != "assignment" and old.startswith(mark) != new.startswith(mark):
            raise SourceError(f"A test is found by the '{mark}' at the start of its name. Keep that as it is.")
        for name in filter(_TEST_HOOK.fullmatch, (old, new)):
            raise SourceError(f"A test runner calls '{name}' by its name. Rename it by hand.")
    if "fixture" in uses.finder.decorators():
        raise SourceError(f"Tests ask for the fixture '{old}' by the names of their parameters. Rename it by hand.")
    if uses.is_a_field:
        raise SourceError(f"{function.name} is a field, so its name may be an argument, a key or a column too.")
    if not home.parent:
        rename.refuse_clash_in_modules(uses.finder, uses.references, uses.star_importers(), new)
    if home.is_class:
        rename.refuse_clash_in_classes(uses.finder, uses.subclasses, new)
        if claim := uses.claim_from_outside():
            raise SourceError(f"{function.name} may be called by its name: {claim}. Rename it by hand.")
        if claim := uses.hooks.claim_on(new):
            raise SourceError(f"'{new}' already means something else: {claim}.")


def _notes_on_unseen_callers(uses: Uses) -> Iterator[str]:
    is_used = any(r.role in ("use", "unique") and not is_test(r.path) for r in uses.references)
    if uses.finder.home.is_class and not is_used and uses.is_known_outside:
        name = uses.function.short_name
        yield f"No call of it was found outside tests, and a library has a method '{name}'. Does a framework call it?"
    for decorator in uses.registering_decorators:
        yield f"If @{decorator} registers it under its name, that name changes too."
