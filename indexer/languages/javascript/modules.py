"""From an import's specifier to a file: relative paths, index files, and tsconfig's `paths` and `baseUrl`."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import json5

_SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts")
_CONFIGS = ("tsconfig.json", "jsconfig.json")
_LONGEST_EXTENDS = 8


def find_module(root: Path, importer: str, specifier: str) -> list[str]:
    folder = posixpath.dirname(importer)
    bases = [posixpath.join(folder, specifier)] if specifier.startswith(".") else _aliased(root, importer, specifier)
    for base in map(posixpath.normpath, bases):
        stem = re.sub(r"\.[mc]?jsx?$", "", base)  # TypeScript names a file by what it compiles to
        for path in (base, *(f"{start}{suffix}" for start in (stem, f"{base}/index") for suffix in _SUFFIXES)):
            if path.endswith(_SUFFIXES) and not path.startswith(("../", "/")) and (root / path).is_file():
                return [posixpath.normpath(path)]
    return []


def _aliased(root: Path, importer: str, specifier: str) -> Iterator[str]:
    places = (str(folder / name) for folder in PurePosixPath(importer).parents for name in _CONFIGS)
    configs = list(_configs(root, next((place for place in places if (root / place).is_file()), "")))
    bases = (posixpath.join(folder, options["baseUrl"]) for folder, options in configs if "baseUrl" in options)
    base = next(bases, None)
    for folder, options in configs:
        for pattern, targets in sorted(options.get("paths", {}).items(), key=lambda item: -len(item[0])):
            if match := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), specifier):
                yield from (posixpath.join(base or folder, t.replace("*", "".join(match.groups()))) for t in targets)
    if base:
        yield posixpath.join(base, specifier)


def _configs(root: Path, path: str, depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each file's folder and compiler options: its own, then those that it extends or refers to."""
    file = next((f for f in (root / path, root / f"{path}.json") if path and f.is_file()), None)
    if not file or depth > _LONGEST_EXTENDS:
        return
    try:
        config = dict(_parse_config(file.read_text("utf-8-sig")))
    except (ValueError, TypeError):
        return  # tsc will say what is wrong with it
    folder, extended = posixpath.dirname(path), config.get("extends", [])
    yield folder, config.get("compilerOptions", {})
    referred = [reference.get("path", "") for reference in config.get("references", [])]
    for other in [*([extended] if isinstance(extended, str) else extended[::-1]), *referred]:
        yield from _configs(root, posixpath.normpath(posixpath.join(folder, other)), depth + 1)


@lru_cache(maxsize=64)
def _parse_config(text: str) -> Any:
    # Remembered, as it is asked for with every import, and json5 is slow.
    return json5.loads(text)
