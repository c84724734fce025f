"""Move definitions by TypeScript's own refactoring, and make up for what that leaves undone."""

import re
from collections.abc import Sequence
from dataclasses import replace

from caveman_refactor.tasks.rewrite import Rewrite
from caveman_refactor.tasks.servers.client import Position, Server
from caveman_refactor.tasks.servers.delete import lines_of
from caveman_refactor.tasks.servers.exports import Style, add_suffixes, exporting, is_passed_on
from caveman_refactor.tasks.servers.loading import Loader
from caveman_refactor.tasks.servers.uses import Uses, occurrences_of
from indexer.errors import Refused
from indexer.languages.loading import LoadWatch
from indexer.source import Source, split_lines
from indexer.source.target import Target
from verifiers.candidate import NewName

_COMMONJS = re.compile(r"\brequire\(|\bmodule\.exports\b|^exports\.", re.MULTILINE)
_COMMENTS_ABOVE = re.compile(r"(?:(?://[^\n]*|/\*.*?\*/)\s*\n)*", re.DOTALL)


def moved(server: Server, targets: Sequence[Target], destination: str) -> Rewrite:
    if not server.can_move:
        raise Refused("This version of TypeScript offers no move. Those from 5.2 to 6 do.")
    codebase, old = server.session.codebase, targets[0].path
    before, taken = server.source(old), {s.name for s in codebase.symbols(server.source(destination))}
    passed_on = [target for target in targets if is_passed_on(server, Uses(server, target))]
    loads, style = LoadWatch(Loader(server, destination), server.opened), Style.of(server, destination)
    _refuse_what_it_gets_wrong(server, before, targets)
    for target in sorted(targets, key=lambda target: target.first_line):
        if target.name in taken:
            raise Refused(f"{target.name} already means something else in {destination}.")
        _move_one(server, target, destination)
    _tidy(server, before, targets, destination)
    if passed_on:
        server.put(exporting(server, before, passed_on, destination, style))
    add_suffixes(server, style, (old, destination))
    imported = {link.name for link in server.language(destination).links(server.source(destination))}
    needed = dict.fromkeys(symbol.name for symbol in codebase.symbols(server.source(old)) if symbol.name in imported)
    loads.refuse_new_cycle(old, destination, list(needed))
    notes = [f"{old} still exports {target.name}, as that is passed on from there." for target in passed_on]
    return Rewrite(server.changed, [NewName(old, destination)], (), notes, list(loads.lost_effects()))


def _refuse_what_it_gets_wrong(server: Server, old: Source, targets: Sequence[Target]) -> None:
    if _COMMONJS.search(old.text) and not re.search(r"(?m)^(ex|im)port ", old.text):
        raise Refused(f"{old.path} is CommonJS, and TypeScript moves code reliably only between ES modules.")
    for target in targets:
        if re.search(r"(?m)^export default ", target.text):
            raise Refused(f"{target.name} is the default export of {old.path}. Rename the file instead.")
    for statement in server.language(old.path).statements(old):
        if statement.role == "action" and (name := next((t.name for t in targets if t.name in statement.alters), "")):
            raise Refused(f"{old.path}:{statement.lines[0]} alters {name} as it loads. That state would be split.")


def _move_one(server: Server, target: Target, destination: str) -> None:
    """Have TypeScript move a definition. It prints the code anew, so the old text is put back."""
    source, spans = server.source(target.path), lines_of(server, target)
    text = source.between(spans[0][0], spans[-1][-1])
    comment = _COMMENTS_ABOVE.match(text)
    assert comment, "it matches nothing too"
    code, first = text[comment.end() :], spans[0][0]
    server.put(source.with_lines(first, spans[-1][-1], code))
    end = Position(target.path, first + len(lines := split_lines(code)) - 1, len(lines[-1].rstrip()))
    server.apply(server.move(Position(target.path, first, 0), end, destination))
    source, spans = server.source(destination), lines_of(server, replace(target, path=destination))
    printed = source.between(spans[0][0], spans[-1][-1])
    if re.search(r"(?m)^export ", printed) and not re.search(r"(?m)^export ", code):
        code = re.sub(rf"(?m)^(?=[a-z][a-z *]* {re.escape(target.name)}\b)", "export ", code)
    above, below = source.between(1, spans[0][0] - 1).rstrip(), "".join(source.lines[spans[-1][-1] :]).lstrip("\r\n")
    pieces = (above, comment[0] + code.rstrip(), below.rstrip())
    server.put(replace(source, text=re.sub(r"\r?\n", source.newline, "\n\n".join(filter(None, pieces)) + "\n")))


def _tidy(server: Server, before: Source, targets: Sequence[Target], destination: str) -> None:
    """Undo what TypeScript does in passing: it imports a file into itself, drops `node:`, and exports too much."""
    new, language = server.source(destination), server.language(destination)
    for symbol in server.session.codebase.symbols(new):
        new = language.without_import(new, symbol.name)
    for module in re.findall(r"""from ["']node:([\w/]+)""", before.text):
        new = replace(new, text=re.sub(rf"""(?<=from ["']){module}(?=["'])""", f"node:{module}", new.text))
    server.put(new)
    for target in targets:
        if not re.search(r"(?m)^export ", target.text):
            places = occurrences_of(server, target.name, destination).values()
            if all(place.role != "link" for place in places):
                for source in map(server.source, (before.path, destination)):
                    needless = rf"(?m)^export (?=[a-z][a-z *]* {re.escape(target.name)}(?![\w$]))"
                    server.put(replace(source, text=re.sub(needless, "", source.text)))
