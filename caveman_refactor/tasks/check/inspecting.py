"""Put someone's change through the checks, and sum up what they say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from caveman_refactor.config.options import UNCHECKED
from caveman_refactor.edit.checking import open_verifier
from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.result import REMEMBERED, Check, failing_syntax
from caveman_refactor.tasks.check.annotating import annotations
from caveman_refactor.tasks.check.candidates import CandidateBuilder
from caveman_refactor.tasks.check.comparison import Comparison
from caveman_refactor.tasks.check.doubts import doubts
from caveman_refactor.tasks.check.inspection import Annotation, Changed, Inspection
from caveman_refactor.tasks.check.versions import Broken
from verifiers.candidate import Candidate, CheckPolicy
from verifiers.change import Change
from verifiers.report import LEVELS, Coverage, Gap, Mutants, Proof, Verdict, counted, first_few

# Someone else's tests are not ours to turn down.
_POLICY = CheckPolicy(frozenset({"cases"}), is_strict=False, expects_formatting=True, proof="reported")
_UNDO_POLICY = CheckPolicy(frozenset({"cases", "lint", "format", "check_command", "other-checks"}))
_MOST_NAMED = 3
_WORST_FIRST = ("failed", "skipped", "passed")


def inspect(comparison: Comparison, mutants: bool = False, accepted: Sequence[str] = ()) -> Inspection:
    """Judge a change. `accepted` are patterns of the tests that a person lets it weaken."""
    command, settings = comparison.command, comparison.command.settings
    if settings.verify != "tests" and (mutants or settings.require != "untested"):
        raise UsageError(f"--mutants and --require need the tests to run, but verify is {settings.verify}.")
    builder = CandidateBuilder(comparison, replace(_POLICY, tries_mutants=mutants, accepted=tuple(accepted)))
    notes = list(
        _named("Not compared, as links, submodules, huge, excluded or outside the project", comparison.not_compared)
    )
    if not comparison.change:
        return Inspection("passed", "Nothing has changed, so nothing was checked.", notes=tuple(notes))
    try:
        candidates = builder.candidates()
    except Broken as error:
        fault = Annotation("error", "syntax", str(error), error.path)
        return Inspection("failed", "The change fails syntax.", failing_syntax(str(error)), annotations=(fault,))
    if not candidates:
        return Inspection("passed", "The project has no code that caveman reads, so nothing was checked.")
    notes += _named("Taken for data, as they cannot be read as code", builder.unread)
    with open_verifier(command, _paths_of(candidates)) as verifier:
        verifier.look()
        verdicts = [verifier.verify(candidate) for candidate in candidates]
        if all(verdict.is_remembered for verdict in verdicts):
            notes.append(REMEMBERED)
        elif not all(map(verifier.is_current, verdicts)):
            notes.append("Files were saved while the checks ran, so the verdict may be out of date.")
    changed, still_failing, gaps = list[Changed](), list[str](), list[Gap]()
    for candidate, verdict in zip(candidates, verdicts, strict=True):
        changed += _changed(candidate, verdict)
        still_failing += verdict.still_failing
        # Of a whole change, some function can seldom be compared, so --preserve only names those.
        gaps += [gap for gap in verdict.gaps if gap.check != "behaviour"]
    audits = [verdict.reports["old-tests"] for verdict in verdicts if "old-tests" in verdict.reports]
    followed = [test for audit in audits for test in audit.updated]
    for_a_person = list(doubts(comparison, builder.versions, candidates))
    found = Inspection(
        status="passed",
        message="",
        checks=tuple(_checks(verdicts)),
        still_failing=tuple(still_failing),
        changed=tuple(changed),
        weakened_tests=tuple(test for audit in audits for test in audit.weakened),
        updated_tests=tuple(test for test in followed if test.new_form),
        uncompared_tests=tuple(test for test in followed if not test.new_form),
        proof=_proof([verdict.proof for verdict in verdicts if verdict.proof]),
        notes=(*map(str, for_a_person), *notes),
        sandbox=verifier.is_sandboxed,
        unchecked=tuple(dict.fromkeys(gaps)),
    )
    found = _concluded(found, command, len(comparison.change))
    return command.redactor.within(replace(found, annotations=tuple(annotations(found, verdicts, for_a_person))))


def verify_undo(command: Command, change: Change) -> list[Verdict]:
    """Run the type checker and the tests on an undo, with one verdict for each language."""
    tier = "tests" if command.settings.verify == "tests" else "types"
    command = command.with_settings(verify=tier).with_options(tests=(), preserve=False)
    candidates = CandidateBuilder(Comparison(command, change), _UNDO_POLICY).candidates()
    with open_verifier(command, _paths_of(candidates)) as verifier:
        verifier.look()
        return [verifier.verify(candidate) for candidate in candidates]


def _paths_of(candidates: Sequence[Candidate]) -> set[str]:
    return {path for candidate in candidates for path in (candidate.lead, *candidate.written_paths)}


def _concluded(found: Inspection, command: Command, files: int) -> Inspection:
    if failed := [check.name for check in found.checks if check.outcome == "failed"]:
        return replace(found, status="failed", message=f"The change fails {' and '.join(failed)}.")
    required = command.settings.require
    if short := [changed for changed in found.changed if LEVELS.index(changed.evidence) < LEVELS.index(required)]:
        more = f", and {len(short) - 1:,} more fall short" if short[1:] else ""
        return replace(
            found, status="failed", message=f"{short[0].target} is {short[0].evidence}, not {required}{more}."
        )
    if found.unchecked and UNCHECKED not in command.options.allow:
        return replace(found, status="unchecked", message=" ".join(map(str, found.unchecked[:_MOST_NAMED])))
    levels = {changed.evidence for changed in found.changed}
    qualifiers: list[str] = ["partly-tested"] if len(levels) > 1 else [*levels]
    qualifiers += [f"{check.name} skipped" for check in found.checks if check.outcome == "skipped"]
    fates = {"updated": found.updated_tests, "weakened": found.weakened_tests, "not compared": found.uncompared_tests}
    for what, tests in fates.items():
        qualifiers += [f"{counted(len(tests), 'test')} {what}"] if tests else []
    qualifiers += ["unchecked"] if found.unchecked else []
    remark = f" ({'; '.join(qualifiers)})" if qualifiers else ""
    return replace(found, message=f"The change to {counted(files, 'file')} passes{remark}.")


def _checks(verdicts: Sequence[Verdict]) -> Iterator[Check]:
    """Merge the reports of several languages. The worst outcome counts."""
    for name in dict.fromkeys(name for verdict in verdicts for name in verdict.reports):
        reports = [verdict.reports[name] for verdict in verdicts if name in verdict.reports]
        worst, *others = sorted(reports, key=lambda report: _WORST_FIRST.index(report.outcome))
        details = [worst.detail] if worst.outcome == "failed" else [report.detail for report in (worst, *others)]
        yield Check(name, worst.outcome, "; ".join(dict.fromkeys(details)))


def _changed(candidate: Candidate, verdict: Verdict) -> Iterator[Changed]:
    """Yield each changed definition. The lines between them count if they are all there is, or no test ran them."""
    rests, named = defaultdict[str, list[Coverage]](list), set[str]()
    for number, region in enumerate(candidate.regions):
        coverage = Coverage() if verdict.failure else verdict.coverage(number)
        if region.kind == "rest":
            rests[region.path].append(coverage)
        else:
            named.add(region.path)
            yield Changed(f"{region.path}::{region.name}", coverage.evidence, coverage.untested_lines, coverage.doubt)
    for path, parts in rests.items():
        lines = tuple(sorted(line for part in parts for line in part.untested_lines))
        if lines or path not in named:
            yield Changed(path, min((part.evidence for part in parts), key=LEVELS.index), lines)


def _proof(proofs: Sequence[Proof]) -> Proof | None:
    if len(proofs) < 2:
        return next(iter(proofs), None)
    tests, mutants = tuple(test for proof in proofs for test in proof.tests), [proof.mutants for proof in proofs]
    survivors = tuple(survivor for tally in mutants for survivor in tally.survivors)
    total = Mutants(sum(tally.tried for tally in mutants), sum(tally.killed for tally in mutants), survivors)
    detail = "; ".join(dict.fromkeys(proof.detail for proof in proofs if proof.tests or not tests))
    return Proof("proven" if tests else "unproven", detail, tests, total)


def _named(heading: str, paths: Sequence[str]) -> Iterator[str]:
    if paths:
        yield f"{heading}: {first_few(paths)}."
