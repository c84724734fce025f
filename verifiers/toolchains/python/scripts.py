"""What a project's CI, Makefile and the like say about how its tools are run."""

import re
from functools import lru_cache
from pathlib import Path

from verifiers.toolchains.python.environment import Environment

_NAMES = ("tox.ini", "tox.toml", "noxfile.py", "Makefile", "justfile", "pyproject.toml", "setup.cfg", ".gitlab-ci.yml")
_CALLS = {"ruff": r"\bruff(?: check|-action)\b(.*)", "flake8": r"\bflake8(?!\S)(.*)"}


@lru_cache(maxsize=1)
def scripts_of(env: Environment) -> str:
    paths = (path for path in env.workspace.paths if path in _NAMES or path.startswith(".github/workflows/"))
    return "\n".join(env.workspace.read(path, {}).decode(errors="replace") for path in paths)


def is_linted(env: Environment, linter: str, file: Path) -> bool:
    """Unless the scripts run the linter, and each time plainly on other places."""
    calls = [_places(env, arguments.split()) for arguments in re.findall(_CALLS[linter], scripts_of(env))]
    return not calls or any(file.is_relative_to(place) for places in calls for place in places)


def _places(env: Environment, words: list[str]) -> list[Path]:
    """A variable, or a word that may be an option's value, leaves it open: then it is the whole project."""
    project = env.workspace.project
    places = [project / word for word in words if not word.startswith("-")]
    is_open = any(word.startswith("-") and "=" not in word for word in words[:-1])
    return places if places and not is_open and all(map(Path.exists, places)) else [project]
