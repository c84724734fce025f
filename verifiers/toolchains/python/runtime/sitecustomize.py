"""Starts in every Python process of a test run, and keeps its imports inside the copy."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

import caveman_probe

HERE, PLAN = Path(caveman_probe.HERE), caveman_probe.PLAN


class PreferTheCopy:
    """An editable install may map names to the original files with a finder, which no import path overrides."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> Any:
        later = sys.meta_path[sys.meta_path.index(cls) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        origin = (spec and spec.origin) or ""
        if origin.startswith(f"{PLAN['project']}/") and not origin.startswith(str(HERE.parent)):
            copied = Path(PLAN["copy"], os.path.relpath(origin, PLAN["project"]))
            if copied.exists():
                return importlib.util.spec_from_file_location(name, copied)
        return spec


sys.meta_path.insert(0, PreferTheCopy)

if os.environ.get("CAVEMAN_RECORD_UNITTEST"):
    import caveman_unittest

    caveman_unittest.record()

if PLAN["record"]:
    import caveman_calls

    caveman_probe.watchers[PLAN["record"]] = caveman_calls.record

if PLAN["follows"]:
    import caveman_follow

    is_the_runner = "caveman_pytest" in os.environ.get("PYTEST_PLUGINS", "")
    if not is_the_runner or any("::" not in test for test in PLAN["named"]):  # imports take twice as long under it
        caveman_follow.install()
    caveman_probe.on_start.append(caveman_follow.install)  # the project's own coverage may have taken the hook

# This file hides any other of its name, so run that one too.
_hidden = importlib.machinery.PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != str(HERE)])
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
