"""Only an error that the old code did not have counts against a change."""

from collections.abc import Sequence

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.checks.base import Checker
from verifiers.checks.diagnostics import failure, newly_found
from verifiers.errors import Unavailable
from verifiers.report import Diagnostic, Place, Report, Verdict, counted
from verifiers.toolchains.base import Toolchain


class Types(Checker):
    name, activity = "types", "Checking types"
    tier = "types"

    def prepare(self, tools: Toolchain, files: Files) -> None:
        """Check the old code, unless it was clean last time: its errors matter only if the new code has some."""
        if not self.context.cache.recall(("was clean", tools.identity)):
            self._old_errors(tools, files, tools.watched)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        users = self._users(tools, candidate)
        if not (paths := [*candidate.paths, *users, *self._typed_tests(tools, candidate, users)]):
            return Report("skipped", "no changed file is one that the checker looks at")
        run = tools.check_types(candidate.after, paths, candidate.regions)
        found = [error for error in run.diagnostics if _counts(error, tools, candidate)]
        old = self._old_errors(tools, candidate.before, [*map(candidate.former_path, paths)]) if found else []
        if new := newly_found(old, found, candidate):
            return failure(new)
        if run.blind_spot and run.has_stopped:
            raise Unavailable(run.blind_spot)
        if run.blind_spot:
            return Report("skipped", run.blind_spot)
        self._remember(tools, candidate.after, paths, run.diagnostics)
        remarks = [f"{run.checker}: no new errors"]
        if users:
            remarks.append(f"{counted(len(users), 'calling file')} checked too")
        if found:
            remarks.append(f"{counted(len(found), 'error')} from before the edit")
        return Report("passed", "; ".join(remarks))

    def remedy(self, tools: Toolchain) -> str:
        return tools.remedy

    def _users(self, tools: Toolchain, candidate: Candidate) -> list[str]:
        """List the other files that a changed interface may break."""
        users, there, is_reshaped = set[str](), self.context.workspace.paths_with(candidate.after), False
        for region, survey in zip(candidate.regions, tools.survey(candidate), strict=True):
            if survey.changes_interface:
                is_reshaped = True
                users.update(self.context.reach.possible_users(region.path, region.name))
                if region.kind == "assignment":  # a field is also a parameter of its class
                    users.update(self.context.reach.possible_users(region.path, region.name.rpartition(".")[0]))
        for path in candidate.paths_aside:
            if candidate.after[path] is None and path.endswith(tools.suffixes):
                is_reshaped = True
                users.update(self.context.reach.possible_users(path, ""), tools.silent_users(path, there))
        if is_reshaped:  # users are looked for on the disk, where these are in another state
            users.update(candidate.overlay)
        return sorted(path for path in users.difference(candidate.paths) & there if path.endswith(tools.suffixes))

    def _typed_tests(self, tools: Toolchain, candidate: Candidate, users: Sequence[str]) -> list[str]:
        tests = sorted(set(candidate.written_paths).difference(users, candidate.paths))
        return [path for path in tests if tools.checks_types_of(path)]

    def _old_errors(self, tools: Toolchain, files: Files, paths: Sequence[str]) -> Sequence[Diagnostic]:
        if not (paths := [path for path in paths if files.get(path, b"") is not None]):
            return []
        known = self.context.cache.recall(self._key(tools, files))
        if known and set(paths) <= set(known["paths"]):
            return [Diagnostic(message, (Place(path, line),)) for path, line, message in known["errors"]]
        diagnostics = tools.check_types(files, paths, ()).diagnostics
        self._remember(tools, files, paths, diagnostics)
        return diagnostics

    def _remember(self, tools: Toolchain, files: Files, paths: Sequence[str], found: Sequence[Diagnostic]) -> None:
        errors = [(error.path, error.line, error.message) for error in found]
        self.context.cache.remember(self._key(tools, files), {"paths": paths, "errors": errors})
        self.context.cache.remember(("was clean", tools.identity), not errors)

    def _key(self, tools: Toolchain, files: Files) -> object:
        return "type diagnostics", tools.identity, self.context.workspace.fingerprint(files)


def _counts(error: Diagnostic, tools: Toolchain, candidate: Candidate) -> bool:
    """Tell whether an error counts. All do in a model's code; elsewhere the project's settings decide."""
    is_strict = candidate.policy.is_strict and error.path not in candidate.test_paths
    return is_strict or tools.checks_types_of(error.path) or tools.fails_when_run(error, candidate.after)
