"""From splices and a verdict to the result that a person reads."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from caveman_refactor.edit.diffs import diff_ratio, patch_text
from caveman_refactor.result import Edited, Result
from indexer.model import InvalidSyntax, Splice, UnusableCode
from indexer.splice.parts import ends
from verifiers.model import Check, Coverage, Evidence, Verdict
from verifiers.verifier import TIERS

_LEVELS: tuple[Evidence, ...] = get_args(Evidence)
_TEST_FILE = re.compile(r"(^|/)(tests?|__tests__)/|(^|/)(test_[^/]*|tests?\.py|conftest\.py)$|[._](test|spec)\.\w+$")


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def preview(splices: Sequence[Splice]) -> Result:
    """An edit that has not been checked yet."""
    return Result(
        status="held",
        message="",
        diff="".join(patch_text(*pair) for pair in ends(splices).values()),
        diff_ratio=max(map(diff_ratio, splices)),
        notes=tuple(note for splice in splices for note in splice.notes),
        edited=tuple(Edited(f"{s.old.path}::{s.old.name}".removesuffix("::"), is_test(s.old.path)) for s in splices),
    )


def refused(error: UnusableCode) -> Result:
    later = [Check(tier, "skipped", "an earlier check failed") for tier in TIERS[1:]]
    checks = (Check("syntax", "failed", str(error)), *later) if isinstance(error, InvalidSyntax) else ()
    return Result(status="rejected", message=str(error), checks=checks)


def checked(splices: Sequence[Splice], verdict: Verdict, coverage: Sequence[Coverage], required: Evidence) -> Result:
    """`coverage` is that of these splices; the verdict may be shared with others. What passed is `proposed`."""
    levels, first = {found.evidence for found in coverage}, splices[0].old.path
    evidence = levels.pop() if len(levels) == 1 else "partly-tested"
    syntax, types, tests, *more = verdict.checks
    if evidence == "untested" and tests.outcome == "passed":  # they ran others of its group
        tests = Check("tests", "skipped", "no passing test was seen to run this function")
    missed = [(splice, line) for splice, found in zip(splices, coverage, strict=True) for line in found.untested_lines]
    elsewhere = [f"{splice.old.path}:{line}" for splice, line in missed if splice.old.path != first]
    result = preview(splices)
    result = replace(
        result,
        checks=(syntax, types, tests, *more),
        evidence=evidence,
        untested_lines=tuple(sorted(line for splice, line in missed if splice.old.path == first)),
        still_failing=verdict.still_failing,
    )
    if failure := verdict.failure:
        return replace(result, status="rejected", message=failure.detail, evidence="untested")
    if _LEVELS.index(evidence) < _LEVELS.index(required):
        lines = [splice.after.between(line, line).strip() for splice, line in missed]
        why = tests.detail if evidence == "untested" else f"no test runs `{'`, `'.join(lines)}`"
        return replace(result, status="rejected", message=f"The edit is {evidence}, not {required}: {why}")
    unseen = [f"No test ran {', '.join(elsewhere)}."] * bool(elsewhere and evidence != "untested")
    return replace(result, status="proposed", notes=(*result.notes, *unseen))
