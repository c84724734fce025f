"""Move definitions to another file: by TypeScript's own refactoring, or within a package of Go."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from caveman_refactor.tasks.rewrite import Rewrite
from caveman_refactor.tasks.servers.client import Position, Server
from caveman_refactor.tasks.servers.delete import lines_of, remove_orphans
from caveman_refactor.tasks.servers.uses import Uses
from indexer.codebase import family_of
from indexer.errors import Refused
from indexer.source import Source, indent_of, split_lines
from indexer.source.target import Target
from verifiers.candidate import NewName

_COMMENTS_ABOVE = re.compile(r"(?:(?://[^\n]*|/\*.*?\*/)\s*\n)*", re.DOTALL)
_GO_CONSTRAINTS = re.compile(r'(?m)^//go:build .*|^import "C"')
_GO_SUFFIX = re.compile(
    r"(_(aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|zos))?"
    r"(_(386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm))?(_test)?\.go$"
)


def moved(server: Server, targets: Sequence[Target], destination: str) -> Rewrite:
    old = targets[0].path
    for target in targets:
        if indent_of(target.text):
            raise Refused(f"{target.name} lies within another statement. Only what is at the top of a file can move.")
    notes = (
        _in_go(server, targets, destination)
        if family_of(old) == ".go"
        else _in_typescript(server, targets, destination)
    )
    return Rewrite(server.changed, [NewName(old, destination)], (), notes)


def _in_go(server: Server, targets: Sequence[Target], destination: str) -> list[str]:
    """Cut and paste, as the files of a package share their names. gopls then sorts the imports out."""
    old, new = server.source(targets[0].path), server.source(destination)
    if PurePosixPath(old.path).parent != PurePosixPath(new.path).parent:
        raise Refused("gopls moves a definition only within its package, so name a file in the same folder.")
    head = re.match(r"(?s).*?^package \w+[^\n]*\n", old.text, re.MULTILINE)
    assert head, "it has been parsed"
    # The comment right above the package clause is the package's documentation, of which there is one.
    opening = new.text or re.sub(
        r"(?m)(^//[^\n]*\n)+(?=package )|(?s:/\*(?:(?!\*/).)*\*/\s*?\n)(?=package )", "", head[0]
    )
    if _terms_of(old.path, old.text) != _terms_of(new.path, opening):
        raise Refused(
            f"{new.path} is not built on the same terms as {old.path}: see their names, packages and constraints."
        )
    spans = sorted((lines for target in targets for lines in lines_of(server, target)), key=lambda lines: lines.start)
    code = "".join(old.newline + old.between(lines[0], lines[-1]).rstrip() + old.newline for lines in spans)
    language, source = server.language(old.path), old
    pasted = replace(new, text=opening.rstrip() + old.newline + code)
    server.put(language.with_imports_of(old, pasted, set(re.findall(r"(\w+)\.", code))))
    server.apply(server.organize_imports(new.path))
    for lines in reversed(spans):
        source = source.without_lines(lines[0], lines[-1])
    server.put(source)
    remove_orphans(server, old)
    return []


def _terms_of(path: str, text: str) -> tuple[object, ...]:
    suffix = _GO_SUFFIX.search(path)
    return (
        suffix and suffix[0],
        _GO_CONSTRAINTS.findall(text.replace("\r", "")),
        re.findall(r"(?m)^package (\w+)", text)[:1],
    )


def _in_typescript(server: Server, targets: Sequence[Target], destination: str) -> list[str]:
    if not server.can_move:
        raise Refused("This version of TypeScript offers no move. Those from 5.2 to 6 do.")
    codebase, old = server.session.codebase, targets[0].path
    before, taken = server.source(old), {s.name for s in codebase.symbols(server.source(destination))}
    passed_on = [target for target in targets if _is_passed_on(server, Uses(server, target))]
    was_circular = _imports(server, old, destination) and _imports(server, destination, old)
    for target in sorted(targets, key=lambda target: target.first_line):
        if target.name in taken:
            raise Refused(f"{target.name} already means something else in {destination}.")
        _move_one(server, target, destination)
    if passed_on:
        server.put(_exporting(server, before, passed_on, destination))
    if not was_circular and _imports(server, old, destination) and _imports(server, destination, old):
        words = set(re.findall(r"[\w$]+", " ".join(target.text for target in targets)))
        needed = [s.name for s in codebase.symbols(server.source(old)) if s.name in words]
        remedy = f"The moved code needs {', '.join(dict.fromkeys(needed))}: move that along."
        raise Refused(f"{old} and {destination} would import each other. {remedy}")
    return [f"{old} still exports {target.name}, as that is passed on from there." for target in passed_on]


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


def _imports(server: Server, importer: str, path: str) -> bool:
    """Tell whether one file loads another as it runs."""
    stem = re.escape(os.path.relpath(PurePosixPath(path).with_suffix(""), PurePosixPath(importer).parent))
    statement = rf"""(?m)^(import|export) (?!type )[^;'"]*from ["'](\./)?{stem}(\.\w+)?["']"""
    return bool(re.search(statement, server.source(importer).text))
