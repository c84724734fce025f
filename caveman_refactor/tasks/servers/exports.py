"""The imports and exports that TypeScript's move does not write, or writes without the project's suffix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from caveman_refactor.tasks.servers.client import Server
from caveman_refactor.tasks.servers.loading import specifier_of
from caveman_refactor.tasks.servers.uses import Uses
from indexer.codebase import family_of
from indexer.source import Source
from indexer.source.target import Target


@dataclass(frozen=True)
class Style:
    """How the project writes a relative import."""

    quote: str
    suffix: str  # of an example
    end: str

    @classmethod
    def of(cls, server: Server, destination: str) -> "Style":
        pattern = re.compile(r"""(?:from |import\()(["'])\.[^"']*?(\.[cm]?[jt]sx?)?\1\)?(;?)""")
        if example := next(filter(None, (pattern.search(server.source(path).text) for path in server.opened)), None):
            return cls(*example.groups(""))
        config = server.session.codebase.root / "tsconfig.json"
        is_for_node = config.is_file() and re.search(r"(?i)node(1\d|2\d|next)", config.read_text("utf-8", "replace"))
        return cls('"', ".js" if is_for_node or "js" in PurePosixPath(destination).suffix else "", ";")

    def module(self, path: str, importer: str) -> str:
        suffix = PurePosixPath(path).suffix if self.suffix else ""
        return specifier_of(path, importer) + (suffix if "ts" in self.suffix else re.sub("tsx?", "js", suffix))


def is_passed_on(server: Server, uses: Uses) -> bool:
    """Tell whether an export leaves its file in a way that TypeScript's move does not follow."""
    target = uses.target
    if not re.search(r"(?m)^export (?!default)", target.text):
        return False
    stem = re.escape(PurePosixPath(target.path).stem)
    passing = re.compile(rf"""(export\s[^;'"]*from|import\s*\(|\* as \w+ from)\s*["'][^"']*\b{stem}(\.\w+)?["']""")
    users = server.session.command.index.mentioning(re.findall(r"\w+", stem)[-1])
    texts = (server.source(path).text for path in users if family_of(path) == family_of(target.path))
    manifest = server.session.codebase.root / "package.json"
    entries = manifest.read_text("utf-8", "replace") if manifest.is_file() else ""
    return stem == "index" or bool(re.search(rf"/{stem}\.", entries)) or any(map(passing.search, texts))


def add_suffixes(server: Server, style: Style, paths: Sequence[str]) -> None:
    """Give each new import of these files its suffix, where the project writes one. Node may need it."""
    for before, text in server.changed:
        for path in paths:
            bare = re.escape(specifier_of(path, before.path))
            if not re.search(rf"""["']{bare}["']""", before.text):
                text = re.sub(rf"""(?<=from ["']){bare}(?=["'])""", style.module(path, before.path), text)
        server.put(replace(before, text=text))


def exporting(server: Server, before: Source, targets: Sequence[Target], destination: str, style: Style) -> Source:
    """Have the old file export these targets from their new one."""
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
