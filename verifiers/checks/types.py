"""The type tier: only a fault that the old code did not have counts against an edit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from verifiers.lines import changed_lines
from verifiers.memory import Memory
from verifiers.model import Change, Check, Files, Reach, Survey, Toolchain, TypeFault, counted
from verifiers.workspace import Workspace

_SILENCER = re.compile(
    rb"#\s*(?:type:\s*ignore|noqa|mypy:|pyright:\s*ignore)|@(?:\w+\.)?no_type_check"
    rb"|@ts-(?:ignore|nocheck|expect-error)|eslint-disable|//\s*nolint|(?:istanbul|[cv]8) ignore|node:coverage",
    re.IGNORECASE,
)
_MOST_SHOWN = 10


@dataclass(frozen=True)
class TypesTier:
    tools: Toolchain
    workspace: Workspace
    memory: Memory
    reach: Reach

    def check(self, change: Change, surveys: Sequence[Survey]) -> Check:
        if silencer := _new_silencer(change):
            return Check("types", "failed", f"The edit adds `{silencer}`. Fix the cause; do not silence it.")
        callers = {
            user
            for edit, survey in zip(change.edits, surveys, strict=True)
            if survey.changes_interface
            for user in self.reach.possible_users(edit.path, edit.name)
            if user.endswith(self.tools.suffixes)
        } - {*change.paths}
        paths = [*change.paths, *sorted(callers)]
        run = self.tools.check_types(change.after, paths, change.edits)
        if run.faults and (new := _new_faults(self.baseline(change.before, paths), run.faults, change)):
            lines = [f"{fault.path}:{fault.line}: {fault.message}" for fault in new[:_MOST_SHOWN]]
            more = [f"and {len(new) - _MOST_SHOWN} more"] * (len(new) > _MOST_SHOWN)
            return Check("types", "failed", "\n".join(lines + more))
        if run.blind_spot:
            return Check("types", "skipped", run.blind_spot)
        self._remember(change.after, paths, run.faults)
        remarks = [f"{run.checker}: no new errors"]
        remarks += [f"{counted(len(callers), 'calling file')} checked too"] * bool(callers)
        remarks += [f"{counted(len(run.faults), 'error')} from before the edit"] * bool(run.faults)
        return Check("types", "passed", "; ".join(remarks))

    def baseline(self, files: Files, paths: Sequence[str]) -> Sequence[TypeFault]:
        known = self.memory.recall(self._key(files))
        if known and set(paths) <= set(known["paths"]):
            return [TypeFault(*fault) for fault in known["faults"]]
        faults = self.tools.check_types(files, paths, ()).faults
        self._remember(files, paths, faults)
        return faults

    def _remember(self, files: Files, paths: Sequence[str], faults: Sequence[TypeFault]) -> None:
        self.memory.remember(self._key(files), {"paths": paths, "faults": [*map(astuple, faults)]})

    def _key(self, files: Files) -> object:
        return "types", self.tools.identity, self.workspace.fingerprint(files)


def _new_faults(old: Sequence[TypeFault], now: Sequence[TypeFault], change: Change) -> list[TypeFault]:
    """Lines move, so faults are matched by their words. Of equal ones, that on a changed line is the new one."""

    def words(fault: TypeFault) -> tuple[str, str]:
        return fault.path, re.sub(r"line \d+", "line", fault.message)

    changed = {path: changed_lines(change.before[path], change.after[path]) for path in change.paths}
    excused, new = Counter(map(words, old)), []
    for fault in sorted(now, key=lambda fault: fault.line in changed.get(fault.path, ())):
        excused[words(fault)] -= 1
        if excused[words(fault)] < 0:
            new.append(fault)
    return sorted(new, key=now.index)


def _new_silencer(change: Change) -> str:
    for path in {edit.path for edit in change.edits if not edit.may_silence}:
        old, new = (Counter(_SILENCER.findall(files[path])) for files in (change.before, change.after))
        for silencer in new - old:
            return bytes(silencer).decode()
    return ""
