"""What a check is, and what it is given."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol

from verifiers.candidate import Candidate
from verifiers.errors import NotApplicable
from verifiers.lint.style import StyleTools
from verifiers.report import Report, Verdict
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace
from verifiers.settings import CheckSettings, Tier
from verifiers.testing.reach import Reach
from verifiers.testing.suite import Suite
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
    on_activity: Callable[[str], None]
    is_decided: Callable[[], bool]  # whether a check on another thread has failed the candidate
    _suites: dict[Toolchain, Suite] = field(default_factory=dict)

    @property
    def suffixes(self) -> tuple[str, ...]:
        """The suffixes of all source files."""
        return tuple(suffix for tools in self.toolchains for suffix in tools.suffixes)

    def tools_for(self, path: str) -> Toolchain:
        for tools in self.toolchains:
            if path.endswith(tools.suffixes):
                return tools
        raise NotApplicable(f"{path} is not source code")

    def suite(self, tools: Toolchain) -> Suite:
        if self.settings.is_loose:
            raise NotApplicable(
                f"a script in {self.workspace.project} has no project; run caveman in a project's folder"
            )
        if tools not in self._suites:
            self._suites[tools] = Suite(tools, self.cache, self.reach, self.on_activity, self.is_decided)
        return self._suites[tools]


class Checker(Protocol):
    """One kind of check.

    To add one, subclass this in a file beside syntax.py, the shortest model, and list the class in `CHECKERS` in
    verifier.py. Its report reaches the model, the terminal and the JSON with no further code. It works in the copy,
    and asks `tools` for whatever depends on the language.
    """

    name: str
    activity: str  # shown while it runs
    tier: Tier  # a `verify` setting below this skips it
    context: CheckContext

    def __init__(self, context: CheckContext) -> None:
        self.context = context

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        """Tell whether the result is to mention this check at all."""
        return True

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        """Judge a candidate that has failed no earlier check. Raises Unavailable, which makes it `skipped`."""

    def remedy(self, tools: Toolchain) -> str:
        """Say what to do if the check is unavailable. With a remedy the change is held; without, it may land."""
        return ""
