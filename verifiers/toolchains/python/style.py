"""Which of ruff, black, isort and flake8 the project has chosen for a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path

from verifiers.configs import nearest_with, table_in
from verifiers.style.hooks import Hook, hooks_for, tools_kept_from
from verifiers.style.tools import Command, Formatter, Linter, Style
from verifiers.toolchains.python.environment import Environment

_SETTINGS: Mapping[str, Mapping[str, str]] = {  # each file with the section that it must have
    "ruff": {".ruff.toml": "", "ruff.toml": "", "pyproject.toml": "tool.ruff"},
    "black": {"pyproject.toml": "tool.black"},
    "isort": {".isort.cfg": "", "pyproject.toml": "tool.isort", "setup.cfg": "isort", "tox.ini": "isort"},
    "flake8": {".flake8": "", "setup.cfg": "flake8", "tox.ini": "flake8"},
}
_OF_RUFFS_LINTER = {"lint", "select", "extend-select", "ignore", "extend-ignore", "per-file-ignores", "extend"}
# A hook's options that say what to do with the result, which is for us to say.
_MODE = re.compile(
    r"-[cq]|--(check.*|diff|(no-)?fix(-only)?|unsafe-fixes|show-.*|exit-.*|statistics|count|verbose|color|quiet"
    r"|force-exclude|no-cache|output-format.*)"
)


@dataclass(frozen=True)
class _Choices:
    env: Environment
    file: Path
    hooks: Sequence[Hook]
    kept_off: set[str]  # tools whose hooks exclude the file, which their settings then do not bring back

    def settings(self, tool: str) -> Path | None:
        return nearest_with(self.file, self.env.workspace.holdings.top, _SETTINGS[tool])

    def hook(self, *names: str) -> Hook | None:
        return next((hook for hook in self.hooks if hook.name in names), None)

    @property
    def ruff_hooks(self) -> Sequence[Hook | None]:
        """Often one sorts imports and another lints."""
        return [hook for hook in self.hooks if hook.name in ("ruff", "ruff-check")] or [None]

    def is_left_to(self, tool: str) -> bool:
        """By its settings. black and flake8 heed what these exclude only when they find the files themselves."""
        if tool in self.kept_off or not (settings := self.settings(tool)):
            return False
        path = self.file.relative_to(settings.parent)
        table = table_in(settings, _SETTINGS[tool][settings.name] or tool)
        excluded = [str(table[key]) for key in ("exclude", "extend-exclude", "extend_exclude") if table.get(key)]
        if tool == "black":
            with suppress(re.error):
                return not any(re.search(its, f"/{path}", re.VERBOSE if "\n" in its else 0) for its in excluded)
            return True
        patterns = [its.removeprefix("./").rstrip("/") for its in re.split(r"[,\s]+", " ".join(excluded))]
        return not any(
            fnmatch(name, its) for place in path.parents[:-1] for name in (place.name, str(place)) for its in patterns
        )

    def command(self, tool: str, hook: Hook | None, first: Sequence[str], last: Sequence[str]) -> Command:
        """A hook's arguments go between ours, and count from the top of the repository."""
        settings, top = self.settings(tool), self.env.workspace.holdings.top
        pairs = pairwise(["", *(hook.arguments if hook else ())])
        given = [word for before, word in pairs if not _MODE.fullmatch(word) and before != "--output-format"]
        folder = settings.parent if settings and not given else top
        remedy = f"install it for {self.env.python}" + (", or run `pre-commit install-hooks`" if hook else "")
        return Command(tool, self.env.program(tool, hook), [*first, *given, *last], folder, remedy)


def style_of(env: Environment, path: str) -> Style:
    file, top = env.workspace.project / path, env.workspace.holdings.top
    choices = _Choices(env, file, hooks_for(top, file), tools_kept_from(top, file))
    return Style(list(_formatters(choices)), list(_linters(choices)))


def _formatters(choices: _Choices) -> Iterator[Formatter]:
    named = ["--stdin-filename", str(choices.file), "-"]
    if (hook := choices.hook("isort")) or (choices.settings("isort") and "isort" not in choices.kept_off):
        yield Formatter(choices.command("isort", hook, [], ["--quiet", "--filename", str(choices.file), "-"]))
    if _lints_with_ruff(choices):
        # --fixable only narrows what the project has selected, so imports are sorted only if it asks for that.
        sorting = ["--fix-only", "--fixable=I001", "--exit-zero", "--quiet", "--no-cache", "--force-exclude", *named]
        commands = (choices.command("ruff", hook, ["check"], sorting) for hook in choices.ruff_hooks)
        yield from (Formatter(command) for command in commands if command.program)  # lint says so if it is missing
    if (hook := choices.hook("black", "black-jupyter")) or choices.is_left_to("black"):
        yield Formatter(choices.command("black", hook, [], ["--quiet", *named]))
        if not choices.hook("ruff-format"):
            return
    is_left_to_ruff = choices.settings("ruff") and not choices.settings("black")
    if (hook := choices.hook("ruff-format")) or (is_left_to_ruff and "ruff-format" not in choices.kept_off):
        command = choices.command("ruff", hook, ["format"], ["--no-cache", "--force-exclude", *named])
        yield Formatter(command, is_certain=bool(hook) or "format" in _ruff_keys(choices))


def _linters(choices: _Choices) -> Iterator[Linter]:
    if _lints_with_ruff(choices):
        options = ["--no-fix", "--no-fix-only", "--no-cache", "--force-exclude", "--output-format=concise", "--quiet"]
        yield from (Linter(choices.command("ruff", hook, ["check"], options)) for hook in choices.ruff_hooks)
    if (hook := choices.hook("flake8")) or choices.is_left_to("flake8"):
        yield Linter(choices.command("flake8", hook, [], ["--format=default", "--jobs=1"]))


def _lints_with_ruff(choices: _Choices) -> bool:
    """Not if all that is known of it is that it formats."""
    keys = _ruff_keys(choices)
    if choices.hook("ruff", "ruff-check"):
        return True
    if choices.kept_off & {"ruff", "ruff-check"}:
        return False
    only_formats = "format" in keys or choices.hook("ruff-format") or "ruff-format" in choices.kept_off
    return bool(keys & _OF_RUFFS_LINTER or (choices.settings("ruff") and not only_formats))


def _ruff_keys(choices: _Choices) -> set[str]:
    file = choices.settings("ruff")
    return set(table_in(file, _SETTINGS["ruff"][file.name])) if file else set()
