"""A project's source files, read on demand, and the one table of languages."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from indexer.model import Function, Language, SourceError, Symbol
from indexer.source import Source, plain

MAX_FILE_BYTES = 2_000_000


@dataclass(frozen=True)
class Codebase:
    root: Path
    python: str  # the project's interpreter, for syntax newer than ours
    exclude: tuple[str, ...] = ()

    def language(self, path: str) -> Language:
        if not (load := LANGUAGES.get(PurePosixPath(path).suffix)):
            raise SourceError(f"{path} is not a supported kind of file. Supported: {', '.join(LANGUAGES)}")
        if load not in self._loaded:
            self._loaded[load] = load(self)
        return self._loaded[load]

    @cached_property
    def _loaded(self) -> dict[object, Language]:
        return {}

    def read(self, path: str) -> Source:
        self.language(path)
        return self.read_any(path)

    def read_any(self, path: str) -> Source:
        """A source file, or any other text."""
        file = self.root / path
        try:
            if (size := file.stat().st_size) > MAX_FILE_BYTES:
                raise SourceError(f"{path} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}. Split it.")
            return self.decode(path, file.read_bytes())
        except OSError as error:
            raise SourceError(f"Cannot read {path}: {error.strerror}.") from error

    def decode(self, path: str, data: bytes) -> Source:
        return self.language(path).decode(path, data) if is_source(path) else from_utf8(path, data)

    def symbols(self, source: Source) -> tuple[Symbol, ...]:
        return self.language(source.path).outline(source).symbols

    def functions(self, source: Source) -> Iterator[tuple[Symbol, Function]]:
        seen: dict[str, int] = {}
        for symbol in self.symbols(source):
            occurrence = seen[symbol.name] = seen.get(symbol.name, -1) + 1
            if symbol.is_function:
                text = source.between(symbol.first_line, symbol.last_line)
                yield symbol, Function(source.path, symbol.name, occurrence, symbol.first_line, text)

    def find_again(self, source: Source, function: Function) -> Function | None:
        """The same function in a later version of its file, unless it has been changed or removed."""
        if not function.name:
            return function if source.text == function.text else None
        same = [
            found
            for _, found in self.functions(source)
            if found.name == function.name and plain(found.text) == plain(function.text)
        ]
        return min(same, key=lambda found: abs(found.occurrence - function.occurrence), default=None)

    def signature(self, source: Source, function: Function) -> str:
        return next((symbol.signature for symbol, found in self.functions(source) if found == function), "")

    def enclosing(self, source: Source, line: int) -> Function | None:
        """The innermost function that holds this line."""
        around = [found for at, found in self.functions(source) if at.first_line <= line <= at.last_line]
        return around[-1] if around else None


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix in LANGUAGES


def from_utf8(path: str, data: bytes) -> Source:
    encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
    try:
        return Source(path, data.decode(encoding), encoding)
    except UnicodeError as error:
        raise SourceError(f"{path} is not UTF-8 ({error}). Save it as UTF-8.") from error


# Each language is imported when a file first needs it.
def _python(codebase: Codebase) -> Language:
    from indexer.languages.python import Python

    return Python(codebase.root, codebase.python, codebase.read)


def _script(fence: str, codebase: Codebase) -> Language:
    from indexer.languages.javascript import Script
    from indexer.languages.treesitter import TreeLanguage

    return TreeLanguage(Script(codebase.root), codebase.read, fence)


def _go(codebase: Codebase) -> Language:
    from indexer.languages.go import Go
    from indexer.languages.treesitter import TreeLanguage

    return TreeLanguage(Go(codebase.root), codebase.read, "go")


LANGUAGES: dict[str, Callable[[Codebase], Language]] = {
    ".py": _python,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), partial(_script, "javascript")),
    **dict.fromkeys((".ts", ".tsx", ".mts", ".cts"), partial(_script, "typescript")),
    ".go": _go,
}
