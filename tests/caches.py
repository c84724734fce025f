"""Share between tests what a user's tools work out once for each project. Every test has a new project."""

import hashlib
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

_COMMON_IMPORTS = "import dataclasses, math, os, pytest, subprocess, unittest"
_MYPY_WITHOUT_SETTINGS = "--config-file="  # under other settings it would discard the cache
_UNICODE_TABLES = "HYPOTHESIS_STORAGE_DIRECTORY"


def sharing(run, folder):
    """Wrap `Runner.run`, so that the real tools start from the caches in `folder`."""

    def run_warm(runner, argv, cwd, timeout, env=None, stdin=b""):
        if _MYPY_WITHOUT_SETTINGS in argv:
            _seed_mypy(folder, [word for word in argv if word.startswith("--")])
        if env and _UNICODE_TABLES in env:
            env = {**env, _UNICODE_TABLES: str(folder / "hypothesis")}
        if argv[0] != sys.executable or not argv[-1].endswith("caveman_survey.py"):
            return run(runner, argv, cwd, timeout, env, stdin)
        # A survey depends on its input alone, and many tests edit the same function.
        answer = folder / hashlib.sha256(stdin).hexdigest()
        with FileLock(answer.with_suffix(".lock")):
            if not answer.exists():
                answer.write_bytes(pickle.dumps(run(runner, argv, cwd, timeout, env, stdin)))
            return pickle.loads(answer.read_bytes())

    return run_warm


def _seed_mypy(folder, flags):
    """Start a new cache with the standard library and pytest in it, and no module of any project."""
    [cache] = [Path(flag.partition("=")[2]) for flag in flags if flag.startswith("--cache-dir=")]
    seed, draft = folder / "mypy", folder / "draft"
    with FileLock(folder / "mypy.lock"):
        if not seed.exists():
            ours = [f"--cache-dir={draft}", f"--python-executable={sys.executable}", "-c", _COMMON_IMPORTS]
            argv = [sys.executable, "-P", "-m", "mypy", *flags, *ours]
            subprocess.run(argv, cwd=folder, env={}, capture_output=True, check=True)
            draft.rename(seed)
    if not cache.exists():
        shutil.copytree(seed, cache)
