"""Run the project's type checker on the copy, and make sure that it looked at the edited functions."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

from verifiers.candidate import Region
from verifiers.change import Files
from verifiers.errors import NotApplicable, Unavailable
from verifiers.report import Place
from verifiers.toolchains.base import TypeRun, diagnose
from verifiers.toolchains.python.environment import Environment
from verifiers.toolchains.python.mypy import Mypy
from verifiers.toolchains.python.probes import Prober
from verifiers.toolchains.python.pyright import Pyright

# A checker can pass a function without reading it: under ignore_errors, on another platform's branch, or after
# a blocking error elsewhere. So each edited function gets an undefined name, which it has to report. The name
# stands in a lambda, as a plugin may import the module and run it.
_CANARY = "caveman_canary_{}_"


def checker_for(env: Environment, path: str) -> Mypy | Pyright:
    mypy = Mypy.of(env, path)
    return mypy if mypy.is_chosen else Pyright.chosen_for(env, path) or mypy


def check(env: Environment, files: Files, paths: Sequence[str], regions: Sequence[Region], prober: Prober) -> TypeRun:
    laid = {path: data for path, data in files.items() if data is not None}
    lengths = {path: data.count(b"\n") + 1 for path, data in laid.items()}
    added_lines, canaries = defaultdict[str, list[int]](list), dict[str, Region]()
    for region in sorted(regions, key=lambda its: -its.new_lines.start):
        name = _CANARY.format(len(canaries))
        facts = prober.any_version(region.path, env.workspace.read(region.path, files)).functions.get(
            region.new_lines.start
        )
        if region.kind != "function":
            canaries[name] = region
            laid[region.path] += f"\n\nlambda: {name}\n".encode()
        elif facts and facts.canary:
            canaries[name] = region
            laid[region.path], on_own_line = _with_statement(laid[region.path], f"lambda: {name}", *facts.canary)
            if on_own_line:
                added_lines[region.path].insert(0, facts.canary[0])
    env.workspace.lay({**files, **laid})

    checkers = defaultdict(list)
    for path in paths:
        checkers[checker_for(env, path)].append(path)
    faults, unseen = [], dict(canaries)
    for checker, its_paths in checkers.items():
        for path, line, message in _errors(checker, its_paths):
            shifted = [added + count for count, added in enumerate(added_lines[path])]
            if names := [name for name in canaries if name in message]:
                unseen.pop(names[0], None)
            elif line not in shifted and (path not in lengths or line <= len(shifted) + lengths[path]):
                faults.append(diagnose(message, Place(path, line - bisect_left(shifted, line))))
    checker, blind_spot, blocker = next(iter(checkers)), "", ""
    if missed := next(iter(unseen.values()), None):
        blocker = next((str(f) for f in faults if f.places[0].path not in paths or "[syntax]" in f.message), "")
        cause = blocker or f"the project's settings exempt it, or {checker.name} takes it for unreachable"
        blind_spot = f"{checker.name} did not check {missed.name or missed.path}: {cause}"
    return TypeRun(checker.name, tuple(faults), blind_spot, has_stopped=checker.is_chosen and bool(blocker))


def _errors(checker: Mypy | Pyright, paths: Sequence[str]) -> list[tuple[str, int, str]]:
    try:
        return list(checker.errors(paths))
    except Unavailable as error:
        if checker.is_chosen:
            raise
        raise NotApplicable(str(error)) from None


def _with_statement(data: bytes, statement: str, line: int, column: int) -> tuple[bytes, bool]:
    lines = data.splitlines(keepends=True)
    lead, rest = lines[line - 1][:column], lines[line - 1][column:]
    on_own_line = not lead.strip()
    lines[line - 1] = lead + statement.encode() + (b"\n" + lead if on_own_line else b"; ") + rest
    return b"".join(lines), on_own_line
