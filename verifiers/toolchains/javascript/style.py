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

from verifiers.findings.finding import Finding
from verifiers.style.hooks import Hook, hooks_for, tools_kept_from
from verifiers.style.tools import Command, Formatter, Linter, Style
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
_TAKES_A_VALUE = re.compile(
    r"-[cfADW]|--(config|ext|format|plugin|parser|rule|ignore-pat\w+|cache-\w+|log-?level|max-warnings|tsconfig"
    r"|.*-width|trailing-comma|arrow-parens|end-of-line|quote-props|deny|allow|warn)"
)
# Options that say what to do with the result, which is for us to say.
_MODE = re.compile(r"-[wlf]|--(write|check|list-different|fix.*|cache.*|format|quiet|.*-warnings)(=.*)?")
_FAILS_ON_WARNINGS = re.compile(r"--max-warnings[= ]+0|--deny-warnings|--error-on-warnings")


@dataclass(frozen=True)
class _Choices:
    file: Path
    top: Path
    hooks: Sequence[Hook]
    kept_off: set[str]  # hooks that exclude the file

    @property
    def packages(self) -> list[Package]:
        """Each folder above the file, the nearest first."""
        return [Package(folder, self.top) for folder in self.file.parents if folder.is_relative_to(self.top)]

    def command(self, tool: str, *arguments: str) -> Command | None:
        hook = next((hook for hook in self.hooks if hook.name.partition("-")[0] == tool), None)
        is_kept_off = not hook and any(name.partition("-")[0] == tool for name in self.kept_off)
        configured = next((its for its in self.packages if _has_settings(its, tool) and not is_kept_off), None)
        scripted, options = self.script_for(tool)
        if not (chooser := scripted or configured or (hook and self.packages[-1])):
            return None
        given = options if scripted or not hook else _parted(hook.arguments)[0]
        arguments = arguments if tool == "biome" else (*given, *arguments)  # each of biome's commands has its own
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

    def script_for(self, tool: str) -> tuple[Package | None, list[str]]:
        """The first package with a script that runs the tool on this file, and the options that it gives."""
        for package in self.packages:
            for words in package.calls_of(tool):
                options, places = _parted(words)
                if not places or any(self._is_in(package.folder, place) for place in places):
                    return package, options
        return None, []

    def _is_in(self, folder: Path, place: str) -> bool:
        """A pattern is judged by the folder that it starts with, and by the suffixes that it ends in."""
        start, *wild = re.split(r"[*{]", place, maxsplit=1)
        base = folder / (start.rpartition("/")[0] if wild else start)
        suffixes = re.findall(r"\w+", wild[0].rpartition(".")[2]) if wild and "." in wild[0] else []
        return self.file.is_relative_to(base) and (not suffixes or self.file.suffix[1:] in suffixes)

    @property
    def fails_on_warnings(self) -> bool:
        scripts = (script for package in self.packages for script in package.scripts.values())
        return any(map(_FAILS_ON_WARNINGS.search, [*scripts, *(" ".join(hook.arguments) for hook in self.hooks)]))


def style_of(workspace: Workspace, path: str) -> Style:
    file, top = workspace.project / path, workspace.holdings.top
    choices = _Choices(file, top, hooks_for(top, file), tools_kept_from(top, file))
    formatters = [
        choices.command("biome", "check", "--write", "--linter-enabled=false", f"--stdin-file-path={file}"),
        choices.command("prettier", "--stdin-filepath", str(file)),
    ]
    if all(formatters):  # they disagree on layout, and a project that only lints with biome runs prettier on its code
        formatters = formatters[1:] if choices.script_for("prettier")[0] else formatters[:1]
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


def _parted(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The options that bear on the result, and the files."""
    options, places = [], []
    for before, word in zip(["", *words], words, strict=False):
        is_value = bool(_TAKES_A_VALUE.fullmatch(before))
        if not (is_value or word.startswith("-")):
            places += [] if word in ("check", "ci", "lint", "format") else [word]
        elif not _MODE.fullmatch(before if is_value else word):
            options.append(word)
    return options, places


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
