"""Give a reply's code the indentation of the place that it goes to."""

from collections.abc import Iterator

from indexer.languages.treesitter.file import Declaration, File
from indexer.source import indent_of, plain, split_lines


def laid_out(new: Declaration, start: int, old: Declaration, margin: str) -> str:
    """Indent the code from `start` on for the old one's place, with no margin on the first line."""
    text = new.file.text(start, new.end)
    lines = split_lines(text)
    given, given_step, step = indent_of(new.file.margin(start)), _step(new), _step(old) or _step(new)

    def move(line: str) -> str:
        if not line.strip() or not line.startswith(given):
            return line
        steps, rest = 0, line.removeprefix(given)
        while given_step and rest.startswith(given_step):
            steps, rest = steps + 1, rest.removeprefix(given_step)
        return margin + step * steps + rest

    moved, original = [lines[0], *map(move, lines[1:])], plain(old.file.text(old.top, old.end))
    for first, last in long_strings(new.file, start, new.end):
        # A model may shift a string along with the code around it; moving it back then restores its value.
        as_given, as_moved = "".join(lines[first:last]), "".join(moved[first:last])
        if f"\n{as_given}" in original or f"\n{as_moved}" not in original:
            moved[first:last] = lines[first:last]
    return "".join(moved)


def long_strings(file: File, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the first and last line of each string that spans lines, with the line of `start` as line 1."""
    offset = file.line_at(start) - 1
    for node in file.within(start, end):
        if node.type in file.dialect.nodes.verbatim and b"\n" in (node.text or b""):
            yield file.line_at(node.start_byte) - offset, file.line_at(node.end_byte - 1) - offset


def _step(declaration: Declaration) -> str:
    """Return how much deeper the first line of its body stands."""
    file, body = declaration.file, declaration.body
    margin = indent_of(file.margin(declaration.start))
    inner = body.named_children[0] if body and body.named_children else None
    return indent_of(file.margin(inner.start_byte)).removeprefix(margin) if inner else ""
