"""The words of the requests for tests, and what their replies may offer."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from caveman_refactor.llm import FENCE, Request
from caveman_refactor.prompt.brief import Brief, Mistake
from caveman_refactor.prompt.needs import MAY_ASK
from caveman_refactor.prompt.passages import code_in, text_parts
from caveman_refactor.tasks.proof.holders import SETS_UP
from caveman_refactor.tasks.proof.location import TestLocation, callers_in_file
from caveman_refactor.tasks.proof.offers import as_parts, is_within, names_in, offered
from indexer.codebase import Codebase, family_of
from indexer.errors import NothingOffered, UnusableCode
from indexer.index.testing import is_a_test, is_test, without_doctests
from indexer.source import Source, plain
from indexer.source.secrets import without_secrets
from indexer.source.target import Target
from indexer.splice.parts import Part
from verifiers.report import Mutant, head_and_tail

WRITES_TESTS = (
    "You write tests. Reply with one to three small new tests in one code block, any new imports above them. "
    f"Test behaviour by running the code; do not mock it or read its source. {MAY_ASK}"
)
UPDATES_TESTS = (
    "You update tests after a change of behaviour. Reply with each test that must change, whole, in one code block. "
    "Change only what it expects; never delete or skip a test, or drop an assertion."
)
_WRITES_TESTS_TERSELY = "You write short tests."
SYSTEMS_FOR_TESTS = (WRITES_TESTS, _WRITES_TESTS_TERSELY, UPDATES_TESTS)
_MOST_IMPORT_CHARACTERS, _MOST_EXAMPLE_CHARACTERS = 700, 1200
_NAMES_A_FILE = re.compile(r"\s*(?:#|//) *([\w./-]+\.\w+)[ \t]*\n")


@dataclass(frozen=True, kw_only=True)
class NewTests(Brief):
    """A request for tests. It shows the old code and the instruction but not the edit, to get a second opinion."""

    location: TestLocation
    read: Callable[[str], Source]
    framework: str = ""  # if there is no example to show it
    pins: bool = False  # today's behaviour is to stay
    may_rewrite: bool = False

    @property
    def system(self) -> str:
        return _WRITES_TESTS_TERSELY if self.is_terse else WRITES_TESTS

    def request(self, mistakes: Sequence[Mistake], max_tokens: int) -> Request:
        example, request = self.location.example, super().request(mistakes, max_tokens)
        follows_a_class = bool(example.owner) if example else self.framework != "pytest"
        in_a_class = self.context.language.traits.has_test_classes and follows_a_class
        return replace(request, openings=(FENCE,), tests_file=self.location.path, tests_need_a_class=in_a_class)

    def parts(self, blocks: Sequence[str]) -> list[Part]:
        codebase, parts, taken = self.context.command.codebase, list[Part](), list[Target]()
        for path in dict.fromkeys(map(self._file_for, blocks)):
            source, own = self.read(path), [block for block in blocks if self._file_for(block) == path]
            own = [_NAMES_A_FILE.sub("", block, count=1) if _NAMES_A_FILE.match(block) else block for block in own]
            place = self.location if path == self.location.path else TestLocation(path, None)
            targets = offered(codebase, source, own, place.group)
            taken += [target for target in targets if not target.is_new]
            wanted = [target for target in targets if target.is_new or self.may_rewrite]
            for part, spliced in as_parts(codebase, source, wanted, own, self.shown, place.below):
                self._refuse_reading(spliced.new)
                parts.append(part)
        if not parts:
            clash = f" {taken[0].short_name} exists already; use a new name." if taken else ""
            raise NothingOffered(f"The reply has no new test.{clash}")
        return parts

    def _request(self) -> Iterator[str]:
        yield from self._code_under_test()
        yield from self._place()
        if self.pins:
            yield f"It is about to be refactored: {self.instruction}"
            yield "Write tests that pass today, and pin what it does on each branch and at each boundary."
        elif self.is_terse:  # if it hears of old and new code, a small model tests both
            yield f"The function has since been changed as follows: {self.instruction}"
            yield (
                "Write three tests, each with one assertion, that check exactly this change. "
                "Use small inputs to which it makes a difference."
            )
        else:
            yield f"Someone else is changing it to: {self.instruction}"
            yield (
                "Write tests that fail today and will pass then. Cover the boundaries. "
                "Assert only what that request settles, not the wording of a message."
            )

    @property
    def _wanted(self) -> str:
        return "the tests"

    def _code_under_test(self) -> Iterator[str]:
        for target in self.targets:
            yield f"{target.address} is new." if target.is_new else f"{target.address}\n{self._block(target.text)}"
        target, codebase = self.targets[0], self.context.command.codebase
        source, example = self.context.sources[target.path], self.location.example
        if example and target.short_name in example.text:
            return
        if callers := callers_in_file(codebase, source, target):
            lines = [line.strip() for line in callers[0].text.splitlines() if target.short_name in line]
            call = f"{codebase.signature(source, callers[0])}\n    ...\n    {lines[0]}\n"
            yield f"{callers[0].name} uses it:\n{self._block(without_secrets(call))}"

    def _place(self) -> Iterator[str]:
        location, example = self.location, self.location.example
        if not example:
            yield f"Your tests go into the new file {location.path}. Use {self.framework}."
        elif example.path != location.path:
            yield f"Your tests go into the new file {location.path}, in the style of this one:\n{self._style(example)}"
        else:
            yield f"Your tests go into {location.path}, beside this one; do not repeat it:\n{self._style(example)}"

    def _style(self, example: Target) -> str:
        """Show the file's imports, what the test stands in and how that is set up, and the test."""
        codebase, source = self.context.command.codebase, self.read(example.path)
        lines = [_imports(codebase, source), ""]
        has_classes = codebase.traits(source.path).has_test_classes
        for target, symbol in codebase.targets(source).items():
            if target.kind == "class" and is_within(example.name, target):
                lines.append(symbol.signature if has_classes else target.text.partition("\n")[0])
            elif target == example or (target.owner == example.owner and target.short_name in SETS_UP):
                lines.append(head_and_tail(plain(target.text), _MOST_EXAMPLE_CHARACTERS))
        return self._block(without_secrets("\n".join(lines).strip("\n")) + "\n")

    def _file_for(self, block: str) -> str:
        """Return the file of tests that a block names in its first line, or else the usual one."""
        path = named[1] if (named := _NAMES_A_FILE.match(block)) else ""
        is_of_tests = is_test(path) and family_of(path) == family_of(self.location.path)
        return path if is_of_tests and path in self.context.command.index.paths() else self.location.path

    def _refuse_reading(self, test: Target) -> None:
        files = "|".join(re.escape(PurePosixPath(path).name) for path in self.context.sources)
        if re.search(rf"getsource|__code__|(?:[oO]pen|[rR]ead\w*|Path)\(.*\b(?:{files})\b", test.text):
            raise UnusableCode(f"{test.short_name} reads the source, which proves nothing. Run the code.")


@dataclass(frozen=True, kw_only=True)
class StrongerTests(NewTests):
    """A request for tests that kill mutants. It shows the edit, so they add to a proof and are never its ground."""

    survivors: Sequence[Mutant]

    def _request(self) -> Iterator[str]:
        for target in self.targets:
            yield f"{target.address}\n{self._block(target.text)}"
        yield from self._place()
        yield f"It was just changed to: {self.instruction}"
        yield "No test notices these faults:\n" + "\n".join(map(self._fault, self.survivors))
        yield "Write tests that pass now, and would fail with them. Pass over a fault that changes nothing."

    def _fault(self, mutant: Mutant) -> str:
        return f"- `{mutant.code}` in place of `{self.read(mutant.path).between(mutant.line, mutant.line).strip()}`"


@dataclass(frozen=True, kw_only=True)
class UpdatedTests(Brief):
    """A request to update the old tests that fail on the new code."""

    diff: str
    failure: str

    @property
    def system(self) -> str:
        return UPDATES_TESTS

    def request(self, mistakes: Sequence[Mistake], max_tokens: int) -> Request:
        return replace(super().request(mistakes, max_tokens), openings=(FENCE, "NONE"))

    def parts(self, blocks: Sequence[str]) -> list[Part]:
        codebase, parts, blocks = self.context.command.codebase, text_parts(blocks, self.passages), code_in(blocks)
        for path, source in self.context.sources.items():
            names = {target.short_name for target in offered(codebase, source, blocks)}
            names |= names_in(codebase, source, blocks)
            wanted = _outermost(
                [target for target in self.targets if target.path == path and target.short_name in names]
            )
            for part, spliced in as_parts(codebase, source, wanted, blocks, self.shown):
                if not is_test(path) and without_doctests(spliced.after.text) != without_doctests(spliced.before.text):
                    raise UnusableCode(f"In {part.target.name}, only the examples of the docstring may change.")
                parts.append(part)
        if not parts:
            raise NoUpdate("The reply updates none of the tests.")
        return parts

    def _request(self) -> Iterator[str]:
        yield f"The code was changed to: {self.instruction}\n{self._block(self.diff, 'diff')}"
        for path, source in self.context.sources.items():
            if imports := without_secrets(_imports(self.context.command.codebase, source)):
                yield f"{path} has these; put any new import above the tests:\n{self._block(imports + chr(10))}"
        for target in _outermost(self.targets):
            yield f"{target.address}\n{self._block(without_secrets(target.text))}"
        if not all(map(is_a_test, self.targets)):
            yield "Where a table, a constant or a fixture above holds the outdated value, reply with that, whole."
        if self.passages:
            yield "Where one of these holds it, reply with that passage, whole, in a block under its label:"
            yield from map(str, self.passages)
        yield f"These tests now fail.\n{head_and_tail(self.failure)}"
        yield (
            "Update those that pin the behaviour that was to change. "
            "Leave out any that fails because the new code is wrong; if all do, reply NONE."
        )

    @property
    def _wanted(self) -> str:
        return "the tests"


class NoUpdate(UnusableCode):
    """An answer, and no fault: the tests are right as they are."""


def _outermost(targets: Sequence[Target]) -> list[Target]:
    return [target for target in targets if not any(other != target and other.holds(target) for other in targets)]


def _imports(codebase: Codebase, source: Source) -> str:
    opening = []
    for statement in codebase.language(source.path).statements(source):
        if statement.role == "import" or statement.text.startswith("package "):
            opening.append(statement.text.strip())
    return head_and_tail("\n".join(opening), _MOST_IMPORT_CHARACTERS)
