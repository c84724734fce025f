"""The words of a request. Each round is one message that stands alone, with what is stable first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import indent

from caveman_refactor.edit.context import Briefing
from caveman_refactor.llm import Message
from caveman_refactor.tokens import estimate, head_and_tail
from indexer.model import Snippet
from indexer.source import Source, plain

SYSTEM = (
    "You edit one function. Reply with the whole new function in one code block, any new imports above it. "
    "Change only what is asked; keep decorators, docstring and comments."
)
_EARLIER_ERROR_CHARACTERS = 300


@dataclass(frozen=True)
class Failure:
    code: str  # empty if the reply held none that could be used
    reason: str


@dataclass(frozen=True)
class Prompt:
    briefing: Briefing
    instruction: str
    failing_test: str = ""

    def messages(self, failures: Sequence[Failure] = ()) -> tuple[Message, ...]:
        return Message("system", SYSTEM), Message("user", "\n\n".join(self._paragraphs(failures)))

    def _paragraphs(self, failures: Sequence[Failure]) -> Iterator[str]:
        if conventions := self.briefing.project.settings.conventions:
            yield f"House rules: {conventions}"
        if self.briefing.snippets:
            yield f"These exist already; do not repeat them:\n{self._block(listing(self.briefing.snippets))}"
        yield self._block(self.briefing.function.text)
        if self.failing_test:
            yield f"This test must pass:\n{head_and_tail(self.failing_test)}"
        yield self._task
        if earlier := [head_and_tail(failure.reason, _EARLIER_ERROR_CHARACTERS) for failure in failures[:-1]]:
            yield "Earlier attempts failed with:\n" + "\n".join(f"- {reason}" for reason in dict.fromkeys(earlier))
        for failure in failures[-1:]:
            attempt = (
                f"This attempt failed:\n{self._block(failure.code)}" if failure.code else "Your last reply failed."
            )
            yield f"{attempt}\n{head_and_tail(failure.reason)}"
            yield f"Write {self.briefing.function.short_name} again, without that fault."

    @property
    def _task(self) -> str:
        return f"Rewrite {self.briefing.function.short_name} to: {self.instruction}"

    def _block(self, code: str) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
        language = self.briefing.project.codebase.language(self.briefing.source.path)
        return f"{fence}{language.fence}\n{plain(code)}{fence}"


def size(messages: Sequence[Message]) -> int:
    return sum(estimate(message.content) for message in messages)


def whole_file_tokens(source: Source, instruction: str) -> int:
    """What a first request would cost with the file in place of the function and its context."""
    return estimate(f"{SYSTEM}\n{source.text}\n{instruction}")


def listing(snippets: Sequence[Snippet]) -> str:
    """Imports, constants, functions, then each class with its members; the function's own class comes last."""
    whole = {(snippet.path, snippet.name) for snippet in snippets if snippet.is_whole}
    members: dict[Snippet, list[Snippet]] = {}
    for snippet in snippets:
        if snippet.is_whole or snippet.kind == "import" or (snippet.path, snippet.name) not in whole:
            members.setdefault(snippet.owner or snippet, []).extend([snippet] if snippet.owner else [])
    order = {"import": 0, "constant": 1, "class": 3}
    classes = [snippet for snippet in members if snippet.kind == "class"]
    lines = []
    for top in sorted(members, key=lambda snippet: (order.get(snippet.kind, 2), snippet in classes[:1])):
        inside = sorted(members[top], key=lambda member: (member.kind != "attribute", member.line))
        lines.append(top.text + " ..." * (top.text.endswith((":", "{")) and not inside))
        lines += [indent(member.text, "    ") for member in inside]
        if top.text.endswith("{"):
            lines[-1] += "\n}" if inside else " }"
    return "\n".join(lines)
