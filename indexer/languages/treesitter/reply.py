"""Split one block of a reply into statements. It must parse, though it may mix bare methods with other code."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise

from tree_sitter import Node

from indexer.languages.draft import Statement, broken
from indexer.languages.treesitter.file import MEMBER_LISTS, Declaration, File, Import, text_of
from indexer.languages.treesitter.statements import statements_in
from indexer.source import Source, indent_of, split_lines
from indexer.source.symbols import Kind
from indexer.source.target import KINDS

UNWRITTEN: Kind = "import"  # the kind of a target that is yet to be written: no declaration has it
_CONTINUES = tuple(")]{}.?:|&>,")
_DECLARES = re.compile(
    r"\b(?:function\*?|class|const|let|var|type|func(?: \([^)]*\))?)\s+([\w$]+)"
    r"|(?<![\w$#])([\w$#]+) *[(<=:](?=.*(?:[{(]|=>) *$)",  # a method, or a function that is assigned
    re.MULTILINE,
)
_IMPORTS = re.compile(r"^\s*import\b.*", re.MULTILINE)
_BARE_HEAD = re.compile(r"(export\s+)?(class|interface|type)\s+\w+\s*(=|struct|interface)?\s*\{")
_MOST_TRIES = 30

Piece = Declaration | Import | Statement  # the last is broken, or is the head of what the target was written in


def read(block: str, target: Declaration) -> Sequence[Piece]:
    pieces = _pieces(block, target)
    if _has_attempt(pieces, target):
        return pieces
    # The model was shown whole lines, and may have repeated what else stood on them.
    file = target.file
    before = file.margin(target.start).strip()
    after = file.text(target.end, file.line_starts[file.line_at(target.end - 1)]).strip()
    if not before and after in ("", ";", ","):
        return pieces
    trimmed = block.replace(before, "", 1)
    retried = _pieces("".join(trimmed.rsplit(after, 1)) if after else trimmed, target)
    return retried if _has_attempt(retried, target) else pieces


def _has_attempt(pieces: Sequence[Piece], target: Declaration) -> bool:
    return any(isinstance(piece, Declaration) and _is_attempt(piece, target) for piece in pieces)


def _pieces(block: str, target: Declaration) -> Sequence[Piece]:
    """Read the block run by run. If any run does not parse, all of the block is broken."""
    lines = split_lines(block.rstrip() + "\n")
    pieces: list[Piece] = []
    while lines := list(dropwhile(str.isspace, lines)):
        if not (run := _longest_run(lines, target)):
            return _broken(block, _explain(lines, target.file))
        file, length = run
        if any(node.type == "return_statement" for node in file.root.children):
            return _broken(block, "Syntax error: the braces do not match.")
        attempts = [found for found in file.declarations if _is_attempt(found, target)]
        pieces += [*file.dialect.imports(file), *_opened(file, _inside_frame(file), attempts)]
        lines = lines[length:]
    return pieces


def _broken(block: str, error: str) -> list[Statement]:
    declared = ["".join(groups) for groups in _DECLARES.findall(block)]
    imported = re.findall(r"[\w$]+", " ".join(_IMPORTS.findall(block)))
    return broken(block, error, [*declared, *imported])


def _opened(file: File, block: Node, attempts: Sequence[Declaration]) -> Iterator[Piece]:
    for statement in statements_in(file, block):
        held = [attempt for attempt in attempts if statement.start < attempt.end <= statement.end]
        if not held:
            if not _only_imports(statement):
                yield statement
        elif inner := _block_around(held[0], statement):
            head = file.text(statement.start, inner.start_byte + 1)
            if not (_BARE_HEAD.fullmatch(head) or statement.is_test):
                yield from broken(head)
            yield from _opened(file, inner, held)
        else:
            yield from held
            # As in `const g = 1, f = () => g`.
            yield from (d for d in file.declarations if d.node.parent == held[0].node.parent != block and d not in held)


def _block_around(attempt: Declaration, statement: Declaration) -> Node | None:
    """Find the outermost block of the statement that holds the attempt."""
    node, block = attempt.node.parent, None
    while node and node.start_byte >= statement.start and node.end_byte <= statement.end:
        if node.type in (*MEMBER_LISTS, "statement_block") and node != statement.node.parent and node.parent:
            block = node
        node = node.parent
    return block


def _is_attempt(found: Declaration, target: Declaration) -> bool:
    """Tell whether this is a version of the target, and not a namesake inside some other function."""
    is_same_kind = target.kind == UNWRITTEN or KINDS.get(found.kind) == KINDS[target.kind]
    if not (is_same_kind and found.is_symbol and found.kind != "overload") or found.short_name != target.short_name:
        return False
    around = [d for d in found.file.declarations if d.is_function and d.start < found.start < d.end]
    return all(function.short_name in target.name.split(".")[:-1] for function in around)


def _only_imports(statement: Declaration) -> bool:
    """Tell whether the statement is covered by `Dialect.imports`. An import for its effects alone is not."""
    node, file = statement.node, statement.file
    if node.type.startswith("import_"):
        return not re.match(r"""import\s*["']""", text_of(node)) or node.type == "import_declaration"
    declarators = [part for part in node.named_children if part.type == "variable_declarator"]
    names = {text_of(name) for part in declarators for name, _ in file.dialect.bindings(part)}
    return bool(names) and names <= file.imports.keys()


def _inside_frame(file: File) -> Node:
    """Return the root, or the class or object that a reply's bare members were put in to be parsed."""
    is_framed = any(before and file.source.text.startswith(before) for before, _ in file.dialect.frames)
    lists = (node for node in file.within(0, len(file.data)) if node.type in MEMBER_LISTS)
    return next(lists, file.root) if is_framed else file.root


def _longest_run(lines: Sequence[str], target: Declaration) -> tuple[File, int] | None:
    """Parse as many of the first lines as will, as they are or else as the inside of a class or an object."""

    def fit(file: File) -> tuple[bool, bool]:
        # `f: () => x` is a function in an object but a type in a class, and `limit = 3` is a field or a statement.
        has_target = any(_is_attempt(found, target) for found in file.declarations)
        return has_target, any(found.is_function for found in file.declarations)

    ends = _possible_ends(lines)
    for end in dict.fromkeys([*ends[::-1][:_MOST_TRIES], ends[0]]):
        if parsed := [file for file in _framed("".join(lines[:end]), target.file) if not file.error]:
            return max(parsed, key=fit), end
    return None


def _framed(code: str, home: File) -> Iterator[File]:
    for before, after in home.dialect.frames:
        yield File(Source(home.path, before + code + after, "utf-8"), home.dialect)


def _possible_ends(lines: Sequence[str]) -> list[int]:
    """List the numbers of lines after which a run of statements may end, going by their layout."""
    margin, ends = indent_of(lines[0]), []
    for number, (above, line) in enumerate(pairwise(lines), 1):
        code, depth = line.strip(), len(indent_of(line))
        is_shallow = depth < len(margin) or (depth == len(margin) and not code.startswith(_CONTINUES))
        follows_a_close = above.startswith(f"{margin}}}") and not above.rstrip().endswith("{")
        # An indented method may follow imports.
        follows_imports = above.rstrip()[-1:] in ";\"')" and not any(map(indent_of, lines[:number]))
        is_lead_in = above.lstrip().startswith(("/", "*", "@"))
        if follows_a_close or (code and (is_shallow or follows_imports) and not is_lead_in):
            ends.append(number)
    return [*ends, len(lines)]


def _explain(lines: Sequence[str], home: File) -> str:
    """Word the syntax error. The frame that got furthest is the one that the model had in mind."""
    errors = [(file.error, file) for file in _framed("".join(lines), home) if file.error]
    error, file = max(errors, key=lambda pair: pair[0].start_byte)
    what = f"`{error.type}` is missing" if error.is_missing else f"cannot read `{text_of(error)[:60].strip()}`"
    return f"Syntax error: {what}\n    {file.source.lines[file.line_at(error.start_byte) - 1].strip()}"
