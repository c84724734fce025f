"""What is remembered of a project's tests: how long each file takes, and which functions it reaches.

A save outdates only what it touches. No pass is ever taken from here: a test that matters is run.
"""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from statistics import fmean

from verifiers.change import Files
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.base import ANYTHING, TestRun, Toolchain, file_of

_PROSE = (".md", ".rst", ".txt", ".adoc")
_VOLATILE = {"_", "PWD", "OLDPWD", "SHLVL"}

Importers = Callable[[Collection[str]], Collection[str]]  # the test files that can import any of these paths


@dataclass
class ReachData:
    """All that is stored. Test files are the keys, but for `contents` and `shapes`."""

    contents: dict[str, str] = field(default_factory=dict)  # the project that all the rest is true of
    shapes: dict[str, Mapping[str, str]] = field(default_factory=dict)  # of the modules that tests have loaded
    seconds: dict[str, float] = field(default_factory=dict)
    startup: float = 0
    passed: dict[str, list[str]] = field(default_factory=dict)
    markers: list[str] = field(default_factory=list)
    entered: dict[str, list[int]] = field(default_factory=dict)  # places in `markers`
    skipped_under: dict[str, str] = field(default_factory=dict)  # a skip may be due to a variable
    shared: list[str] = field(default_factory=list)
    preloaded: list[str] = field(default_factory=list)


class ReachCache:
    def __init__(self, tools: Toolchain, workspace: Workspace, cache: Cache) -> None:
        self._tools, self._workspace, self._cache = tools, workspace, cache
        self._key = "chart", tools.identity, workspace.settings.test_command
        self._pages = ReachData(**cache.recall(self._key) or {})

    def save(self) -> None:
        self._cache.remember(self._key, vars(self._pages))

    @property
    def files(self) -> Collection[str]:
        return self._pages.seconds.keys()

    @property
    def preloaded(self) -> Collection[str]:
        return self._pages.preloaded

    @property
    def startup(self) -> float:
        return self._pages.startup

    def passed_in(self, file: str) -> list[str] | None:
        """The tests that a run of this file is expected to show, if it has run as it is now."""
        return self._pages.passed.get(file)

    def estimate(self, files: Collection[str]) -> float:
        """A file that has never run is taken for an average one."""
        known = self._pages.seconds
        unknown = sum(file not in known for file in files)
        return sum(known.get(file, 0) for file in files) + (unknown * fmean(known.values()) if unknown and known else 0)

    def charted(self) -> set[str]:
        """The files whose reach is known."""
        pages, environment = self._pages, _environment()
        return {file for file in pages.entered if pages.skipped_under.get(file, environment) == environment}

    @property
    def with_skips(self) -> Collection[str]:
        """The files that skipped a test, or ran none."""
        return self._pages.skipped_under.keys()

    def is_shared(self, entry: str) -> bool:
        """Whether a test may depend on this function without entering it. So may any on a module never seen."""
        path = file_of(entry)
        return path not in self._pages.shapes or not {entry, f"{path}::{ANYTHING}"}.isdisjoint(self._pages.shared)

    def entering(self, entries: Collection[str]) -> set[str]:
        places = {place for place, marker in enumerate(self._pages.markers) if marker in entries}
        return {file for file, its in self._pages.entered.items() if not places.isdisjoint(its)}

    def catch_up(self, files: Files, importers: Importers) -> None:
        """Forget what may no longer be true of the project with these files in it."""
        pages, now = self._pages, self._workspace.contents(files)
        entries, on_import, asides, is_data_new = set[str](), set[str](), set[str](), False
        for path in {path for path, _ in pages.contents.items() ^ now.items()}:
            pages.passed.pop(path, None)
            pages.entered.pop(path, None)
            if path not in now:
                pages.seconds.pop(path, None)
            if not path.endswith(self._tools.suffixes):
                is_data_new |= self.may_be_data(path)
                asides.update(map(re.escape, _names_of(path)))
                continue
            old = pages.shapes.pop(path, None)
            if old and path in now:
                pages.shapes[path] = new = self._tools.shape(path, self._workspace.read(path, files))
                changed = [key for key in old if old[key] != new.get(key)]
                entries.update(changed)
                is_found_anew = bool(new.keys() - old.keys()) and self._is_looked_into(path, files)
                if not is_found_anew and all("::" in key and not self.is_shared(key) for key in changed):
                    continue
            on_import.add(path)
        pages.contents = now
        if is_data_new:  # a template or a setting can send any test down another path
            pages.entered.clear()
        readers = self._matching(f"[\"'/*]({'|'.join(asides)})[\"'/]", files) if asides else set()
        for file in self.entering(entries).union(readers, importers(on_import) if on_import and pages.entered else ()):
            pages.entered.pop(file, None)
        if not pages.entered:
            pages.markers, pages.shared, pages.shapes = [], [], {}

    def time(self, run: TestRun, finished: Collection[str], asked: Collection[str]) -> None:
        """Each file takes a share of the runner's start, as much of that goes on loading it."""
        pages, busy = self._pages, sum(run.durations.values())
        pages.preloaded = sorted({*pages.preloaded, *run.preloaded})
        idle, pace = max(run.seconds - busy, 0), min(run.seconds / busy, 1) if busy else 1  # tests may run at once
        if run.timed_out:  # those that it cut short take at least what is left over
            cut = [file for file in asked if file not in finished]
            stuck = [file for file in cut if file in map(file_of, run.failures)] or cut
            pages.seconds |= {file: max(pages.seconds.get(file, 0), idle / len(stuck)) for file in stuck}
            idle = 0
        else:
            pages.startup = idle
        pages.seconds |= {file: run.durations.get(file, 0) * pace + idle / len(finished) for file in finished}

    def learn(self, run: TestRun, finished: Collection[str], files: Files) -> None:
        """From a run of the project as the chart has caught up with it."""
        pages, outcomes = self._pages, defaultdict[str, set[str]](set)
        for file in finished:
            pages.passed[file] = []
        for test, outcome in run.outcomes.items():
            outcomes[file_of(test)].add(outcome)
            if outcome == "passed" and file_of(test) in finished:
                pages.passed[file_of(test)].append(test)
        if not run.trace:
            return
        places = {marker: place for place, marker in enumerate(pages.markers)}
        for file in finished:
            pages.entered.pop(file, None)
            pages.skipped_under.pop(file, None)
            if "failed" not in outcomes[file]:  # or else it stopped short of what it would have reached
                its = run.trace.entered.get(file, ())
                pages.entered[file] = [places.setdefault(marker, len(places)) for marker in its]
            if "skipped" in outcomes[file] or not outcomes[file]:
                pages.skipped_under[file] = _environment()
        pages.markers, pages.shared = list(places), sorted({*pages.shared, *run.trace.shared})
        for path in (set(pages.shared) & pages.contents.keys()) - pages.shapes.keys():
            pages.shapes[path] = self._tools.shape(path, self._workspace.read(path, files))

    def _is_looked_into(self, path: str, files: Files) -> bool:
        """Whether the module or a test of it may come upon a new function without naming it."""
        if re.search(self._tools.reflection.encode(), self._workspace.read(path, files)):
            return True
        return bool(
            self._matching(self._tools.reflection, files) & self._matching(re.escape(PurePosixPath(path).stem), files)
        )

    def _matching(self, pattern: str, files: Files) -> set[str]:
        """Of the test files whose reach is known."""
        there = self._workspace.paths_with(files).intersection(self._pages.entered)
        return {file for file in there if re.search(pattern.encode(), self._workspace.read(file, files))}

    def may_be_data(self, path: str) -> bool:
        """Not prose, and not a log or a build's product."""
        if path.endswith(_PROSE) and "test" not in path and "template" not in path:
            return False
        above = [f"{path[:end]}/" for end, character in enumerate(path) if character == "/"]
        return ".env" in path or not any(map(self._workspace.copy_plan.is_ignored, [*above, path]))


def _names_of(path: str) -> list[str]:
    """What a test that reads this file would be likely to spell out."""
    file = PurePosixPath(path)
    return [*file.parts, file.suffix] if path.endswith(_PROSE) else [*file.parts]


def _environment() -> str:
    variables = [pair for pair in sorted(os.environ.items()) if pair[0] not in _VOLATILE and "CAVEMAN_" not in pair[0]]
    return hashlib.sha256(repr(variables).encode()).hexdigest()[:16]
