"""A project's source files, read on demand, and the one table of languages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from indexer.errors import SourceError
from indexer.languages import naming
from indexer.languages.base import Language, Traits
from indexer.source import Source, from_utf8, plain
from indexer.source.symbols import Symbol
from indexer.source.target import KINDS, Target

MAX_FILE_BYTES = 2_000_000


class Codebase:
    def __init__(self, root: Path, python: str, exclude: Sequence[str] = ()) -> None:
        # `python` is the project's interpreter, for syntax newer than ours.
        self.root, self.python, self.exclude = root, python, exclude
        self._languages: dict[object, Language] = {}
        # A list names one file's functions one after another.
        self._targets_of = lru_cache(maxsize=16)(self._find_targets)

    def language(self, path: str) -> Language:
        if not (load := LANGUAGES.get(PurePosixPath(path).suffix)):
            raise SourceError(f"{path} is not a supported kind of file. Supported: {', '.join(LANGUAGES)}")
        if load not in self._languages:
            self._languages[load] = load(self)
        return self._languages[load]

    def traits(self, path: str) -> Traits:
        return self.language(path).traits

    def language_or_none(self, path: str) -> Language | None:
        return self.language(path) if is_source(path) else None

    def read(self, path: str) -> Source:
        self.language(path)
        return self.read_any(path)

    def read_any(self, path: str) -> Source:
        """Read a source file, or any other text."""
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

    def targets(self, source: Source) -> dict[Target, Symbol]:
        """Map each target to its symbol, in the order of the text and each before those inside it."""
        return self._targets_of(source.path, source.text)

    def functions(self, source: Source) -> list[Target]:
        return [target for target in self.targets(source) if target.kind == "function"]

    def enclosing(self, source: Source, line: int) -> Target | None:
        """Return the innermost function that holds this line."""
        around = [function for function in self.functions(source) if line in function.lines]
        return around[-1] if around else None

    def signature(self, source: Source, target: Target) -> str:
        symbol = self.targets(source).get(target)
        return symbol.signature if symbol else ""

    def find_again(self, source: Source, target: Target) -> Target | None:
        """Find the target in a later version of its file, unless it has been changed. A new one must still be new."""
        if target.kind == "file":
            return target if source.text == target.text else None
        if target.is_new:
            return None if any(symbol.name == target.name for symbol in self.symbols(source)) else target
        return self._closest(
            source, target, lambda found: plain(self.as_stored(source, found, target).text) == plain(target.text)
        )

    @staticmethod
    def as_stored(source: Source, found: Target, stored: Target) -> Target:
        """Widen a target to its stored form, as earlier releases took in more of the comments above it."""
        first_line = found.lines.stop - len(stored.lines)
        if not 0 < first_line < found.first_line:
            return found
        wider = replace(found, first_line=first_line, text=source.between(first_line, found.lines[-1]))
        return wider if plain(wider.text) == plain(stored.text) else found

    def find_namesake(self, source: Source, target: Target) -> Target | None:
        """Return the target of this name and occurrence, whatever has become of its text."""
        wanted = target.name, target.occurrence
        return next((found for found in self.targets(source) if (found.name, found.occurrence) == wanted), None)

    def find_reformatted(self, source: Source, target: Target) -> Target | None:
        """Find the same target, even if a formatter has been over it."""
        form = self.language(source.path).form
        return self.find_again(source, target) or self._closest(
            source, target, lambda found: form(source, found, found.text) == form(source, found, target.text)
        )

    def _closest(self, source: Source, target: Target, is_same: Callable[[Target], bool]) -> Target | None:
        same = [found for found in self.targets(source) if found.name == target.name and is_same(found)]
        return min(same, key=lambda found: abs(found.occurrence - target.occurrence), default=None)

    def _find_targets(self, path: str, text: str) -> dict[Target, Symbol]:
        source = Source(path, text, "utf-8")
        targets, seen = {}, dict[str, int]()
        for symbol in self.symbols(source):
            occurrence = seen[symbol.name] = seen.get(symbol.name, -1) + 1
            if kind := KINDS.get(symbol.kind):
                own_text = source.between(symbol.first_line, symbol.last_line)
                targets[Target(path, symbol.name, kind, occurrence, symbol.first_line, own_text)] = symbol
        return targets


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix in LANGUAGES


def family_of(path: str) -> str:
    """Name the group of files that the same tools check, as with JavaScript and TypeScript. Empty for no source."""
    return naming.naming_of(path).family


# Each language is imported when a file first needs it.
def _python(codebase: Codebase) -> Language:
    from indexer.languages.python import Python

    return Python(codebase.root, codebase.python, codebase.read)


def _javascript(fence: str, codebase: Codebase) -> Language:
    from indexer.languages.javascript import JavaScript
    from indexer.languages.treesitter import TreeLanguage

    return TreeLanguage(JavaScript(codebase.root), codebase.read, fence)


def _go(codebase: Codebase) -> Language:
    from indexer.languages.go import Go
    from indexer.languages.treesitter import TreeLanguage

    return TreeLanguage(Go(codebase.root), codebase.read, "go")


LANGUAGES: dict[str, Callable[[Codebase], Language]] = {
    **dict.fromkeys(naming.PYTHON.suffixes, _python),
    **dict.fromkeys(naming.JAVASCRIPT.suffixes, partial(_javascript, "javascript")),
    **dict.fromkeys(naming.TYPESCRIPT_SUFFIXES, partial(_javascript, "typescript")),
    **dict.fromkeys(naming.GO.suffixes, _go),
}
