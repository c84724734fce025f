"""The project's own linters must find nothing that they did not find before."""

import os

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.checks.base import CheckContext, Checker
from verifiers.checks.diagnostics import newly_found, quoting, refusal
from verifiers.errors import Unavailable
from verifiers.lint.tools import Linter, ToolFailed
from verifiers.report import Diagnostic, Place, Report, Verdict, counted
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain, diagnose


class Lint(Checker):
    name, activity = "lint", "Linting"
    tier: Tier = "types"

    def __init__(self, context: CheckContext) -> None:
        self._context = context

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return self._context.settings.reaches(self.tier) and bool(self._jobs(candidate))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        new, old, obstacles, names = list[Diagnostic](), 0, dict[str, None](), dict[str, None]()
        for linter, path in self._jobs(candidate):
            try:
                found = self._findings(linter, candidate, path)
                was = candidate.former_path(path)
                before = self._run(linter, candidate.before, was) if found and candidate.before[was] else []
            except Unavailable as error:
                obstacles[self._context.workspace.relative(str(error))] = None
                continue
            unheard_of = newly_found(before, found, candidate)
            new += [finding for finding in unheard_of if finding not in new]
            old, names[linter.command.name] = old + len(found) - len(unheard_of), None
        if new:
            return refusal([quoting(diagnostic, candidate) for diagnostic in new])
        remarks = [f"{' and '.join(names)}: no new findings"] if names else []
        if old:
            remarks.append(f"{counted(old, 'finding')} from before the edit")
        return Report("skipped" if obstacles else "passed", "; ".join([*obstacles, *remarks]))

    def _jobs(self, candidate: Candidate) -> list[tuple[Linter, str]]:
        style = self._context.style_tools.style
        return [(linter, path) for path in candidate.written_paths for linter in style(path).linters]

    def _findings(self, linter: Linter, candidate: Candidate, path: str) -> list[Diagnostic]:
        """A command that fails without naming a line has still found something, if it passes the old code."""
        try:
            return self._run(linter, candidate.after, path)
        except ToolFailed as failure:
            self._run(linter, candidate.before, candidate.former_path(path))
            return [Diagnostic(self._context.workspace.relative(str(failure)), (Place(path, 0),))]

    def _run(self, linter: Linter, files: Files, path: str) -> list[Diagnostic]:
        workspace = self._context.workspace
        workspace.lay(files)
        folder = workspace.top / linter.command.folder.relative_to(workspace.copy_plan.top)
        return [
            diagnose(
                workspace.relative(its.message), Place(os.path.relpath(folder / its.path, workspace.root), its.line)
            )
            for its in linter.run(self._context.runner, folder, workspace.root / path)
        ]
