"""How often a real model solves the tasks in tasks.toml, given precision context, the function alone or its file.

It uses the endpoint of your settings, or else the embedded model. The gate is passed, as with --yes.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import indent
from unittest.mock import patch

from benchmarks.common import FIXTURES, table
from caveman_refactor.change import Subject
from caveman_refactor.edit.context import Context
from caveman_refactor.edit.run import run
from caveman_refactor.edit.session import open_session
from caveman_refactor.events import Unattended
from caveman_refactor.llm import Completion, Model, Request
from caveman_refactor.llm.choose import open_models
from caveman_refactor.options import Options
from caveman_refactor.project import Project
from caveman_refactor.result import Result
from caveman_refactor.store.writer import open_writer
from caveman_refactor.tasks.fix import Fix
from indexer.lookup import find_target
from indexer.symbols import Snippet

_JUDGE = """
import importlib, inspect, operator
from pytest import raises
{preamble}
def test_judge(tmp_path, {fixtures}):
    m = importlib.import_module({module!r})
    code = inspect.getsource(operator.attrgetter({name!r})(m))
{body}
"""
_PREAMBLES = {
    "shop": "from shop.models import Line, Order",
    "weblog": "from weblog.parse import Request\nrequest = Request('a', 'GET', '/', 200, 1, 1)._replace",
}


@dataclass(frozen=True)
class Exercise:
    half: str
    kind: str
    target: str
    instruction: str
    judge: str
    solution: Sequence[str]
    bug: Sequence[str] = ("", "")

    def set_up(self, folder: Path) -> tuple[Project, Subject]:
        fixture, _, target = self.target.partition("/")
        root = shutil.copytree(FIXTURES / fixture, folder / fixture)
        file = root / target.partition("::")[0]
        file.write_text(file.read_text().replace(*self.bug, 1))
        project = Project.open(root, {"python": sys.executable}, Unattended())
        return project, Subject(target, self.instruction, find_target(project.codebase, target, root)[1])

    def is_solved(self, root: Path, task: Subject) -> bool:
        """The hidden test passes, and so does the project's own suite."""
        test = _JUDGE.format(
            preamble=_PREAMBLES[root.name],
            fixtures="inventory, customer" if root.name == "shop" else "",
            module=task.target.path.removeprefix("src/").removesuffix(".py").replace("/", "."),
            name=task.target.name,
            body=indent(self.judge, "    "),
        )
        (root / "tests/test_judge.py").write_text(test)
        return not subprocess.run([sys.executable, "-B", "-m", "pytest"], cwd=root, capture_output=True).returncode


@dataclass(frozen=True)
class Oracle:
    """Stands in for the model when the tasks themselves are checked."""

    change: Sequence[str]
    name: str = "the reference solution"
    max_tokens: int = 4096

    def complete(self, request: Request) -> Completion:
        assert request.rewriting
        return Completion(request.rewriting.text.replace(self.change[0], self.change[1], 1), "stop")


def _with_file(context: Context) -> Context:
    [source] = context.sources.values()
    return replace(context, snippets=(Snippet(source.path, "", "constant", source.text, is_whole=True),))


# What takes the place of the product's own context. Neither grows after a failure.
RIVALS: dict[str, Callable[[Context], Context]] = {"function": lambda empty: empty, "file": _with_file}


def attempt(exercise: Exercise, models: Sequence[Model], context: str) -> tuple[Result, bool]:
    with tempfile.TemporaryDirectory() as folder:
        project, task = exercise.set_up(Path(folder))
        seen = {task.target.path: project.codebase.read(task.target.path)}
        gather, after = Context.gather, Context.after
        if context in RIVALS:
            fixed = RIVALS[context](Context(project, seen, [task.target]))
            gather = after = lambda *_: fixed
        with (
            patch.multiple(Context, gather=gather, after=after),
            open_writer(project) as writer,
            open_session(project, writer, Options(yes=True), seen) as session,
        ):
            result = run(session, Fix(session, task, seen, models))
        return result, result.status == "applied" and exercise.is_solved(project.root, task)


def check_tasks(exercises: Sequence[Exercise]) -> None:
    for exercise in exercises:
        with tempfile.TemporaryDirectory() as folder:
            project, task = exercise.set_up(Path(folder))
            assert not exercise.is_solved(project.root, task), f"{exercise.target} is solved before any edit"
        result, solved = attempt(exercise, [Oracle(exercise.solution)], "precision")
        assert solved, f"{exercise.target}: {result.message} {result.errors}"
    print(f"Each of {len(exercises)} judges fails before the edit, and passes the reference solution.")


def measure(exercises: Sequence[Exercise], models: Sequence[Model], context: str, show: bool) -> list[object]:
    outcomes, started = [], time.monotonic()
    for exercise in exercises:
        result, solved = attempt(exercise, models, context)
        outcomes.append((result, solved))
        verdict = "solved" if solved else "WRONG" if result.status == "applied" else result.status
        print(f"{context:<10}{verdict:<10}{result.rounds} {exercise.target}", file=sys.stderr)
        if show and not (solved and result.rounds == 1):
            print(result.diff, *result.errors, sep="\n", file=sys.stderr)
    solved_count = sum(solved for _, solved in outcomes)
    tokens = sum(result.usage.total for result, _ in outcomes)
    return [
        context,
        sum(solved and result.rounds == 1 for result, solved in outcomes),
        solved_count,
        sum(result.status == "applied" and not solved for result, solved in outcomes),
        tokens // solved_count if solved_count else "-",
        round(time.monotonic() - started),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contexts", nargs="*", default=["precision", *RIVALS], help="precision, function or file")
    parser.add_argument("--half", choices=("report", "tuning"), default="report")
    parser.add_argument("--show", action="store_true", help="print what went wrong")
    parser.add_argument("--check", action="store_true", help="check the tasks themselves, without a model")
    options = parser.parse_args()
    tasks = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text())["task"]
    exercises = [Exercise(**task) for task in tasks]
    if options.check:
        return check_tasks(exercises)
    chosen = [exercise for exercise in exercises if exercise.half == options.half]
    with tempfile.TemporaryDirectory() as folder, open_models(Project.open(Path(folder), {}, Unattended())) as models:
        rows = [measure(chosen, models, context, options.show) for context in options.contexts]
    head = ["context", "solved in one round", f"solved, of {len(chosen)}", "wrong edits applied"]
    return table([*head, "tokens per solved task", "seconds"], rows)


if __name__ == "__main__":
    main()
