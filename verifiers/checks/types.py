"""Only an error that the old code did not have counts against a change."""

import re
from collections import Counter
from collections.abc import Sequence

from verifiers.candidate import Candidate, Files
from verifiers.checks.base import Bench, Checker
from verifiers.lines import changed_lines
from verifiers.report import Diagnostic, Report, Verdict, counted
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain

_MOST_SHOWN = 10


class Types(Checker):
    name, activity = "types", "Checking types"
    tier: Tier = "types"

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def prepare(self, tools: Toolchain, files: Files) -> None:
        self._old_errors(tools, files, self._bench.watched_by(tools))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        users = self._users(tools, candidate)
        paths = [*candidate.paths, *users]
        run = tools.check_types(candidate.after, paths, candidate.regions)
        old = self._old_errors(tools, candidate.before, paths) if run.diagnostics else []
        if new := _new_errors(old, run.diagnostics, candidate):
            lines = [str(diagnostic) for diagnostic in new[:_MOST_SHOWN]]
            if len(new) > _MOST_SHOWN:
                lines.append(f"and {len(new) - _MOST_SHOWN} more")
            return Report("failed", "\n".join(lines), tuple(new))
        if run.blind_spot:
            return Report("skipped", run.blind_spot)
        self._remember(tools, candidate.after, paths, run.diagnostics)
        remarks = [f"{run.checker}: no new errors"]
        if users:
            remarks.append(f"{counted(len(users), 'calling file')} checked too")
        if run.diagnostics:
            remarks.append(f"{counted(len(run.diagnostics), 'error')} from before the edit")
        return Report("passed", "; ".join(remarks))

    def _users(self, tools: Toolchain, candidate: Candidate) -> list[str]:
        """The other files that a changed interface may break."""
        users = set()
        for region, survey in zip(candidate.regions, tools.survey(candidate), strict=True):
            if survey.changes_interface:
                users.update(self._bench.reach.possible_users(region.path, region.name))
                if region.kind == "assignment":  # a field is also a parameter of its class
                    users.update(self._bench.reach.possible_users(region.path, region.name.rpartition(".")[0]))
        return sorted(path for path in users.difference(candidate.paths) if path.endswith(tools.suffixes))

    def _old_errors(self, tools: Toolchain, files: Files, paths: Sequence[str]) -> list[str]:
        known = self._bench.memory.recall(self._key(tools, files))
        if known and set(paths) <= set(known["paths"]):
            return list(known["errors"])
        diagnostics = tools.check_types(files, paths, ()).diagnostics
        self._remember(tools, files, paths, diagnostics)
        return [_wording(diagnostic) for diagnostic in diagnostics]

    def _remember(self, tools: Toolchain, files: Files, paths: Sequence[str], found: Sequence[Diagnostic]) -> None:
        self._bench.memory.remember(self._key(tools, files), {"paths": paths, "errors": [*map(_wording, found)]})

    def _key(self, tools: Toolchain, files: Files) -> object:
        return "type errors", tools.identity, self._bench.workspace.fingerprint(files)


def _wording(diagnostic: Diagnostic) -> str:
    """Lines move, so errors are matched by their file and their words."""
    message = re.sub(r"line \d+", "line", diagnostic.message)
    return f"{diagnostic.places[0].path}: {message}"


def _new_errors(old: Sequence[str], now: Sequence[Diagnostic], candidate: Candidate) -> list[Diagnostic]:
    """Of several with the same words, those on changed lines are the new ones."""
    changed = {path: changed_lines(candidate.before[path], candidate.after[path]) for path in candidate.paths}

    def is_on_a_changed_line(diagnostic: Diagnostic) -> bool:
        return diagnostic.places[0].line in changed.get(diagnostic.places[0].path, ())

    def after_renames(wording: str) -> str:
        for rename in candidate.renames:
            wording = rename.in_text(wording)
        return wording

    excused, new = Counter(map(after_renames, old)), []
    for diagnostic in sorted(now, key=is_on_a_changed_line):
        wording = after_renames(_wording(diagnostic))
        excused[wording] -= 1
        if excused[wording] < 0:
            new.append(diagnostic)
    return sorted(new, key=now.index)
