"""Which of ruff, black, isort and flake8 the project has chosen for a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from verifiers.lint.configs import SettingsFiles, nearest_with, table_in
from verifiers.lint.hooks import Hook, hooks_for, tools_excluded_from
from verifiers.lint.options import Options
from verifiers.lint.tools import Command, Formatter, Linter, Style
from verifiers.toolchains.python.environment import Environment

_SETTINGS: Mapping[str, SettingsFiles] = {
    "ruff": {".ruff.toml": "", "ruff.toml": "", "pyproject.toml": "tool.ruff"},
    "black": {"pyproject.toml": "tool.black"},
    "isort": {".isort.cfg": "", "pyproject.toml": "tool.isort", "setup.cfg": "isort", "tox.ini": "isort"},
    "flake8": {".flake8": "", "setup.cfg": "flake8", "tox.ini": "flake8", "pyproject.toml": "tool.flake8"},
}
OTHER_TOOLS: Mapping[str, SettingsFiles] = {
    "ty": {"ty.toml": "", "pyproject.toml": "tool.ty"},
    "pyrefly": {"pyrefly.toml": "", "pyproject.toml": "tool.pyrefly"},
    "pylint": {".pylintrc": "", "pylintrc": "", "pylintrc.toml": "", "pyproject.toml": "tool.pylint"},
    "bandit": {".bandit": "", "pyproject.toml": "tool.bandit"},
    "yapf": {".style.yapf": "", "pyproject.toml": "tool.yapf"},
    "lint-imports": {".importlinter": "", "pyproject.toml": "tool.importlinter"},
    **{name: {"pyproject.toml": f"tool.{name}"} for name in ("zuban", "deptry", "vulture")},
    **{name: {} for name in (*_SETTINGS, "pyright", "basedpyright", "pyupgrade", "autoflake", "pydocstyle")},
}
_OF_RUFFS_LINTER = {"lint", "select", "extend-select", "ignore", "extend-ignore", "per-file-ignores", "extend"}
_OPTIONS = {
    "ruff": Options(
        flags="--preview --isolated --respect-gitignore --ignore-noqa",
        valued="--config --select --extend-select --ignore --extend-ignore --per-file-ignores --extend-per-file-ignores"
        " --fixable --unfixable --extend-fixable --exclude --extend-exclude --target-version --line-length --cache-dir"
        " --output-format -o --output-file",
        dropped="--check --diff --fix --fix-only --no-fix --no-fix-only --unsafe-fixes --show-* --exit-* --statistics"
        " -q --quiet -s --silent -v --verbose --force-exclude -n --no-cache --output-format -o --output-file",
        subcommands=("check",),
    ),
    "black": Options(
        flags="-S --skip-string-normalization -C --skip-magic-trailing-comma --preview --unstable --fast --safe",
        valued="-l --line-length -t --target-version --config --include --exclude --extend-exclude --force-exclude"
        " --required-version --enable-unstable-feature -W --workers",
        dropped="--check --diff --color -q --quiet -v --verbose",
    ),
    "isort": Options(
        flags="--filter-files --atomic --gitignore --skip-gitignore --tc --trailing-comma --sl --ca --combine-as"
        " --force-single-line-imports --fss --force-sort-within-sections --use-parentheses --float-to-top",
        valued="--profile -l -w --line-length --line-width -m --multi-line -p --project -o --thirdparty --known-*"
        " -s --skip --skip-glob --extend-skip --extend-skip-glob --src --src-path --sp --settings* --py -a --add-import"
        " --lines-after-imports --force-grid-wrap",
        dropped="-c --check --check-only --df --diff --color -q --quiet -v --verbose",
    ),
    "flake8": Options(
        flags="--isolated --doctests --disable-noqa",
        valued="--config --append-config --toml-config --select --extend-select --ignore --extend-ignore --exclude"
        " --extend-exclude --per-file-ignores --max-* --format -j --jobs --color --output-file",
        dropped="--count --statistics --show-source --exit-zero -q --quiet -v --verbose --format -j --jobs --color"
        " --output-file --tee",
    ),
}
_EXCLUDING_KEYS = ("exclude", "extend-exclude", "force-exclude")


@dataclass(frozen=True)
class _Choices:
    env: Environment
    file: Path
    hooks: Sequence[Hook]
    excluded_tools: set[str]  # tools whose hooks exclude the file, which their settings then do not bring back

    def settings(self, tool: str) -> Path | None:
        return nearest_with(self.file, self.env.workspace.copy_plan.top, _SETTINGS[tool])

    def hook(self, *names: str) -> Hook | None:
        return next((hook for hook in self.hooks if hook.name in names), None)

    @property
    def ruff_hooks(self) -> Sequence[Hook | None]:
        """The hooks that run ruff's linter. Often one sorts imports and another lints."""
        return [hook for hook in self.hooks if hook.name in ("ruff", "ruff-check")] or [None]

    def is_configured(self, tool: str) -> bool:
        """Tell whether settings choose black or flake8, and apply the excludes that it skips for a named file."""
        if tool in self.excluded_tools or not (settings := self.settings(tool)):
            return False
        path = self.file.relative_to(settings.parent)
        table = table_in(settings, _SETTINGS[tool][settings.name] or tool)
        excluded = list[str]()
        for key, value in table.items():
            if key.replace("_", "-") in _EXCLUDING_KEYS and value:
                excluded += map(str, value) if isinstance(value, list) else [str(value)]
        return not (_black_excludes(excluded, path) if tool == "black" else _flake8_excludes(excluded, path))

    def command(self, tool: str, hook: Hook | None, first: Sequence[str], last: Sequence[str]) -> Command:
        """Build a tool's command. A hook's arguments go between ours, and count from the top of the repository."""
        settings, top = self.settings(tool), self.env.workspace.copy_plan.top
        stated = _OPTIONS[tool].read(hook.arguments if hook else ())
        folder = settings.parent if settings and not stated.words else top
        remedy = f"install it for {self.env.python}" + (", or run `pre-commit install-hooks`" if hook else "")
        arguments = [*first, *stated.words, *last]
        return Command(tool, self.env.program(tool, hook), arguments, folder, remedy, stated.unclear)

    def linter(self, tool: str, hook: Hook | None, first: Sequence[str], last: Sequence[str]) -> Linter:
        """Build a linter. It only reads, and in the copy, so it can be given arguments that we do not understand."""
        return Linter(replace(self.command(tool, hook, first, last), unclear=""))


def style_of(env: Environment, path: str) -> Style:
    file, top = env.workspace.project / path, env.workspace.copy_plan.top
    choices = _Choices(env, file, hooks_for(top, file), tools_excluded_from(top, file))
    return Style(list(_formatters(choices)), list(_linters(choices)))


def _formatters(choices: _Choices) -> Iterator[Formatter]:
    named = ["--stdin-filename", str(choices.file), "-"]
    if (hook := choices.hook("isort")) or (choices.settings("isort") and "isort" not in choices.excluded_tools):
        as_file = ["--filename", str(choices.file)] if choices.file.exists() else []  # it skips one that does not
        yield Formatter(choices.command("isort", hook, [], ["--quiet", *as_file, "-"]))
    if _lints_with_ruff(choices):
        # --fixable only narrows what the project has selected, so imports are sorted only if it asks for that.
        sorting = ["--fix-only", "--fixable=I001", "--exit-zero", "--quiet", "--no-cache", "--force-exclude", *named]
        commands = (choices.command("ruff", hook, ["check"], sorting) for hook in choices.ruff_hooks)
        yield from (Formatter(command) for command in commands if command.program)  # lint says so if it is missing
    if (hook := choices.hook("black", "black-jupyter")) or choices.is_configured("black"):
        yield Formatter(choices.command("black", hook, [], ["--quiet", *named]))
        if not choices.hook("ruff-format"):
            return
    is_only_ruff = choices.settings("ruff") and not choices.settings("black")
    if (hook := choices.hook("ruff-format")) or (is_only_ruff and "ruff-format" not in choices.excluded_tools):
        command = choices.command("ruff", hook, ["format"], ["--no-cache", "--force-exclude", *named])
        yield Formatter(command, is_certain=bool(hook) or "format" in _ruff_keys(choices))


def _linters(choices: _Choices) -> Iterator[Linter]:
    if _lints_with_ruff(choices):
        options = ["--no-fix", "--no-fix-only", "--no-cache", "--force-exclude", "--output-format=concise", "--quiet"]
        yield from (choices.linter("ruff", hook, ["check"], options) for hook in choices.ruff_hooks)
    if (hook := choices.hook("flake8")) or choices.is_configured("flake8"):
        options, settings = ["--format=default", "--jobs=1"], choices.settings("flake8")
        if not hook and settings and settings.name == "pyproject.toml":
            options.append("--require-plugins=flake8-pyproject")  # without it, flake8 would pass the settings over
        yield choices.linter("flake8", hook, [], options)


def _black_excludes(patterns: Sequence[str], path: Path) -> bool:
    with suppress(re.error):
        return any(re.search(pattern, f"/{path}", re.VERBOSE if "\n" in pattern else 0) for pattern in patterns)
    return False


def _flake8_excludes(lists: Sequence[str], path: Path) -> bool:
    globs = [glob.removeprefix("./").rstrip("/") for glob in re.split(r"[,\s]+", " ".join(lists))]
    names = [name for folder in path.parents[:-1] for name in (folder.name, str(folder))]
    return any(fnmatch(name, glob) for name in names for glob in globs)


def _lints_with_ruff(choices: _Choices) -> bool:
    """Tell whether ruff lints here. It does not if all that is known of it is that it formats."""
    keys = _ruff_keys(choices)
    if choices.hook("ruff", "ruff-check"):
        return True
    if choices.excluded_tools & {"ruff", "ruff-check"}:
        return False
    only_formats = "format" in keys or choices.hook("ruff-format") or "ruff-format" in choices.excluded_tools
    return bool(keys & _OF_RUFFS_LINTER or (choices.settings("ruff") and not only_formats))


def _ruff_keys(choices: _Choices) -> set[str]:
    file = choices.settings("ruff")
    return set(table_in(file, _SETTINGS["ruff"][file.name])) if file else set()
