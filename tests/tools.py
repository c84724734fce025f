"""The real tools that tests run, and the marks that skip a test without them."""

import shutil
import subprocess
import sys

import pytest

from tests.project import REPOSITORY

NODE_MODULES = REPOSITORY / "tests/node/node_modules"
needs_node = pytest.mark.skipif(not NODE_MODULES.exists(), reason="run `npm install --no-package-lock` in tests/node")
needs_go = pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
needs_gopls = pytest.mark.skipif(not (shutil.which("go") and shutil.which("gopls")), reason="gopls is not installed")
with_types = pytest.mark.without("sandbox")  # takes the place of a whole file's mark


def bare_environment(folder, python=sys.executable):
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    return str(folder / "bin" / "python")


def program(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return str(file)
