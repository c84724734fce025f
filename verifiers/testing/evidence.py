"""How much of a change passing tests have run."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from verifiers.candidate import Candidate
from verifiers.report import Coverage
from verifiers.testing.batches import SuiteResult
from verifiers.testing.suite import Suite
from verifiers.toolchains.base import NO_TEST, Selection, Survey, TestRun, Toolchain, file_of


def coverage(survey: Survey, runs: Sequence[TestRun]) -> Coverage:
    files = files_that_hit(runs, [survey.entry])
    if not _has_run(survey.entry, runs):
        return Coverage("untested", tuple(sorted(survey.lines)), files)
    missed = _missed(survey, runs)
    hitters = [test for run in runs for test in run.hits.get(survey.entry, ()) if run.outcomes.get(test) != "failed"]
    tests = frozenset(() if NO_TEST in hitters else hitters)
    by_line = {}
    for line, markers in survey.lines.items() if tests else ():
        by_line[line] = tests.intersection(
            test for run in runs for marker in markers for test in run.hits.get(marker, ())
        )
    return Coverage("partly-tested" if missed else "tested", tuple(missed), files, tests, by_line)


def files_that_hit(runs: Sequence[TestRun], markers: Collection[str] | None = None) -> frozenset[str]:
    """List the test files that hit these markers, or any. A hit outside a test counts for every file of its run."""
    files = set[str]()
    for run in runs:
        tests = {test for marker in markers or run.hits for test in run.hits.get(marker, ()) if markers or test}
        files.update(map(file_of, run.outcomes if NO_TEST in tests else tests))
    return frozenset(files)


def with_deletions(
    found: Sequence[Coverage], tools: Toolchain, suite: Suite, candidate: Candidate, result: SuiteResult
) -> list[Coverage]:
    """Lower the evidence where no test ran a deleted line. That takes a run of the old code."""
    deleted = {path: candidate.deleted_lines(path) for path in candidate.paths}
    shrunk = {}
    for number, region in enumerate(candidate.regions):
        has_lost_lines = region.kind != "file" and not deleted[region.path].isdisjoint(region.old_lines)
        if has_lost_lines and found[number].evidence == "tested":
            shrunk[number] = region
    if not shrunk:
        return list(found)
    back, judged = candidate.reversed([*shrunk.values()]), list(found)
    selection = Selection(only=frozenset(file for number in shrunk for file in found[number].test_files))
    run = suite.run_probed(back, replace(selection, spared=result.spared), result.seconds)
    for (number, region), survey in zip(shrunk.items(), tools.survey(back), strict=True):
        if missed := [line for line in _missed(survey, [run]) if line in deleted[region.path]]:
            code = candidate.old(region.path).splitlines()[missed[0] - 1].strip().decode(errors="replace")
            judged[number] = replace(found[number], evidence="partly-tested", doubt=f"no test ran the deleted `{code}`")
    return judged


def _missed(survey: Survey, runs: Sequence[TestRun]) -> list[int]:
    return sorted(line for line, markers in survey.lines.items() if not all(_has_run(m, runs) for m in markers))


def _has_run(marker: str, runs: Sequence[TestRun]) -> bool:
    return any(
        run.outcomes.get(test) == "passed" or (test == NO_TEST and run.having("passed"))
        for run in runs
        for test in run.hits.get(marker, ())
    )
