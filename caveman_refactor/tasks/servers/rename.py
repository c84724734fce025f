"""Rename by a language server, and make sure that the name then means what the old one did."""

import re
from collections.abc import Iterator
from dataclasses import replace

from caveman_refactor.tasks.leftovers import Why
from caveman_refactor.tasks.rewrite import Rewrite, refuse_if_used_elsewhere
from caveman_refactor.tasks.servers.client import Position, Server, TextEdit
from caveman_refactor.tasks.servers.uses import Uses, occurrences_of
from indexer.codebase import family_of
from indexer.errors import Refused, SourceError
from indexer.index.testing import is_a_test, is_test, names_a_test
from indexer.source.target import Target
from verifiers.candidate import NewName
from verifiers.report import first_few

_IN_EXPORTS = re.compile(r"\bmodule\.exports\s*=\s*\{[^{}]*\Z")
_IN_A_REQUIRE = re.compile(r"[^{}]*\}\s*=\s*require\(")


def renamed(server: Server, target: Target, new: str, with_callers: bool) -> Rewrite:
    if not re.fullmatch(r"#?[^\W\d][\w$]*|\$[\w$]*", new):
        raise SourceError(f"'{new}' cannot be the name of a definition.")
    if is_test(target.path) and is_a_test(target) != names_a_test(target.path, new):
        raise SourceError("A test is found by the start of its name. Keep that as it is.")
    uses = Uses(server, target)
    if not with_callers:
        places = (*uses.references, *uses.unknown)
        outside = [str(at) for at in places if at.path != target.path or at.line not in target.lines]
        refuse_if_used_elsewhere(target.name, outside)
    for twin in uses.twins:
        raise Refused(f"{target.name} is declared at {twin} too, under other build constraints. Rename them by hand.")
    questions = list(_doubts(uses))
    leftovers = [uses.leftover_at(at, Why.UNRESOLVED) for at in uses.unknown]
    may_be_captured = family_of(target.path) != ".go" and occurrences_of(server, new, target.path)  # gopls sees to it
    edits = server.rename(uses.position, new)
    for at in set(uses.missed).difference(edit.start for edit in edits):
        edits.append(TextEdit(at, replace(at, column=at.column + len(uses.name)), new))
    if not edits:
        raise Refused(f"The language server has no rename for {target.name}.")
    server.apply(edits)
    _follow_exports(server, uses, new)
    if may_be_captured:
        _refuse_capture(server, uses, new)
    renames = [NewName(uses.name, new), *_rename_examples(server, target, new)]
    files = server.changed
    return Rewrite(files, renames, [*leftovers, *uses.leftovers({b.path: text for b, text in files})], (), questions)


def _doubts(uses: Uses) -> Iterator[str]:
    target = uses.target
    if uses.unknown:
        yield f"leaves {first_few([*map(str, uses.unknown)])}, which may mean {target.name}"
    if claims := uses.claims_from_outside():
        yield f"renames {target.name}, which {first_few(claims)} may call by its name"
    if target.kind == "assignment" and target.owner:
        yield f"renames the field {target.name}, whose name may be stored or sent"


def _follow_exports(server: Server, uses: Uses, new: str) -> None:
    """Carry the name through each `new as old`, with which TypeScript keeps an export or an import as it was."""
    old, tried = uses.name, set[Position]()
    o, n = re.escape(old), re.escape(new)
    bridge = re.compile(rf"(?<![\w$])(?:{n} as (?P<a>{o})|(?P<b>{o}) as {n}|(?P<c>{o}): {n}|{n}: (?P<d>{o}))(?![\w$])")
    while at := next((at for at in _bridges(server, bridge) if at not in tried), None):
        tried.add(at)
        server.apply(server.rename(at, new))
    for before, text in server.changed:
        if not re.search(needless := rf"(?<![\w$]){n}(?: as |: ){n}(?![\w$.(\[])", before.text):
            server.put(replace(before, text=re.sub(needless, new, text)))


def _bridges(server: Server, bridge: re.Pattern[str]) -> Iterator[Position]:
    for before, text in server.changed:
        for found in bridge.finditer(text) if not bridge.search(before.text) else ():
            # The key of any other object is data, and stays.
            is_linked = _IN_EXPORTS.search(text, 0, found.start()) or _IN_A_REQUIRE.match(text, found.end())
            if " as " in found[0] or is_linked:
                lines = text[: found.start(found.lastgroup or 0)].split("\n")
                yield Position(before.path, len(lines), len(lines[-1]))


def _refuse_capture(server: Server, uses: Uses, new: str) -> None:
    """Refuse if the renamed definition has gained or lost a reference to something that had the name before."""
    home = uses.position.path, uses.position.line
    here = next(at for at in occurrences_of(server, new, uses.target.path) if (at.path, at.line) == home)
    before, after = ({(at.path, at.line) for at in found} for found in (uses.references, server.references(here)))
    for path, number in sorted(before ^ after):
        raise Refused(f"'{new}' already means something else at {path}:{number}.")


def _rename_examples(server: Server, target: Target, new: str) -> Iterator[NewName]:
    """Rename Go's examples, which are tied to a definition by their names."""
    if family_of(target.path) != ".go":
        return
    prefix = f"Example{target.owner}_" if target.owner else "Example"
    for symbol in server.session.command.index.symbols(target.path.rpartition("/")[0]):
        is_beside = symbol.path.count("/") == target.path.count("/") and is_test(symbol.path)
        if is_beside and (found := re.fullmatch(rf"{prefix}{target.short_name}(_\w+)?", symbol.name)):
            yield (rename := NewName(symbol.name, prefix + new + (found[1] or "")))
            source = server.source(symbol.path)
            server.put(replace(source, text=rename.in_text(source.text)))
