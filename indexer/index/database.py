"""The whole project's symbols and imports in SQLite, refreshed file by file. It is only a cache."""

import json
import os
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from indexer.codebase import Codebase
from indexer.errors import SourceError
from indexer.index.files import source_files
from indexer.index.workers import parallel_map
from indexer.languages.naming import naming_of
from indexer.source.symbols import ANYTHING, Symbol

_VERSION = 4
_SCHEMA = f"""
DROP TABLE IF EXISTS files; DROP TABLE IF EXISTS symbols; DROP TABLE IF EXISTS words;
DROP TABLE IF EXISTS code_words; DROP TABLE IF EXISTS code_words_stamps;
DROP TABLE IF EXISTS test_words; DROP TABLE IF EXISTS test_words_stamps;
CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT, problem TEXT, imports TEXT, aliases TEXT);
CREATE TABLE words (path TEXT PRIMARY KEY, words TEXT);
CREATE TABLE symbols (path TEXT, name TEXT, kind TEXT, first_line INT, last_line INT, signature TEXT, short TEXT);
CREATE INDEX symbols_by_path ON symbols (path);
CREATE INDEX symbols_by_name ON symbols (short);
PRAGMA user_version = {_VERSION};
"""
_SYMBOLS = "SELECT path, name, kind, first_line, last_line, signature FROM symbols"
_UNDER = "?1 = '' OR path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')"  # '0' sorts right after '/'
_WORD = re.compile(r"\w+")
_CLOCK_TICK_NS = 2_000_000_000  # of the coarsest file systems


@dataclass(frozen=True)
class Index:
    codebase: Codebase
    file: Path
    on_progress: Callable[[int, int], None] = lambda done, total: None

    def refresh(self) -> None:
        self.use(self._refresh)

    def symbols(self, under: str = "") -> list[Symbol]:
        """List the symbols of one file, of one folder, or of all."""
        return [Symbol(*row) for row in self.rows(f"{_SYMBOLS} WHERE {_UNDER} ORDER BY path, rowid", under)]

    def named(self, name: str) -> list[Symbol]:
        rows = self.rows(f"{_SYMBOLS} WHERE short = ? AND kind != 'overload'", name.rpartition(".")[2])
        return [symbol for row in rows if f".{(symbol := Symbol(*row)).name}".endswith(f".{name}")]

    def data_symbols(self) -> list[Symbol]:
        """List the constants, classes and types, and those fields that take more than a line."""
        kinds = "kind IN ('constant', 'class', 'type') OR (kind = 'attribute' AND last_line > first_line)"
        return [Symbol(*row) for row in self.rows(f"{_SYMBOLS} WHERE {kinds}")]

    def function_lengths(self) -> dict[tuple[str, str], int]:
        query = "SELECT path, name, last_line - first_line + 1 FROM symbols WHERE kind IN ('function', 'method')"
        return {(path, name): lines for path, name, lines in self.rows(query)}

    def problems(self, under: str = "") -> list[str]:
        return [row[0] for row in self.rows(f"SELECT problem FROM files WHERE problem != '' AND ({_UNDER})", under)]

    def unparsed(self) -> dict[str, str]:
        """Map each file that cannot be read or parsed to the reason."""
        return dict(self.rows("SELECT path, problem FROM files WHERE problem != ''"))

    def imported_packages(self) -> set[str]:
        """Return the first part of each name that a Python file imports."""
        rows = self.rows("SELECT imports FROM files WHERE path LIKE '%.py'")
        return {name.partition(".")[0] for (names,) in rows for name in names.split("\n")}

    def paths(self) -> set[str]:
        return {path for (path,) in self.rows("SELECT path FROM files")}

    def out_of_reach(self, paths: Collection[str]) -> frozenset[str]:
        """List the files from which no chain of imports, plain or dynamic, leads to any of these."""
        imports = dict(self.rows("SELECT path, imports FROM files"))
        importers = defaultdict(list)
        for path, names in imports.items():
            for name in names.split("\n"):
                importers[name].append(path)
        pending, reaching = [*paths, *importers[ANYTHING]], set()
        while pending:
            if (path := pending.pop()) not in reaching:
                reaching.add(path)
                for name in self.codebase.language(path).import_names(path, imports):
                    pending += importers.pop(name, ())
        return frozenset(imports.keys() - reaching)

    def possible_users(self, path: str, name: str) -> list[str]:
        """List the files that can import a function, or with no name its module, and that mention it."""
        module = Path(path.removesuffix(naming_of(path).package_file)).stem
        return sorted(self.mentioning(name or module) - self.out_of_reach([path]))

    def mentioning(self, name: str) -> set[str]:
        """List the files that hold this name, or any alias of it."""
        *owners, short_name = name.split(".")
        # Nobody writes __init__ or __call__ to use one.
        names = {owners[-1] if owners and short_name.startswith("__") else short_name}
        rows = self.rows("SELECT aliases FROM files WHERE aliases != '[]'")
        aliases = [pair for (pairs,) in rows for pair in json.loads(pairs)]
        while more := {alias for original, alias in aliases if original in names} - names:
            names |= more
        query = "SELECT path FROM words WHERE instr(words, ?)"
        return {user for word in names for (user,) in self.rows(query, f" {word} ")}

    def holding(self, part_of_a_word: str) -> list[str]:
        return [path for (path,) in self.rows("SELECT path FROM words WHERE instr(words, ?)", part_of_a_word)]

    def callers(self, callee: Symbol) -> Iterator[tuple[str, int]]:
        """Yield the path and line of each use that resolves to this very symbol."""
        for path in self.possible_users(callee.path, callee.name):
            with suppress(SourceError):
                for line in self.codebase.language(path).callers(self.codebase.read(path), callee):
                    yield path, line

    def rows(self, query: str, *values: str) -> list[Any]:
        rows: list[Any] = self.use(lambda db: db.execute(query, values).fetchall())
        return rows

    def use(self, work: Callable[[sqlite3.Connection], Any]) -> Any:
        """Do some work on the database, which is rebuilt if it turns out to be damaged."""
        with FileLock(self.file.with_suffix(".lock")):
            try:
                with closing(sqlite3.connect(self.file)) as db:
                    return work(db)
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
                    raise
                self.file.unlink(missing_ok=True)
                with closing(sqlite3.connect(self.file)) as db:
                    self._refresh(db)
                    return work(db)

    def _refresh(self, db: sqlite3.Connection) -> None:
        if db.execute("PRAGMA user_version").fetchone() != (_VERSION,):
            db.executescript(_SCHEMA)
        known = dict(db.execute("SELECT path, stamp FROM files"))
        stamps = dict(_stamps(source_files(self.codebase)))
        stale = [path for path, stamp in stamps.items() if not stamp or known.get(path) != stamp]
        with db:
            gone = [(path,) for path in known.keys() - stamps.keys() | known.keys() & stale]
            for table in ("files", "words", "symbols"):
                db.executemany(f"DELETE FROM {table} WHERE path = ?", gone)
            for done, entry in enumerate(parallel_map(_read, self.codebase, stale), 1):
                row = (entry.path, stamps[entry.path], entry.problem, entry.imports, entry.aliases)
                db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?)", row)
                db.execute("INSERT INTO words VALUES (?, ?)", (entry.path, entry.words))
                db.executemany("INSERT INTO symbols VALUES (?, ?, ?, ?, ?, ?, ?)", entry.symbols)
                self.on_progress(done, len(stale))


def _stamps(files: Iterable[tuple[str, os.DirEntry[str]]]) -> Iterator[tuple[str, str]]:
    """Yield each file's size and times. One saved within a clock tick of now could change unseen, and gets none."""
    settled = time.time_ns() - _CLOCK_TICK_NS
    for path, entry in files:
        try:
            stat = entry.stat()
            path.encode()  # SQLite takes only valid text
        except (OSError, UnicodeError):
            continue
        yield path, f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}" if stat.st_ctime_ns < settled else ""


@dataclass(frozen=True)
class _Entry:
    path: str
    problem: str = ""
    imports: str = ANYTHING
    aliases: str = "[]"
    words: str = ""
    symbols: tuple[tuple[str | int, ...], ...] = ()


def _read(codebase: Codebase, path: str) -> _Entry:
    try:
        source = codebase.read(path)
        outline = codebase.language(path).outline(source)
    except SourceError as error:
        return _Entry(path, problem=str(error))
    words = set(_WORD.findall(" ".join(set(source.text.split()))))
    return _Entry(
        path,
        imports="\n".join(outline.imports),
        aliases=json.dumps(sorted(outline.aliases)),
        words=f" {' '.join(words)} ",
        symbols=tuple(
            (path, s.name, s.kind, s.first_line, s.last_line, s.signature, s.short_name) for s in outline.symbols
        ),
    )
