"""What a shell offers for a target: folders and files, and after `::` the names in that file."""

import sys
from contextlib import suppress
from pathlib import Path

from indexer.codebase import Codebase, is_source
from indexer.errors import SourceError


def complete_target(incomplete: str) -> list[str]:
    path, separator, _ = incomplete.partition(":")
    if separator or (is_source(path) and Path(path).is_file()):
        codebase = Codebase(Path.cwd(), sys.executable)
        with suppress(SourceError):
            return list(dict.fromkeys(target.address for target in codebase.targets(codebase.read(path))))
        return []
    folder, _, start = incomplete.rpartition("/")
    offers = []
    with suppress(OSError):
        for entry in sorted(Path(folder or ".").iterdir()):
            if entry.name.startswith(start) and not entry.name.startswith((".", "__pycache__", "node_modules")):
                name = incomplete.removesuffix(start) + entry.name
                offers += [f"{name}/"] if entry.is_dir() else [name] if is_source(name) else []
    # A shell puts a space after a single offer, so that one is carried on.
    return (complete_target(offers[0]) or offers) if len(offers) == 1 else offers
