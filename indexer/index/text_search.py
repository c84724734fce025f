"""Search all of a project's text, with its hidden and ignored files."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from indexer.index.files import ENVIRONMENT_MARKS, NEVER

_MOST_BYTES = 50_000_000
_NOT_THE_PROJECT = {*NEVER, ".git", ".hg", ".svn", ".caveman", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


@dataclass
class TextSearch:
    texts: dict[str, str] = field(default_factory=dict)  # of each file that matches
    unread: dict[str, str] = field(default_factory=dict)  # each with the cause


def search_text(root: Path, word: str, pattern: re.Pattern[str], suffix: str = "") -> TextSearch:
    """Every match of `pattern` holds `word`, which is quicker to look for."""
    search = TextSearch()
    for file in _files(root, root, search.unread):
        try:
            text = _text(file) if file.name.endswith(suffix) else ""
        except OSError as error:
            search.unread[_shown(file, root)] = error.strerror or str(error)
        else:
            if word in text and pattern.search(text):
                search.texts[_shown(file, root)] = text
    return search


def _files(root: Path, folder: Path, unread: dict[str, str]) -> Iterator[Path]:
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError as error:
        unread[_shown(folder, root)] = error.strerror or str(error)
        return
    if folder != root and not ENVIRONMENT_MARKS.isdisjoint(entries):
        return
    for name in sorted(entries.keys() - _NOT_THE_PROJECT):
        entry, path = entries[name], folder / name
        if entry.is_dir(follow_symlinks=False):
            yield from _files(root, path, unread)
        elif entry.is_file(follow_symlinks=False):
            yield path
        elif entry.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
            is_environment = any(os.path.lexists(path / mark) for mark in ENVIRONMENT_MARKS)
            if not is_environment:
                unread[_shown(path, root)] = "it is a link that leads out of the project"


def _text(file: Path) -> str:
    """Empty for a binary."""
    with file.open("rb") as stream:
        data = stream.read(8000)
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if b"\0" in data and not is_wide:
            return ""
        if os.fstat(stream.fileno()).st_size > _MOST_BYTES:
            raise OSError(f"it has over {_MOST_BYTES:,} bytes")
        data += stream.read()
    try:
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeError:
        return data.decode("latin-1")


def _shown(path: Path, root: Path) -> str:
    return os.fsencode(path.relative_to(root).as_posix()).decode(errors="replace")
