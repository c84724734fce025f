"""Search all of a project's text, with its hidden and ignored files."""

import codecs
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from indexer.index.files import NEVER
from indexer.source.folders import ENVIRONMENT_MARKS, walk

_MOST_BYTES = 50_000_000
_NOT_THE_PROJECT = {*NEVER, ".git", ".hg", ".svn", ".caveman", ".mypy_cache", ".pytest_cache", ".ruff_cache"}


@dataclass
class TextSearch:
    texts: dict[str, str] = field(default_factory=dict)  # of each file that matches
    unread: dict[str, str] = field(default_factory=dict)  # each with the cause


def search_text(root: Path, word: str, pattern: re.Pattern[str], suffix: str = "") -> TextSearch:
    """Find the files that match. Every match of `pattern` holds `word`, which is quicker to look for."""
    search = TextSearch()

    def note(path: str, error: OSError) -> None:
        search.unread[_printable(path)] = error.strerror or str(error)

    for path, entry in walk(root, lambda name, _: name not in _NOT_THE_PROJECT, note):
        if entry.name in _NOT_THE_PROJECT:
            continue
        if entry.is_symlink() and _leads_to_unseen_files(root / path, root):
            search.unread[_printable(path)] = "it is a link that leads out of the project"
        elif entry.is_file(follow_symlinks=False) and path.endswith(suffix):
            try:
                if word in (text := _text(root / path)) and pattern.search(text):
                    search.texts[_printable(path)] = text
            except OSError as error:
                note(path, error)
    return search


def _leads_to_unseen_files(link: Path, root: Path) -> bool:
    is_environment = any(os.path.lexists(link / mark) for mark in ENVIRONMENT_MARKS)
    return not (is_environment or Path(os.path.realpath(link)).is_relative_to(root))


def _text(file: Path) -> str:
    """Read a file in whatever encoding it has. A binary one reads as empty."""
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


def _printable(path: str) -> str:
    return os.fsencode(path.rstrip("/") or ".").decode(errors="replace")
