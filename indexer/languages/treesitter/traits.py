"""What must outlast the rewrite of a definition: its export, modifiers, decorators and comments."""

import re

from indexer.errors import UnusableCode
from indexer.languages.draft import Decorator, DefinitionTraits, names_a_file
from indexer.languages.permits import Permits
from indexer.languages.treesitter.file import Declaration, text_of
from indexer.languages.treesitter.layout import laid_out
from indexer.languages.treesitter.statements import is_in_member_list, modifiers_of

_EXPORT = re.compile(r"export\s+(default\s+)?")
_QUALIFIER = re.compile(r"\b(?:async|private|protected|override|memo|forwardRef|useCallback)\b")
_VARIABLE = re.compile(r"(const|let|var)\b")
_ASSIGNED = re.compile(r"([\w$]+(?:\.[\w$]+)+)\s*=")
_TRAILING_COMMENT = re.compile(r"[;,]?([ \t]*(?://[^\r\n]*|/\*[^\r\n*]*\*/(?![^\r\n])))")


def traits_of(found: Declaration) -> DefinitionTraits:
    def texts(kind: str) -> list[str]:
        inside = found.file.within(found.top, found.end)
        return [" ".join(text_of(node).split()) for node in inside if node.type == kind]

    directives = [text for text in texts("comment") if text.startswith(("//go:", "//export "))]
    marks = [Decorator(re.split(r"[( ]", text)[0].lstrip("@/"), text) for text in texts("decorator") + directives]
    head = found.file.text(found.start, found.body.start_byte if found.body else found.end)
    documented, member_modifiers = set[str](), set[tuple[str, str]]()
    for member in filter(is_in_member_list, () if found.is_function else found.file.members(found)):
        if found.file.text(member.top, member.start).startswith("/**"):
            documented.add(member.short_name)
        member_modifiers.update((word, member.short_name) for word in modifiers_of(member) - {"overload"} or [""])
    trailing = " ".join(trailing_comment(found).split())
    return DefinitionTraits(
        marks,
        modifiers_of(found),
        [*texts("comment"), trailing] if trailing else texts("comment"),
        docstring_lines=int(found.top != found.start),  # what it loses shows among the comments
        documented_members=frozenset(documented),
        member_modifiers=frozenset(member_modifiers),
        qualifiers=frozenset(_QUALIFIER.findall(head)),
    )


def with_export(old: Declaration, code: str, permits: Permits) -> tuple[str, list[str]]:
    had, has = _EXPORT.match(old.file.text(old.start, old.end)), _EXPORT.match(code)
    if permits.allow("modifiers", "export"):
        return code, [] if bool(had) == bool(has) else [f"The edit {'adds' if has else 'removes'} `export`."]
    bare = code[has.end() :] if has else code
    if not had:
        return bare, ["The reply adds `export`, which was left out. To keep it, add --allow modifiers."] if has else []
    if had[1] and _VARIABLE.match(bare):
        raise UnusableCode("Keep the form `export default function`.")
    return had[0] + bare, []


def refuse_another_binding(old: Declaration, new: Declaration) -> None:
    """Refuse to swap forms that bind differently, as `exports.total = ...` and `function total` do."""
    had, has = (_ASSIGNED.match(code.file.text(code.start, code.end)) for code in (old, new))
    if (had and had[1]) != (has and has[1]):
        raise UnusableCode(f"Keep the form `{old.file.text(old.start, old.end).partition(chr(10))[0].strip()}`.")


def doc_comment(old: Declaration, new: Declaration, margin: str, permits: Permits) -> tuple[str, list[str]]:
    had, given = old.file.text(old.top, old.start), new.file.text(new.top, new.start)
    # A line comment above a reply is often a file's name, or a word to the user.
    opens_as_doc = given.startswith(("/*", "//go:")) or old.short_name in given.split()[:2]
    is_the_edit = new.file.text(new.start, new.end).split() == old.file.text(old.start, old.end).split()
    if given and not names_a_file(given):
        if opens_as_doc or is_the_edit or given.split()[:2] == had.split()[:2]:
            return laid_out(new, new.top, old, margin).removesuffix(laid_out(new, new.start, old, margin)), []
        notes = [f"This comment above {old.short_name} was left out: {' '.join(given.split())}"]
    else:
        notes = []
    if had and not permits.allow("docstring"):
        return had, [*notes, "The reply left out the doc comment; it was kept. If it is to go, add --allow docstring."]
    return "", notes


def trailing_comment(code: Declaration) -> str:
    """Return the comment that ends its last line, with the space before it."""
    found = _TRAILING_COMMENT.match(code.file.text(code.end))
    return found[1] if found else ""


def is_a_variable(code: str) -> bool:
    return bool(_VARIABLE.match(_EXPORT.sub("", code, count=1)))
