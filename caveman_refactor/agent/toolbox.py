"""What a model may read of a project, for our own agent and for others through MCP."""

import re
from dataclasses import dataclass

from caveman_refactor.agent.paths import Paths, is_secret
from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.prompt.code import Prompt
from caveman_refactor.prompt.context import Context
from caveman_refactor.store.writer import Writer
from indexer.errors import SourceError
from indexer.index.lookup import find_target, path_in
from indexer.source import Source, plain
from indexer.source.symbols import Shown
from indexer.source.target import Target

MOST_READ_CHARACTERS = 12_000


@dataclass(frozen=True)
class Toolbox:
    """The tools that read. Paths count from the project's root, and bad input raises one of errors.EXPECTED."""

    command: Command
    writer: Writer
    batch: str = ""  # edits that share one are undone together
    serves_small_model: bool = False

    @property
    def paths(self) -> Paths:
        return Paths(self.command)

    def list_dir(self, path: str) -> str:
        folder = self.command.root / self.paths.readable(path)
        entries = (e for e in sorted(folder.iterdir()) if not is_secret(e.name) and not e.name.endswith("cache__"))
        return " ".join(f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries) or "(empty)"

    def outline(self, path: str) -> str:
        codebase, path = self.command.codebase, self.paths.readable(path)
        if not (self.command.root / path).exists():
            raise UsageError(f"There is no file or folder {path}.")
        if (self.command.root / path).is_dir():
            self.command.index.refresh()
            symbols = self.command.index.symbols("" if path == "." else path)
        else:
            symbols = list(codebase.symbols(codebase.read(path)))
        lines, last_path = [], ""
        for symbol in (symbol for symbol in symbols if symbol.is_listed):
            if symbol.path != last_path:
                lines.append(symbol.path)
            lines.append(" " * symbol.name.count(".") + f" {symbol.signature}")
            last_path = symbol.path
        return "\n".join(lines) or "(no functions or classes)"

    def read_lines(self, path: str, lines: str = "") -> str:
        source = self.command.codebase.read_any(self.paths.readable(path))
        if not (span := re.fullmatch(r"(?:(\d{1,9})(?:\s*[-:,]\s*(\d{1,9}))?)?", lines)):
            raise UsageError("Write the lines as 10-40.")
        first = max(int(span[1] or 1), 1)
        last = min(int(span[2] or span[1] or len(source.lines)), len(source.lines))
        if not (text := plain(source.between(first, last))):
            return f"(nothing: the file has {len(source.lines)} lines)"
        if len(text) <= MOST_READ_CHARACTERS:
            return text
        start = text[:MOST_READ_CHARACTERS]
        whole_lines = start.rpartition("\n")[0] or start
        following = first + whole_lines.count("\n") + 1
        return f"{whole_lines}\n(It ends here for length. The rest is LINES: {following}-{last}.)"

    def read_symbol(self, path: str, name: str) -> str:
        """Return a symbol's source. A function comes with the signatures and types that it uses."""
        source = self.command.codebase.read(self.paths.readable(path))
        others = [s for s in self.command.codebase.symbols(source) if s.name == name and not s.is_function]
        if others and others[-1].kind != "overload":
            return plain(source.between(others[-1].first_line, others[-1].last_line))
        return self.context(f"{source.path}::{name}")

    def context(self, target: str, instruction: str = "") -> str:
        source, function = self.find(target)
        shown = self.shown(source, function, instruction).text
        return f"{plain(function.text)}\nIt can use:\n{shown}\n" if shown else plain(function.text)

    def find(self, target: str, may_be_new: bool = False) -> tuple[Source, Target]:
        try:
            self.paths.readable(path_in(target))
            return find_target(self.command.codebase, target, self.command.root, may_be_new)
        except SourceError as error:  # a model knows a function's name sooner than its file, and guesses the rest
            self.command.index.refresh()
            namesakes = self.command.index.named(re.split(r"[:/]", target)[-1].strip("() "))
            named_file = target.partition("::")[0]
            others = [f"{s.path}::{s.name}" for s in namesakes if s.is_function and s.path != named_file]
            raise SourceError(f"{error} Try {' or '.join(others[:5])}" if others else str(error)) from None

    def shown(self, source: Source, target: Target, instruction: str) -> Shown:
        return Prompt(Context.gather(self.command, {source.path: source}, [target], instruction), instruction).shown
