"""Record what a release stores and what it offers, for tests/test_promises.py.

    python -m tests.released.record BIN NAME

BIN is the bin folder of an environment with that release installed, and NAME the folder to make beside this file.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tests.endpoint import Endpoint, block, replacing
from tests.project import Project

FILES = {
    "applied.py": "def area(width, height):\n    size = width * height\n    return size\n",
    "held.py": "def half(n):\n    part = n // 2\n    return part\n",
    "renamed.py": "def load():\n    return 1\n",
    "user.py": "from renamed import load\n\nONE = load()\n",
    "many.py": "def first():\n    x = 0\n    return x\n\n\ndef second():\n    x = 0\n    return x\n",
    "cut.py": "def save():\n    return 1\n",
    "cut_user.py": "from cut import save\n\nONE = save()\n",
}
DIE_BETWEEN_TWO_FILES = """
import os, pathlib, caveman_refactor
replace = pathlib.Path.replace
def dying(self, target):
    replace(self, target)
    if str(target).endswith(".py"):
        os._exit(9)
pathlib.Path.replace = dying
caveman_refactor.fix("cut.py::save", "rename to store", callers=True)
"""
# Run by the release's own interpreter, and by the tests.
DESCRIBE_SURFACE = """
import dataclasses, inspect, json, typer.main, caveman_refactor
from caveman_refactor.cli.app import caveman_app
commands = typer.main.get_command(caveman_app).commands
public = {name: getattr(caveman_refactor, name) for name in caveman_refactor.__all__}
print(json.dumps({
    "options": {name: sorted(o for p in c.params for o in p.opts if o[0] == "-") for name, c in commands.items()},
    "parameters": {name: [p for p in inspect.signature(it).parameters if p[0] != "_"] for name, it in public.items()},
}))
"""


def main():
    programs, folder = Path(sys.argv[1]), Path(__file__).with_name(sys.argv[2])
    with tempfile.TemporaryDirectory() as scratch, Endpoint() as model:
        os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(CAVEMAN_API_BASE=model.url, CAVEMAN_MODEL="scripted", CAVEMAN_VERIFY="syntax")
        project = Project(Path(scratch))
        project.write_all(FILES)
        ids = use(project, model)
        surface = project.run("python", "-c", DESCRIBE_SURFACE).json
        assert project.run("python", "-B", "-c", DIE_BETWEEN_TWO_FILES).code == 9
        caches = shutil.ignore_patterns("copies", "index.*", "*.lock", ".gitignore", "__pycache__")
        shutil.copytree(scratch, folder / "project", ignore=caches)
    (folder / "project/.caveman").rename(folder / "state")
    (folder / "record.json").write_text(json.dumps({"ids": ids, **surface}, indent=1) + "\n")


def use(project, model):
    def fix(*arguments):
        return project.caveman("fix", *arguments, "--json").json["id"]

    model.will(block("import math\n\n" + FILES["applied.py"].replace("return size", "return math.ceil(size)")))
    ids = {"applied": fix("applied.py::area", "round up")}
    model.will(block("def half(n):\n    return n >> 1"))
    ids["held"] = fix("held.py::half", "shift")
    ids["renamed"] = fix("renamed.py::load", "rename to fetch", "--callers")
    model.will(replacing("x = 0", "x = 1"))
    ids["batch"] = project.caveman("batch", "many.py::first", "-m", "start at one", "--json").json["batch"]
    project.caveman("batch", "many.py::second", "-m", "start at one", "--dry-run")
    model.will("ACTION: read_file\nPATH: held.py", "ACTION: write_file\nPATH: notes.txt\n```\nSeen.\n```")
    ids["agent"] = project.caveman("agent", "take notes", "--turns", "2", "--json").json["id"]
    return ids


if __name__ == "__main__":
    main()
