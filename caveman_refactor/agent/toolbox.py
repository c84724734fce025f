"""What a model may do to a project, for our own agent and for others through MCP. Writes take the one path."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from caveman_refactor.agent.paths import Paths, is_secret
from caveman_refactor.change import Change, Subject
from caveman_refactor.edit.context import Context
from caveman_refactor.edit.prompt import Prompt
from caveman_refactor.edit.reply import code_blocks
from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import open_session
from caveman_refactor.errors import UsageError
from caveman_refactor.options import Options
from caveman_refactor.project import Project
from caveman_refactor.result import Result
from caveman_refactor.store.writer import Writer
from caveman_refactor.tasks.given import Given
from caveman_refactor.tasks.targets import require_one_function
from indexer.codebase import is_source
from indexer.errors import SourceError
from indexer.lookup import find_target, path_in
from indexer.source import Source, ending_of, plain, split_lines
from indexer.splice.parts import Part
from indexer.symbols import Shown
from indexer.target import Target

_PARSERS: dict[str, Callable[[str], Any]] = {".json": json.loads, ".toml": tomllib.loads}


@dataclass(frozen=True)
class Toolbox:
    """Paths count from the project's root. Each method raises one of errors.EXPECTED for bad input."""

    project: Project
    writer: Writer
    options: Options
    batch: str = ""  # edits that share one are undone together

    @property
    def paths(self) -> Paths:
        return Paths(self.project)

    def list_dir(self, path: str) -> str:
        folder = self.project.root / self.paths.readable(path)
        entries = (e for e in sorted(folder.iterdir()) if not is_secret(e.name) and not e.name.endswith("cache__"))
        return " ".join(f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries) or "(empty)"

    def outline(self, path: str) -> str:
        codebase, path = self.project.codebase, self.paths.readable(path)
        if not (self.project.root / path).exists():
            raise UsageError(f"There is no file or folder {path}.")
        if (self.project.root / path).is_dir():
            self.project.index.refresh()
            symbols = self.project.index.symbols("" if path == "." else path)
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
        source = self.project.codebase.read_any(self.paths.readable(path))
        if not (span := re.fullmatch(r"(?:(\d{1,9})(?:\s*[-:,]\s*(\d{1,9}))?)?", lines)):
            raise UsageError("Write the lines as 10-40.")
        first = max(int(span[1] or 1), 1)
        text = source.between(first, int(span[2] or span[1] or len(source.lines)))
        return plain(text) if text else f"(nothing: the file has {len(source.lines)} lines)"

    def read_symbol(self, path: str, name: str) -> str:
        """A function comes with the signatures and types that it uses."""
        source = self.project.codebase.read(self.paths.readable(path))
        others = [s for s in self.project.codebase.symbols(source) if s.name == name and not s.is_function]
        if others and others[-1].kind != "overload":
            return plain(source.between(others[-1].first_line, others[-1].last_line))
        return self.context(f"{source.path}::{name}")

    def context(self, target: str, instruction: str = "") -> str:
        source, function = self.find(target)
        shown = self._shown(source, function, instruction).text
        return f"{plain(function.text)}\nIt can use:\n{shown}\n" if shown else plain(function.text)

    def find(self, target: str) -> tuple[Source, Target]:
        try:
            self.paths.readable(path_in(target))
            return find_target(self.project.codebase, target, self.project.root)
        except SourceError as error:  # a model knows a function's name sooner than its file, and guesses the rest
            self.project.index.refresh()
            namesakes = self.project.index.named(re.split(r"[:/]", target)[-1].strip("() "))
            named_file = target.partition("::")[0]
            others = [f"{s.path}::{s.name}" for s in namesakes if s.is_function and s.path != named_file]
            raise SourceError(f"{error} Try {' or '.join(others[:5])}" if others else str(error)) from None

    def replace_function(self, target: str, code: str, instruction: str) -> Result:
        source, function = self.find(target)
        self.paths.writable(source.path)
        blocks = code_blocks(code) if code.lstrip().startswith("```") else [plain(code)]
        return self._submit(
            target, instruction, source, Part(function, blocks, self._shown(source, function, instruction))
        )

    def create_file(self, path: str, text: str, instruction: str) -> Result:
        path = self.paths.writable(path)
        exists = (self.project.root / path).exists()
        source = self.project.codebase.read_any(path) if exists else Source(path, "", "utf-8")
        if source.text.strip():
            raise UsageError(f"{path} exists. Give two blocks, the exact old text and the new, or use edit_function.")
        return self._write(source, plain(text), instruction)

    def replace_text(self, path: str, old: str, new: str, instruction: str) -> Result:
        """The model was shown Unix line endings, whatever the file has."""
        source = self.project.codebase.read_any(self.paths.writable(path))
        # A block ends with a line break, but a part of a line does not.
        if old not in source.text.replace("\r\n", "\n"):
            old, new = old.removesuffix("\n"), new.removesuffix("\n")
        found = list(re.finditer(r"\r?\n".join(map(re.escape, old.split("\n"))), source.text)) if old else []
        if len(found) != 1:
            raise UsageError(f"The old text is in {path} {len(found)} times. It must be there exactly once.")
        new = new.replace("\n", ending_of(split_lines(found[0][0])[0]) or source.newline)
        return self._write(source, source.text[: found[0].start()] + new + source.text[found[0].end() :], instruction)

    def _write(self, source: Source, text: str, instruction: str) -> Result:
        if is_source(source.path):
            self.project.codebase.symbols(replace(source, text=text))  # raises if it does not parse
        _check_settings(source, text)
        return self._submit(source.path, instruction, source, Part.whole_file(source, text))

    def _shown(self, source: Source, target: Target, instruction: str) -> Shown:
        return Prompt(Context.gather(self.project, {source.path: source}, [target], instruction), instruction).shown

    def _submit(self, typed: str, instruction: str, source: Source, part: Part) -> Result:
        if self.options.preserve:
            require_one_function("preserve", [part.target])
        change = Change([part], self.options.allow, self.options.preserve, {source.path: source})
        with open_session(self.project, self.writer, self.options, [source.path], self.batch) as session:
            return run(session, Given(Subject(typed, instruction, part.target), change))


def _check_settings(source: Source, text: str) -> None:
    """JSON and TOML that parsed before must parse after, and our own settings are the user's to change."""
    if not (parse := _PARSERS.get(Path(source.path).suffix)):
        return
    try:
        before = parse(source.text) if source.text else {}
    except ValueError:
        before = None
    try:
        after = parse(text)
    except ValueError as error:
        if before is None:
            return
        raise SourceError(f"{source.path} would not parse: {error}") from None
    if parse is tomllib.loads and _our_table(after) != _our_table(before or {}):
        raise UsageError("[tool.caveman] may not be changed.")


def _our_table(document: dict[str, Any]) -> object:
    return tools.get("caveman") if isinstance(tools := document.get("tool"), dict) else None
