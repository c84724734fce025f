"""pyright or basedpyright, for a project that has chosen one of them."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from verifiers.errors import Unavailable
from verifiers.lint.configs import nearest_with, table_in
from verifiers.lint.hooks import Hook, hooks_for
from verifiers.sandbox.runner import cause_in
from verifiers.toolchains.python.environment import Environment

_CONFIGS = {"pyrightconfig.json": "", "pyproject.toml": "tool.pyright"}
_SECONDS = 900


@dataclass(frozen=True)
class Pyright:
    env: Environment
    name: str
    folder: Path  # in the copy
    hook: Hook | None

    is_chosen = True

    @classmethod
    def chosen_for(cls, env: Environment, path: str) -> "Pyright | None":
        workspace, file = env.workspace, env.workspace.root / path
        hooks = hooks_for(workspace.copy_plan.top, workspace.project / path)
        hook = next((hook for hook in hooks if hook.name.endswith("pyright")), None)
        based = nearest_with(file, workspace.top, {"pyproject.toml": "tool.basedpyright"})
        config = based or nearest_with(file, workspace.top, _CONFIGS)
        if not (hook or (config and _includes(config, file))):
            return None
        # basedpyright reads pyright's settings too.
        has_only_based = env.has("basedpyright") and not env.has("pyright")
        is_based = based or (hook and hook.name == "basedpyright") or has_only_based
        return cls(env, "basedpyright" if is_based else "pyright", config.parent if config else workspace.root, hook)

    def looks_at(self, path: str) -> bool:
        return True  # or it would not have been chosen for that file

    def errors(self, paths: Sequence[str]) -> Iterator[tuple[str, int, str]]:
        env, root = self.env, self.env.workspace.root
        if not (program := env.program(self.name, self.hook)):
            raise Unavailable(f"the project uses {self.name}, which is not installed; install it for {env.python}")
        variables = {
            "PYTHONPATH": env.import_path(self.folder),
            "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",  # or else its launcher asks the network for a newer version
        }
        argv = [*program, "--outputjson", "--pythonpath", env.python, *(str(root / path) for path in paths)]
        done = env.runner.run(argv, self.folder, _SECONDS, variables)
        try:
            report, _ = json.JSONDecoder().raw_decode(done.output, max(done.output.find("{\n"), 0))
        except ValueError:
            raise Unavailable(f"{self.name} failed: {env.workspace.relative(cause_in(done.output))}") from None
        levels = ("error", "warning") if self._fails_on_warnings else ("error",)
        for found in report["generalDiagnostics"]:
            if found["severity"] in levels or found.get("rule") == "reportUndefinedVariable":
                line = found["range"]["start"]["line"] + 1 if "range" in found else 0
                message = f"{' '.join(found['message'].split())}  [{found.get('rule', 'error')}]"
                yield os.path.relpath(found["file"], root), line, env.workspace.relative(message)

    @property
    def _fails_on_warnings(self) -> bool:
        """Whether warnings fail it. They do in basedpyright's own modes, and the default is one of those."""
        if self.hook and "--warnings" in self.hook.arguments:
            return True
        settings = _settings_in(self.folder)
        is_based_mode = settings.get("typeCheckingMode", "recommended") in ("recommended", "all")
        return self.name == "basedpyright" and bool(settings.get("failOnWarnings", is_based_mode))


def _includes(config: Path, file: Path) -> bool:
    """Apply `include`, which pyright heeds only when it finds the files itself."""
    path, patterns = file.relative_to(config.parent), _settings_in(config.parent).get("include") or ["."]
    return any(fnmatch(str(place), os.path.normpath(glob)) for place in (path, *path.parents) for glob in patterns)


def _settings_in(folder: Path) -> dict[str, Any]:
    import json5

    with suppress(OSError, ValueError, TypeError):
        return dict(json5.loads((folder / "pyrightconfig.json").read_text("utf-8-sig")))
    file = folder / "pyproject.toml"
    return (table_in(file, "tool.basedpyright") or table_in(file, "tool.pyright")) if file.is_file() else {}
