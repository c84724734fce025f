"""From the blocks of a reply to the tests that it offers, each as a part."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from indexer.codebase import Codebase
from indexer.errors import InvalidSyntax, UnusableCode
from indexer.index.testing import names_a_test, tests_in
from indexer.languages.draft import Statement
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.source.symbols import Shown
from indexer.source.target import Target
from indexer.splice.parts import Part, Splice, splice
from verifiers.candidate import Case
from verifiers.report import CaseResult

_TAKES_SELF = re.compile(r"\bdef \w+\(\s*self\b")


def offered(codebase: Codebase, source: Source, blocks: Sequence[str], group: str = "") -> list[Target]:
    """List the tests of these blocks as targets in this file: new ones, and old ones that they repeat or rewrite.

    A bare method, or a bare `it`, joins `group`. A class or `describe` that the file lacks is one target.
    """
    draft = codebase.language(source.path).draft(source, Target.new(source.path, "nothing"))
    statements = [statement for block in blocks for statement in draft.read(block)]
    known, traits = list(codebase.targets(source)), codebase.traits(source.path)
    finder = _TestFinder(source.path, known, group, traits.has_test_classes)
    targets = [target for statement in statements for target in finder.tests_in(statement)]
    for statement in () if targets else statements:
        if statement.role == "broken" and statement.names and statement.error:
            raise InvalidSyntax(statement.error)
    return list(dict.fromkeys(targets))


def names_in(codebase: Codebase, source: Source, blocks: Sequence[str]) -> set[str]:
    """List what these blocks define, at their top level and in their classes."""
    draft = codebase.language(source.path).draft(source, Target.new(source.path, "nothing"))
    statements = [statement for block in blocks for statement in draft.read(block) if statement.role != "import"]
    return {name for statement in statements for part in (statement, *statement.members) for name in part.names}


def as_parts(
    codebase: Codebase, source: Source, targets: Sequence[Target], blocks: Sequence[str], shown: Shown, below: str = ""
) -> list[tuple[Part, Splice]]:
    """Make a part of each target that changes the file. Each is spliced now, so that a fault goes to its author."""
    shown = Shown([*shown.names, *shown.targets], shown.text, [target.name for target in targets])
    parts = []
    for target in targets:
        part = Part(target, tuple(blocks), shown, below)
        try:
            spliced = splice(codebase, source, part, Permits())
        except UnusableCode as error:
            error.advice = ""  # it is about the person's targets and instruction, and a test has neither
            raise
        if spliced.after.text != source.text:
            parts.append((part, spliced))
            source = spliced.after
            below = target.short_name if target.is_new else below
    return parts


def without(
    codebase: Codebase, read: Callable[[str], Source], parts: Sequence[Part], results: Sequence[CaseResult]
) -> list[Part]:
    """Take the tests of these results out of the parts."""
    for result in results:
        parts = _without_test(codebase, read, parts, result.case)
    return list(parts)


def _without_test(codebase: Codebase, read: Callable[[str], Source], parts: Sequence[Part], case: Case) -> list[Part]:
    """Take out one test. Its text leaves the blocks too, as it may stand in a new class with others."""
    holder = next((part for part in parts if holds(part, case)), None)
    if not holder:
        return list(parts)
    after = splice(codebase, read(case.path), holder, Permits()).after
    texts = [test.text for test in tests_in(codebase, after) if is_within(test.name, holder.target)]
    [*_, text] = (test.text for test in tests_in(codebase, after) if test.name == case.name)
    anyhow_indented = r"[ \t]*" + r"\s*".join(re.escape(line.strip()) for line in text.splitlines())
    blocks = tuple(re.sub(anyhow_indented, "", block) for block in holder.blocks)
    stays = len(texts) > 1 and blocks != tuple(holder.blocks)
    rest = [part for part in parts if part is not holder or stays]
    return [replace(part, blocks=blocks) if part.blocks == holder.blocks else part for part in rest]


def holds(part: Part, case: Case) -> bool:
    return part.target.path == case.path and is_within(case.name, part.target)


def is_within(name: str, target: Target) -> bool:
    """Tell whether this is the name of the target, or of something inside it."""
    return f"{name}.".startswith(f"{target.name}.")


def note_on(set_aside: CaseResult) -> str:
    return f"A test was set aside, as {first_line(set_aside.reason)}"


def first_line(text: str) -> str:
    return text.partition("\n")[0]


def dissenting(set_aside: Sequence[CaseResult]) -> list[str]:
    return [result.case.title for result in set_aside if result.status == "disputes"]


@dataclass(frozen=True)
class _TestFinder:
    path: str
    known: Sequence[Target]
    group: str
    has_test_classes: bool

    def tests_in(self, statement: Statement, owner: str | None = None) -> Iterator[Target]:
        """Yield the tests in a statement of a reply. `owner` is what the reply has put it in, if anything."""
        if not statement.names:
            return
        name = statement.names[0]
        namesakes = [target for target in self.known if target.short_name == name and owner in (None, target.owner)]
        if statement.role == "class" and namesakes:
            for member in statement.members:
                yield from self.tests_in(member, namesakes[0].name)
        elif statement.role == "class" and _holds_a_test(self.path, statement):
            yield self._new(owner, name)
        elif statement.role in ("function", "broken") and names_a_test(self.path, name):
            if owner is None:
                owner = self.group if _TAKES_SELF.search(statement.text) or not self.has_test_classes else ""
            same_owner = [target for target in namesakes if target.owner == owner]
            old = same_owner or [target for target in namesakes if target.owner and owner]
            yield old[-1] if old else self._new(owner, name)

    def _new(self, owner: str | None, name: str) -> Target:
        return Target.new(self.path, f"{owner}.{name}" if owner else name)


def _holds_a_test(path: str, group: Statement) -> bool:
    return any(names_a_test(path, name) for member in group.members for name in member.names)
