"""The tool whose findings a change is meant to clear must find them gone, and none that is new."""

import os
import re
from dataclasses import replace
from pathlib import Path

from verifiers.candidate import Candidate, Files
from verifiers.checks.base import Bench, Checker
from verifiers.diagnostics import newly_found, quoting, refusal
from verifiers.findings.finding import Finding, Unreadable, rule_of
from verifiers.findings.reading import breakdown_in, findings_in
from verifiers.findings.text import in_text, without_colour
from verifiers.report import Diagnostic, Place, Report, Unavailable, Verdict
from verifiers.runner import Finished, cause_in
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain, diagnose

_SECONDS = 900
_MISSED_FILES = re.compile(
    r".*(?:(?:Failed to lint|grep:|rg:) .*No such file|No Python files found|matched no packages).*"
)
_GREPS = {"grep", "egrep", "rg"}  # they end with 1 when they find nothing


class Finder(Checker):
    name, activity = "finder", "Running the finder"
    tier: Tier = "syntax"
    runs_before = "tests"

    def __init__(self, bench: Bench) -> None:
        self._bench, self._command = bench, bench.settings.finder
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
        if (tree := self._bench.workspace.fingerprint(files)) not in self._known:
            self._known = {**dict(list(self._known.items())[-3:]), tree: self._run(files)}
        return self._known[tree]

    def _diagnostics(self, files: Files) -> list[Diagnostic]:
        return [diagnose(its.message, Place(its.path, its.line)) for its in self.findings(files)]

    def _run(self, files: Files) -> list[Finding]:
        assert self._command, "a region has rules only under a finder"
        workspace, (program, *arguments) = self._bench.workspace, self._command.argv
        workspace.lay(files)
        folder = workspace.root / self._command.folder
        argv = [workspace.program(program), *map(self._in_the_copy, arguments)]
        try:
            answer, done = self._bench.runner.answer(argv, folder, _SECONDS, env=self._variables())
        except Unavailable as error:
            raise Unavailable(f"The finder does not start: {error}.") from None
        if rewritten := [path for path in workspace.rewritten() if path.endswith(self._bench.suffixes)]:
            raise Unavailable(
                f"The finder must only report, but it rewrote {rewritten[0]} in the copy. "
                "Leave out --fix, or add --no-fix if its settings ask for fixes."
            )
        try:
            found = _read(answer.decode(errors="replace"), done, Path(program).name in _GREPS)
        except Unreadable as fault:
            raise Unavailable(workspace.relative(f"The finder gave no answer: {fault}")) from None
        return [
            replace(
                its, path=os.path.relpath(folder / its.path, workspace.root), message=workspace.relative(its.message)
            )
            for its in found
        ]

    def _in_the_copy(self, word: str) -> str:
        workspace, path = self._bench.workspace, Path(word)
        if path.is_absolute() and path.resolve().is_relative_to(workspace.project):
            copied = workspace.root / path.resolve().relative_to(workspace.project)
            return str(copied) if copied.exists() else word
        return word

    def _variables(self) -> dict[str, str]:
        """The copy has no environment of its own, and loses whatever a tool leaves in it."""
        home, programs = self._bench.workspace.home, Path(self._bench.settings.python).parent
        is_virtual = (programs.parent / "pyvenv.cfg").exists()
        return {
            "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
            **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT") if is_virtual else (), str(programs.parent)),
            "UV_NO_SYNC": "1",
            "MYPY_CACHE_DIR": str(home / "finder-mypy"),
            "SEMGREP_SETTINGS_FILE": str(home / "semgrep.yml"),
            "SEMGREP_LOG_FILE": str(home / "semgrep.log"),
        }


def _read(answer: str, done: Finished, is_a_grep: bool) -> list[Finding]:
    """`go vet` answers on standard error, where others only chatter."""
    if done.timed_out or done.code < 0:
        raise Unreadable(f"it ran for over {_SECONDS} s" if done.timed_out else f"signal {-done.code} ended it")
    remarks = without_colour(done.output)
    if missed := _MISSED_FILES.search(remarks):
        raise Unreadable(f"it missed files that it was given (no shell expands a * for it): {missed[0][:200]}")
    if breakdown_in(remarks):
        raise Unreadable(f"it crashed, or did not finish: {cause_in(remarks)}")
    found = findings_in(answer) if answer.strip() else in_text(remarks)
    if done.code and not found and not (is_a_grep and done.code == 1):
        raise Unreadable(f"it ended with code {done.code} and named no finding: {cause_in(answer + remarks)}")
    return found


def _is_to_go(found: Diagnostic, candidate: Candidate, is_old: bool) -> bool:
    place, rule = found.places[0], rule_of(found.message)
    return any(
        place.path == its.path and place.line in (its.old_lines if is_old else its.new_lines) and rule in its.rules
        for its in candidate.regions
    )
