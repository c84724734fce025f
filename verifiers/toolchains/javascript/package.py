"""A folder with a package.json: the programs installed for it, and how it runs its tests."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from verifiers.lint.calls import Call
from verifiers.lint.configs import folders_above
from verifiers.lint.options import Arguments
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.javascript.scripts import TestScript, runners_of, steps_of

_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies")


@dataclass
class Package:
    folder: Path
    top: Path  # the project's root, above which nothing is looked for

    def installed(self, name: str) -> Path | None:
        folders = folders_above(self.folder / "package.json", self.top)
        return next(filter(Path.exists, (folder / "node_modules" / name for folder in folders)), None)

    def program(self, name: str) -> str | None:
        return str(found) if (found := self.installed(f".bin/{name}")) else shutil.which(name)

    @property
    def scripts(self) -> dict[str, str]:
        return {name: str(script) for name, script in dict(self.manifest.get("scripts") or {}).items()}

    @property
    def dependencies(self) -> set[str]:
        return {name for kind in _DEPENDENCIES for name in self.manifest.get(kind) or ()}

    def calls_of(self, tool: str) -> Iterator[Call]:
        """Find each plain command in its scripts that runs this tool."""
        for name in self.scripts:
            yield from (call for call in steps_of(self.scripts, name) if call.program == tool and call.is_plain)

    @cached_property
    def own_tests(self) -> list[TestScript]:
        """What its `test` script runs, or else the runner that it depends on."""
        if runners := runners_of(self.scripts):
            return runners
        if "vitest" in self.dependencies or "jest" in self.dependencies:
            return [TestScript("vitest" if "vitest" in self.dependencies else "jest")]
        return []

    @property
    def test_scripts(self) -> list[TestScript]:
        return self.own_tests or [TestScript("node", Arguments(("--test",)))]

    @cached_property
    def manifest(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.folder / "package.json").read_bytes()))
        return {}


def packages_above(file: Path, top: Path) -> list[Package]:
    """List each folder above a file as a package, the nearest first."""
    return [Package(folder, top) for folder in folders_above(file, top)]


def packages_in(workspace: Workspace) -> dict[Path, Package]:
    """List the packages by their folders, from the root. They are read in the project itself."""
    folders = (Path(path).parent for path in workspace.paths if path.rpartition("/")[2] == "package.json")
    return {folder: Package(workspace.project / folder, workspace.copy_plan.top) for folder in sorted(folders)}


def dependents_of(workspace: Workspace, paths: Collection[str]) -> list[Path]:
    """List the folders of the workspace's other packages that depend on those of these files, by any chain."""
    packages = packages_in(workspace)
    own = {next((folder for folder in Path(path).parents if folder in packages), Path()) for path in paths} - {Path()}
    reached = sorted(own)
    for folder in reached:
        name = packages[folder].manifest.get("name")
        for other, package in packages.items():
            if name in package.dependencies and other not in reached:
                # One that is installed from a registry, as an example's may be, does not see the edit.
                installed = package.installed(str(name))
                if installed and installed.resolve() == packages[folder].folder:
                    reached.append(other)
    return reached[len(own) :]
