"""What to tell a coding agent that wants to stop."""

import json
from pathlib import Path

from caveman_refactor.errors import UsageError
from caveman_refactor.options import Options
from caveman_refactor.project import Project
from caveman_refactor.tasks.check.advice import advice
from caveman_refactor.tasks.check.comparison import Comparison
from caveman_refactor.tasks.check.inspecting import inspect
from verifiers.memory import Memory


def folder_of(event: bytes) -> Path:
    try:
        return Path(json.loads(event).get("cwd") or ".")
    except (ValueError, AttributeError, TypeError):
        raise UsageError('--stop-hook reads an event such as {"cwd": "..."} on standard input.') from None


def reason_to_go_on(project: Project, options: Options, comparison: Comparison, mutants: bool) -> str:
    """Each tree is judged once. An agent that cannot mend it may stop, and one that only talked does not wait."""
    memory, key = Memory(project.state / "stops"), [comparison.digest, project.flags, mutants, options.preserve]
    if memory.recall(key):
        return ""
    found = inspect(project, options, comparison, mutants)
    memory.remember(key, True)
    return advice(found) if found.status == "failed" else ""
