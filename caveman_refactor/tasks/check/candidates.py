"""Someone's change in the terms of the checks: one candidate for each language that it touches."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from caveman_refactor.edit.candidates import hunks_in
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.check.adapting import Adapter
from caveman_refactor.tasks.check.comparison import Comparison
from caveman_refactor.tasks.check.former_tests import changed_lines, test_changes
from caveman_refactor.tasks.check.inline_tests import InlineTests, rewritten_inline_tests
from caveman_refactor.tasks.check.regions import regions_between
from caveman_refactor.tasks.check.roles import judging_files
from caveman_refactor.tasks.check.versions import Interface, Versions
from indexer.codebase import family_of
from indexer.index.files import source_files
from indexer.index.testing import rewrites_doctests, tests_in
from indexer.source import Source
from indexer.source.target import Target
from verifiers.candidate import AuditPlan, Candidate, ChangedLines, CheckPolicy, Mix

_MOST_COMPARED = 200_000  # characters, as the comparison of lines can be quadratic


@dataclass(frozen=True)
class CandidateBuilder:
    comparison: Comparison
    policy: CheckPolicy

    @property
    def command(self) -> Command:
        return self.comparison.command

    @cached_property
    def versions(self) -> Versions:
        return Versions(self.command.codebase, self.comparison.change)

    def candidates(self) -> list[Candidate]:
        """Make one candidate for each language. Raises Broken."""
        leads = {family_of(path): path for path in sorted(self.versions.new, reverse=True)}
        touched = {family_of(path) for path in self.comparison.change} - {""}
        if touched - leads.keys() or not leads:  # files were only deleted, or are no source
            paths = sorted(path for path, _ in source_files(self.command.codebase))
            wanted = touched or {family for family, _ in Counter(map(family_of, paths)).most_common(1)}
            paths += self.versions.old  # the last of its language may be gone
            leads = {family_of(path): path for path in reversed(paths) if family_of(path) in wanted} | leads
        return [self._candidate(lead) for _, lead in sorted(leads.items())]

    @property
    def unread(self) -> list[str]:
        """Source files that count as data: they are too large, or are broken on purpose."""
        present = (path for path in self.comparison.change if self.comparison.change[path].after is not None)
        return [path for path in present if family_of(path) and path not in self.versions.new]

    def _candidate(self, lead: str) -> Candidate:
        versions, family = self.versions, family_of(lead)
        change = {path: replace(file, moved_from=versions.moved.get(path)) for path, file in versions.change.items()}
        sources = [path for path in versions.new if family_of(path) == family]
        test_paths = judging_files(self.comparison, versions, family)
        regions = []
        for path in (path for path in sources if path not in test_paths):
            old = versions.old.get(path, Source(path, "", "utf-8"))
            regions += regions_between(versions.codebase, old, versions.new[path])
        hunks = hunks_in(change, sources)
        candidate = Candidate(change, lead, tuple(regions), hunks, self.policy, self.comparison.overlay)
        candidate = replace(candidate, test_paths=test_paths)
        inline = dict(self._inline_tests(candidate))
        return self._with_audit(candidate, inline) if test_paths or inline or self.policy.accepted else candidate

    def _with_audit(self, candidate: Candidate, inline: Mapping[str, InlineTests]) -> Candidate:
        versions, test_paths, family = self.versions, candidate.test_paths, family_of(candidate.lead)
        interface = versions.interface({path for path in candidate.change if family_of(path) == family} - test_paths)
        old, new = self._tests(versions.old, test_paths), self._tests(versions.new, test_paths)
        cases, former_tests = test_changes(old, new, interface)
        holders = {test.path for test in (*old, *new)}
        holders |= {path for path in test_paths if self._has_other_examples(candidate, path)}
        old_tests = {**candidate.code_alone, **{path: found.old_on_new for path, found in inline.items()}}
        new_tests = {**candidate.tests_alone, **{path: found.new_on_old for path, found in inline.items()}}
        old_mixes, new_mixes = [Mix(old_tests)], [Mix(new_tests)]
        if interface.names:
            forwards, backwards = self._adapters(interface, test_paths)
            old_mixes.append(forwards.mix(old_tests))
            alike = [region for region in candidate.regions if region.name.rpartition(".")[2] not in interface.altered]
            new_mixes += [backwards.mix(new_tests), Mix(candidate.with_old_forms(alike))]
        plan = AuditPlan(
            _distinct(old_mixes),
            _distinct(new_mixes),
            frozenset(holders.union(inline)),
            (*former_tests, *(former for found in inline.values() for former in found.former_tests)),
            interface.names,
            dict(self._changes_beside_tests(candidate, [*old, *new])),
        )
        return replace(candidate, cases=cases, support=test_paths - holders, audit=plan)

    @staticmethod
    def _changes_beside_tests(candidate: Candidate, tests: Sequence[Target]) -> Iterator[tuple[str, ChangedLines]]:
        for path in sorted(candidate.test_paths):
            old, new = (data.decode(errors="replace") for data in (candidate.old(path), candidate.new(path)))
            for test in (test for test in tests if test.path == path):
                old, new = old.replace(test.text, ""), new.replace(test.text, "")
            if max(len(old), len(new)) < _MOST_COMPARED and (lines := changed_lines(old, new))[0]:
                yield path, lines

    def _adapters(self, interface: Interface, paths: Collection[str]) -> tuple[Adapter, Adapter]:
        versions = self.versions
        old, new = ({path: side[path] for path in paths if path in side} for side in (versions.old, versions.new))
        former_paths = {path: versions.moved.get(path, path) for path in new}
        now = {former: new[path] for path, former in former_paths.items()}
        then = {path: old[former] for path, former in former_paths.items() if former in old}
        codebase = versions.codebase
        return Adapter(codebase, interface, old, now), Adapter(codebase, interface.reversed(), new, then)

    def _inline_tests(self, candidate: Candidate) -> Iterator[tuple[str, InlineTests]]:
        old, new = self.versions.old, self.versions.new
        for path in old.keys() & candidate.paths:
            if found := rewritten_inline_tests(self.command.codebase, old[path], new[path]):
                yield path, found

    @staticmethod
    def _has_other_examples(candidate: Candidate, path: str) -> bool:
        old, new = (data.decode(errors="replace") for data in (candidate.old(path), candidate.new(path)))
        return rewrites_doctests(old, new)

    def _tests(self, sources: Mapping[str, Source], paths: Collection[str]) -> list[Target]:
        codebase = self.command.codebase
        return [test for path in sorted(paths) if path in sources for test in tests_in(codebase, sources[path])]


def _distinct(mixes: list[Mix]) -> tuple[Mix, ...]:
    first, *others = mixes
    return first, *(mix for mix in others if mix.files != first.files)
