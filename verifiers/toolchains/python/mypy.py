"""mypy: the project's own if it has one, since that comes with its plugins, and otherwise ours."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from verifiers.errors import Unavailable
from verifiers.lint.configs import nearest_with, table_in
from verifiers.lint.hooks import hooks_for
from verifiers.sandbox.runner import cause_in
from verifiers.toolchains.python.environment import Environment

_FLAGS = (
    *("--check-untyped-defs", "--follow-imports=silent", "--namespace-packages", "--explicit-package-bases"),
    *("--no-pretty", "--no-color-output", "--no-error-summary", "--hide-error-context", "--show-error-codes"),
    *("--hide-column-numbers", "--hide-error-end", "--show-absolute-path", "--no-install-types", "--interactive"),
)
# Without settings of its own, a project has not asked for annotations on locals, or for stubs.
_LENIENT = ("--config-file=", "--disable-error-code=var-annotated", "--disable-error-code=import-untyped")
_CONFIGS = {"mypy.ini": "mypy", ".mypy.ini": "mypy", "pyproject.toml": "tool.mypy", "setup.cfg": "mypy"}
_STRICTNESS = re.compile(r"--(strict|strict-equality|(dis)?allow-[\w-]+|warn-[\w-]+|ignore-missing-imports)")
_FIRST_WITH_JSON, _OLDEST_TARGET = (1, 11), (3, 10)
# Older versions write only this, and newer ones still do for some errors that stop them.
_PLAIN_ERROR = re.compile(r"(.+?):(?:(\d+):)?(?:\d+:)* error: (.*)")
_NOT_FOUND = re.compile(r'module named "(\w+)[\w.]*"  \[import-not-found\]')
_SECONDS = 900


@dataclass(frozen=True)
class Mypy:
    env: Environment
    project: Path  # these two are in the copy
    config: Path | None
    hook_options: tuple[str, ...] | None

    name = "mypy"

    @classmethod
    def of(cls, env: Environment, path: str) -> "Mypy":
        workspace, project = env.workspace, env.project_of(path)
        hooks = hooks_for(workspace.copy_plan.top, workspace.project / path)
        options = next((tuple(filter(_STRICTNESS.fullmatch, h.arguments)) for h in hooks if h.name == "mypy"), None)
        return cls(env, project, nearest_with(project / "_", workspace.top, _CONFIGS), options)

    @property
    def is_chosen(self) -> bool:
        return bool(self.config) or self.hook_options is not None

    def looks_at(self, path: str) -> bool:
        """Apply `files`, `packages` and `exclude`, which mypy heeds only when it finds the files itself."""
        if not self.config:
            return True
        table, file = table_in(self.config, _CONFIGS[self.config.name]), self.env.workspace.root / path
        relative, excluded = os.path.relpath(file, self.config.parent), table.get("exclude") or []
        with suppress(re.error):
            for pattern in [excluded] if isinstance(excluded, str) else excluded:
                if re.search(pattern.strip(), relative):
                    return False
        listed = " ".join(str(table.get(key, "")) for key in ("files", "packages"))
        patterns = [os.path.normpath(word).replace("**/", "") for word in re.findall(r"[\w./*-]+", listed)]
        places = (relative, *map(str, Path(relative).parents))
        return not patterns or any(fnmatch(place, pattern) for place in places for pattern in patterns)

    def errors(self, paths: Sequence[str]) -> Iterator[tuple[str, int, str]]:
        env, root = self.env, self.env.workspace.root
        cwd = self.config.parent if self.config else self.project
        roots = [str(path) for path in env.source_roots(self.project)]
        variables = {
            "MYPYPATH": os.pathsep.join([*roots, *filter(None, [os.environ.get("MYPYPATH")])]),
            "PYTHONPATH": os.pathsep.join(env.outside_path()),
        }
        done = env.runner.run([*self._argv(cwd), *(str(root / path) for path in paths)], cwd, _SECONDS, variables)
        found = list(filter(None, map(_error_in, done.output.splitlines())))
        if done.timed_out:
            raise Unavailable(f"mypy did not finish within {_SECONDS} s")
        if (done.code and not found) or "INTERNAL ERROR" in done.output:
            raise Unavailable(f"mypy failed: {env.workspace.relative(cause_in(done.output))}")
        for path, line, message in found:
            missing = _NOT_FOUND.search(message)
            # mypy cannot see a compiled module that has no stubs, and only a project with settings asks for those.
            if self.config or not (missing and env.has_compiled(missing[1])):
                yield os.path.relpath(cwd / path, root), line, env.workspace.relative(message)

    def _argv(self, cwd: Path) -> list[str]:
        env = self.env
        # -P keeps the project's modules from shadowing ours.
        argv = [env.python, "-m", "mypy"] if env.has("mypy") else [sys.executable, "-P", "-m", "mypy"]
        cache = env.workspace.home / "mypy" / hashlib.sha256(bytes(cwd)).hexdigest()[:8]
        argv += [*(self.hook_options or ()), *_FLAGS, f"--cache-dir={cache}", f"--python-executable={env.python}"]
        argv += [f"--config-file={self.config}"] if self.config else _LENIENT
        if not env.has("mypy") or env.is_at_least("mypy", _FIRST_WITH_JSON):
            argv.append("--output=json")
        if not env.has("mypy") and not (self.config and b"python_version" in self.config.read_bytes()):
            version = tuple(map(int, env.version.split(".")[:2]))
            argv.append("--python-version={}.{}".format(*max(version, _OLDEST_TARGET)))
        return argv


def _error_in(line: str) -> tuple[str, int, str] | None:
    if line.startswith('{"file"'):
        error = json.loads(line)
        message = f"{error['message']}  [{error['code']}]"
        return (error["file"], max(error["line"], 0), message) if error["severity"] == "error" else None
    plain = _PLAIN_ERROR.fullmatch(line)
    return (plain[1], int(plain[2] or 0), plain[3]) if plain else None
