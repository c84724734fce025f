"""The fourth check: the old function and the new one must behave alike on the same inputs.

Hypothesis is built for one version of Python, so it runs in ours (see search.py) and sends inputs as text to
two processes of the project's interpreter (see runtime/caveman_twin.py).
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from verifiers.model import Change, Check, Selection, Unavailable, counted
from verifiers.runner import last_words
from verifiers.toolchains.python import PythonTools, runners

SEARCH_SECONDS = 10
_RECORDING_SECONDS = 300
_START = "import sys; sys.path.insert(0, sys.argv[1]); from verifiers.toolchains.python.search import main; main()"


def compare(tools: PythonTools, change: Change, entry: str, related: frozenset[str]) -> Check:
    """`related` are the test files that reach the function; the calls that they make are the first inputs."""
    env, workspace, [edit] = tools.environment, tools.workspace, change.edits
    (env.runtime / "calls").write_bytes(b"")
    if related:
        with suppress(Unavailable):
            tools.run_tests(change.before, Selection(only=related, record=entry), _RECORDING_SECONDS, [edit.path], None)
    workspace.lay(change.after)
    (old_text := env.runtime / "old_version").write_bytes(change.before[edit.path])
    runners.write_plan(env, Selection(), [])
    roots, file = env.source_roots(env.project_of(edit.path)), workspace.root / edit.path
    about = {"file": str(file), "name": edit.name, "module": _module_name(file, roots)}
    job = {
        "command": [env.python, "-B", "-m", "caveman_twin"],
        "variables": {"PYTHONPATH": os.pathsep.join(map(str, [env.runtime, *roots, *env.outside_path()]))},
        "old": {**about, "text": str(old_text), "line": edit.old_line},
        "new": {**about, "text": str(file), "line": edit.new_lines.start},
        "seconds": SEARCH_SECONDS,
    }
    argv = [sys.executable, "-I", "-c", _START, str(Path(__file__).parents[3])]
    variables = {"PYTHONHASHSEED": "0", "HYPOTHESIS_STORAGE_DIRECTORY": str(workspace.home / "hypothesis")}
    done = env.processes.run(argv, workspace.root, 120 + 6 * SEARCH_SECONDS, variables, json.dumps(job).encode())
    if done.code:
        raise Unavailable(f"not comparable: {'out of time' if done.timed_out else last_words(done.output)}")
    found = json.loads(workspace.relative(done.output.splitlines()[-1]))
    if found["difference"]:
        return Check("behaviour", "failed", found["difference"])
    if found["obstacle"]:
        raise Unavailable(f"not comparable: {found['obstacle']}")
    return Check(
        "behaviour", "passed", f"alike on {counted(found['compared'], 'input')}, {found['recorded']} from tests"
    )


def _module_name(file: Path, roots: list[Path]) -> str:
    base = max((root for root in roots if root in file.parents), key=lambda root: len(root.parts), default=file.parent)
    return ".".join(file.relative_to(base).with_suffix("").parts).removesuffix(".__init__")
