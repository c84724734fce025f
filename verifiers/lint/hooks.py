"""The hooks of a project's pre-commit or prek file, and the copies of their tools that pre-commit has installed."""

import os
import re
import shlex
import sqlite3
import tomllib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any

from verifiers.lint.calls import call_of
from verifiers.sandbox.folders import user_cache

_FILES = ("prek.toml", ".pre-commit-config.yaml", ".pre-commit-config.yml")
_STAGES_WITH_FILES = {"commit", "pre-commit", "push", "pre-push", "merge-commit", "pre-merge-commit"}
_KINDS = {  # as pre-commit calls them
    ".py": ["python"],
    **{suffix: ["javascript"] for suffix in (".js", ".mjs", ".cjs")},
    **{suffix: [suffix[1:]] for suffix in (".jsx", ".ts", ".tsx", ".go")},
}


@dataclass(frozen=True)
class Hook:
    name: str  # its id; for a local one, the tool that it runs, as in `ruff-format`
    arguments: tuple[str, ...]
    repository: str
    revision: str
    id: str
    states_files: bool  # or else only its repository knows which kinds of file it takes

    def installed(self, program: str) -> Iterator[Path]:
        """Find pre-commit's copies of a program. A clone with more dependencies is listed as `address:names`."""
        store = Path(os.environ.get("PRE_COMMIT_HOME") or user_cache().with_name("pre-commit"), "db.db")
        query = "SELECT path FROM repos WHERE ref = ?2 AND (repo = ?1 OR instr(repo, ?1 || ':') = 1) ORDER BY repo DESC"
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=ro", uri=True)) as db:
            for (clone,) in db.execute(query, (self.repository, self.revision)).fetchall():
                yield from sorted(Path(clone).glob(f"*_env-*/bin/{program}"))


def hooks_for(top: Path, file: Path) -> list[Hook]:
    """List the hooks that would be given this file at a commit."""
    return _hooks(top, file, lambda settings, hook, path: _takes(settings, path) and _takes(hook, path))


def tools_excluded_from(top: Path, file: Path) -> set[str]:
    """Name the hooks that an `exclude` keeps from this file, unless a namesake takes it."""
    kept = _hooks(top, file, lambda settings, hook, path: _excludes(settings, path) or _excludes(hook, path))
    return {hook.name for hook in kept} - {hook.name for hook in hooks_for(top, file)}


def _hooks(top: Path, file: Path, is_wanted: Callable[[Any, Any, str], bool]) -> list[Hook]:
    """List the wanted hooks. A pre-commit file that makes no sense has none."""
    if not (config := next(filter(Path.is_file, (top / name for name in _FILES)), None)):
        return []
    with suppress(AttributeError, KeyError, TypeError, ValueError, re.error):
        is_toml, path, hooks = config.suffix == ".toml", file.relative_to(top).as_posix(), []
        settings = tomllib.loads(config.read_text("utf-8-sig")) if is_toml else _parsed(config.read_bytes())
        for repo in settings.get("repos", ()):
            for hook in repo.get("hooks", ()):
                is_given_files = not _STAGES_WITH_FILES.isdisjoint(hook.get("stages") or _STAGES_WITH_FILES)
                if is_given_files and is_wanted(settings, hook, path):
                    hooks.append(_hook(repo, hook))
        return hooks
    return []


@lru_cache(2)
def _parsed(data: bytes) -> Any:
    import yaml

    class AsText(yaml.SafeLoader):  # type: ignore[misc]
        """A loader that reads every scalar as text, so that revision 24.10 survives. `<<` still merges."""

    AsText.yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}
    try:
        return yaml.load(data, AsText)
    except yaml.YAMLError as error:
        raise ValueError from error


def _takes(table: Any, path: str) -> bool:
    kinds = {"file", "text", *_KINDS.get(Path(path).suffix, ())}
    is_wanted_kind = kinds.issuperset(table.get("types", ())) and not kinds.isdisjoint(table.get("types_or") or kinds)
    is_wanted_kind &= kinds.isdisjoint(table.get("exclude_types", ()))
    return is_wanted_kind and _matches(table.get("files", ""), path) and not _excludes(table, path)


def _excludes(table: Any, path: str) -> bool:
    return _matches(table.get("exclude", "^$"), path)


def _matches(pattern: Any, path: str) -> bool:
    """Match a path against a regular expression or, for prek, a table of globs."""
    if isinstance(pattern, str):
        return bool(re.search(pattern, path))
    globs = [pattern["glob"]] if isinstance(pattern["glob"], str) else list(pattern["glob"])
    for glob in globs:
        if choice := re.search(r"\{([^{}]*)\}", glob):
            globs += [glob.replace(choice[0], word, 1) for word in choice[1].split(",")]
        elif fnmatchcase(path, glob) or fnmatchcase(path, glob.replace("**/", "")):
            return True
    return False


def _hook(repo: Any, hook: Any) -> Hook:
    name, arguments, is_local = hook["id"], [*map(str, hook.get("args", ()))], repo["repo"] == "local"
    states_files = is_local or any(key in hook for key in ("files", "types", "types_or"))
    if is_local and hook.get("language") not in ("pygrep", "fail") and (entry := shlex.split(hook.get("entry", ""))):
        call = call_of([*entry, *arguments])
        name, arguments = call.program, list(call.arguments)
        if name in ("ruff", "biome") and arguments:
            name = f"{name}-{arguments.pop(0)}"
    return Hook(name, tuple(arguments), repo["repo"], repo.get("rev", ""), hook["id"], states_files)
