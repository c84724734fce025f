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
from itertools import islice
from pathlib import Path
from queue import SimpleQueue

from caveman_refactor.edit.outcomes import checked, refused
from caveman_refactor.errors import Conflict, UsageError
from caveman_refactor.events import Event
from caveman_refactor.project import Project
from caveman_refactor.result import Result, failed_with
from caveman_refactor.store.journal import Written
from caveman_refactor.store.writer import Rewrite, SavedMeanwhile, Writer
from indexer.codebase import LANGUAGES
from indexer.model import Proposal, SourceError, Splice, UnusableCode
from indexer.source import Source
from indexer.splice.parts import Outdated, Step, ends, spliced
from verifiers.checks.tests import NoSuchTest
from verifiers.model import Change, Edit, Options, Unavailable
from verifiers.runner import Stopped
from verifiers.verifier import Verifier, open_verifier

_ASKS_TO_SILENCE = re.compile(
    r"type:? ?ignore|noqa|nolint|ts-(ignore|expect)|eslint|(silence|suppress).*(mypy|lint|type|check)", re.I
)
_FORBIDS = re.compile(r"\b(without|no|not|don't|never|remove|drop|avoid|instead of|rid of)\b[^.,;]{0,30}$", re.I)
_STEPS = {
    "syntax": "Compiling",
    "types": "Checking types",
    "tests": "Running the related tests",
    "behaviour": "Comparing the old function with the new",
}
_TRIES = 4


@dataclass(frozen=True)
class Choices:
    """The options that belong to one command, and so are no settings."""

    dry_run: bool = False
    yes: bool = False
    tests: Sequence[str] = ()
    include: Sequence[str] = ()
    preserve: bool = False
    callers: bool = False


@dataclass(frozen=True, eq=False)
class Candidate:
    """Its steps land together or not at all."""

    run: str
    steps: Sequence[Step]
    notes: Collection[str]  # from splicing it into the files that its author saw
    outcome: Future[Result] = field(default_factory=Future)


_Group = dict[Candidate, list[Splice]]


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
    def __init__(self, project: Project, writer: Writer, paths: Collection[str], choices: Choices) -> None:
        self._project, self._writer, self._paths, self._choices = project, writer, paths, choices
        self._reach = _Reach(project)
        self._waiting: SimpleQueue[Candidate] = SimpleQueue()
        self._thread = ThreadPoolExecutor(1)
        self._closing = False
        # A dry run's files, as they are and as they would be. Later edits are verified against the latter.
        self.proposed: dict[str, tuple[Source, Source]] = {}

    def prepare(self) -> None:
        """Start on the baselines in the background."""
        self._thread.submit(lambda: self._looked().prepare(self._unwritten))

    def failing_test(self) -> str:
        """How the named tests, or else all of them, fail now, if they do."""
        try:
            return self._thread.submit(lambda: self._looked().required_failure(self._unwritten)).result()
        except (NoSuchTest, Unavailable) as error:
            raise UsageError(f"Cannot run {' '.join(self._choices.tests) or 'the tests'}: {error}") from None

    def submit(self, candidate: Candidate) -> Result:
        self._waiting.put(candidate)
        self._thread.submit(self._take_waiting)
        return candidate.outcome.result()

    def read(self, path: str) -> Source:
        """A file that is yet to be made reads as empty."""
        if path in self.proposed:
            return self.proposed[path][1]
        exists = (self._project.root / path).exists()
        return self._project.codebase.read_any(path) if exists else Source(path, "", "utf-8")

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
            required_tests=tuple(self._choices.tests),
            preserve=self._choices.preserve,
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
        return {path: after.data for path, (_, after) in self.proposed.items()}

    def _looked(self) -> Verifier:
        if self._verifier.look():
            self._reach.forget()
        if self._closing:
            raise Stopped
        return self._verifier

    def _take_waiting(self) -> None:
        waiting = [self._waiting.get() for _ in range(self._waiting.qsize())]
        groups: dict[object, list[Candidate]] = {}
        for candidate in waiting:  # behaviour is compared for one function at a time
            language = LANGUAGES.get(Path(candidate.steps[0].function.path).suffix)
            groups.setdefault(candidate if self._choices.preserve else language, []).append(candidate)
        try:
            for group in groups.values():
                self._settle(group)
        except BaseException as error:
            for candidate in _undecided(waiting):
                candidate.outcome.set_exception(error)

    def _settle(self, candidates: Sequence[Candidate]) -> None:
        for tries in range(_TRIES):
            with ExitStack() as locked:
                if tries:  # keep other runs from landing first once more
                    locked.enter_context(self._writer.lock())
                verifier = self._looked()
                if not (group := self._spliced(_undecided(candidates))):
                    return
                verdict, required = verifier.verify(self._change(group)), self._project.settings.require
                coverage = iter(verdict.coverage)
                results = [checked(its, verdict, [*islice(coverage, len(its))], required) for its in group.values()]
                if any(result.status == "rejected" for result in results):
                    break
                if not tries:
                    locked.enter_context(self._writer.lock())
                with suppress(SavedMeanwhile):
                    self._land(group)
                    for candidate, result in zip(group, results, strict=True):
                        candidate.outcome.set_result(
                            result if self._choices.dry_run else replace(result, status="applied")
                        )
                    return
        else:
            for candidate in _undecided(candidates):
                busy = f"Files kept changing while the edit was checked. Try `caveman apply {candidate.run}`."
                candidate.outcome.set_result(failed_with(Conflict(busy)))
            return
        if len(failed := list(group)) == 1:
            failed[0].outcome.set_result(results[0])
        else:
            self._settle(failed[: len(failed) // 2])
            self._settle(failed[len(failed) // 2 :])

    def _spliced(self, candidates: Sequence[Candidate]) -> _Group:
        """Each on top of those before it. One that no longer fits is decided here."""
        sources, group = dict[str, Source](), _Group()

        def read(path: str) -> Source:
            return sources.get(path) or self.read(path)

        for candidate in candidates:
            retry = f"The edit is kept as run {candidate.run}."
            try:
                splices = spliced(self._project.codebase, candidate.steps, read)
                if surprises := [note for splice in splices for note in splice.notes if note not in candidate.notes]:
                    raise UnusableCode(f"Another edit has taken a name meanwhile; choose another. {surprises[0]}")
                group[candidate] = splices
                sources |= {splice.after.path: splice.after for splice in splices}
            except SourceError as error:
                candidate.outcome.set_result(failed_with(Conflict(f"The file was saved meanwhile. {error} {retry}")))
            except Outdated as name:
                changed = Conflict(f"{name} has been changed meanwhile, and your version stays. {retry}")
                candidate.outcome.set_result(failed_with(changed))
            except UnusableCode as error:
                candidate.outcome.set_result(refused(error))
        return group

    def _change(self, group: _Group) -> Change:
        codebase, files, edits = self._project.codebase, ends(s for its in group.values() for s in its), []
        for candidate, splices in group.items():
            for step, splice in zip(candidate.steps, splices, strict=True):
                first, last = files[splice.old.path]
                old, new = codebase.find_again(first, splice.old), codebase.find_again(last, splice.new)
                assert old and new, "overlapping functions are never in flight together"
                helpers = tuple(name for helper in splice.helpers for name in helper.names)
                edits.append(Edit(new.path, new.name, old.first_line, new.lines, helpers, _may_silence(step.proposal)))
        before, after = ({path: pair[side].data for path, pair in files.items()} for side in (0, 1))
        return Change(self._unwritten | before, self._unwritten | after, tuple(edits))

    def _land(self, group: _Group) -> None:
        files = ends(splice for splices in group.values() for splice in splices)
        if self._choices.dry_run:
            self.proposed |= {path: (self.proposed.get(path, pair)[0], pair[1]) for path, pair in files.items()}
            return
        if changed := self._verifier.look():
            self._reach.forget()
            raise SavedMeanwhile(*changed)
        if self._closing:
            raise Stopped
        rewrites = {
            path: Rewrite(
                path, before.data if before.text or (self._project.root / path).exists() else None, after.data
            )
            for path, (before, after) in files.items()
        }
        edits = [
            Written(candidate.run, rewrites[s.old.path].backup, s.old, s.new, (*s.helpers, *s.imports))
            for candidate, splices in group.items()
            for s in splices
        ]
        self._writer.write(list(rewrites.values()), [candidate.run for candidate in group], "applied", edits)


def _undecided(group: Sequence[Candidate]) -> list[Candidate]:
    return [candidate for candidate in group if not candidate.outcome.done()]


def _may_silence(proposal: Proposal) -> bool:
    asked = _ASKS_TO_SILENCE.search(proposal.instruction)
    return asked is not None and not _FORBIDS.search(proposal.instruction[: asked.start()])
