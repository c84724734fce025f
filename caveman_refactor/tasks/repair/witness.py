"""The tests that a model writes from a report, and whether they fail as it says."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from caveman_refactor.edit.candidates import cases_between
from caveman_refactor.edit.session import Session
from caveman_refactor.events import Event
from caveman_refactor.tasks.locate.clues import Clues
from caveman_refactor.tasks.locate.problem import Problem
from caveman_refactor.tasks.proof.location import TestLocation, location_for
from indexer.codebase import Codebase, family_of
from indexer.errors import UnusableCode
from indexer.index.similarity import Similarity
from indexer.index.testing import is_test, subject_of, tests_in
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.source.target import Target
from indexer.splice.parts import Part, splice
from verifiers.candidate import Case
from verifiers.report import Diagnostic, Place, head_and_tail
from verifiers.testing.failures import Failures, NoSuchTest

_MOST_EXAMPLES_WEIGHED, _MOST_FILES_TRIED, _LONGEST_EXAMPLE_LINES = 20, 3, 25
_WEIGHT_OF_A_NAMESAKE = 2  # a file of tests that is named after the module of a likely suspect
_MISTAKE = re.compile(r"(Name|UnboundLocal|Import|Attribute|Type|Reference|Syntax|FileNotFound)Error")
_RAISED = re.compile(r"^(?:E +)?(?:\w+\.)*(\w+(?:Error|Exception)):", re.MULTILINE)


@dataclass(frozen=True)
class Witness:
    parts: Sequence[Part]
    files: Mapping[str, Source]  # with the tests in them
    cases: Sequence[Case]
    texts: Sequence[str]  # of the tests, and their imports and helpers

    @classmethod
    def of(cls, codebase: Codebase, read: Callable[[str], Source], parts: Sequence[Part]) -> "Witness":
        files, texts = dict[str, Source](), []
        for part in parts:
            path = part.target.path
            spliced = splice(codebase, files.get(path) or read(path), part, Permits())
            files[path] = spliced.after
            texts += [addition.new.strip("\r\n") for addition in (*spliced.imports, *spliced.helpers)]
        cases = [case for path, after in files.items() for case in cases_between(codebase, read(path), after)]
        return cls(parts, files, cases, texts)

    def repeats(self, other: "Witness") -> bool:
        """Tell whether the other only has some of the same tests, as when a reply echoes them beside a fix."""
        return all(text.split() in [own.split() for own in self.texts] for text in other.texts)

    def holds(self, test: str) -> bool:
        path, _, name = test.partition("::")
        return any(case.path == path and re.fullmatch(case.pattern, name, re.DOTALL) for case in self.cases)


def only_add_to_tests(parts: Sequence[Part]) -> bool:
    return all(part.target.is_new and is_test(part.target.path) for part in parts)


def reproduce(session: Session, problem: Problem, witness: Witness) -> Failures:
    """Run the witness on today's code, and return how it fails. Raises UnusableCode if that shows no fault."""
    session.command.observer.tell(Event("step", "Running the new test, to see how it fails"))
    try:
        found = session.failures_of_new_tests(witness.cases, {path: s.data for path, s in witness.files.items()})
    except NoSuchTest as error:
        raise UnusableCode(f"The test did not run: {error}") from None
    for id, reason in found.set_aside.items():
        if witness.holds(id) or "::" not in id:
            raise UnusableCode(f"{id} {reason}")
    failing = [test for test in found.failing if witness.holds(test.id) or test.id in witness.files]
    for test in failing:
        if mistake := _mistake_in(test.failure, Clues(session.command).frames_of(test.failure), problem):
            raise UnusableCode(f"{mistake}\n{head_and_tail(str(test.failure))}")
    if not failing:
        verdict = "passes today" if any(map(witness.holds, found.passed)) else "was not run"
        raise UnusableCode(f"The test {verdict}, so it does not show the fault. If there is none, say so.")
    return replace(found, failing=failing)


def _mistake_in(failure: Diagnostic, frames: Sequence[Place], problem: Problem) -> str:
    """Say why a failure is the test's own. The model that writes the fix is asked to judge that too."""
    if "::" not in failure.test:
        return "The file does not load with the test in it. Use only what exists today."
    if (kind := _MISTAKE.match(failure.message)) and all(is_test(place.path) for place in frames[:1]):
        missing = re.findall(r"""['"](\w+)['"]""", failure.message.partition("Did you mean")[0])[-1:]
        if {kind[0], *missing}.isdisjoint(re.findall(r"\w+", problem.report)):
            return "The test fails for a mistake of its own, and not as the report says."
    raised = _RAISED.findall(problem.report) if problem.frames else []
    if raised and raised[-1] != "AssertionError" and not any(name in str(failure) for name in raised):
        return f"The report ends in {raised[-1]}, and the test fails otherwise."
    return ""


def location_like(session: Session, report: str, suspects: Sequence[Target]) -> TestLocation:
    """Choose the place of the old test that reads most like the report. It shows how to get at that behaviour."""
    codebase, read, suspect = session.codebase, session.destination.read, suspects[0]
    scores = Similarity(session.command.index, of_tests=True).scores(report)
    subjects = {subject_of(likely.path) for likely in suspects[:_MOST_FILES_TRIED]}
    for path, name in scores:
        if any(f"_{subject_of(path)}".endswith(f"_{subject}") for subject in subjects):
            scores[path, name] *= _WEIGHT_OF_A_NAMESAKE
    addresses = [address for address in scores if family_of(address[0]) == family_of(suspect.path)]
    merits = {}
    for path, name in sorted(addresses, key=lambda address: -scores[address])[:_MOST_EXAMPLES_WEIGHED]:
        for test in tests_in(codebase, read(path)):
            if test.name == name:
                merits[test] = scores[path, name] / (2 if len(test.lines) > _LONGEST_EXAMPLE_LINES else 1)
    best_of_each_file = {test.path: test for test in sorted(merits, key=merits.__getitem__)}
    for test in sorted(best_of_each_file.values(), key=lambda test: -merits[test])[:_MOST_FILES_TRIED]:
        if session.can_load(test.path):
            return TestLocation(test.path, test)
    return location_for(session.command, read(suspect.path), suspect, report, session.can_load)
