"""Turn a proposal into a new version of the file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from indexer.languages.treesitter.extras import Extra, Extras
from indexer.languages.treesitter.file import Declaration, File, text_of
from indexer.languages.treesitter.layout import laid_out, long_strings
from indexer.languages.treesitter.reply import Reply
from indexer.languages.treesitter.resolve import Resolver
from indexer.model import Addition, Function, InvalidSyntax, Proposal, Splice, UnusableCode
from indexer.source import ending_of, indent_of, plain, split_lines
from indexer.splice.guards import asks_to_drop, asks_to_drop_docs, keep_form, refuse_elision

_EXPORT = re.compile(r"export\s+(default\s+)?")
_VARIABLE = re.compile(r"(const|let|var)\b")


def splice(resolver: Resolver, old: Declaration, function: Function, proposal: Proposal) -> Splice:
    reply, new = _read(old, proposal)
    code, notes = _code(old, new, proposal.instruction)
    draft = _Draft(old.file, function)
    draft.replace(old, code)
    if draft.file.data != old.file.data:
        refuse_elision(function.text, draft.edited.text, ("//", "/*"))
        notes += _losses(old, draft.target, proposal.instruction)

    extras = Extras(resolver, old, new, reply, proposal.shown)
    notes += extras.notes()
    helpers = [draft.add_helper(helper) for helper in extras.helpers]
    dialect, imports = old.file.dialect, []
    for name in sorted((_words(old) - _words(new)) & old.file.imports.keys()):
        if (text := dialect.without_unused_import(draft.file, old.file.imports[name])) != draft.file.source.text:
            imports.append(draft.become(text, []))
    imports += [draft.become(dialect.with_import(draft.file, wanted), [wanted.name]) for wanted in extras.imports()]
    return Splice(old.file.source, draft.file.source, function, draft.edited, (*imports,), (*helpers,), (*notes,))


def _read(old: Declaration, proposal: Proposal) -> tuple[Reply, Declaration]:
    """The reply, and its last real attempt at the function: not the original shown again, nor a namesake."""
    file = old.file
    # The model was shown whole lines, and may have repeated what else stood on them.
    before, after = file.margin(old.start).strip(), file.text(old.end, file.line_starts[file.line_at(old.end - 1)])
    trimmed = ["".join(block.replace(before, "", 1).rsplit(after.strip() or "\0", 1)) for block in proposal.blocks]
    original, replies = file.text(old.start, old.end).split(), [Reply(), Reply()]

    def merit(attempt: Declaration) -> tuple[bool, ...]:
        is_nested = any(d.is_function and d.start < attempt.start < d.end for d in attempt.file.declarations)
        same_role = _role(attempt) == _role(old)
        differs = attempt.file.text(attempt.start, attempt.end).split() != original
        return attempt.name == old.name, not is_nested, same_role, differs

    for reply, blocks in zip(replies, (proposal.blocks, trimmed), strict=True):
        for block in blocks:
            reply.read(block, old)
        attempts = [
            d for piece in reply.files for d in piece.declarations if d.is_function and d.short_name == old.short_name
        ]
        if attempts and not reply.broken:
            return reply, max(reversed(attempts), key=merit)
        if not before and after.strip() in ("", ";", ","):
            break
    missing = UnusableCode(f"The reply has no function named {old.short_name}. Reply with the whole function.")
    raise replies[0].broken or missing


def _role(declaration: Declaration) -> set[str]:
    return {child.type for child in declaration.node.children} & {"get", "set", "static"}


def _code(old: Declaration, new: Declaration, instruction: str) -> tuple[str, list[str]]:
    """What goes in the old function's place, with the doc comment and `export` that the reply left out."""
    margin, notes = indent_of(old.file.margin(old.top)), []
    old_doc, new_doc = old.file.text(old.top, old.start), new.file.text(new.top, new.start)
    # A line comment above a reply is more often a file's name, or a word to the user.
    is_wanted = old.short_name in new_doc.split()[:2] or re.search("doc|comment", instruction, re.IGNORECASE)
    is_doc = new_doc.startswith("/**") or (new_doc and (is_wanted or new_doc.split()[:2] == old_doc.split()[:2]))
    code = laid_out(new, new.start, old, margin)
    doc = laid_out(new, new.top, old, margin).removesuffix(code) if is_doc else ""
    if old_doc and not doc and not asks_to_drop_docs(instruction):
        doc = old_doc
        notes.append("The reply left out the doc comment; it was kept.")
    export = _EXPORT.match(old.file.text(old.start, old.end))
    if not (asks_to_drop("export", instruction) if export else re.search(r"\bexport", instruction, re.IGNORECASE)):
        bare = code[found.end() :] if (found := _EXPORT.match(code)) else code
        if export and export[1] and _VARIABLE.match(bare):
            raise UnusableCode("Keep the form `export default function`.")
        code = (export[0] if export else "") + bare
    if new.file.text(new.end).startswith(";") and old.node.type.endswith("function_declaration"):
        code += ";" * bool(_VARIABLE.match(_EXPORT.sub("", code, count=1)))
    whole = plain(doc + code).rstrip("\n")
    is_same = whole == plain(old.file.text(old.top, old.end)).rstrip("\n")
    return whole if is_same else old.file.dialect.formatted(whole) or whole, notes


def _losses(old: Declaration, new: Declaration, instruction: str) -> list[str]:
    def parts(declaration: Declaration, kind: str) -> list[str]:
        inside = declaration.file.within(declaration.top, declaration.end)
        return [" ".join(text_of(node).split()) for node in inside if node.type == kind]

    def marks(declaration: Declaration) -> set[str]:
        directives = (text for text in parts(declaration, "comment") if text.startswith(("//go:", "//export ")))
        return {re.split(r"[( ]", mark)[0] for mark in (*parts(declaration, "decorator"), *directives)}

    for mark in sorted(marks(old) - marks(new)):
        if not asks_to_drop(mark.lstrip("@/"), instruction):
            raise UnusableCode(f"The reply lost {mark}. Keep it.")
    for word in sorted(_role(old) ^ _role(new)):
        if not re.search(rf"\b{word}(ter)?\b|instance method", instruction, re.IGNORECASE):
            raise UnusableCode(
                f"The reply {'lost' if word in _role(old) else 'adds'} `{word}`. Keep the method's form."
            )
    lost = Counter(parts(old, "comment")) - Counter(parts(new, "comment"))
    return [f"The edit removes or rewords comments: {'; '.join(lost)}"] if lost else []


def _words(declaration: Declaration) -> set[str]:
    inside = declaration.file.within(declaration.start, declaration.end)
    return {text_of(node) for node in inside if node.type.endswith("identifier")}


@dataclass
class _Draft:
    """The file while it is being changed. Each step is parsed again before anything is built on it."""

    file: File
    function: Function

    @property
    def target(self) -> Declaration:
        if found := self.file.function(self.function.name, self.function.occurrence):
            return found
        raise UnusableCode(f"The reply must keep the name and the kind of {self.function.name}.")

    @property
    def edited(self) -> Function:
        at = self.target.symbol
        text = self.file.source.between(at.first_line, at.last_line)
        return replace(self.function, first_line=at.first_line, text=text)

    def replace(self, old: Declaration, code: str) -> None:
        file, before = old.file, old.file.text(old.top, old.end)
        if plain(code) == plain(before):
            return
        self._reread(file.text(0, old.top) + code + file.text(old.end))
        strings = list(long_strings(self.file, old.top, old.top + len(code.encode())))
        code = keep_form(before, code, ending_of(split_lines(before)[0]) or file.source.newline, strings)
        self._reread(file.text(0, old.top) + code + file.text(old.end))
        if self.target.end != old.top + len(code.removesuffix(";").encode()):
            raise UnusableCode("The function would run into the code around it. Write it in the form that it has.")

    def add_helper(self, helper: Extra) -> Addition:
        """A member goes above the function, and a statement above the one that the function is in."""
        file, target, code = self.file, self.target, helper.declaration
        node = target.outer
        while node.parent and not helper.is_member and node.parent.parent and node.parent.type != "statement_block":
            node = node.parent
        inside = [d for d in file.declarations if d.outer == node]
        # With overloads, above the first.
        place = next(
            (d for d in file.declarations if inside and d.name == inside[0].name and d.kind == "overload"), None
        )
        top = (place or replace(target, outer=node)).top
        margin, line = indent_of(file.margin(top)), file.line_at(top)
        in_object = helper.is_member and node.parent and node.parent.type == "object"
        text = laid_out(code, code.top, target, margin) + (
            "," if in_object else ";" * code.file.text(code.end).startswith(";")
        )
        text = f"{margin}{file.dialect.formatted(text) or text}\n\n".replace("\n", file.source.newline)
        self._reread(file.source.with_lines(line, line - 1, text).text)
        return Addition(helper.names, "", text)

    def become(self, text: str, names: Sequence[str]) -> Addition:
        """For a change in one place. Lines that only went away are anchored to a line that stayed."""
        old, new = self.file.source.lines, split_lines(text)
        self._reread(text)
        start = next(n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
        end = 0
        while min(len(old), len(new)) - end > start and old[-end - 1] == new[-end - 1]:
            end += 1
        while not "".join(new[start : len(new) - end]).strip():
            start, end = (start, end - 1) if new[start - 1].rstrip().endswith("(") else (start - 1, end)
        return Addition(names, "".join(old[start : len(old) - end]), "".join(new[start : len(new) - end]))

    def _reread(self, text: str) -> None:
        self.file = self.file.rewritten(text)
        if error := self.file.error:
            line = self.file.source.lines[self.file.line_at(error.start_byte) - 1].strip()
            raise InvalidSyntax(f"Syntax error: this does not fit where {self.function.name} stands.\n    {line}")
