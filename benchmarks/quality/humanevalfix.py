"""HumanEvalFix, from the OctoPack repository: a function with a bug and no description, and an example test to show."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.quality.exercise import Exercise

Task = Mapping[str, str]
# The one function of testify that the tasks use, so that no module need be downloaded.
_GO_ASSERT = """package assert

import (
	"reflect"
	"testing"
)

type Checker struct{ t *testing.T }

func New(t *testing.T) Checker { return Checker{t} }

func (c Checker) Equal(want, got any, _ ...any) {
	c.t.Helper()
	if !reflect.DeepEqual(want, got) {
		c.t.Errorf("expected %#v, got %#v", want, got)
	}
}
"""


@dataclass(frozen=True)
class Language:
    path: str
    test_path: str
    setting: Mapping[str, str]
    judge: Sequence[str]
    source: Callable[[Task, str], str]  # from the function's body
    test: Callable[[Task, str], str]  # from the task's own form of one


def _python_test(task: Task, test: str) -> str:
    call = f"check({task['entry_point']})"
    return f"from solution import *\n\n\n{test.strip().removesuffix(call)}\n\ndef test_examples():\n    {call}\n"


def _javascript_names(task: Task) -> str:
    return ", ".join(re.findall(r"^(?:const|function) (\w+)", task["declaration"], re.MULTILINE))


def _javascript_source(task: Task, body: str) -> str:
    return f"{task['declaration']}{body.rstrip()}\n\nmodule.exports = {{ {_javascript_names(task)} }}\n"


def _javascript_test(task: Task, test: str) -> str:
    head = "const assert = require('node:assert')\nconst { test } = require('node:test')\n"
    head += f"const {{ {_javascript_names(task)} }} = require('./solution')\n"
    # console.assert only prints.
    return f"{head}\ntest('examples', () => {{\n{test.strip().replace('console.assert', 'assert')}\n}})\n"


def _go_test(task: Task, test: str) -> str:
    unused = [name for name in re.findall(r'"(.+)"', task["test_setup"]) if f"{name.rpartition('/')[2]}." not in test]
    head = [line for line in task["test_setup"].splitlines() if line.strip(' \t"') not in unused]
    return "\n".join([*head, test]).replace("github.com/stretchr/testify", "task").replace(" main\n", " task\n", 1)


LANGUAGES = {
    "python": Language(
        "solution.py",
        "test_solution.py",
        {"pyproject.toml": "[tool.pytest.ini_options]\n"},
        [sys.executable, "-B", "-m", "pytest"],
        lambda task, body: task["declaration"] + body,
        _python_test,
    ),
    "js": Language(
        "solution.js",
        "solution.test.js",
        {"package.json": '{"scripts": {"test": "node --test"}}\n'},
        ["node", "solution.test.js"],
        _javascript_source,
        _javascript_test,
    ),
    "go": Language(
        "solution.go",
        "solution_test.go",
        {"go.mod": "module task\n\ngo 1.21\n", "assert/assert.go": _GO_ASSERT},
        ["go", "test", "-vet=off", "-timeout=10s", "."],
        lambda task, body: f"package task\n\n{task['import']}{task['declaration']}{body}",
        _go_test,
    ),
}


def exercises(checkout: Path, name: str) -> Iterator[Exercise]:
    language, file = LANGUAGES[name], checkout / f"evaluation/create/humaneval-x/data/{name}/data/humanevalpack.jsonl"
    for task in map(json.loads, file.read_text().splitlines()):
        if task["example_test"].strip():
            shown = {language.test_path: language.test(task, task["example_test"])}
            yield Exercise(
                number=int(task["task_id"].rpartition("/")[2]),
                files={**language.setting, **shown, language.path: language.source(task, task["buggy_solution"])},
                path=language.path,
                function=task["entry_point"],
                instruction="fix the bug",
                shown_test=language.test_path,
                reference=language.source(task, task["canonical_solution"]),
                hidden={**language.setting, language.test_path: language.test(task, task["test"])},
                judge=language.judge,
            )
