"""The project's tests: which to run for a change, and which of those that it loses count against it."""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from verifiers.baseline import Baseline, Standard, explain, file_of, lost
from verifiers.candidate import Candidate, Files
from verifiers.memory import Memory
from verifiers.reach import Reach
from verifiers.report import Report, Unavailable
from verifiers.runner import last_words
from verifiers.toolchains.base import UNATTRIBUTED, Selection, Survey, TestRun, Toolchain
from verifiers.workspace import Workspace

BASELINE_SECONDS = 900
_VOLATILE = {"_", "PWD", "OLDPWD", "SHLVL"}


class NoSuchTest(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    """The candidate's run, and what came of a second look at the tests that it lost."""

    run: TestRun
    failure: Report | None = None
    unsteady: Collection[str] = ()
    has_excuses: bool = False  # some were lost twice, but the old code loses them too


class Suite:
    def __init__(
        self, tools: Toolchain, workspace: Workspace, memory: Memory, reach: Reach, watched: frozenset[str]
    ) -> None:
        self.tools, self.workspace, self.memory, self.reach, self.watched = tools, workspace, memory, reach, watched
        self.settings = workspace.settings
        self._old_runs: dict[tuple[str, Selection], TestRun] = {}
        self._hopeless: dict[str, Unavailable] = {}

    def required_failure(self, files: Files) -> str:
        """How the named tests fail on this code; empty if they pass."""
        run = self._old_run(files, Selection(named=self.settings.required_tests))
        if not run.outcomes and not run.timed_out:
            raise NoSuchTest(last_words(run.output))
        failed = run.having("failed")
        return explain(failed, run, run.seconds).detail if failed or run.timed_out else ""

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

    def run_in_new_files(self, candidate: Candidate) -> list[Trial]:
        """A new file may bring the first tests."""
        with suppress(Unavailable):
            if not all(candidate.before[path] for path in candidate.paths):
                return [
                    Trial(
                        self.tools.run_tests(
                            candidate.after, self._everything(), self._limit(), self.watched, candidate
                        )
                    )
                ]
        return []

    def run_related(self, candidate: Candidate, surveys: Sequence[Survey], baseline: Baseline) -> list[Trial]:
        everything = self._everything()
        files = baseline.related([survey.entry for survey in surveys]).union(baseline.unsteady)
        if any(survey.shows_without_a_call for survey in surveys) or (files and not self.tools.can_select_tests):
            files = baseline.files
        if not files:
            self.memory.remember(self._key(candidate.after), asdict(baseline))
            return []
        limit = self._limit(baseline.seconds)
        selection = everything if files == baseline.files else replace(everything, only=files)
        trial = self._trial(candidate, selection, _standard(candidate, baseline, files), limit)
        if trial.has_excuses and selection != everything:
            # They may need what other files set up, so judge them in the company in which they passed.
            files = baseline.files
            trial = self._trial(candidate, everything, _standard(candidate, baseline, files), limit)
        if not trial.failure and not trial.unsteady:
            self.memory.remember(self._key(candidate.after), asdict(baseline.updated(trial.run, files)))
        return [trial]

    def _trial(self, candidate: Candidate, selection: Selection, standard: Standard, limit: float) -> Trial:
        """A test counts against the edit if it is lost twice, and the old code passes it in the same run."""
        first = last = self.tools.run_tests(candidate.after, selection, limit, self.watched, candidate)
        suspects = guilty = standard.missed_by(first, candidate.renames)
        if suspects and not first.timed_out:
            if self._fails_alone(candidate, selection, suspects, standard, limit):
                return Trial(first, explain(suspects, first, limit))
            last = self.tools.run_tests(candidate.after, selection, limit, (), None)
            guilty = suspects & standard.missed_by(last, candidate.renames)
        if lost_twice := bool(guilty or first.timed_out):
            control = self._old_run(candidate.before, selection)
            if control.timed_out:
                raise Unavailable("the tests time out without the edit too; see --test-timeout")
            if (guilty := guilty - standard.missed_by(control)) or first.timed_out:
                return Trial(first, explain(guilty, last, limit))
        if UNATTRIBUTED in first.shared and first.having("passed") and (failed := first.having("failed")):
            # What a failing test runs is no evidence, and only a run without it can tell the two apart.
            alone = replace(selection, without=frozenset(failed))
            witness = self.tools.run_tests(candidate.after, alone, limit, self.watched, candidate)
            first = replace(first, hits=witness.hits, blind_spot=witness.blind_spot)
        return Trial(first, unsteady=suspects, has_excuses=lost_twice)

    def _fails_alone(
        self, candidate: Candidate, selection: Selection, suspects: set[str], standard: Standard, limit: float
    ) -> bool:
        """Most faults show again in one file, which saves two more runs of them all."""
        alone = replace(selection, only=frozenset([file := file_of(min(suspects))]))
        if not self.tools.can_select_tests or alone == selection:
            return False
        its = {test for test in suspects if file_of(test) == file}
        again = its & standard.missed_by(
            self.tools.run_tests(candidate.after, alone, limit, (), None), candidate.renames
        )
        return bool(again and again - standard.missed_by(self._old_run(candidate.before, alone)))

    def run_required(self, candidate: Candidate) -> Trial:
        selection = Selection(named=self.settings.required_tests)
        old = self._old_run(candidate.before, selection)
        limit = self._limit(old.seconds)

        def unmet(run: TestRun) -> set[str]:
            expected = {test for test in old.outcomes if old.outcomes[test] != "skipped" and "::" in test}
            wanting = run.having("failed") | lost(expected, old.outcomes, run, candidate.renames)
            if wanting or run.having("passed"):
                return wanting
            return set(run.outcomes or selection.named)  # all were skipped, or none ran

        first = last = self.tools.run_tests(candidate.after, selection, limit, self.watched, candidate)
        # A test that failed before and fails now needs no second chance.
        if unmet(first) and not first.timed_out and not unmet(first) & old.having("failed"):
            last = self.tools.run_tests(candidate.after, selection, limit, (), None)
        return Trial(first, explain(unmet(last), last, limit) if unmet(last) else None)

    def _old_run(self, files: Files, selection: Selection) -> TestRun:
        key = self.workspace.fingerprint(files), selection
        if key not in self._old_runs:
            for stale in [other for other in self._old_runs if other[0] != key[0]]:
                del self._old_runs[stale]
            self._old_runs[key] = self.tools.run_tests(files, selection, self._limit(), (), None)
        return self._old_runs[key]

    def _limit(self, baseline_seconds: float | None = None) -> float:
        usual = BASELINE_SECONDS if baseline_seconds is None else 20 + 4 * baseline_seconds
        return self.settings.test_timeout or usual

    def _everything(self) -> Selection:
        return Selection(skip=self.reach.out_of_reach(self.watched))

    def _key(self, files: Files) -> object:
        setting = self.tools.identity, self.settings.test_command, self.watched, self._everything().skip
        return "tests", setting, self.workspace.fingerprint(files)


def _standard(candidate: Candidate, baseline: Baseline, files: Collection[str]) -> Standard:
    # One who writes whole files may well write a test before the code that satisfies it.
    writes_files = any(region.kind == "file" for region in candidate.regions)
    return Standard(baseline.outcomes, baseline.having("passed", files), allows_new_failures=writes_files)


def _environment() -> str:
    return hashlib.sha256(repr([v for v in sorted(os.environ.items()) if v[0] not in _VOLATILE]).encode()).hexdigest()
