"""Pass our import path to a Python that a test starts with variables of its own, or it would load the old code."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import caveman_probe as probe

_IMPORT_PATH = os.environ.get("PYTHONPATH", "")


def install() -> None:
    plain = subprocess.Popen.__init__

    @functools.wraps(plain)
    def start(self: Any, args: Any, *more: Any, **options: Any) -> None:
        variables = options.get("env")
        if variables is not None and _is_python(args):
            own = str(variables.get("PYTHONPATH", ""))
            if probe.HERE not in own:
                options["env"] = {**variables, "PYTHONPATH": os.pathsep.join(filter(None, [own, _IMPORT_PATH]))}
        plain(self, args, *more, **options)

    subprocess.Popen.__init__ = start  # type: ignore[method-assign]


def _is_python(args: Any) -> bool:
    """Tell whether a command starts the interpreter, or a script that is installed beside it."""
    program = str(args[0]) if isinstance(args, (list, tuple)) and args else str(args).partition(" ")[0]
    name = Path(program).name
    is_installed = sys.prefix != sys.base_prefix and Path(sys.prefix, "bin", name).is_file()
    return name.startswith("python") or is_installed
