"""The patch that shows an edit."""

import io
from difflib import diff_bytes, unified_diff

from indexer.source import Source


def patch(path: str, before: bytes, after: bytes) -> bytes:
    """A unified diff that `git apply` takes, byte for byte."""
    name = (f"{path}\t" if " " in path else path).encode()  # git's way to end a name with a space in it
    old, new = (io.BytesIO(data).readlines() for data in (before, after))
    lines = diff_bytes(unified_diff, old, new, b"a/" + name, b"b/" + name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def patch_text(before: Source, after: Source) -> str:
    encoding = before.encoding.removesuffix("-sig")  # the mark is part of the first line
    return patch(before.path, before.data, after.data).decode(encoding, "replace")
