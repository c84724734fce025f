"""The agent's tasks, and their hidden tests."""

import shutil
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from benchmarks.common import FIXTURES
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from indexer.index.lookup import find_target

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
class Errand:
    target: str
    instruction: str
    judge: str
    solution: Sequence[str]
    bug: Sequence[str] = ("", "")

    def set_up(self, folder: Path) -> tuple[Command, Job]:
        fixture, _, target = self.target.partition("/")
        root = shutil.copytree(FIXTURES / fixture, folder / fixture)
        file = root / target.partition("::")[0]
        file.write_text(file.read_text().replace(*self.bug, 1))
        command = Command.open(root, {"python": sys.executable})
        return command, Job(target, self.instruction, (find_target(command.codebase, target, root)[1],))

    def is_solved(self, root: Path, task: Job) -> bool:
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


def errands() -> list[Errand]:
    return [Errand(**task) for task in tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["task"]]
