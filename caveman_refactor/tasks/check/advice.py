"""A check in a few words for a model: what is wrong, and what to do next."""

from collections.abc import Iterator

from caveman_refactor.result import spans
from caveman_refactor.tasks.check.annotating import expectation
from caveman_refactor.tasks.check.doubts import DOUBTS
from caveman_refactor.tasks.check.inspection import Changed, Inspection
from verifiers.report import counted, head_and_tail

_MOST_DETAIL, _MOST_LISTED, _MOST_IN_ALL = 1_500, 8, 4_000
_NEXT = {
    "tests": "Fix the code. Change a test only if the task changes what it asserts, and never delete or skip one.",
    "old-tests": "Put those tests back and fix the code. If the task does away with what they test, tell the user.",
    "format": "Run the project's formatter on those files.",
    "behaviour": "Make the function behave as it did.",
}
_OTHERWISE = "Fix the cause; do not silence it."


def advice(found: Inspection) -> str:
    return head_and_tail("\n".join([f"caveman check: {found.message}", *_lines(found)]), _MOST_IN_ALL)


def _lines(found: Inspection) -> Iterator[str]:
    if failed := [check for check in found.checks if check.outcome == "failed"]:
        for check in failed:
            yield head_and_tail(check.detail, _MOST_DETAIL)
            yield f"Next: {_NEXT.get(check.name, _OTHERWISE)}"
        return
    if found.status == "unchecked":
        yield "Next: the change is unchecked, not passed. Mend that cause, or tell the user."
        return
    yield from (f"{check.name} skipped: {check.detail}" for check in found.checks if check.outcome == "skipped")
    yield from for_the_reviewer(found)[: 2 * _MOST_LISTED]
    yield from (note for note in found.notes if note not in for_the_reviewer(found))
    if found.proof:
        yield f"Proof: {found.proof.detail}"
        for mutant in found.proof.mutants.survivors:
            yield f"Tests also pass with `{mutant.code}` at {mutant.path}:{mutant.line}"
    if wanting := [changed for changed in found.changed if changed.untested_lines or changed.evidence == "untested"]:
        yield from map(_gap, wanting[:_MOST_LISTED])
        yield "Next: add tests that run those lines."


def for_the_reviewer(found: Inspection) -> list[str]:
    """List, a line each, what a person should see of a change though it passes."""
    lines = [f"{test.test} is updated: {expectation(test)}" for test in found.updated_tests]
    lines += map(str, found.weakened_tests)
    if uncompared := sorted(found.uncompared_tests, key=lambda test: not test.was):
        lines.append(f"{counted(len(uncompared), 'old test')} could not judge the change, such as {uncompared[0].test}")
    return [*lines, *(str(remark) for remark in found.annotations if remark.rule in DOUBTS)]


def _gap(changed: Changed) -> str:
    return f"No test ran {changed.target}" + (f", {spans(changed.untested_lines)}" if changed.untested_lines else "")
