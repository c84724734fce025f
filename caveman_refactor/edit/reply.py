"""Find the code in a model's reply."""

import re

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("zero").enable(["fence", "list", "blockquote"])
_TAG = "think|thinking|thought|thoughts|reasoning|reflection|scratchpad|seed:think"
_OPENS = re.compile(rf"\s*(?:<({_TAG})>|\[({_TAG})\]|<\|begin_of_thought\|>|◁think▷)", re.IGNORECASE)
_CLOSING = rf"</(?:{_TAG})>|\[/(?:{_TAG})\]|<\|end_of_thought\|>|◁/think▷"
_CLOSES = re.compile(_CLOSING, re.IGNORECASE)
# A closing tag within a line of code is that code's own.
_CLOSES_ALONE = re.compile(rf"^(?:{_CLOSING})|(?:{_CLOSING})(?=[ \t]*$|```)", re.IGNORECASE | re.MULTILINE)


def without_reasoning(text: str, original: str = "") -> str:
    """The opening tag is sometimes missing. `original` is the code that was sent, which may be about such tags."""
    is_about_tags = bool(_CLOSES.search(original))
    if not _OPENS.match(text) and not is_about_tags and (closing := _CLOSES_ALONE.search(text)):
        text = text[closing.end() :]
    while _OPENS.match(text):
        closing = _CLOSES_ALONE.search(text) or _CLOSES.search(text)
        text = text[closing.end() :] if closing else ""
    return text


def code_blocks(text: str) -> list[str]:
    """The fenced blocks, or the whole reply if it is bare code."""
    text = re.sub(r"\r\n?", "\n", text)
    if text.partition("```")[0].count('"""') % 2:  # the first fence is inside a docstring
        return [text]
    text = re.sub(r"\A([^`]*[^`\s])[ \t]*(```\w*\n)", r"\1\n\2", text)  # "Here it is: ```python"
    fences = [token for token in _MARKDOWN.parse(text) if token.type == "fence"]
    blocks = []
    for fence in fences:
        assert fence.map
        code = re.sub(r"(?<=[^`\s])```\s*\Z", "\n", fence.content)  # closed on the last line of code
        if code.count('"""') % 2:  # a fence inside a string closed the block early
            code = "\n".join(text.split("\n")[fence.map[0] + 1 :])
        blocks.append(code)
    return blocks or [text]
