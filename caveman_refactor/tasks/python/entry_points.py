"""The entry points of a package, such as "shop.cli:main" in its pyproject.toml."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from caveman_refactor.tasks.python.uses import Uses
from indexer.source import Source

_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini", ".flake8")
Address = tuple[str, str]  # a dotted module, and a qualified name in it


def pattern_of(address: Address) -> re.Pattern[str]:
    module, name = map(re.escape, address)
    separator = r"\s*:\s*|\." if "." in address[0] else r"\s*:\s*"  # "app.log" may as well be a file
    return re.compile(rf"(?<![\w./]){module}({separator}){name}(?!\w)")


def packaging_files(uses: Uses) -> list[str]:
    return [path for path in uses.own_texts if PurePosixPath(path).name in _PACKAGING]


def entry_points_following(
    uses: Uses, files: Sequence[tuple[Source, str]], old: Address, new: Address
) -> list[tuple[Source, str]]:
    """Add to the rewritten `files` each file of packaging that names the old address."""
    by_path = {before.path: (before, text) for before, text in files}
    for path in packaging_files(uses):
        before, text = by_path.get(path) or (source := uses.read(path), source.text)
        if (followed := pattern_of(old).sub(lambda found: new[0] + found[1] + new[1], text)) != text:
            by_path[path] = before, followed
    return list(by_path.values())
