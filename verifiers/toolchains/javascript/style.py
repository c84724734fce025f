"""Which of prettier, biome, eslint and oxlint the project has chosen for a file."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from verifiers.lint.calls import Call
from verifiers.lint.configs import SettingsFiles
from verifiers.lint.findings.finding import Finding
from verifiers.lint.hooks import Hook, hooks_for, tools_excluded_from
from verifiers.lint.options import Options
from verifiers.lint.tools import Command, Formatter, Linter, Style
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace
from verifiers.toolchains.javascript.package import Package, packages_above

Job = Literal["format", "lint"]

_SETTINGS = {
    "prettier": (".prettierrc*", "prettier.config.*"),
    "biome": ("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"),
    "eslint": ("eslint.config.*", ".eslintrc*"),
    "oxlint": (".oxlintrc.json", ".oxlintrc.jsonc"),
}
OTHER_TOOLS: Mapping[str, SettingsFiles] = {
    "oxfmt": {".oxfmtrc.json": "", ".oxfmtrc.jsonc": ""},
    "dprint": {"dprint.json": "", "dprint.jsonc": "", ".dprint.json": ""},
    "knip": {"knip.json": "", "knip.jsonc": "", "knip.ts": ""},
    "xo": {"xo.config.js": ""},
    **{name: {} for name in (*_SETTINGS, "standard")},
}
_REMEDY = "install the project's dependencies"
_KEYS = {"prettier": "prettier", "eslint": "eslintConfig"}  # of package.json
_ANNOTATION = re.compile(r"(?m)^::(?P<level>error|warning) (?P<fields>.*?)::(?P<message>.*)$")
_OPTIONS = {
    "prettier": Options(
        flags="-u --ignore-unknown --single-quote --jsx-single-quote --use-tabs --bracket-same-line --require-pragma"
        " --insert-pragma --single-attribute-per-line --vue-indent-script-and-style --with-node-modules",
        valued="--config --config-precedence --ignore-path --plugin --parser --print-width --tab-width --trailing-comma"
        " --arrow-parens --end-of-line --quote-props --prose-wrap --object-wrap --embedded-language-formatting"
        " --html-whitespace-sensitivity --log-level --cache-location --cache-strategy",
        dropped="-c --check -l --list-different -w --write --cache* --log-level --experimental-cli",
    ),
    "eslint": Options(
        flags="--report-unused-disable-directives --color --pass-on-no-patterns",
        valued="-c --config --ext --plugin --parser --rule --rulesdir --env --global --ignore-path --ignore-pattern"
        " --flag --concurrency -f --format -o --output-file --max-warnings --fix-type --cache-location --cache-file"
        " --cache-strategy",
        dropped="-f --format -o --output-file --max-warnings --fix* --cache* --quiet",
    ),
    "oxlint": Options(
        flags="--type-aware --type-check --import-plugin --react-plugin --jest-plugin --vitest-plugin --node-plugin"
        " --promise-plugin --jsdoc-plugin --report-unused-disable-directives",
        valued="-c --config --tsconfig -A --allow -D --deny -W --warn --ignore-path --ignore-pattern --threads"
        " -f --format --max-warnings",
        dropped="-f --format --max-warnings --deny-warnings --fix* --quiet --silent",
    ),
    "biome": Options(
        valued="--config-path --only --skip --indent-style --indent-width --line-width --quote-style --semicolons"
        " --reporter --colors --log-level --max-diagnostics --diagnostic-level --since --threads --formatter-enabled"
        " --linter-enabled --assist-enabled --organize-imports-enabled --enforce-assist",
        dropped="--write --fix --unsafe --apply* --staged --changed --since --threads --verbose --reporter --colors"
        " --log-level --max-diagnostics --diagnostic-level --error-on-warnings --no-errors-on-unmatched"
        " --enforce-assist --formatter-enabled --linter-enabled --assist-enabled --organize-imports-enabled",
        subcommands=("check", "ci", "lint", "format"),
    ),
}
_BIOME_FORMATS = ("--write", "--linter-enabled=false", "--colors=force")
_COLOUR_RESET = b"\x1b[0m"
_FAILS_ON_WARNINGS = re.compile(r"--max-warnings[= ]+0|--deny-warnings|--error-on-warnings")


class _Biome(Formatter):
    """biome, run with colours, which add only resets. Without them, 2.2 prints ASCII for some symbols of the code."""

    def run(self, runner: Runner, data: bytes) -> bytes:
        return super().run(runner, data).removeprefix(_COLOUR_RESET).removesuffix(_COLOUR_RESET) or data


@dataclass(frozen=True)
class _Choices:
    file: Path
    packages: Sequence[Package]  # each folder above the file, the nearest first
    hooks: Sequence[Hook]
    excluded_tools: set[str]  # hooks that exclude the file

    def command(self, tool: str, job: Job, first: Sequence[str], last: Sequence[str]) -> Command | None:
        """Build a tool's command, if it is chosen. The arguments that a script or a hook states go between ours."""
        hook = next((hook for hook in self.hooks if hook.name.partition("-")[0] == tool), None)
        is_excluded = not hook and any(name.partition("-")[0] == tool for name in self.excluded_tools)
        configured = None if is_excluded else next((p for p in self.packages if _has_settings(p, tool)), None)
        scripted, call = self.script_for(tool, job)
        if not (chooser := scripted or configured or (hook and self.packages[-1])):
            return None
        if hook and not scripted and _does(job, hook.name.partition("-")[2]):
            call = Call(tool, hook.arguments)
        stated = _OPTIONS[tool].read(call.arguments)
        folder = chooser.folder
        if tool == "prettier":  # it reads the ignore file only of the folder that it starts in
            folder = next((p.folder for p in self.packages if (p.folder / ".prettierignore").exists()), folder)
        hooked = next(hook.installed(tool), None) if hook else None
        found = self.packages[0].installed(f".bin/{tool}") or hooked or shutil.which(tool)
        program = [str(found)] if found else []
        unclear = stated.unclear if job == "format" else ""
        return Command(tool, program, [*first, *stated.words, *last], folder, _REMEDY, unclear, call.variables)

    def script_for(self, tool: str, job: Job) -> tuple[Package | None, Call]:
        """Find the first package with a script that runs the tool on this file, and that call."""
        for package in self.packages:
            for call in package.calls_of(tool):
                if tool == "biome" and not _does(job, "".join(call.arguments[:1])):
                    continue
                stated = _OPTIONS[tool].read(call.arguments)
                if stated.unclear or not stated.places or any(self._is_in(package.folder, p) for p in stated.places):
                    return package, call
        return None, Call(tool)

    def is_left_out_by_scripts(self, tool: str) -> bool:
        """Tell whether the project runs the formatter, but only on other files."""
        is_run = any(next(package.calls_of(tool), None) for package in self.packages)
        is_hooked = any(hook.name.partition("-")[0] == tool for hook in self.hooks)
        return is_run and not is_hooked and not self.script_for(tool, "format")[0]

    def _is_in(self, folder: Path, place: str) -> bool:
        """Tell whether a script's argument covers the file. A glob is judged by its first folder and its suffixes."""
        start, *wild = re.split(r"[*{]", place, maxsplit=1)
        base = folder / (start.rpartition("/")[0] if wild else start)
        suffixes = re.findall(r"\w+", wild[0].rpartition(".")[2]) if wild and "." in wild[0] else []
        return self.file.is_relative_to(base) and (not suffixes or self.file.suffix[1:] in suffixes)

    @property
    def fails_on_warnings(self) -> bool:
        scripts = (script for package in self.packages for script in package.scripts.values())
        return any(map(_FAILS_ON_WARNINGS.search, [*scripts, *(" ".join(hook.arguments) for hook in self.hooks)]))


def style_of(workspace: Workspace, path: str) -> Style:
    file, top = workspace.project / path, workspace.copy_plan.top
    choices = _Choices(file, packages_above(file, top), hooks_for(top, file), tools_excluded_from(top, file))
    biome = choices.command("biome", "format", ["check"], [*_BIOME_FORMATS, f"--stdin-file-path={file}"])
    prettier = choices.command("prettier", "format", [], ["--stdin-filepath", str(file)])
    formatters = list[Formatter]()
    # They disagree on layout, and a project that only lints with biome runs prettier on its code.
    if prettier and (not biome or choices.script_for("prettier", "format")[0]):
        formatters.append(Formatter(prettier, is_certain=not choices.is_left_out_by_scripts("prettier")))
    elif biome:
        formatters.append(_Biome(biome))
    return Style(formatters, list(_linters(choices)))


def _linters(choices: _Choices) -> Iterator[Linter]:
    """List the chosen linters. A warning counts only where it fails the project's own command."""
    annotations = partial(_annotations, with_warnings=choices.fails_on_warnings)
    if command := choices.command("eslint", "lint", [], ["--format=json"]):
        yield Linter(command, partial(_eslint_findings, with_warnings=choices.fails_on_warnings))
    if command := choices.command("biome", "lint", ["lint"], ["--reporter=github", "--no-errors-on-unmatched"]):
        yield Linter(command, annotations)
    if command := choices.command("oxlint", "lint", [], ["--format=github"]):
        yield Linter(command, annotations)


def _does(job: Job, subcommand: str) -> bool:
    """Tell whether a call of biome is for this job, as each of its commands has options of its own."""
    return subcommand in (job, "check", "ci", "")


def _has_settings(package: Package, tool: str) -> bool:
    return _KEYS.get(tool) in package.manifest or any(any(package.folder.glob(name)) for name in _SETTINGS[tool])


def _eslint_findings(output: str, with_warnings: bool) -> Iterator[Finding]:
    with suppress(ValueError):
        for result in json.loads(output):
            for found in result["messages"]:
                if "line" in found and (with_warnings or found["severity"] > 1):
                    yield Finding(result["filePath"], found["line"], f"{found['message']} ({found['ruleId']})")


def _annotations(output: str, with_warnings: bool) -> Iterator[Finding]:
    for match in _ANNOTATION.finditer(output):
        fields = dict(re.findall(r"(\w+)=([^,]*)", match["fields"]))
        if "file" in fields and (with_warnings or match["level"] == "error"):
            message = re.sub(r"^\S+:\d+:\d+: ", "", unquote(match["message"]))
            yield Finding(unquote(fields["file"]), int(fields.get("line", 0)), f"{message} ({fields.get('title')})")
