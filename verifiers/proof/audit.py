"""What became of the old tests in someone's change, and what they would have said of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from verifiers.candidate import Candidate, Case, FormerTest
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.report import Weakened
from verifiers.settings import CheckSettings
from verifiers.testing.judge import LONGEST_SECONDS, run_past_crashes, time_limit
from verifiers.testing.losses import fails, function_of
from verifiers.toolchains.base import WHOLE_COMMAND, Selection, TestRun, Toolchain, file_of


@dataclass
class Audit:
    tools: Toolchain
    settings: CheckSettings
    candidate: Candidate
    is_of_all_tests: bool  # or else of those in the changed files

    def weakened(self) -> list[Weakened]:
        """List the old tests that claim less after the change. Raises Unavailable."""
        if self.old_on_new.outcomes.keys() == {WHOLE_COMMAND}:
            return list(self._weakened_by_text())
        tests = sorted(test for test in self.old_on_new.having("passed") | self._broken if "::" in test)
        return [Weakened(test, how, test in self._broken) for test in tests if (how := self._loss(test))]

    def _loss(self, test: str) -> str:
        former = next((old for old in self.candidate.former_tests if _is_of(test, old.path, old.pattern)), None)
        if former and not former.successor:
            return "was deleted"
        successors, outcomes = self._successors(test, former), self._new_on_new.outcomes
        if not successors:
            return "no longer runs"
        if outcomes.get(test) == "skipped" or all(outcomes[successor] == "skipped" for successor in successors):
            return "is skipped"
        case = former.successor if former else None
        if case and case.assertions[1] < case.assertions[0]:
            return f"has {case.assertions[1]} of its {case.assertions[0]} assertions left"
        is_replaced = test not in outcomes and not (former and self._is_only_renamed(test, former, successors))
        if is_replaced and len(successors) < len(self._siblings(test)):
            return "was deleted"
        return self._loosening(test, successors, case, is_replaced) if test in self._broken else ""

    def _loosening(self, test: str, successors: Sequence[str], case: Case | None, is_replaced: bool) -> str:
        """Say how a test came to accept either code. One that now demands the new behaviour was only updated."""
        outcomes = self._new_on_new.outcomes
        witnesses = [test] if test in outcomes else successors
        how = (case.weakening if case else "") or ("was replaced" if is_replaced else "")
        if not how and (helper := min(self.candidate.weakened_helpers, default="")):
            how = f"may rest on {helper}, which {self.candidate.weakened_helpers[helper]}"
            if test not in self.old_on_new.outcomes:  # its file did not load, so the helper may be another test's
                witnesses = [other for other in outcomes if file_of(other) == file_of(successors[0])]
        if not how or any(map(self._demands_the_change, witnesses)):
            return ""
        return f"{how}, and now passes on either code"

    def _is_only_renamed(self, test: str, former: FormerTest, successors: Sequence[str]) -> bool:
        """Tell whether a test was only renamed or moved, with its body and all its parameters."""
        case = former.successor
        if not (case and case.has_same_body) or (case.path, case.name) == (former.path, former.name):
            return False
        has_as_many = len(successors) >= sum(_is_of(other, former.path, former.pattern) for other in self._old_tests)
        return has_as_many and test.partition("[")[2] in (successor.partition("[")[2] for successor in successors)

    def _demands_the_change(self, test: str) -> bool:
        """Tell whether a test fails on the old code, and not just because its file imports a new name."""
        has_loaded = test in self._new_on_old.outcomes
        return fails(test, self._new_on_old) and (has_loaded or fails(test, self._new_on_additions))

    def _successors(self, test: str, former: FormerTest | None) -> list[str]:
        now = self._new_on_new.outcomes
        if same := [other for other in now if function_of(other) == function_of(test)]:
            return same
        if former and (case := former.successor):
            return [other for other in now if _is_of(other, case.path, case.pattern)]
        # It is not written in its file, as when it is inherited or generated; its class or file may have a new name.
        name = function_of(test).rpartition("::")[2]
        return [other for other in now if function_of(other).endswith(f"::{name}") and other not in self._old_tests]

    def _siblings(self, test: str) -> list[str]:
        """List the old tests of the same function, whatever their parameters."""
        return [other for other in self._old_tests if function_of(other) == function_of(test)]

    def _weakened_by_text(self) -> Iterator[Weakened]:
        """Find the weakened tests by their text, for a command that tells only whether all passed."""
        is_broken = WHOLE_COMMAND in self._broken
        is_updated = is_broken and fails(WHOLE_COMMAND, self._new_on_old)
        for former in self.candidate.former_tests:
            case, test = former.successor, f"{former.path}::{former.name}"
            if not case:
                yield Weakened(test, "was deleted", is_broken)
            elif case.weakening and not (is_updated and case.assertions[1] >= case.assertions[0]):
                yield Weakened(test, case.weakening, is_broken)
        if not is_updated:
            yield from (Weakened(helper, how, is_broken) for helper, how in self.candidate.weakened_helpers.items())

    @cached_property
    def _old_tests(self) -> set[str]:
        return {*self.old_on_new.outcomes, *self._broken}

    @cached_property
    def _broken(self) -> set[str]:
        """The old tests that pass on the old code, and fail on the new twice."""
        if not self.old_on_new.failures:
            return set()
        control = self._run(self.candidate.before)
        if not (suspects := {test for test in control.having("passed") if fails(test, self.old_on_new)}):
            return set()
        again = self._run(self.candidate.code_alone, may_hang=True, like=control)
        return {test for test in suspects if fails(test, again)}

    @cached_property
    def old_on_new(self) -> TestRun:
        return self._run(self.candidate.code_alone, may_hang=True)

    @cached_property
    def _new_on_new(self) -> TestRun:
        return self._run(self.candidate.after)

    @cached_property
    def _new_on_old(self) -> TestRun:
        return self._run(self.candidate.tests_alone, may_hang=True)

    @cached_property
    def _new_on_additions(self) -> TestRun:
        return self._run(self.candidate.additions_alone, may_hang=True)

    def _run(self, files: Files, may_hang: bool = False, like: TestRun | None = None) -> TestRun:
        present = frozenset(path for path in self.candidate.test_paths if files[path] is not None)
        selection = Selection() if self.is_of_all_tests else Selection(only=present)
        return run_past_crashes(lambda rest: self._run_once(files, rest, may_hang, like), selection)

    def _run_once(self, files: Files, selection: Selection, may_hang: bool, like: TestRun | None) -> TestRun:
        usual = time_limit(like.seconds) if like else self.settings.test_budget
        limit = self.settings.test_timeout or usual or LONGEST_SECONDS
        run = self.tools.run_tests(files, selection, limit, None)
        if run.timed_out and not (may_hang and run.failures):
            raise Unavailable(f"the old tests did not finish within {limit:.0f} s; see --test-budget")
        return run


def _is_of(test: str, path: str, pattern: str) -> bool:
    return file_of(test) == path and bool(re.fullmatch(pattern, test.partition("::")[2], re.DOTALL))
