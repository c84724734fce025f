"""The tool whose findings a change is meant to clear must find them gone, and none that is new."""

import re
from dataclasses import replace
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.checks.base import CheckContext, Checker
from verifiers.checks.commands import SECONDS, from_the_root, run_in_copy
from verifiers.checks.diagnostics import newly_found, quoting, refusal
from verifiers.errors import Unavailable
from verifiers.lint.findings.finding import Finding, Unreadable, rule_of
from verifiers.lint.findings.reading import breakdown_in, findings_in
from verifiers.lint.findings.text import in_text, without_colour
from verifiers.report import Diagnostic, Place, Report, Verdict
from verifiers.sandbox.runner import Finished, cause_in
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain, diagnose

_MISSED_FILES = re.compile(
    r".*(?:(?:Failed to lint|grep:|rg:) .*No such file|No Python files found|matched no packages).*"
)
_GREPS = {"grep", "egrep", "rg"}  # they end with 1 when they find nothing


class Finder(Checker):
    name, activity = "finder", "Running the finder"
    tier: Tier = "syntax"

    def __init__(self, context: CheckContext) -> None:
        self._context, self._command = context, context.settings.finder
        self._known: dict[str, list[Finding]] = {}

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return any(region.rules for region in candidate.regions)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        try:
            before, after = (self._diagnostics(files) for files in (candidate.before, candidate.after))
        except Unavailable as error:
            return Report("failed", str(error))
        if left := [its for its in after if _is_to_go(its, candidate, is_old=False)]:
            return refusal([quoting(replace(its, message=f"still there: {its.message}"), candidate) for its in left])
        # Those that were to go excuse nothing, or moving one into a helper would do.
        others = [its for its in before if not _is_to_go(its, candidate, is_old=True)]
        if new := newly_found(others, after, candidate):
            return refusal([quoting(its, candidate) for its in new])
        seen = {rule_of(its.message) for its in before if _is_to_go(its, candidate, is_old=True)}
        if unseen := sorted({rule for region in candidate.regions for rule in region.rules} - seen):
            return Report("skipped", f"it does not find {unseen[0]} in the old code, so it cannot say that it is gone")
        return Report("passed", "its findings here are gone, and none is new")

    def findings(self, files: Files) -> list[Finding]:
        """With paths from the project's root. Raises Unavailable."""
        if (tree := self._context.workspace.fingerprint(files)) not in self._known:
            self._known = {**dict(list(self._known.items())[-3:]), tree: self._run(files)}
        return self._known[tree]

    def _diagnostics(self, files: Files) -> list[Diagnostic]:
        return [diagnose(its.message, Place(its.path, its.line)) for its in self.findings(files)]

    def _run(self, files: Files) -> list[Finding]:
        assert self._command, "a region has rules only under a finder"
        workspace, argv, folder = self._context.workspace, self._command.argv, self._command.folder
        try:
            run = run_in_copy(self._context, argv, files, folder)
        except Unavailable as error:
            raise Unavailable(f"The finder does not start: {error}.") from None
        if run.rewritten:
            raise Unavailable(
                f"The finder must only report, but it rewrote {run.rewritten[0]} in the copy. "
                "Leave out --fix, or add --no-fix if its settings ask for fixes."
            )
        try:
            found = _read(run.answer, run.done, Path(argv[0]).name in _GREPS)
        except Unreadable as fault:
            raise Unavailable(workspace.relative(f"The finder gave no answer: {fault}")) from None
        return from_the_root(workspace, found, folder)


def _read(answer: str, done: Finished, is_a_grep: bool) -> list[Finding]:
    """`go vet` answers on standard error, where others only chatter."""
    if done.timed_out or done.code < 0:
        raise Unreadable(f"it ran for over {SECONDS} s" if done.timed_out else f"signal {-done.code} ended it")
    remarks = without_colour(done.output)
    if missed := _MISSED_FILES.search(remarks):
        raise Unreadable(f"it missed files that it was given (no shell expands a * for it): {missed[0][:200]}")
    if breakdown_in(remarks):
        raise Unreadable(f"it crashed, or did not finish: {cause_in(remarks)}")
    found = findings_in(answer, has_succeeded=not done.code) if answer.strip() else in_text(remarks)
    if done.code and not found and not (is_a_grep and done.code == 1):
        raise Unreadable(f"it ended with code {done.code} and named no finding: {cause_in(answer + remarks)}")
    return found


def _is_to_go(found: Diagnostic, candidate: Candidate, is_old: bool) -> bool:
    place, rule = found.places[0], rule_of(found.message)
    return any(
        place.path == its.path and place.line in (its.old_lines if is_old else its.new_lines) and rule in its.rules
        for its in candidate.regions
    )
