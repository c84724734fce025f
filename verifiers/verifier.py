"""The tiers in order, stopping at the first failure, and the one table of toolchains."""

import errno
import shutil
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import get_args

from verifiers.checks.tests import TestsTier
from verifiers.checks.types import TypesTier
from verifiers.memory import Memory
from verifiers.model import (
    Change,
    Check,
    Coverage,
    DoesNotCompile,
    Files,
    Options,
    Reach,
    Tier,
    Toolchain,
    Unavailable,
    Verdict,
)
from verifiers.runner import Processes
from verifiers.toolchains.go import GoTools
from verifiers.toolchains.javascript import ScriptTools
from verifiers.toolchains.python import PythonTools
from verifiers.workspace import Workspace

TIERS: tuple[Tier, ...] = get_args(Tier)
_NEARLY_FULL_BYTES = 200_000


def toolchains(workspace: Workspace, processes: Processes, watched: Collection[str] = ()) -> list[Toolchain]:
    return [
        PythonTools(workspace, processes),
        ScriptTools(workspace, processes, watched),
        GoTools(workspace, processes),
    ]


@dataclass(frozen=True)
class Verifier:
    """Checks changes to the `watched` files. It serves one thread at a time, except for `stop`."""

    workspace: Workspace
    memory: Memory
    reach: Reach
    watched: frozenset[str]
    on_step: Callable[[str], None]
    _tests_tiers: dict[frozenset[str], TestsTier] = field(default_factory=dict)

    @cached_property
    def processes(self) -> Processes:
        return Processes(self.workspace.options.secrets)

    @cached_property
    def toolchains(self) -> list[Toolchain]:
        return toolchains(self.workspace, self.processes, self.watched)

    def tools_for(self, path: str) -> Toolchain:
        if tools := next((tools for tools in self.toolchains if path.endswith(tools.suffixes)), None):
            return tools
        raise Unavailable(f"{path} is not source code")

    def stop(self) -> None:
        self.processes.stopped = True

    def look(self) -> Collection[str]:
        """Take in the project as it is now. Returns the source files that changed since the last look."""
        suffixes = tuple(suffix for tools in self.toolchains for suffix in tools.suffixes)
        needs_a_copy = self._runs("types") or self.workspace.options.preserve
        return [path for path in self.workspace.look() if path.endswith(suffixes)] if needs_a_copy else ()

    def prepare(self, files: Files) -> None:
        """Take the baselines, best while the model writes. What cannot be had shows later, as `skipped`."""
        for tools in self.toolchains if self._runs("types") else ():
            if paths := sorted(path for path in self.watched if path.endswith(tools.suffixes)):
                with suppress(Unavailable):
                    self._types(tools).baseline(files, paths)
                with suppress(Unavailable):
                    if self._runs("tests"):
                        self._tests(tools).baseline(files)

    def required_failure(self, files: Files) -> str:
        """Raises NoSuchTest or Unavailable."""
        return self._tests(self.tools_for(min(self.watched))).required_failure(files)

    def verify(self, change: Change) -> Verdict:
        """All edits of one change are in one language."""
        checks, tested = list[Check](), Verdict((), tuple(Coverage() for _ in change.edits))
        for tier in (*TIERS, *["behaviour"] * self.workspace.options.preserve):
            try:
                if any(check.outcome == "failed" for check in checks):
                    raise Unavailable("an earlier check failed")
                if tier in TIERS and not self._runs(tier):
                    raise Unavailable(f"--verify {self.workspace.options.last_tier} leaves it out")
                tools = self.tools_for(change.paths[0])
                self.on_step(tier)
                if tier == "syntax":
                    checks.append(Check(tier, "passed", tools.compile(change)))
                    surveys = tools.survey(change)
                    tested = Verdict((), tuple(Coverage("untested", (*sorted(s.lines),)) for s in surveys))
                elif tier == "types":
                    checks.append(self._types(tools).check(change, tools.survey(change)))
                elif tier == "tests":
                    tested = self._tests(tools, change.paths).check(change, tools.survey(change))
                    checks += tested.checks
                else:
                    checks.append(self._behaviour(tools, change, tested))
            except DoesNotCompile as error:
                checks.append(Check(tier, "failed", str(error)))
            except Unavailable as error:
                checks.append(Check(tier, "skipped", str(error)))
        if shutil.disk_usage(self.workspace.home).free < _NEARLY_FULL_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")  # the checks could not have been trusted
        return Verdict(tuple(checks), tested.coverage, tested.still_failing)

    def _behaviour(self, tools: Toolchain, change: Change, tested: Verdict) -> Check:
        from verifiers.toolchains.python.behaviour import compare

        assert isinstance(tools, PythonTools), "other languages are turned away before any request"
        [survey], related = tools.survey(change), frozenset[str]()
        if tested.coverage[0].evidence != "untested":
            with suppress(Unavailable):
                related = self._tests(tools).baseline(change.before).related([survey.entry])
        return compare(tools, change, survey.entry, related)

    def _runs(self, tier: str) -> bool:
        return TIERS.index(tier) <= TIERS.index(self.workspace.options.last_tier)

    def _types(self, tools: Toolchain) -> TypesTier:
        return TypesTier(tools, self.workspace, self.memory, self.reach)

    def _tests(self, tools: Toolchain, more: Collection[str] = ()) -> TestsTier:
        watched = frozenset(path for path in self.watched.union(more) if path.endswith(tools.suffixes))
        tier = TestsTier(tools, self.workspace, self.memory, self.reach, self.workspace.options, watched)
        return self._tests_tiers.setdefault(watched, tier)


def open_verifier(
    root: Path, state: Path, options: Options, reach: Reach, watched: Collection[str], on_step: Callable[[str], None]
) -> Verifier:
    workspace = Workspace.claim(root, state, options)
    return Verifier(workspace, Memory(state / "baselines"), reach, frozenset(watched), on_step)
