"""Token counts without a tokenizer."""

import re

# The pieces into which common tokenizers break code.
_PIECE = re.compile(r"[ ._(]?[A-Z]?[a-z]{1,10}|[ _]?[A-Z]{1,5}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n*|\n+| +(?= )|.")


def estimate(text: str) -> int:
    return len(_PIECE.findall(text))
