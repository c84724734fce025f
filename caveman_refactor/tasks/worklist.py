"""The functions of a batch: read from a list or selected by pattern, and all checked before any request."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any, BinaryIO

from pathspec import GitIgnoreSpec

from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from indexer.errors import SourceError
from indexer.index.lookup import find_target, label
from indexer.source import split_lines
from indexer.source.symbols import outermost
from indexer.source.target import Target

MAX_LIST_BYTES = 10_000_000
_LARGEST_CLASS_LINES = 80
_LINE = re.compile(r"""["']?(.+?\.\w+\s*(?:::\s*[\w$#]+(?:(?:\.|::)[\w$#]+)*(?:\(\))?|:\d+))["']?(?:[\s,;]+(.*))?""")
_NO_COMMENT = re.compile(r"#(\d+|N/A|[A-Z/0]+[!?])")  # a row's number, or a spreadsheet's error

_MEANT_AS_INSTRUCTION = {"prompt", "message", "task", "change"}
_NOT_READ = "The field '{}' is not read. If it holds the instruction, call it `instruction`."

_Row = tuple[int, str, str]  # line number, target, instruction


@dataclass(frozen=True)
class Work:
    items: Sequence[Job]
    left: Sequence[str] = ()  # places that belong to it and lie in no target, each as `path:line: what`


@dataclass
class _Remarks:
    """The problems and doubts in a list, each with its line."""

    problems: list[tuple[int, str]] = field(default_factory=list)
    doubts: dict[str, int] = field(default_factory=dict)

    def on_fields(self, line: int, fields: Iterable[str]) -> None:
        """Note a column that is nearly called `instruction`, as it would be dropped by mistake."""
        names = {name.strip().lower(): name for name in fields}
        if "instruction" not in names:
            for name in get_close_matches("instruction", names, cutoff=0.8):
                self.problems.append((line, _NOT_READ.format(names[name])))
            for name in sorted(names.keys() & _MEANT_AS_INSTRUCTION):
                self.doubts.setdefault(_NOT_READ.format(names[name]), line)


def read_text(name: str, stream: BinaryIO, most_bytes: int) -> str:
    if len(data := stream.read(most_bytes + 1)) > most_bytes:
        raise UsageError(f"{name} is over the limit of {most_bytes:,} bytes. Split it, or select less.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeError:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def from_list(command: Command, name: str, stream: BinaryIO, instruction: str) -> list[Job]:
    lines = split_lines(read_text(name, stream, MAX_LIST_BYTES))
    items, remarks = dict[tuple[Target, str], Job](), _Remarks()
    for number, target, own in _rows(lines, remarks):
        try:
            _, function = find_target(command.codebase, target, command.cwd)
            if not (wanted := own or instruction).strip():
                raise SourceError(f"{target} has no instruction. Give it one, or give all one with -m.")
            items.setdefault((function, wanted), Job(target, wanted, (function,)))
        except SourceError as error:
            remarks.problems.append((number, str(error)))
    for doubt, number in remarks.doubts.items():
        command.warn(f"{name}:{number}: {doubt}")
    if remarks.problems:
        listing = "".join(f"\n{name}:{number}: {problem}" for number, problem in sorted(remarks.problems))
        raise UsageError(f"Nothing was sent. Fix these lines:{listing}")
    if not items:
        raise UsageError(f"{name} lists no functions. Write one a line, such as shop/orders.py::process_order.")
    return list(items.values())


def from_pattern(command: Command, pattern: str, instruction: str) -> list[Job]:
    """Make a job of each function that matches. Of those nested in each other, only the outermost is taken."""
    files, _, names = pattern.replace("\\", "/").partition("::")
    here = "/".join(command.cwd.relative_to(command.root).parts)
    spec = GitIgnoreSpec.from_lines([f"/{here}/{files.removeprefix('./')}".replace("//", "/")])
    names = names.replace("::", ".")
    symbols = (s for s in command.index.symbols() if s.is_function)
    matching = (s for s in symbols if fnmatchcase(s.name, names) or fnmatchcase(s.short_name, names))
    items = []
    for path, found in groupby(matching, key=lambda symbol: symbol.path):
        if spec.match_file(path):
            targets = command.codebase.targets(command.codebase.read(path))
            functions = {symbol: target for target, symbol in targets.items()}
            for symbol in outermost(symbol for symbol in found if symbol in functions):
                items.append(Job(label(functions[symbol], targets), instruction, (functions[symbol],)))
    if not items:
        raise UsageError(f"No function matches {pattern}. `caveman index` lists them.")
    return items


def target_at(targets: Iterable[Target], line: int) -> Target | None:
    """Find the outermost function, constant or field round a line; or else the innermost class, if it is small."""
    around = [target for target in targets if line in target.lines]
    members = [target for target in around if target.kind != "class"]
    if not members:
        return around[-1] if around and len(around[-1].lines) <= _LARGEST_CLASS_LINES else None
    shares_the_line = any(other.kind == "function" and other.owner == members[0].owner for other in members[1:])
    return None if shares_the_line else members[0]


def lacking(command: Command, items: Sequence[Job], missing: Sequence[str]) -> Iterator[Job]:
    """Yield the items whose function goes without at least one of these things."""
    for path, group in groupby(items, key=lambda item: item.target.path):
        language, source = command.codebase.language(path), command.codebase.read(path)
        symbols = command.codebase.targets(source)
        for item in (item for item in group if item.target.kind == "function"):
            # A finding's target may have been edited since. It stays, for a resumed batch to account for.
            now = item.target if item.target in symbols else command.codebase.find_again(source, item.target)
            if not now or {*missing} & {*language.lacks(source, symbols[now])}:
                yield item


def shard(items: Sequence[Job], which: str) -> list[Job]:
    """Take one share of whole files, dealt out evenly, so that the shards' patches never touch the same file."""
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", which)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise UsageError(f"--shard must be I/N with I from 1 to N, such as 2/4, not {which!r}.")
    loads, owner = [0] * int(match[2]), {}
    for path, count in Counter(sorted(item.target.path for item in items)).most_common():
        owner[path] = loads.index(min(loads))
        loads[owner[path]] += count
    return [item for item in items if owner[item.target.path] == int(match[1]) - 1]


def _rows(lines: list[str], remarks: _Remarks) -> Iterator[_Row]:
    if lines and lines[0].startswith("```") and lines[-1].strip() == "```":  # pasted from a chat
        lines = ["", *lines[1:-1]]
    prose = list[tuple[int, str]]()  # above a header, it is a title
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line.strip(",;") or (line.startswith("#") and not _is_numbered_header(line)):
            continue
        if line.startswith("{"):
            try:
                record = json.loads(line)
                remarks.on_fields(number, record)
                yield number, *_fields(record)
            except ValueError as error:
                remarks.problems.append((number, f"This is not a JSON object with a target: {error}"))
        elif match := _LINE.fullmatch(line):
            own = (match[2] or "").strip(" ,;\t")
            yield (number, match[1], "" if own.startswith("#") else re.sub(r"""^(["'])([^"']*)\1$""", r"\2", own))
        elif delimiter := _delimiter(line):
            yield from _table(lines[number - 1 :], number, delimiter, remarks)
            return
        else:
            prose.append((number, line[:80]))
    for number, line in prose:
        remarks.problems.append(
            (number, f"'{line}' names no function. Write path.py::function, or a CSV header with `target`.")
        )


def _delimiter(header: str) -> str | None:
    for delimiter in ",;\t|":
        names = {name.strip(" \"'").lower() for name in header.split(delimiter)}
        if "target" in names or {"path", "function"} <= names:
            return delimiter
    return None


def _is_numbered_header(line: str) -> bool:
    """Tell a header whose first column is called `#` from a comment."""
    delimiter = _delimiter(line)
    return bool(delimiter and re.fullmatch(r"#\w*", line.partition(delimiter)[0].strip()))


def _table(lines: list[str], first: int, delimiter: str, remarks: _Remarks) -> Iterator[_Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first
    try:
        header, number = next(reader), first + 1
        remarks.on_fields(first, header)
        for cells in reader:
            if any(map(str.strip, cells)) and cells != header and not _is_comment(cells):
                if any(cell.strip() for cell in cells[len(header) :]):
                    advice = f"Quote text that holds a '{delimiter}'."
                    remarks.problems.append((number, f"This row has more cells than the header. {advice}"))
                else:
                    yield number, *_fields(dict(zip(header, cells, strict=False)))
            number = first + reader.line_num
    except csv.Error as error:
        remarks.problems.append((number, f"This is not valid CSV: {error}"))


def _is_comment(cells: Sequence[str]) -> bool:
    """Tell a row that is commented out from one that only starts with `#`."""
    return cells[0].startswith("#") and not _NO_COMMENT.fullmatch(cells[0].strip())


def _fields(record: dict[str, Any]) -> tuple[str, str]:
    known = {name.strip().lower(): str(value or "").strip() for name, value in record.items()}
    in_parts = f"{known['path']}::{known['function']}" if known.keys() >= {"path", "function"} else ""
    return known.get("target") or in_parts, known.get("instruction", "")
