"""What all requests have in common. Each round is one message that stands alone, with what is stable first."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from caveman_refactor.llm import Message, Request
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.prompt import elisions
from caveman_refactor.prompt.context import Context
from caveman_refactor.prompt.listing import excerpt, listing
from caveman_refactor.prompt.passages import Passage, blocks_with_passages
from caveman_refactor.prompt.reply import code_blocks, fence_for
from indexer.source import plain
from indexer.source.symbols import Shown, Snippet
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.report import head_and_tail

_SPEAKS_OF_DOCS = re.compile(r"doc|comment|example|explain|descri|mention|typo|spell|word|too long", re.IGNORECASE)
_SPEAKS_OF_HEAD = re.compile(
    r"@|decorat|a?sync|await|static|class ?method|propert|cach|memoi|context ?manager|export|receiver|private|public"
    r"|protected|overrid|abstract|generator|arrow|[gs]etter",
    re.IGNORECASE,
)
_EARLIER_ERROR_CHARACTERS = 300


@dataclass(frozen=True)
class Mistake:
    code: str  # empty if the reply held none that could be used
    reason: str
    order: str = ""  # what to do about it, if that is not the usual


@dataclass(frozen=True)
class Brief(ABC):
    context: Context
    instruction: str
    is_terse: bool = field(default=False, kw_only=True)  # for a small model
    allows_losses: bool = field(default=False, kw_only=True)  # to lose or change something, by --allow
    passages: Sequence[Passage] = field(default=(), kw_only=True)  # of files of text that the reply may rewrite
    is_open_ended: ClassVar[bool] = False  # the model chooses what to write, and may well decline

    @property
    @abstractmethod
    def system(self) -> str: ...

    @abstractmethod
    def parts(self, blocks: Sequence[str]) -> list[Part]:
        """Read the blocks of a reply as one or more parts. Raises UnusableCode."""

    @abstractmethod
    def _request(self) -> Iterator[str]: ...

    @property
    @abstractmethod
    def _wanted(self) -> str:
        """A few words for what the reply is to hold."""

    @property
    def targets(self) -> Sequence[Target]:
        return self.context.targets

    @property
    def code(self) -> str:
        return "".join(target.text for target in self.targets)

    @property
    def rewriting(self) -> Target | None:
        """The one function that the reply will be much like, if that is all that is asked for."""
        return None

    @property
    def originals(self) -> Sequence[Target]:
        """The definitions of which a reply may leave stretches out."""
        return ()

    @property
    def shown(self) -> Shown:
        names = [symbol.name for symbol in self.context.symbols if symbol.kind != "import"]
        listed = "\n".join(filter(None, [listing(self.context.snippets), *self._excerpts()]))
        text = self.context.command.redactor(listed, verbatim=self.code)
        return Shown(names, text, [target.name for target in self.targets])

    def blocks_in(self, reply: str) -> list[str]:
        fenced = list(blocks_with_passages(reply, self.passages, has_code_too=True)) if self.passages else []
        return fenced or code_blocks(reply)

    def attempt_in(self, blocks: Sequence[str]) -> str:
        """Return the code to show again when it has failed."""
        return "\n".join(map(plain, blocks))

    def messages(self, mistakes: Sequence[Mistake] = ()) -> tuple[Message, ...]:
        offer = elisions.offer(self.context.language.comment_marks[0], () if self.is_terse else self.originals)
        paragraphs = [*self._background(), *offer, *self._request(), *self._earlier_attempts(mistakes)]
        text = self.context.command.redactor("\n\n".join(paragraphs), verbatim=f"{self.code}\n{self.instruction}")
        return Message("system", self.system), Message("user", text)

    def request(self, mistakes: Sequence[Mistake], max_tokens: int) -> Request:
        said = "\n".join([self.instruction, *(mistake.reason for mistake in mistakes)])
        docs_can_stay = not (self.allows_losses or _SPEAKS_OF_DOCS.search(said))
        docs_are_in_body = self.context.language.traits.has_docs_in_body
        decorators = " ".join(re.findall(r"(?m)^\s*@.*", self.code))
        is_about_head = (
            self.allows_losses or _SPEAKS_OF_HEAD.search(said) or _words(self.instruction) & _words(decorators)
        )
        head_can_stay = not is_about_head and (docs_can_stay or docs_are_in_body)
        openings = (fence_for(self.code),)
        return Request(self.messages(mistakes), max_tokens, self.rewriting, openings, head_can_stay, docs_can_stay)

    def _background(self) -> Iterator[str]:
        context = self.context
        if context.language.fence == "python" and (version := context.command.python_version):
            yield f"Python {version}."
        if conventions := context.command.settings.conventions:
            yield f"House rules: {conventions}"
        if short_forms := listing(context.snippets):
            yield f"These exist already; do not repeat them:\n{self._block(short_forms)}"
        if excerpts := self._excerpts():
            yield "\n".join([self._about_excerpts, *map(self._block, excerpts)])
        yield from context.answers
        if not context.questions_left:
            yield "Ask for no more."

    @property
    def _about_excerpts(self) -> str:
        return "For reference:"

    def _excerpts(self) -> list[str]:
        """Lay out the definitions that are shown whole, file by file."""
        wholes = [snippet for snippet in self.context.snippets if snippet.is_whole]
        by_file: dict[str, list[Snippet]] = {}
        for snippet in wholes:
            if not any(other.line < snippet.line and other.holds(snippet.path, snippet.line) for other in wholes):
                by_file.setdefault(snippet.path, []).append(snippet)
        codebase, read = self.context.command.codebase, self.context.read
        return [excerpt(codebase, read(path), snippets) for path, snippets in by_file.items()]

    def _earlier_attempts(self, mistakes: Sequence[Mistake]) -> Iterator[str]:
        if earlier := [head_and_tail(mistake.reason, _EARLIER_ERROR_CHARACTERS) for mistake in mistakes[:-1]]:
            yield "Earlier attempts failed with:\n" + "\n".join(f"- {reason}" for reason in dict.fromkeys(earlier))
        if mistakes:
            last = mistakes[-1]
            attempt = f"This attempt failed:\n{self._block(last.code)}" if last.code else "Your last reply failed."
            yield f"{attempt}\n{head_and_tail(last.reason)}"
            yield last.order or f"Write {self._wanted} again, without that fault."

    def _block(self, code: str, language: str = "") -> str:
        fence = fence_for(code)
        return f"{fence}{language or self.context.language.fence}\n{plain(code)}{fence}"


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))


def size(messages: Sequence[Message]) -> int:
    return sum(estimate(message.content) for message in messages)
