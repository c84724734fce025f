"""Which lines an edit wrote, and which it took away."""

from difflib import SequenceMatcher
from functools import lru_cache


def changed_lines(before: bytes, after: bytes) -> frozenset[int]:
    """Numbered as in `after`. A line that moved to another depth counts: it now runs on other terms."""
    return frozenset(line for _, new in _hunks(before, after) for line in new)


def deleted_lines(before: bytes, after: bytes) -> frozenset[int]:
    """Numbered as in `before`: those of each stretch that has less code in its place."""
    old_lines, new_lines = before.splitlines(), after.splitlines()

    def code(lines: list[bytes], numbers: range) -> int:
        return sum(not lines[n - 1].strip().startswith((b"#", b"//")) and bool(lines[n - 1].strip()) for n in numbers)

    shrunk = (old for old, new in _hunks(before, after) if code(old_lines, old) > code(new_lines, new))
    return frozenset(line for old in shrunk for line in old)


@lru_cache(64)
def _hunks(before: bytes, after: bytes) -> list[tuple[range, range]]:
    old, new = before.splitlines(), after.splitlines()
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    while len(old) > same < len(new) and old[-1] == new[-1]:
        old.pop(), new.pop()
    blocks, first = SequenceMatcher(None, old[same:], new[same:], autojunk=False).get_opcodes(), same + 1
    return [(range(first + a, first + b), range(first + c, first + d)) for tag, a, b, c, d in blocks if tag != "equal"]
