"""The words of a request for an edit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from caveman_refactor.llm.tokens import estimate
from caveman_refactor.prompt.brief import Brief
from caveman_refactor.prompt.definitions import DefinitionFinder, excerpts_of, shown_with, with_secrets_back
from caveman_refactor.prompt.needs import MAY_ASK
from caveman_refactor.prompt.siblings import about_siblings
from indexer.index.testing import is_test, names_a_test
from indexer.source import Source, plain
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.report import Report, head_and_tail

SYSTEM = (
    "You edit one function. Reply with the whole new function in one code block, any new imports above it. "
    f"Change only what is asked; keep decorators, docstring and comments. {MAY_ASK}"
)
# A small model that is told to keep a docstring writes one where there was none.
_TERSE_SYSTEM = "You edit code. Reply with the whole new function. Change only what is asked."
_SYSTEM_FOR_ANY_TARGETS = (
    "You edit code. Reply with each definition that is asked for, whole, in one code block, any new imports above. "
    "Put a member inside its class. Change only what is asked; keep decorators, docstrings and comments."
)
_SPEAKS_OF_A_REFACTOR = re.compile(
    r"(?i)\b(re)?name\b|\bcall it\b|\bmove|\bbelongs\b|\bdelete|\b(dead|unused)\b|\brid of\b"
)
_OFFERS_REFACTORS = (
    "If all that it takes is one of these, reply only `DO: rename to NAME`, `DO: move to FILE` or `DO: delete`."
)


@dataclass(frozen=True)
class Prompt(Brief):
    failing: Report | None = None  # the tests that must come to pass
    examples: Sequence[str] = ()  # diffs of like changes
    may_reach_further: bool = False  # the reply may change what else it has read in full
    may_refactor: bool = False  # it may be one line that asks for a rename, a move or a delete

    @property
    def system(self) -> str:
        if self.is_terse:
            return _TERSE_SYSTEM if self.rewriting else _SYSTEM_FOR_ANY_TARGETS
        return SYSTEM if self.rewriting else f"{_SYSTEM_FOR_ANY_TARGETS} {MAY_ASK}"

    @property
    def rewriting(self) -> Target | None:
        target, *others = self.targets
        return target if target.kind == "function" and not target.is_new and not others else None

    @property
    def originals(self) -> Sequence[Target]:
        return [*self.targets, *self._neighbours]

    def parts(self, blocks: Sequence[str]) -> list[Part]:
        changed = list[Target]()
        if neighbours := self._neighbours:
            context = self.context
            finder = DefinitionFinder(context.command.codebase, context.read, context.lead, [self.targets, neighbours])
            for excerpt in excerpts_of(blocks, {target.path for target in (*self.targets, *neighbours)}):
                changed += finder.changed_in(excerpt)
        if not (further := [target for target in dict.fromkeys(changed) if self._is_apart(target)]):
            return [Part(target, blocks, self.shown) for target in self.targets]
        named = [t for t in self.targets if t.is_new or any(t.holds(other) or other.holds(t) for other in changed)]
        shown, blocks = shown_with(self.shown, further), tuple(with_secrets_back(block, further) for block in blocks)
        return [Part(target, blocks, shown) for target in (*named, *further)]

    @property
    def _neighbours(self) -> list[Target]:
        """What may change beside the targets. Tests change by rules of their own."""
        read = self.context.read_whole if self.may_reach_further and not self.is_terse else ()
        return [
            target for target in read if not (is_test(target.path) and names_a_test(target.path, target.short_name))
        ]

    def _is_apart(self, other: Target) -> bool:
        """Tell whether a definition is none of the targets, nor around or inside one."""
        return not any(t.address == other.address or t.holds(other) or other.holds(t) for t in self.targets)

    @property
    def _about_excerpts(self) -> str:
        if not self._neighbours:
            return super()._about_excerpts
        return "If the change needs it, send any of these but a test, whole, under the comment that names its file:"

    def attempt_in(self, blocks: Sequence[str]) -> str:
        """Return the last block that holds each target."""
        names = [target.short_name for target in self.targets]
        holding = (next((block for block in reversed(blocks) if f" {name}" in block), blocks[-1]) for name in names)
        return "\n".join(map(plain, dict.fromkeys(holding)))

    def _request(self) -> Iterator[str]:
        if self.examples:
            yield "Like findings were fixed so:\n" + self._block("\n".join(self.examples), "diff")
        yield from about_siblings(self.context)
        for target in self.targets:
            if not target.is_new:
                yield self._block(target.text) if self.rewriting else f"{target.address}\n{self._block(target.text)}"
        if self.failing:
            yield f"This test must pass:\n{head_and_tail(self.failing.detail)}"
        if self.may_refactor and not self.is_terse and _SPEAKS_OF_A_REFACTOR.search(self.instruction):
            yield _OFFERS_REFACTORS
        if self.rewriting:
            yield f"Rewrite {self.rewriting.short_name} to: {self.instruction}"
        else:
            orders = [f"write the new {t.address}" if t.is_new else f"rewrite {t.name}" for t in self.targets]
            yield f"The change: {self.instruction}\nFor that, {', and '.join(orders)}."

    @property
    def _wanted(self) -> str:
        return " and ".join(target.short_name for target in self.targets)


def whole_file_tokens(source: Source, instruction: str) -> int:
    """Estimate a first request with the whole file in place of the function and its context."""
    return estimate(f"{SYSTEM}\n{source.text}\n{instruction}")
