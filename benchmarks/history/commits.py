"""The small tested commits of a repository, each as the command and the replies that would make it again."""

import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from indexer.codebase import Codebase, is_source
from indexer.errors import SourceError
from indexer.index.testing import is_test, tests_in
from indexer.source import Source
from indexer.source.target import Target

MOST_LINES = 50  # of source, added and removed


def git(root: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=root, stderr=subprocess.PIPE).decode(errors="replace")


@dataclass(frozen=True)
class File:
    codebase: Codebase
    old: Source
    new: Source

    @property
    def changed(self) -> list[Target]:
        """In the new version: what is new, and the innermost definitions that differ, but no function's insides."""
        old, new = ({(t.name, t.occurrence): t for t in self.codebase.targets(file)} for file in (self.old, self.new))
        differing = [target for key, target in new.items() if key not in old or old[key].text != target.text]
        found = list[Target]()
        for target in differing:
            is_inside = any(target.name.startswith(f"{outer.name}.") for outer in found)
            has_a_cause = any(other.owner == target.name for other in differing)
            is_opened = target.kind == "class" and has_a_cause and (target.name, target.occurrence) in old
            found += [] if is_inside or is_opened else [target]
        return found

    def is_new(self, target: Target) -> bool:
        return all(symbol.name != target.name for symbol in self.codebase.symbols(self.old))

    def address(self, target: Target) -> str:
        namesakes = [other for other in self.codebase.targets(self.old) if other.name == target.name]
        return f"{target.path}:{namesakes[target.occurrence].first_line}" if namesakes[1:] else target.address

    def reply(self) -> str:
        """The new imports, and each changed definition under the head of its class."""
        had = {statement.form for statement in self._statements(self.old)}
        lines = [f"{s.text.strip()}\n" for s in self._statements(self.new) if s.role == "import" and s.form not in had]
        owner = ""
        for target in self.changed:
            if target.owner not in ("", owner) and target.path.endswith(".py"):
                lines += [f"{'    ' * depth}class {name}:\n" for depth, name in enumerate(target.owner.split("."))]
            owner = target.owner
            lines.append(f"{target.text}\n")
        return "".join(lines)

    def meaning(self, source: Source) -> list[object]:
        """Equal for two versions that differ only in layout, comments, or where imports and definitions stand."""
        language, targets = self.codebase.language(source.path), self.codebase.targets(source)
        classes = [symbol.signature for target, symbol in targets.items() if target.kind == "class"]
        forms = [(t.name, language.form(source, t, t.text)) for t in targets if t.kind != "class"]
        statements = self._statements(source)
        imported = {name for statement in statements if statement.role == "import" for name in statement.names}
        rest = [statement.form for statement in statements if statement.role in ("action", "block", "main", "preamble")]
        return [sorted(classes), sorted(forms, key=str), imported, rest]

    def _statements(self, source: Source):
        return self.codebase.language(source.path).statements(source)


@dataclass(frozen=True)
class Commit:
    id: str
    message: str
    source: Sequence[File]
    tests: Sequence[File]

    @property
    def targets(self) -> list[tuple[File, Target]]:
        """Those that exist come first."""
        pairs = [(file, target) for file in self.source for target in file.changed]
        return sorted(pairs, key=lambda pair: pair[0].is_new(pair[1]))

    @property
    def is_of_one_function(self) -> bool:
        """It changes nothing else in the source, but for imports."""
        if len(self.targets) != 1 or len(self.source) != 1:
            return False
        [(file, target)] = self.targets
        old, new = (file.meaning(source) for source in (file.old, file.new))
        is_alone = (old[0], len(old[1]), old[3]) == (new[0], len(new[1]), new[3])
        return target.kind == "function" and not file.is_new(target) and is_alone

    @property
    def test_names(self) -> set[tuple[str, str]]:
        """Of those that it adds or rewrites."""
        return {
            (test.path, test.short_name)
            for file in self.tests
            for test in tests_in(file.codebase, file.new)
            if test.text.rstrip() not in file.old.text
        }


def small_tested_commits(codebase: Codebase, last: str) -> Iterator[Commit]:
    """With a new or rewritten test, and few changed lines in files that were there."""
    for commit in _small_commits_to_source(codebase, last):
        if commit.test_names and all(file.old.text and file.new.text for file in commit.source):
            yield commit


def _small_commits_to_source(codebase: Codebase, last: str) -> Iterator[Commit]:
    """The latest first, without merges."""
    root = codebase.root
    for id in git(root, "rev-list", "--no-merges", "--min-parents=1", last).split():
        rows = [
            line.split("\t") for line in git(root, "show", "--numstat", "--no-renames", "--format=", id).splitlines()
        ]
        sizes = {path: int(added) + int(removed) for added, removed, path in rows if is_source(path) and added != "-"}
        source = [path for path in sizes if not is_test(path)]
        if not source or sum(sizes[path] for path in source) > MOST_LINES:
            continue
        try:
            files = {path: File(codebase, *(_at(codebase, at, path) for at in (f"{id}^", id))) for path in sizes}
            for file in files.values():
                codebase.symbols(file.new)
        except SourceError:
            continue  # written for a Python that is no more
        message = git(root, "show", "-s", "--format=%B", id).strip()
        yield Commit(id, message, [files[p] for p in source], [files[p] for p in sizes if p not in source])


def _at(codebase: Codebase, commit: str, path: str) -> Source:
    shown = subprocess.run(["git", "show", f"{commit}:{path}"], cwd=codebase.root, capture_output=True)
    return codebase.decode(path, shown.stdout)
