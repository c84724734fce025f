"""Run `caveman` in a fork of this process, which has done the imports that are most of a short command's cost.

The command still has its own process, streams and exit code. A test of start-up itself, or of what must hold under
another hash seed, starts the installed program with `Project.run`.
"""

import importlib
import multiprocessing
import os
import pkgutil
import signal
import sys
import tempfile
from functools import cache
from pathlib import Path

from caveman_refactor import cli

_SECONDS = 600
_NEED_EXTRAS = ("caveman_refactor.llm.local.", "caveman_refactor.agent.mcp_server")


def run(argv, cwd, stdin):
    """Return the exit code, the output and the errors of a command."""
    _import_the_product()
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin)
        child = multiprocessing.get_context("fork").Process(target=_main, args=(argv, cwd, streams))
        child.start()
        child.join()
        return child.exitcode, streams[1].read_text(), streams[2].read_text()


@cache
def _import_the_product():
    for name in ("caveman_refactor", "indexer", "verifiers"):
        for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
            if not module.name.startswith(_NEED_EXTRAS):
                importlib.import_module(module.name)


def _main(argv, cwd, streams):
    signal.alarm(_SECONDS)
    os.chdir(cwd)
    sys.argv = [str(word) for word in argv]
    for number, path in enumerate(streams):
        mode = "w" if number else "r"
        with path.open(mode) as file:
            os.dup2(file.fileno(), number)
        setattr(sys, path.name, open(number, mode, closefd=False))  # noqa: SIM115
    cli.caveman()
