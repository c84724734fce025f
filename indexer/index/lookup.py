"""From what the user typed to the one target that it means."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from indexer.codebase import Codebase
from indexer.errors import SourceError, UnknownSyntax
from indexer.source import Source
from indexer.source.target import Target

_TARGET = re.compile(r"(?P<path>.+?)\s*(?:::\s*(?P<name>.+?)(?:\(\))?|:(?P<line>\d{1,9})(?::\d+)?:?)")


def find_target(codebase: Codebase, typed: str, cwd: Path, may_be_new: bool = False) -> tuple[Source, Target]:
    path = project_path(codebase.root, path_in(typed), cwd, may_be_new)
    codebase.language(path)
    source = codebase.read(path) if (codebase.root / path).exists() else Source(path, "", "utf-8")
    return source, target_in(codebase, source, typed, may_be_new)


def target_in(codebase: Codebase, source: Source, typed: str, may_be_new: bool = False) -> Target:
    match = _parts(typed)
    if match["name"]:
        name = match["name"].replace("::", ".")
        _refuse_unread(codebase, source, name)
        if may_be_new and not any(symbol.name == name for symbol in codebase.symbols(source)):
            return _new(codebase, source, name)
        return _by_name(codebase, source, name)
    line = int(match["line"])
    starting_here = [target for target in codebase.targets(source) if target.first_line == line]
    if found := codebase.enclosing(source, line) or next(iter(starting_here), None):
        return found
    raise SourceError(f"Line {line} of {source.path} is not inside a function.")


def _refuse_unread(codebase: Codebase, source: Source, name: str) -> None:
    """Raise if the name is no symbol, and may be defined by a statement that the parser passed over."""
    short_name = name.rpartition(".")[2]
    for lines in codebase.language(source.path).unread(source):
        is_named = short_name in re.findall(r"[\w$#]+", source.between(lines[0], lines[-1]))
        if is_named and not any(symbol.short_name == short_name for symbol in codebase.symbols(source)):
            raise UnknownSyntax(source.path, lines.start)


def path_in(target: str) -> str:
    return _parts(target)["path"]


def _parts(target: str) -> re.Match[str]:
    if match := _TARGET.fullmatch(target.strip()):
        return match
    raise SourceError(f"'{target}' names no function. Write path.py::function, path.py::Class.method or path.py:LINE.")


def project_path(root: Path, typed: str, cwd: Path, may_be_new: bool = False) -> str:
    """Return the real file behind a typed path, counted from the root. Links are followed, so they stay links."""
    path = Path(typed.replace("\\", "/")).expanduser()
    file = next((base / path for base in (cwd, root) if (base / path).is_file()), None)
    if file is None and may_be_new and not (cwd / path).exists():
        file = cwd / path
    if file is None:
        near = get_close_matches(path.name, [other.name for other in (cwd / path).parent.glob("*.*")], 1)
        hint = f"Did you mean {path.with_name(near[0])}?" if near else f"Paths count from {cwd}."
        raise SourceError(f"There is no file {typed}. {hint}")
    if not file.resolve().is_relative_to(root):
        raise SourceError(f"{typed} is outside the project at {root}. Run this from the file's own project.")
    return file.resolve().relative_to(root).as_posix()


def _by_name(codebase: Codebase, source: Source, name: str) -> Target:
    """Find the one target of this name. A function wins over a namesake of another kind, as in `f = cache(f)`."""
    targets = list(codebase.targets(source))
    exact = [target for target in targets if target.name == name]
    partial = [target for target in targets if target.name.endswith(f".{name}")]
    functions = [[target for target in group if target.kind == "function"] for group in (exact, partial)]
    matches = functions[0] or functions[1] or exact or partial
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = "".join(f"\n  {label(match, matches)}" for match in matches)
        raise SourceError(f"'{name}' is ambiguous in {source.path}. Choose one:{choices}")
    if methods := [target.name for target in targets if target.name.startswith(f"{name}.")]:
        raise SourceError(f"'{name}' is no function. Name one of its methods: {', '.join(methods[:12])}")
    spellings = {t.short_name: t.name for t in targets} | {t.name: t.name for t in targets}
    near = dict.fromkeys(spellings[spelling] for spelling in get_close_matches(name, spellings))
    hint = f"Did you mean {' or '.join(near)}?" if near else f"`caveman index {source.path}` lists them."
    raise SourceError(f"{source.path} has no function '{name}'. {hint}")


def _new(codebase: Codebase, source: Source, name: str) -> Target:
    target = Target.new(source.path, name)
    if not target.short_name.lstrip("#").replace("$", "_").isidentifier():
        raise SourceError(f"'{target.short_name}' cannot be the name of a definition.")
    classes = [found.name for found in codebase.targets(source) if found.kind == "class"]
    if target.owner and target.owner not in classes:
        raise SourceError(f"{source.path} has no class '{target.owner}' to add {target.short_name} to.")
    return target


def label(target: Target, neighbours: Iterable[Target]) -> str:
    """Return what to type for this target and none of its neighbours."""
    if sum(other.name == target.name for other in neighbours) > 1:
        return f"{target.path}:{target.first_line}"
    return target.address
