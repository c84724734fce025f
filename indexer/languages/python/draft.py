"""A Python file while a reply is written into it. Only whole lines are replaced or added."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from indexer.errors import InvalidSyntax, UnusableCode
from indexer.languages.draft import Addition, Decorator, DefinitionTraits, Statement, names_a_file
from indexer.languages.permits import Permits
from indexer.languages.python import imports, syntax
from indexer.languages.python.layout import Code, Indentation
from indexer.languages.python.reply import Parsed, Piece, Reader
from indexer.languages.python.resolve import Instance, Resolver
from indexer.languages.python.scopes import Binding, Scope
from indexer.languages.python.statements import (
    describe,
    describe_in_file,
    evaluated_names,
    has_lazy_annotations,
    step_in,
    text_of,
)
from indexer.languages.python.stubs import import_line
from indexer.languages.python.syntax import Definition, FunctionNode, ImportNode
from indexer.source import ending_of, indent_of, plain, split_lines
from indexer.source.form import keep_form
from indexer.source.target import Target, TargetKind

_TYPE_ONLY = "TYPE_CHECKING"
_VARIABLE = Statement(role="assignment", text="", headline="a variable")  # a parameter, say


class PythonDraft:
    def __init__(self, resolver: Resolver, module: Scope, target: Target, python: str) -> None:
        self.source = module.source
        self._as_read, self._python, self._resolver = target, python, resolver
        self._before = self._now = module
        self._parsed: dict[Statement, Parsed] = {}
        self._described: dict[ast.stmt, Statement] = {}
        self._written: list[ast.stmt] = []
        self._import_notes: set[str] = set()
        self._lazy_annotations = has_lazy_annotations(self._before)

    @property
    def target(self) -> Target:
        if not (found := self._find(self._module)):
            return self._as_read
        node = found[0]
        kind: TargetKind = "assignment"
        if isinstance(node, Definition):
            kind = "class" if isinstance(node, ast.ClassDef) else "function"
        first_line = syntax.span(node, self.source.lines)[0]
        return replace(self._as_read, kind=kind, first_line=first_line, text=text_of(node, self.source))

    @property
    def current(self) -> Statement:
        return self._in_file(*self._located)

    @property
    def traits(self) -> DefinitionTraits:
        node, _ = self._located
        own_comments = syntax.comments(self.target.text)
        if not isinstance(node, Definition):
            return DefinitionTraits((), frozenset(), own_comments, docstring_lines=0)
        methods = [member for member in node.body if isinstance(member, Definition) and isinstance(node, ast.ClassDef)]
        found = [
            Decorator(syntax.last_name(mark), f"@{ast.unparse(mark)}", "" if definition is node else definition.name)
            for definition in (node, *methods)
            for mark in definition.decorator_list
        ]
        documented = frozenset(method.name for method in methods if syntax.docstring(method))
        qualifiers = frozenset(["async"] if isinstance(node, ast.AsyncFunctionDef) else [])
        docstring_lines = len((ast.get_docstring(node) or "").splitlines()) or int(_has_docstring(node))
        return DefinitionTraits(found, frozenset(), own_comments, docstring_lines, documented, qualifiers=qualifiers)

    @property
    def local_names(self) -> frozenset[str]:
        return frozenset(name for scope in self._around if scope.is_function for name in scope.bindings)

    def read(self, block: str) -> list[Statement]:
        pieces = Reader(self.source, self._as_read, self._python).read(block)
        return [statement for piece in pieces for statement in self._of_reply(piece, pieces)]

    def existing(self, statement: Statement) -> Sequence[Statement]:
        found = [binding for name in statement.names for binding in self._bindings(name, statement)]
        nodes = [(binding.node, binding.scope) for binding in found]
        return [self._in_file(node, scope) if isinstance(node, ast.stmt) else _VARIABLE for node, scope in nodes]

    def has_import(self, statement: Statement) -> bool:
        node = self._parsed[statement].node
        assert isinstance(node, ImportNode)
        if _TYPE_ONLY in statement.modifiers:
            return statement.names[0] in self._module.bindings
        return not imports.is_needed(self._module, node, lambda existing: self._may_be_a_guess(node, existing))

    def is_taken(self, name: str, as_member: bool) -> bool:
        home = self._container(self._before) if as_member else self._before
        others = self._before.source.text.replace(self._as_read.text, "", 1)
        if name in home.bindings or not re.search(rf"\b{name}\b", others):
            return False
        for node, scope in home.walk():
            if as_member:
                is_a_use = isinstance(node, ast.Attribute) and ast.unparse(node) in (f"self.{name}", f"cls.{name}")
            else:
                is_a_use = isinstance(node, ast.Name) and node.id == name and not scope.home_of(name)
            if is_a_use and getattr(node, "lineno", 0) not in self._as_read.lines:
                return True
        return False

    def neighbours(self, beside_target: bool) -> Sequence[Statement]:
        scope = self._container(self._module) if beside_target else self._module
        return [self._in_file(node, scope) for node in scope.body]

    def laid_out(self, statement: Statement, beside_target: bool) -> str:
        piece = self._parsed[statement]
        if piece.owner and piece.owner != self._as_read.owner.rpartition(".")[2]:
            raise UnusableCode(f"Nothing can be added to {piece.owner} from here. Do without `{statement.headline}`.")
        self._written.append(piece.node)
        scope = self._container(self._module) if beside_target else self._module
        margin = indent_of(self.source.lines[scope.body[0].lineno - 1]) if scope.parent else ""
        above = [f"{margin}{comment}\n" for comment in piece.code.comments_above if not names_a_file(comment)]
        return "".join(above) + piece.code.moved(Indentation(margin, self._step)).text

    def blank_lines(self, beside_target: bool) -> int:
        return 1 if beside_target and self._as_read.owner else 2

    def replace(self, statement: Statement, permits: Permits) -> list[str]:
        old, (old_node, _), new = self.target, self._located, self._parsed[statement]
        margin, notes = indent_of(old.text), []
        code = new.code.moved(Indentation(margin, self._step), old.text)
        if _has_docstring(old_node) and not _has_docstring(new.node) and not permits.allow("docstring"):
            code = code.with_docstring_of(Code.parse(plain(old.text), margin)[0])
            notes.append(
                "The docstring was kept as it was: check that it still holds. To drop it, add --allow docstring."
            )
        for comment in new.code.comments_above:
            if comment not in self.source.text and not names_a_file(comment):
                notes.append(f"This comment above {old.short_name} was left out: {comment}")
        text = code.text
        text = keep_form(
            old.text, text, ending_of(split_lines(old.text)[0]) or self.source.newline, syntax.long_strings(text)
        )
        self.source = self.source.with_lines(old.first_line, old.lines[-1], text)
        if self.target.text != text or (not notes and _shape(self._located[0]) != _shape(new.node)):
            raise UnusableCode("The code would run into what is around it. Indent it as the original is.")
        self._written.append(new.node)
        return [*notes, *sorted(self._import_notes)]

    def add_import(self, statement: Statement) -> Addition:
        node = self._parsed[statement].node
        assert isinstance(node, ImportNode)
        if _TYPE_ONLY in statement.modifiers:
            self.source, addition = imports.add_type_only_import(self._module, node)
        else:
            self.source, addition = imports.add_import(self._module, node, self.target.first_line)
        return addition

    def finish(self) -> list[Addition]:
        self._refuse_type_only_names()
        return []

    @property
    def _module(self) -> Scope:
        if self._now.source is not self.source:
            try:
                self._now = Scope(self.source, syntax.parse(self.source.text, self._python))
            except SyntaxError as error:
                raise InvalidSyntax(syntax.explain(error)) from error
        return self._now

    def _may_be_a_guess(self, node: ImportNode, existing: Binding) -> bool:
        """Tell whether the import may be a model's guess at where the project keeps what the file already has."""
        package, is_relative = syntax.package_of(node), getattr(existing.node, "level", 0)
        if existing.alias:
            origin = self._resolver.origin(existing)
            if origin and any(imports.is_same(other, node) for other in origin.bindings.get(existing.alias.name, ())):
                return True  # the project passes it on
            if not (is_relative or origin):
                return False
        if not package or self._resolver.modules.find(package, 0, self._before):
            return True
        from indexer.languages.python.installed import Installed  # few edits get here, so no other pays to load it

        if Installed(self._python).has_module(package):
            return False
        self._import_notes.add(f"{package} is not installed, so the file's own {existing.name} is used instead.")
        return True

    def _find(self, module: Scope) -> tuple[ast.stmt, Scope] | None:
        namesakes = list(module.named(self._as_read.name))
        return namesakes[self._as_read.occurrence] if self._as_read.occurrence < len(namesakes) else None

    @property
    def _located(self) -> tuple[ast.stmt, Scope]:
        if found := self._find(self._module):
            return found
        raise UnusableCode(f"The reply must keep the name and the kind of {self._as_read.name}.")

    def _container(self, module: Scope) -> Scope:
        if found := self._find(module):
            return found[1]
        owners = list(module.named(self._as_read.owner))
        return owners[-1][1].child(owners[-1][0]) if owners else module

    @property
    def _around(self) -> list[Scope]:
        """The scopes that the target was in when it was read, innermost first."""
        scopes = [self._container(self._before)]
        while scopes[-1].parent:
            scopes.append(scopes[-1].parent)
        return scopes

    @cached_property
    def _step(self) -> str:
        own = self._find(self._before)
        return step_in(self._before, own[0] if own else None)

    def _of_reply(self, piece: Piece, pieces: Sequence[Piece]) -> Iterator[Statement]:
        if isinstance(piece, Statement):
            yield piece
        elif isinstance(piece.node, ImportNode):
            yield from self._of_import(piece, piece.node, frozenset())
        elif imports.type_only_block(self._before.body) and (block := imports.type_only_block([piece.node])):
            for node in block:
                yield from self._of_import(piece, node, frozenset([_TYPE_ONLY]))
        elif not _is_filler(piece.node):
            statement = describe(piece.node, piece.code.text, self._lazy_annotations)
            members = piece.node.body if isinstance(piece.node, ast.ClassDef) else []
            described = [describe(node, ast.unparse(node), self._lazy_annotations) for node in members]
            statement = replace(
                statement,
                owner=piece.owner,
                is_member=self._is_member(piece, pieces),
                members=tuple(replace(member, is_member=True) for member in described if member.names),
            )
            self._parsed[statement] = piece
            yield statement

    def _of_import(self, piece: Parsed, node: ImportNode, modifiers: frozenset[str]) -> Iterator[Statement]:
        for single in imports.one_name_each(node):
            statement = describe(single, import_line(single, single.names), self._lazy_annotations)
            statement = replace(statement, modifiers=statement.modifiers | modifiers)
            self._parsed[statement] = replace(piece, node=single)
            yield statement

    def _is_member(self, piece: Parsed, pieces: Sequence[Piece]) -> bool:
        if piece.owner:
            return any(scope.is_class and syntax.defined_name(scope.node) == piece.owner for scope in self._around)
        if not self._around[0].is_class:
            return False
        if piece.is_method or not piece.code.margin:
            return piece.is_method
        # Indented beside a method, it is a member unless the reply uses it by its bare name.
        name = syntax.defined_name(piece.node)
        functions = [p.node for p in pieces if isinstance(p, Parsed) and isinstance(p.node, FunctionNode)]
        inside = (node for function in functions for statement in function.body for node in ast.walk(statement))
        return bool(name) and not any(isinstance(node, ast.Name) and node.id == name for node in inside)

    def _bindings(self, name: str, statement: Statement) -> list[Binding]:
        if statement.is_member:
            classes = [scope for scope in self._around if scope.is_class]
            cls = next((scope for scope in classes if syntax.defined_name(scope.node) == statement.owner), classes[0])
            meanings = [*cls.bindings.get(name, ()), *self._resolver.member(Instance(cls), name)]
        elif name == self._as_read.short_name and name in self._around[0].bindings:
            meanings = [*self._around[0].bindings[name]]
        elif home := next((s for s in self._around if not s.is_class and name in s.bindings), None):
            meanings = [meaning for b in home.bindings[name] for meaning in (b, *self._resolver.follow(b))]
        else:
            meanings = self._resolver.starred(self._before, name)
        return [meaning for meaning in dict.fromkeys(meanings) if isinstance(meaning, Binding)]

    def _in_file(self, node: ast.stmt, scope: Scope) -> Statement:
        if node not in self._described:
            self._described[node] = describe_in_file(node, scope)
        return self._described[node]

    def _refuse_type_only_names(self) -> None:
        """Refuse to run a name that is imported under TYPE_CHECKING. mypy would pass that, and it raises NameError."""
        module, old = self._module, self._find(self._before)
        if not (guarded := syntax.type_only(module.body)):
            return
        names = {name for name, found in module.bindings.items() if all(b.node in guarded for b in found)}
        names -= self.local_names | (evaluated_names(old[0], self._lazy_annotations) if old and names else set())
        for node in self._written if names else ():
            used = set() if syntax.type_only([node]) else names & evaluated_names(node, self._lazy_annotations)
            if used:
                fault = f"{min(used)} is imported only for type checking."
                raise UnusableCode(f"{fault} Import it inside the function, or quote it in an annotation.")


def _has_docstring(node: ast.stmt) -> bool:
    return isinstance(node, Definition) and syntax.docstring(node) is not None


def _is_filler(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or ast.dump(node) == "Expr(value=Constant(value=Ellipsis))"


def _shape(node: ast.stmt) -> str:
    """Return the form without the white space in strings, which may have moved with the code."""
    return re.sub(r"\\[nt]|\s", "", syntax.form_of(node))
