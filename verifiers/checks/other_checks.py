"""Name the checks that a project has, and that nothing here runs. This only words a message, so it may guess."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.checks.base import CheckContext, Checker
from verifiers.errors import Unavailable
from verifiers.lint.configs import folders_above, nearest_with
from verifiers.lint.hooks import hooks_for
from verifiers.lint.recipes import checking_recipes
from verifiers.report import Report, Verdict, first_few
from verifiers.toolchains.base import Toolchain

REMEDY = "set `check_command` to have them run"
_MOST_NAMED, _MOST_FOLDERS = 6, 20
_FOR_ANY_LANGUAGE = ("codespell", "typos", "cspell", "semgrep")
_NO_CHECKS = ("caveman", "echo", "cd", "true", "exit", "make", "just")


class OtherChecks(Checker):
    name, activity = "other-checks", "Looking for other checks"
    tier = "types"

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._found: dict[tuple[str, ...], str] = {}

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return self.context.settings.reaches(self.tier) and not so_far.failure and bool(self._left_out(candidate))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        return Report("skipped", f"not run: {self._left_out(candidate)}; {REMEDY}")

    def _left_out(self, candidate: Candidate) -> str:
        paths = tuple(candidate.written_paths)
        if paths not in self._found:
            self._found[paths] = checks_not_run(self.context, paths)
        return self._found[paths]


def checks_not_run(context: CheckContext, paths: Iterable[str]) -> str:
    """Name the checks of these source files that nothing runs, as in "ty, pyupgrade (a hook), just lint"."""
    if context.settings.check_command or context.settings.is_loose:
        return ""
    by_folder = {Path(path).parent: path for path in paths if path.endswith(context.suffixes)}
    samples = list(by_folder.values())[:_MOST_FOLDERS]
    found = dict.fromkeys(name for path in samples for name in _not_run_for(context, path))
    names = [name for name in found if f"{name} (a hook)" not in found]
    return first_few(names, _MOST_NAMED)


def _not_run_for(context: CheckContext, path: str) -> Iterator[str]:
    file, top = context.workspace.project / path, context.workspace.copy_plan.top
    tools, covered = context.tools_for(path), _programs_run(context, path).union(_NO_CHECKS)
    for name, settings in tools.other_tools.items():
        if name not in covered and nearest_with(file, top, settings):
            yield name
    for hook in hooks_for(top, file):
        names = {hook.name, hook.name.partition("-")[0]}  # as in `ruff-format`
        known = names.intersection([*tools.other_tools, *_FOR_ANY_LANGUAGE])
        if covered.isdisjoint(names) and (known or hook.states_files) and not hook.id.startswith("caveman"):
            yield f"{min(known, default=hook.id)} (a hook)"
    recipes = [recipe for folder in folders_above(file, top) for recipe in checking_recipes(folder)]
    for recipe in (*recipes, *tools.checking_scripts(path)):
        if recipe.command not in covered and not covered.issuperset(call.program for call in recipe.calls):
            yield recipe.command


def _programs_run(context: CheckContext, path: str) -> set[str]:
    style, settings = context.style_tools.style(path), context.settings
    programs = {tool.command.name for tool in style.linters} | {tool.command.name for tool in style.formatters}
    for command in filter(None, (settings.lint_command, settings.format_command, settings.test_command)):
        programs.update([" ".join(command), *(Path(word).name for word in command)])
    with suppress(Unavailable):
        programs |= context.tools_for(path).programs_run(path)
    return programs
