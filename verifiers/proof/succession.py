"""Which tests of the new code carry on each test of the old."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from verifiers.candidate import FormerTest
from verifiers.testing.losses import function_of
from verifiers.toolchains.base import WHOLE_COMMAND, TestRun, file_of


@dataclass
class Succession:
    old_tests: Set[str]
    new_on_new: TestRun
    former_tests: Sequence[FormerTest]  # as the text of the files shows them

    def former(self, test: str) -> FormerTest | None:
        return next((former for former in self.former_tests if former.matches(test)), None)

    def absence(self, test: str) -> str:
        """Say why nothing is heard of a test now, if so."""
        successors, outcomes = self._successors(test), self.new_on_new.outcomes
        if not successors:
            former = self.former(test)
            return "was deleted" if former and not former.successor else "no longer runs"
        statuses = {outcomes[test]} if test in outcomes else {outcomes[successor] for successor in successors}
        if "passed" not in statuses:
            return "fails" if "failed" in statuses else "is skipped"
        has_fewer_cases = len(successors) < len(self._old_by_function[function_of(test)])
        return "was deleted" if has_fewer_cases and not self.nearest_successors(test) else ""

    def passing_successors(self, test: str) -> list[str]:
        """List the passing tests that carry on this test's function, whatever their parameters."""
        return [other for other in self._successors(test) if self.new_on_new.outcomes[other] == "passed"]

    def nearest_successors(self, test: str) -> list[str]:
        """Narrow those to the one with the same parameters, or else to those with new parameters."""
        successors = self.passing_successors(test)
        if same := [other for other in successors if _parameters(other) == _parameters(test)]:
            return same
        had = set(map(_parameters, self._old_by_function[function_of(test)]))
        return [other for other in successors if _parameters(other) not in had]

    def _successors(self, test: str) -> list[str]:
        now = self.new_on_new.outcomes
        if "::" not in test:
            return [other for other in now if test in (WHOLE_COMMAND, file_of(other))]
        same, former = self._new_by_function.get(function_of(test), []), self.former(test)
        if same and not former:
            return same
        fresh = [other for other in now if other not in self.old_tests and other not in same]
        if former:
            return [*same, *(other for other in fresh if former.successor and former.successor.matches(other))]
        # It is not written in its file, as when it is inherited or generated; its class or file may have a new name.
        name = function_of(test).rpartition("::")[2]
        namesakes = [other for other in fresh if function_of(other).endswith(f"::{name}")]
        # Or its title is made from a row of a table, and has changed with the row.
        group, separator, _ = test.rpartition(" > ")
        return namesakes or [other for other in fresh if separator and other.rpartition(" > ")[0] == group]

    @cached_property
    def _old_by_function(self) -> dict[str, list[str]]:
        return _by_function(sorted(self.old_tests))

    @cached_property
    def _new_by_function(self) -> dict[str, list[str]]:
        return _by_function(list(self.new_on_new.outcomes))


def _by_function(tests: Sequence[str]) -> dict[str, list[str]]:
    groups = defaultdict[str, list[str]](list)
    for test in tests:
        groups[function_of(test)].append(test)
    return groups


def _parameters(test: str) -> str:
    return test.removeprefix(function_of(test))
