"""Take a model's text apart into statements. It may mix methods, functions, prose and broken code."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from indexer.languages.draft import Unparsed
from indexer.languages.treesitter.file import MEMBER_LISTS, Declaration, File, Import, text_of
from indexer.languages.treesitter.statements import statements_in
from indexer.source import Source, indent_of, split_lines
from indexer.source.symbols import Kind
from indexer.source.target import KINDS

UNWRITTEN: Kind = "import"  # the kind of a target that is yet to be written: no declaration has it
_CONTINUES = tuple(")]{}.?:|&>,")
_DECLARES = re.compile(r"\b(?:function\*?|class|const|let|var|type|func(?: \([^)]*\))?)\s+([\w$]+)|^\W*(\w+)\(.*\{$")
_BARE_HEAD = re.compile(r"(export\s+)?(class|interface|type)\s+\w+\s*(=|struct|interface)?\s*\{")
_MOST_TRIES = 30


Piece = Declaration | Import | Unparsed


def read(block: str, target: Declaration) -> list[Piece]:
    pieces = list(_pieces(block, target))
    if _has_attempt(pieces, target):
        return pieces
    # The model was shown whole lines, and may have repeated what else stood on them.
    file = target.file
    before = file.margin(target.start).strip()
    after = file.text(target.end, file.line_starts[file.line_at(target.end - 1)]).strip()
    if not before and after in ("", ";", ","):
        return pieces
    trimmed = block.replace(before, "", 1)
    retried = list(_pieces("".join(trimmed.rsplit(after, 1)) if after else trimmed, target))
    return retried if _has_attempt(retried, target) else pieces


def _has_attempt(pieces: Sequence[Piece], target: Declaration) -> bool:
    is_broken = any(isinstance(piece, Unparsed) and piece.name == target.short_name for piece in pieces)
    return not is_broken and any(isinstance(piece, Declaration) and _is_attempt(piece, target) for piece in pieces)


def _pieces(block: str, target: Declaration) -> Iterator[Piece]:
    lines, start = split_lines(block.rstrip() + "\n"), 0
    while start < len(lines):
        if not lines[start].strip():
            start += 1
        elif run := _longest_run(lines, start, target):
            file, end = run
            yield from _taken_apart(file, target)
            if any(_is_attempt(found, target) for found in file.declarations) and _is_cut_short(file, lines, end):
                yield Unparsed(lines[start], target.short_name, "Syntax error: the braces do not match.")
            start = end
        else:
            broken, start = _broken(lines, start, target)
            yield broken


def _taken_apart(file: File, target: Declaration) -> Iterator[Piece]:
    yield from file.dialect.imports(file)
    attempts = [found for found in file.declarations if _is_attempt(found, target)]
    yield from _opened(file, _inside_frame(file), attempts)


def _opened(file: File, block: Node, attempts: Sequence[Declaration]) -> Iterator[Piece]:
    for statement in statements_in(file, block):
        held = [attempt for attempt in attempts if statement.start < attempt.end <= statement.end]
        if not held:
            if not _only_imports(statement):
                yield statement
        elif inner := _block_around(held[0], statement):
            head = file.text(statement.start, inner.start_byte + 1)
            if not (_BARE_HEAD.fullmatch(head) or statement.is_test):
                yield Unparsed(head)
            yield from _opened(file, inner, held)
        else:
            yield from held
            # As in `const g = 1, f = () => g`.
            yield from (d for d in file.declarations if d.node.parent == held[0].node.parent != block and d not in held)


def _block_around(attempt: Declaration, statement: Declaration) -> Node | None:
    """The outermost one inside the statement."""
    node, block = attempt.node.parent, None
    while node and node.start_byte >= statement.start and node.end_byte <= statement.end:
        if node.type in (*MEMBER_LISTS, "statement_block") and node != statement.node.parent and node.parent:
            block = node
        node = node.parent
    return block


def _is_attempt(found: Declaration, target: Declaration) -> bool:
    """Not a namesake inside some other function."""
    is_of_its_kind = target.kind == UNWRITTEN or KINDS.get(found.kind) == KINDS[target.kind]
    if not (is_of_its_kind and found.is_symbol and found.kind != "overload") or found.short_name != target.short_name:
        return False
    around = [d for d in found.file.declarations if d.is_function and d.start < found.start < d.end]
    return all(function.short_name in target.name.split(".")[:-1] for function in around)


def _only_imports(statement: Declaration) -> bool:
    """Its names have been yielded one by one. An import for the sake of its effects has none."""
    node, file = statement.node, statement.file
    if node.type.startswith("import_"):
        return not re.match(r"""import\s*["']""", text_of(node)) or node.type == "import_declaration"
    declarators = [part for part in node.named_children if part.type == "variable_declarator"]
    names = {text_of(name) for part in declarators for name, _ in file.dialect.bindings(part)}
    return bool(names) and names <= file.imports.keys()


def _inside_frame(file: File) -> Node:
    """The root, or the class or object that a reply's bare members were put in to be parsed."""
    is_framed = any(before and file.source.text.startswith(before) for before, _ in file.dialect.frames)
    lists = (node for node in file.within(0, len(file.data)) if node.type in MEMBER_LISTS)
    return next(lists, file.root) if is_framed else file.root


def _longest_run(lines: list[str], start: int, target: Declaration) -> tuple[File, int] | None:
    """The most lines from `start` on that parse as they are, or else as the inside of a class or an object."""
    ends = _possible_ends(lines, start)
    for end in dict.fromkeys([*ends[::-1][:_MOST_TRIES], ends[0]]):
        as_it_is, *framed = _framed("".join(lines[start:end]), target.file)
        parsed = [file for file in (as_it_is, *framed) if not file.error]
        # Prose can pass for the fields of a class, and `f: () => x` is a function in an object but a type in a class.
        with_functions = [file for file in parsed if any(found.is_function for found in file.declarations)]
        with_members = [file for file in parsed if len(file.declarations) > 1]
        # And `limit = 3` is a field as well as a statement.
        is_field = target.kind == "attribute" or (target.kind == UNWRITTEN and "." in target.name)
        with_it = [file for file in parsed if is_field and any(_is_attempt(d, target) for d in file.declarations)]
        with_it = with_it or [file for file in parsed if _defines_constant(file, target)]
        if best := with_it or with_functions or ([as_it_is] if as_it_is in parsed else with_members):
            return best[0], end
    return None


def _defines_constant(file: File, target: Declaration) -> bool:
    """In Go, one of a group is shown without its keyword."""
    return target.kind == "constant" and any(d.kind == "constant" and _is_attempt(d, target) for d in file.declarations)


def _framed(code: str, home: File) -> Iterator[File]:
    for before, after in home.dialect.frames:
        yield File(Source(home.path, before + code + after, "utf-8"), home.dialect)


def _possible_ends(lines: list[str], start: int) -> list[int]:
    margin = indent_of(lines[start])

    def ends_before(number: int) -> bool:
        line, depth, above = lines[number].strip(), len(indent_of(lines[number])), lines[number - 1]
        is_shallow = depth < len(margin) or (depth == len(margin) and not line.startswith(_CONTINUES))
        follows_a_close = above.startswith(f"{margin}}}") and not above.rstrip().endswith("{")
        # An import above an indented method.
        follows_a_line = number - 1 > start and not above.strip() and not any(map(indent_of, lines[start:number]))
        is_lead_in = above.lstrip().startswith(("/", "*", "@"))
        return follows_a_close or (bool(line) and (is_shallow or follows_a_line) and not is_lead_in)

    return [*filter(ends_before, range(start + 1, len(lines))), len(lines)]


def _is_cut_short(file: File, lines: Sequence[str], end: int) -> bool:
    rest = [line for line in lines[end:] if line.strip()]
    goes_on = bool(rest) and len(indent_of(rest[0])) > len(indent_of(lines[end - 1]))
    return goes_on or any(node.type == "return_statement" for node in file.root.children)


def _broken(lines: list[str], start: int, target: Declaration) -> tuple[Unparsed, int]:
    """Pass over a broken statement whole, lest its insides be taken for helpers, unless the target is in it."""
    names_it = re.compile(rf"(?:^|[\s*.]){re.escape(target.short_name)}\s*[(<\[=:]").search

    def opens(line: str) -> bool:
        return bool(names_it(line)) and line.rstrip().endswith(("{", "(", "}", "=>"))

    end = _possible_ends(lines, start)[0]
    if opens(lines[start]):
        return Unparsed("".join(lines[start:end]), target.short_name, _explain(lines[start:], target.file)), end
    if any(map(opens, lines[start:end])):
        return Unparsed(lines[start]), start + 1
    declared = _DECLARES.search(lines[start].rstrip())
    name = "".join(declared.groups("")) if declared else ""
    return Unparsed("".join(lines[start:end]), name, _explain(lines[start:end], target.file)), end


def _explain(lines: list[str], home: File) -> str:
    """The frame that got furthest is the one that the model had in mind."""
    errors = [(file.error, file) for file in _framed("".join(lines), home) if file.error]
    if not errors:
        return f"Syntax error: this is no whole function.\n    {lines[0].strip()}"
    error, file = max(errors, key=lambda pair: pair[0].start_byte)
    what = f"`{error.type}` is missing" if error.is_missing else f"cannot read `{text_of(error)[:60].strip()}`"
    return f"Syntax error: {what}\n    {file.source.lines[file.line_at(error.start_byte) - 1].strip()}"
