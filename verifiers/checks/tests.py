"""The test tier: every related test that passed before the edit must pass after it."""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from verifiers.checks.baseline import Baseline, explain, file_of, lost
from verifiers.memory import Memory
from verifiers.model import (
    NO_TEST,
    UNATTRIBUTED,
    Change,
    Check,
    Coverage,
    Files,
    Options,
    Reach,
    Selection,
    Survey,
    TestRun,
    Toolchain,
    Unavailable,
    Verdict,
    counted,
)
from verifiers.runner import last_words
from verifiers.workspace import Workspace

BASELINE_SECONDS = 900
_VOLATILE = {"_", "PWD", "OLDPWD", "SHLVL"}


class NoSuchTest(Exception):
    pass


@dataclass(frozen=True)
class _Trial:
    """The candidate's run, and what came of a second look at the tests that it lost."""

    run: TestRun
    failure: str = ""
    unsteady: Collection[str] = ()
    has_excuses: bool = False  # some were lost twice, but the old code loses them too


@dataclass(frozen=True)
class TestsTier:
    tools: Toolchain
    workspace: Workspace
    memory: Memory
    reach: Reach
    options: Options
    watched: frozenset[str]
    _old_runs: dict[tuple[str, Selection], TestRun] = field(default_factory=dict)
    _hopeless: dict[str, Unavailable] = field(default_factory=dict)

    def check(self, change: Change, surveys: Sequence[Survey]) -> Verdict:
        trials, old_failures, reason = [], set(), "no passing test runs this function"
        known: set[str] = set()
        if self.options.required_tests:
            trials.append(self._required(change))
        if not any(trial.failure for trial in trials):
            try:
                baseline = self.baseline(change.before)
                related = baseline.related([survey.entry for survey in surveys])
                trials += self._related(change, surveys, baseline, related)
                old_failures, known = baseline.having("failed", related), {*baseline.outcomes}
                reason = self._why_none_ran(baseline) or reason
            except Unavailable as error:
                reason = str(error)
                trials += self._of_new_files(change)
        runs = [trial.run for trial in trials]
        coverage = tuple(_coverage(survey, runs) for survey in surveys)
        passed = {test for run in runs for test in run.having("passed")}
        still_failing = tuple(sorted(old_failures - passed))
        unsteady = sorted(test for trial in trials for test in trial.unsteady)
        new_failures = sorted({test for run in runs for test in run.having("failed")} - known - {*unsteady})
        if failure := next((trial.failure for trial in trials if trial.failure), ""):
            check = Check("tests", "failed", failure)
        elif all(found.evidence == "untested" for found in coverage):
            reason = "no passing test runs this code" if runs and not known else reason
            unseen = (f"{len(passed):,} passed, but {run.blind_spot}" for run in runs if run.blind_spot)
            check = Check("tests", "skipped", next(unseen, reason))
        else:
            remarks = [f"{len(passed):,} passed in {counted(len({*map(file_of, passed)}), 'file')}"]
            remarks += [f"{len(still_failing)} still failing from before the edit"] * bool(still_failing)
            remarks += [f"{len(unsteady)} unsteady, such as {test}" for test in unsteady[:1]]
            check = Check("tests", "passed", "; ".join(remarks))
        if new_failures and not failure and any(not edit.name for edit in change.edits):
            # A test may well be written before the code that satisfies it.
            check = replace(check, detail=f"{check.detail}; {len(new_failures)} new failing, such as {new_failures[0]}")
        return Verdict((check,), coverage, still_failing)

    def required_failure(self, files: Files) -> str:
        """How the named tests fail on this code; empty if they pass."""
        run = self._old_run(files, Selection(named=self.options.required_tests))
        if not run.outcomes and not run.timed_out:
            raise NoSuchTest(last_words(run.output))
        failed = run.having("failed")
        return explain(failed, run, run.seconds) if failed or run.timed_out else ""

    def baseline(self, files: Files) -> Baseline:
        """One probed run of every test that could reach the watched files."""
        selection, tree = self._everything(), self.workspace.fingerprint(files)
        if known := self.memory.recall(self._key(files)):
            baseline = Baseline(**known)
            if baseline.environment == _environment() or "failed" not in baseline.outcomes.values():
                return baseline
        if tree in self._hopeless:
            raise self._hopeless[tree]
        run = self.tools.run_tests(files, selection, self._limit(), self.watched, None)
        if run.timed_out or not run.outcomes:
            late = f"the tests did not finish within {run.seconds:.0f} s even before the edit; see --test-timeout"
            self._hopeless[tree] = Unavailable(late if run.timed_out else f"no test ran: {last_words(run.output)}")
            raise self._hopeless[tree]
        baseline = Baseline({}, {}, (), (), run.seconds, _environment()).updated(run, ())
        if failed := run.having("failed"):
            # What fails by chance, or only under the probes, must not be written off as an old failure.
            again = self._old_run(files, replace(selection, only=frozenset(map(file_of, failed))))
            recovered = {test for test in again.having("passed") if test in failed or file_of(test) in failed}
            outcomes = {**run.outcomes, **{test: again.outcomes[test] for test in recovered}}
            baseline = replace(baseline, outcomes=outcomes, unsteady={*map(file_of, recovered)})
        self._old_runs[tree, selection] = replace(run, outcomes=baseline.outcomes)
        self.memory.remember(self._key(files), asdict(baseline))
        return baseline

    def _of_new_files(self, change: Change) -> list[_Trial]:
        """A new file may bring the first tests."""
        with suppress(Unavailable):
            if not all(change.before[path] for path in change.paths):
                return [
                    _Trial(self.tools.run_tests(change.after, self._everything(), self._limit(), self.watched, change))
                ]
        return []

    def _related(
        self, change: Change, surveys: Sequence[Survey], baseline: Baseline, related: frozenset[str]
    ) -> list[_Trial]:
        everything = self._everything()
        files = related | {*baseline.unsteady}
        if any(survey.shows_without_a_call for survey in surveys) or (files and not self.tools.can_select_tests):
            files = baseline.files
        if not files:
            self.memory.remember(self._key(change.after), asdict(baseline))
            return []
        limit = self._limit(baseline.seconds)
        selection = everything if files == baseline.files else replace(everything, only=files)
        trial = self._trial(change, selection, baseline.having("passed", files), baseline.outcomes, limit)
        if trial.has_excuses and selection != everything:
            # They may need what other files set up, so judge them in the company in which they passed.
            files = baseline.files
            trial = self._trial(change, everything, baseline.having("passed", files), baseline.outcomes, limit)
        if not trial.failure and not trial.unsteady:
            self.memory.remember(self._key(change.after), asdict(baseline.updated(trial.run, files)))
        return [trial]

    def _trial(
        self, change: Change, selection: Selection, must_pass: set[str], before: Collection[str], limit: float
    ) -> _Trial:
        """A test counts against the edit if it is lost twice, and the old code passes it in the same run."""
        first = last = self.tools.run_tests(change.after, selection, limit, self.watched, change)
        suspects = guilty = lost(must_pass, before, first)
        if suspects and not first.timed_out:
            if self._fails_alone(change, selection, suspects, before, limit):
                return _Trial(first, explain(suspects, first, limit))
            last = self.tools.run_tests(change.after, selection, limit, (), None)
            guilty = suspects & lost(must_pass, before, last)
        if lost_twice := bool(guilty or first.timed_out):
            control = self._old_run(change.before, selection)
            if control.timed_out:
                raise Unavailable("the tests time out without the edit too; see --test-timeout")
            if (guilty := guilty - lost(must_pass, before, control)) or first.timed_out:
                return _Trial(first, explain(guilty, last, limit))
        if UNATTRIBUTED in first.shared and first.having("passed") and (failed := first.having("failed")):
            # What a failing test runs is no evidence, and only a run without it can tell the two apart.
            alone = replace(selection, without=frozenset(failed))
            witness = self.tools.run_tests(change.after, alone, limit, self.watched, change)
            first = replace(first, hits=witness.hits, blind_spot=witness.blind_spot)
        return _Trial(first, unsteady=suspects, has_excuses=lost_twice)

    def _fails_alone(
        self, change: Change, selection: Selection, suspects: set[str], before: Collection[str], limit: float
    ) -> bool:
        """Most faults show again in one file, which saves two more runs of them all."""
        alone = replace(selection, only=frozenset([file := file_of(min(suspects))]))
        if not self.tools.can_select_tests or alone == selection:
            return False
        its = {test for test in suspects if file_of(test) == file}
        again = lost(its, before, self.tools.run_tests(change.after, alone, limit, (), None))
        return bool(again and again - lost(its, before, self._old_run(change.before, alone)))

    def _required(self, change: Change) -> _Trial:
        selection = Selection(named=self.options.required_tests)
        old = self._old_run(change.before, selection)
        limit = self._limit(old.seconds)

        def unmet(run: TestRun) -> set[str]:
            expected = {test for test in old.outcomes if old.outcomes[test] != "skipped" and "::" in test}
            wanting = run.having("failed") | lost(expected, old.outcomes, run)
            return wanting if wanting or run.having("passed") else {*run.outcomes} or {*selection.named}

        first = last = self.tools.run_tests(change.after, selection, limit, self.watched, change)
        # A test that failed before and fails now needs no second chance.
        if unmet(first) and not first.timed_out and not unmet(first) & old.having("failed"):
            last = self.tools.run_tests(change.after, selection, limit, (), None)
        return _Trial(first, explain(unmet(last), last, limit) if unmet(last) else "")

    def _old_run(self, files: Files, selection: Selection) -> TestRun:
        key = self.workspace.fingerprint(files), selection
        if key not in self._old_runs:
            for stale in [other for other in self._old_runs if other[0] != key[0]]:
                del self._old_runs[stale]
            self._old_runs[key] = self.tools.run_tests(files, selection, self._limit(), (), None)
        return self._old_runs[key]

    def _why_none_ran(self, baseline: Baseline) -> str:
        failed = baseline.having("failed", baseline.files)
        if failed and "passed" not in baseline.outcomes.values():
            return f"no test passes even before the edit, such as {min(failed)}"
        return f"no passing test runs this function ({len(failed)} failed before the edit)" if failed else ""

    def _limit(self, baseline_seconds: float | None = None) -> float:
        usual = BASELINE_SECONDS if baseline_seconds is None else 20 + 4 * baseline_seconds
        return self.options.test_timeout or usual

    def _everything(self) -> Selection:
        return Selection(skip=self.reach.out_of_reach(self.watched))

    def _key(self, files: Files) -> object:
        setting = self.tools.identity, self.options.test_command, self.watched, self._everything().skip
        return "tests", setting, self.workspace.fingerprint(files)


def _environment() -> str:
    return hashlib.sha256(repr([v for v in sorted(os.environ.items()) if v[0] not in _VOLATILE]).encode()).hexdigest()


def _coverage(survey: Survey, runs: Sequence[TestRun]) -> Coverage:
    def ran(marker: str) -> bool:
        return any(
            run.outcomes.get(test) == "passed" or (test == NO_TEST and run.having("passed"))
            for run in runs
            for test in run.hits.get(marker, ())
        )

    if not ran(survey.entry):
        return Coverage("untested", tuple(sorted(survey.lines)))
    missed = tuple(sorted(line for line, markers in survey.lines.items() if not all(map(ran, markers))))
    return Coverage("partly-tested" if missed else "tested", missed)
