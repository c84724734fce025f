"""Turn a proposal into a new version of the file. Only whole lines are replaced or added."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from indexer.languages.python import imports, losses
from indexer.languages.python.layout import Indentation, long_strings, meaning, reindent
from indexer.languages.python.reply import Piece, parse_piece, read_pieces
from indexer.languages.python.scopes import Scope
from indexer.languages.python.stubs import is_overload
from indexer.languages.python.syntax import (
    Definition,
    FunctionNode,
    ImportNode,
    bound_name,
    decorators,
    defined_name,
    is_stub,
    parameters,
    parse,
    span,
)
from indexer.model import Addition, Function, InvalidSyntax, Proposal, Splice, UnusableCode
from indexer.source import Source, ending_of, split_lines
from indexer.splice.guards import keep_form, refuse_elision


def splice(module: Scope, function: Function, proposal: Proposal, python: str) -> Splice:
    target = module.at(function.first_line)
    assert isinstance(target.node, FunctionNode)
    old = Piece(target.node, module.source.lines)
    found = [p for block in proposal.blocks for p in read_pieces(block, function.name.split("."), python)]
    new = _choose(old, found)
    assert isinstance(new.node, FunctionNode)
    refuse_elision(old.text, new.text, ("#",))
    losses.refuse_lost_decorators(target.node, new.node, proposal.instruction)

    notes = []
    text = reindent(new, Indentation.of(old), old.text)
    placed = parse_piece(text, python)
    if meaning(placed.node) != meaning(new.node):
        raise UnusableCode("The reply's indentation is inconsistent. Indent it as the original is.")
    if restored := losses.with_docstring(old, placed, proposal.instruction):
        text = restored
        notes.append("The reply left out the docstring; it was kept.")
    text = keep_form(old.text, text, ending_of(split_lines(old.text)[0]) or module.source.newline, long_strings(text))
    if lost := losses.lost_comments(old.text, text):
        notes.append(f"The edit removes or rewords comments: {'; '.join(lost)}")

    extras = _Extras(target, new, [p for p in found if isinstance(p, Piece) and p.name != old.name], proposal)
    notes += extras.refused_changes()
    helpers, needed = extras.helpers(), extras.imports()
    losses.refuse_type_only_names(module, target.node, new.node, {bound_name(alias) for _, alias in needed})

    draft = _Draft(module.source, function.first_line, Indentation.of(old), python)
    draft.put(*span(old.node, old.lines), text)
    added_helpers = [draft.add_helper(piece, extras.is_method(piece)) for piece in helpers]
    added_imports = [draft.add_import(node, alias) for node, alias in needed]
    draft.recheck(text)
    edited = replace(function, first_line=draft.first_line, text=text)
    return Splice(module.source, draft.source, function, edited, (*added_imports,), (*added_helpers,), (*notes,))


def _choose(old: Piece, found: list[Piece | InvalidSyntax]) -> Piece:
    """The last real attempt at the function: not its stub, its setter, or the original shown again."""
    original = old.node
    assert isinstance(original, FunctionNode)

    def merit(attempt: Piece | InvalidSyntax) -> tuple[bool, ...]:
        if isinstance(attempt, InvalidSyntax):
            return True, True, True
        node = attempt.node
        assert isinstance(node, FunctionNode)
        accessors = {"setter", "deleter"}
        same_role = accessors & {*decorators(node)} == accessors & {*decorators(original)}
        return not is_stub(node), same_role, attempt.text.split() != old.text.split()

    attempts = [
        piece
        for piece in found
        if isinstance(piece, InvalidSyntax)
        or (isinstance(piece.node, FunctionNode) and piece.name == old.name and not is_overload(piece.node))
    ]
    if not attempts:
        raise UnusableCode(f"The reply has no function named {old.name}. Reply with the whole function.")
    if isinstance(best := max(reversed(attempts), key=merit), InvalidSyntax):
        raise best
    return best


@dataclass(frozen=True)
class _Extras:
    """What else a reply holds, sorted into what the function needs and what it may not touch."""

    target: Scope
    function: Piece
    others: list[Piece]
    proposal: Proposal

    def is_method(self, piece: Piece) -> bool:
        if not (isinstance(piece.node, FunctionNode) and self.target.parent and self.target.parent.is_class):
            return False
        first = [arg.arg for arg in parameters(piece.node)][:1]
        return bool(piece.owner) or first in (["self"], ["cls"]) or "staticmethod" in decorators(piece.node)

    def refused_changes(self) -> Iterator[str]:
        for piece in self.others:
            known = self._existing(piece)
            is_code = isinstance(piece.node, FunctionNode) and not is_stub(piece.node)
            differs = all(meaning(node) != meaning(piece.node) for node in known)
            if differs and (is_code or (known and _alters(piece.node, known[-1]))) and self._is_known(piece):
                yield f"The reply also rewrote {piece.name}; that was left as it is."

    def helpers(self) -> list[Piece]:
        new = {
            piece.name: piece
            for piece in self.others
            if piece.name
            and not self._is_known(piece)
            and (self.is_method(piece) or not piece.owner)
            and not (isinstance(piece.node, FunctionNode) and is_stub(piece.node))
        }
        used = [self.function]
        for user in used:
            names, attributes = (
                self._free_names(user),
                {n.attr for n in ast.walk(user.node) if isinstance(n, ast.Attribute)},
            )
            used += [
                piece
                for name, piece in new.items()
                if name in (attributes if self.is_method(piece) else names) and piece not in used
            ]
        for piece in used[1:]:
            self._refuse_capture(piece.name, as_method=self.is_method(piece))
        return [piece for piece in new.values() if piece in used]

    def imports(self) -> list[tuple[ImportNode, ast.alias]]:
        used = {name for piece in (self.function, *self.helpers()) for name in self._free_names(piece)}
        offered = {
            alias.asname or alias.name: (node, alias)
            for node in (piece.node for piece in self.others)
            if isinstance(node, ImportNode)
            for alias in node.names
            if bound_name(alias) in used
        }
        needed = [(n, alias) for n, alias in offered.values() if imports.is_needed(self.target.module, n, alias)]
        for _, alias in needed:
            if bound_name(alias) not in self.target.module.bindings:
                self._refuse_capture(bound_name(alias), as_method=False)
        return needed

    def _existing(self, piece: Piece) -> list[ast.AST]:
        assert self.target.parent
        in_class = self.target.parent.is_class and (self.is_method(piece) or piece.owner)
        found = self.target.parent.own(piece.name) if in_class else self.target.lookup(piece.name)
        return [binding.node for binding in found if binding.scope is not self.target]

    def _is_known(self, piece: Piece) -> bool:
        shown = {name.rpartition(".")[2] if self.is_method(piece) else name for name in self.proposal.shown}
        return bool(self._existing(piece)) or piece.name in shown

    def _free_names(self, piece: Piece) -> set[str]:
        scope = Scope(self.target.source, ast.Module([piece.node], []))
        nodes = list(scope.walk())
        names = {
            node.id
            for node, inner in nodes
            if isinstance(node, ast.Name) and all(binding.scope is scope for binding in inner.lookup(node.id))
        }
        hints = [getattr(node, "annotation", None) or getattr(node, "returns", None) for node, _ in nodes]
        return names | {word for hint in hints if hint for word in re.findall(r"\w+", ast.unparse(hint))}

    def _refuse_capture(self, name: str, as_method: bool) -> None:
        """A new `sum` would take over from the built-in one for the whole file; so would a new method."""
        scope = self.target.enclosing_class if as_method else self.target.module
        if not scope or not re.search(rf"\b{name}\b", scope.source.text.replace(self._old_text, "")):
            return
        for node, inner in scope.walk():
            taken = (
                isinstance(node, ast.Attribute) and node.attr == name and ast.unparse(node.value) in ("self", "cls")
                if as_method
                else isinstance(node, ast.Name) and node.id == name and not inner.lookup(name)
            )
            if taken and inner is not self.target:
                raise UnusableCode(f"Other code in this file already uses the name {name}. Do not redefine it.")

    @property
    def _old_text(self) -> str:
        assert isinstance(self.target.node, ast.stmt)
        return Piece(self.target.node, self.target.source.lines).text


def _alters(written: ast.stmt, existing: ast.AST) -> bool:
    """Whether a class or constant in a reply is more than the short form that the prompt showed."""
    if isinstance(written, ast.ClassDef):
        members = [meaning(node) for node in getattr(existing, "body", [])]
        stated = [n for n in written.body if defined_name(n) and not (isinstance(n, Definition) and is_stub(n))]
        return bool(members) and any(meaning(node) not in members for node in stated)
    return isinstance(written, ast.Assign | ast.AnnAssign) and "..." not in ast.unparse(written)


@dataclass
class _Draft:
    """The file while it is being changed, and where in it the function stands."""

    source: Source
    first_line: int
    indentation: Indentation
    python: str

    @property
    def module(self) -> Scope:
        try:
            return Scope(self.source, parse(self.source.text, self.python))
        except SyntaxError as error:
            raise InvalidSyntax(f"SyntaxError: {error.msg}\n    {(error.text or '').strip()}") from error

    def put(self, first: int, last: int, text: str) -> None:
        self._become(self.source.with_lines(first, last, text), above=last < self.first_line)

    def add_import(self, node: ImportNode, alias: ast.alias) -> Addition:
        source, addition = imports.add_import(self.module, node, alias)
        self._become(source, above=True)
        return addition

    def add_helper(self, piece: Piece, is_method: bool) -> Addition:
        module, newline = self.module, self.source.newline
        margin = self.indentation.margin if is_method else ""
        text = reindent(piece, replace(self.indentation, margin=margin)).replace("\n", newline)
        block = imports.leading_imports(module)
        needs = {node.id for node in ast.walk(piece.node) if isinstance(node, ast.Name)} & module.bindings.keys()
        if is_method:
            line, text = self._above(module.at(self.first_line)), text + newline
        elif (
            block
            and not isinstance(piece.node, Definition)
            and all(binding.node in block for name in needs for binding in module.bindings[name])
        ):
            line, text = (block[-1].end_lineno or 0) + 1, newline + text
        else:
            outermost = [node for node in module.body if span(node, self.source.lines)[0] <= self.first_line][-1]
            line, text = self._above(module.child(outermost)), text + newline * 2
        self.put(line, line - 1, text)
        return Addition([piece.name], "", text)

    def recheck(self, function_text: str) -> None:
        """Read the result as a stranger would, before anything is built on it."""
        node = self.module.at(self.first_line).node
        if not isinstance(node, FunctionNode) or Piece(node, self.source.lines).text != function_text:
            raise UnusableCode("The function would run into the code around it. Indent it as the original is.")
        try:
            self.source.text.encode(self.source.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise UnusableCode(f"The file is in {self.source.encoding}, which has no {character!a}.") from error

    def _above(self, scope: Scope) -> int:
        """Above a definition, its comments, and the overloads or the getter that it goes with."""
        node = scope.node
        assert scope.parent and isinstance(node, ast.stmt)
        siblings = scope.parent.body
        position = siblings.index(node) if node in siblings else 0
        while position and defined_name(node) and defined_name(siblings[position - 1]) == defined_name(node):
            position -= 1
            node = siblings[position]
        return imports.above_comments(scope.parent, span(node, self.source.lines)[0])

    def _become(self, source: Source, above: bool) -> None:
        self.first_line += (len(source.lines) - len(self.source.lines)) * above
        self.source = source
