"""Import a module, and say in one line of JSON how that went. A script does its work on import, so it is guarded."""

from __future__ import annotations

import importlib
import json
import os
import sys
from pathlib import Path
from typing import NoReturn

import caveman_guard as guard


def finish(error: str = "", stopped: str = "") -> NoReturn:
    os.write(1, f"\n{json.dumps({'error': error, 'stopped': stopped})}\n".encode())
    os._exit(0)


def main() -> None:
    module, file = sys.argv[1:]
    sys.argv[:] = [file]
    if not Path(file).with_name("__init__.py").exists():
        sys.path.append(str(Path(file).parent))  # as when it is run as a script
    guard.on_attempt = lambda action: finish(stopped=action)
    guard.install()
    try:
        importlib.import_module(module)
    except BaseException as error:
        finish(error=f"{type(error).__name__}: {error}")
    finish()


if __name__ == "__main__":
    main()
