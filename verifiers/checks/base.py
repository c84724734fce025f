"""What a check is, and what it is given."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.errors import NotApplicable
from verifiers.lint.style import StyleTools
from verifiers.report import Report, Verdict
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace
from verifiers.settings import CheckSettings, Tier
from verifiers.testing.reach import Reach
from verifiers.toolchains.base import Toolchain


@dataclass(frozen=True)
class CheckContext:
    """What the checkers of one command share."""

    settings: CheckSettings
    workspace: Workspace
    toolchains: Collection[Toolchain]
    style_tools: StyleTools
    runner: Runner
    cache: Cache
    reach: Reach
    watched: frozenset[str]  # the files that the command may change
    on_activity: Callable[[str], None]

    @property
    def suffixes(self) -> tuple[str, ...]:
        """Of all source files."""
        return tuple(suffix for tools in self.toolchains for suffix in tools.suffixes)

    def tools_for(self, path: str) -> Toolchain:
        for tools in self.toolchains:
            if path.endswith(tools.suffixes):
                return tools
        raise NotApplicable(f"{path} is not source code")

    def watched_by(self, tools: Toolchain) -> list[str]:
        return sorted(path for path in self.watched if path.endswith(tools.suffixes))


class Checker(Protocol):
    """It is made from a Bench. `prepare` and `check` raise Unavailable if they cannot run."""

    name: str
    activity: str  # shown while it runs
    tier: Tier  # a `verify` setting below this skips it

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        """If not, the result does not mention it."""
        return True

    def prepare(self, tools: Toolchain, files: Files) -> None:
        """Look at the old code, while the model writes."""

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report: ...

    def remedy(self, tools: Toolchain) -> str:
        """Say what to do if it is Unavailable. With a remedy that is a gap; without, it is only named."""
        return ""
