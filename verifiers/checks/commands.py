"""Run a command that the user has stated in the copy, with the project's environment and no shell."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from verifiers.change import Files
from verifiers.checks.base import CheckContext
from verifiers.errors import Unavailable
from verifiers.sandbox.workspace import Workspace

SECONDS = 900
_RUNS_KEPT = 4
_OUR_HOOKS = ("caveman", "caveman-check")


class NoAnswer(Exception):
    """A command gave no result. The cause is worded to follow its name."""

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


@dataclass(frozen=True)
class CommandRun:
    code: int
    stdout: str
    stderr: str
    rewritten: Sequence[str]  # the source files that it changed in the copy


@dataclass
class StatedCommand:
    """A command that remembers its last few runs, as the old code is the same in every round."""

    context: CheckContext
    argv: Sequence[str]
    folder: str = ""
    imports_the_project: bool = False
    _runs: dict[str, CommandRun] = field(default_factory=dict)

    def run(self, files: Files) -> CommandRun:
        """Run it on the project with these files in it. Raises NoAnswer."""
        tree = self.context.workspace.fingerprint(files)
        run = self._runs.pop(tree, None) or self._run_afresh(files)
        self._runs[tree] = run
        if len(self._runs) > _RUNS_KEPT:
            del self._runs[next(iter(self._runs))]
        return run

    def _run_afresh(self, files: Files) -> CommandRun:
        workspace = self.context.workspace
        try:
            variables = self._variables(files)
            workspace.lay(files)
            argv = [workspace.program(self.argv[0]), *(_in_the_copy(workspace, word) for word in self.argv[1:])]
            stdout, done = self.context.runner.answer(argv, workspace.root / self.folder, SECONDS, env=variables)
        except Unavailable as error:
            raise NoAnswer(f"does not start: {error}", "Install it, or correct the command.") from None
        if done.timed_out:
            raise NoAnswer(f"did not finish in {SECONDS} s", "Give it less to do.")
        if done.code < 0:
            raise NoAnswer(f"was ended by signal {-done.code}", "See that it runs to its end.")
        return CommandRun(
            done.code, stdout.decode(errors="replace"), done.output, _changed_sources(self.context, files)
        )

    def _variables(self, files: Files) -> dict[str, str]:
        """Lead it to the project's environment, which the copy lacks, and to caches that outlast a run."""
        workspace = self.context.workspace
        folders = [*map(str, workspace.program_folders(workspace.root)), os.environ.get("PATH", os.defpath)]
        variables = {
            "PATH": os.pathsep.join(folders),
            "SKIP": ",".join([*_OUR_HOOKS, os.environ.get("SKIP", "")]),  # or `pre-commit run` would start us again
            "SEMGREP_SETTINGS_FILE": str(workspace.home / "semgrep.yml"),
            "SEMGREP_LOG_FILE": str(workspace.home / "semgrep.log"),
        }
        for tools in self.context.toolchains:
            variables |= tools.command_variables()
            if self.imports_the_project:
                variables |= tools.import_variables(files)
        return variables


def _changed_sources(context: CheckContext, files: Files) -> list[str]:
    """List the source files that the command changed. To write the same bytes again is no change."""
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
