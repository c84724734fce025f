"""Run mypy on the copy, and make sure that it looked at the edited functions."""

import hashlib
import json
import os
import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from verifiers.candidate import Files, Region
from verifiers.report import Place, Unavailable
from verifiers.runner import last_words
from verifiers.toolchains.base import TypeRun, diagnose
from verifiers.toolchains.python.configs import has_section
from verifiers.toolchains.python.environment import Environment
from verifiers.toolchains.python.probes import Prober

_FLAGS = (
    *("--check-untyped-defs", "--follow-imports=silent", "--namespace-packages", "--explicit-package-bases"),
    *("--no-pretty", "--no-color-output", "--no-error-summary", "--hide-error-context", "--show-error-codes"),
    *("--hide-column-numbers", "--hide-error-end", "--show-absolute-path", "--no-install-types"),
)
# Without settings of its own, a project has not asked for annotations on locals, or for stubs.
_LENIENT = ("--config-file=", "--disable-error-code=var-annotated", "--disable-error-code=import-untyped")
_CONFIGS = {"mypy.ini": "mypy", ".mypy.ini": "mypy", "pyproject.toml": "tool.mypy", "setup.cfg": "mypy"}
_FIRST_WITH_JSON = (1, 11)
# Older versions write only this, and newer ones still do for some errors that stop them.
_PLAIN_ERROR = re.compile(r"(.+?):(?:(\d+):)?(?:\d+:)* error: (.*)")
_SECONDS = 900

# mypy can pass a function without reading it: under ignore_errors, on another platform's branch, or after
# a blocking error elsewhere. So each edited function gets an undefined name, which mypy has to report.
_CANARY = "caveman_canary_{}_"


def check(env: Environment, files: Files, paths: Sequence[str], regions: Sequence[Region], prober: Prober) -> TypeRun:
    laid, added_lines, canaries = dict(files), defaultdict[str, list[int]](list), dict[str, Region]()
    for region in sorted(regions, key=lambda its: -its.new_lines.start):
        name = _CANARY.format(len(canaries))
        facts = prober.any_version(region.path, files[region.path]).functions.get(region.new_lines.start)
        if region.kind != "function":
            canaries[name] = region
            laid[region.path] += f"\n\n{name}\n".encode()
        elif facts and facts.canary:
            canaries[name] = region
            laid[region.path], on_own_line = _with_statement(laid[region.path], name, *facts.canary)
            if on_own_line:
                added_lines[region.path].insert(0, facts.canary[0])
    env.workspace.lay(laid)

    projects = defaultdict(list)
    for path in paths:
        projects[env.project_of(path)].append(path)
    faults, unseen = [], dict(canaries)
    for project, its_paths in projects.items():
        for path, line, message in _errors(env, project, its_paths):
            if names := [name for name in canaries if name in message]:
                unseen.pop(names[0], None)
            else:
                shifted = [added + count for count, added in enumerate(added_lines[path])]
                faults.append(diagnose(message, Place(path, line - bisect_left(shifted, line))))
    if not unseen:
        return TypeRun("mypy", tuple(faults))
    blocker = next((str(f) for f in faults if f.places[0].path not in paths or "[syntax]" in f.message), "")
    cause = blocker or "the project's settings exempt it, or mypy takes it for unreachable"
    missed = next(iter(unseen.values()))
    return TypeRun("mypy", tuple(faults), f"mypy did not check {missed.name or missed.path}: {cause}")


def _with_statement(data: bytes, statement: str, line: int, column: int) -> tuple[bytes, bool]:
    lines = data.splitlines(keepends=True)
    lead, rest = lines[line - 1][:column], lines[line - 1][column:]
    on_own_line = not lead.strip()
    lines[line - 1] = lead + statement.encode() + (b"\n" + lead if on_own_line else b"; ") + rest
    return b"".join(lines), on_own_line


def _errors(env: Environment, project: Path, paths: Sequence[str]) -> Iterator[tuple[str, int, str]]:
    root = env.workspace.root
    config = _config(project, root)
    cwd = config.parent if config else project
    roots = [str(path) for path in env.source_roots(project)]
    # The project's own mypy comes with its plugins. -P keeps the project's modules from shadowing ours.
    mypy = [env.python, "-m", "mypy"] if env.has("mypy") else [sys.executable, "-P", "-m", "mypy"]
    cache = env.workspace.home / "mypy" / hashlib.sha256(bytes(cwd)).hexdigest()[:8]
    argv = [*mypy, *_FLAGS, *([f"--config-file={config}"] if config else _LENIENT), f"--cache-dir={cache}"]
    if not env.has("mypy"):
        argv.append(f"--python-executable={env.python}")
    if not env.has("mypy") or env.is_at_least("mypy", _FIRST_WITH_JSON):
        argv.append("--output=json")
    variables = {
        "MYPYPATH": os.pathsep.join([*roots, *filter(None, [os.environ.get("MYPYPATH")])]),
        "PYTHONPATH": os.pathsep.join(env.outside_path()),
    }
    done = env.runner.run([*argv, *(str(root / path) for path in paths)], cwd, _SECONDS, variables)
    found = list(filter(None, map(_error_in, done.output.splitlines())))
    if done.timed_out:
        raise Unavailable(f"mypy did not finish within {_SECONDS} s")
    if (done.code and not found) or "INTERNAL ERROR" in done.output:
        raise Unavailable(f"mypy failed: {env.workspace.relative(last_words(done.output))}")
    for path, line, message in found:
        yield os.path.relpath(cwd / path, root), line, env.workspace.relative(message)


def _error_in(line: str) -> tuple[str, int, str] | None:
    if line.startswith('{"file"'):
        error = json.loads(line)
        message = f"{error['message']}  [{error['code']}]"
        return (error["file"], max(error["line"], 0), message) if error["severity"] == "error" else None
    plain = _PLAIN_ERROR.fullmatch(line)
    return (plain[1], int(plain[2] or 0), plain[3]) if plain else None


def _config(project: Path, root: Path) -> Path | None:
    folders = [folder for folder in (project, *project.parents) if folder.is_relative_to(root)]
    files = ((folder / name, section) for folder in folders for name, section in _CONFIGS.items())
    return next((file for file, section in files if has_section(file, section)), None)
