"""The old tests judge a change that alters tests. Each one that objects must be accounted for, by running it.

It is updated if its new form fails on the old code, and not only for a missing name. It is weakened if its new form is
gone, does not run, or passes on either code.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from verifiers.candidate import AuditPlan, Candidate, FormerTest, Mix
from verifiers.change import Files
from verifiers.proof.succession import Succession
from verifiers.report import Diagnostic, Updated, Weakened
from verifiers.testing.judge import PASSES_TO_RECOVER
from verifiers.testing.losses import fails, function_of, lost
from verifiers.toolchains.base import WHOLE_COMMAND, WHOLE_RUN, TestRun, file_of

_MISSING_NAME = re.compile(
    r"not defined|no attribute|argument|is not a (function|constructor)|does not (exist|have the attribute)"
    r"|[Uu]ndefined|export named"
)
_MISSING_IMPORT = re.compile(r"ImportError|ModuleNotFoundError|Cannot find (module|package)")
_WAS_TO_FAIL = re.compile(
    r"Expect test to fail|was supposed to fail|DID NOT RAISE.*AssertionError|AssertionError not raised"
)
_MOST_CHARACTERS = 300

RunTests = Callable[[Files, Collection[str]], TestRun]  # of these test files


@dataclass(frozen=True)
class _Answer:
    """What a test says of some code, if it can run there at all."""

    passes: bool = False
    objection: str = ""


@dataclass
class Audit:
    candidate: Candidate
    plan: AuditPlan
    run: RunTests
    old_on_new: TestRun  # of the first mix, and of all the files that could object
    affected: frozenset[str]  # the test files whose own text, helpers, data or settings have changed
    _runs: dict[int, TestRun] = field(default_factory=dict)

    def findings(self) -> Iterator[Weakened | Updated]:
        """Yield what became of each old test that objects, or that is no longer heard. Raises Unavailable."""
        by_function = defaultdict[str, list[str]](list)
        for test in sorted(self._objecting):
            by_function[function_of(test)].append(test)
        for tests in by_function.values():
            yield from self._account_for(tests)
        for test in sorted(self._succession.old_tests - self._objecting):
            if how := self._silencing(test):
                yield self._weakened(test, how)
        yield from self._unheard()

    def _unheard(self) -> Iterator[Weakened | Updated]:
        """Name the deleted and rewritten tests and helpers of which no run has told."""
        is_one_command = WHOLE_COMMAND in self._succession.old_tests
        heard = self._succession.old_tests - self._control.having("skipped")
        names = {function_of(test).rpartition("::")[2] for test in heard}  # an inherited test runs in another class
        borrowed = self.plan.old_tests[-1].borrowed if self._objecting or self._adapted else ()
        for former in {(former.path, former.name): former for former in (*borrowed, *self.plan.former_tests)}.values():
            if any(map(former.matches, heard)) or former.name.rpartition(".")[2] in names:
                continue
            address = f"{former.path}::{former.name}"
            if former.successor and former.was and not is_one_command:
                cause = "it does not run here" if former in self.plan.former_tests else "it uses what has changed"
                yield Updated(address, former.successor.path, former.line, cause, "", former.was, former.now)
            elif not former.successor and former in self.plan.former_tests:
                # One command does not tell whether this is the test that objects.
                objection = self._objection(WHOLE_COMMAND) if is_one_command and self._objecting else ""
                yield self._weakened(address, "was deleted", objection)

    def _account_for(self, tests: Sequence[str]) -> Iterator[Weakened | Updated]:
        """Judge the objecting cases of one test function. Each needs a new form of its own that the old code fails."""
        heard = [test for test in tests if not self._succession.absence(test)]
        for test in (test for test in tests if test not in heard):
            yield self._weakened(test, self._succession.absence(test), self._objection(test))
        successors = self._succession.passing_successors(tests[0]) if heard else []
        witnesses = [successor for successor in successors if self._on_old_code(successor).objection]
        spare = [witness for witness in witnesses if witness not in heard]
        for test in heard:
            witness = test if test in witnesses else spare.pop(0) if spare else ""
            if witness:
                yield self._updated(test, witness, self._on_old_code(witness).objection)
            elif how := self._loosening(test):
                yield self._weakened(test, how, self._objection(test))
            else:
                yield self._updated(test, successors[0], "")

    def _loosening(self, test: str) -> str:
        """Say how a test gave way. One that only a changed interface keeps from running cannot be shown to have."""
        own = self._succession.nearest_successors(test)
        if not self._on_new_code(test).objection:
            has_loaded = test in self.old_on_new.outcomes or test in self._run_of(self.plan.old_tests[-1]).outcomes
            former, as_written = self._succession.former(test), self._run_of(self.plan.new_tests[0])
            passes_on_either = own and as_written.having("passed").issuperset(own)
            if not (has_loaded and passes_on_either) or (former and former.only_arguments_differ):
                return ""
        if not own:
            return "was deleted"
        if not any(self._on_old_code(successor).passes for successor in own):
            return "now fails on the old code only for a missing name"
        return "now passes on either code" if test in own else "was replaced by a test that passes on either code"

    def _silencing(self, test: str) -> str:
        """Say how a test that does not object is no longer heard, or was made green though it was red at the base."""
        if file_of(test) not in self._new_files and test != WHOLE_COMMAND:
            return ""
        if not fails(test, self._control):
            return "" if self.old_on_new.outcomes.get(test) == "skipped" else self._succession.absence(test)
        if fails(test, self._succession.new_on_new):
            return ""
        if absence := self._succession.absence(test):
            return f"failed at the base, and {absence}"
        own = self._succession.nearest_successors(test)
        if all(self._on_old_code(successor).passes for successor in own):
            return "failed at the base, and now passes on the old code too" if own else "was deleted"
        return ""

    def _weakened(self, test: str, how: str, objection: str = "") -> Weakened:
        title = self._title(test)
        return Weakened(title, how, bool(objection), self.candidate.policy.accepts(title), objection)

    def _updated(self, test: str, successor: str, on_old_code: str) -> Updated:
        former = self._succession.former(test) or FormerTest(file_of(successor), "", "", None)
        path = former.successor.path if former.successor else former.path
        # The value may lie beside the test: in a snapshot that is named after its file, in that file, or anywhere.
        beside = self.plan.beside_tests
        snapshots = [other for other in beside if other != path and PurePosixPath(path).stem in other]
        near = snapshots or ([path] if path in beside else list(beside))
        was, now = (former.was, former.now) if former.was or former.now or len(near) != 1 else beside[near[0]]
        return Updated(self._title(test), path, former.line, self._objection(test), on_old_code, was, now)

    def _title(self, test: str) -> str:
        """Name a test. A command that counts as one goes by the first of its parts that has changed."""
        if test != WHOLE_COMMAND:
            return test
        parts = [f"{former.path}::{former.name}" for former in self.plan.former_tests if former.successor]
        return next(iter([*parts, *sorted(self.candidate.test_paths)]), test)

    def _objection(self, test: str) -> str:
        if objection := self._on_new_code(test).objection:
            return objection
        return _in_brief(self.old_on_new.failure_of(test)) if fails(test, self.old_on_new) else "it no longer runs"

    @cached_property
    def _objecting(self) -> set[str]:
        """The old tests that pass on the old code, and twice do not on the new, even when fitted to its names."""
        suspects, confirmed = self._lost_in(self.old_on_new) - self._adapted, set[str]()
        if not any(test in self.old_on_new.outcomes for test in suspects):
            return suspects  # a file that does not load will not the next time either
        for _ in range(PASSES_TO_RECOVER):
            if confirmed != suspects:
                confirmed |= suspects & self._lost_in(self.run(self.plan.old_tests[0].files, self._files_in_doubt))
        return confirmed

    @cached_property
    def _adapted(self) -> set[str]:
        """The old tests that only need the new names."""
        return {test for test in self._lost_in(self.old_on_new) if self._on_new_code(test).passes}

    def _lost_in(self, run: TestRun) -> set[str]:
        passed = self._control.having("passed") & self._succession.old_tests
        return lost(passed, self._control.outcomes, run)

    def _on_new_code(self, test: str) -> _Answer:
        answers = [self._answer(test, mix) for mix in self.plan.old_tests]
        return next((answer for answer in reversed(answers) if answer != _Answer()), _Answer())

    def _on_old_code(self, test: str) -> _Answer:
        if (as_written := self._answer(test, self.plan.new_tests[0])) != _Answer():
            return as_written
        # These mixes each bring back only some of the old behaviour, so a pass in one says little.
        passes = False
        for mix in self.plan.new_tests[1:]:
            if (answer := self._answer(test, mix)).objection:
                return answer
            passes |= answer.passes
        return _Answer(passes)

    def _answer(self, test: str, mix: Mix) -> _Answer:
        is_borrowed = any(former.matches(test) for former in mix.borrowed)
        run, (file, separator, name) = self._run_of(mix), test.partition("::")
        for rename in mix.renames:
            name = rename.in_text(name)
        test = file + separator + name
        if test not in run.failures:
            # A borrowed form is bound to pass, unless it meets this side's tables or data.
            return _Answer(
                passes=run.outcomes.get(test) == "passed" and not (is_borrowed and mix in self.plan.old_tests)
            )
        failure = run.failures[test]
        if _WAS_TO_FAIL.search(failure.message):  # its claim holds, and has only been turned round
            return _Answer(passes=mix in self.plan.new_tests)
        return _Answer() if self._wants_a_name(failure, test) else _Answer(objection=_in_brief(failure))

    def _wants_a_name(self, failure: Diagnostic, test: str) -> bool:
        """Tell whether a test fails as it uses something that only the other code has, or has in that form."""
        for line in [failure.message, *(failure.output.splitlines() if test == WHOLE_COMMAND else ())]:
            is_about_the_change = not self.plan.changed_names.isdisjoint(re.findall(r"\w+", line))
            if _MISSING_IMPORT.search(line) or (is_about_the_change and _MISSING_NAME.search(line)):
                return True
        return False

    def _run_of(self, mix: Mix) -> TestRun:
        if mix is self.plan.old_tests[0]:
            return self.old_on_new
        if id(mix) not in self._runs:
            self._runs[id(mix)] = self.run(mix.files, self._files_in_doubt | self.plan.test_files)
        return self._runs[id(mix)]

    @cached_property
    def _files_in_doubt(self) -> frozenset[str]:
        """The test files that have changed, or in which an old test does not pass."""
        if WHOLE_RUN in self.old_on_new.failures:
            return self.affected | self.plan.test_files
        unpassed = self.old_on_new.outcomes.keys() - self.old_on_new.having("passed")
        return self.plan.test_files.union(map(file_of, unpassed))

    @cached_property
    def _new_files(self) -> frozenset[str]:
        return self.affected | self._files_in_doubt

    @cached_property
    def _control(self) -> TestRun:
        return self.run(self.candidate.before, self._files_in_doubt)

    @cached_property
    def _succession(self) -> Succession:
        ran = {*self.old_on_new.outcomes, *self._control.outcomes}
        old_tests = {test for test in ran if "::" in test} or ran & {WHOLE_COMMAND}
        with_tests = set(map(file_of, old_tests))
        # A file that loads on neither code stands for its tests, as when they were written before their subject.
        old_tests |= self.plan.test_files.intersection(self._control.failures) - with_tests
        return Succession(old_tests, self.run(self.candidate.after, self._new_files), self.plan.former_tests)


def _in_brief(failure: Diagnostic) -> str:
    """Give a failure in one line. Where its first line holds no values, as a doctest's, they are in those after it."""
    lines = [line.strip() for line in failure.output.splitlines() if line.strip()]
    start = next((number for number, line in enumerate(lines) if re.match(r"(?i)expected\b|[-+] ", line)), len(lines))
    return " ".join([failure.message, *lines[0 if failure.message.endswith(":") else start :]])[:_MOST_CHARACTERS]
