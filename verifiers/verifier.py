"""Run the checks in order, stopping at the first failure. The lists of checks and of toolchains are here."""

import errno
import math
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace

from verifiers.candidate import Candidate, Files
from verifiers.checks.base import CheckContext, Checker
from verifiers.checks.behaviour import Behaviour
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
from verifiers.lint.findings.finding import Finding
from verifiers.lint.stylist import Stylist
from verifiers.lint.tools import Style
from verifiers.proof.prover import Prover
from verifiers.report import Gap, NotApplicable, Report, Unavailable, Verdict
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace
from verifiers.testing.reach import Reach
from verifiers.toolchains.go import GoTools
from verifiers.toolchains.javascript import JavaScriptTools
from verifiers.toolchains.python import PythonTools

CHECKERS: Sequence[Callable[[CheckContext], Checker]] = (
    Syntax,
    Types,
    Tests,
    Behaviour,
    Load,
    Lint,
    Format,
    Cases,
    OldTests,
    Finder,
    CheckCommand,
    OtherChecks,
)
_NEARLY_FULL_BYTES = 200_000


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
        tools = (
            PythonTools(workspace, runner),
            JavaScriptTools(workspace, runner, watched),
            GoTools(workspace, runner),
        )
        stylist = Stylist(workspace, runner, self._chosen_style)
        self.context = CheckContext(
            workspace.settings, workspace, tools, stylist, runner, cache, reach, frozenset(watched), on_activity
        )
        self._checkers = [make(self.context) for make in CHECKERS]
        self._prover = Prover(workspace.settings, on_activity)
        self._passes: dict[object, Verdict] = {}
        self.is_sandboxed = runner.sandbox.is_in_force

    def look(self) -> Collection[str]:
        """Take in the project as it is now. Returns the source files that changed since the last look."""
        context = self.context
        if not (context.settings.reaches("types") or context.settings.preserve or context.settings.finder):
            return ()  # nothing runs in the copy
        if changed := [path for path in context.workspace.look() if path.endswith(context.suffixes)]:
            context.reach.forget()
        return changed

    def prepare(self, files: Files) -> None:
        """What cannot be had now shows later, as `skipped`."""
        for tools in filter(self.context.watched_by, self.context.toolchains):
            for checker in self._checkers:
                with suppress(Unavailable):
                    if self.context.settings.reaches(checker.tier):
                        checker.prepare(tools, files)

    def format(self, path: str, data: bytes, was: bytes) -> bytes:
        """Unlike the rest, any thread may call this, and `lints`."""
        return self.context.stylist.format(path, data, was)

    def lints(self, path: str) -> bool:
        return bool(self.context.stylist.style(path).linters)

    def test_framework(self, path: str) -> str:
        return self.context.tools_for(path).test_framework

    def verify(self, candidate: Candidate) -> Verdict:
        if candidate.foreign:
            return self._appraise(candidate)
        # A change may come back as it was: after a yes, or when its tests could not be bettered.
        trees = map(self.context.workspace.fingerprint, (candidate.before, candidate.after))
        key = (*trees, candidate.regions, candidate.cases, candidate.wants_proof)
        if key not in self._passes:
            deadline = self._deadline()
            if (verdict := self._check(candidate)).failure:
                return verdict
            if candidate.wants_proof:
                tools = self.context.tools_for(candidate.lead)
                verdict = replace(verdict, proof=self._prover.prove(tools, candidate, verdict, deadline))
            self._passes[key] = verdict
        return self._passes[key]

    def _appraise(self, candidate: Candidate) -> Verdict:
        if (verdict := self._check(candidate)).failure or not self.context.settings.reaches("tests"):
            return verdict
        tools = self.context.tools_for(candidate.lead)
        return replace(verdict, proof=self._prover.appraise(tools, candidate, verdict, self._deadline()))

    def _deadline(self) -> float:
        return time.monotonic() + (self.context.settings.test_budget or math.inf)

    def _check(self, candidate: Candidate) -> Verdict:
        verdict, names = Verdict({}), [checker.name for checker in self._checkers]
        for checker in sorted(
            self._checkers, key=lambda its: (names.index(its.runs_before or its.name), not its.runs_before)
        ):
            if checker.applies(candidate, verdict):
                reports = {**verdict.reports, checker.name: self._report(checker, candidate, verdict)}
                verdict = Verdict({name: reports[name] for name in names if name in reports})
        if shutil.disk_usage(self.context.workspace.home).free < _NEARLY_FULL_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")  # the checks could not have been trusted
        return verdict

    def failure_now(self, files: Files) -> Report | None:
        """How the required tests, or else all of them, fail on these files. Raises NoSuchTest or Unavailable."""
        tests = next(checker for checker in self._checkers if isinstance(checker, Tests))
        return tests.suite(self.context.tools_for(min(self.context.watched))).required_failure(files)

    def can_load(self, test_file: str, files: Files) -> bool:
        """Whether the runner finds tests in this file as it is."""
        tests = next(checker for checker in self._checkers if isinstance(checker, Tests))
        with suppress(Unavailable):
            return tests.suite(self.context.tools_for(test_file)).can_load(test_file, files)
        return False

    def findings_now(self) -> list[Finding]:
        """What the finder has to say. Raises Unavailable."""
        return next(checker for checker in self._checkers if isinstance(checker, Finder)).findings({})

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
            tools = self.context.tools_for(candidate.lead)
            self.context.on_activity(checker.activity)
            return checker.check(tools, candidate, so_far)
        except NotApplicable as error:
            return Report("skipped", str(error))
        except Unavailable as error:
            remedy = checker.remedy(tools)
            gap = Gap(checker.name, f"The {checker.name} check could not run: {error}", remedy) if remedy else None
            return Report("skipped", str(error), gap=gap)
