"""The project's interpreter, and the import path that makes it see the copy in place of the original."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

from verifiers.errors import Unavailable
from verifiers.lint.hooks import Hook
from verifiers.sandbox.runner import Runner, last_words
from verifiers.sandbox.workspace import Workspace

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg")
_DESCRIBE = """
import importlib.util, json, sys
del sys.path[0]  # the current folder is ours, and holds a cache called mypy
specs = [importlib.util.find_spec(name) for name in ("mypy", "pytest", "pyright", "basedpyright")]
tools = [spec.name for spec in specs if spec and spec.origin]  # a bare folder of that name is no tool
print("\\n" + json.dumps([sys.version, sys.path, tools]))
"""


@dataclass(frozen=True)
class _Facts:
    version: str
    search_path: list[str]
    tools: list[str]


@dataclass(eq=False)
class Environment:
    workspace: Workspace
    runner: Runner
    _ask: Callable[[], _Facts]  # once, for all copies

    @classmethod
    def of(cls, workspace: Workspace, runner: Runner) -> "Environment":
        return cls(workspace, runner, cache(partial(_facts_of, workspace, runner)))

    @property
    def python(self) -> str:
        return self.workspace.settings.python

    @cached_property
    def runtime(self) -> Path:
        """The files that run in the project's interpreter, apart from us so that our path stays out of it."""
        folder = self.workspace.home / "runtime"
        (folder / "traced").mkdir(parents=True, exist_ok=True)
        for file in (Path(__file__).parent / "runtime").glob("*.py"):
            shutil.copy2(file, folder)
        return folder

    @property
    def identity(self) -> str:
        search_path = self._facts.search_path
        installed = [Path(p).stat().st_mtime_ns for p in search_path if p.endswith("-packages") and Path(p).is_dir()]
        return repr((self.python, self._facts, installed, os.environ.get("PYTEST_ADDOPTS")))

    @property
    def version(self) -> str:
        return self._facts.version.split()[0]

    def has(self, tool: str) -> bool:
        return tool in self._facts.tools

    def has_compiled(self, module: str) -> bool:
        """Tell whether a module is installed as a bare shared library."""
        return any(any(Path(entry).glob(f"{module}.*so")) for entry in self._facts.search_path)

    def program(self, tool: str, hook: Hook | None) -> list[str]:
        """Find a tool, the project's own copy before any other. Empty if there is none."""
        if beside_python := shutil.which(tool, path=Path(self.python).parent):
            return [beside_python]
        if hooked := next(hook.installed(tool), None) if hook else None:
            return [str(hooked)]
        installed = [Path(folder) for folder in self._facts.search_path if "-packages" in folder]
        if any((folder / tool / "__main__.py").exists() for folder in installed):
            return [self.python, "-m", tool]
        return [on_path] if (on_path := shutil.which(tool)) else []

    def is_at_least(self, tool: str, version: tuple[int, int]) -> bool:
        records = (record for entry in self._facts.search_path for record in Path(entry).glob(f"{tool}-*.dist-info"))
        numbers = re.findall(r"\d+", next((record.name for record in records), ""))
        return tuple(map(int, numbers[:2])) >= version

    def project_of(self, path: str) -> Path:
        """Find the nearest folder with packaging of its own, as in a monorepo."""
        folders = (self.workspace.root / folder for folder in Path(path).parents)
        return next(filter(_is_project, folders), self.workspace.root)

    def source_roots(self, first: Path) -> list[Path]:
        """List the folders of the copy to search before anything installed, editable or not."""
        root, project = self.workspace.root, self.workspace.project
        entries = (Path(entry).resolve() for entry in self._facts.search_path if entry)
        editable = [root / entry.relative_to(project) for entry in entries if entry.is_relative_to(project)]
        marked = sorted(root / path for path in self.workspace.paths if Path(path).name in _PROJECT_MARKS)
        # Deeper than packages/NAME, a project is more often some test's data than a part of this one.
        projects = [first, root, *(m.parent for m in marked if len(m.relative_to(root).parts) <= 3)]
        usual = [base / name for base in projects for name in ("src", "lib", "python", "")]
        roots = [*_importable(usual[:4]), *editable, *_importable(usual[4:])]
        if _is_package(root):
            roots.append(root.parent)
        return list(dict.fromkeys(path for path in roots if path.is_dir()))

    def import_path(self, first: Path) -> str:
        """Return a PYTHONPATH under which the copy is imported."""
        return os.pathsep.join(map(str, [*self.source_roots(first), *self.outside_path()]))

    def python_path(self, first: Path) -> str:
        """Return the `import_path`, with our runtime before it."""
        return os.pathsep.join(filter(None, [str(self.runtime), self.import_path(first)]))

    def module_name(self, path: str) -> str:
        file = self.workspace.root / path
        bases = [root for root in self.source_roots(self.project_of(path)) if root in file.parents]
        base = max(bases, key=lambda root: len(root.parts), default=file.parent)
        return ".".join(file.relative_to(base).with_suffix("").parts).removesuffix(".__init__")

    def outside_path(self) -> list[str]:
        """List what the user's PYTHONPATH names outside the project."""
        entries = [Path(entry).resolve() for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
        return [str(entry) for entry in entries if not entry.is_relative_to(self.workspace.project)]

    @property
    def _facts(self) -> _Facts:
        return self._ask()


def _facts_of(workspace: Workspace, runner: Runner) -> _Facts:
    given = [os.path.realpath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    env = {"PYTHONPATH": os.pathsep.join(given), "PYTHONDONTWRITEBYTECODE": "1", "PYTHONSAFEPATH": ""}
    done = runner.run([workspace.settings.python, "-c", _DESCRIBE], workspace.home, 60, env)
    if done.code:
        raise Unavailable(f"{workspace.settings.python} does not start: {last_words(done.output)}")
    return _Facts(*json.loads(done.output.splitlines()[-1]))


def _is_project(folder: Path) -> bool:
    marks = {mark for mark in _PROJECT_MARKS if (folder / mark).exists()}
    return bool(marks - {"setup.py"} if _is_package(folder) else marks)  # in a package, that is a module like any other


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()


def _importable(folders: Iterable[Path]) -> list[Path]:
    """Keep the folders fit for the import path: no package's inside, and none that hides the standard library."""
    return [folder for folder in folders if folder.is_dir() and not _is_package(folder) and not _hides_stdlib(folder)]


def _hides_stdlib(folder: Path) -> bool:
    namesakes = (child for child in folder.iterdir() if child.stem in sys.stdlib_module_names)
    return any(child.suffix == ".py" or _is_package(child) for child in namesakes)
