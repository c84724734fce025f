"""Import one module of the copy in a process of its own; see runtime/caveman_load.py."""

import json

from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.report import Diagnostic
from verifiers.sandbox.runner import last_words
from verifiers.toolchains.base import Selection, diagnose
from verifiers.toolchains.python import runners
from verifiers.toolchains.python.environment import Environment

_SECONDS = 60


def failure_to_load(env: Environment, files: Files, path: str) -> Diagnostic | None:
    env.workspace.lay(files)
    runners.write_plan(env, Selection(), [])
    argv = [env.python, "-B", "-m", "caveman_load", env.module_name(path), str(env.workspace.root / path)]
    variables = {"PYTHONPATH": env.python_path(env.project_of(path))}
    done = env.runner.run_tests(argv, env.workspace.root, _SECONDS, variables)
    if done.excess:
        return Diagnostic(f"importing it goes over {done.excess}")
    if done.timed_out:
        return Diagnostic(f"importing it takes over {_SECONDS} s")
    if done.code:
        return Diagnostic(env.workspace.relative(last_words(done.output)))
    answer = json.loads(env.workspace.relative(done.output.splitlines()[-1]))
    if answer["stopped"]:
        raise Unavailable(f"importing {path} {answer['stopped']}, which is not allowed here")
    return diagnose(answer["error"]) if answer["error"] else None
