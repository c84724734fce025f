"""EditEval, from the InstructCoder repository: an instruction and a function, with no test to show."""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.quality.exercise import Exercise


def exercises(checkout: Path) -> Iterator[Exercise]:
    for line in (checkout / "edit_eval/edit_eval.jsonl").read_text().splitlines():
        task = json.loads(line)
        if function := _only_function(task["input"]):
            yield Exercise(
                number=int(task["task_id"].rpartition("/")[2]),
                files={"solution.py": task["input"] + "\n", "pyproject.toml": "[tool.pytest.ini_options]\n"},
                path="solution.py",
                function=function,
                instruction=task["instruction"].strip(),
                shown_test="",
                reference=task["output"],
                hidden={"judge.py": f"{task.get('context', '')}\nfrom solution import *\n{task['test']}\ncheck()\n"},
                judge=[sys.executable, "-B", "judge.py"],
            )


def _only_function(code: str) -> str | None:
    try:
        statements = [node for node in ast.parse(code).body if not isinstance(node, ast.Import | ast.ImportFrom)]
    except SyntaxError:
        return None
    return statements[0].name if len(statements) == 1 and isinstance(statements[0], ast.FunctionDef) else None
