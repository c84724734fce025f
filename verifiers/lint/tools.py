"""A formatter or a linter, ready to be run on one file."""

import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from verifiers.errors import Unavailable
from verifiers.lint.findings.finding import Finding
from verifiers.lint.findings.reading import breakdown_in
from verifiers.lint.findings.text import in_text, without_colour
from verifiers.sandbox.runner import Runner, cause_in

_SECONDS = 300
_READS_STDIN = re.compile(r"^-$|^--?(stdin|assume-filename)")
_SETTINGS_FILE = re.compile(r"\.(toml|cfg|ini|json|ya?ml|yapf|editorconfig)$|^\..*rc|\.config\.")


class ToolFailed(Unavailable):
    """A tool started, but gave no answer."""


@dataclass(frozen=True)
class Command:
    name: str
    program: Sequence[str]  # empty if it is not installed
    arguments: Sequence[str]
    folder: Path  # of the project itself, in which the user would run it
    remedy: str = ""
    unclear: str = ""  # an option of a formatter that may be followed by files, which it would then rewrite
    variables: tuple[tuple[str, str], ...] = ()

    @property
    def argv(self) -> list[str]:
        if not self.program:
            raise Unavailable(f"the project uses {self.name}, which is not installed; {self.remedy}")
        if self.unclear:
            raise Unavailable(f"{self.name} was not run, as its option {self.unclear} is unknown; set format_command")
        return [*self.program, *self.arguments]


@dataclass(frozen=True)
class Formatter:
    """A formatter that reads standard input. It is told the file's real path only so that it finds its settings."""

    command: Command
    is_certain: bool = True  # or else the project is taken to use it only where a file already agrees with it

    def run(self, runner: Runner, data: bytes) -> bytes:
        command = self.command
        answer, done = runner.answer(command.argv, command.folder, _SECONDS, data, dict(command.variables))
        if done.code:
            raise ToolFailed(f"{self.command.name} failed: {cause_in(without_colour(done.output))}")
        return answer or data  # some print nothing for a file that their settings leave out


@dataclass(frozen=True)
class OwnFormatter(Formatter):
    """A `format_command`. Unless it says that it reads standard input, it is given a file to rewrite or print."""

    path: str = ""

    def run(self, runner: Runner, data: bytes) -> bytes:
        command = self.command
        is_given_a_file = not any(map(_READS_STDIN.search, command.arguments))
        with tempfile.TemporaryDirectory() as folder:
            for settings in command.folder.iterdir():
                if _SETTINGS_FILE.search(settings.name):  # it looks for them above the file
                    Path(folder, settings.name).symlink_to(settings)
            file = Path(folder, Path(self.path).name)
            file.unlink(missing_ok=True)  # never write through one of those links
            file.write_bytes(data)
            argv = [word.replace("{path}", str(file) if is_given_a_file else self.path) for word in command.argv]
            if is_given_a_file and argv == command.argv:
                argv.append(str(file))
            answer, done = runner.answer(argv, command.folder, _SECONDS, data)
            rewritten = file.read_bytes()
        if done.code and rewritten == data:
            raise ToolFailed(f"{command.name} failed: {cause_in(done.output)}")
        is_only_a_remark = is_given_a_file and _words(answer) != _words(data)
        if rewritten != data or is_only_a_remark:
            return rewritten
        return answer or data


@dataclass(frozen=True)
class Linter:
    command: Command
    read: Callable[[str], Iterable[Finding]] = in_text

    def run(self, runner: Runner, folder: Path, file: Path) -> list[Finding]:
        """Lint a file of the copy, from a folder of the copy."""
        name = f"./{file.relative_to(folder)}"
        argv = [word.replace("{path}", name) for word in self.command.argv]
        if argv == self.command.argv:
            argv.append(name)
        answer, done = runner.answer(argv, folder, _SECONDS, env=dict(self.command.variables))
        output = answer.decode(errors="replace")
        findings = list(self.read(output)) or list(self.read(done.output))
        has_broken_down = done.timed_out or done.code < 0 or (done.code and breakdown_in(without_colour(done.output)))
        if has_broken_down or (done.code and not findings):
            cause = "it is out of time" if done.timed_out else cause_in(without_colour(f"{output}\n{done.output}"))
            raise ToolFailed(f"{self.command.name} failed: {cause}")
        return findings


@dataclass(frozen=True)
class Style:
    """What applies to one file."""

    formatters: Sequence[Formatter] = ()  # in the order in which they run
    linters: Sequence[Linter] = ()


def _words(data: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", data.lower()))
