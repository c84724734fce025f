"""What became of each test in the changed files, as far as their text shows. Only a run says what that means."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from caveman_refactor.tasks.check.similarity import origins
from caveman_refactor.tasks.check.versions import Interface
from indexer.index.testing import id_pattern
from indexer.languages.assertions import differs
from indexer.source.lines import hunks
from indexer.source.target import Target
from verifiers.candidate import Case, ChangedLines, FormerTest

_MOST_LINES, _MOST_CHARACTERS = 20, 200


def test_changes(
    old: Sequence[Target], new: Sequence[Target], interface: Interface
) -> tuple[tuple[Case, ...], tuple[FormerTest, ...]]:
    """Return the tests that are new or rewritten, and what became of those that are not as they were."""
    was, now = ({test.address: test for test in tests} for tests in (old, new))
    changed_names = interface.names

    def gist(test: Target) -> str:
        return " ".join(word for word in re.findall(r"\w+", test.text) if word not in changed_names)

    gone = {address: test for address, test in was.items() if address not in now}
    fresh = {address: test for address, test in now.items() if address not in was}
    came_from = origins(*({address: gist(test) for address, test in tests.items()} for tests in (fresh, gone)))
    namesakes = {test.short_name: address for address, test in gone.items() if address not in came_from.values()}
    for address, test in fresh.items():
        if address not in came_from and test.short_name in namesakes:
            came_from[address] = namesakes.pop(test.short_name)
    cases, former_tests = list[Case](), {address: former_test(test, None) for address, test in gone.items()}
    for address, test in now.items():
        if not (earlier := was.get(came_from.get(address, address))):
            cases.append(_case(test, is_new=True))
        elif earlier.address != address or differs(earlier.text, test.text):
            cases.append(_case(test, is_new=False))
            one, other = (_without_arguments(text, interface.altered) for text in (earlier.text, test.text))
            former_tests[earlier.address] = replace(former_test(earlier, test), only_arguments_differ=one == other)
    for address, former in former_tests.items():
        former_tests[address] = _with_kin(former, was[address], list(fresh.values()))
    return tuple(cases), tuple(former_tests.values())


def _with_kin(former: FormerTest, old: Target, fresh: Sequence[Target]) -> FormerTest:
    """Let a test live on in the new ones whose names extend its own, or its theirs, as after a split or a merge."""
    kin = [test for test in fresh if test.path == old.path and _is_akin(old.short_name, test.short_name)]
    if not kin or (former.successor and former.successor.path != old.path):
        return former
    former = former if former.successor else former_test(old, kin[0])
    assert former.successor
    pattern = "|".join([former.successor.pattern, *(id_pattern(test.name) for test in kin)])
    return replace(former, successor=replace(former.successor, pattern=pattern))


def _is_akin(one: str, other: str) -> bool:
    shorter, longer = sorted((one.strip('"'), other.strip('"')), key=len)
    return longer.startswith(shorter) and not longer[len(shorter) : len(shorter) + 1].islower()


def former_test(old: Target, new: Target | None) -> FormerTest:
    if not new:
        return FormerTest(old.path, old.name, id_pattern(old.name), None)
    was, now = changed_lines(old.text, new.text)
    return FormerTest(old.path, old.name, id_pattern(old.name), _case(new, is_new=False), new.first_line, was, now)


def changed_lines(old: str, new: str) -> ChangedLines:
    """Return the first lines that a text has lost, and that it has gained."""
    had, has = ([line.strip()[:_MOST_CHARACTERS] for line in text.splitlines() if line.strip()] for text in (old, new))
    changes = hunks(had, has)
    was = [had[number] for hunk in changes for number in hunk.old]
    now = [has[number] for hunk in changes for number in hunk.new]
    return tuple(was[:_MOST_LINES]), tuple(now[:_MOST_LINES])


def _without_arguments(text: str, callees: Collection[str]) -> list[str]:
    words, depth = list[str](), 0
    for word in re.findall(r"\w+|\S", text):
        if depth or (word == "(" and words and words[-1] in callees):
            depth += (word == "(") - (word == ")")
        else:
            words.append(word)
    return words


def _case(test: Target, is_new: bool) -> Case:
    return Case(test.path, test.name, id_pattern(test.name), is_new)
