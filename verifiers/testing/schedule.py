"""Which test files a change needs, and in what order."""

import os
import re
from collections.abc import Collection, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from verifiers.candidate import Candidate, Region
from verifiers.change import Files
from verifiers.sandbox.workspace import Workspace
from verifiers.testing.reach import Reach
from verifiers.testing.reach_cache import PROSE, ReachCache
from verifiers.toolchains.base import ANYTHING, Survey, Toolchain


@dataclass(frozen=True)
class RelevantTests:
    """The test files that could judge one region of a change."""

    importing: Set[str]  # they can load its file
    related: Set[str]  # they name it, or were seen to reach it
    with_tests: Set[str]  # those importing that look as if they held any
    in_same_package: Set[str]  # those importing that are not some example's, or another package's
    passed_before: Set[str]  # those importing that have tests which passed, and that did not need to run again
    is_one_command: bool  # a test_command, which cannot be narrowed


class Schedule:
    def __init__(
        self, tools: Toolchain, workspace: Workspace, reach: Reach, reach_cache: ReachCache, files: Files
    ) -> None:
        self._tools, self._workspace, self._reach, self._reach_cache = tools, workspace, reach, reach_cache
        self._files, self._gone = tools.test_files(files), {path for path in files if files[path] is None}

    @property
    def files(self) -> set[str]:
        """The test files, with those that the runner has been seen to find under other names."""
        return {*self._files, *self._reach_cache.files} - self._gone

    def importers(self, paths: Collection[str]) -> set[str]:
        """List the test files that can load any of these, as far as imports show."""
        if ANYTHING in self._reach_cache.data.preloaded:
            return self.files
        tools = self._tools
        sources = [path for path in self._workspace.paths if path.endswith(tools.suffixes)] + tools.linked_sources()
        out = self._reach.out_of_reach({*paths, *self._reach.unindexed(sources)})
        if any(path not in out and tools.fixture_scope(path) is None for path in self._reach_cache.data.preloaded):
            return self.files
        scopes = [tools.fixture_scope(path) for path in (*sources, *paths) if path not in out]
        folders = tuple(scope for scope in scopes if scope is not None)
        return {file for file in self.files if file not in out or file.startswith(folders)}

    def readers(self, paths: Collection[str], files: Files) -> set[str]:
        """List the test files that can load code which spells out the name, a folder or the kind of any of these."""
        if not paths:
            return set()
        names = "|".join({re.escape(name) for path in paths for name in _names_of(path)})
        pattern, naming = re.compile(os.fsencode(f"[\"'/*}}]({names})[\"'/]")), []
        for path in self._workspace.paths_with(files):
            with suppress(OSError):  # such as a link that leads nowhere
                if path.endswith(self._tools.suffixes) and pattern.search(self._workspace.read(path, files)):
                    naming.append(path)
        return self.importers(naming) if naming else set()

    def needed(self, candidate: Candidate, surveys: Sequence[Survey]) -> set[str]:
        """List the test files that were seen to reach the change, and those that may for all we know."""
        entries, importers = [survey.entry for survey in surveys], self.importers(candidate.paths)
        seen = self._reach_cache.entering([ANYTHING, *entries]) | self._needed_whole(candidate)
        # Whether these leave a gap is judged from a run, and never from memory.
        if skipping := importers.intersection(self._reach_cache.data.skipping):
            naming = self.naming(candidate.regions)
            seen |= {file for file in skipping if file in naming or not self._reach_cache.passed_in(file)}
        if self._shows_without_a_call(surveys):
            return seen | importers
        return seen | (importers - self._reach_cache.data.entered.keys())

    def spared(self, candidate: Candidate, surveys: Sequence[Survey]) -> frozenset[str]:
        """List the slow test functions that were seen not to reach the change."""
        if self._shows_without_a_call(surveys):
            return frozenset()
        entries, files = [ANYTHING, *(survey.entry for survey in surveys)], self.files - self._needed_whole(candidate)
        return frozenset(self._reach_cache.avoiding(entries, files.difference(candidate.written_paths)))

    def _needed_whole(self, candidate: Candidate) -> set[str]:
        with_cases = self.files & {case.path for case in candidate.cases}
        return with_cases | self.affected_by(candidate.paths_aside, candidate.after)

    def _shows_without_a_call(self, surveys: Sequence[Survey]) -> bool:
        return any(survey.shows_without_a_call or self._reach_cache.is_shared(survey.entry) for survey in surveys)

    def relevant_tests(
        self, candidate: Candidate, region: Region | None, entry: str, finished: Set[str]
    ) -> RelevantTests:
        """Find the test files that could judge a region or, with none, the data, tests and deleted files."""
        if region:
            importing = self.importers([region.path])
            related = importing & (self.naming([region]) | self._reach_cache.entering([entry]))
        else:
            importing, related = self.affected_by(candidate.paths_aside, candidate.after), set()
        there = self._workspace.paths_with(candidate.after)
        importing &= there
        package = self._package_of(region.path, there) if region else None
        return RelevantTests(
            importing,
            related,
            with_tests={
                file for file in importing if self._tools.count_tests(self._workspace.read(file, candidate.after))
            },
            in_same_package={file for file in importing if self._package_of(file, there) == package},
            passed_before={file for file in importing - finished if self._reach_cache.passed_in(file)},
            is_one_command=not self._tools.can_select_tests,
        )

    def naming(self, regions: Sequence[Region]) -> set[str]:
        return {user for region in regions for user in self._reach.possible_users(region.path, region.name)}

    def affected_by(self, paths: Collection[str], files: Files) -> set[str]:
        """List the test files that may use files without probes: any may read data, and prose if it is named."""
        sources = [path for path in paths if path.endswith(self._tools.suffixes)]
        if any(self._reach_cache.may_be_data(path) for path in paths if path not in sources):
            return self.files
        readers = self.readers(set(paths).difference(sources), files)
        return readers | self.files.intersection(paths) | (self.importers(sources) if sources else set())

    def nearest_first(self, files: Collection[str], candidate: Candidate, surveys: Sequence[Survey]) -> list[str]:
        if len(files) < 2:
            return list(files)
        seen = self._reach_cache.entering([survey.entry for survey in surveys])
        naming = self.naming(candidate.regions)
        edited = [PurePosixPath(path) for path in candidate.written_paths]

        def distance(file: str) -> tuple[object, ...]:
            path = PurePosixPath(file)
            is_namesake = any(source.stem.strip("_") in path.stem for source in edited)
            shared_folders = max((len({*source.parents} & {*path.parents}) for source in edited), default=0)
            signs = (path in edited, file in seen, file in naming, is_namesake)
            return [not sign for sign in signs], -shared_folders, self._reach_cache.estimate([file]), file

        return sorted(files, key=distance)

    def _package_of(self, path: str, paths: Set[str]) -> PurePosixPath:
        """Find the nearest folder with packaging of its own."""
        for folder in PurePosixPath(path).parents:
            if any(str(folder / name) in paths for name in self._tools.manifests):
                return folder
        return PurePosixPath()


def _names_of(path: str) -> list[str]:
    file = PurePosixPath(path)
    return [*file.parts, file.suffix] if path.endswith(PROSE) else [*file.parts]
