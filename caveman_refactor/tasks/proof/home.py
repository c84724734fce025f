"""Where a person would put a new test, and which old one they would take for their model."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from caveman_refactor.project import Project
from caveman_refactor.roots import is_loose
from indexer.codebase import Codebase, family_of
from indexer.errors import SourceError
from indexer.source import Source
from indexer.target import Target
from indexer.testing import is_test, tests_in

_MOST_FILES_READ = 40
_LONGEST_EXAMPLE_LINES = 25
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


def home_for(project: Project, source: Source, target: Target, instruction: str) -> Home:
    files, stem = _test_files(project, target.path), _stem(target.path)
    namesakes = [path for path in files if _stem(path) == stem]
    callers = callers_in_file(project.codebase, source, target)
    leads = [name for its in (target, *callers) if (name := _spelling(its))] + target.name.split(".")[:-1]
    words = _words(f"{instruction} {target.name}")

    def users_of(name: str) -> list[str]:
        return [path for path in project.index.possible_users(target.path, name) if path in files] if files else []

    def choices() -> Iterator[Sequence[str]]:
        direct = users_of(leads[0])
        yield [path for path in direct if path in namesakes]
        # A method's name alone may be anybody's.
        yield [path for path in direct if not target.owner or path in users_of(target.owner)]
        yield namesakes[:1]
        yield direct
        yield from map(users_of, leads[1:])

    for paths in choices():
        if example := _best_example(project.codebase, paths, leads, words):
            return Home(example.path, example)
    example = next(filter(None, (_best_example(project.codebase, [path], leads, words) for path in files[:5])), None)
    return Home(_new_path(PurePosixPath(target.path), example), example)


def callers_in_file(codebase: Codebase, source: Source, target: Target) -> list[Target]:
    """By name, the nearest first. A test may well reach the target only through these."""
    found, others = [target], [its for its in codebase.functions(source) if its.name != target.name]
    for callee in found:
        naming = re.compile(rf"(?<!\w){re.escape(callee.short_name)}(?!\w)")
        found += [its for its in others if its not in found and naming.search(its.text)]
    return found[1:]


def _test_files(project: Project, path: str) -> list[str]:
    """The nearest first. In Go, only those of its own folder can see all of a package."""
    if is_loose(project.root):
        return []
    folders = PurePosixPath(path).parents
    files = [its for its in project.index.paths() if is_test(its) and family_of(its) == family_of(path)]
    if path.endswith(".go"):
        files = [its for its in files if PurePosixPath(its).parent == folders[0]]
    named = [its for its in files if _MARKS_OF_A_TEST.search(PurePosixPath(its).stem) or its.endswith("/tests.py")]
    return sorted(
        named or files, key=lambda its: (-len({*folders} & {*PurePosixPath(its).parents}), its.count("/"), its)
    )


def _best_example(codebase: Codebase, paths: Sequence[str], leads: Sequence[str], words: set[str]) -> Target | None:
    """The test that comes most directly to the target, and has most of the rarer words of the instruction."""
    tests = list[Target]()
    for path in paths[:_MOST_FILES_READ]:
        with suppress(SourceError):
            tests += tests_in(codebase, codebase.read(path))
    shared: Mapping[Target, set[str]] = {test: _words(test.text) & words for test in tests}
    spread = Counter(word for its in shared.values() for word in its)

    def merit(test: Target) -> tuple[float, ...]:
        names = set(re.findall(r"\w+", test.text))
        distance = next((number for number, lead in enumerate(leads) if lead in names), len(leads))
        is_short = len(test.lines) <= _LONGEST_EXAMPLE_LINES
        return -distance, is_short, sum(1 / spread[word] for word in shared[test]), test.first_line

    return max(tests, key=merit, default=None)


def _new_path(source: PurePosixPath, example: Target | None) -> str:
    stem, like = _stem(str(source)), PurePosixPath(example.path) if example else None
    if source.suffix == ".go":
        return str(source.with_name(f"{source.stem}_test.go"))
    if source.suffix == ".py":
        name = f"{stem}_test.py" if like and like.stem.endswith("_test") else f"test_{stem}.py"
        return str((like.parent if like else PurePosixPath("tests")) / name)
    if not like:
        return str(source.with_name(f"{source.stem}.test{source.suffix}"))
    name = source.stem + "".join(like.suffixes)
    if like.parent.name == "__tests__":
        return str(source.parent / "__tests__" / name)
    return str((like.parent if is_test(f"{like.parent}/") else source.parent) / name)


def _stem(path: str) -> str:
    """What a module and its tests have in common."""
    file = PurePosixPath(path)
    return (
        file.parent.name
        if file.stem in ("__init__", "index", "tests")
        else _MARKS_OF_A_TEST.sub("", file.stem).strip("_")
    )


def _spelling(target: Target) -> str:
    """Nobody writes `__init__` or `constructor` to use one."""
    is_implied = target.owner and (target.short_name.startswith("__") or target.short_name == "constructor")
    return target.owner.rpartition(".")[2] if is_implied else target.short_name


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)}
