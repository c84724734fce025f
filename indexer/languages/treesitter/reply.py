"""Read declarations and imports out of a model's text, which may mix methods, functions, prose and broken code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from indexer.languages.treesitter.file import Declaration, File, Import, text_of
from indexer.model import InvalidSyntax
from indexer.source import Source, indent_of, split_lines

_CONTINUES = tuple(")]{}.?:|&>,")
_MOST_TRIES = 30


@dataclass
class Reply:
    files: list[File] = field(default_factory=list)
    imports: dict[str, Import] = field(default_factory=dict)
    broken: InvalidSyntax | None = None  # if its last attempt at the target does not parse

    def read(self, block: str, target: Declaration) -> None:
        lines, start = split_lines(block.rstrip() + "\n"), 0
        opens_target = re.compile(rf"(?:^|[\s*.]){re.escape(target.short_name)}\s*[(<\[=:]")
        while start < len(lines):
            if not (piece := _longest_piece(lines, start, target.file)):
                if opens_target.search(lines[start]) and lines[start].rstrip().endswith(("{", "(", "}", "=>")):
                    self.broken = _explain(lines[start:], target)
                start += 1
                continue
            file, start = piece
            self.files.append(file)
            self.imports |= file.imports
            if any(found.short_name == target.short_name and found.is_function for found in file.declarations):
                rest = [line for line in lines[start:] if line.strip()]
                closed_early = bool(rest) and len(indent_of(rest[0])) > len(indent_of(lines[start - 1]))
                self.broken = (
                    InvalidSyntax("Syntax error: the braces do not match.")
                    if closed_early or _returns_outside(file)
                    else None
                )


def _longest_piece(lines: list[str], start: int, home: File) -> tuple[File, int] | None:
    """The most lines from `start` on that parse as they are, or else as the inside of a class or an object."""
    if not lines[start].strip():
        return None
    for end in _possible_ends(lines, start)[::-1][:_MOST_TRIES]:
        parsed = [file for file in _framed("".join(lines[start:end]), home) if not file.error]
        if useful := [file for file in parsed if file.declarations or file.imports]:
            # `f: () => x` is a function in an object, but a type in a class.
            return max(useful, key=lambda file: any(found.is_function for found in file.declarations)), end
    return None


def _framed(code: str, home: File) -> Iterator[File]:
    for before, after in home.dialect.frames:
        yield File(Source(home.path, before + code + after, "utf-8"), home.dialect)


def _possible_ends(lines: list[str], start: int) -> list[int]:
    depth = len(indent_of(lines[start]))

    def ends_before(number: int) -> bool:
        line, indent = lines[number].strip(), len(indent_of(lines[number]))
        follows_a_close = lines[number - 1].startswith(f"{indent_of(lines[start])}}}")
        is_lead_in = lines[number - 1].lstrip().startswith(("/", "*", "@"))
        opens = bool(line) and (indent < depth or (indent == depth and not line.startswith(_CONTINUES)))
        return follows_a_close or (opens and not is_lead_in)

    return [*filter(ends_before, range(start + 1, len(lines))), len(lines)]


def _returns_outside(file: File) -> bool:
    return any(node.type == "return_statement" for node in file.root.children)


def _explain(lines: list[str], target: Declaration) -> InvalidSyntax:
    """The frame that got furthest is the one that the model had in mind."""
    errors = [(file.error, file) for file in _framed("".join(lines), target.file) if file.error]
    if not errors:
        return InvalidSyntax(f"Syntax error: this is no whole function.\n    {lines[0].strip()}")
    error, file = max(errors, key=lambda pair: pair[0].start_byte)
    what = f"`{error.type}` is missing" if error.is_missing else f"cannot read `{text_of(error)[:60].strip()}`"
    return InvalidSyntax(f"Syntax error: {what}\n    {file.source.lines[file.line_at(error.start_byte) - 1].strip()}")
