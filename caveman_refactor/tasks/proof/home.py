"""Where a person would put a new test, and which old one they would take for their model."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from caveman_refactor.project.command import Command
from caveman_refactor.project.roots import is_loose
from caveman_refactor.tasks.targets import name_in_calls
from indexer.codebase import Codebase, family_of
from indexer.errors import SourceError
from indexer.index.testing import is_test, tests_in
from indexer.source import Source
from indexer.source.target import Target

_MOST_FILES_READ, _MOST_FILES_TRIED = 40, 4
_LONGEST_EXAMPLE_LINES = 25
_LEAST_LIKENESS = 4  # about what one rare word of the target's own name weighs
_MARKS_OF_A_TEST = re.compile(r"^tests?_|[._](tests?|spec)$")


@dataclass(frozen=True)
class Home:
    path: str  # it may not exist yet
    example: Target | None  # in another file, if this one has none

    @property
    def group(self) -> str:
        """The class or `describe` that a new test joins."""
        return self.example.owner if self.example and self.example.path == self.path else ""

    @property
    def below(self) -> str:
        return self.example.short_name if self.example and self.example.path == self.path else ""


def home_for(
    command: Command, source: Source, target: Target, instruction: str, can_load: Callable[[str], bool]
) -> Home:
    """Choose the likeliest place, passing over files whose tests the runner cannot load."""
    files = _test_files(command, target.path)
    first = home = _home_among(files, command, source, target, instruction)
    for _ in range(_MOST_FILES_TRIED):
        has_no_rival = files == [first.path] or command.codebase.traits(target.path).has_folder_packages
        if not home.example or has_no_rival or can_load(home.example.path):
            return home
        files = [file for file in files if file != home.example.path]
        home = _home_among(files, command, source, target, instruction)
    return first


def _home_among(files: Sequence[str], command: Command, source: Source, target: Target, instruction: str) -> Home:
    """The module's namesake, or the tests that name the target, or those that are about the same things."""
    namesakes = [path for path in files if _stem(path) == _stem(target.path)][:1]
    likeness = _Likeness(command.codebase, source, target, instruction)

    def choices() -> Iterator[Sequence[str]]:
        naming = [path for path in command.index.possible_users(target.path, target.name) if path in files]
        yield [path for path in naming if path in namesakes]
        # A method's name alone may be anybody's.
        yield [path for path in naming if not target.owner or path in command.index.mentioning(target.owner)]
        yield namesakes
        yield naming
        if not _has_a_file_for_each_module(command, files):
            out_of_reach = command.index.out_of_reach([target.path])
            yield [path for path in files if path not in out_of_reach]

    if example := next(filter(None, map(likeness.best_in, choices() if files else ())), None):
        return Home(example.path, example)
    example = next(filter(None, (likeness.best_in([path]) for path in files[:_MOST_FILES_READ])), None)
    like, has_tests_folder = PurePosixPath(example.path) if example else None, (command.root / "tests").is_dir()
    new_file = command.codebase.traits(target.path).new_test_file(PurePosixPath(target.path), like, has_tests_folder)
    return Home(str(new_file), example)


class _Likeness:
    def __init__(self, codebase: Codebase, source: Source, target: Target, instruction: str) -> None:
        self._codebase, self._spelling = codebase, name_in_calls(target)
        self._leads = {*map(name_in_calls, callers_in_file(codebase, source, target)[:3]), *target.name.split(".")[:-1]}
        self._own_words, self._asked_words = _words(target.name), _words(instruction.partition("\n")[0])

    def best_in(self, paths: Sequence[str]) -> Target | None:
        """With nothing to go by, it is the last that stands in no class: a new test then goes to the end."""
        tests = list[Target]()
        for path in paths[:_MOST_FILES_READ]:
            with suppress(SourceError):
                tests += tests_in(self._codebase, self._codebase.read(path))
        spread = Counter(word for test in tests for word in _words(test.name))

        def merit(test: Target) -> tuple[float, ...]:
            names, title = set(re.findall(r"\w+", test.text)), _words(test.name)
            shared = [*(title & self._own_words), *(title & (self._own_words | self._asked_words))]
            weight = sum(math.log(len(tests) / spread[word]) for word in shared) + bool(names & self._leads)
            is_short = len(test.lines) <= _LONGEST_EXAMPLE_LINES
            is_near = weight > _LEAST_LIKENESS or bool(names & self._leads)
            return self._spelling in names, is_near * weight / (2 - is_short), not test.owner, test.first_line

        return max(tests, key=merit, default=None)


def callers_in_file(codebase: Codebase, source: Source, target: Target) -> list[Target]:
    """By name, the nearest first. A test may well reach the target only through these."""
    found, others = [target], [its for its in codebase.functions(source) if its.name != target.name]
    for callee in found:
        naming = re.compile(rf"(?<!\w){re.escape(callee.short_name)}(?!\w)")
        found += [its for its in others if its not in found and naming.search(its.text)]
    return found[1:]


def _test_files(command: Command, path: str) -> list[str]:
    """The nearest first. In Go, only those of its own folder can see all of a package."""
    if is_loose(command.root):
        return []
    folders = PurePosixPath(path).parents
    files = [its for its in command.index.paths() if is_test(its) and family_of(its) == family_of(path)]
    if command.codebase.traits(path).has_folder_packages:
        files = [its for its in files if PurePosixPath(its).parent == folders[0]]
    named = [its for its in files if _MARKS_OF_A_TEST.search(PurePosixPath(its).stem) or its.endswith("/tests.py")]
    return sorted(
        named or files, key=lambda its: (-len({*folders} & {*PurePosixPath(its).parents}), its.count("/"), its)
    )


def _has_a_file_for_each_module(command: Command, files: Sequence[str]) -> bool:
    """Or else the tests are sorted by subject, and a new file would be out of place."""
    modules = {_stem(path) for path in command.index.paths() if not is_test(path)}
    return sum(_stem(path) in modules for path in files) > 0.8 * len(files)


def _stem(path: str) -> str:
    """What a module and its tests have in common."""
    file = PurePosixPath(path)
    return (
        file.parent.name
        if file.stem in ("__init__", "index", "tests")
        else _MARKS_OF_A_TEST.sub("", file.stem).strip("_")
    )


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)}
