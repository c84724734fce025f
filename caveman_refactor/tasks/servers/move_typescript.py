"""Move definitions by TypeScript's own refactoring, and make up for what that leaves undone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from caveman_refactor.tasks.rewrite import Rewrite
from caveman_refactor.tasks.servers.client import Position, Server
from caveman_refactor.tasks.servers.delete import lines_of
from caveman_refactor.tasks.servers.loading import Loader, specifier_of
from caveman_refactor.tasks.servers.uses import Uses, occurrences_of
from indexer.codebase import family_of
from indexer.errors import Refused
from indexer.languages.loading import LoadWatch
from indexer.source import Source, split_lines
from indexer.source.target import Target
from verifiers.candidate import NewName

_COMMENTS_ABOVE = re.compile(r"(?:(?://[^\n]*|/\*.*?\*/)\s*\n)*", re.DOTALL)


@dataclass(frozen=True)
class _Style:
    """How the project writes a relative import."""

    quote: str
    suffix: str  # of an example
    end: str

    @classmethod
    def of(cls, server: Server, destination: str) -> "_Style":
        pattern = re.compile(r"""(?:from |import\()(["'])\.[^"']*?(\.[cm]?[jt]sx?)?\1\)?(;?)""")
        if example := next(filter(None, (pattern.search(server.source(path).text) for path in server.opened)), None):
            return cls(*example.groups(""))
        config = server.session.codebase.root / "tsconfig.json"
        is_for_node = config.is_file() and re.search(r"(?i)node(1\d|2\d|next)", config.read_text("utf-8", "replace"))
        return cls('"', ".js" if is_for_node or "js" in PurePosixPath(destination).suffix else "", ";")

    def module(self, path: str, importer: str) -> str:
        suffix = PurePosixPath(path).suffix if self.suffix else ""
        return specifier_of(path, importer) + (suffix if "ts" in self.suffix else re.sub("tsx?", "js", suffix))


def moved(server: Server, targets: Sequence[Target], destination: str) -> Rewrite:
    if not server.can_move:
        raise Refused("This version of TypeScript offers no move. Those from 5.2 to 6 do.")
    codebase, old = server.session.codebase, targets[0].path
    before, taken = server.source(old), {s.name for s in codebase.symbols(server.source(destination))}
    passed_on = [target for target in targets if _is_passed_on(server, Uses(server, target))]
    loads, style = LoadWatch(Loader(server, destination), server.opened), _Style.of(server, destination)
    _refuse_what_it_gets_wrong(server, before, targets)
    for target in sorted(targets, key=lambda target: target.first_line):
        if target.name in taken:
            raise Refused(f"{target.name} already means something else in {destination}.")
        _move_one(server, target, destination)
    _tidy(server, before, targets, destination)
    if passed_on:
        server.put(_exporting(server, before, passed_on, destination, style))
    _with_suffixes(server, style, (old, destination))
    imported = {link.name for link in server.language(destination).links(server.source(destination))}
    loads.refuse_new_cycle(
        old, destination, [*dict.fromkeys(s.name for s in codebase.symbols(server.source(old)) if s.name in imported)]
    )
    notes = [f"{old} still exports {target.name}, as that is passed on from there." for target in passed_on]
    return Rewrite(server.changed, [NewName(old, destination)], (), notes, list(loads.lost_effects()))


def _refuse_what_it_gets_wrong(server: Server, old: Source, targets: Sequence[Target]) -> None:
    if re.search(r"\brequire\(|\bmodule\.exports\b|(?m:^exports\.)", old.text) and not re.search(
        r"(?m)^(ex|im)port ", old.text
    ):
        raise Refused(f"{old.path} is CommonJS, and TypeScript moves code reliably only between ES modules.")
    for target in targets:
        if re.search(r"(?m)^export default ", target.text):
            raise Refused(f"{target.name} is the default export of {old.path}. Rename the file instead.")
    for statement in server.language(old.path).statements(old):
        for name in (
            sorted(statement.alters & {target.name for target in targets}) if statement.role == "action" else ()
        ):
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


def _with_suffixes(server: Server, style: _Style, paths: Sequence[str]) -> None:
    """Give each new import of these files its suffix, where the project writes one. Node may need it."""
    for before, text in server.changed:
        for path in paths:
            bare = re.escape(specifier_of(path, before.path))
            if not re.search(rf"""["']{bare}["']""", before.text):
                text = re.sub(rf"""(?<=from ["']){bare}(?=["'])""", style.module(path, before.path), text)
        server.put(replace(before, text=text))


def _exporting(server: Server, before: Source, targets: Sequence[Target], destination: str, style: _Style) -> Source:
    source = server.source(before.path)
    module, end = style.quote + style.module(destination, before.path) + style.quote, style.end
    lines = []
    for target in targets:
        is_a_type = re.search(r"(?m)^export (type|interface) ", target.text)
        lines.append(f"export {'type ' if is_a_type else ''}{{ {target.name} }} from {module}{end}{source.newline}")
    imports = [s for s in server.language(source.path).statements(source) if s.role in ("import", "preamble")]
    line = max((statement.lines[-1] for statement in imports), default=0)
    pieces = (source.between(1, line), "".join(lines), "".join(source.lines[line:]).lstrip("\r\n"))
    return replace(source, text=source.newline.join(filter(None, pieces)))
