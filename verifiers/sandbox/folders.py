"""The user's own folders, and the one way to walk a folder."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs.unix import Unix  # on macOS too, where earlier releases followed the XDG rules


def user_cache() -> Path:
    return Unix("caveman").user_cache_path


def user_config() -> Path:
    return Unix("caveman").user_config_path


def make_folders(names: Iterable[str]) -> list[Path]:
    """Make those that are absolute paths, as a tool could not from inside the sandbox."""
    folders = [Path(name) for name in names if Path(name).is_absolute()]
    for folder in folders:
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
    return folders


class Walk:
    """The entries of `top` with their paths from it, and then those of each folder that the caller enters."""

    def __init__(self, top: Path) -> None:
        self._top, self._folders = top, [""]

    def __iter__(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        for folder in self._folders:
            try:
                entries = sorted(os.scandir(f"{self._top}/{folder}"), key=lambda entry: entry.name)
            except (PermissionError, FileNotFoundError, NotADirectoryError):
                continue
            for entry in entries:
                yield folder + entry.name, entry

    def enter(self, path: str) -> None:
        self._folders.append(f"{path}/")
