"""Record what a release stores and what it offers, for tests/test_promises.py.

    python -m tests.released.record BIN NAME

BIN is the bin folder of an environment with that release installed, and NAME the folder to make beside this file.
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters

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
MORE_FILES = {
    "shapes.py": "SIDES = 4\n\n\nclass Box:\n    size = 1\n    depth = 1\n    width = 1\n",
    "fees.py": "def fee(n):\n    rate = 2\n    base = 1\n    return n * rate + base\n",
    "test_fees.py": "from fees import fee\n\n\ndef test_fee():\n    assert fee(3) == 7\n",
    "todo.py": "def later():\n    x = 0  # TODO\n    y = 0\n    return x + y\n",
    "a.js": "// @ts-check\n/** One more. */\nexport function f(a) {\n  const b = a;\n  return b + 1;\n}\n",
    "a.go": "package a\n\n// F adds.\nfunc F(a int) int {\n\tb := a\n\treturn b + 1\n}\n",
}
_CACHES = ("copies", "index.*", "baselines", "findings", "*.lock", ".gitignore", "__pycache__")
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
import inspect, json, typer.main, caveman_refactor
from caveman_refactor.cli.app import caveman_app, fix_app
from caveman_refactor.config.layers import KNOWN
group = typer.main.get_command(caveman_app)
commands = {**group.commands, "caveman": group, "caveman-fix": typer.main.get_command(fix_app)}
public = {name: getattr(caveman_refactor, name) for name in caveman_refactor.__all__}
print(json.dumps({
    "options": {name: sorted(o for p in c.params for o in (*p.opts, *p.secondary_opts)) for name, c in commands.items()},
    "parameters": {name: [p for p in inspect.signature(it).parameters if p[0] != "_"] for name, it in public.items()},
    "settings": sorted(KNOWN),
}))
"""


def main():
    programs, folder = Path(sys.argv[1]), Path(__file__).with_name(sys.argv[2])
    with tempfile.TemporaryDirectory() as scratch, Endpoint() as model:
        os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(CAVEMAN_API_BASE=model.url, CAVEMAN_MODEL="scripted", CAVEMAN_VERIFY="syntax")
        project = Project(Path(scratch))
        project.write_all(FILES | MORE_FILES)
        record = {"ids": use(project, model), **use_more(project, model)}
        record |= project.run("python", "-c", DESCRIBE_SURFACE).json
        statuses = [run["status"] for run in project.caveman("log", "--json").json["runs"]]
        assert project.run("python", "-B", "-c", DIE_BETWEEN_TWO_FILES).code == 9
        caches = shutil.ignore_patterns(*_CACHES)
        shutil.copytree(scratch, folder / "project", ignore=caches)
        with tempfile.TemporaryDirectory() as another:
            record |= {"statuses": [*statuses, "unfinished"], "keys": keys_given(Project(Path(another)), model)}
    (folder / "project/.caveman").rename(folder / "state")
    (folder / "record.json").write_text(json.dumps(record, indent=1) + "\n")


def use(project, model):
    def fix(*arguments):
        return project.caveman("fix", *arguments, "--json").json["id"]

    model.will(block("import math\n\n" + FILES["applied.py"].replace("return size", "return math.ceil(size)")))
    ids = {"applied": fix("applied.py::area", "round up")}
    model.will(block("def half(n):\n    return n >> 1"))
    ids["held"] = fix("held.py::half", "shift", "--max-diff", "0.4")
    ids["renamed"] = fix("renamed.py::load", "rename to fetch", "--callers")
    model.will(replacing("x = 0", "x = 1"))
    ids["batch"] = project.caveman("batch", "many.py::first", "-m", "start at one", "--json").json["batch"]
    project.caveman("batch", "many.py::second", "-m", "start at one", "--dry-run")
    model.will("ACTION: read_file\nPATH: held.py", "ACTION: write_file\nPATH: notes.txt\n```\nSeen.\n```")
    ids["agent"] = project.caveman("agent", "take notes", "--turns", "2", "--json").json["id"]
    return ids


def use_more(project, model):
    """The ids of edits that were written, and the diffs of those that wait."""

    def edit(reply, *arguments):
        model.will(reply)
        result = project.caveman(*arguments, "--yes", "--json").rows[0]
        assert result["status"] in ("applied", "proposed"), result
        return result

    shapes, kept = MORE_FILES["shapes.py"], ("--dry-run", "--verify", "tests")
    written = [
        edit(
            block(shapes.replace("4", "6").replace("1", "2", 1)),
            "fix",
            "shapes.py::SIDES",
            "grow",
            "--also",
            "shapes.py::Box",
        ),
        edit(block("def empty():\n    return Box()"), "fix", "shapes.py::empty", "add it", "--new"),
        edit(replacing("+ 1", "+ 2"), "fix", "a.js::f", "add two"),
        edit(replacing("+ 1", "+ 2"), "fix", "a.go::F", "add two"),
    ]
    waiting = [
        edit(guard_or_its_test, "fix", "fees.py::fee", "refuse zero", "--prove", "--test", "test_fees.py", *kept),
        edit(replacing("  # TODO", ""), "batch", "--finder", "grep -Hn TODO todo.py", "--allow", "docstring", *kept),
    ]
    project.caveman("drop", edit(replacing("= 2", "= 3"), "fix", "fees.py::fee", "dearer", "--dry-run")["id"])
    project.caveman("undo", edit(replacing("= 2", "= 4"), "fix", "fees.py::fee", "dearer")["id"])
    return {"written": [run["id"] for run in written], "waiting": {run["id"]: run["diff"] for run in waiting}}


def guard_or_its_test(request):
    if "You write tests" in str(request.body):
        return block("import pytest\n\ndef test_zero():\n    with pytest.raises(ValueError):\n        fee(0)")
    return replacing("    rate", "    if n <= 0:\n        raise ValueError(n)\n    rate")(request)


def keys_given(project, model):
    """Those of each command's JSON and of the MCP tools' arguments, as paths such as `fix.usage.prompt_tokens`."""

    def paths(value):
        if isinstance(value, dict):
            return {path for key in value for path in (key, *(f"{key}.{rest}" for rest in paths(value[key])))}
        return {path for item in value for path in paths(item)} if isinstance(value, list) else set()

    async def tools():
        async with Client(
            StdioServerParameters(command="caveman", args=["mcp"], cwd=project.root, env=dict(os.environ))
        ) as client:
            return {
                tool.name: dict.fromkeys(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools
            }

    def answer(*arguments):
        return project.caveman(*arguments, "--json").rows

    project.write_all({path: MORE_FILES[path] for path in ("fees.py", "test_fees.py")})
    project.commit_all()
    model.will(guard_or_its_test)
    given = {"fix": answer("fix", "fees.py::fee", "refuse zero", "--prove", "--yes", "--verify", "tests")}
    given["callers"] = answer("index", "--callers", "fees.py::fee")
    project.change("test_fees.py", "assert fee(3) == 7", "__import__('pytest').skip()")
    given["check"] = answer("check", "--verify", "tests")
    return sorted(paths(given | {"mcp": asyncio.run(tools())}))


if __name__ == "__main__":
    main()
