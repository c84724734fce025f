"""Verify candidates against the project as it now stands, and write those that pass.

One thread does all of it. Candidates that arrive while it is busy are verified together, and a group
that fails is halved until the fault is found. So a batch shares its checks, and no file is ever written
in a state that was not itself verified.
"""

import re
from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from queue import SimpleQueue
from typing import get_args

from caveman_refactor.diffs import diff_ratio, patch_text
from caveman_refactor.errors import Conflict, UsageError
from caveman_refactor.events import Event
from caveman_refactor.journal import Written
from caveman_refactor.project import Project
from caveman_refactor.result import Result, failed_with
from caveman_refactor.writer import Rewrite, SavedMeanwhile, Writer
from indexer.model import Function, InvalidSyntax, Proposal, SourceError, Splice, UnusableCode
from indexer.source import Source, split_lines
from verifiers.model import Change, Check, Coverage, Edit, Evidence, Options, Unavailable, Verdict
from verifiers.process import Stopped
from verifiers.tests_tier import NoSuchTest
from verifiers.verifier import TIERS, Verifier, open_verifier

_ASKS_TO_SILENCE = re.compile(
    r"type:? ?ignore|noqa|nolint|ts-(ignore|expect)|eslint|(silence|suppress).*(mypy|lint|type|check)", re.I
)
_FORBIDS = re.compile(r"\b(without|no|not|don't|never|remove|drop|avoid|instead of|rid of)\b[^.,;]{0,30}$", re.I)
_STEPS = {"syntax": "Compiling", "types": "Checking types", "tests": "Running the related tests"}
_LEVELS: tuple[Evidence, ...] = get_args(Evidence)
_TRIES = 4


@dataclass(frozen=True)
class Candidate:
    run: str
    function: Function
    proposal: Proposal
    outcome: Future[Result] = field(default_factory=Future)


@dataclass(frozen=True)
class _Spliced:
    candidate: Candidate
    splice: Splice


@dataclass(frozen=True)
class _Reach:
    """The index, not built until a check needs it, and asked again only after files have changed."""

    project: Project
    _answers: dict[frozenset[str], frozenset[str]] = field(default_factory=dict)

    def out_of_reach(self, paths: Collection[str]) -> frozenset[str]:
        if (key := frozenset(paths)) not in self._answers:
            self.project.index.refresh()
            self._answers[key] = self.project.index.out_of_reach(paths)
        return self._answers[key]

    def possible_users(self, path: str, name: str) -> list[str]:
        self.project.index.refresh()
        return self.project.index.possible_users(path, name)

    def forget(self) -> None:
        self._answers.clear()


class Landing:
    def __init__(
        self, project: Project, writer: Writer, paths: Collection[str], tests: Sequence[str], dry_run: bool
    ) -> None:
        self._project, self._writer, self._paths, self._tests, self._dry_run = (project, writer, paths, tests, dry_run)
        self._reach = _Reach(project)
        self._waiting: SimpleQueue[Candidate] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1)
        self._closing = False
        self.proposed: dict[str, Rewrite] = {}  # a dry run's edits, which later ones are verified against

    def prepare(self) -> None:
        """Start on the baselines in the background."""
        self._thread.submit(lambda: self._looked().prepare(self._unwritten))

    def failing_test(self) -> str:
        """How the tests named by --test fail now, if they do."""
        try:
            return self._thread.submit(lambda: self._looked().required_failure(self._unwritten)).result()
        except (NoSuchTest, Unavailable) as error:
            raise UsageError(f"Cannot run --test {' '.join(self._tests)}: {error}") from None

    def submit(self, candidate: Candidate) -> Result:
        self._waiting.put(candidate)
        self._thread.submit(self._take_waiting)
        return candidate.outcome.result()

    def read(self, path: str) -> Source:
        if path in self.proposed:
            return self._project.codebase.language(path).decode(path, self.proposed[path].after)
        return self._project.codebase.read(path)

    def close(self) -> None:
        """Checks are cut short, but a write that has begun is seen through."""
        self._closing = True
        if "_verifier" in vars(self):
            self._verifier.stop()
        self._thread.shutdown()
        if "_verifier" in vars(self):
            self._verifier.workspace.close()

    @cached_property
    def _verifier(self) -> Verifier:
        project, settings = self._project, self._project.settings
        options = Options(
            python=project.python,
            last_tier=settings.verify,
            required_tests=tuple(self._tests),
            test_command=settings.test_command,
            test_timeout=settings.test_timeout,
            exclude=settings.exclude,
            secrets=settings.secrets,
        )
        tell = project.observer.tell
        return open_verifier(
            project.root, project.state, options, self._reach, self._paths, lambda t: tell(Event("step", _STEPS[t]))
        )

    @property
    def _unwritten(self) -> dict[str, bytes]:
        return {path: rewrite.after for path, rewrite in self.proposed.items()}

    def _looked(self) -> Verifier:
        if self._verifier.look():
            self._reach.forget()
        if self._closing:
            raise Stopped
        return self._verifier

    def _take_waiting(self) -> None:
        group = [self._waiting.get() for _ in range(self._waiting.qsize())]
        try:
            language = self._project.codebase.language
            for fence in {language(candidate.function.path).fence for candidate in group}:
                self._settle([candidate for candidate in group if language(candidate.function.path).fence == fence])
        except BaseException as error:
            for candidate in _undecided(group):
                candidate.outcome.set_exception(error)

    def _settle(self, group: Sequence[Candidate]) -> None:
        for tries in range(_TRIES):
            with ExitStack() as locked:
                if tries:  # keep other runs from landing first once more
                    locked.enter_context(self._writer.lock())
                verifier = self._looked()
                if not (spliced := self._spliced(_undecided(group))):
                    return
                change = self._change(spliced)
                verdict = verifier.verify(change)
                results = [
                    self._result(one, verdict, found) for one, found in zip(spliced, verdict.coverage, strict=True)
                ]
                if any(result.status == "rejected" for result in results):
                    break
                if not tries:
                    locked.enter_context(self._writer.lock())
                with suppress(SavedMeanwhile):
                    self._land(spliced, change)
                    for one, result in zip(spliced, results, strict=True):
                        one.candidate.outcome.set_result(result)
                    return
        else:
            for candidate in _undecided(group):
                busy = f"Files kept changing while the edit was checked. Try `caveman apply {candidate.run}`."
                candidate.outcome.set_result(failed_with(Conflict(busy)))
            return
        if len(spliced) == 1:
            spliced[0].candidate.outcome.set_result(results[0])
        else:
            for half in (spliced[: len(spliced) // 2], spliced[len(spliced) // 2 :]):
                self._settle([one.candidate for one in half])

    def _spliced(self, group: Sequence[Candidate]) -> list[_Spliced]:
        """Each on top of those before it. One that no longer fits is decided here."""
        codebase, sources, spliced = self._project.codebase, dict[str, Source](), []
        for candidate in group:
            path, retry = candidate.function.path, f"The edit is kept as run {candidate.run}."
            try:
                source = sources.get(path) or self.read(path)
                if not (function := codebase.find_again(source, candidate.function)):
                    raise Conflict(
                        f"{candidate.function.name} has been changed meanwhile, and your version stays. {retry}"
                    )
                spliced.append(
                    _Spliced(candidate, codebase.language(path).splice(source, function, candidate.proposal))
                )
                sources[path] = spliced[-1].splice.after
            except SourceError as error:
                candidate.outcome.set_result(failed_with(Conflict(f"The file was saved meanwhile. {error} {retry}")))
            except Conflict as error:
                candidate.outcome.set_result(failed_with(error))
            except UnusableCode as error:
                candidate.outcome.set_result(refused(error))
        return spliced

    def _change(self, spliced: Sequence[_Spliced]) -> Change:
        first = {one.splice.before.path: one.splice.before for one in reversed(spliced)}
        last = {one.splice.after.path: one.splice.after for one in spliced}
        codebase, edits = self._project.codebase, []
        for one in spliced:
            splice, path = one.splice, one.splice.old.path
            old, new = (codebase.find_again(first[path], splice.old), codebase.find_again(last[path], splice.new))
            assert old and new, "overlapping functions are never in flight together"
            lines = range(new.first_line, new.first_line + len(split_lines(new.text)))
            helpers = tuple(name for helper in splice.helpers for name in helper.names)
            edits.append(Edit(path, new.name, old.first_line, lines, helpers, _may_silence(one.candidate.proposal)))
        before, after = ({path: source.data for path, source in side.items()} for side in (first, last))
        return Change(self._unwritten | before, self._unwritten | after, tuple(edits))

    def _result(self, spliced: _Spliced, verdict: Verdict, coverage: Coverage) -> Result:
        checks = verdict.checks
        if coverage.evidence == "untested" and checks[-1].outcome == "passed":  # they ran others of its group
            checks = (*checks[:-1], Check("tests", "skipped", "no passing test was seen to run this function"))
        result = replace(
            preview(spliced.splice),
            checks=checks,
            evidence=coverage.evidence,
            untested_lines=coverage.untested_lines,
            still_failing=verdict.still_failing,
        )
        required = self._project.settings.require
        if failure := verdict.failure:
            return replace(result, status="rejected", message=failure.detail, evidence="untested")
        if _LEVELS.index(coverage.evidence) < _LEVELS.index(required):
            lines = [
                spliced.splice.after.lines[n - 1].strip()
                for n in coverage.untested_lines
                if verdict.coverage == (coverage,)
            ]
            why = checks[-1].detail if coverage.evidence == "untested" else f"no test runs `{'`, `'.join(lines)}`"
            return replace(result, status="rejected", message=f"The edit is {coverage.evidence}, not {required}: {why}")
        return replace(result, status="proposed" if self._dry_run else "applied")

    def _land(self, spliced: Sequence[_Spliced], change: Change) -> None:
        rewrites = {path: Rewrite(path, change.before[path], change.after[path]) for path in change.paths}
        if self._dry_run:
            for path, rewrite in rewrites.items():
                self.proposed[path] = replace(self.proposed.get(path, rewrite), after=rewrite.after)
            return
        if changed := self._verifier.look():
            self._reach.forget()
            raise SavedMeanwhile(*changed)
        if self._closing:
            raise Stopped
        edits = [
            Written(one.candidate.run, rewrites[s.old.path].backup, s.old, s.new, (*s.helpers, *s.imports))
            for one in spliced
            for s in [one.splice]
        ]
        self._writer.write(list(rewrites.values()), [edit.run for edit in edits], "applied", edits)


def preview(splice: Splice) -> Result:
    """An edit that has not been checked yet."""
    diff = patch_text(splice.before, splice.after)
    return Result(status="held", message="", diff=diff, diff_ratio=diff_ratio(splice), notes=splice.notes)


def refused(error: UnusableCode) -> Result:
    later = [Check(tier, "skipped", "an earlier check failed") for tier in TIERS[1:]]
    checks = (Check("syntax", "failed", str(error)), *later) if isinstance(error, InvalidSyntax) else ()
    return Result(status="rejected", message=str(error), checks=checks)


def _undecided(group: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in group if not candidate.outcome.done()]


def _may_silence(proposal: Proposal) -> bool:
    asked = _ASKS_TO_SILENCE.search(proposal.instruction)
    return asked is not None and not _FORBIDS.search(proposal.instruction[: asked.start()])
