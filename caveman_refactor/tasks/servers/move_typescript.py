"""Move definitions by TypeScript's own refactoring, and make up for what that leaves undone."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

from caveman_refactor.tasks.rewrite import Rewrite
from caveman_refactor.tasks.servers.client import Position, Server
from caveman_refactor.tasks.servers.delete import lines_of
from caveman_refactor.tasks.servers.uses import Uses, occurrences_of
from indexer.codebase import family_of
from indexer.errors import Refused
from indexer.languages.cycles import CycleWatch
from indexer.source import Source, split_lines
from indexer.source.target import Target
from verifiers.candidate import NewName

_COMMENTS_ABOVE = re.compile(r"(?:(?://[^\n]*|/\*.*?\*/)\s*\n)*", re.DOTALL)


def moved(server: Server, targets: Sequence[Target], destination: str) -> Rewrite:
    if not server.can_move:
        raise Refused("This version of TypeScript offers no move. Those from 5.2 to 6 do.")
    codebase, old = server.session.codebase, targets[0].path
    before, taken = server.source(old), {s.name for s in codebase.symbols(server.source(destination))}
    passed_on = [target for target in targets if _is_passed_on(server, Uses(server, target))]
    cycles = CycleWatch(partial(_loaded_by, server, destination), server.opened, old, destination)
    for target in sorted(targets, key=lambda target: target.first_line):
        if target.name in taken:
            raise Refused(f"{target.name} already means something else in {destination}.")
        _move_one(server, target, destination)
    _tidy(server, before, targets, destination)
    if passed_on:
        server.put(_exporting(server, before, passed_on, destination))
    imported = {link.name for link in server.language(destination).links(server.source(destination))}
    cycles.refuse_new_cycle(
        [*dict.fromkeys(s.name for s in codebase.symbols(server.source(old)) if s.name in imported)]
    )
    notes = [f"{old} still exports {target.name}, as that is passed on from there." for target in passed_on]
    return Rewrite(server.changed, [NewName(old, destination)], (), notes)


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


def _is_passed_on(server: Server, uses: Uses) -> bool:
    """Tell whether an export leaves its file in a way that TypeScript's move does not follow."""
    target = uses.target
    if not re.search(r"(?m)^export (?!default)", target.text):
        return False
    stem = re.escape(PurePosixPath(target.path).stem)
    passing = re.compile(rf"""(export\s[^;'"]*from|import\s*\(|\* as \w+ from)\s*["'][^"']*\b{stem}(\.\w+)?["']""")
    users = server.session.command.index.mentioning(re.findall(r"\w+", stem)[-1])
    texts = (server.source(path).text for path in users if family_of(path) == family_of(target.path))
    manifest = server.session.codebase.root / "package.json"
    is_an_entry = stem == "index" or (
        manifest.is_file() and re.search(rf"/{stem}\.", manifest.read_text("utf-8", "replace"))
    )
    return bool(is_an_entry) or any(map(passing.search, texts))


def _exporting(server: Server, before: Source, targets: Sequence[Target], destination: str) -> Source:
    source = server.source(before.path)
    specifier = os.path.relpath(PurePosixPath(destination).with_suffix(""), PurePosixPath(before.path).parent)
    texts = (server.source(path).text for path in server.opened)
    example = next(
        filter(
            None,
            (re.search(r"""from (["'])\.[^"']*?(\.[cm]?[jt]sx?)?\1(;?)""", text) for text in (source.text, *texts)),
        ),
        None,
    )
    quote, suffix, end = example.groups("") if example else ('"', "", ";")
    module = f"{quote}{'' if specifier.startswith('.') else './'}{specifier}{suffix}{quote}"
    lines = []
    for target in targets:
        is_a_type = re.search(r"(?m)^export (type|interface) ", target.text)
        lines.append(f"export {'type ' if is_a_type else ''}{{ {target.name} }} from {module}{end}{source.newline}")
    imports = [s for s in server.language(source.path).statements(source) if s.role in ("import", "preamble")]
    line = max((statement.lines[-1] for statement in imports), default=0)
    pieces = (source.between(1, line), "".join(lines), "".join(source.lines[line:]).lstrip("\r\n"))
    return replace(source, text=source.newline.join(filter(None, pieces)))


def _loaded_by(server: Server, destination: str, path: str) -> set[str]:
    """List the files that one imports as it runs. The destination may not be on the disk yet."""
    language, source = server.language(path), server.source(path)
    links = language.links(source)
    stem = os.path.relpath(PurePosixPath(destination).with_suffix(""), PurePosixPath(path).parent)
    is_to_the_new = any(re.fullmatch(rf"(\./)?{re.escape(stem)}(\.\w+)?", link.module) for link in links)
    found = {other for link in links for other in language.dialect.module(path, link.module)}
    return (found | {destination} if is_to_the_new else found) - {path}
