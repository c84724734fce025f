"""Show the settings in force, and try the endpoint and the checkers."""

import shlex
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from caveman_refactor.config.layers import KNOWN
from caveman_refactor.config.settings import Settings
from caveman_refactor.edit.checking import open_verifier
from caveman_refactor.errors import EndpointError, UsageError
from caveman_refactor.llm import Message, Request
from caveman_refactor.llm.choose import open_models
from caveman_refactor.project.command import Command
from caveman_refactor.project.redaction import Redactor
from caveman_refactor.result import failed_with
from indexer.index.files import source_files
from verifiers.checks.base import CheckContext
from verifiers.checks.other_checks import REMEDY, checks_not_run
from verifiers.errors import Unavailable
from verifiers.lint.tools import Formatter, Linter
from verifiers.report import counted

_MOST_FOLDERS = 20


@dataclass(frozen=True)
class Remark:
    job: str
    text: str
    exit_code: int = 0


def settings_in_force(settings: Settings) -> Iterator[tuple[str, str, str]]:
    """Yield the name, value and origin of each setting that has a value. Secrets show only that they are set."""
    for name, about in KNOWN.items():
        value = getattr(settings, name)
        if value not in ("", None, (), {}):
            shown = " ".join(value) if isinstance(value, tuple) else str(value)
            shown = "(set)" if about["secret"] else Redactor(settings.secrets)(shown)
            yield name, shown, settings.origins.get(name, "default")


def examine(command: Command) -> Iterator[Remark]:
    yield Remark("project", str(command.root))
    paths = [path for path, _ in source_files(command.codebase)]
    with open_verifier(command, ()) as verifier:
        yield Remark("sandbox", "in force" if verifier.is_sandboxed else "not in force: checks may write anywhere")
        verifier.context.workspace.look()
        for tools in verifier.context.toolchains:
            if sources := sorted(path for path in paths if path.endswith(tools.suffixes)):
                yield Remark("source", f"{counted(len(sources), 'file')}, such as {sources[0]}")
            elif paths or ".py" not in tools.suffixes:  # an empty project is taken for Python
                continue
            try:
                yield from (Remark(*pair) for pair in tools.describe())
                yield from _style_remarks(verifier.context, sources)
            except Unavailable as error:
                yield Remark("checks", f"will be skipped: {error}")
        if argv := command.settings.check_command:
            yield Remark("check", f"check_command: {command.redactor(shlex.join(argv))}")
    try:
        with open_models(command) as models:
            for model in models:
                started = time.monotonic()
                model.complete(Request([Message("user", "Reply with the word ok.")], 16))
                yield Remark("model", f"{model.name} answered in {time.monotonic() - started:.1f} s")
    except (EndpointError, UsageError) as error:
        yield Remark("model", str(error), failed_with(error).exit_code)


def _style_remarks(context: CheckContext, sources: Sequence[str]) -> Iterator[Remark]:
    """Name the tools for one file in each top folder, since a tool may be kept from some."""
    by_folder = {path.partition("/")[0] if "/" in path else "": path for path in sources}
    samples = list(by_folder.values())[:_MOST_FOLDERS]
    styles = [context.style_tools.style(path) for path in samples]
    yield Remark("lint", _named(linter for style in styles for linter in style.linters))
    yield Remark("format", _named(formatter for style in styles for formatter in style.formatters))
    if left_out := checks_not_run(context, samples):
        yield Remark("not run", f"{left_out}; {REMEDY}")


def _named(tools: Iterable[Linter | Formatter]) -> str:
    commands = (tool.command for tool in tools)
    names = (command.name if command.program else f"{command.name}, which is not installed" for command in commands)
    return "; ".join(dict.fromkeys(names)) or "none chosen"
