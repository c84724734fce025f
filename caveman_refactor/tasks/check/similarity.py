"""Git records no renames, so what has moved is known by its similarity."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

Key = TypeVar("Key")

_LEAST_SHARED = 0.6


def origins(new: Mapping[Key, str], gone: Mapping[Key, str]) -> dict[Key, Key]:
    """Pair new texts with the most alike of those that are gone. None is taken twice."""
    words = {key: Counter(re.findall(r"\w+", text)) for key, text in (*new.items(), *gone.items())}

    def share(pair: tuple[Key, Key]) -> float:
        one, other = (words[key] for key in pair)
        return (one & other).total() / max(one.total(), other.total(), 1)

    found: dict[Key, Key] = {}
    alike = (pair for pair in ((one, other) for one in new for other in gone) if share(pair) >= _LEAST_SHARED)
    for one, other in sorted(alike, key=share, reverse=True):
        if one not in found and other not in found.values():
            found[one] = other
    return found
