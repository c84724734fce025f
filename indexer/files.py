"""Which files belong to a project."""

import os
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from indexer.codebase import LANGUAGES, Codebase

_SUFFIXES = tuple(LANGUAGES)
NEVER = {"__pycache__", "node_modules", "site-packages"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}

# Each set of rules with the folder that its patterns count from, outermost first.
_Rules = tuple[tuple[str, GitIgnoreSpec], ...]


def source_files(codebase: Codebase) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Files in a supported language, without hidden folders, environments, links and what git ignores."""
    excluded = [*_lines(codebase.root / ".git/info/exclude"), *(f"/{path}" for path in codebase.exclude)]
    pending: list[tuple[str, _Rules]] = [("", (("", GitIgnoreSpec.from_lines(excluded)),) if excluded else ())]
    while pending:
        folder, rules = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(f"{codebase.root}/{folder}")}
        except OSError:
            continue
        if folder and not ENVIRONMENT_MARKS.isdisjoint(entries):
            continue
        if ".gitignore" in entries:
            rules = (*rules, (folder, GitIgnoreSpec.from_lines(_lines(codebase.root / folder / ".gitignore"))))
        for name, entry in entries.items():
            path = folder + name
            if entry.is_dir(follow_symlinks=False):
                if not name.startswith(".") and name not in NEVER and not _ignored(f"{path}/", rules):
                    pending.append((f"{path}/", rules))
            elif _is_source(entry) and not _ignored(path, rules):
                yield path, entry


def _is_source(entry: os.DirEntry[str]) -> bool:
    name = entry.name
    return name.endswith(_SUFFIXES) and not name.endswith(".min.js") and entry.is_file(follow_symlinks=False)


def _lines(file: Path) -> list[str]:
    return file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []


def _ignored(path: str, rules: _Rules) -> bool:
    for folder, spec in reversed(rules):
        if (verdict := spec.check_file(path.removeprefix(folder)).include) is not None:
            return verdict
    return False
