"""The words of the two requests of a fix with no target: for a test that shows the fault, and for the fix."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from caveman_refactor.prompt.brief import Brief
from caveman_refactor.prompt.definitions import DefinitionFinder, Excerpt, excerpts_of, refuse_new_files
from caveman_refactor.prompt.listing import signatures
from caveman_refactor.prompt.needs import MAY_ASK
from caveman_refactor.tasks.proof.briefs import NewTests
from caveman_refactor.tasks.repair.witness import Witness, only_add_to_tests
from indexer.errors import NothingOffered
from indexer.source.symbols import Symbol
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.report import Diagnostic, head_and_tail

_REPRODUCES = (
    "You reproduce a bug report. Reply with one or two short new tests in one code block, any new imports above. "
    "They must fail today as the report says, and pass once it is fixed. Run the code; do not mock it. Assert only "
    "what the report settles. If it leaves a choice open, say in one line what you assumed. If it is not about this "
    f"code, say why and send no code. {MAY_ASK}"
)
_FIXES = (
    "You fix a bug at its cause, in general, and never for a test's values alone. Reply with only the definitions "
    "that change, each whole, in a code block that starts with the comment naming their file, any new imports "
    "first. Put a member inside its class. Keep decorators, docstrings and comments. Say in one line what you assumed "
    f"or left undone, if anything. To decline, say why and send no code. {MAY_ASK}"
)
_FIXES_TERSELY = "You fix a bug. Reply with only the whole function that must change."
_MOST_OF_A_FAILURE, _MOST_OF_ANOTHER = 1100, 200


@dataclass(frozen=True, kw_only=True)
class Reproduction(NewTests):
    """A request for tests that show a reported fault. It has no bodies, so they follow the report and not the code."""

    report: str
    listed: Sequence[Symbol]
    is_open_ended = True

    @property
    def system(self) -> str:
        return super().system if self.is_terse else _REPRODUCES

    def parts(self, blocks: Sequence[str]) -> list[Part]:
        finder = DefinitionFinder(self.context.command.codebase, self.read, self.context.lead, ())
        excerpts = excerpts_of(blocks, self.context.command.index.paths())
        tests = [excerpt for excerpt in excerpts if finder.holds_a_test(excerpt)]
        return super().parts([self._labelled(excerpt) for excerpt in tests or excerpts])

    def _labelled(self, excerpt: Excerpt) -> str:
        return (
            f"{self.context.language.comment_marks[0]} {excerpt.path}\n{excerpt.code}" if excerpt.path else excerpt.code
        )

    def _request(self) -> Iterator[str]:
        yield f"Code that may be involved:\n{signatures(self.context.command.codebase, self.listed)}"
        yield from self._place()
        yield f"The report:\n{self._block(self.report, 'text')}"
        yield "Write a test that fails today, as the report says."


@dataclass(frozen=True, kw_only=True)
class Mending(Brief):
    """A request for the fix. The best suspects are among the context's snippets, and the next are `listed`."""

    report: str
    listed: Sequence[Symbol]
    others: Sequence[Target]  # that a reply may change unread, as they are listed or a failing test ran them
    failures: Sequence[Diagnostic]
    failures_alike: Sequence[Diagnostic] = ()
    witness: Witness | None = None
    reproduction: Reproduction | None = None  # that reads a corrected witness
    is_open_ended = True

    @property
    def system(self) -> str:
        return _FIXES_TERSELY if self.is_terse else _FIXES

    @property
    def originals(self) -> Sequence[Target]:
        return self.context.read_whole

    def parts(self, blocks: Sequence[str]) -> list[Part]:
        """Return the definitions that change or, if the reply corrects the witness, its new tests."""
        context = self.context
        codebase, excerpts = context.command.codebase, excerpts_of(blocks, context.command.index.paths())
        if self.witness and self.reproduction:
            with suppress(NothingOffered):
                tests = self.reproduction.parts(blocks)
                if not self.witness.repeats(Witness.of(codebase, self.reproduction.read, tests)):
                    return tests
        refuse_new_files(excerpts)
        finder = DefinitionFinder(codebase, context.read, context.lead, [context.read_whole, self.others])
        if only_add_to_tests(parts := finder.parts(excerpts, self.shown)):
            raise NothingOffered("The reply changes none of the definitions that were shown.")
        return parts

    def _request(self) -> Iterator[str]:
        if self.listed and not self.is_terse:
            listing = signatures(self.context.command.codebase, self.listed)
            yield f"Other suspects, to read before you change them:\n{listing}"
        if self.report:
            yield f"The report:\n{self._block(self.report, 'text')}"
        if self.witness:
            yield "This test was written from it:\n" + self._block("\n\n".join(self.witness.texts))
        if self.failures:
            first, *others = self.failures
            yield "\n".join([head_and_tail(str(first), _MOST_OF_A_FAILURE), *map(_in_short, others[:3])])
        if self.failures_alike:
            yield "\n".join(["These may have the same cause:", *map(_in_short, self.failures_alike[:3])])
        if self.witness and not self.is_terse:
            yield "Fix the code. But if the test is itself mistaken, and does not fail as reported, send it corrected."
        else:
            yield "Fix the code. The tests may not change."

    @property
    def _about_excerpts(self) -> str:
        return "The likeliest suspects:"

    @property
    def _wanted(self) -> str:
        return "the fix"


def _in_short(failure: Diagnostic) -> str:
    return f"{failure.test} failed: {failure.message}"[: len(failure.test) + _MOST_OF_ANOTHER]
