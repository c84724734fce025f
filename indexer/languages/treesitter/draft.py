"""A file in a language that tree-sitter reads, while a reply is written into it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node

from indexer.errors import InvalidSyntax, SourceError, UnusableCode
from indexer.languages.draft import Addition, DefinitionTraits, Statement, names_a_file
from indexer.languages.permits import Permits
from indexer.languages.treesitter import cycles, reply, traits
from indexer.languages.treesitter.file import (
    MEMBER_LISTS,
    WHOLE_MODULE,
    Declaration,
    File,
    Import,
    parse,
    text_of,
    walk,
)
from indexer.languages.treesitter.layout import laid_out, long_strings
from indexer.languages.treesitter.resolve import Resolver
from indexer.languages.treesitter.statements import (
    describe,
    is_in_member_list,
    statements_in,
)
from indexer.source import Source, ending_of, indent_of, plain, split_lines
from indexer.source.form import keep_form
from indexer.source.lines import hunks
from indexer.source.target import KINDS, Target

_DESTRUCTURES = re.compile(r"(export )?(const|let|var)\s*[{\[]")


class TreeDraft:
    def __init__(self, file: File, target: Target, resolver: Resolver) -> None:
        if not file.source.text.strip():
            file = File(replace(file.source, text=file.dialect.opening(file.path)), file.dialect)
        self.source = file.source
        self._as_read, self._resolver, self._dialect = target, resolver, file.dialect
        self._before = self._now = file
        self._old = self._place_for_new() if target.is_new else self._declaration
        self._is_written_apart = False  # from the type that it belongs to, as a method is in Go
        self._declarations: dict[Statement, Declaration] = {}
        self._imports: dict[Statement, Import] = {}

    @property
    def target(self) -> Target:
        if self._as_read.is_new and not self._found:
            return self._as_read
        at = self._declaration.symbol
        text = self.source.between(at.first_line, at.last_line)
        return replace(self._as_read, kind=KINDS[at.kind], first_line=at.first_line, text=text)

    @property
    def current(self) -> Statement:
        return self._describe(self._declaration)

    @property
    def traits(self) -> DefinitionTraits:
        return traits.traits_of(self._declaration)

    @property
    def local_names(self) -> frozenset[str]:
        file, old = self._before, self._old
        words = {text_of(node) for node in walk(_top_statement(old)) if node.type in self._dialect.nodes.names}
        visible = {word: self._resolver.local(file, old.outer, word) for word in words}
        return frozenset(word for word, local in visible.items() if local and not old.start <= local.start < old.end)

    def read(self, block: str) -> list[Statement]:
        pieces = reply.read(block, self._old)
        for piece in pieces:
            if isinstance(piece, Declaration) and piece.name == self._old.name and not piece.is_test:
                self._is_written_apart = not is_in_member_list(piece)
        return [*map(self._of_reply, pieces)]

    def existing(self, statement: Statement) -> Sequence[Statement]:
        file = self._before
        if self._old.short_name in statement.names and statement.owner in ("", self._owner):
            found = [declaration for declaration in file.declarations if declaration.name == self._old.name]
        else:
            found = [meaning for name in statement.names if (meaning := self._meaning_of(name, statement))]
        imported = [self._of_import(file.imports[name]) for name in statement.names if name in file.imports]
        if statement.is_member:
            return [*map(self._describe, found)]
        # A name that is taken out of an object is no declaration of its own.
        binding = (found for found in self._destructurings if {*found.names} & {*statement.names})
        return [*map(self._describe, found), *imported] or list(binding)

    def has_import(self, statement: Statement) -> bool:
        file, wanted = self._before, self._imports[statement]
        if statement.is_for_effect:
            return wanted in self._dialect.imports(file)
        meant, present = self._resolver.imported(file, wanted), file.imports.get(wanted.name)
        is_made_up = wanted.module.startswith(".") and not meant
        if not present:
            own = self._resolver.top_level(file, wanted.name)
            if own and own != meant and not is_made_up:
                raise UnusableCode(f"This file has its own {wanted.name}. Import the new one under another name.")
            return bool(own)
        same_module = wanted.module.removeprefix("node:") == present.module.removeprefix("node:")
        means_the_same = meant and meant == self._resolver.imported(file, present)
        is_same = is_made_up or means_the_same or (same_module and _taken(wanted) == _taken(present))
        if not is_same or (present.is_type and self._is_used_as_value(wanted.name)):
            spelled = self._dialect.spell(file, present)
            raise UnusableCode(f"This file already has `{spelled}`. Import the new one under another name.")
        return True

    def is_taken(self, name: str, as_member: bool) -> bool:
        file, old = self._before, self._old
        if as_member:
            return bool(re.search(rf"\bthis\.{re.escape(name)}\b", file.text(0, old.top) + file.text(old.end)))
        if name in file.hidden:
            return True
        for path in self._dialect.neighbours(file.path):
            with suppress(SourceError):
                if re.search(rf"(?<![\w.]){re.escape(name)}\(", self._resolver.read(path).text):
                    return not self._resolver.top_level(file, name)
        uses = (node for node in walk(file.root) if node.type == "identifier" and text_of(node) == name)
        outside = (node for node in uses if not old.start <= node.start_byte < old.end)
        return name in file.source.text and any(not self._resolver.meaning(file, node) for node in outside)

    def neighbours(self, beside_target: bool) -> Sequence[Statement]:
        return [*map(self._describe, statements_in(self._file, self._block(beside_target)))]

    def laid_out(self, statement: Statement, beside_target: bool) -> str:
        code, block = self._declarations[statement], self._block(beside_target)
        if is_in_member_list(code) != (block.type in MEMBER_LISTS):
            raise UnusableCode(f"There is no place for `{statement.headline}` beside {self._as_read.name}.")
        if not block.named_children and block.parent:
            raise UnusableCode(f"{self._as_read.owner} is empty. Name it as the target, and it can be written whole.")
        margin = indent_of(self._file.margin(block.named_children[0].start_byte)) if block.parent else ""
        has_own_comment = not names_a_file(code.file.text(code.top, code.start))
        text = laid_out(code, code.top if has_own_comment else code.start, self._model_of_layout(code), margin)
        if block.type == "object":
            text += ","
        elif code.file.text(code.end).startswith(";"):
            text += ";"
        return f"{margin}{text}{traits.trailing_comment(code)}\n"

    def blank_lines(self, beside_target: bool) -> int:
        return 1

    def replace(self, statement: Statement, permits: Permits) -> list[str]:
        old, new = self._declaration, self._declarations[statement]
        only_one_is_in_a_group = (old.outer == old.node) != (new.outer == new.node)
        if only_one_is_in_a_group and old.node.type.endswith("_spec") and not old.is_function:
            old, new = replace(old, outer=old.node), replace(new, outer=new.node)
        file, margin = old.file, indent_of(old.file.margin(old.top))
        loses_hoisting = old.node.type.endswith("function_declaration") and new.node.type == "variable_declarator"
        if loses_hoisting and re.search(rf"\b{re.escape(old.short_name)}\b", file.text(0, old.top)):
            raise UnusableCode(f"{old.short_name} is used above its definition, so it must stay a `function`.")
        if not permits.allow("modifiers", "export"):
            traits.refuse_another_binding(old, new)
        code, export_notes = traits.with_export(old, laid_out(new, new.start, old, margin), permits)
        if new.file.text(new.end).startswith(";") and old.node.type.endswith("function_declaration"):
            code += ";" if traits.is_a_variable(code) else ""
        doc, doc_notes = traits.doc_comment(old, new, margin, permits)
        before, code = file.text(old.top, old.end), plain(doc + code).rstrip("\n")
        self._write(file.text(0, old.top) + code + file.text(old.end))
        strings = list(long_strings(self._file, old.top, old.top + len(code.encode())))
        code = keep_form(before, code, ending_of(split_lines(before)[0]) or file.source.newline, strings)
        self._write(file.text(0, old.top) + code + file.text(old.end))
        if self._declaration.end - old.top not in (len(code.encode()), len(code.removesuffix(";").encode())):
            raise UnusableCode("The code would run into what is around it. Write it in the form that it has.")
        return export_notes + doc_notes + self._take_trailing_comment(traits.trailing_comment(new))

    def _take_trailing_comment(self, comment: str) -> list[str]:
        """Put the reply's comment at the end of the target's last line. Returns notes."""
        file, end = self._file, self._declaration.end
        rest, had = split_lines(file.text(end) or "\n")[0].rstrip("\r\n"), traits.trailing_comment(self._declaration)
        if not comment or comment.split() == had.split():
            return []
        if (separator := rest.removesuffix(had)).strip(";, \t"):  # other code shares the line
            return [f"This comment after {self._as_read.short_name} was left out: {comment.strip()}"]
        self._write(file.text(0, end) + separator.rstrip() + comment + file.text(end + len(rest.encode())))
        return []  # one that it replaces is among the comments that are lost

    def add_import(self, statement: Statement) -> Addition:
        wanted = self._imports[statement]
        cycles.refuse_new_cycle(self._resolver, self._file, wanted)
        return self._change_imports(self._dialect.with_import(self._file, wanted), statement.names)

    def finish(self) -> list[Addition]:
        """Remove the imports that the edit left unused, where those are an error."""
        if self._dialect.nodes.allows_unused_imports or self._as_read.is_new:
            return []
        used = {text_of(node) for node in self._file.code() if node.type.endswith("identifier")}
        removals = []
        for name in sorted((self._describe(self._old).uses & self._before.imports.keys()) - used):
            text = self._dialect.without_import(self._file, self._before.imports[name])
            if text != self.source.text:
                removals.append(self._change_imports(text, []))
        return removals

    @property
    def _file(self) -> File:
        # Each version is parsed before anything is built on it.
        if self._now.source != self.source:
            self._now = parse(self.source, self._dialect)
        if error := self._now.error:
            line = self.source.lines[self._now.line_at(error.start_byte) - 1].strip()
            raise InvalidSyntax(f"Syntax error: this does not fit where {self._as_read.name} stands.\n    {line}")
        return self._now

    @cached_property
    def _destructurings(self) -> list[Statement]:
        file = self._before
        top = statements_in(file, file.root)
        return [self._describe(found) for found in top if _DESTRUCTURES.match(file.text(found.start, found.end))]

    @property
    def _found(self) -> Declaration | None:
        return self._file.declared(self._as_read.name, self._as_read.occurrence)

    @property
    def _declaration(self) -> Declaration:
        if (found := self._found) and (self._as_read.is_new or KINDS.get(found.kind) == self._as_read.kind):
            return found
        raise UnusableCode(f"The reply must keep the name and the kind of {self._as_read.name}.")

    @property
    def _owner(self) -> str:
        return self._as_read.owner.rpartition(".")[2]

    def _write(self, text: str) -> None:
        self.source = Source(self.source.path, text, self.source.encoding)

    def _place_for_new(self) -> Declaration:
        """Stand in for a new target with the last token of its block, from where names are looked up."""
        node = self._body_of_owner(self._before) or self._before.root
        while node.children:
            node = node.children[-1]
        return Declaration(self._before, self._as_read.name, reply.UNWRITTEN, node, node)

    def _body_of_owner(self, file: File) -> Node | None:
        owner = file.named.get(self._as_read.owner)
        body = owner.body if owner else None
        return body.parent if body and body.type == "{" else body

    def _model_of_layout(self, code: Declaration) -> Declaration:
        functions = (found for found in self._file.declarations if found.is_function and found.body)
        return self._found or next(functions, code)

    def _block(self, beside_target: bool) -> Node:
        if not self._found:
            is_inside = beside_target and not self._is_written_apart
            return (is_inside and self._body_of_owner(self._file)) or self._file.root
        block = self._declaration.node.parent if beside_target else None
        while block and block.type not in (*MEMBER_LISTS, "statement_block"):
            block = block.parent
        return block or self._file.root

    def _describe(self, declaration: Declaration) -> Statement:
        return describe(declaration, self._resolver)

    def _of_reply(self, piece: reply.Piece) -> Statement:
        if isinstance(piece, Statement):
            return piece
        if isinstance(piece, Import):
            statement = self._of_import(piece)
            self._imports[statement] = piece
            return statement
        statement = self._describe(piece)
        owner = piece.owner.rpartition(".")[2]
        # A class that the file does not have is only a frame, of ours or of the model's.
        is_frame = is_in_member_list(piece) and owner not in {d.short_name for d in self._before.declarations}
        statement = replace(
            statement,
            names=(piece.short_name,) if piece.name == self._old.name else statement.names,
            owner="" if is_frame else owner,
            role="action" if statement.role == "import" else statement.role,
            is_stub=statement.is_stub and piece.short_name != self._old.short_name,
        )
        self._declarations[statement] = piece
        return statement

    def _of_import(self, wanted: Import) -> Statement:
        text = self._dialect.spell(self._before, wanted)
        names = () if wanted.name == self._dialect.nodes.blank_name else (wanted.name,)
        return Statement(role="import", text=text, headline=text, form=text, names=names, is_for_effect=not names)

    def _meaning_of(self, name: str, statement: Statement) -> Declaration | None:
        file, old, resolver = self._before, self._old, self._resolver
        if statement.is_member:
            is_ours = statement.owner in ("", self._owner)
            owner = (is_ours and file.owner(old)) or resolver.top_level(file, statement.owner)
            # This version of the file comes first: from a type in another file, it would be read from the disk.
            here = file.named.get(f"{statement.owner}.{name}".lstrip("."))
            found = (statement.owner and here) or (resolver.member(owner, name) if owner else here)
        else:
            local = resolver.local(file, old.outer, name)
            if local and not old.start <= local.start < old.end:
                return file.named.get(f"{self._as_read.owner}.{name}") or _statement_of(local)
            found = resolver.top_level(file, name)
        return found if isinstance(found, Declaration) else None

    def _is_used_as_value(self, name: str) -> bool:
        nodes = (node for code in self._declarations.values() for node in code.file.within(code.start, code.end))
        return any(node.type == "identifier" and text_of(node) == name for node in nodes)

    def _change_imports(self, text: str, names: Sequence[str]) -> Addition:
        """Write the new text and record what changed. Lines that only went away are anchored to a line that stayed."""
        old, new = self.source.lines, split_lines(text)
        self._write(text)
        changes = hunks(old, new)
        start, stop, old_stop = changes[0].new.start, changes[-1].new.stop, changes[-1].old.stop
        while not "".join(new[start:stop]).strip():
            if new[start - 1].rstrip().endswith("("):
                stop, old_stop = stop + 1, old_stop + 1
            else:
                start -= 1
        return Addition(names, "".join(old[start:old_stop]), "".join(new[start:stop]))


def _taken(found: Import) -> str:
    """Return what it takes from its module. Models guess whether that is exported by default, or under its name."""
    return found.name if found.original in ("default", WHOLE_MODULE) else found.original


def _top_statement(declaration: Declaration) -> Node:
    return declaration.file.root.child_with_descendant(declaration.node) or declaration.node


def _statement_of(local: Declaration) -> Declaration:
    """Widen a variable's name to the statement that declares it."""
    node = local.node
    while node.parent and node.type != "formal_parameters" and node.parent.type != "statement_block":
        node = node.parent
    return Declaration(local.file, "", "constant", node, node)
