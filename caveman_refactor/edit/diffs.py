"""How much an edit changes, and the patch that shows it."""

import io
from difflib import SequenceMatcher, diff_bytes, unified_diff

from indexer.model import Splice
from indexer.source import Source, split_lines


def diff_ratio(splice: Splice) -> float:
    """Guards can be added to a short function, but losing over half of any function scores over a half."""
    if not (old := _bare_lines(splice.old.text)):
        return 0.0  # a new file takes nothing away
    new = _bare_lines("".join(helper.new for helper in splice.helpers) + splice.new.text)
    kept = sum(block.size for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks())
    removed, added = len(old) - kept, len(new) - kept
    return max(removed / len(old), (removed + added) / (len(old) + len(new)))


def patch(path: str, before: bytes, after: bytes) -> bytes:
    """A unified diff that `git apply` takes, byte for byte."""
    name = path.encode() + b"\t" * (" " in path)
    old, new = (io.BytesIO(data).readlines() for data in (before, after))
    lines = diff_bytes(unified_diff, old, new, b"a/" + name, b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def patch_text(before: Source, after: Source) -> str:
    encoding = before.encoding.removesuffix("-sig")  # the mark is part of the first line
    return patch(before.path, before.data, after.data).decode(encoding, "replace")


def _bare_lines(text: str) -> list[str]:
    return [line.strip() for line in split_lines(text) if line.strip()]
