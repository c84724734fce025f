"""The two output streams: results on stdout, what is happening now on stderr. Nothing is read as markup."""

import json
import os
import re
import sys
import threading
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, TextIO

import typer

from caveman_refactor.events import Event
from caveman_refactor.project.redaction import Redactor
from verifiers.stopwatch import Stopwatch

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_LABEL = re.compile(r"\w+: |\w{0,8} {2,}|\w{9} |")  # "error: ", a word that is padded to ten columns, or none
_COMMAND = re.compile(r"caveman (undo|apply|log|review) \S")
_UNBREAKABLE_SPACE = "\N{BRAILLE PATTERN BLANK}"  # rich would break at a no-break space

Span = str | tuple[str, str]  # text, or text and its colour
Marks = Mapping[tuple[str, int], str]  # remarks on lines of a diff, by path and new number


class Terminal:
    is_cancelled = False  # a person stops a run by a signal

    def __init__(self, verbose: bool, stopwatch: Stopwatch | None = None) -> None:
        """With a stopwatch, each JSON object gets the timings so far, and the command ends with a table of them."""
        self.stopwatch = stopwatch
        self.redact = Redactor()  # until a project is open, whose secrets it then knows
        self._verbose = verbose
        self._lock = threading.RLock()
        self._live: Progress | None = None
        self._closed = False
        self._total: int | None = None
        self._done = 0
        self._last_step = ""
        self._warnings: set[str] = set()

    def count_to(self, total: int) -> None:
        """Switch to a progress bar for many functions. From here on, show no single steps and ask nothing."""
        self._pause()
        self._total = total
        self._show("")

    def advance(self) -> None:
        self._done += 1
        self._show("")

    def tell(self, event: Event) -> None:
        if event.kind == "warning":
            if event.text not in self._warnings:
                self._warnings.add(event.text)
                self.line(("warning: ", "yellow"), event.text, to=sys.stderr)
        elif event.kind == "trace" and self._verbose:
            self.line((event.text, "dim"), to=sys.stderr)
        elif self._total is not None:
            if event.is_shared:
                self._show(event.text)
        elif event.kind == "retry":
            self.line((summary(event.text), "yellow"), to=sys.stderr)
        elif event.kind != "trace":
            self._show(event.text)
            if event.kind == "step" and not _is_screen(sys.stderr) and event.text != self._last_step:
                self._last_step = event.text
                self.line(f"{event.text}...", to=sys.stderr)

    def approves(self, objection: str, diff: str) -> bool:
        with self._lock:
            if self._can_ask:
                self.diff(diff, {}, to=sys.stderr)
            return self._agrees(f"{objection} Go on with it?")

    def permits(self, command: str) -> bool:
        return self._agrees(f"The model wants to run: {command}\nRun it?")

    def ask(self, question: str) -> str:
        """Return the line that is typed, with its end, or nothing if the input has ended."""
        self.line((question, "cyan"), end="")
        return sys.stdin.readline()

    @property
    def _can_ask(self) -> bool:
        return self._total is None and sys.stdin.isatty() and sys.stderr.isatty()

    def _agrees(self, question: str) -> bool:
        if self._can_ask:
            self.line(f"{question} [y/N] ", to=sys.stderr, end="")
        return self._can_ask and sys.stdin.readline().strip().lower() in ("y", "yes")

    def line(self, *spans: Span, to: TextIO | None = None, end: str = "\n", verbatim: str = "") -> None:
        """Print the spans without secrets. On a screen, long lines are broken between words."""
        stream, text = to or sys.stdout, ""
        for span in spans:
            words, colour = (span, "") if isinstance(span, str) else span
            text += _styled(self.redact(words, verbatim), colour, stream)
        if stream.isatty() and (columns := os.get_terminal_size(stream.fileno()).columns):
            text = "\n".join(wrapped(line, columns) for line in text.split("\n"))
        self._write(text + end, stream)

    def diff(self, diff: str, marks: Marks, to: TextIO | None = None) -> None:
        path, number, lines, stream = "", 0, diff.split("\n"), to or sys.stdout
        for before, line, after in zip(["", *lines], lines, lines[1:], strict=False):
            colour, mark = _DIFF_COLOURS.get(line[0], ""), None
            if line.startswith("--- a/") and after.startswith("+++ b/"):
                path, colour = line.removeprefix("--- a/").removesuffix("\t"), "dim"
            elif before.startswith("--- a/") and line.startswith("+++ b/"):
                colour = "dim"
            elif hunk := re.match(r"@@ -\S+ \+(\d+)", line):
                number = int(hunk[1]) - 1
            elif line[0] in " +":
                number += 1
                mark = marks.get((path, number))
            remark = _styled(f"  <- {mark}", "yellow", stream) if mark else ""
            self._write(_styled(line.removesuffix("\r"), colour, stream) + remark + "\n", stream)

    def json(self, value: object, is_verbatim: bool = False) -> None:
        if self.stopwatch and isinstance(value, dict):
            value = value | {"timings": [*map(asdict, self.stopwatch.timings())]}
        text = json.dumps(value)
        if not is_verbatim and self.redact(text) != text:  # to go through a large listing value by value is slow
            text = json.dumps(self.redact.within(value))
        self._write(text + "\n", sys.stdout)

    def error(self, message: str) -> None:
        self.line(("error: ", "red"), message, to=sys.stderr)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._pause()
        for timing in self.stopwatch.timings() if self.stopwatch else ():
            processes = f"  {timing.processes} started" if timing.processes else ""
            self.line(f"{timing.seconds:7.2f} s  {timing.stage}", (processes, "dim"), to=sys.stderr)

    def _write(self, text: str, stream: TextIO) -> None:
        with self._lock:
            self._pause()
            stream.write(text)
            stream.flush()

    def _show(self, text: str) -> None:
        if not _is_screen(sys.stderr):
            return
        with self._lock:
            if not self._closed:
                self._live = self._live or self._start()
                self._live.update(self._live.task_ids[0], description=_CONTROL.sub("", text), completed=self._done)

    def _start(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        bar = [progress.BarColumn(), progress.MofNCompleteColumn()] if self._total else []
        columns = [progress.SpinnerColumn(), *bar, progress.TextColumn("{task.description}", markup=False)]
        console = Console(file=sys.stderr)
        live = progress.Progress(
            *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        live.add_task("", total=self._total, completed=self._done)
        live.start()
        return live

    def _pause(self) -> None:
        with self._lock:
            if self._live:
                self._live.stop()
                self._live = None


def summary(text: str) -> str:
    """Return the first line of a failure, which can stand alone."""
    return text.strip().partition("\n")[0][:240]


def _harmless(text: str, stream: TextIO) -> str:
    """Escape control characters. A file or a model must not drive a terminal, and most pipes end in one."""
    kept = "" if stream.isatty() else "\f"  # some source has page breaks, and a piped diff should still apply
    return _CONTROL.sub(
        lambda found: found[0] if found[0] in kept else ascii(found[0])[1:-1], text.replace("\r\n", "\n")
    )


def _styled(text: str, colour: str, stream: TextIO) -> str:
    text = _harmless(text, stream)
    if not colour or not _is_screen(stream) or os.environ.get("NO_COLOR"):
        return text
    lines = text.split("\n")  # each is wrapped on its own
    return "\n".join(typer.style(line, dim=True) if colour == "dim" else typer.style(line, fg=colour) for line in lines)


def wrapped(line: str, columns: int) -> str:
    """Break a line between words, hanging under its label. Commands and paths stay whole, to be copied."""
    if line.isascii() and len(line) <= columns:
        return line
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    text = Text.from_ansi(_COMMAND.sub(lambda command: command[0].replace(" ", _UNBREAKABLE_SPACE), line))
    indent = len(_LABEL.findall(text.plain)[0])
    width = max(1, columns - indent, *map(cell_len, text.plain.split()))
    console = Console(color_system="standard")
    body = Text("\n" + " " * indent).join(text[indent:].wrap(console, width))
    with console.capture() as captured:
        console.print(text[:indent] + body, end="", soft_wrap=True)
    return captured.get().replace(_UNBREAKABLE_SPACE, " ")


def _is_screen(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
