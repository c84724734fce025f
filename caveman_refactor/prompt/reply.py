"""Find the code in a model's reply."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from caveman_refactor.llm import FENCE

_MARKDOWN = MarkdownIt("zero").enable(["fence", "list", "blockquote"])
_TAG = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|seed:think"
_OPENS = re.compile(rf"\s*(?:<({_TAG})>|\[({_TAG})\]|<\|begin_of_thought\|>|◁think▷)", re.IGNORECASE)
_CLOSING = rf"</(?:{_TAG})>|\[/(?:{_TAG})\]|<\|end_of_thought\|>|◁/think▷"
_CLOSES = re.compile(_CLOSING, re.IGNORECASE)
# A closing tag within a line of code is that code's own.
_CLOSES_ALONE = re.compile(rf"^(?:{_CLOSING})|(?:{_CLOSING})(?=[ \t]*$|```)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Fence:
    """A fenced block, with the words that lead into it."""

    heading: str
    markup: str
    code: str


def fence_for(code: str) -> str:
    """Return a fence that is longer than any within the code."""
    return max([FENCE, *(f"{run}`" for run in re.findall("`{3,}", code))], key=len)


def fences_in(text: str) -> list[Fence]:
    lines, fences = re.split(r"\r\n?|\n", text), []
    for token in _MARKDOWN.parse(text):
        if token.type == "fence" and token.map:
            above = next(filter(str.strip, reversed(lines[: token.map[0]])), "")
            fences.append(Fence(f"{above} {token.info}", token.markup, token.content))
    return fences


def without_reasoning(text: str, original: str = "") -> str:
    """Strip reasoning, even if its opening tag is missing. `original`, the code sent, may be about such tags."""
    is_about_tags = bool(_CLOSES.search(original))
    if not _OPENS.match(text) and not is_about_tags and (closing := _CLOSES_ALONE.search(text)):
        text = text[closing.end() :]
    while _OPENS.match(text):
        closing = _CLOSES_ALONE.search(text) or _CLOSES.search(text)
        text = text[closing.end() :] if closing else ""
    return text


def code_blocks(text: str) -> list[str]:
    """Return the fenced blocks, or the whole reply if it is bare code."""
    text = re.sub(r"\r\n?", "\n", text)
    if "```" in text and _is_in_a_string(text.partition("```")[0]):  # the first fence is inside a docstring
        return [text]
    text = re.sub(r"\A([^`]*[^`\s])[ \t]*(```\w*\n)", r"\1\n\2", text)  # "Here it is: ```python"
    return _fenced(text) or [text]


def prose_in(text: str) -> str:
    """Return the words outside the fenced blocks, without any line that only leads into one."""
    if code_blocks(text) == [text] or "```" not in text:
        return ""
    before, after = text.partition("```")[0], text.rpartition("```")[2] if text.count("```") > 1 else ""
    return re.sub(r"[^.!?\n]*:\s*\Z", "", before) + after


def _fenced(text: str) -> list[str]:
    blocks: list[str] = []
    lines = text.split("\n")
    for fence in (token for token in _MARKDOWN.parse(text) if token.type == "fence"):
        assert fence.map
        code = re.sub(r"(?<=[^`\s])```\s*\Z", "\n", fence.content)  # closed on the last line of code
        if _is_in_a_string(code):  # a fence inside a string closed the block early
            first = fence.map[0] + 1
            closings = (n for n in range(first, len(lines)) if lines[n].strip() == fence.markup)
            ends = [n for n in closings if not _is_in_a_string("\n".join(lines[first:n]))]
            if ends:
                return [*blocks, "\n".join(lines[first : ends[0]]), *_fenced("\n".join(lines[ends[0] + 1 :]))]
        blocks.append(code)
    return blocks


def _is_in_a_string(code: str) -> bool:
    return code.count('"""') % 2 == 1
