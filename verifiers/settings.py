"""How the checks of one command are to run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

Tier = Literal["syntax", "types", "tests"]
SandboxMode = Literal["auto", "required", "off"]
TIERS: tuple[Tier, ...] = get_args(Tier)


@dataclass(frozen=True)
class FinderCommand:
    argv: Sequence[str]
    folder: str  # in which it was typed, counted from the project's root


def _random_seed() -> int:
    return int.from_bytes(os.urandom(3)) + 1  # 0 would switch randomisation off


@dataclass(frozen=True)
class CheckSettings:
    python: str
    last_tier: Tier = "tests"
    test_command: tuple[str, ...] = ()
    test_timeout: float | None = None
    test_budget: float = 0  # no limit
    format_command: tuple[str, ...] | None = None  # None leaves it to the project's own settings
    lint_command: tuple[str, ...] | None = None
    check_command: tuple[str, ...] = ()
    is_loose: bool = False  # the root is a folder such as the user's home, and no project
    preserve: bool = False
    finder: FinderCommand | None = None
    exclude: tuple[str, ...] = ()
    secrets: tuple[str, ...] = field(default=(), repr=False)
    # One for all runs of a command, so that old and new are comparable. A fixed one would always hide the same faults.
    hash_seed: int = field(default_factory=_random_seed, compare=False)

    def reaches(self, tier: Tier) -> bool:
        return TIERS.index(tier) <= TIERS.index(self.last_tier)
