"""Find the code in a model's reply."""

import re

from markdown_it import MarkdownIt

_MARKDOWN = MarkdownIt("zero").enable(["fence", "list", "blockquote"])
# The opening tag is sometimes missing. A closing tag within a line of code is that code's own.
_REASONING = re.compile(
    r"\A\s*<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?(?:^</think(?:ing)?>|</think(?:ing)?>(?=[ \t]*$|```))",
    re.DOTALL | re.MULTILINE,
)


def without_reasoning(text: str, original: str = "") -> str:
    """`original` is the function that was sent, which may itself be about such tags."""
    if "</think" in original and not text.lstrip().startswith("<"):
        return text
    return _REASONING.sub("", text, count=1)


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
