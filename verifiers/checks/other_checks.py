"""Name the checks that a project has, and that nothing here runs. This only words a message, so it may guess."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.checks.base import CheckContext, Checker
from verifiers.errors import Unavailable
from verifiers.lint.calls import Call
from verifiers.lint.configs import nearest_with, table_in
from verifiers.lint.hooks import hooks_for
from verifiers.lint.recipes import checking_calls, is_a_check
from verifiers.report import Report, Verdict
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain
from verifiers.toolchains.javascript import JavaScriptTools
from verifiers.toolchains.javascript.package import Package
from verifiers.toolchains.javascript.scripts import AS_STATED, steps_of
from verifiers.toolchains.python import PythonTools, typechecking

REMEDY = "set `check_command` to have them run"
_PYTHON, _JAVASCRIPT, _GO = PythonTools.suffixes, JavaScriptTools.suffixes, (".go",)
_MOST_NAMED, _MOST_FOLDERS = 6, 20


@dataclass(frozen=True)
class _Tool:
    suffixes: tuple[str, ...]
    settings: Mapping[str, str] = field(default_factory=dict)  # each file with the section that it must have
    is_shown_by_dependency: bool = False


def _files(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "")


_TOOLS = {
    "ty": _Tool(_PYTHON, {"ty.toml": "", "pyproject.toml": "tool.ty"}, True),
    "pyrefly": _Tool(_PYTHON, {"pyrefly.toml": "", "pyproject.toml": "tool.pyrefly"}, True),
    "zuban": _Tool(_PYTHON, {"pyproject.toml": "tool.zuban"}, True),
    "pylint": _Tool(
        _PYTHON, {**_files(".pylintrc", "pylintrc", "pylintrc.toml"), "pyproject.toml": "tool.pylint"}, True
    ),
    "bandit": _Tool(_PYTHON, {".bandit": "", "pyproject.toml": "tool.bandit"}),
    "deptry": _Tool(_PYTHON, {"pyproject.toml": "tool.deptry"}),
    "vulture": _Tool(_PYTHON, {"pyproject.toml": "tool.vulture"}),
    "yapf": _Tool(_PYTHON, {".style.yapf": "", "pyproject.toml": "tool.yapf"}),
    "lint-imports": _Tool(_PYTHON, {".importlinter": "", "pyproject.toml": "tool.importlinter"}),
    "oxfmt": _Tool(_JAVASCRIPT, _files(".oxfmtrc.json", ".oxfmtrc.jsonc"), True),
    "dprint": _Tool(_JAVASCRIPT, _files("dprint.json", "dprint.jsonc", ".dprint.json"), True),
    "knip": _Tool(_JAVASCRIPT, _files("knip.json", "knip.jsonc", "knip.ts"), True),
    "xo": _Tool(_JAVASCRIPT, _files("xo.config.js"), True),
    "standard": _Tool(_JAVASCRIPT, {}, True),
    "golangci-lint": _Tool(_GO, _files(".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")),
    "staticcheck": _Tool(_GO, _files("staticcheck.conf")),
    "revive": _Tool(_GO, _files("revive.toml", ".revive.toml")),
    # Only a hook or a recipe shows these; or their settings have them run.
    **dict.fromkeys(("ruff", "black", "isort", "flake8", "mypy", "pyright", "basedpyright", "pytest"), _Tool(_PYTHON)),
    **dict.fromkeys(("pyupgrade", "autoflake", "pydocstyle", "docformatter", "pycodestyle"), _Tool(_PYTHON)),
    **dict.fromkeys(("prettier", "biome", "eslint", "oxlint", "tsc", "tsd", "vue-tsc"), _Tool(_JAVASCRIPT)),
    **dict.fromkeys(("vitest", "jest", "playwright", "cypress"), _Tool(_JAVASCRIPT)),
    **dict.fromkeys(("go", "gofmt", "gofumpt", "goimports", "govulncheck", "gosec"), _Tool(_GO)),
    **dict.fromkeys(("codespell", "typos", "cspell", "semgrep"), _Tool((*_PYTHON, *_JAVASCRIPT, *_GO))),
    **dict.fromkeys(("stylelint", "markdownlint", "yamllint", "actionlint", "shellcheck", "mdformat"), _Tool(())),
}
_RUN_BY_OTHER_TIERS = ("caveman", "pytest", "tsc", "vitest", "jest", "go", "gofmt")
# Programs that check nothing themselves, or that only lead to other recipes and hooks.
_PLUMBING = re.compile(
    r"cd|echo|printf|exit|true|set|export|test|rm|mkdir|cp|cat|touch|git|grep|find|xargs|command|which|if|then|else|fi"
    r"|for|do|done|make|just|pre-commit|prek|pip|uv|poetry|npm|pnpm|yarn|run-[sp]|npm-run-all|turbo|concurrently"
)


class OtherChecks(Checker):
    name, activity = "other-checks", "Looking for other checks"
    tier: Tier = "types"

    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._found: dict[tuple[str, ...], str] = {}

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return self._context.settings.reaches(self.tier) and not so_far.failure and bool(self._left_out(candidate))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        return Report("skipped", f"not run: {self._left_out(candidate)}; {REMEDY}")

    def _left_out(self, candidate: Candidate) -> str:
        paths = tuple(candidate.written_paths)
        if paths not in self._found:
            self._found[paths] = checks_not_run(self._context, paths)
        return self._found[paths]


def checks_not_run(context: CheckContext, paths: Iterable[str]) -> str:
    """Lists them for these source files, as in "ty, cog (just lint)". Empty if there are none."""
    if context.settings.check_command or context.settings.is_loose:
        return ""
    found = dict[str, str]()
    by_folder = {Path(path).parent: path for path in paths if path.endswith(context.suffixes)}
    for path in list(by_folder.values())[:_MOST_FOLDERS]:
        in_force = _in_force(context, path)
        for name, origin in _checks_of(context, path):
            if name not in in_force:
                found[name] = found.get(name) or origin
    names = [f"{name} ({origin})" if origin else name for name, origin in found.items()]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def _in_force(context: CheckContext, path: str) -> set[str]:
    style, tools, settings = context.style_tools.style(path), context.tools_for(path), context.settings
    names = {*_RUN_BY_OTHER_TIERS, *style.linter_names, *style.formatter_names}
    for command in (settings.lint_command, settings.format_command, settings.test_command):
        names.update(Path(word).name for word in command or ())
    if isinstance(tools, PythonTools):
        with suppress(Unavailable):
            checker = typechecking.checker_for(tools.environment, path).name
            names |= {checker, checker.removeprefix("based")}
    if isinstance(tools, JavaScriptTools):
        for package in _packages_above(context, path):
            if package.own_tests == [AS_STATED]:
                names.update(call.program for call in steps_of(package.scripts, "test"))
    return names


def _packages_above(context: CheckContext, path: str) -> list[Package]:
    """Gives each folder above the file, the nearest first."""
    file, top = context.workspace.project / path, context.workspace.copy_plan.top
    return [Package(folder, top) for folder in file.parents if folder.is_relative_to(top)]


def _checks_of(context: CheckContext, path: str) -> Iterator[tuple[str, str]]:
    """Finds each check of the project that applies to the file, with what calls it."""
    file, top = context.workspace.project / path, context.workspace.copy_plan.top
    packages = _packages_above(context, path)
    dependencies = {name for package in packages for name in _dependencies(package)}
    for name, tool in _TOOLS.items():
        is_a_dependency = tool.is_shown_by_dependency and name in dependencies
        if path.endswith(tool.suffixes) and (is_a_dependency or nearest_with(file, top, tool.settings)):
            yield name, ""
    for hook in hooks_for(top, file):
        if known := _tool_in([hook.name, hook.name.partition("-")[0]]):
            if path.endswith(_TOOLS[known].suffixes):
                yield known, "a hook"
        elif hook.states_its_files and hook.name != "caveman" and not hook.id.startswith("caveman"):
            yield hook.id, "a hook"
    for package in packages:
        calls = list(checking_calls(package.folder))
        if path.endswith(_JAVASCRIPT):
            calls += _script_calls(package)
        for origin, call in calls:
            if program := _checker_called(call, path):
                yield program, origin


def _script_calls(package: Package) -> Iterator[tuple[str, Call]]:
    scripts = package.scripts
    for name in scripts:
        is_run_in_part = name == "test" and bool(package.called_runners)
        if is_a_check(name) or is_run_in_part:
            for call in steps_of(scripts, name):
                if not is_run_in_part or call.program in _TOOLS:
                    yield f"npm run {name}", call


def _checker_called(call: Call, path: str) -> str:
    """Names the program of a call, unless it checks nothing or is for another language."""
    is_a_name = bool(re.fullmatch(r"[A-Za-z][\w.-]*", call.program))
    is_a_launcher = not is_a_name or call.program in ("uv", "pnpm", "yarn", "xargs", "go")
    if known := _tool_in([*(call.arguments if is_a_launcher else ()), call.program]):
        return known if path.endswith(_TOOLS[known].suffixes) else ""
    if not is_a_name or _PLUMBING.fullmatch(call.program):
        return ""
    is_an_interpreter = call.program in ("python", "python3", "node", "tsx", "sh", "bash")
    return " ".join([call.program, *call.arguments[:1]]) if is_an_interpreter else call.program


def _tool_in(words: Iterable[str]) -> str:
    programs = (word.rpartition("/")[2].partition("@")[0] for word in words)
    return next((program for program in programs if program in _TOOLS), "")


def _dependencies(package: Package) -> set[str]:
    """Gives the names that the folder's package.json, pyproject.toml and requirements files ask for."""
    names = package.dependencies
    for file in package.folder.glob("requirements*.txt"):
        names.update(re.findall(r"(?m)^[\w-]+", file.read_text("utf-8", "replace")))
    manifest = package.folder / "pyproject.toml"
    for section in ("dependency-groups", "project.optional-dependencies") if manifest.is_file() else ():
        for group in table_in(manifest, section).values():
            names.update(re.split(r"[^\w-]", str(requirement))[0] for requirement in group)
    return names
