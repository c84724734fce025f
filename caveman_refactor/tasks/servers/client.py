"""A language server, and the files as it has been told them. Edits go to it and to memory, never to the disk."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from caveman_refactor.edit.session import Session
from indexer.errors import Refused
from indexer.languages.treesitter import TreeLanguage
from indexer.source import Source, split_lines

_LANGUAGES = {".go": "go", ".tsx": "typescriptreact", ".jsx": "javascriptreact"}


@dataclass(frozen=True, order=True)
class Position:
    path: str
    line: int
    column: int  # in characters

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True, order=True)
class TextEdit:
    start: Position
    end: Position
    text: str


class Server:
    def __init__(
        self, session: Session, request: Callable[[str, object], Any], notify: Callable[[str, object], None]
    ) -> None:
        self.session, self.can_move = session, False
        self._request, self._notify = request, notify
        self._originals, self._latest, self._version = dict[str, Source](), dict[str, Source](), 0

    def language(self, path: str) -> TreeLanguage:
        language = self.session.codebase.language(path)
        assert isinstance(language, TreeLanguage)
        return language

    def source(self, path: str) -> Source:
        """Return a file as it now is, which opens it in the server."""
        if path not in self._latest:
            source = self._originals[path] = self._latest[path] = self.session.destination.read(path)
            suffix = Path(path).suffix
            language = _LANGUAGES.get(suffix) or ("typescript" if suffix.endswith("ts") else "javascript")
            document = {"uri": self._uri(path), "languageId": language, "version": 0, "text": source.text}
            self._notify("textDocument/didOpen", {"textDocument": document})
        return self._latest[path]

    def put(self, source: Source) -> None:
        self.source(source.path)
        self._latest[source.path], self._version = source, self._version + 1
        document = {"uri": self._uri(source.path), "version": self._version}
        self._notify("textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": source.text}]})

    def apply(self, edits: Iterable[TextEdit]) -> None:
        by_file = defaultdict[str, list[TextEdit]](list)
        for edit in dict.fromkeys(edits):
            by_file[edit.start.path].append(edit)
        for path, own in by_file.items():
            source = self.source(path)
            text = source.text
            for edit in sorted(own, key=lambda edit: edit.start)[::-1]:  # two at one place keep their order
                start, end = (len(source.between(1, at.line - 1)) + at.column for at in (edit.start, edit.end))
                text = text[:start] + re.sub(r"\r?\n", source.newline, edit.text) + text[end:]
            self.put(replace(source, text=text))

    @property
    def opened(self) -> list[str]:
        return list(self._latest)

    @property
    def changed(self) -> list[tuple[Source, str]]:
        """Each file that has changed, with its new text."""
        pairs = ((before, self._latest[path].text) for path, before in self._originals.items())
        return [(before, text) for before, text in pairs if text != before.text]

    def references(self, at: Position) -> list[Position]:
        return self._places("textDocument/references", at, context={"includeDeclaration": True})

    def definitions(self, at: Position) -> list[Position]:
        return self._places("textDocument/definition", at)

    def implementations(self, at: Position) -> list[Position]:
        return self._places("textDocument/implementation", at)

    def rename(self, at: Position, name: str) -> list[TextEdit]:
        return self._edits(self._request("textDocument/rename", self._about(at) | {"newName": name}))

    def move(self, first: Position, last: Position, destination: str) -> list[TextEdit]:
        """Move the statements between two positions. This request is our own, and only `can_move` offers it."""
        self.source(destination)
        rest = {"end": self._about(last)["position"], "destination": self._uri(destination)}
        return self._edits(self._request("caveman/move", self._about(first) | rest))

    def organize_imports(self, path: str) -> list[TextEdit]:
        about = self._about(Position(path, 1, 0))
        span = {"start": about["position"], "end": about["position"]}
        context = {"diagnostics": [], "only": ["source.organizeImports"]}
        asked = {"textDocument": about["textDocument"], "range": span, "context": context}
        return [
            edit
            for action in self._request("textDocument/codeAction", asked) or ()
            for edit in self._edits(action.get("edit"))
        ]

    def _places(self, method: str, at: Position, **rest: object) -> list[Position]:
        found = self._request(method, self._about(at) | rest) or []
        places = found if isinstance(found, list) else [found]
        return sorted({self._position(place["uri"], place["range"]["start"]) for place in places})

    def _edits(self, answer: Mapping[str, Any] | None) -> list[TextEdit]:
        by_uri: dict[str, Sequence[Any]] = dict((answer or {}).get("changes") or {})
        for change in (answer or {}).get("documentChanges") or ():
            if "edits" not in change:
                raise Refused("That would rename or create a file, which is not done here.")
            by_uri[change["textDocument"]["uri"]] = change["edits"]
        edits = []
        for uri, changes in by_uri.items():
            for change in changes:
                start, end = (self._position(uri, change["range"][side]) for side in ("start", "end"))
                if not self.is_own(start.path):
                    raise Refused(f"That would change {start.path}, which is not among the project's own source.")
                edits.append(TextEdit(start, end, change["newText"]))
        return edits

    def is_own(self, path: str) -> bool:
        return path in self._latest or path in self.session.command.index.paths()

    def _about(self, at: Position) -> dict[str, Any]:
        before = self.source(at.path).between(at.line, at.line)[: at.column]
        position = {"line": at.line - 1, "character": len(before.encode("utf-16-le")) // 2}
        return {"textDocument": {"uri": self._uri(at.path)}, "position": position}

    def _position(self, uri: str, position: Mapping[str, int]) -> Position:
        path = os.path.relpath(unquote(urlparse(uri).path), self.session.codebase.root)
        line, units = position["line"] + 1, position["character"]
        if not self.is_own(path):
            return Position(path, line, units)
        text = "".join(split_lines(self.source(path).text)[line - 1 : line])
        return Position(path, line, len(text.encode("utf-16-le")[: units * 2].decode("utf-16-le", "ignore")))

    def _uri(self, path: str) -> str:
        return (self.session.codebase.root / path).as_uri()
