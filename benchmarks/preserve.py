"""How many wrong refactors of real pure functions --preserve catches, and how many right ones it refuses.

A mutant counts only if its project's tests pass it, or there are none, and it is known to differ. That is
decided by pure_functions.toml: argument lists for each function, model-written without sight of the mutants.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import caveman_refactor
from benchmarks.common import release, table, variables
from benchmarks.mutants import equivalents, mutants
from indexer.codebase import Codebase
from indexer.index.lookup import find_target
from indexer.source.target import Target
from tests.endpoint import Endpoint

Job = tuple[Path, Target, str]  # its project, and the calls that tell whether an edit differs

_WITNESS = """
import collections.abc, importlib, itertools, json, resource, signal, sys
module, name, text, calls = json.load(sys.stdin)
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
space = vars(importlib.import_module(module))
exec(text, space)
signal.alarm(5)
for arguments in eval(calls, {**vars(itertools), **space}):
    try:
        result = space[name](*arguments)
        print(repr(list(itertools.islice(result, 50)) if isinstance(result, collections.abc.Iterator) else result))
    except Exception as error:
        print(type(error))
"""


def set_up(folder: Path) -> dict[str, Path]:
    """The standard library's modules stand for code that has neither tests nor annotations."""
    roots = {name: shutil.copytree(release(name), folder / name) for name in ("click", "rich")}
    roots["stdlib"] = folder / "stdlib"
    roots["stdlib"].mkdir()
    (roots["stdlib"] / "pyproject.toml").touch()
    for name in ("colorsys", "calendar"):
        shutil.copy(Path(sysconfig.get_path("stdlib"), f"{name}.py"), roots["stdlib"] / f"own_{name}.py")
    return roots


def behaviour_of(root: Path, function: Target, text: str, calls: str) -> str:
    module = function.path.removeprefix("src/").removesuffix(".py").replace("/", ".")
    request = json.dumps([module, function.name, f"from __future__ import annotations\n{text}", calls])
    env = variables(PYTHONPATH=f"{root}/src:{root}", PYTHONHASHSEED=0)
    return subprocess.run(
        [sys.executable, "-c", _WITNESS], input=request, env=env, text=True, capture_output=True
    ).stdout


def verdict(root: Path, function: Target, text: str, endpoint: Endpoint) -> str:
    endpoint.will(f"````\n{text}````")
    options = {"api_base": endpoint.url, "python": sys.executable, "rounds": 1, "dry_run": True, "yes": True}
    result = caveman_refactor.fix(f"{function.path}::{function.name}", "refactor", cwd=root, preserve=True, **options)
    if any(check.outcome == "failed" for check in result.checks if check.name != "behaviour"):
        return "stopped earlier"
    [behaviour] = [check for check in result.checks if check.name == "behaviour"]
    print(function.name, behaviour, sep=": ", file=sys.stderr)
    return behaviour.outcome


def edits(jobs: list[Job], make: Callable[[str], list[str]], chance: random.Random) -> Iterator[tuple[Job, str]]:
    """In turns, so that a long function does not supply most of them. When they run out, each is edited again."""
    pools = [[(job, text) for text in make(job[1].text)] for job in jobs]
    turns = [(n, edit) for pool in pools for n, edit in enumerate(chance.sample(pool, len(pool)))]
    once = [edit for _, edit in sorted(turns, key=lambda turn: turn[0])]
    yield from once
    yield from ((job, again) for job, text in once for again in make(text)[-1:])


def measure(chosen: Iterator[tuple[Job, str]], should_differ: bool, count: int, endpoint: Endpoint) -> list[int]:
    counts = Counter[str]()
    while counts.total() - counts["stopped earlier"] < count:
        (root, function, calls), text = next(chosen)
        original, changed = (behaviour_of(root, function, version, calls) for version in (function.text, text))
        assert original, f"the calls for {function.name} do not run"
        if (original != changed) == should_differ:
            counts[outcome := verdict(root, function, text, endpoint)] += 1
            if outcome != "stopped earlier" and (outcome == "failed") != should_differ:
                print("WRONG", {*text.splitlines()} - {*function.text.splitlines()}, file=sys.stderr)
    return [counts[name] for name in ("stopped earlier", "failed", "passed", "skipped")]


def jobs_in(roots: dict[str, Path]) -> list[Job]:
    listed = tomllib.loads(Path(__file__).with_name("pure_functions.toml").read_text())
    return [
        (root, find_target(Codebase(root, sys.executable), target, root)[1], calls)
        for name, root in roots.items()
        for target, calls in listed[name].items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100, help="of mutants, and of equivalent rewrites")
    count, chance = parser.parse_args().count, random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Endpoint() as endpoint:
        jobs = jobs_in(set_up(Path(folder)))
        rows = [
            [kind, *measure(edits(jobs, make, chance), make is mutants, count, endpoint)]
            for kind, make in (("mutants", mutants), ("equivalent rewrites", equivalents))
        ]
    table(["edits", "stopped by another check, not counted", "refused", "passed", "not comparable"], rows)


if __name__ == "__main__":
    main()
