"""The tool whose findings a change is meant to clear must find them gone, and none that is new."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.checks.base import Checker
from verifiers.checks.commands import CommandRun, NoAnswer, StatedCommand
from verifiers.checks.diagnostics import as_diagnostics, failure_with_code, from_the_root, newly_found
from verifiers.errors import Unavailable
from verifiers.lint.findings.finding import Finding, Unreadable, rule_of
from verifiers.lint.findings.reading import breakdown_in, findings_in
from verifiers.lint.findings.text import in_text, without_colour
from verifiers.report import Diagnostic, Report, Verdict
from verifiers.sandbox.runner import cause_in
from verifiers.toolchains.base import Toolchain

_MISSED_FILES = re.compile(
    r".*(?:(?:Failed to lint|grep:|rg:) .*No such file|No Python files found|matched no packages).*"
)
_GREPS = {"grep", "egrep", "rg"}  # they end with 1 when they find nothing


class Finder(Checker):
    name, activity = "finder", "Running the finder"
    tier = "syntax"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return any(region.rules for region in candidate.regions)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        try:
            before = as_diagnostics(self.findings(candidate.before))
            after = as_diagnostics(self.findings(candidate.after))
        except Unavailable as error:
            return Report("failed", str(error))
        if left := [found for found in after if _is_targeted(found, candidate, is_old=False)]:
            return failure_with_code(
                [replace(found, message=f"still there: {found.message}") for found in left], candidate
            )
        # Those that were to go excuse nothing, or moving one into a helper would do.
        others = [found for found in before if not _is_targeted(found, candidate, is_old=True)]
        if new := newly_found(others, after, candidate):
            return failure_with_code(new, candidate)
        seen = {rule_of(found.message) for found in before if _is_targeted(found, candidate, is_old=True)}
        if unseen := sorted({rule for region in candidate.regions for rule in region.rules} - seen):
            return Report("skipped", f"it does not find {unseen[0]} in the old code, so it cannot say that it is gone")
        return Report("passed", "its findings here are gone, and none is new")

    def findings(self, files: Files) -> list[Finding]:
        """Run the finder, and list its findings with paths from the project's root. Raises Unavailable."""
        workspace, command = self.context.workspace, self._command
        try:
            run = command.run(files)
        except NoAnswer as lack:
            raise Unavailable(f"The finder gave no answer: it {lack.cause}.") from None
        if run.rewritten:
            raise Unavailable(
                f"The finder must only report, but it rewrote {run.rewritten[0]} in the copy. "
                "Leave out --fix, or add --no-fix if its settings ask for fixes."
            )
        try:
            return from_the_root(workspace, _read(run, Path(command.argv[0]).name), command.folder)
        except Unreadable as fault:
            raise Unavailable(workspace.relative(f"The finder gave no answer: {fault}")) from None

    @cached_property
    def _command(self) -> StatedCommand:
        finder = self.context.settings.finder
        assert finder, "a region has rules only under a finder"
        return StatedCommand(self.context, finder.argv, finder.folder)


def _read(run: CommandRun, program: str) -> list[Finding]:
    remarks = without_colour(run.stderr)
    if missed := _MISSED_FILES.search(remarks):
        raise Unreadable(f"it missed files that it was given (no shell expands a * for it): {missed[0][:200]}")
    if breakdown_in(remarks):
        raise Unreadable(f"it crashed, or did not finish: {cause_in(remarks)}")
    # `go vet` answers on standard error, where others only chatter.
    found = findings_in(run.stdout, has_succeeded=not run.code) if run.stdout.strip() else in_text(remarks)
    if run.code and not found and not (program in _GREPS and run.code == 1):
        raise Unreadable(f"it ended with code {run.code} and named no finding: {cause_in(run.stdout + remarks)}")
    return found


def _is_targeted(found: Diagnostic, candidate: Candidate, is_old: bool) -> bool:
    """Tell whether a finding is one that the change is meant to clear."""
    for region in candidate.regions:
        lines = region.old_lines if is_old else region.new_lines
        if found.path == region.path and found.line in lines and rule_of(found.message) in region.rules:
            return True
    return False
