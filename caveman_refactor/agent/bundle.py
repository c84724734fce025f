"""Edits that another model makes one after another, gathered into one change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from caveman_refactor.errors import UsageError
from indexer.codebase import Codebase, family_of, is_source
from indexer.errors import SourceError, UnusableCode
from indexer.index.testing import is_test, rewritten_asserters, tests_in
from indexer.languages import assertions
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.source.target import Target
from indexer.splice.parts import Part, splice


@dataclass
class Bundle:
    codebase: Codebase
    permits: Permits
    typed: str = ""  # the first target, as it was spelt
    seen: dict[str, Source] = field(default_factory=dict)
    _parts: dict[str, list[Part]] = field(default_factory=dict)

    def read(self, path: str) -> Source:
        """Read a file with the edits so far. One that is yet to be made is empty."""
        if path not in self.seen:
            exists = (self.codebase.root / path).exists()
            self.seen[path] = self.codebase.read_any(path) if exists else Source(path, "", "utf-8")
        try:
            return self._with(self.seen[path], self._parts.get(path, ()))
        except UnusableCode as error:
            raise UsageError(str(error)) from None

    def add(self, typed: str, part: Part) -> None:
        """Add a part to the file as `read` gives it. Edits that overlap become one of the whole file."""
        path = part.target.path
        self.typed, earlier = self.typed or typed, self._parts.setdefault(path, [])
        earlier.append(part)
        if any(_overlap(part.target, other.target) for other in earlier[:-1]):
            self._parts[path] = [Part.whole_file(self.seen[path], self.read(path).text)]

    def code_and_tests(self) -> tuple[list[Part], list[Part]]:
        """Split the parts into code, with source before data, and tests. Tests on their own count as code."""
        if len(families := {family_of(path) for path in self._parts} - {""}) > 1:
            raise UsageError(f"One change is in one language, and this has {len(families)}. Make them one by one.")
        test_paths = [path for path in self._parts if self._changes_only_tests(path)]
        if not any(is_source(path) and not is_test(path) for path in self._parts):
            test_paths = []
        else:
            self._refuse_deleted_tests()
        code_paths = [path for path in self._parts if path not in test_paths]
        code_paths.sort(key=is_source, reverse=True)
        return self._parts_in(code_paths), self._parts_in(test_paths)

    def weakenings(self, code: Sequence[Part]) -> Iterator[str]:
        """Word a note on each weakened test that counts as code, and so escapes the rules for updates."""
        for path in dict.fromkeys(part.target.path for part in code):
            if is_test(path) and is_source(path):
                with suppress(UsageError, SourceError):  # the run will say what is wrong
                    for old, new in rewritten_asserters(self.codebase, self.seen[path], self.read(path)):
                        if how := assertions.weakening(old.text, new.text):
                            yield f"{old.address} may check less than it did: it {how}."

    def _refuse_deleted_tests(self) -> None:
        for path in filter(is_source, filter(is_test, self._parts)):
            with suppress(SourceError):  # the old file may be one that is being mended
                old = {test.name for test in tests_in(self.codebase, self.seen[path])}
                new = {test.name for test in tests_in(self.codebase, self.read(path))}
                if gone := sorted(old - new):
                    raise UsageError(f"The change deletes {gone[0]} from {path}. Keep that test, or update it.")

    def _parts_in(self, paths: Sequence[str]) -> list[Part]:
        return [part for path in paths for part in self._parts[path]]

    def _changes_only_tests(self, path: str) -> bool:
        """Tell whether all but its tests stay. A helper or a fixture may break any test, so it is code."""
        if is_test(path) and is_source(path) and not path.endswith("conftest.py"):
            with suppress(UsageError):
                return self._beside_tests(self.seen[path]) <= self._beside_tests(self.read(path))
        return False

    def _beside_tests(self, source: Source) -> set[str]:
        tests, targets = tests_in(self.codebase, source), self.codebase.targets(source)
        return {target.text for target in targets if not any(_overlap(target, test) for test in tests)}

    def _with(self, source: Source, parts: Sequence[Part]) -> Source:
        for part in parts:
            source = splice(self.codebase, source, part, self.permits).after
        return source


def _overlap(one: Target, other: Target) -> bool:
    inner, outer = sorted((one.name, other.name), key=len, reverse=True)
    return not outer or f"{inner}.".startswith(f"{outer}.")
