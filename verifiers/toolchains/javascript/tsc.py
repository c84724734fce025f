"""Run the project's tsc, and make sure that it looked.

tsc passes a file that no config includes, JavaScript without `checkJs`, and everything after a syntax error
elsewhere. So each file gets a deliberate error after its last line, which tsc must report.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from verifiers.candidate import Region
from verifiers.change import Files
from verifiers.errors import NotApplicable, Unavailable
from verifiers.report import Diagnostic, Place
from verifiers.sandbox.runner import Runner, last_words
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.base import TypeRun, diagnose
from verifiers.toolchains.javascript.package import Package, dependents_of, packages_in

_CANARY = b"\n;(0).cavemanCanary;\n"
_FAULT = re.compile(r"^(.+?)\((\d+),\d+\): error (TS\d+: .*(?:\n .*)*)", re.MULTILINE)
_OF_TYPES = re.compile(r"[jt]sx?\(\d+,\d+\): error TS[27]\d{3}:")  # a syntax error or a bad option comes alone
_CONFIG = re.compile(r"(^|/)[tj]sconfig[^/]*\.json$")
_BARE_TSC = re.compile(r"(^|[&;|] *)tsc(?![^&;|]* (-p|-b|--project|--build)\b)( |$)")
_SECONDS = 900


def check(
    workspace: Workspace, runner: Runner, files: Files, paths: Sequence[str], regions: Sequence[Region]
) -> TypeRun:
    workspace.lay({**files, **{path: workspace.read(path, files) + _CANARY for path in paths}})
    tsc = _Tsc(workspace, runner)
    for path in paths:
        for config in tsc.configs_for(path):
            if path not in tsc.seen_by:
                tsc.run(config)
    if not tsc.tried:
        raise NotApplicable("there is no tsconfig.json or jsconfig.json")
    for path in paths:
        for config in tsc.downstream(path):
            tsc.run(config)
    has_stopped = "error TS" in tsc.output and not tsc.seen_by and not _OF_TYPES.search(tsc.output)
    why = f": {last_words(tsc.output, 1)}" if has_stopped else "; see `include` and `checkJs`"
    blind = [f"tsc does not check {region.path}{why}" for region in regions if region.path not in tsc.seen_by]
    unbuilt = [f"tsc cannot see into a project that is not built: {f}" for f in tsc.faults if "TS6305" in f.message]
    return TypeRun("tsc", (*tsc.faults,), next(iter(blind + unbuilt), ""), has_stopped or bool(unbuilt))


class _Tsc:
    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._runner = workspace, runner
        self.faults: dict[Diagnostic, None] = {}
        self.seen_by: dict[str, Path] = {}
        self.tried: set[Path] = set()
        self.output = ""

    def configs_for(self, path: str) -> list[Path]:
        """List the configs that may check a file: the root's if a script runs it, and then the nearest."""
        workspace = self._workspace
        folder = workspace.nearest(path, "tsconfig.json") or workspace.nearest(path, "jsconfig.json")
        near = sorted(folder.glob("[tj]sconfig*.json"), key=lambda file: (len(file.name), file.name)) if folder else []
        sources = [source for config in near for source in self._sources_of(config)]
        return list(dict.fromkeys([*self._of_the_whole, *sources]))

    def downstream(self, path: str) -> Iterator[Path]:
        """List the configs of other projects that build on this file's."""
        if (own := self.seen_by.get(path)) is None or own in self._of_the_whole:
            return
        reached = [own]
        for config in reached:
            reached += [user for user in self._users_of(config) if user not in reached]
        yield from (config for config in reached if not self._is_a_list(config))
        packages = dependents_of(self._workspace, [path])
        configs = (self._workspace.root / folder / "tsconfig.json" for folder in packages)
        yield from (source for config in configs if config.is_file() for source in self._sources_of(config))

    def run(self, config: Path) -> None:
        """Check a project, after writing in the copy the declarations of those that it refers to."""
        if config in self.tried:
            return
        self.tried.add(config)
        for reference in self._references.get(config, ()):
            self.run(reference)
        is_needed = not all(map(self._is_a_list, self._users_of(config)))
        self.output = self._output(config, emits=is_needed)
        for place, line, message in _FAULT.findall(self.output):
            if "cavemanCanary" in message:
                self.seen_by.setdefault(os.path.normpath(place), config)
            else:
                self.faults[diagnose(message, Place(os.path.normpath(place), int(line)))] = None

    def _output(self, config: Path, emits: bool) -> str:
        workspace = self._workspace
        if not (program := Package(config.parent, workspace.top).program("tsc")):
            if any("typescript" in package.dependencies for package in packages_in(workspace).values()):
                raise Unavailable("tsc is not installed")
            raise NotApplicable("tsc is not installed; add typescript to the project")
        memory = workspace.home / f"{workspace.relative(str(config)).replace('/', '-')}.tsbuildinfo"
        options = ["--pretty", "false", "--incremental", "--tsBuildInfoFile", str(memory)]
        if emits:
            memory.unlink(missing_ok=True)  # it would say that the declarations are still there
            options += ["--noEmit", "false", "--emitDeclarationOnly", "--declaration", "--noEmitOnError", "false"]
        else:
            options += ["--noEmit"]
        done = self._runner.run([program, "-p", str(config), *options], workspace.root, _SECONDS)
        if done.timed_out or (done.code and "error TS" not in done.output):
            raise Unavailable(f"tsc could not run: {'out of time' if done.timed_out else last_words(done.output)}")
        return workspace.relative(done.output)

    @cached_property
    def _of_the_whole(self) -> list[Path]:
        root = self._workspace.root
        is_run = any(map(_BARE_TSC.search, Package(root, root).scripts.values()))
        config = root / "tsconfig.json"
        return [config] if is_run and config.is_file() and not self._is_a_list(config) else []

    @cached_property
    def _settings(self) -> dict[Path, dict[str, Any]]:
        """The settings of the configs that refer to others."""
        import json5

        found = {}
        for file in (self._workspace.root / path for path in self._workspace.paths if _CONFIG.search(path)):
            with suppress(OSError, ValueError, TypeError):  # tsc will say what is wrong with it
                if '"references"' in (text := file.read_text("utf-8-sig")):
                    found[file] = dict(json5.loads(text))
        return found

    @cached_property
    def _references(self) -> dict[Path, list[Path]]:
        found = {}
        for config, settings in self._settings.items():
            references = settings.get("references") or ()
            places = (Path(os.path.normpath(config.parent / reference["path"])) for reference in references)
            files = (place / "tsconfig.json" if place.is_dir() else place for place in places)
            found[config] = [file for file in files if file.is_file()]
        return found

    def _users_of(self, config: Path) -> list[Path]:
        return [user for user, references in self._references.items() if config in references]

    def _is_a_list(self, config: Path) -> bool:
        """Tell whether a config only refers to others, and has no files of its own."""
        settings = self._settings.get(config, {})
        own = settings.get("files"), settings.get("include")
        return [] in own and not any(own)

    def _sources_of(self, config: Path) -> list[Path]:
        if not self._is_a_list(config):
            return [config]
        return [reference for reference in self._references[config] if not self._is_a_list(reference)]
