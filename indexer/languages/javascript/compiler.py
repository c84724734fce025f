"""Ask the project's TypeScript about syntax that our grammar does not know."""

import os
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

_SECONDS = 60
_ONLY_PARSE = ("--listFilesOnly", "--noResolve", "--noLib", "--target", "esnext", "--jsx", "preserve")


def parses(file: Path, data: bytes) -> bool:
    """Tell whether the nearest tsc takes this text for the file. Without a tsc, nothing does."""
    for folder in file.parents:
        if (tsc := folder / "node_modules/.bin/tsc").is_file():
            return _ask(tsc, file.name, data)
    return False


@lru_cache(maxsize=32)
def _ask(tsc: Path, name: str, data: bytes) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(data)
        argv, variables = [str(tsc), *_ONLY_PARSE, f"./{name}"], {"PATH": os.environ.get("PATH", ""), "HOME": folder}
        try:
            done = subprocess.run(argv, cwd=folder, env=variables, input=b"", capture_output=True, timeout=_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return False
    return done.returncode == 0
