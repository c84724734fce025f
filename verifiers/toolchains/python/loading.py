"""Import a module of the copy in a process of its own (see runtime/caveman_load.py), and find import cycles."""

import ast
import json
import os
import re
import sys
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.report import Diagnostic
from verifiers.sandbox.runner import last_words
from verifiers.toolchains.base import Selection, diagnose
from verifiers.toolchains.python import runners
from verifiers.toolchains.python.environment import Environment

_SECONDS = 60
_PLAIN_IMPORT = re.compile(rb"^(?:from \S+ )?import (?:\([^)]*\)|[\w., *]+)", re.MULTILINE)


def failure_to_load(env: Environment, files: Files, path: str) -> Diagnostic | None:
    """Import the module in a fresh process. Raises Unavailable if it tries what an import may not do."""
    env.workspace.lay(files)
    runners.write_plan(env, Selection(), [])
    argv = [env.python, "-B", "-m", "caveman_load", env.module_name(path), str(env.workspace.root / path)]
    variables = {"PYTHONPATH": env.python_path(env.project_of(path))}
    done = env.runner.run_tests(argv, env.workspace.root, _SECONDS, variables)
    if done.excess:
        return Diagnostic(f"importing it goes over {done.excess}")
    if done.timed_out:
        return Diagnostic(f"importing it takes over {_SECONDS} s")
    if done.code:
        return Diagnostic(env.workspace.relative(last_words(done.output)))
    answer = json.loads(env.workspace.relative(done.output.splitlines()[-1]))
    if answer["stopped"]:
        raise Unavailable(f"importing {path} {answer['stopped']}, which is not allowed here")
    return diagnose(answer["error"]) if answer["error"] else None


def new_cycle(env: Environment, candidate: Candidate, path: str) -> set[str]:
    """List the modules of any import cycle that runs through an import which the change adds to this file.

    One inside a function counts too, as another module may call that function while it loads.
    """
    old, new = _Imports(env, candidate.before), _Imports(env, candidate.after)
    was, now = old.tree(path), new.tree(path)
    added = _imported(now) - _imported(was)
    added |= _imported(now, in_functions_too=True) - _imported(was, in_functions_too=True)
    return new.cycle(path, added) if added else set()


class _Imports:
    """What the modules of one version import while they load. It only picks those that are worth loading."""

    def __init__(self, env: Environment, files: Files) -> None:
        self._env, self._files, self._paths = env, files, env.workspace.paths_with(files)

    def tree(self, path: str) -> ast.AST:
        return _tree(self._env.workspace.read(path, self._files) if path in self._paths else b"")

    def cycle(self, path: str, names: Collection[str]) -> set[str]:
        """List the modules that these imports of `path` lead to, and that lead back to it."""
        roots = self._env.source_roots(self._env.project_of(path))
        imported = {path: self._modules(path, names, roots)}
        pending = list(imported[path])
        for module in pending:
            if module not in imported:
                imported[module] = self._modules(module, _imported(self.tree(module)), roots)
                pending += imported[module]
        members = set[str]()
        while more := {module for module, loads in imported.items() if loads & {path, *members}} - members:
            members |= more
        return members

    def _modules(self, importer: str, names: Collection[str], roots: Sequence[Path]) -> set[str]:
        """Find the files that these imports run. The importer's own packages count only if one is what it names."""
        file, found = self._env.workspace.root / importer, set[str]()
        for name in names:
            parts = name.lstrip(".").split(".")
            level = len(name) - len(name.lstrip("."))
            for base in file.parents[level - 1 : level] if level else [*roots, file.parent]:
                places = [base.joinpath(*parts[:length]) for length in range(0 if level else 1, len(parts) + 1)]
                chain = [(place, module) for place in places if (module := self._module_at(place))]
                found.update(module for place, module in chain if place not in file.parents or place == chain[-1][0])
        return found

    def _module_at(self, place: Path) -> str | None:
        files = (place / "__init__.py", f"{place}.py")
        paths = (os.path.relpath(file, self._env.workspace.root) for file in files)
        return next((path for path in paths if path in self._paths), None)


def _imported(tree: ast.AST, in_functions_too: bool = False) -> set[str]:
    """List each import as a dotted name, which keeps the dots of a relative one."""
    skipped = ast.expr if in_functions_too else ast.expr | ast.FunctionDef | ast.AsyncFunctionDef
    names, pending = set[str](), [tree]
    for node in pending:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (f"{node.module}." if node.module else "")
            names.update(prefix + alias.name for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            pending += node.orelse
        elif not isinstance(node, skipped):
            pending += ast.iter_child_nodes(node)
    return {name for name in names if name.partition(".")[0] not in sys.stdlib_module_names}


def _tree(data: bytes) -> ast.AST:
    """Parse a module, or only its plain imports if its syntax is newer than ours."""
    for code in (data, b"\n".join(_PLAIN_IMPORT.findall(data))):
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    return ast.Module([], [])
