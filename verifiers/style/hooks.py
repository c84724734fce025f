"""The hooks of a project's pre-commit file, and the copies of their tools that pre-commit has installed."""

import os
import re
import shlex
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from typing import Any

from verifiers.folders import user_cache

_FILES = (".pre-commit-config.yaml", ".pre-commit-config.yml")
_WRAPPERS = {"uv", "uvx", "poetry", "pdm", "hatch", "pipenv", "run", "npx", "pnpm", "yarn", "exec", "python", "python3"}
_TAKES_A_PATH = re.compile(r"^(--.*exclude|--src|--skip|--project|--known.*|--settings.*|-[ps])$")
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

    def installed(self, program: str) -> Iterator[Path]:
        """A clone with further dependencies is listed under the repository's address, a colon and their names."""
        store = Path(os.environ.get("PRE_COMMIT_HOME") or user_cache().with_name("pre-commit"), "db.db")
        query = "SELECT path FROM repos WHERE ref = ?2 AND (repo = ?1 OR instr(repo, ?1 || ':') = 1) ORDER BY repo DESC"
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=ro", uri=True)) as db:
            for (clone,) in db.execute(query, (self.repository, self.revision)).fetchall():
                yield from sorted(Path(clone).glob(f"*_env-*/bin/{program}"))


def hooks_for(top: Path, file: Path) -> list[Hook]:
    """Those that would be given this file at a commit."""
    return _hooks(top, file, lambda settings, hook, path: _takes(settings, path) and _takes(hook, path))


def tools_kept_from(top: Path, file: Path) -> set[str]:
    """The names of the hooks that an `exclude` keeps from this file, unless a namesake takes it."""
    kept = _hooks(top, file, lambda settings, hook, path: _excludes(settings, path) or _excludes(hook, path))
    return {hook.name for hook in kept} - {hook.name for hook in hooks_for(top, file)}


def _hooks(top: Path, file: Path, is_wanted: Callable[[Any, Any, str], bool]) -> list[Hook]:
    """A pre-commit file that makes no sense has none."""
    config = next(filter(Path.is_file, (top / name for name in _FILES)), None)
    with suppress(AttributeError, KeyError, TypeError, ValueError, re.error):
        settings, path = _parsed(config.read_bytes()) if config else {}, file.relative_to(top).as_posix()
        pairs = [(repo, hook) for repo in settings.get("repos", ()) for hook in repo.get("hooks", ())]
        taken = ((repo, hook) for repo, hook in pairs if is_wanted(settings, hook, path))
        return [_hook(top, repo, hook) for repo, hook in taken if hook.get("stages") != ["manual"]]
    return []


@lru_cache(2)
def _parsed(data: bytes) -> Any:
    import yaml

    class AsText(yaml.SafeLoader):  # type: ignore[misc]
        """Revision 24.10 stays what it is. Only `<<` keeps its meaning, which is to merge."""

    AsText.yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}
    try:
        return yaml.load(data, AsText)
    except yaml.YAMLError as error:
        raise ValueError from error


def _takes(table: Any, path: str) -> bool:
    kinds = {"file", "text", *_KINDS.get(Path(path).suffix, ())}
    is_its_kind = kinds.issuperset(table.get("types", ())) and not kinds.isdisjoint(table.get("types_or") or kinds)
    return is_its_kind and bool(re.search(table.get("files", ""), path)) and not _excludes(table, path)


def _excludes(table: Any, path: str) -> bool:
    return bool(re.search(table.get("exclude", "^$"), path))


def _hook(top: Path, repo: Any, hook: Any) -> Hook:
    name, words = hook["id"], list(hook.get("args", ()))
    if repo["repo"] == "local":
        entry = dropwhile(lambda word: word in _WRAPPERS or word.startswith("-"), shlex.split(hook.get("entry", "")))
        program, *words = [*entry, *words] or [name]
        name = Path(program).name
        if name in ("ruff", "biome") and words:
            name = f"{name}-{words.pop(0)}"
    elif name == "ruff" and words[:1] == ["check"]:
        del words[0]
    # It may name the files too, which would have the tool go over all of them.
    names_code = [(top / word).is_dir() or word.endswith(".py") for word in words]
    triples = zip(["", *words], words, names_code, strict=False)
    arguments = [word for before, word, is_code in triples if not is_code or _TAKES_A_PATH.search(before)]
    return Hook(name, tuple(arguments), repo["repo"], repo.get("rev", ""))
