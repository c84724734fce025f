"""Where a project's CI, Makefile and the like run a linter. In any doubt, that is everywhere."""

import re
from pathlib import Path, PurePosixPath

from verifiers.toolchains.python.environment import Environment

_SUFFIXES = ("", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".sh", ".bash", ".mk")
_IN_PYTHON = ("noxfile.py", "tasks.py")
_MAY_CALL = {"ruff": r"ruff(?:@\S+)?\W+check|ruff-action", "flake8": r"flake8(?![\]<>=~-])"}
_COMMANDS = {"ruff": "ruff check", "flake8": "flake8"}
_LEAD = r"^[ \t@-]*(?:run: )?(?:(?:uv|poetry|pdm) run (?:--\S+ (?:\w+ )?)*|python3? -m )?"
_MOVES_OR_FOLDS = re.compile(r"working.directory|change_?dir|\b(cd|pushd) |: >")


def is_linted(env: Environment, linter: str, file: Path) -> bool:
    """Unless each call is a line of its own, with nothing after the command but other places."""
    workspace, places = env.workspace, list[Path]()
    if workspace.project != workspace.holdings.top:
        return True
    for path in map(PurePosixPath, workspace.paths):
        is_script = path.suffix in _SUFFIXES or path.name in _IN_PYTHON
        text = workspace.read(str(path), {}).decode(errors="replace") if is_script else ""
        if not (calls := re.findall(_MAY_CALL[linter], text, re.IGNORECASE)):
            continue
        plain = re.findall(rf"{_LEAD}{_COMMANDS[linter]} ([\w./][\w./ ]*)$", text, re.MULTILINE)
        is_at_the_top = len(path.parts) == 1 or path.parts[0] == ".github"
        if len(plain) < len(calls) or not is_at_the_top or _MOVES_OR_FOLDS.search(text):
            return True
        places += [workspace.project / word for words in plain for word in words.split()]
    return not places or any(file.is_relative_to(place) or not place.exists() for place in places)
