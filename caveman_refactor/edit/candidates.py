"""Edits in the terms of the checks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from caveman_refactor.edit.destination import Destination
from caveman_refactor.edit.edit import Edit
from indexer.codebase import Codebase, is_source
from indexer.index.testing import id_pattern, is_a_test, is_test, tests_in
from indexer.languages import assertions
from indexer.source import Source
from indexer.source.lines import hunks
from indexer.source.target import Target
from indexer.splice.parts import Splice, ends
from verifiers.candidate import AuditPlan, Candidate, Case, CheckPolicy, Hunk, Mix, Region
from verifiers.change import Change, FileChange


def candidate_of(codebase: Codebase, edits: Sequence[Edit], destination: Destination) -> tuple[Candidate, list[range]]:
    """Make one candidate of edits that build on each other, and say for each which regions are its own."""
    files = ends(spliced for edit in edits for spliced in edit.splices)
    change = {}
    for path, (first, last) in files.items():
        change[path] = FileChange(first.data if first.text or destination.exists(path) else None, last.data)
    regions, shares = list[Region](), []
    for edit in edits:
        shares.append(range(len(regions), len(regions) + len(edit.checked)))
        for spliced in edit.checked:
            regions.append(_region(codebase, spliced, *files[spliced.old.path], edit.proposal.rules))
    test_files = ends(spliced for edit in edits for spliced in edit.tests)
    cases = [case for path in filter(is_source, test_files) for case in cases_between(codebase, *test_files[path])]
    paths = {region.path for region in regions}
    updates = (spliced.old for edit in edits for spliced in edit.tests if edit.proposal.fits_tests_to_code)
    holders = {old.path for old in updates if old.kind != "file" and not (old.is_new or is_a_test(old))}
    recordings = {path for path in test_files if not is_source(path)}
    policy = CheckPolicy(
        proof="required" if any(edit.proposal.prove for edit in edits) else "none",
        required_tests=tuple(dict.fromkeys(test for edit in edits for test in edit.proposal.required_tests)),
    )
    candidate = Candidate(
        change,
        lead=min(paths),
        regions=tuple(regions),
        hunks=hunks_in(change, paths.union(holders, (case.path for case in cases))),
        policy=policy,
        overlay=destination.unwritten,
        renames=tuple(rename for edit in edits for rename in edit.proposal.renames),
        gone_tests=tuple(test for edit in edits for test in edit.proposal.gone_tests),
        cases=tuple(cases),
        test_paths=frozenset(test_files),
        support=frozenset(filter(is_test, paths)),
    )
    if holders or recordings:  # only a run shows which tests a table, a fixture or a snapshot speaks for
        new_tests = Mix(candidate.tests_alone), Mix(candidate.additions_alone)
        audit = AuditPlan((Mix(candidate.code_alone),), new_tests, candidate.test_paths - recordings)
        candidate = replace(candidate, audit=audit, support=candidate.support | holders | recordings)
    return candidate, shares


def hunks_in(change: Change, paths: Iterable[str]) -> dict[str, list[Hunk]]:
    found = {}
    for path in paths:
        old, new = change[path].before or b"", change[path].after or b""
        found[path] = [(_from_one(hunk.old), _from_one(hunk.new)) for hunk in hunks(old.splitlines(), new.splitlines())]
    return found


def _from_one(lines: range) -> range:
    return range(lines.start + 1, lines.stop + 1)


def cases_between(codebase: Codebase, before: Source, after: Source) -> Iterator[Case]:
    """Yield the tests of a file that are new, or are written differently."""
    old_texts = {test.name: test.text for test in tests_in(codebase, before)}
    for test in tests_in(codebase, after):
        if (old := old_texts.get(test.name)) is None:
            yield Case(test.path, test.name, id_pattern(test.name))
        elif assertions.differs(old, test.text):
            yield _rewritten(old, test)


def _rewritten(old: str, test: Target) -> Case:
    return Case(
        test.path,
        test.name,
        id_pattern(test.name),
        is_new=False,
        only_grows=assertions.only_adds(old, test.text),
        weakening=assertions.weakening(old, test.text),
        assertions=(assertions.count_of(old), assertions.count_of(test.text)),
    )


def _region(codebase: Codebase, spliced: Splice, first: Source, last: Source, rules: Sequence[str]) -> Region:
    old, new = codebase.find_again(first, spliced.old), codebase.find_again(last, spliced.new)
    assert old and new, "targets that overlap are never in flight together"
    helpers = tuple(name for helper in spliced.helpers for name in helper.names if name != new.short_name)
    return Region(new.path, new.name, new.kind, range(0) if old.is_new else old.lines, new.lines, helpers, tuple(rules))
