"""What a reply may do only with the user's permission."""

from dataclasses import dataclass
from typing import Literal

AllowKind = Literal["decorators", "docstring", "members", "modifiers", "suppressions"]


@dataclass(frozen=True)
class Permits:
    kinds: frozenset[AllowKind] = frozenset()
    names: frozenset[str] = frozenset()  # single decorators, members or modifiers, in lower case

    def allow(self, kind: AllowKind, name: str = "") -> bool:
        return kind in self.kinds or name.lower() in self.names
