"""The words of a request. Each round is one message that stands alone, with what is stable first."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import indent

from caveman_refactor.edit.context import Context
from caveman_refactor.llm import Message
from caveman_refactor.tokens import estimate, head_and_tail
from indexer.source import Source, plain
from indexer.symbols import Shown, Snippet
from indexer.target import Target

SYSTEM = (
    "You edit one function. Reply with the whole new function in one code block, any new imports above it. "
    "Change only what is asked; keep decorators, docstring and comments."
)
_SYSTEM_FOR_ANY_TARGETS = (
    "You edit code. Reply with each definition that is asked for, whole, in one code block, any new imports above. "
    "Put a member inside `class Name:`. Change only what is asked; keep decorators, docstrings and comments."
)
_EARLIER_ERROR_CHARACTERS = 300


@dataclass(frozen=True)
class Mistake:
    code: str  # empty if the reply held none that could be used
    reason: str


@dataclass(frozen=True)
class Prompt:
    context: Context
    instruction: str
    failing_test: str = ""

    @property
    def targets(self) -> Sequence[Target]:
        return self.context.targets

    @property
    def code(self) -> str:
        return "".join(target.text for target in self.targets)

    @property
    def rewriting(self) -> Target | None:
        """The one function that the reply will be much like, if that is all that is asked for."""
        target, *others = self.targets
        return target if target.kind == "function" and not target.is_new and not others else None

    @property
    def shown(self) -> Shown:
        names = [symbol.name for symbol in self.context.symbols if symbol.kind != "import"]
        return Shown(names, listing(self.context.snippets), [target.name for target in self.targets])

    def messages(self, mistakes: Sequence[Mistake] = ()) -> tuple[Message, ...]:
        system = SYSTEM if self.rewriting else _SYSTEM_FOR_ANY_TARGETS
        return Message("system", system), Message("user", "\n\n".join(self._paragraphs(mistakes)))

    def _paragraphs(self, mistakes: Sequence[Mistake]) -> Iterator[str]:
        if self.targets[0].path.endswith(".py") and (version := self.context.project.python_version):
            yield f"Python {version}."
        if conventions := self.context.project.settings.conventions:
            yield f"House rules: {conventions}"
        if self.context.snippets:
            yield f"These exist already; do not repeat them:\n{self._block(listing(self.context.snippets))}"
        for target in self.targets:
            if not target.is_new:
                yield self._block(target.text) if self.rewriting else f"{target.address}\n{self._block(target.text)}"
        if self.failing_test:
            yield f"This test must pass:\n{head_and_tail(self.failing_test)}"
        yield self._task
        if earlier := [head_and_tail(mistake.reason, _EARLIER_ERROR_CHARACTERS) for mistake in mistakes[:-1]]:
            yield "Earlier attempts failed with:\n" + "\n".join(f"- {reason}" for reason in dict.fromkeys(earlier))
        if mistakes:
            last = mistakes[-1]
            attempt = f"This attempt failed:\n{self._block(last.code)}" if last.code else "Your last reply failed."
            yield f"{attempt}\n{head_and_tail(last.reason)}"
            yield f"Write {' and '.join(target.short_name for target in self.targets)} again, without that fault."

    @property
    def _task(self) -> str:
        if self.rewriting:
            return f"Rewrite {self.rewriting.short_name} to: {self.instruction}"
        orders = [f"write the new {t.address}" if t.is_new else f"rewrite {t.name}" for t in self.targets]
        return f"The change: {self.instruction}\nFor that, {', and '.join(orders)}."

    def _block(self, code: str) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", code))])
        return f"{fence}{self.context.language.fence}\n{plain(code)}{fence}"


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
            inside = members.setdefault(snippet.owner or snippet, [])
            if snippet.owner:
                inside.append(snippet)
    order = {"import": 0, "constant": 1, "class": 3}
    classes = [snippet for snippet in members if snippet.kind == "class"]
    lines = []
    for top in sorted(members, key=lambda snippet: (order.get(snippet.kind, 2), snippet in classes[:1])):
        inside = sorted(members[top], key=lambda member: (member.kind != "attribute", member.line))
        lines.append(f"{top.text} ..." if top.text.endswith((":", "{")) and not inside else top.text)
        lines += [indent(member.text, "    ") for member in inside]
        if top.text.endswith("{"):
            lines[-1] += "\n}" if inside else " }"
    return "\n".join(lines)
