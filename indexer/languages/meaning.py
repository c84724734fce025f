"""What a file says, apart from its layout."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# gofmt curls the quotes of doc comments, and makes dashes of their bullets.
_WORD_OR_SYMBOL = re.compile(r"\w+|[^\x00-\x7f\s“”•]")


@dataclass(frozen=True)
class Meaning:
    code: Sequence[str]  # the syntax tree, without all that formatters and import sorters may change
    comments: Sequence[str]

    def is_kept_in(self, other: "Meaning") -> bool:
        """Tell whether the other is the same code. Comments may move, merge and gain headings, but lose no word."""
        return self.code == other.code and _words_in(self.comments) <= _words_in(other.comments)


def _words_in(comments: Iterable[str]) -> Counter[str]:
    return Counter(_WORD_OR_SYMBOL.findall(" ".join(comments)))
