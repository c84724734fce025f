"""Run the project's type checker on the copy, and make sure that it looked at the edited functions."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from verifiers.candidate import Region
from verifiers.change import Files
from verifiers.errors import NotApplicable, Unavailable
from verifiers.report import Diagnostic, Place
from verifiers.toolchains.base import TypeRun, diagnose
from verifiers.toolchains.python.environment import Environment
from verifiers.toolchains.python.mypy import Mypy
from verifiers.toolchains.python.probes import FunctionFacts, Prober
from verifiers.toolchains.python.pyright import Pyright

# A checker can pass a function without reading it: under ignore_errors, on another platform's branch, or after
# a blocking error elsewhere. So each edited function gets an undefined name, which it has to report. The name
# stands in a lambda, as a plugin may import the module and run it.
_CANARY = "caveman_canary_{}_"
_NO_MODULE = re.compile(r'Cannot find implementation or library stub for module named "([\w.]+)')


def checker_for(env: Environment, path: str) -> Mypy | Pyright:
    mypy = Mypy.of(env, path)
    return mypy if mypy.is_chosen else Pyright.chosen_for(env, path) or mypy


@dataclass
class _Canaries:
    """The files with a canary in each edited region."""

    files: dict[str, bytes]
    regions: dict[str, Region] = field(default_factory=dict)  # by the name of their canary
    added_lines: dict[str, list[int]] = field(default_factory=dict)  # the old line before which each stands

    def add(self, region: Region, facts: FunctionFacts | None) -> None:
        """Put a canary in a region. The lowest must come first, so that no line has moved yet."""
        name = _CANARY.format(len(self.regions))
        if region.kind != "function":
            self.regions[name] = region
            self.files[region.path] += f"\n\nlambda: {name}\n".encode()
        elif facts and facts.canary:
            self.regions[name] = region
            self._insert(region.path, f"lambda: {name}".encode(), *facts.canary)

    def original_line(self, path: str, line: int) -> int | None:
        """Count a line as if no canary stood above it. Return None for a canary's own."""
        shifted = [added + count for count, added in enumerate(self.added_lines.get(path, ()))]
        return None if line in shifted else line - bisect_left(shifted, line)

    def _insert(self, path: str, statement: bytes, line: int, column: int) -> None:
        lines = self.files[path].splitlines(keepends=True)
        lead, rest = lines[line - 1][:column], lines[line - 1][column:]
        if lead.strip():
            lines[line - 1] = lead + statement + b"; " + rest
        else:
            lines[line - 1] = lead + statement + b"\n" + lead + rest
            self.added_lines.setdefault(path, []).insert(0, line)
        self.files[path] = b"".join(lines)


def check(env: Environment, files: Files, paths: Sequence[str], regions: Sequence[Region], prober: Prober) -> TypeRun:
    canaries = _Canaries({path: data for path, data in files.items() if data is not None})
    lengths = {path: data.count(b"\n") + 1 for path, data in canaries.files.items()}
    for region in sorted(regions, key=lambda region: -region.new_lines.start):
        functions = prober.any_version(region.path, env.workspace.read(region.path, files)).functions
        canaries.add(region, functions.get(region.new_lines.start))
    env.workspace.lay({**files, **canaries.files})

    checkers = defaultdict(list)
    for path in paths:
        checkers[checker_for(env, path)].append(path)
    faults, unseen = [], dict(canaries.regions)
    for checker, checked in checkers.items():
        for path, shifted_line, message in _errors(checker, checked):
            line = canaries.original_line(path, shifted_line)
            if names := [name for name in canaries.regions if name in message]:
                unseen.pop(names[0], None)
            elif line is not None and line <= lengths.get(path, line):
                faults.append(diagnose(message, Place(path, line)))

    checker, blind_spot, blocker = next(iter(checkers)), "", ""
    if missed := next(iter(unseen.values()), None):
        blocker = next((str(fault) for fault in faults if fault.path not in paths or "[syntax]" in fault.message), "")
        cause = blocker or f"the project's settings exempt it, or {checker.name} takes it for unreachable"
        blind_spot = f"{checker.name} did not check {missed.name or missed.path}: {cause}"
    present = env.workspace.paths_with(files)
    errors = tuple(fault for fault in faults if not _imports_a_neighbour(fault, present))
    return TypeRun(checker.name, errors, blind_spot, has_stopped=checker.is_chosen and bool(blocker))


def _errors(checker: Mypy | Pyright, paths: Sequence[str]) -> list[tuple[str, int, str]]:
    try:
        return list(checker.errors(paths))
    except Unavailable as error:
        if checker.is_chosen:
            raise
        raise NotApplicable(str(error)) from None


def expects_missing_module(error: Diagnostic, source: bytes) -> bool:
    """Tell whether code provides for a module that is not installed: it catches that, or lists its own needs."""
    if not _NO_MODULE.match(error.message):
        return False
    if re.search(rb"(?m)^# /// script\s(#.*\n)*?# dependencies", source):
        return True
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Try) and node.lineno <= error.line <= (node.body[-1].end_lineno or 0):
                caught = " ".join(ast.unparse(one.type) if one.type else "Exception" for one in node.handlers)
                if re.search(r"\b(ImportError|ModuleNotFoundError|Exception)\b", caught):
                    return True
    return False


def _imports_a_neighbour(error: Diagnostic, paths: Set[str]) -> bool:
    """Tell whether a missing module lies beside a script, and so on its import path, though not on the checker's."""
    if not (missing := _NO_MODULE.match(error.message)):
        return False
    folder = PurePosixPath(error.path).parent
    module = folder.joinpath(*missing[1].split("."))
    return str(folder / "__init__.py") not in paths and not paths.isdisjoint([f"{module}.py", f"{module}/__init__.py"])
