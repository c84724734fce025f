"""Which statements an edit wrote, and which of them a runner's own coverage has seen run.

A marker is a byte offset in a file. Coverage is a list of nested ranges, and the innermost one decides.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from verifiers.candidate import Candidate, Region
from verifiers.toolchains.base import NO_TEST, Survey

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTION = re.compile(r"arrow_function|func_literal|method_de\w+|(generator_)?function(_declaration|_expression)?")
_STATEMENT = re.compile(r"(?!empty_|import_)\w+_statement|(lexical|variable|short_var|var)_declaration")
_CLAUSE = re.compile(r"\w+_case|switch_default|(catch|else|finally)_clause")
_DECLARES_ONLY = re.compile(r"import_|package_clause")  # coverage never shows these
_ONLY_TYPES = {  # nothing of these is left when the code runs
    *("interface_declaration", "type_alias_declaration", "ambient_declaration", "type_declaration"),
    *("function_signature", "method_signature", "abstract_method_signature", "index_signature"),
}
_ANYWHERE = "*"  # the place that shows a file to have been loaded
_PUNCTUATION = b" \t\r\n()[]{};,"


@dataclass(frozen=True)
class CoveredRange:
    start: int
    end: int
    ran: bool


CoverageReport = Mapping[str, Sequence[CoveredRange]]  # by path


def survey(candidate: Candidate, region: Region, grammar: object) -> Survey:
    before, after = (_Text.of(candidate.old(region.path), grammar), _Text.of(candidate.new(region.path), grammar))
    name, new_lines = region.name.rpartition(".")[2], region.new_lines
    if region.kind in ("class", "assignment", "rest"):
        written = sorted(candidate.changed_lines(region.path).intersection(new_lines))
        marked = {line: [f"{region.path}:{place}" for place in after.marks(line)] for line in written}
        return Survey(f"{region.path}:{_ANYWHERE}", {line: markers for line, markers in marked.items() if markers})
    old = before.function(name, region.old_lines) if name and region.old_lines else None
    new = after.function(name, new_lines) if name else after.root
    helpers = [after.function(helper, range(1, new_lines.start), last=True) for helper in region.helpers]
    changed, lines = candidate.changed_lines(region.path), dict[int, list[str]]()
    for function in filter(None, (new, *helpers)):
        for line in sorted(changed.intersection(after.lines_of(function))):
            if places := after.places(function, line):
                lines[line] = [f"{region.path}:{place}" for place in places]
    entry = _place(new) if new else after.starts[new_lines.start - 1]
    interface = not old or not new or before.head(old) != after.head(new)
    return Survey(f"{region.path}:{entry}", lines, interface)


def hits(surveys: Iterable[Survey], reports: Sequence[CoverageReport]) -> dict[str, Collection[str]]:
    """Find the markers that ran. Each report is of one process."""

    def ran(marker: str, report: CoverageReport) -> bool:
        path, _, place = marker.rpartition(":")
        if place == _ANYWHERE:
            return any(span.ran for span in report.get(path, ()))
        around = [span for span in report.get(path, ()) if span.start <= int(place) < span.end]
        return bool(around) and min(around, key=lambda span: (span.end - span.start, span.ran)).ran

    markers = {marker for found in surveys for group in ([found.entry], *found.lines.values()) for marker in group}
    return {marker: [NO_TEST] for marker in markers if any(ran(marker, report) for report in reports)}


def line_starts(data: bytes) -> list[int]:
    return [0, *accumulate(map(len, data.splitlines(keepends=True)))]


@dataclass(frozen=True)
class _Text:
    data: bytes
    root: "Node"
    starts: Sequence[int]

    @classmethod
    def of(cls, data: bytes, grammar: object) -> "_Text":
        from tree_sitter import Language, Parser  # an edit in Python should not pay for loading it

        # The grammar does not know a bare & in JSX.
        roots = (Parser(Language(grammar)).parse(text).root_node for text in (data, data.replace(b"&", b"|")))
        return cls(data, min(roots, key=lambda root: root.has_error), line_starts(data))

    def function(self, name: str, lines: range, last: bool = False) -> "Node | None":
        """Find the function of this name that starts in these lines."""
        start, end = self.starts[lines.start - 1], self.starts[lines.stop - 1]
        found = [n for n in _within(self.root, start, end) if _is_function(n) and start <= n.start_byte]
        named = [node for node in found if re.search(rb"(?<![\w$])%b\b" % re.escape(name.encode()), self.head(node))]
        return next(reversed(named), None) if last else next(iter(named or found), None)

    def head(self, function: "Node") -> bytes:
        """Return a function's signature from the start of its line, where an arrow function has its name."""
        start = self.data.rfind(b"\n", 0, function.start_byte) + 1
        return b" ".join(self.data[start : _body(function).start_byte].split())

    def lines_of(self, node: "Node") -> range:
        return range(self.data.count(b"\n", 0, node.start_byte) + 1, self.data.count(b"\n", 0, node.end_byte) + 2)

    def marks(self, line: int) -> list[int]:
        """List a line's markers. Outside any statement, as in a field, the last thing on the line stands for it."""
        start, end = self.starts[line - 1], self.starts[line]
        if any(_DECLARES_ONLY.match(node.type) for node in _within(self.root, start, end)):
            return []
        nodes = [n for n in _within(self.root, start, end) if n.parent and n.start_byte >= start and not _cannot_run(n)]
        return self.places(self.root, line) or [node.start_byte for node in nodes[-1:]]

    def places(self, function: "Node", line: int) -> list[int]:
        """Locate each statement that starts on a line, or the one that runs through it and its part here."""
        start, end = self.starts[line - 1], self.starts[line]
        nodes = list(_within(function, start, end))
        inert = [range(node.start_byte, node.end_byte) for node in nodes if _cannot_run(node)]
        if all(self.data[n] in _PUNCTUATION or any(n in span for span in inert) for n in range(start, end)):
            return []
        units = [node for node in nodes if _is_function(node) or _is_step(node)]
        arms = {arm.start_byte for node in nodes for arm in _arms_of(node) if start <= arm.start_byte < end}
        if starting := [node for node in units if node.start_byte >= start]:
            return sorted({*map(_place, starting), *arms})
        parts = [node.start_byte for node in nodes if node.start_byte >= start and not _cannot_run(node)]
        own_part = parts[:1] if units and _STATEMENT.fullmatch(units[-1].type) else []
        return list(dict.fromkeys([*map(_place, units[-1:]), *own_part, *sorted(arms)]))


def _within(node: "Node", start: int, end: int) -> Iterator["Node"]:
    pending = [node]
    while pending:
        if (node := pending.pop()).start_byte < end and node.end_byte > start:
            yield node
            pending += () if _cannot_run(node) else reversed(node.named_children)


def _cannot_run(node: "Node") -> bool:
    """Tell whether it is a comment, or declares only types."""
    if node.type == "export_statement":
        declaration = node.child_by_field_name("declaration")
        return _cannot_run(declaration) if declaration else any(child.type == "type" for child in node.children)
    if node.type == "public_field_definition":
        return not node.child_by_field_name("value") and not node.child_by_field_name("decorator")
    return node.type == "comment" or node.type in _ONLY_TYPES


def _arms_of(node: "Node") -> Iterator["Node"]:
    """List the parts of an expression that need not run when it does."""
    operator = node.child_by_field_name("operator")
    is_lazy = node.type == "binary_expression" and operator and operator.type in ("&&", "||", "??")
    fields = ("consequence", "alternative") if node.type == "ternary_expression" else ("right",) if is_lazy else ()
    for arm in filter(None, map(node.child_by_field_name, fields)):
        while arm.type == "parenthesized_expression":
            arm = arm.named_children[-1]
        yield arm


def _is_function(node: "Node") -> bool:
    return bool(_FUNCTION.fullmatch(node.type) and node.child_by_field_name("body"))


def _is_step(node: "Node") -> bool:
    return bool(_STATEMENT.fullmatch(node.type) or _CLAUSE.fullmatch(node.type)) and not _cannot_run(node)


def _body(function: "Node") -> "Node":
    return function.child_by_field_name("body") or function


def _place(node: "Node") -> int:
    """Find where coverage counts a node: a file, function or clause at its first statement, a variable at its value."""
    if _is_function(node) or _CLAUSE.fullmatch(node.type) or not node.parent:
        body = _body(node) if _is_function(node) else node
        if _is_function(node) and "block" not in body.type:
            return body.start_byte
        nodes = _within(body, body.start_byte, body.end_byte)
        steps = (n for n in nodes if _STATEMENT.fullmatch(n.type) and not _cannot_run(n))
        return next(map(_place, steps), body.start_byte)
    declarator = next((child for child in node.named_children if child.type == "variable_declarator"), None)
    return ((declarator and declarator.child_by_field_name("value")) or node).start_byte
