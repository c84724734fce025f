"""Which packages' tests a change needs, and which test files belong to each."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from verifiers.change import Files
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.base import Selection, file_of
from verifiers.toolchains.javascript.package import Package, dependents_of, packages_in
from verifiers.toolchains.javascript.scripts import does_more_than_delegate

_TEST_FILE = re.compile(r"([._-](test|spec)|(^|/)__tests__/.*)\.[cm]?[jt]sx?$")
TEST_DEFINITION = re.compile(rb"(?m)^\s*(?:it|test)(?:\.\w+)*\(")


class Suites:
    def __init__(self, workspace: Workspace, edited: Collection[str]) -> None:
        self._workspace, self._edited = workspace, edited
        self._all = {Path(): Package(workspace.project, workspace.copy_plan.top)} | packages_in(workspace)

    @property
    def packages(self) -> list[Package]:
        return [self._all[folder] for folder in self._folders]

    @property
    def can_select(self) -> bool:
        return not any(script.may_name_files for package in self.packages for script in package.test_scripts)

    def test_files(self, files: Files) -> list[str]:
        return [path for path in self._workspace.paths_with(files) if _TEST_FILE.search(path) and self._owners(path)]

    def for_selection(self, selection: Selection) -> dict[Path, Selection]:
        """Divide a selection among the packages, by their folders."""
        shares = {}
        for folder in self._folders:
            named = tuple(test for test in selection.named if folder in self._owners(file_of(test)))
            only = frozenset(file for file in selection.only or () if folder in self._owners(file))
            if named or only or (not selection.named and selection.only is None):
                shares[folder] = Selection(skip=selection.skip, only=only or None, named=named)
        return shares

    def _owners(self, path: str) -> list[Path]:
        """List the packages whose runners may take a test: its own, and any above it."""
        return [folder for folder in self._folders if folder in Path(path).parents]

    @cached_property
    def _folders(self) -> list[Path]:
        root, own = self._all[Path()], [self._runner_above(Path(path)) for path in self._edited]
        others = [self._runner_above(folder / "_") for folder in dependents_of(self._workspace, self._edited)]
        folders = list(dict.fromkeys([*own, *others]))
        is_workspace = "workspaces" in root.manifest or (root.folder / "pnpm-workspace.yaml").exists()
        if is_workspace and does_more_than_delegate(root.scripts):
            # It is what the project's CI runs. Unless it names its own files, it finds those of all packages.
            names_files = all(script.may_name_files for script in root.test_scripts)
            return list(dict.fromkeys([Path(), *(folders if names_files else ())]))
        return folders

    def _runner_above(self, path: Path) -> Path:
        """Find the nearest package with a test script or a runner, or else the file's own."""
        above = [folder for folder in path.parents if folder in self._all]
        return next((folder for folder in above if self._all[folder].own_tests), above[0])
