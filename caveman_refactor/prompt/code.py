"""The words of a request for an edit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from caveman_refactor.llm.tokens import estimate
from caveman_refactor.prompt.brief import MAY_ASK, Brief
from caveman_refactor.prompt.siblings import about_siblings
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


@dataclass(frozen=True)
class Prompt(Brief):
    failing: Report | None = None  # the tests that must come to pass
    examples: Sequence[str] = ()  # diffs of like changes

    @property
    def system(self) -> str:
        if self.is_terse:
            return _TERSE_SYSTEM if self.rewriting else _SYSTEM_FOR_ANY_TARGETS
        return SYSTEM if self.rewriting else f"{_SYSTEM_FOR_ANY_TARGETS} {MAY_ASK}"

    @property
    def rewriting(self) -> Target | None:
        target, *others = self.targets
        return target if target.kind == "function" and not target.is_new and not others else None

    def parts(self, blocks: Sequence[str]) -> list[Part]:
        return [Part(target, blocks, self.shown) for target in self.targets]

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
