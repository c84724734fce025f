"""Read the two forms of coverage: Istanbul's from jest and vitest, and V8's own from node."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from verifiers.report import Place
from verifiers.toolchains.statements import CoverageReport, CoveredRange, line_starts


def istanbul(folder: Path, root: Path, files: Mapping[str, bytes]) -> Iterator[CoverageReport]:
    for report in _loaded(folder, "coverage/coverage-final.json"):
        for path, data in files.items():
            if found := report.get(str(root / path)):
                text = _Units(data)
                parts = [(place["loc"], found["f"][key]) for key, place in found["fnMap"].items()]
                parts += [(place, found["s"][key]) for key, place in found["statementMap"].items()]
                for key, branch in found["branchMap"].items():
                    is_expression = branch["type"] in ("cond-expr", "binary-expr")
                    parts += zip(branch["locations"], found["b"][key], strict=True) if is_expression else ()
                yield {path: [CoveredRange(text.at(p["start"]), text.at(p["end"]), count > 0) for p, count in parts]}


def v8(
    folder: Path, root: Path, files: Mapping[str, bytes], is_of_any_runner: bool = False
) -> Iterator[CoverageReport]:
    """Read V8's coverage. A file that a loader has rewritten is left out: its offsets count in other text."""
    paths = {(root / path).as_uri(): path for path in files}
    for report in _loaded(folder, "coverage/coverage-*.json"):
        for script in report.get("result", ()):
            if (path := paths.get(script["url"])) and script["url"] not in report.get("source-map-cache", ()):
                text = _Units(files[path])
                parts = [part for function in script["functions"] for part in function["ranges"]]
                if is_of_any_runner and max((part["endOffset"] for part in parts), default=0) != text.length:
                    continue  # jest and nyc leave no source map to tell by
                yield {
                    path: [CoveredRange(text[p["startOffset"]], text[p["endOffset"]], p["count"] > 0) for p in parts]
                }


def functions_called(folder: Path, root: Path) -> Iterator[Place]:
    """Yield a line of each of the project's functions that ran, by either form of coverage."""
    for report in _loaded(folder, "coverage/coverage-final.json"):
        for path, found in report.items():
            for key, function in found["fnMap"].items():
                if found["f"][key]:
                    yield Place(os.path.relpath(path, root), function["loc"]["start"]["line"])
    for report in _loaded(folder, "coverage/coverage-*.json"):
        for script in report.get("result", ()):
            file = Path(unquote(script["url"].removeprefix("file://")))
            if file.is_relative_to(root) and file.is_file() and "node_modules" not in file.parts:
                text = _Units(file.read_bytes())
                wholes = (function["ranges"][0] for function in script["functions"][1:])  # the first is the file
                for start in (text[whole["startOffset"]] for whole in wholes if whole["count"]):
                    yield Place(str(file.relative_to(root)), text.data.count(b"\n", 0, start) + 1)


def _loaded(folder: Path, pattern: str) -> Iterator[dict[str, Any]]:
    for file in folder.glob(pattern):
        with suppress(ValueError):  # its process was killed
            yield json.loads(file.read_bytes())


@dataclass
class _Units:
    """A converter from JavaScript's UTF-16 units to the bytes in which markers count."""

    data: bytes

    def __getitem__(self, unit: int) -> int:
        return _bytes_in(self.data, unit)

    def at(self, place: Mapping[str, Any]) -> int:
        line = min(place["line"], len(self._starts) - 1)
        start, end = self._starts[line - 1 : line + 1]
        return end if place["column"] is None else start + _bytes_in(self.data[start:end], place["column"])

    @property
    def length(self) -> int:
        return len(self.data.decode(errors="replace").encode("utf-16-le")) // 2

    @cached_property
    def _starts(self) -> list[int]:
        return line_starts(self.data)


def _bytes_in(data: bytes, units: int) -> int:
    if data.isascii():
        return units
    return len(data.decode().encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore").encode())
