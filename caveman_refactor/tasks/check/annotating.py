"""A check's findings, each at its place in the code, in the order in which a reviewer wants them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from caveman_refactor.result import spans
from caveman_refactor.tasks.check.inspection import Annotation, Inspection
from verifiers.report import Report, Updated, Verdict, counted, head_and_tail
from verifiers.toolchains.base import file_of


def annotations(found: Inspection, verdicts: Sequence[Verdict], doubts: Sequence[Annotation]) -> Iterator[Annotation]:
    failures = [(name, r) for verdict in verdicts for name, r in verdict.reports.items() if r.outcome == "failed"]
    for name, report in failures:
        yield from () if report.weakened else _faults(name, report)
    if found.status == "failed" and not failures:
        yield Annotation("error", "require", found.message)
    yield from (Annotation("warning", "unchecked", str(gap)) for gap in found.unchecked)
    for test in found.updated_tests:
        yield Annotation("warning", "updated", f"{test.test}: {expectation(test)}", test.path, test.line, test.test)
    for weakened in found.weakened_tests:
        is_fault = weakened.objects and not weakened.accepted
        path = file_of(weakened.test)
        yield Annotation("error" if is_fault else "warning", "weakened", str(weakened), path, test=weakened.test)
    for path, group in groupby(found.uncompared_tests, key=lambda test: test.path):
        first, *others = sorted(group, key=lambda test: not test.was)
        more = f" and {counted(len(others), 'other')}" if others else ""
        message = f"{first.test}{more} could not judge the change as before: {first.old_form}"
        yield Annotation("note", "uncompared", message, path, first.line, first.test)
    for changed in (changed for changed in found.changed if changed.untested_lines and not failures):
        message = f"No test ran {spans(changed.untested_lines)}."
        yield Annotation("note", "untested", message, file_of(changed.target), changed.untested_lines[0])
    yield from doubts


def expectation(test: Updated) -> str:
    """Say in one line what a test expected, and expects now."""
    if test.was and test.now and len(test.was) + len(test.now) <= 4:
        return f"was `{'; '.join(test.was)}`, now `{'; '.join(test.now)}`"
    return f"its old form fails with `{test.old_form}`, and its new form on the old code with `{test.new_form}`"


def _faults(check: str, report: Report) -> Iterator[Annotation]:
    for diagnostic in report.diagnostics:
        places = [place for place in diagnostic.places if not diagnostic.test or place.path == file_of(diagnostic.test)]
        path, line = (places[0].path, places[0].line) if places else (file_of(diagnostic.test), 1)
        message = head_and_tail(str(diagnostic)) if diagnostic.test else diagnostic.message
        yield Annotation("error", check, message, path, max(line, 1), diagnostic.test)
    if not report.diagnostics:
        yield Annotation("error", check, head_and_tail(report.detail), test=next(iter(report.lost), ""))
