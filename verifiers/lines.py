"""Which lines an edit wrote."""

from difflib import SequenceMatcher


def changed_lines(before: bytes, after: bytes) -> frozenset[int]:
    """Numbered as in `after`. A line that moved to another depth counts: it now runs on other terms."""
    old, new = before.splitlines(), after.splitlines()
    same = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    while len(old) > same < len(new) and old[-1] == new[-1]:
        old.pop(), new.pop()
    blocks = SequenceMatcher(None, old[same:], new[same:], autojunk=False).get_opcodes()
    return frozenset(same + n + 1 for tag, _, _, start, end in blocks if tag != "equal" for n in range(start, end))
