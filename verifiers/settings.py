"""How the checks of one command are to run."""

from dataclasses import dataclass, field
from typing import Literal, get_args

Tier = Literal["syntax", "types", "tests"]
TIERS: tuple[Tier, ...] = get_args(Tier)


@dataclass(frozen=True)
class CheckSettings:
    python: str
    last_tier: Tier = "tests"
    required_tests: tuple[str, ...] = ()
    test_command: tuple[str, ...] = ()
    test_timeout: float | None = None
    preserve: bool = False
    exclude: tuple[str, ...] = ()
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def reaches(self, tier: Tier) -> bool:
        return TIERS.index(tier) <= TIERS.index(self.last_tier)
