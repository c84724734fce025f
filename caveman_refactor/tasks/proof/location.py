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
from indexer.index.testing import MARKS_OF_A_TEST, is_test, subject_of, tests_in
from indexer.source import Source
from indexer.source.target import Target

_MOST_FILES_READ, _MOST_FILES_TRIED = 40, 4
_LONGEST_EXAMPLE_LINES = 25
_LEAST_SIMILARITY = 4  # about what one rare word of the target's own name weighs


@dataclass(frozen=True)
class TestLocation:
    path: str  # it may not exist yet
    example: Target | None  # in another file, if this one has none

    @property
    def group(self) -> str:
        """The class or `describe` that a new test joins."""
        return self.example.owner if self.example and self.example.path == self.path else ""

    @property
    def below(self) -> str:
        return self.example.short_name if self.example and self.example.path == self.path else ""


def location_for(
    command: Command, source: Source, target: Target, instruction: str, can_load: Callable[[str], bool]
) -> TestLocation:
    """Choose the likeliest place, passing over files whose tests the runner cannot load."""
    files = _test_files(command, target.path)
    first = location = _location_among(files, command, source, target, instruction)
    for _ in range(_MOST_FILES_TRIED):
        has_no_rival = files == [first.path] or command.codebase.traits(target.path).has_folder_packages
        if not location.example or has_no_rival or can_load(location.example.path):
            return location
        files = [file for file in files if file != location.example.path]
        location = _location_among(files, command, source, target, instruction)
    return first


def _location_among(
    files: Sequence[str], command: Command, source: Source, target: Target, instruction: str
) -> TestLocation:
    """Choose the module's namesake, or the tests that name the target, or those about the same things."""
    namesakes = [path for path in files if subject_of(path) == subject_of(target.path)][:1]
    similarity = _Similarity(command.codebase, source, target, instruction)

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

    if example := next(filter(None, map(similarity.best_in, choices() if files else ())), None):
        return TestLocation(example.path, example)
    example = next(filter(None, (similarity.best_in([path]) for path in files[:_MOST_FILES_READ])), None)
    like, has_tests_folder = PurePosixPath(example.path) if example else None, (command.root / "tests").is_dir()
    new_file = command.codebase.traits(target.path).new_test_file(PurePosixPath(target.path), like, has_tests_folder)
    return TestLocation(str(new_file), example)


class _Similarity:
    def __init__(self, codebase: Codebase, source: Source, target: Target, instruction: str) -> None:
        self._codebase, self._spelling = codebase, name_in_calls(target)
        self._leads = {*map(name_in_calls, callers_in_file(codebase, source, target)[:3]), *target.name.split(".")[:-1]}
        self._own_words, self._asked_words = _words(target.name), _words(instruction.partition("\n")[0])

    def best_in(self, paths: Sequence[str]) -> Target | None:
        """Pick the test most like the target. Failing that, the last outside any class, so new ones go to the end."""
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
            is_near = weight > _LEAST_SIMILARITY or bool(names & self._leads)
            return self._spelling in names, is_near * weight / (2 - is_short), not test.owner, test.first_line

        return max(tests, key=merit, default=None)


def callers_in_file(codebase: Codebase, source: Source, target: Target) -> list[Target]:
    """List the target's callers by name, the nearest first. A test may well reach it only through these."""
    found, others = [target], [other for other in codebase.functions(source) if other.name != target.name]
    for callee in found:
        naming = re.compile(rf"(?<!\w){re.escape(callee.short_name)}(?!\w)")
        found += [other for other in others if other not in found and naming.search(other.text)]
    return found[1:]


def _test_files(command: Command, path: str) -> list[str]:
    """List the files of tests in the language of this one, the nearest first."""
    if is_loose(command.root):
        return []
    folders = PurePosixPath(path).parents
    files = [file for file in command.index.paths() if is_test(file) and family_of(file) == family_of(path)]
    if command.codebase.traits(path).has_folder_packages:  # only those of its own folder see all of a package
        files = [file for file in files if PurePosixPath(file).parent == folders[0]]
    named = [file for file in files if MARKS_OF_A_TEST.search(PurePosixPath(file).stem) or file.endswith("/tests.py")]

    def distance(file: str) -> tuple[int, int, str]:
        shared_folders = set(folders) & set(PurePosixPath(file).parents)
        return -len(shared_folders), file.count("/"), file

    return sorted(named or files, key=distance)


def _has_a_file_for_each_module(command: Command, files: Sequence[str]) -> bool:
    """Tell whether tests mirror the modules. If they go by topic, a new file would be out of place."""
    modules = {subject_of(path) for path in command.index.paths() if not is_test(path)}
    return sum(subject_of(path) in modules for path in files) > 0.8 * len(files)


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)}
