"""Token counts without a tokenizer, and text cut to size."""

import re

# The pieces into which common tokenizers break code.
_PIECE = re.compile(r"[ ._(]?[A-Z]?[a-z]{1,10}|[ _]?[A-Z]{1,5}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n*|\n+| +(?= )|.")


def estimate(text: str) -> int:
    return len(_PIECE.findall(text))


def head_and_tail(text: str, most: int = 1600) -> str:
    """Cut the middle out of a long error. Its start names the check, and its end the cause."""
    if len(text) <= most:
        return text
    head, tail = text[: most // 2], text[-most // 2 :]
    return (head.rpartition("\n")[0] or head) + "\n[...]\n" + (tail.partition("\n")[2] or tail)
