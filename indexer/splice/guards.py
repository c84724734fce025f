"""What holds for a model's rewrite of a function in any language."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from indexer.model import UnusableCode
from indexer.source import ending_of, plain, split_lines

# With # for the start of a comment.
_ELISION = r"""^(?:pass\s*)?(?:\.\.\.|…)\s*(?:\#|$) | \#\s*[(\[<]?\s*(?:\.\.\.|…) | \#.*(?:
        \b(?:unchanged|omitted|elided|snip|truncated|as\ before|same\ as\ (?:above|original)|and\ so\ on)\b
      | \b(?:rest|remainder)\ of\b | \b(?:stays?|remains?)\ the\ same\b | \b(?:goes|go)\ here\b
      | \b(?:existing|original|remaining|previous|other)\ (?:\w+\ )?(?:code|logic|body|implementation|lines|steps)\b
    )"""


def refuse_elision(old: str, new: str, comment: tuple[str, ...]) -> None:
    """A remark such as "rest unchanged" is an elision if code is missing where it stands."""
    pattern = re.compile(_ELISION.replace(r"\#", f"(?:{'|'.join(map(re.escape, comment))})"), re.VERBOSE | re.I)
    old_lines, new_lines = ([line.strip() for line in split_lines(text) if line.strip()] for text in (old, new))
    for _, start, end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines, False).get_opcodes():
        written = new_lines[new_start:new_end]
        markers = [line for line in written if pattern.search(line) and line not in old_lines]
        lost = [line for line in old_lines[start:end] if line not in new_lines and not line.startswith(comment)]
        for marker in markers if lost else ():
            following = written[written.index(marker) + 1 :]
            if not marker.startswith(comment) or len(following) < len(lost):
                raise UnusableCode(f"The reply leaves out code, at `{marker}`. Write every line of the function.")


def asks_to_drop(decorator: str, instruction: str) -> bool:
    asked = instruction.lower()
    is_named = decorator.lower() in asked.replace(" ", "")
    return "decorat" in asked or bool(is_named and re.search(r"@|remov|drop|replac|instead|without|no longer", asked))


def asks_to_drop_docs(instruction: str) -> bool:
    return bool(re.search(r"(remov|drop|delet|strip|without).*doc", instruction, re.I))


def keep_form(old: str, new: str, newline: str, long_strings: Iterable[tuple[int, int]]) -> str:
    """Lines that the model left alone keep their own endings and trailing blanks; others get `newline`.

    `long_strings` are the first and last lines of those in `new`, where a trailing blank has a meaning.
    """
    old_lines, new_lines = split_lines(old), split_lines(new)
    in_strings = {number for first, last in long_strings for number in range(first - 1, last - 1)}
    result = [line.rstrip("\r\n") + newline for line in new_lines]
    matcher = SequenceMatcher(None, [*map(str.rstrip, old_lines)], [*map(str.rstrip, new_lines)], autojunk=False)
    for old_start, new_start, size in matcher.get_matching_blocks():
        for number, line in enumerate(old_lines[old_start : old_start + size], new_start):
            if number not in in_strings or plain(line) == plain(new_lines[number]):
                result[number] = line if ending_of(line) else line + newline
    return "".join(result).rstrip("\r\n") + ending_of(old)
