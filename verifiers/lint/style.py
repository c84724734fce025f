"""Which tools apply to a file, and running its formatters."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from verifiers.errors import Unavailable
from verifiers.lint.tools import Command, Formatter, Linter, OwnFormatter, Style
from verifiers.sandbox.runner import Runner
from verifiers.sandbox.workspace import Workspace


class StyleTools:
    """The formatters and linters of each file. Any thread may use it."""

    def __init__(self, workspace: Workspace, runner: Runner, chosen_for: Callable[[str], Style]) -> None:
        self._workspace, self._runner, self._chosen_for = workspace, runner, chosen_for
        self._styles: dict[str, Style] = {}
        self._run = lru_cache(16)(self._run_afresh)
        self.troubles: dict[str, str] = {}  # why the last formatting of a file was not all that the project asks

    def style(self, path: str) -> Style:
        if path not in self._styles:
            settings, chosen = self._workspace.settings, self._chosen_for(path)
            formatters, linters = chosen.formatters, chosen.linters
            if settings.format_command is not None:
                formatters = [OwnFormatter(command, path=path) for command in self._own(settings.format_command)]
            if settings.lint_command is not None:
                linters = [Linter(command) for command in self._own(settings.lint_command)]
            self._styles[path] = Style(formatters, linters)
        return self._styles[path]

    def format(self, path: str, data: bytes, was: bytes, in_the_copy: bool = False) -> bytes:
        """Return the whole file as the project would have it. `was` is the file before the edit."""
        troubles, is_new_code = [], data != was
        for number, formatter in enumerate(self.style(path).formatters):
            try:
                if formatter.is_certain or self._agrees(number, path, was):
                    data = (
                        self._in_the_copy(formatter).run(self._runner, data)
                        if in_the_copy
                        else self._run(number, path, data)
                    )
            except Unavailable as trouble:
                troubles.append(str(trouble))
        if is_new_code:
            self.troubles[path] = "; ".join(troubles)
        return data

    def _in_the_copy(self, formatter: Formatter) -> Formatter:
        workspace, command = self._workspace, formatter.command
        top = workspace.copy_plan.top
        arguments = [word.replace(f"{top}/", f"{workspace.top}/", 1) for word in command.arguments]
        folder = workspace.top / command.folder.relative_to(top)
        return replace(formatter, command=replace(command, arguments=arguments, folder=folder))

    def _agrees(self, number: int, path: str, data: bytes) -> bool:
        with suppress(Unavailable):
            return bool(data.strip()) and self._run(number, path, data) == data
        return False

    def _run_afresh(self, number: int, path: str, data: bytes) -> bytes:
        return self.style(path).formatters[number].run(self._runner, data)

    def _own(self, words: Sequence[str]) -> list[Command]:
        if not words:
            return []
        return [Command(words[0], [self._workspace.program(words[0])], words[1:], self._workspace.project)]
