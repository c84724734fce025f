"""Run a command that the user has stated in the copy, with the project's environment and no shell."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from verifiers.change import Files
from verifiers.checks.base import CheckContext
from verifiers.lint.findings.finding import Finding
from verifiers.sandbox.runner import Finished
from verifiers.sandbox.workspace import Workspace

SECONDS = 900
_OUR_HOOKS = ("caveman", "caveman-check")


@dataclass(frozen=True)
class CommandRun:
    answer: str  # its standard output
    done: Finished
    rewritten: Sequence[str]  # the source files that it changed in the copy


def run_in_copy(
    context: CheckContext,
    argv: Sequence[str],
    files: Files,
    folder: str = "",
    variables: Mapping[str, str] | None = None,
) -> CommandRun:
    """Raises Unavailable if it does not start."""
    workspace, (program, *arguments) = context.workspace, argv
    workspace.lay(files)
    words = [_in_the_copy(workspace, word) for word in arguments]
    env = {**_variables(workspace), **(variables or {})}
    answer, done = context.runner.answer(
        [workspace.program(program), *words], workspace.root / folder, SECONDS, env=env
    )
    return CommandRun(answer.decode(errors="replace"), done, _changed_sources(context, files))


def from_the_root(workspace: Workspace, findings: Iterable[Finding], folder: str = "") -> list[Finding]:
    """Gives the findings of a run in that folder the paths that the user knows."""
    placed = []
    for finding in findings:
        path = os.path.relpath(workspace.root / folder / finding.path, workspace.root)
        placed.append(replace(finding, path=path, message=workspace.relative(finding.message)))
    return placed


def _changed_sources(context: CheckContext, files: Files) -> list[str]:
    """A generator that writes the same bytes again has changed nothing."""
    workspace, changed = context.workspace, []
    for path_from_top in workspace.rewritten():
        copy = workspace.top / path_from_top
        path = os.path.relpath(copy, workspace.root)
        if path.endswith(context.suffixes) and (not copy.is_file() or copy.read_bytes() != workspace.read(path, files)):
            changed.append(path)
    return changed


def _in_the_copy(workspace: Workspace, word: str) -> str:
    path = Path(word)
    if path.is_absolute() and path.resolve().is_relative_to(workspace.project):
        copied = workspace.root / path.resolve().relative_to(workspace.project)
        return str(copied) if copied.exists() else word
    return word


def _variables(workspace: Workspace) -> dict[str, str]:
    """The copy has no environment of its own, and loses whatever a tool leaves in it."""
    home, programs = workspace.home, Path(workspace.settings.python).parent
    is_virtual = (programs.parent / "pyvenv.cfg").exists()
    folders = [str(programs), str(workspace.root / "node_modules/.bin"), os.environ.get("PATH", os.defpath)]
    return {
        "PATH": os.pathsep.join(folders),
        **dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT") if is_virtual else (), str(programs.parent)),
        "UV_NO_SYNC": "1",
        "SKIP": ",".join([*_OUR_HOOKS, os.environ.get("SKIP", "")]),  # or `pre-commit run` would start us again
        "MYPY_CACHE_DIR": str(home / "finder-mypy"),
        "SEMGREP_SETTINGS_FILE": str(home / "semgrep.yml"),
        "SEMGREP_LOG_FILE": str(home / "semgrep.log"),
    }
