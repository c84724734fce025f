"""Find the project's Python, wherever its environment manager has put it."""

import os
import re
import shutil
import sys
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import UsageError

_SECONDS = 30
_USUAL_FOLDERS = (".venv", "venv", "env", ".pixi/envs/test", ".pixi/envs/dev", ".pixi/envs/default")
_LOWER_BOUND = re.compile(
    r"""(?m)(?:requires-python|python_requires|^python) *= *["']?(?:[^"'\n]*,)? *(?:>=|~=|==|\^|~) *(3\.\d+)"""
)


def interpreter_of(root: Path, cwd: Path, settings: Settings) -> str:
    """Find the project's Python. Links are not resolved: a virtual environment is known by its link."""
    if settings.python:
        chosen = os.path.expanduser(settings.python)  # noqa: PTH111 (a Path would drop the ./ of ./py.sh)
        places = [chosen] if os.sep not in chosen else [str(base / chosen) for base in (cwd, root)]
        if found := next(filter(None, map(shutil.which, places)), None):
            return _behind_shim(found, root)
        raise UsageError(f"{settings.origins['python']} names {chosen}, which is not a program.")
    return _behind_shim(next(filter(None, map(shutil.which, _candidates(root))), sys.executable), root)


def _behind_shim(python: str, root: Path) -> str:
    """Return the interpreter that it starts in the project, if it starts another elsewhere, as pyenv's shims do."""
    if python == sys.executable or (Path(python).parent.parent / "pyvenv.cfg").exists():
        return python
    question = python, "-I", "-S", "-c", "import sys; print(sys.executable)"
    inside, outside = _asked(root, *question)[-1:], _asked(Path(root.anchor), *question)[-1:]
    return inside[0] if inside and inside != outside and shutil.which(inside[0]) else python


def interpreter_beside(root: Path, paths: Collection[str]) -> str | None:
    """Find the Python of an inner project that holds all these files, as `backend/` may have its own."""
    if os.environ.get("VIRTUAL_ENV") or not paths:
        return None
    for folder in Path(min(paths)).parents[:-1]:
        if all(Path(path).is_relative_to(folder) for path in paths):
            for name in _USUAL_FOLDERS:
                if python := shutil.which(f"{root / folder / name}/bin/python"):
                    return python
    return None


def oldest_version(root: Path, python: str) -> str:
    """Return the oldest Python that new code has to run on, such as 3.9. Empty if it cannot be told."""
    declared = _text(root / "pyproject.toml") + _text(root / "setup.cfg") + _text(root / "setup.py")
    if promised := _LOWER_BOUND.search(declared):
        return promised[1]
    if python == sys.executable:
        return "{}.{}".format(*sys.version_info)
    recorded = re.search(r"(?m)^version(?:_info)? *= *(3\.\d+)", _text(Path(python).parent.parent / "pyvenv.cfg"))
    found = recorded or re.search(r"Python (3\.\d+)", " ".join(_asked(root, python, "--version")))
    return found[1] if found else ""


def _candidates(root: Path) -> Iterator[str]:
    """Yield interpreters, the likeliest first. Those that take a moment to ask for come only if needed."""
    for folder in _environments(root):
        if folder:
            yield f"{folder}/bin/python"
    yield from ("python3", "python")


def _environments(root: Path) -> Iterator[Path | str | None]:
    yield os.environ.get("VIRTUAL_ENV")
    for folder in (root, *_workspaces_above(root)):
        yield from (folder / name for name in (os.environ.get("UV_PROJECT_ENVIRONMENT"), *_USUAL_FOLDERS) if name)
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":  # which is active in every shell, and so says nothing
        yield os.environ.get("CONDA_PREFIX")
    if chosen_by_pdm := _text(root / ".pdm-python").strip():
        yield Path(chosen_by_pdm).parent.parent
    tools = _tools(root)
    if "poetry" in tools or (root / "poetry.lock").exists():
        yield from _asked(root, "poetry", "env", "info", "--path")
    if "hatch" in tools or (root / "hatch.toml").exists() or "hatchling" in _text(root / "pyproject.toml"):
        for name in ("test", "hatch-test", "default"):
            yield from _asked(root, "hatch", "env", "find", name)
    yield from _named_for_conda(root)


def _workspaces_above(root: Path) -> Iterator[Path]:
    for folder in root.parents:
        if "workspace" in _tools(folder).get("uv", {}):
            yield folder


def _named_for_conda(root: Path) -> Iterator[str]:
    """Find the environment that environment.yml names, in the list that conda and mamba share."""
    declared = _text(root / "environment.yml") + _text(root / "environment.yaml")
    names = re.findall(r"(?m)^name:\s*['\"]?([\w.-]+)", declared)
    listed = _text(Path.home() / ".conda/environments.txt").splitlines() if names else []
    yield from (folder for folder in listed if Path(folder).name == names[0])


def _asked(root: Path, *argv: str) -> list[str]:
    import subprocess

    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
        return os.fsdecode(done.stdout).splitlines()
    return []


def _tools(folder: Path) -> dict[str, Any]:
    with suppress(ValueError):
        return dict(tomllib.loads(_text(folder / "pyproject.toml")).get("tool", {}))
    return {}


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text("utf-8-sig", "replace")
    return ""
