"""Run the old function and the new one on the same inputs.

Hypothesis is built for one version of Python, so it runs in ours (see search.py) and sends inputs as text to
two processes of the project's interpreter (see runtime/caveman_twin.py).
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.report import Diagnostic, Report, Unavailable, counted
from verifiers.runner import last_words
from verifiers.toolchains.base import Selection
from verifiers.toolchains.python import PythonTools, runners

SEARCH_SECONDS = 10
_RECORDING_SECONDS = 300
_START = "import sys; sys.path.insert(0, sys.argv[1]); from verifiers.toolchains.python.search import main; main()"


def compare(tools: PythonTools, candidate: Candidate, entry: str, related: frozenset[str]) -> Report:
    """`related` are the test files that reach the function; the calls that they make are the first inputs."""
    env, workspace, [region] = tools.environment, tools.workspace, candidate.regions
    (env.runtime / "calls").write_bytes(b"")
    if related:
        with suppress(Unavailable):
            tools.run_tests(
                candidate.before, Selection(only=related, record=entry), _RECORDING_SECONDS, [region.path], None
            )
    workspace.lay(candidate.after)
    (old_text := env.runtime / "old_version").write_bytes(candidate.before[region.path])
    runners.write_plan(env, Selection(), [])
    roots, file = env.source_roots(env.project_of(region.path)), workspace.root / region.path
    about = {"file": str(file), "name": region.name, "module": env.module_name(region.path)}
    job = {
        "command": [env.python, "-B", "-m", "caveman_twin"],
        "variables": {"PYTHONPATH": os.pathsep.join(map(str, [env.runtime, *roots, *env.outside_path()]))},
        "old": {**about, "text": str(old_text), "line": region.old_line},
        "new": {**about, "text": str(file), "line": region.new_lines.start},
        "seconds": SEARCH_SECONDS,
    }
    argv = [sys.executable, "-I", "-c", _START, str(Path(__file__).parents[3])]
    variables = {"PYTHONHASHSEED": "0", "HYPOTHESIS_STORAGE_DIRECTORY": str(workspace.home / "hypothesis")}
    done = env.runner.run(argv, workspace.root, 120 + 6 * SEARCH_SECONDS, variables, json.dumps(job).encode())
    if done.code:
        raise Unavailable(f"not comparable: {'out of time' if done.timed_out else last_words(done.output)}")
    found = json.loads(workspace.relative(done.output.splitlines()[-1]))
    if found["difference"]:
        return Report("failed", found["difference"], (Diagnostic(found["difference"]),))
    if found["obstacle"]:
        raise Unavailable(f"not comparable: {found['obstacle']}")
    return Report("passed", f"alike on {counted(found['compared'], 'input')}, {found['recorded']} from tests")
