"""Which of prettier, biome, eslint and oxlint the project has chosen for a file."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from verifiers.style.hooks import Hook, hooks_for
from verifiers.style.tools import Command, Finding, Formatter, Linter, Style
from verifiers.toolchains.javascript.package import Package
from verifiers.workspace import Workspace

_SETTINGS = {
    "prettier": (".prettierrc*", "prettier.config.*"),
    "biome": ("biome.json", "biome.jsonc"),
    "eslint": ("eslint.config.*", ".eslintrc*"),
    "oxlint": (".oxlintrc.json", ".oxlintrc.jsonc"),
}
_KEYS = {"prettier": "prettier", "eslint": "eslintConfig"}  # of package.json
_ANNOTATION = re.compile(r"(?m)^::(?P<level>error|warning) (?P<fields>.*?)::(?P<message>.*)$")
_FAILS_ON_WARNINGS = re.compile(r"--max-warnings[= ]+0|--deny-warnings|--error-on-warnings")


@dataclass(frozen=True)
class _Choices:
    file: Path
    top: Path
    hooks: Sequence[Hook]

    @property
    def packages(self) -> list[Package]:
        """Each folder above the file, the nearest first."""
        return [Package(folder, self.top) for folder in self.file.parents if folder.is_relative_to(self.top)]

    def command(self, tool: str, *arguments: str) -> Command | None:
        hook = next((hook for hook in self.hooks if hook.name.partition("-")[0] == tool), None)
        configured = next((package for package in self.packages if _has_settings(package, tool)), None)
        scripted = next((package for package in self.packages if package.has_a_script_with(tool)), None)
        if not (chooser := configured or scripted or (hook and self.packages[-1])):
            return None
        folder = chooser.folder
        if tool == "prettier":  # it reads the ignore file only of the folder that it starts in
            folder = next((p.folder for p in self.packages if (p.folder / ".prettierignore").exists()), folder)
        places = [
            self.packages[0].installed(f".bin/{tool}"),
            *(hook.installed(tool) if hook else ()),
            shutil.which(tool),
        ]
        program = [str(place) for place in places if place][:1]
        return Command(tool, program, arguments, folder, "install the project's dependencies")

    @property
    def fails_on_warnings(self) -> bool:
        scripts = (script for package in self.packages for script in package.scripts.values())
        return any(map(_FAILS_ON_WARNINGS.search, [*scripts, *(" ".join(hook.arguments) for hook in self.hooks)]))


def style_of(workspace: Workspace, path: str) -> Style:
    file, top = workspace.project / path, workspace.holdings.top
    choices = _Choices(file, top, hooks_for(top, file))
    formatters = [
        choices.command("biome", "check", "--write", "--linter-enabled=false", f"--stdin-file-path={file}"),
        choices.command("prettier", "--stdin-filepath", str(file)),
    ]
    return Style([Formatter(command) for command in formatters if command], list(_linters(choices)))


def _linters(choices: _Choices) -> Iterator[Linter]:
    """A warning counts only where it fails the project's own command."""
    annotations = partial(_annotations, with_warnings=choices.fails_on_warnings)
    if command := choices.command("eslint", "--format=json"):
        yield Linter(command, partial(_eslint_findings, with_warnings=choices.fails_on_warnings))
    if command := choices.command("biome", "lint", "--reporter=github", "--no-errors-on-unmatched"):
        yield Linter(command, annotations)
    if command := choices.command("oxlint", "--format=github"):
        yield Linter(command, annotations)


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
