"""What else a reply holds, sorted into what the function needs and what it may not touch."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from indexer.languages.treesitter.file import Declaration, File, Import, field, text_of
from indexer.languages.treesitter.reply import Reply
from indexer.languages.treesitter.resolve import Resolver
from indexer.model import UnusableCode

_MEMBER_LISTS = ("class_body", "object")
_FRAMING = re.compile(r"(package|import) .*|export default \w+;?|(module\.)?exports[.\w]* = (\w+|\{[\w\s,]*\});?", re.S)


@dataclass(frozen=True)
class Extra:
    """A whole statement of a reply, or a member beside its function."""

    declaration: Declaration  # named by the first thing that it declares
    names: Sequence[str]

    @property
    def is_member(self) -> bool:
        parent = self.declaration.node.parent
        return bool(parent and parent.type in _MEMBER_LISTS)

    @property
    def text(self) -> str:
        return self.declaration.file.text(self.declaration.start, self.declaration.end)


@dataclass(frozen=True)
class Extras:
    resolver: Resolver
    old: Declaration
    new: Declaration
    reply: Reply
    shown: Sequence[str]

    @cached_property
    def helpers(self) -> list[Extra]:
        shown = {name.rpartition(".")[2] for name in self.shown}
        new = [
            extra
            for extra in self._all
            if not (self._existing(extra) or shown.intersection(extra.names) or self._is_example(extra))
            and self.old.short_name not in extra.names
        ]
        needed, users = list[Extra](), [self.new]
        for user in users:
            free, members = self._free_names(user), _member_names(user)
            for extra in (extra for extra in new if extra not in needed):
                receiver = extra.declaration.name.rpartition(".")[0]
                comes_with_its_type = receiver and any(receiver in other.names for other in needed)
                if comes_with_its_type or (members if extra.is_member or receiver else free).intersection(extra.names):
                    needed.append(extra)
                    users.append(extra.declaration)
        for name in (name for extra in needed if not extra.is_member for name in extra.names):
            self._refuse_capture(name)
        return [extra for extra in new if extra in needed]

    def notes(self) -> Iterator[str]:
        present = _tokens(self.old.file.source.text)
        for extra in (extra for extra in self._all if extra not in self.helpers):
            known, written = self._existing(extra), extra.declaration
            if known and self.old.short_name not in extra.names:
                # The prompt shows short forms, and repeating one is no change.
                whole = _tokens(known.file.text(known.start, known.end))
                is_code = written.is_function and known.is_function
                differs = _tokens(text_of(written.body)) != _tokens(text_of(known.body)) if is_code else False
                if differs or not {*_tokens(extra.text).split()} <= {*whole.split(), "export", "const", "var", "."}:
                    yield f"The reply also rewrote {extra.names[0]}; that was left as it is."
            elif not (written.is_function or self._is_example(extra) or _tokens(extra.text) in present):
                yield f"This part of the reply was left out: {' '.join(extra.text.split())[:80]}"

    def imports(self) -> list[Import]:
        file, users = self.old.file, [self.new, *(extra.declaration for extra in self.helpers)]
        used = {name for user in users for name in self._free_names(user)}
        offered = [wanted for name, wanted in self.reply.imports.items() if name in used]
        for wanted in (wanted for wanted in offered if wanted.name in file.imports):
            self._refuse_rebinding(wanted, file.imports[wanted.name])
        return [w for w in offered if w.name not in file.imports and not self.resolver.top_level(file, w.name)]

    @cached_property
    def _all(self) -> list[Extra]:
        beside = self.new.outer.parent
        places = [(file, _inside_frame(file)) for file in self.reply.files]
        places += [(self.new.file, beside)] if beside and (self.new.file, beside) not in places else []
        extras = [
            self._extra(file, node)
            for file, place in places
            for node in place.named_children
            if node.type not in ("comment", "decorator", "empty_statement", "expression_list")
            and not (file is self.new.file and node.start_byte < self.new.end <= node.end_byte)
        ]
        is_side_effect = re.compile(r"""import (_ )?["']""").match
        return [
            extra
            for extra in extras
            if not (_FRAMING.fullmatch(extra.text) or self.reply.imports.keys() & extra.names)
            or (is_side_effect(extra.text) and not self.reply.imports.keys() & {*re.findall(r"\w+", extra.text)})
        ]

    def _extra(self, file: File, node: Node) -> Extra:
        inside = [d for d in file.declarations if node.start_byte < d.end <= node.end_byte]
        own = [d for d in inside if file.owner(d) not in inside]
        patterns = (part for part in node.named_children if part.type == "variable_declarator")
        bound = [text_of(name) for part in patterns for name, _ in file.dialect.bindings(part)]
        names = list(dict.fromkeys([*(d.short_name for d in own), *bound]))
        first = own[0] if own else Declaration(file, "", "constant", node, node)
        outer = min(first.outer, node, key=lambda part: part.start_byte)
        is_member = bool(node.parent and node.parent.type in _MEMBER_LISTS)
        name = first.short_name if is_member or file.owner(first) else first.name
        return Extra(Declaration(file, name, first.kind, outer, node, first.body), names)

    def _existing(self, extra: Extra) -> Declaration | None:
        file, old = self.old.file, self.old
        receiver = extra.declaration.name.rpartition(".")[0]
        for name in extra.names:
            if extra.is_member or receiver:
                owner = self.resolver.top_level(file, receiver) if receiver else file.owner(old)
                found = self.resolver.member(owner, name) if owner else file.named.get(name)
            else:
                found = self.resolver.local(file, old.outer, name) or self.resolver.top_level(file, name)
                found = file.named.get(f"{old.name.rpartition('.')[0]}.{name}", found) if found else None
            if isinstance(found, Declaration):
                return found
        return extra.declaration if file.imports.keys() & extra.names else None

    def _is_example(self, extra: Extra) -> bool:
        """A statement that calls the function would run when the module is loaded."""
        name = re.escape(self.old.short_name)
        return extra.declaration.kind == "constant" and bool(re.search(rf"\b{name}\(|<{name}\b", extra.text))

    def _free_names(self, user: Declaration) -> set[str]:
        file, free = user.file, set()
        for node in file.within(user.start, user.end):
            if node.type in file.dialect.nodes.names and not self.resolver.is_member_name(node):
                local = self.resolver.local(file, node)
                free |= set() if local and user.start <= local.start < user.end else {text_of(node)}
        return free

    def _refuse_capture(self, name: str) -> None:
        """A new `parseInt` or `min` would take over from the built-in one for the whole file."""
        file, old = self.old.file, self.old
        if re.search(rf"(?<![\w.]){re.escape(name)}\(", file.text(0, old.top) + file.text(old.end)):
            raise UnusableCode(f"Other code in this file already uses the name {name}. Do not redefine it.")

    def _refuse_rebinding(self, wanted: Import, present: Import) -> None:
        file = self.old.file
        meant, known = (self.resolver.imported(file, found) for found in (wanted, present))
        is_made_up = wanted.module.startswith(".") and not meant
        same = wanted.module.removeprefix("node:") == present.module.removeprefix("node:") or (meant and meant == known)
        nodes = self.new.file.within(self.new.start, self.new.end)
        as_value = any(node.type == "identifier" and text_of(node) == wanted.name for node in nodes)
        if not (same or is_made_up) or (present.is_type and as_value):
            statement = file.dialect.spell(file, present)
            raise UnusableCode(f"This file already has `{statement}`. Import the new one under another name.")


def _inside_frame(file: File) -> Node:
    """The root, or the class or object that a reply's bare members were put in to be parsed."""
    is_framed = any(before and file.source.text.startswith(before) for before, _ in file.dialect.frames)
    lists = (node for node in file.within(0, len(file.data)) if node.type in _MEMBER_LISTS)
    return next(lists) if is_framed else file.root


def _member_names(user: Declaration) -> set[str]:
    members = user.file.dialect.nodes.members
    nodes = user.file.within(user.start, user.end)
    return {text_of(field(node, members[node.type][1])) for node in nodes if node.type in members}


def _tokens(text: str) -> str:
    return " ".join(re.findall(r"\w+|[^\w\s;,'\"]", text))
