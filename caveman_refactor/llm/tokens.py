"""Token counts without a tokenizer, and text cut to size."""

import re

# The pieces into which common tokenizers break code.
_PIECE = re.compile(r"[ ._(]?[A-Z]?[a-z]{1,10}|[ _]?[A-Z]{1,5}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n*|\n+| +(?= )|.")


def estimate(text: str) -> int:
    return len(_PIECE.findall(text))


def head_and_tail(text: str, most: int = 1600) -> str:
    """An error's start names the check and its end names the cause; the middle is least missed."""
    if len(text) <= most:
        return text
    head, tail = text[: most // 2], text[-most // 2 :]
    return f"{head.rpartition(chr(10))[0] or head}\n[...]\n{tail.partition(chr(10))[2] or tail}"
