"""Edits in the terms of the checks."""

from collections.abc import Collection, Iterator, Sequence

from caveman_refactor.edit.edit import Edit
from indexer.codebase import Codebase
from indexer.index.testing import id_pattern, tests_in
from indexer.languages import assertions
from indexer.source import Source
from indexer.source.target import Target
from indexer.splice.parts import Splice, ends
from verifiers.candidate import ABSENT, Candidate, Case, Files, Region


def candidate_of(codebase: Codebase, edits: Sequence[Edit], unwritten: Files) -> tuple[Candidate, list[range]]:
    """Edits that build on each other as one candidate, and for each of them which regions are its own."""
    files = ends(spliced for edit in edits for spliced in edit.splices)
    regions, shares = list[Region](), []
    for edit in edits:
        shares.append(range(len(regions), len(regions) + len(edit.checked)))
        regions += [_region(codebase, its, *files[its.old.path], edit.proposal.rules) for its in edit.checked]
    test_files = ends(spliced for edit in edits for spliced in edit.tests)
    before = {path: first.data or (ABSENT if path in test_files else b"") for path, (first, _) in files.items()}
    after = {path: last.data for path, (_, last) in files.items()}
    candidate = Candidate(
        before={**unwritten, **before},
        after={**unwritten, **after},
        regions=tuple(regions),
        renames=tuple(rename for edit in edits for rename in edit.proposal.renames),
        cases=tuple(case for versions in test_files.values() for case in cases_between(codebase, *versions)),
        test_paths=frozenset(test_files),
        wants_proof=any(edit.proposal.prove for edit in edits),
    )
    return candidate, shares


def cases_between(codebase: Codebase, before: Source, after: Source) -> Iterator[Case]:
    """The tests of a file that are new, or are written differently."""
    old_texts = {test.name: test.text for test in tests_in(codebase, before)}
    for test in tests_in(codebase, after):
        if (old := old_texts.get(test.name)) is None:
            yield Case(test.path, test.name, id_pattern(test.name))
        elif assertions.differs(old, test.text):
            yield rewritten(old, test)


def rewritten(old: str, test: Target, renamed: Collection[str] = ()) -> Case:
    return Case(
        test.path,
        test.name,
        id_pattern(test.name),
        is_new=False,
        only_grows=assertions.only_adds(old, test.text),
        has_same_body=assertions.has_same_body(old, test.text, renamed),
        weakening=assertions.weakening(old, test.text, renamed),
        assertions=(assertions.count_of(old), assertions.count_of(test.text)),
    )


def _region(codebase: Codebase, spliced: Splice, first: Source, last: Source, rules: Sequence[str]) -> Region:
    old, new = codebase.find_again(first, spliced.old), codebase.find_again(last, spliced.new)
    assert old and new, "targets that overlap are never in flight together"
    helpers = tuple(name for helper in spliced.helpers for name in helper.names if name != new.short_name)
    return Region(new.path, new.name, new.kind, range(0) if old.is_new else old.lines, new.lines, helpers, tuple(rules))
