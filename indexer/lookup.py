"""From what the user typed to the one function that it means."""

import re
from difflib import get_close_matches
from pathlib import Path

from indexer.codebase import Codebase
from indexer.model import Function, SourceError
from indexer.source import Source

_TARGET = re.compile(r"(?P<path>.+?)\s*(?:::\s*(?P<name>.+?)(?:\(\))?|:(?P<line>\d{1,9})(?::\d+)?:?)")


def find_target(codebase: Codebase, target: str, cwd: Path) -> tuple[Source, Function]:
    match = _parts(target)
    source = codebase.read(project_path(codebase.root, match["path"], cwd))
    if match["name"]:
        return source, _by_name(codebase, source, match["name"].replace("::", "."))
    if function := codebase.enclosing(source, int(match["line"])):
        return source, function
    raise SourceError(f"Line {match['line']} of {source.path} is not inside a function.")


def path_in(target: str) -> str:
    return _parts(target)["path"]


def _parts(target: str) -> re.Match[str]:
    if match := _TARGET.fullmatch(target.strip()):
        return match
    raise SourceError(f"'{target}' names no function. Write path.py::function, path.py::Class.method or path.py:LINE.")


def project_path(root: Path, typed: str, cwd: Path) -> str:
    """The real file behind a typed path, counted from the root. Links are followed, so they stay links."""
    path = Path(typed.replace("\\", "/")).expanduser()
    file = next((base / path for base in (cwd, root) if (base / path).is_file()), None)
    if file is None:
        near = get_close_matches(path.name, [other.name for other in (cwd / path).parent.glob("*.*")], 1)
        hint = f"Did you mean {path.with_name(near[0])}?" if near else f"Paths count from {cwd}."
        raise SourceError(f"There is no file {typed}. {hint}")
    if not file.resolve().is_relative_to(root):
        raise SourceError(f"{typed} is outside the project at {root}. Run this from the file's own project.")
    return file.resolve().relative_to(root).as_posix()


def _by_name(codebase: Codebase, source: Source, name: str) -> Function:
    functions = [function for _, function in codebase.functions(source)]
    matches = [function for function in functions if function.name == name] or [
        function for function in functions if function.name.endswith(f".{name}")
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = "".join(f"\n  {label(match, matches)}" for match in matches)
        raise SourceError(f"'{name}' is ambiguous in {source.path}. Choose one:{choices}")
    if methods := [function.name for function in functions if function.name.startswith(f"{name}.")]:
        raise SourceError(f"'{name}' is a class. Name one of its methods: {', '.join(methods[:12])}")
    spellings = {f.short_name: f.name for f in functions} | {f.name: f.name for f in functions}
    near = dict.fromkeys(spellings[spelling] for spelling in get_close_matches(name, spellings))
    hint = f"Did you mean {' or '.join(near)}?" if near else f"`caveman index {source.path}` lists them."
    raise SourceError(f"{source.path} has no function '{name}'. {hint}")


def label(function: Function, neighbours: list[Function]) -> str:
    """A target that means this function and none of its neighbours."""
    if sum(other.name == function.name for other in neighbours) > 1:
        return f"{function.path}:{function.first_line}"
    return f"{function.path}::{function.name}"
