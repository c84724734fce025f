"""A plain rename, which needs no model."""

import re
from collections.abc import Iterator

from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, GaveUp
from caveman_refactor.job import Job, Proposal
from caveman_refactor.tasks.given import Given
from caveman_refactor.tasks.python.leftovers import Why, leftovers_of, listed
from caveman_refactor.tasks.python.uses import Uses
from indexer.errors import SourceError
from indexer.index.testing import is_test
from indexer.languages.python import rename
from indexer.source import Source
from indexer.splice.parts import Part
from verifiers.candidate import NewName

_TEST_HOOK = re.compile(r"pytest_\w+|load_tests|(setup|teardown)_(module|class|method|function)|(setUp|tearDown)Module")
_PLAIN_DECORATORS = {
    *("property", "setter", "deleter", "cached_property", "staticmethod", "classmethod", "abstractmethod"),
    *("overload", "override", "final", "cache", "lru_cache", "wraps", "contextmanager", "parametrize", "patch"),
}


class Rename(Given):
    is_gated = False  # the gate is for what a model might drop, and here only a name changes

    def __init__(self, session: Session, job: Job, source: Source, new_name: str) -> None:
        unchanged = Proposal([Part.whole_file(source, source.text)])
        super().__init__(job, unchanged, if_rejected="The rename did not pass, and nothing was written.")
        self._session, self._source, self._new_name = session, source, new_name

    def propose(self) -> Proposal:
        source, function, new = self._source, self.job.target, self._new_name
        if new == function.short_name:
            return super().propose()
        uses = Uses(self._session.command, source, function)
        _refuse_if_unsafe(uses, new)
        texts = rename.renamed(uses.references, function.short_name, new)
        leftovers = list(leftovers_of(uses, {before.path: text for before, text in texts}))
        self._account += Account(unresolved=listed(leftovers))
        others = [(r.path, r.line) for r in uses.references if r.path != function.path or r.line not in function.lines]
        others += [(one.path, one.line) for one in leftovers if one.why in (Why.UNPARSED, Why.LOOKS_LIKE_A_USE)]
        if others and not self._session.options.callers:
            path, line = others[0]
            raise GaveUp(f"{function.name} may be used at {path}:{line}. To rename it all the same, add --callers.")
        self._account += Account(notes=[*uses.doubts(uses.references), *_notes_on_unseen_callers(uses)])
        return Proposal(
            [Part.whole_file(*pair) for pair in texts],
            seen={before.path: before for before, _ in texts},
            renames=[NewName(function.short_name, new)],
        )


def _refuse_if_unsafe(uses: Uses, new: str) -> None:
    function, home = uses.function, uses.finder.home
    old = function.short_name
    rename.refuse_special_names(uses.references, old, new)
    if (is_test(function.path) and not home.is_in_function) or uses.hooks.is_test_case:
        if old.startswith("test") != new.startswith("test"):
            raise SourceError("A test is found by the 'test' at the start of its name. Keep that as it is.")
        for name in filter(_TEST_HOOK.fullmatch, (old, new)):
            raise SourceError(f"A test runner calls '{name}' by its name. Rename it by hand.")
    if "fixture" in uses.finder.decorators():
        raise SourceError(f"Tests ask for the fixture '{old}' by the names of their parameters. Rename it by hand.")
    if not home.parent:
        rename.refuse_clash_in_modules(uses.finder, uses.references, uses.star_importers(), new)
    if home.is_class:
        rename.refuse_clash_in_classes(uses.finder, uses.subclasses, new)
        if claim := uses.hooks.claim_on(old):
            raise SourceError(f"{function.name} may be called by its name: {claim}. Rename it by hand.")
        settings = [path for path in uses.settings_naming_the_class() if not is_test(path)]
        if settings and uses.is_known_outside:
            claim = f"{settings[0]} names its class in a string, and a library has a method '{old}'"
            raise SourceError(f"{function.name} may be called by its name: {claim}. Rename it by hand.")
        if claim := uses.hooks.claim_on(new):
            raise SourceError(f"'{new}' already means something else: {claim}.")


def _notes_on_unseen_callers(uses: Uses) -> Iterator[str]:
    is_used = any(r.role in ("use", "unique") and not is_test(r.path) for r in uses.references)
    if uses.finder.home.is_class and not is_used and uses.is_known_outside:
        name = uses.function.short_name
        yield f"No call of it was found outside tests, and a library has a method '{name}'. Does a framework call it?"
    for decorator in uses.finder.decorators():
        if decorator not in _PLAIN_DECORATORS:
            yield f"If @{decorator} registers the function under its name, that name changes too."
