"""Run the old function and the new one on the same inputs.

Hypothesis is built for one version of Python, so it runs in ours (see search.py) and sends inputs as text to
two processes of the project's interpreter (see runtime/caveman_worker.py).
"""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.errors import Unavailable
from verifiers.report import Diagnostic, Report, counted
from verifiers.sandbox.runner import last_words
from verifiers.toolchains.base import Selection
from verifiers.toolchains.python import PythonTools, runners
from verifiers.toolchains.python.runtime.caveman_messages import Conclusion, SearchRequest, Version, decode, encode

SEARCH_SECONDS, MOST_INPUTS = 10, 1000
_SHOWING_SECONDS, _MOST_SHOWN = 2, 3
_RECORDING_SECONDS = 300
_START = "import sys; sys.path.insert(0, sys.argv[1]); from verifiers.preserve.search import main; main()"


def compare(tools: PythonTools, candidate: Candidate, entry: str, related: frozenset[str]) -> Report:
    """Compare the two versions. The calls that the `related` test files make are the first inputs."""
    _record_calls(tools, candidate.tests_alone, Selection(only=related, record=entry))
    found = _search(tools, _prepared_request(tools, candidate))
    for difference in found.differences:
        return Report("failed", difference, (Diagnostic(difference),))
    if found.obstacle:
        raise Unavailable(f"not comparable: {found.obstacle}")
    return Report("passed", f"alike on {counted(found.compared, 'input')}, {found.recorded} from tests")


def differences(tools: PythonTools, candidate: Candidate, witnesses: Selection) -> tuple[str, ...]:
    """List a few inputs on which a change that is meant to differ does, starting from its own tests' calls."""
    [survey] = tools.survey(candidate)
    _record_calls(tools, candidate.tests_alone, replace(witnesses, record=survey.entry))
    request = replace(_prepared_request(tools, candidate), seconds=_SHOWING_SECONDS, most_differences=_MOST_SHOWN)
    with suppress(Unavailable):
        return tuple(_search(tools, request).differences)
    return ()


def _record_calls(tools: PythonTools, files: Files, selection: Selection) -> None:
    (tools.environment.runtime / "calls").write_bytes(b"")
    if selection.only:
        with suppress(Unavailable):
            tools.run_tests(files, selection, _RECORDING_SECONDS, None)


def _prepared_request(tools: PythonTools, candidate: Candidate) -> SearchRequest:
    env, workspace, [region] = tools.environment, tools.workspace, candidate.regions
    assert region.old_lines, "only a function that was there before is compared"
    workspace.lay(candidate.after)
    old_source = env.runtime / "old_version"
    old_source.write_bytes(candidate.old(region.path))
    runners.write_plan(env, Selection(), [])
    file = str(workspace.root / region.path)
    new = Version(env.module_name(region.path), region.name, file, source_file=file, line=region.new_lines.start)
    return SearchRequest(
        command=[env.python, "-B", "-m", "caveman_worker"],
        variables={"PYTHONPATH": env.python_path(env.project_of(region.path))},
        old=replace(new, source_file=str(old_source), line=region.old_lines.start),
        new=new,
        seconds=SEARCH_SECONDS,
        most_inputs=MOST_INPUTS,
    )


def _search(tools: PythonTools, request: SearchRequest) -> Conclusion:
    workspace = tools.workspace
    argv = [sys.executable, "-I", "-c", _START, str(Path(__file__).parents[2])]
    variables = {"PYTHONHASHSEED": "0", "HYPOTHESIS_STORAGE_DIRECTORY": str(workspace.home / "hypothesis")}
    done = tools.environment.runner.run(
        argv, workspace.root, 120 + 6 * SEARCH_SECONDS, variables, encode(request).encode()
    )
    if done.code:
        raise Unavailable(f"not comparable: {'out of time' if done.timed_out else last_words(done.output)}")
    conclusion: Conclusion = decode(workspace.relative(done.output.splitlines()[-1]))
    return conclusion
