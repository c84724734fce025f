"""A folder with a package.json: the programs installed for it, and how it runs its tests."""

import json
import re
import shlex
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Any, Literal

from verifiers.workspace import Workspace

# Options that would wait for a person, rewrite snapshots, stop early, or report in their own way.
_OVERRIDDEN = re.compile(
    r"run|watch|-u|-w|-b|--(watch|update|ui$|bail|coverage|collectCoverage|(test-)?reporter|outputFile|json).*"
)
_TAKES_A_VALUE = re.compile(
    r"--((test-)?reporters?(-destination)?|outputFile.*|coverage[A-Z].*|collectCoverageFrom"
    r"|coverage\.(?!enabled|all|clean|reportOn|skipFull|thresholds\.(100|perFile|autoUpdate)).*)"
)
_TAKES_A_LIST = ("--reporters", "--coverageReporters", "--coveragePathIgnorePatterns")
_LAUNCHER = re.compile(r"npx|pnpm|yarn|exec|cross-env|\w+=.*")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies")


@dataclass(frozen=True)
class TestScript:
    name: Literal["vitest", "jest", "node"]
    arguments: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()

    @property
    def may_name_files(self) -> bool:
        """Files that we name would then be run beside its own, and not in their place."""
        pairs = zip(("", *self.arguments), self.arguments, strict=False)
        known = ("-c", "--config", "--dir", "--root", "--project", "--environment", "--env", "--pool", "--maxWorkers")
        return self.name == "node" or any(not word.startswith("-") and before not in known for before, word in pairs)


@dataclass
class Package:
    folder: Path
    top: Path  # the project's root, above which nothing is looked for

    def installed(self, name: str) -> Path | None:
        folders = [folder for folder in (self.folder, *self.folder.parents) if folder.is_relative_to(self.top)]
        return next(filter(Path.exists, (folder / "node_modules" / name for folder in folders)), None)

    def program(self, name: str) -> str | None:
        return str(found) if (found := self.installed(f".bin/{name}")) else shutil.which(name)

    @property
    def scripts(self) -> dict[str, str]:
        return {name: str(script) for name, script in dict(self.manifest.get("scripts") or {}).items()}

    @property
    def dependencies(self) -> set[str]:
        return {name for kind in _DEPENDENCIES for name in self.manifest.get(kind) or ()}

    def calls_of(self, tool: str) -> Iterator[list[str]]:
        """The arguments of each command in its scripts that runs this tool."""
        for command in (part for script in self.scripts.values() for part in re.split(r"&&|\|\||;", script)):
            with suppress(ValueError):
                words = list(dropwhile(_LAUNCHER.fullmatch, shlex.split(command)))
                if words[:1] == [tool]:
                    yield words[1:]

    @cached_property
    def called_runners(self) -> list[TestScript]:
        """As the `test` script calls them, itself or through other scripts."""
        commands, seen, runners = re.split(r"&&|\|\||;", self.scripts.get("test", "")), {"test"}, []
        for command in commands:
            if (other := re.match(r"\s*(?:npm|pnpm|yarn) (?:run )?(\S+)", command)) and other[1] not in seen:
                seen.add(other[1])
                commands += re.split(r"&&|\|\||;", self.scripts.get(other[1], ""))
            with suppress(ValueError):  # quotes that the split has torn apart
                if runner := _runner_in(shlex.split(command)):
                    runners.append(runner)
        return list(dict.fromkeys(runners))

    @property
    def test_scripts(self) -> list[TestScript]:
        """With no script that calls one, the runner that it depends on."""
        if self.called_runners:
            return self.called_runners
        if "vitest" in self.dependencies or "jest" in self.dependencies:
            return [TestScript("vitest" if "vitest" in self.dependencies else "jest")]
        return [] if self.scripts.get("test", "echo").split()[:1] != ["echo"] else [TestScript("node", ("--test",))]

    @cached_property
    def manifest(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads((self.folder / "package.json").read_bytes()))
        return {}


def packages_in(workspace: Workspace) -> dict[Path, Package]:
    """By their folders, from the root. They are read in the project itself."""
    folders = (Path(path).parent for path in workspace.paths if path.rpartition("/")[2] == "package.json")
    return {folder: Package(workspace.project / folder, workspace.holdings.top) for folder in sorted(folders)}


def dependents_of(workspace: Workspace, paths: Collection[str]) -> list[Path]:
    """The folders of the workspace's other packages that depend on those of these files, by any chain."""
    packages = packages_in(workspace)
    own = {next((folder for folder in Path(path).parents if folder in packages), Path()) for path in paths} - {Path()}
    reached = sorted(own)
    for folder in reached:
        name = packages[folder].manifest.get("name")
        users = (its for its, package in packages.items() if name in package.dependencies and its not in reached)
        # One that is installed from a registry, as an example's may be, does not see the edit.
        reached += [its for its in users if _is_linked(packages[its].installed(str(name)), packages[folder])]
    return reached[len(own) :]


def _is_linked(installed: Path | None, package: Package) -> bool:
    return bool(installed and installed.resolve() == package.folder)


def _runner_in(words: list[str]) -> TestScript | None:
    names = [re.sub(r".*/|\.m?js$", "", word) for word in words]
    for name in ("vitest", "jest", "node"):
        if name in names and (name != "node" or "--test" in words):
            at = names.index(name)
            variables = dict(word.split("=", 1) for word in words[:at] if re.match(r"\w+=", word))
            if name != "node" and (options := [word for word in words[:at] if word.startswith("--experimental")]):
                variables["NODE_OPTIONS"] = " ".join(options)
            return TestScript(name, tuple(_kept(words[at + 1 :])), tuple(variables.items()))
    return None


def _kept(words: Sequence[str]) -> Iterator[str]:
    """The value of an option that is dropped goes with it, or it would be taken for a file."""
    dropped = ""
    for word in words:
        is_value = _TAKES_A_VALUE.fullmatch(dropped) or word.isdigit() or word in ("true", "false")
        if dropped and "=" not in dropped and not word.startswith("-") and is_value:
            dropped = dropped if dropped in _TAKES_A_LIST else ""
        elif _OVERRIDDEN.fullmatch(word):
            dropped = word
        else:
            dropped = ""
            yield word
