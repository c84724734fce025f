"""What to tell a coding agent that wants to stop."""

import json
from pathlib import Path

from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.check.comparison import Comparison
from caveman_refactor.tasks.check.inspecting import inspect
from caveman_refactor.tasks.check.inspection import Inspection
from verifiers.sandbox.baselines import Cache


def folder_of(event: bytes) -> Path:
    try:
        return Path(json.loads(event).get("cwd") or ".")
    except (ValueError, AttributeError, TypeError):
        raise UsageError('--stop-hook reads an event such as {"cwd": "..."} on standard input.') from None


def inspect_once(command: Command, comparison: Comparison, mutants: bool) -> Inspection | None:
    """Judge each tree once. So an agent that cannot mend it may stop, and one that only talked does not wait."""
    cache, key = Cache(command.state / "stops"), [comparison.digest, command.flags, mutants, command.options.preserve]
    if cache.recall(key):
        return None
    found = inspect(command, comparison, mutants)
    if found.status != "unchecked":  # its cause lies outside the tree, and may be mended
        cache.remember(key, True)
    return found
