"""The project's own linters must find nothing that they did not find before."""

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.checks.base import Checker
from verifiers.checks.diagnostics import as_diagnostics, failure_with_code, from_the_root, newly_found
from verifiers.errors import Unavailable
from verifiers.lint.tools import Linter, ToolFailed
from verifiers.report import Diagnostic, Place, Report, Verdict, counted
from verifiers.toolchains.base import Toolchain


class Lint(Checker):
    name, activity = "lint", "Linting"
    tier = "types"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return self.context.settings.reaches(self.tier) and bool(self._jobs(candidate))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        new, old_count, came_from = list[Diagnostic](), 0, {rename.new: rename.old for rename in candidate.renames}
        obstacles, names = list[str](), list[str]()
        for linter, path in self._jobs(candidate):
            try:
                found = self._findings(linter, candidate, path)
                earlier = filter(candidate.before.get, {candidate.former_path(path), came_from.get(path, "")})
                before = [old for was in earlier if found for old in self._run(linter, candidate.before, was)]
            except Unavailable as error:
                obstacles.append(self.context.workspace.relative(str(error)))
                continue
            added = newly_found(before, found, candidate)
            new += [finding for finding in added if finding not in new]
            old_count += len(found) - len(added)
            names.append(linter.command.name)
        if new:
            return failure_with_code(new, candidate)
        remarks = [f"{' and '.join(dict.fromkeys(names))}: no new findings"] if names else []
        if old_count:
            remarks.append(f"{counted(old_count, 'finding')} from before the edit")
        return Report("skipped" if obstacles else "passed", "; ".join([*dict.fromkeys(obstacles), *remarks]))

    def _jobs(self, candidate: Candidate) -> list[tuple[Linter, str]]:
        style = self.context.style_tools.style
        return [(linter, path) for path in candidate.written_paths for linter in style(path).linters]

    def _findings(self, linter: Linter, candidate: Candidate, path: str) -> list[Diagnostic]:
        """Lint a changed file. A failure that names no line is a finding too, if the old code passes."""
        try:
            return self._run(linter, candidate.after, path)
        except ToolFailed as failure:
            self._run(linter, candidate.before, candidate.former_path(path))
            return [Diagnostic(self.context.workspace.relative(str(failure)), (Place(path, 0),))]

    def _run(self, linter: Linter, files: Files, path: str) -> list[Diagnostic]:
        workspace = self.context.workspace
        workspace.lay(files)
        folder = workspace.top / linter.command.folder.relative_to(workspace.copy_plan.top)
        findings = linter.run(self.context.runner, folder, workspace.root / path)
        return as_diagnostics(from_the_root(workspace, findings, folder))
