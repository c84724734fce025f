"""What is remembered of a project's tests: how long each file takes, and which functions it and its slow tests reach.

A save outdates only what it touches. No pass is ever taken from here: a test that matters is run.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from statistics import fmean
from typing import Protocol

from verifiers.change import Files
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.workspace import Workspace
from verifiers.testing.losses import function_of
from verifiers.toolchains.base import ANYTHING, TestRun, Toolchain, Trace, file_of

PROSE = (".md", ".rst", ".adoc")


class Users(Protocol):
    def importers(self, paths: Collection[str]) -> Collection[str]:
        """List the test files that can load any of these."""

    def readers(self, paths: Collection[str], files: Files) -> Collection[str]:
        """List the test files that can load code which names any of these."""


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
    by_test: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # likewise, for its slow test functions
    skipping: list[str] = field(default_factory=list)  # they skipped a test, or ran none
    shared: list[str] = field(default_factory=list)
    preloaded: list[str] = field(default_factory=list)


class ReachCache:
    def __init__(self, tools: Toolchain, workspace: Workspace, cache: Cache) -> None:
        self._tools, self._workspace, self._cache = tools, workspace, cache
        self._key = "chart", tools.identity, workspace.settings.test_command, tools.runner.steady_environment()
        self.data = ReachData(**cache.recall(self._key) or {})

    def save(self) -> None:
        self._cache.remember(self._key, vars(self.data))

    @property
    def files(self) -> Collection[str]:
        return self.data.seconds.keys()

    def passed_in(self, file: str, spared: Collection[str] = ()) -> list[str] | None:
        """List the tests that a run of this file is expected to show, if it has run as it is now."""
        passed = self.data.passed.get(file)
        return passed and [test for test in passed if function_of(test) not in spared]

    def estimate(self, files: Collection[str], least_unknown: float = 0) -> float:
        """Estimate their seconds, without the runner's start. A file that has never run is taken for an average one."""
        known = self.data.seconds
        unknown = sum(file not in known for file in files)
        average = fmean(known.values()) if unknown and known else 0
        return sum(known.get(file, 0) for file in files) + unknown * max(average, least_unknown)

    def is_shared(self, entry: str) -> bool:
        """Tell whether a test may depend on this function without entering it. So may any on a module never seen."""
        path = file_of(entry)
        return path not in self.data.shapes or not {entry, f"{path}::{ANYTHING}"}.isdisjoint(self.data.shared)

    def entering(self, entries: Collection[str]) -> set[str]:
        places = self._places_of(entries)
        return {file for file, entered in self.data.entered.items() if not places.isdisjoint(entered)}

    def avoiding(self, entries: Collection[str], files: Collection[str]) -> set[str]:
        """List the slow test functions of these files that passed without entering any. A file keeps some test."""
        places, found = self._places_of(entries), set[str]()
        for file in files:
            tests = {test for test, entered in self.data.by_test.get(file, {}).items() if places.isdisjoint(entered)}
            if self.passed_in(file, tests):
                found |= tests
        return found

    def _places_of(self, entries: Collection[str]) -> set[int]:
        return {place for place, marker in enumerate(self.data.markers) if marker in entries}

    def catch_up(self, files: Files, users: Users) -> None:
        """Forget what may no longer be true of the project with these files in it."""
        data, now = self.data, self._workspace.contents(files)
        entries, on_import = set[str](), set[str]()  # the changed functions, and the modules that load differently
        others = set[str]()  # the changed files that are no source
        for path in {path for path, _ in data.contents.items() ^ now.items()}:
            data.passed.pop(path, None)
            self._forget_reach_of([path])
            if path not in now:
                data.seconds.pop(path, None)
            if not path.endswith(self._tools.suffixes):
                others.add(path)
                continue
            old = data.shapes.pop(path, None)
            if old and path in now:
                data.shapes[path] = new = self._tools.shape(path, self._workspace.read(path, files))
                changed = [key for key in old if old[key] != new.get(key)]
                entries.update(changed)
                is_found_anew = bool(new.keys() - old.keys()) and self._may_be_reflected_on(path, files)
                if not is_found_anew and all("::" in key and not self.is_shared(key) for key in changed):
                    continue
            on_import.add(path)
        data.contents = now
        if any(map(self.may_be_data, others)):  # a template or a setting can send any test down another path
            self._forget_reach_of([*data.entered, *data.by_test])
        if self._with_any_reach:
            self._forget_reach_of([*users.readers(others, files), *(users.importers(on_import) if on_import else ())])
        places = self._places_of([ANYTHING, *entries] if entries else ())
        for file in self.entering(entries):
            del data.entered[file]
        for file, tests in data.by_test.items():  # one that entered no changed function takes the path that it took
            data.by_test[file] = {test: entered for test, entered in tests.items() if places.isdisjoint(entered)}
        if not self._with_any_reach:
            data.markers, data.shared, data.shapes = [], [], {}

    @property
    def _with_any_reach(self) -> set[str]:
        return {*self.data.entered, *(file for file, tests in self.data.by_test.items() if tests)}

    def _forget_reach_of(self, files: Collection[str]) -> None:
        for file in files:
            self.data.entered.pop(file, None)
            self.data.by_test.pop(file, None)

    def time(self, run: TestRun, finished: Collection[str], asked: Collection[str], whole: Collection[str]) -> None:
        """Record how long each `whole` file took. Any time beyond the quickest start has gone on loading the files."""
        data, busy = self.data, sum(run.durations.values())
        data.preloaded = sorted({*data.preloaded, *run.preloaded})
        idle = max(run.seconds - busy, 0)
        pace = min(run.seconds / busy, 1) if busy else 1  # tests may run at once
        if run.timed_out:  # those that it cut short take at least what is left over
            cut = [file for file in asked if file not in finished]
            stuck = [file for file in cut if file in map(file_of, run.failures)] or cut
            data.seconds |= {file: max(data.seconds.get(file, 0), idle / len(stuck)) for file in stuck}
            idle = 0
        else:
            data.startup = min(idle, data.startup or idle)
            idle -= data.startup
        data.seconds |= {file: run.durations.get(file, 0) * pace + idle / len(finished) for file in whole}

    def learn(self, run: TestRun, finished: Collection[str], files: Files, spared: Collection[str]) -> None:
        """Record what passed and what each file entered. `catch_up` must have seen the same files."""
        data, outcomes = self.data, defaultdict[str, set[str]](set)
        for file in finished:
            data.passed[file] = [test for test in data.passed.get(file, ()) if function_of(test) in spared]
        for test, outcome in run.outcomes.items():
            outcomes[file_of(test)].add(outcome)
            if outcome == "passed" and file_of(test) in finished:
                data.passed[file_of(test)].append(test)
        if not run.trace:
            return
        places = {marker: place for place, marker in enumerate(data.markers)}
        by_file = _slow_functions(run, run.trace)

        def placed(markers: Collection[str]) -> list[int]:
            return [places.setdefault(marker, len(places)) for marker in markers]

        for file in finished:
            kept = {test: entered for test, entered in data.by_test.get(file, {}).items() if test in spared}
            is_all_known = kept.keys() == {test for test in spared if file_of(test) == file}
            self._forget_reach_of([file])
            if is_all_known and "failed" not in outcomes[file]:  # or else it stopped short of what it would reach
                data.entered[file] = [*set(placed(run.trace.entered.get(file, ()))).union(*kept.values())]
                data.by_test[file] = kept | {test: placed(markers) for test, markers in by_file[file].items()}
        skipping = (file for file in finished if "skipped" in outcomes[file] or not outcomes[file])
        data.skipping = sorted(set(data.skipping).difference(finished).union(skipping))
        data.markers, data.shared = list(places), sorted({*data.shared, *run.trace.shared})
        for path in (set(data.shared) & data.contents.keys()) - data.shapes.keys():
            data.shapes[path] = self._tools.shape(path, self._workspace.read(path, files))

    def _may_be_reflected_on(self, path: str, files: Files) -> bool:
        """Tell whether the module or a test of it may come upon a new function without naming it."""
        reflection, module = self._tools.reflection, re.escape(PurePosixPath(path).stem)
        if re.search(reflection.encode(), self._workspace.read(path, files)):
            return True
        return bool(self._matching(reflection, files) & self._matching(module, files))

    def _matching(self, pattern: str, files: Files) -> set[str]:
        """Search the test files whose reach is known."""
        there = self._workspace.paths_with(files) & self._with_any_reach
        return {file for file in there if re.search(pattern.encode(), self._workspace.read(file, files))}

    def may_be_data(self, path: str) -> bool:
        """Tell whether any test may read a file: it is not prose, a log or a build's product, which must be named."""
        if path.endswith(PROSE) and "test" not in path and "template" not in path:
            return False
        above = [f"{path[:end]}/" for end, character in enumerate(path) if character == "/"]
        return ".env" in path or not any(map(self._workspace.copy_plan.is_ignored, [*above, path]))


def _slow_functions(run: TestRun, trace: Trace) -> defaultdict[str, dict[str, set[str]]]:
    """Gather by file what test functions rest on, with all their parameters, as those may swap their ids."""
    by_file = defaultdict[str, dict[str, set[str]]](dict)
    partly_known = {function_of(test) for test in run.outcomes.keys() - (run.having("passed") & trace.by_test.keys())}
    for test, markers in trace.by_test.items():
        if (function := function_of(test)) not in partly_known:
            by_file[file_of(test)].setdefault(function, set()).update(markers)
    return by_file
