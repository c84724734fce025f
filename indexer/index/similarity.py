"""Rank definitions by the words that they share with a text, using the BM25 of SQLite's full-text search.

Its tables are filled at the first search, so that commands which never search do not pay for them.
"""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from indexer.errors import SourceError
from indexer.index.database import Index
from indexer.index.testing import is_test
from indexer.source import Source
from indexer.source.symbols import Symbol

_MOST_WORDS = 120
_VENDORED = re.compile(r"(^|/)(_?vendor|third_party)/")
_WEIGHTS = "0, 0, 4, 2, 1"  # of the columns, in their order
_BETWEEN_HUMPS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W_]{2,}")
_EMPTY_WORDS = frozenset(
    """
    about after also am an and any are as at be because been before being both but by can could did do does doing don
    each for from get gets got had has have how if in instead into is it its just like me my no not now of on once only
    or our out same should so some still such than that the their them then there these they this those to too us use
    used using very was we were what when where which while who why will with would you your
    assert assertion const def describe equal expect expected false func function import let nil none null py pytest
    return self test tests true var
    """.split()  # noqa: SIM905 (as a list it would take a line for each word)
)

Address = tuple[str, str]  # a definition's path and name


@dataclass(frozen=True)
class Similarity:
    """A search over the project's code or, with `of_tests`, over its files of tests."""

    index: Index
    of_tests: bool = False
    with_vendored: bool = False

    def scores(self, text: str) -> dict[Address, float]:
        """Score each definition that shares a word with the text. Higher is more alike."""
        counts = Counter(words_of(text)).most_common(_MOST_WORDS)
        terms = [word for word, count in counts for _ in range(count.bit_length())]  # a repeated word counts for more
        query = f"SELECT path, name, -bm25({self._table}, {_WEIGHTS}) FROM {self._table} WHERE {self._table} MATCH ?"

        def search(db: sqlite3.Connection) -> list[tuple[str, str, float]]:
            self._refresh(db)
            return db.execute(query, [" OR ".join(f'"{term}"' for term in terms)]).fetchall()

        return {(path, name): score for path, name, score in (self.index.use(search) if terms else ())}

    @property
    def _table(self) -> str:
        return "test_words" if self.of_tests else "code_words"

    def _refresh(self, db: sqlite3.Connection) -> None:
        table, columns = self._table, "path UNINDEXED, name UNINDEXED, title, file, body"
        db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5({columns}, tokenize = porter)")
        db.execute(f"CREATE TABLE IF NOT EXISTS {table}_stamps (path TEXT PRIMARY KEY, stamp TEXT)")
        known = dict(db.execute(f"SELECT path, stamp FROM {table}_stamps"))
        files = (
            row for row in db.execute("SELECT path, stamp FROM files") if self.with_vendored or not is_vendored(row[0])
        )
        stamps = {path: stamp for path, stamp in files if is_test(path) == self.of_tests}
        stale = [path for path, stamp in stamps.items() if not stamp or known.get(path) != stamp]
        with db:
            if gone := sorted(known.keys() - stamps.keys() | known.keys() & stale):
                for name in (table, f"{table}_stamps"):
                    db.execute(f"DELETE FROM {name} WHERE path IN (SELECT value FROM json_each(?))", [json.dumps(gone)])
            for path in stale:
                query = "SELECT path, name, kind, first_line, last_line, '' FROM symbols WHERE path = ? ORDER BY rowid"
                symbols = [Symbol(*row) for row in db.execute(query, [path])]
                with suppress(SourceError):
                    rows = _documents(self.index.codebase.read(path), symbols)
                    db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?)", rows)
                db.execute(f"INSERT INTO {table}_stamps VALUES (?, ?)", [path, stamps[path]])


def is_vendored(path: str) -> bool:
    return bool(_VENDORED.search(path))


def words_of(text: str) -> list[str]:
    """List the words that say something, in lower case, with names such as `roundUp` and `round_up` taken apart."""
    return [word for word in _WORD.findall(_spaced(text).lower()) if word not in _EMPTY_WORDS]


def main_definitions(symbols: Sequence[Symbol]) -> Iterator[Symbol]:
    """Yield those of a file's symbols that stand for themselves: not what is inside a function, nor a short field."""
    end_of_function = 0
    for symbol in symbols:
        is_short_field = symbol.kind == "attribute" and symbol.first_line == symbol.last_line
        if symbol.first_line > end_of_function and symbol.kind != "overload" and not is_short_field:
            yield symbol
            end_of_function = symbol.last_line if symbol.is_function else end_of_function


def _documents(source: Source, symbols: Sequence[Symbol]) -> Iterator[tuple[str, ...]]:
    """Yield a row for each definition. That of a class ends where its first method begins."""
    definitions = list(main_definitions(symbols))
    for symbol, following in zip(definitions, [*definitions[1:], None], strict=False):
        last_line = min(symbol.last_line, following.first_line - 1) if following else symbol.last_line
        body = source.between(symbol.first_line, last_line)
        yield source.path, symbol.name, _spaced(symbol.name), _spaced(source.path.rpartition(".")[0]), _spaced(body)


def _spaced(text: str) -> str:
    return _BETWEEN_HUMPS.sub(" ", text)
