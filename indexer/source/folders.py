"""Walk a tree of folders."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


def walk(
    root: Path,
    enters: Callable[[str, str], bool],
    on_error: Callable[[str, OSError], None] = lambda folder, error: None,
    folder: str = "",
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each file and link in order, with its path from the root. Links and environments are not entered.

    `enters` is asked about each folder, by its name and its path. A folder's path ends in a slash.
    """
    try:
        entries = {entry.name: entry for entry in os.scandir(f"{root}/{folder}")}
    except OSError as error:
        on_error(folder, error)
        return
    if folder and not ENVIRONMENT_MARKS.isdisjoint(entries):
        return
    for name in sorted(entries):
        path = folder + name
        if not entries[name].is_dir(follow_symlinks=False):
            yield path, entries[name]
        elif enters(name, f"{path}/"):
            yield from walk(root, enters, on_error, f"{path}/")
