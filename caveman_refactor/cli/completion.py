"""What a shell offers for a target: folders and files, and after `::` the names in that file."""

import os
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from indexer.codebase import Codebase, is_source
from indexer.errors import SourceError

_FILE_BEFORE_COLONS = "_CAVEMAN_COMPLETED_FILE"


def rejoin_bash_words() -> None:
    """Undo how bash parts `path::name` into three words. Of the one at the cursor, it replaces only the name."""
    words = os.environ["COMP_WORDS"].splitlines()[: int(os.environ["COMP_CWORD"]) + 1]
    joined = list[str]()
    for before, word in pairwise(["", *words]):
        joined.append(joined.pop() + word if "::" in (before, word) else word)
    if len(words) <= int(os.environ["COMP_CWORD"]):
        joined.append("")
    path, separator, joined[-1] = joined[-1].rpartition("::")
    os.environ.update({"COMP_WORDS": "\n".join(joined), "COMP_CWORD": str(len(joined) - 1)})
    if separator:
        os.environ[_FILE_BEFORE_COLONS] = path


def complete_target(incomplete: str) -> list[str]:
    if path := os.environ.get(_FILE_BEFORE_COLONS):
        return _names_in(path)
    path, separator, _ = incomplete.partition(":")
    if separator or (is_source(path) and Path(path).is_file()):
        return [f"{path}::{name}" for name in _names_in(path)]
    folder, _, start = incomplete.rpartition("/")
    offers = []
    with suppress(OSError):
        for entry in sorted(Path(folder or ".").iterdir()):
            if entry.name.startswith(start) and not entry.name.startswith((".", "__pycache__", "node_modules")):
                name = incomplete.removesuffix(start) + entry.name
                offers += [f"{name}/"] if entry.is_dir() else [name] if is_source(name) else []
    # A shell puts a space after a single offer, so that one is carried on.
    return (complete_target(offers[0]) or offers) if len(offers) == 1 else offers


def _names_in(path: str) -> list[str]:
    codebase = Codebase(Path.cwd(), sys.executable)
    with suppress(SourceError):
        return list(dict.fromkeys(target.name for target in codebase.targets(codebase.read(path))))
    return []
