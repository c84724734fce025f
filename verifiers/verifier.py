"""Judge a change: run the checks in order on a copy of the project, and stop at the first failure.

A new check is a `Checker` (checks/base.py), listed in `CHECKERS` below.
A new language is a `Toolchain` (toolchains/base.py), listed in `TOOLCHAINS` below.

From the top down, each folder uses only those after it:

    checks/      one file for each check
    proof/       a change's own tests on the old code and the new, mutation testing, and the audit of old tests
    testing/     test selection, and comparison with the baseline
    preserve/    the old Python function beside the new, on generated inputs
    toolchains/  each language's compiler, type checker and test runner
    lint/        running formatters and linters, and reading what they print
    sandbox/     the copy, and the processes that run in it
"""

import errno
import math
import os
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from verifiers.candidate import Candidate, Case
from verifiers.change import Change, Files
from verifiers.checks.base import CheckContext, Checker
from verifiers.checks.behaviour import Behaviour
from verifiers.checks.beside import Beside
from verifiers.checks.cases import Cases
from verifiers.checks.check_command import CheckCommand
from verifiers.checks.finder import Finder
from verifiers.checks.format import Format
from verifiers.checks.lint import Lint
from verifiers.checks.load import Load
from verifiers.checks.old_tests import OldTests
from verifiers.checks.other_checks import OtherChecks
from verifiers.checks.syntax import Syntax
from verifiers.checks.tests import Tests
from verifiers.checks.types import Types
from verifiers.errors import NotApplicable, Unavailable
from verifiers.lint.findings.finding import Finding
from verifiers.lint.style import StyleTools
from verifiers.lint.tools import Style
from verifiers.passes import Passes
from verifiers.preserve.behaviour import compare, differences
from verifiers.proof.prover import Prover
from verifiers.report import Gap, Inputs, Proof, Report, Verdict
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace
from verifiers.settings import TIERS
from verifiers.testing.failures import Failures
from verifiers.testing.reach import Reach
from verifiers.testing.suite import KnownRuns, Suite
from verifiers.toolchains.base import Selection, Toolchain
from verifiers.toolchains.go import GoTools
from verifiers.toolchains.javascript import JavaScriptTools
from verifiers.toolchains.python import PythonTools


class _ComparingPythonTools(PythonTools):
    """Python's tools with preserve/, which is built on them."""

    can_compare = True

    def compare(self, candidate: Candidate, test_files: frozenset[str]) -> Report:
        [survey] = self.survey(candidate)
        return compare(self, candidate, survey.entry, test_files)

    def differences(self, candidate: Candidate, tests: Collection[str]) -> tuple[str, ...]:
        return differences(self, candidate, self.selection_of(tests))


TOOLCHAINS: Sequence[type[Toolchain]] = (_ComparingPythonTools, JavaScriptTools, GoTools)
# They follow Syntax in this order, while Types runs beside them: the quick before the slow, and those that need the
# tests' coverage after them.
CHECKERS: Sequence[type[Checker]] = (
    Lint,
    Cases,
    Finder,
    CheckCommand,
    Tests,
    Behaviour,
    Load,
    Format,
    OldTests,
    OtherChecks,
)
_SETTINGS_FILES = (".toml", ".pre-commit-config.yaml")  # besides each language's own
_PASSES_KEPT = 4
_HEAD_START_SECONDS = 1.0  # a warm type checker answers within it, and may spare the tests
_NEARLY_FULL_BYTES = 200_000


def cache_folders(project: Path, paths: Collection[str]) -> list[Path]:
    """List the folders outside the copy that the toolchains write to, when these files change."""
    return [folder for toolchain in TOOLCHAINS for folder in toolchain.cache_folders(project, paths)]


class Verifier:
    """Checks changes to the `watched` files. It serves one thread at a time."""

    def __init__(
        self,
        workspace: Workspace,
        runner: Runner,
        cache: Cache,
        reach: Reach,
        watched: Collection[str],
        on_activity: Callable[[str], None],
    ) -> None:
        self._is_closed, is_called_off = threading.Event(), runner.is_called_off
        runner = replace(runner, is_called_off=lambda: self._is_closed.is_set() or is_called_off())
        tools = [toolchain(workspace, runner) for toolchain in TOOLCHAINS]
        style_tools = StyleTools(workspace, runner, self._chosen_style)
        self.context = CheckContext(
            workspace.settings, workspace, tools, style_tools, runner, cache, reach, on_activity, self._has_failed_types
        )
        self._beside = Beside(self.context)
        self._types, self._checkers = Types(self._beside.context), [make(self.context) for make in CHECKERS]
        self._typing = Future[Verdict]()  # of the candidate that is being checked
        self._prover = Prover(workspace.settings, on_activity)
        self._passes = deque[tuple[object, Verdict]](maxlen=_PASSES_KEPT)
        self._earlier_passes = Passes(workspace.home.parent / "passes")
        self.is_sandboxed = runner.sandbox.is_in_force
        self._stage = runner.stopwatch.stage
        self.watch(watched)

    def close(self) -> None:
        """End what is still being prepared."""
        self._is_closed.set()
        self._beside.close()

    def watch(self, paths: Collection[str]) -> None:
        """Turn to these files. In a repository of many packages, they say whose tests are meant."""
        self.watched = frozenset(paths)
        for tools in self.context.toolchains:
            tools.watched = sorted(path for path in paths if path.endswith(tools.suffixes))

    def look(self) -> None:
        """Take in the project as it is now."""
        context = self.context
        with self._stage("copy"):
            if self._uses_the_copy and any(path.endswith(context.suffixes) for path in context.workspace.look()):
                context.reach.forget()

    def prepare(self, files: Files) -> None:
        """Have the type checker start on the old code. What cannot be had now shows later, as `skipped`."""

        def work(path: str) -> None:
            with suppress(Unavailable), self._stage("preparation"):
                self._types.prepare(self._types.context.tools_for(path), files)

        for tools in self.context.toolchains:
            if tools.watched and self.context.settings.reaches("types"):
                self._beside.start(tools.watched[0], partial(work, tools.watched[0]))

    def format(self, path: str, data: bytes, was: bytes) -> bytes:
        """Format a file. Unlike the rest, any thread may call this, and `lints`."""
        return self.context.style_tools.format(path, data, was)

    def format_in_the_copy(self, files: Files, path: str, data: bytes, was: bytes) -> bytes:
        """Format a file where the formatters find these others, which the project may not have yet."""
        if not self.context.style_tools.style(path).formatters:
            return data
        if self.context.workspace.look():
            self.context.reach.forget()
        self.context.workspace.lay(files)
        return self.context.style_tools.format(path, data, was, in_the_copy=True)

    def lints(self, path: str) -> bool:
        return bool(self.context.style_tools.style(path).linters)

    def test_framework(self, path: str) -> str:
        return self.context.tools_for(path).test_framework

    def verify(self, candidate: Candidate) -> Verdict:
        """Judge a change to the project as it was at the last look. Nothing of the user's is written."""
        if not self.watched.issuperset(candidate.paths):
            self.watch(self.watched.union(candidate.paths))
        inputs = self._inputs(candidate.change, candidate.lead)
        # A change may come back as it was: after a yes, or when its tests could not be bettered.
        key = candidate, inputs, self.context.workspace.fingerprint({})
        for known, verdict in self._passes:
            if known == key:
                return verdict
        runner = self.context.runner
        lasting_key = key, self._all_tools(), runner.steady_environment(), runner.memory_limit, runner.sandbox.terms
        if self._uses_the_copy and (earlier := self._earlier_passes.recall(lasting_key)):
            return replace(earlier, inputs=inputs, is_remembered=True)
        deadline = time.monotonic() + (self.context.settings.test_budget or math.inf)
        verdict = replace(self._check(candidate), inputs=inputs)
        if not verdict.failure:
            with self._stage("proof"):
                verdict = replace(verdict, proof=self._proof(candidate, verdict, deadline))
            self._passes.append((key, verdict))
            # The cause of a gap or an old failure may be mended unseen. An edit is applied as shown all the same.
            may_stand = not verdict.gaps and (candidate.policy.is_strict or not verdict.still_failing)
            if self._uses_the_copy and may_stand:
                self._earlier_passes.remember(lasting_key, replace(verdict, inputs=None))
        return verdict

    def is_current(self, verdict: Verdict) -> bool:
        """Tell whether the project's files, the settings and the tools are still those that a verdict judged."""
        self.look()
        judged = verdict.inputs
        return judged is not None and judged == self._inputs(judged.change, judged.lead)

    @property
    def _uses_the_copy(self) -> bool:
        settings = self.context.settings
        return settings.reaches("types") or settings.preserve or bool(settings.finder)

    def _all_tools(self) -> list[int]:
        """Stamp the folders that programs are found in, as installing or upgrading a linter changes one."""
        folders = [
            *self.context.workspace.program_folders(self.context.workspace.project),
            *map(Path, os.get_exec_path()),
        ]
        return [folder.stat().st_mtime_ns for folder in folders if folder.is_dir()]

    def _inputs(self, change: Change, lead: str) -> Inputs:
        """Gather what a verdict rests on. Logs and data are left out, or a running server would make it stale."""
        context, tools = self.context, ""
        if not self._uses_the_copy:
            return Inputs(change, lead, {}, context.settings, tools)
        with suppress(Unavailable):
            tools = context.tools_for(lead).identity
        settings_files = [ending for toolchain in TOOLCHAINS for ending in toolchain.settings_files]
        endings = (*context.suffixes, *_SETTINGS_FILES, *settings_files)
        files = {path: digest for path, digest in context.workspace.contents({}).items() if path.endswith(endings)}
        return Inputs(change, lead, files, context.settings, tools)

    def _proof(self, candidate: Candidate, verdict: Verdict, deadline: float) -> Proof | None:
        if candidate.policy.proof == "none" or not self.context.settings.reaches("tests"):
            return None
        tools = self.context.tools_for(candidate.lead)
        if candidate.policy.proof == "required":
            has_run = candidate.policy.required_tests and verdict.reports["tests"].coverage
            known = self.context.suite(tools).required_runs if has_run else KnownRuns()
            return self._prover.prove(tools, candidate, verdict, known, deadline)
        # Someone else's tests have a budget of their own.
        deadline = time.monotonic() + (self.context.settings.test_budget or math.inf)
        return self._prover.appraise(tools, candidate, verdict, deadline)

    def _check(self, candidate: Candidate) -> Verdict:
        """Give the verdict that the checks would give one after another, whichever thread is the quicker."""
        later = compiled = self._after(Syntax(self.context), candidate, Verdict({}))
        self._typing = self._beside.start(candidate.lead, partial(self._after, self._types, candidate, compiled))
        # No run of tests is cut short, as it could leave a database behind, and a test_command is one long run.
        wait([self._typing], None if self.context.settings.test_command else _HEAD_START_SECONDS)
        for checker in self._checkers:
            later = later if self._has_failed_types() else self._after(checker, candidate, later)
        if (typed := self._typing.result()).failure:
            later = typed
            for checker in self._checkers:
                later = self._after(checker, candidate, later)
        # Programs that read the result count on the three tiers coming first.
        reports = later.reports | typed.reports
        verdict = Verdict({name: reports[name] for name in (*TIERS, *reports)})
        if shutil.disk_usage(self.context.workspace.home).free < _NEARLY_FULL_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")  # the checks could not have been trusted
        return verdict

    def _after(self, checker: Checker, candidate: Candidate, so_far: Verdict) -> Verdict:
        if checker.name in candidate.policy.left_out or not checker.applies(candidate, so_far):
            return so_far
        return Verdict({**so_far.reports, checker.name: self._report(checker, candidate, so_far)})

    def _has_failed_types(self) -> bool:
        return self._typing.done() and bool(self._typing.result().failure)

    def failure_of(self, tests: tuple[str, ...], files: Files) -> Report | None:
        """Say how these tests, or else all, fail on these files. Raises NoSuchTest or Unavailable."""
        with self._stage("failing tests"):
            return self._suite_for(min(self.watched)).failure_of(files, tests)

    def failures(self, lead: str, tests: Sequence[str], files: Files, cases: Sequence[Case] = ()) -> Failures:
        """Follow what fails among these tests or cases, or else among all tests in the language of the file `lead`.

        Raises NoSuchTest or Unavailable.
        """
        selection = self.context.tools_for(lead).selection_for(cases) if cases else Selection(named=tuple(tests))
        with self._stage("failing tests"):
            return self._suite_for(lead).failures(files, selection)

    def can_load(self, test_file: str, files: Files) -> bool:
        """Tell whether the runner finds tests in this file as it is."""
        with suppress(Unavailable), self._stage("preparation"):
            return self._suite_for(test_file).can_load(test_file, files)
        return False

    def findings_now(self) -> list[Finding]:
        """Run the finder on the project as it is. Raises Unavailable."""
        return next(checker for checker in self._checkers if isinstance(checker, Finder)).findings({})

    def _suite_for(self, path: str) -> Suite:
        return self.context.suite(self.context.tools_for(path))

    def _chosen_style(self, path: str) -> Style:
        with suppress(Unavailable):
            return self.context.tools_for(path).style(path)
        return Style()

    def _report(self, checker: Checker, candidate: Candidate, so_far: Verdict) -> Report:
        settings = self.context.settings
        if so_far.failure:
            return Report("skipped", "an earlier check failed")
        if not settings.reaches(checker.tier):
            return Report("skipped", f"--verify {settings.last_tier} leaves it out")
        try:
            tools = checker.context.tools_for(candidate.lead)
            self.context.on_activity(checker.activity)
            with self._stage(checker.name):
                return checker.check(tools, candidate, so_far)
        except NotApplicable as error:
            return Report("skipped", str(error))
        except Unavailable as error:
            remedy = checker.remedy(tools)
            gap = Gap(checker.name, f"The {checker.name} check could not run: {error}", remedy) if remedy else None
            return Report("skipped", str(error), gap=gap)
