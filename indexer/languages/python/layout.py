"""A statement as libcst holds it, with its comments, so that it can be written at any indentation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import libcst as cst

from indexer.errors import UnusableCode
from indexer.source import indent_of, plain, split_lines

_Definition = cst.FunctionDef | cst.ClassDef
_WithFields = cst.FormattedString | cst.TemplatedString
_Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement


@dataclass(frozen=True)
class Indentation:
    margin: str
    step: str


@dataclass(frozen=True)
class Code:
    node: _Statement
    margin: str
    usual_step: str  # of the blocks for which libcst notes no step of their own

    @classmethod
    def parse(cls, text: str, margin: str) -> list["Code"]:
        """Parse statements that start at this margin, and may go on at none."""
        # The opening line also keeps a first comment from becoming the module's own.
        opening = "if 1:\n" if margin else "pass\n"
        try:
            module = cst.parse_module(opening + text)
        except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError) as error:
            raise UnusableCode(f"This code cannot be taken apart: {str(error).splitlines()[-1]}") from error
        first, *rest = (cls(node, "", module.default_indent) for node in module.body)
        indented = list(first.inside()) if margin else []
        return indented + [single for code in rest for single in code._one_a_line()]

    def inside(self) -> Iterator["Code"]:
        """Yield the statements of its blocks, in order."""
        for block in _blocks(self.node):
            if isinstance(block, cst.IndentedBlock):
                margin = self.margin + (block.indent or self.usual_step)
                lines = [node for node in block.body if isinstance(node, _Statement)]
            else:
                assert isinstance(block, cst.SimpleStatementSuite)
                margin, lines = self.margin + self.usual_step, [cst.SimpleStatementLine(block.body)]
            for line in lines:
                yield from Code(line, margin, self.usual_step)._one_a_line()

    @property
    def indentation(self) -> Indentation:
        body = getattr(self.node, "body", None)
        return Indentation(self.margin, getattr(body, "indent", None) or self.usual_step)

    @property
    def comments_above(self) -> list[str]:
        # A blank line parts a comment from the statement.
        comments: list[str] = []
        for line in self.node.leading_lines:
            comments = [*comments, line.comment.value] if line.comment else []
        return comments

    @property
    def text(self) -> str:
        module = cst.Module([], default_indent=self.usual_step)
        node = self.node.with_changes(leading_lines=())
        try:
            if not self.margin:
                return module.code_for_node(node)
            return module.code_for_node(cst.IndentedBlock([node], indent=self.margin)).partition("\n")[2]
        except RecursionError as error:
            raise UnusableCode("This code is nested too deeply to be taken apart.") from error

    def moved(self, wanted: Indentation, old: str = "") -> "Code":
        """Indent the code anew. `old` is the code that it replaces, by which a shifted string is recognised."""
        if wanted == self.indentation:
            return self
        try:
            node = self.node.visit(_Mover(self, wanted, plain(old)))
        except RecursionError as error:
            raise UnusableCode("This code is nested too deeply to be moved. Indent it as the original is.") from error
        assert isinstance(node, _Statement)
        return Code(node, wanted.margin, self.usual_step)

    def with_docstring_of(self, other: "Code") -> "Code":
        assert isinstance(self.node, _Definition)
        body = self.node.body
        if not isinstance(body, cst.IndentedBlock):
            raise UnusableCode("The reply lost the docstring. Keep it.", "If it is to go, add --allow docstring.")
        docstring = next(other.inside()).node.with_changes(leading_lines=())
        return replace(self, node=self.node.with_changes(body=body.with_changes(body=[docstring, *body.body])))

    def _one_a_line(self) -> list["Code"]:
        """Split `a = 1; b = 2` into two statements."""
        if not isinstance(self.node, cst.SimpleStatementLine) or len(self.node.body) == 1:
            return [self]
        singles = (small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT) for small in self.node.body)
        return [replace(self, node=cst.SimpleStatementLine([single])) for single in singles]


def _blocks(node: cst.CSTNode) -> Iterator[cst.BaseSuite]:
    for child in node.children:
        if isinstance(child, cst.BaseSuite):
            yield child
        elif isinstance(child, cst.If | cst.Else | cst.Finally | cst.ExceptHandler | cst.ExceptStarHandler):
            yield from _blocks(child)


class _Mover(cst.CSTTransformer):
    """A transformer for what libcst does not indent by itself: steps, backslashes and strings."""

    def __init__(self, code: Code, wanted: Indentation, old: str) -> None:
        super().__init__()
        self._given, self._wanted, self._usual_step, self._old = code.indentation, wanted, code.usual_step, old
        self._margins = [(code.margin, wanted.margin)]  # of each open block: as given, and as wanted
        self._docstrings: set[cst.CSTNode] = set()

    def visit_IndentedBlock(self, node: cst.IndentedBlock) -> None:
        given, wanted = self._margins[-1]
        self._margins.append((given + (node.indent or self._usual_step), wanted + self._step_for(node)))

    def leave_IndentedBlock(self, original_node: cst.IndentedBlock, updated_node: cst.IndentedBlock) -> cst.BaseSuite:
        self._margins.pop()
        return updated_node.with_changes(indent=self._step_for(original_node))

    def visit_Match(self, node: cst.Match) -> None:
        self.visit_IndentedBlock(cst.IndentedBlock([], indent=node.indent))

    def leave_Match(self, original_node: cst.Match, updated_node: cst.Match) -> cst.Match:
        self._margins.pop()
        return updated_node.with_changes(indent=self._step_for(original_node))

    def leave_EmptyLine(self, original_node: cst.EmptyLine, updated_node: cst.EmptyLine) -> cst.EmptyLine:
        return updated_node if updated_node.comment else cst.EmptyLine(indent=False)

    def leave_ParenthesizedWhitespace(
        self, original_node: cst.ParenthesizedWhitespace, updated_node: cst.ParenthesizedWhitespace
    ) -> cst.ParenthesizedWhitespace:
        if not updated_node.indent:
            return updated_node
        extra = self._in_wanted_steps(updated_node.last_line.value)
        return updated_node.with_changes(last_line=cst.SimpleWhitespace(extra))

    def leave_SimpleWhitespace(
        self, original_node: cst.SimpleWhitespace, updated_node: cst.SimpleWhitespace
    ) -> cst.SimpleWhitespace:
        if "\n" not in updated_node.value:
            return updated_node
        backslash, _, indent = self._shifted(updated_node.value).rpartition("\n")
        margin = self._margins[-1][1]
        extra = indent.removeprefix(margin)
        return cst.SimpleWhitespace(f"{backslash}\n{indent.removesuffix(extra)}{self._in_wanted_steps(extra)}")

    def visit_FunctionDef(self, node: _Definition) -> None:
        match node.body:
            case cst.IndentedBlock(body=[cst.SimpleStatementLine(body=[cst.Expr(value=value)]), *_]):
                self._docstrings.add(value)

    visit_ClassDef = visit_FunctionDef

    def leave_SimpleString(self, original_node: cst.SimpleString, updated_node: cst.SimpleString) -> cst.SimpleString:
        text = self._string(updated_node.value, original_node in self._docstrings)
        return updated_node.with_changes(value=text)

    def visit_FormattedString(self, node: _WithFields) -> bool:
        return False

    def leave_FormattedString(self, original_node: _WithFields, updated_node: _WithFields) -> cst.BaseExpression:
        given = cst.Module([]).code_for_node(updated_node.with_changes(lpar=(), rpar=()))
        text = self._string(given, is_docstring=False)
        if text == given:
            return updated_node
        return cst.parse_expression(text).with_changes(lpar=updated_node.lpar, rpar=updated_node.rpar)

    visit_TemplatedString = visit_FormattedString
    leave_TemplatedString = leave_FormattedString

    def _string(self, given: str, is_docstring: bool) -> str:
        """Shift a string only to become the old one again, or as a docstring, since its lines are part of its value."""
        if "\n" not in given:
            return given
        moved = self._shifted(given)
        if _later_lines(moved) in self._old:
            return moved
        margin = self._margins[-1][0]
        is_aligned = all(indent_of(line).startswith(margin) for line in split_lines(given)[1:] if line.strip())
        return moved if is_docstring and is_aligned and _later_lines(given) not in self._old else given

    def _shifted(self, text: str) -> str:
        first, *rest = text.split("\n")
        lines = [first]
        for number, line in enumerate(rest, 1):
            margins = [(given, wanted) for given, wanted in self._margins if line.startswith(given)]
            if margins and (line or number == len(rest)):
                line = margins[-1][1] + line.removeprefix(margins[-1][0])
            lines.append(line)
        return "\n".join(lines)

    def _in_wanted_steps(self, extra: str) -> str:
        """Convert a continuation line's indent. A few whole steps are nesting, and anything else is alignment."""
        step = self._given.step
        return extra.replace(step, self._wanted.step) if extra in (step, step * 2, step * 3) else extra

    def _step_for(self, block: cst.IndentedBlock | cst.Match) -> str:
        is_same_step = self._given.step == self._wanted.step
        return (block.indent or self._usual_step) if is_same_step else self._wanted.step


def _later_lines(string: str) -> str:
    return string[string.index("\n") :]
