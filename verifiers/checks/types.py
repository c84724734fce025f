"""Only an error that the old code did not have counts against a change."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from verifiers.candidate import ABSENT, Candidate, Files, Region, is_same
from verifiers.checks.base import Bench, Checker
from verifiers.diagnostics import newly_found, refusal, wording
from verifiers.report import Diagnostic, Place, Report, Verdict, counted
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain

_BOUND_TO_FAIL = re.compile(r"\[(name-defined|used-before-def|call-arg)\]")
_NO_ATTRIBUTE = re.compile(r'Module (?:"(?P<module>[\w.]+)" )?has no attribute "(?P<name>\w+)"')
_MAKES_NAMES = re.compile(rb"^\s*globals\(\)(\[.*\] *=[^=]|\.update\()", re.MULTILINE)
_NO_MODULE = re.compile(r'Cannot find implementation or library stub for module named "([\w.]+)')


class Types(Checker):
    name, activity = "types", "Checking types"
    tier: Tier = "types"

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def prepare(self, tools: Toolchain, files: Files) -> None:
        """The old code's errors matter only if the new code has some, which in a clean project is seldom."""
        if not self._bench.memory.recall(("was clean", tools.identity)):
            self._old_errors(tools, files, self._bench.watched_by(tools))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        users = self._users(tools, candidate)
        if not (paths := [*candidate.paths, *users, *self._typed_tests(tools, candidate, users)]):
            return Report("skipped", "no changed file is one that the checker looks at")
        run = tools.check_types(candidate.after, paths, candidate.regions)
        old = self._old_errors(tools, candidate.before, [*map(candidate.former_path, paths)]) if run.diagnostics else []
        unheard_of = newly_found(old, run.diagnostics, candidate)
        new = [its for its in unheard_of if self._counts(its, old, tools, candidate)]
        if new := new if run.is_chosen else _unlike_its_own(new, old, candidate):
            return refusal(new)
        if run.blind_spot:
            return Report("skipped", run.blind_spot)
        self._remember(tools, candidate.after, paths, run.diagnostics)
        remarks = [f"{run.checker}: no new errors"]
        if users:
            remarks.append(f"{counted(len(users), 'calling file')} checked too")
        if unheard_of:
            why = (
                "in code that the project does not have it check"
                if candidate.foreign
                else "that the edit is not held to"
            )
            remarks[0] = f"{run.checker}: {counted(len(unheard_of), 'new error')} {why}, such as {unheard_of[0]}"
        if known := len(run.diagnostics) - len(unheard_of):
            remarks.append(f"{counted(known, 'error')} from before the edit")
        return Report("passed", "; ".join(remarks))

    def _counts(self, new: Diagnostic, old: Sequence[Diagnostic], tools: Toolchain, candidate: Candidate) -> bool:
        """A new test is held to the checker only in a file that the project keeps clean."""
        path = new.places[0].path
        if self._imports_its_neighbour(new, candidate):
            return False
        if candidate.foreign:  # its author never agreed to a checker that the project does not use
            return tools.checks_types_of(path) or self._is_bound_to_fail(new, candidate)
        if all(case.path != path for case in candidate.cases) or path in candidate.paths:
            return True
        return tools.checks_types_of(path) and all(its.places[0].path != path for its in old)

    def _imports_its_neighbour(self, new: Diagnostic, candidate: Candidate) -> bool:
        """A script's folder is on its import path, though not on the checker's."""
        if not (missing := _NO_MODULE.match(new.message)):
            return False
        there, folder = self._bench.workspace.paths_with(candidate.after), PurePosixPath(new.places[0].path).parent
        module = folder.joinpath(*missing[1].split("."))
        return str(folder / "__init__.py") not in there and bool({f"{module}.py", f"{module}/__init__.py"} & there)

    def _is_bound_to_fail(self, new: Diagnostic, candidate: Candidate) -> bool:
        if lack := _NO_ATTRIBUTE.match(new.message):
            return not self._may_be_made_at_run_time(lack["module"], lack["name"], new.places[0], candidate)
        return bool(_BOUND_TO_FAIL.search(new.message)) or self._lacks_a_module(new, candidate)

    def _may_be_made_at_run_time(self, module: str | None, name: str, use: Place, candidate: Candidate) -> bool:
        """If the use is in a file that has not changed, the checker saw the name before, and it has gone."""
        workspace = self._bench.workspace
        line = b"".join(workspace.read(use.path, candidate.after).splitlines()[use.line - 1 : use.line])
        modules = [module] if module else re.findall(rf"(\w+)\.{name}\b", line.decode(errors="replace"))
        endings = tuple(f"/{its.replace('.', '/')}{end}" for its in modules for end in (".py", "/__init__.py"))
        homes = [path for path in workspace.paths_with(candidate.after) if f"/{path}".endswith(endings)]
        all_make_names = bool(homes) and all(_MAKES_NAMES.search(workspace.read(it, candidate.after)) for it in homes)
        return all_make_names and use.path in candidate.written_paths

    def _lacks_a_module(self, new: Diagnostic, candidate: Candidate) -> bool:
        """One of the project's own. A library may only be missing from this environment."""
        if not (missing := _NO_MODULE.match(new.message)):
            return False
        module, now = missing[1], self._bench.workspace.paths_with(candidate.after)
        return _has_module({*now, *candidate.before}, module.partition(".")[0]) and not _has_module(now, module)

    def _users(self, tools: Toolchain, candidate: Candidate) -> list[str]:
        """The other files that a changed interface may break."""
        users, there, is_reshaped = set[str](), self._bench.workspace.paths_with(candidate.after), False
        for region, survey in zip(candidate.regions, tools.survey(candidate), strict=True):
            if survey.changes_interface:
                is_reshaped = True
                users.update(self._bench.reach.possible_users(region.path, region.name))
                if region.kind == "assignment":  # a field is also a parameter of its class
                    users.update(self._bench.reach.possible_users(region.path, region.name.rpartition(".")[0]))
        for path in candidate.paths_aside:
            if candidate.after[path] is ABSENT and path.endswith(tools.suffixes):
                is_reshaped = True
                users.update(self._bench.reach.possible_users(path, ""), tools.silent_users(path, there))
        if is_reshaped:  # users are looked for on the disk, where these are in another state
            users.update(path for path, data in candidate.after.items() if is_same(candidate.before[path], data))
        return sorted(path for path in users.difference(candidate.paths) & there if path.endswith(tools.suffixes))

    def _typed_tests(self, tools: Toolchain, candidate: Candidate, users: Sequence[str]) -> list[str]:
        tests = sorted(set(candidate.written_paths).difference(users, candidate.paths))
        return [path for path in tests if tools.checks_types_of(path)]

    def _old_errors(self, tools: Toolchain, files: Files, paths: Sequence[str]) -> Sequence[Diagnostic]:
        if not (paths := [path for path in paths if files.get(path) is not ABSENT]):
            return []
        known = self._bench.memory.recall(self._key(tools, files))
        if known and set(paths) <= set(known["paths"]):
            return [Diagnostic(message, (Place(path, line),)) for path, line, message in known["errors"]]
        diagnostics = tools.check_types(files, paths, ()).diagnostics
        self._remember(tools, files, paths, diagnostics)
        return diagnostics

    def _remember(self, tools: Toolchain, files: Files, paths: Sequence[str], found: Sequence[Diagnostic]) -> None:
        errors = [(its.places[0].path, its.places[0].line, its.message) for its in found]
        self._bench.memory.remember(self._key(tools, files), {"paths": paths, "errors": errors})
        self._bench.memory.remember(("was clean", tools.identity), not errors)

    def _key(self, tools: Toolchain, files: Files) -> object:
        return "type diagnostics", tools.identity, self._bench.workspace.fingerprint(files)


def _unlike_its_own(new: Sequence[Diagnostic], old: Sequence[Diagnostic], candidate: Candidate) -> list[Diagnostic]:
    """One more of an error that the function had already says only that the checker cannot follow this code."""

    def gist(diagnostic: Diagnostic) -> str:
        """To the checker, a mixin lacks every attribute alike. One that its file never speaks of may be made up."""
        words, text = wording(diagnostic, candidate), candidate.before.get(diagnostic.places[0].path, b"")
        lack = re.fullmatch(r'(.*) has no attribute "(\w+)".*', words)
        return lack[1] if lack and re.search(rb"\b%b\b" % lack[2].encode(), text) else words

    def is_familiar(diagnostic: Diagnostic, region: Region) -> bool:
        alike = (its for its in old if gist(its) == gist(diagnostic))
        is_inside = diagnostic.places[0].path == region.path and diagnostic.places[0].line in region.new_lines
        return is_inside and any(its.places[0].line in region.old_lines for its in alike)

    return [its for its in new if not any(is_familiar(its, region) for region in candidate.regions)]


def _has_module(paths: Iterable[str], module: str) -> bool:
    place = f"/{module.replace('.', '/')}/"
    return any(place in f"/{path.removesuffix('.py')}/" for path in paths if path.endswith(".py"))
