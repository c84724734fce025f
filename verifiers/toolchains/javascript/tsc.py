"""Run the project's tsc, and make sure that it looked.

tsc passes a file that no config includes, JavaScript without `checkJs`, and everything after a syntax error
elsewhere. So each file gets a deliberate error after its last line, which tsc must report.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from verifiers.candidate import Files, Region
from verifiers.report import Diagnostic, Place, Unavailable
from verifiers.runner import Runner, last_words
from verifiers.toolchains.base import TypeRun, diagnose
from verifiers.toolchains.javascript.package import Package
from verifiers.workspace import Workspace

_CANARY = b"\n;(0).cavemanCanary;\n"
_FAULT = re.compile(r"^(.+?)\((\d+),\d+\): error (TS\d+: .*(?:\n .*)*)", re.MULTILINE)
_SECONDS = 900


def check(
    workspace: Workspace, runner: Runner, files: Files, paths: Sequence[str], regions: Sequence[Region]
) -> TypeRun:
    contents = {path: files[path] if path in files else (workspace.project / path).read_bytes() for path in paths}
    workspace.lay({**files, **{path: data + _CANARY for path, data in contents.items()}})
    faults, seen, tried, output = dict[Diagnostic, None](), set[str](), set[Path](), ""
    for path in paths:
        for config in _configs(workspace, path):
            if path not in seen and config not in tried:
                tried.add(config)
                output = _run(workspace, runner, config)
                for place, line, message in _FAULT.findall(output):
                    if "cavemanCanary" in message:
                        seen.add(os.path.normpath(place))
                    else:
                        faults[diagnose(message, Place(os.path.normpath(place), int(line)))] = None
    if not tried:
        raise Unavailable("there is no tsconfig.json or jsconfig.json")
    why = f": {last_words(output, 1)}" if "error TS" in output and not seen else "; see `include` and `checkJs`"
    unseen = (f"tsc does not check {region.path}{why}" for region in regions if region.path not in seen)
    return TypeRun("tsc", (*faults,), next(unseen, ""))


def _configs(workspace: Workspace, path: str) -> list[Path]:
    """The nearest tsconfig.json may only refer to others beside it."""
    folder = workspace.nearest(path, "tsconfig.json") or workspace.nearest(path, "jsconfig.json")
    return sorted(folder.glob("[tj]sconfig*.json"), key=lambda file: (len(file.name), file.name)) if folder else []


def _run(workspace: Workspace, runner: Runner, config: Path) -> str:
    if not (program := Package(config.parent, workspace.root).program("tsc")):
        raise Unavailable("tsc is not installed; add typescript to the project")
    memory = workspace.home / f"{workspace.relative(str(config)).replace('/', '-')}.tsbuildinfo"
    options = ["--noEmit", "--pretty", "false", "--incremental", "--tsBuildInfoFile", str(memory)]
    done = runner.run([program, "-p", str(config), *options], workspace.root, _SECONDS)
    if done.timed_out or (done.code and "error TS" not in done.output):
        raise Unavailable(f"tsc could not run: {'out of time' if done.timed_out else last_words(done.output)}")
    return workspace.relative(done.output)
