"""The project's `check_command` must object to nothing that it did not object to before."""

import os
import shlex
from contextlib import suppress

from verifiers.candidate import Candidate
from verifiers.change import Files
from verifiers.checks.base import CheckContext, Checker
from verifiers.checks.commands import SECONDS, CommandRun, from_the_root, run_in_copy
from verifiers.checks.diagnostics import newly_found, quoting, refusal
from verifiers.errors import Unavailable
from verifiers.lint.findings.finding import Unreadable
from verifiers.lint.findings.reading import breakdown_in, findings_in
from verifiers.lint.findings.text import in_text, without_colour
from verifiers.report import Diagnostic, Gap, Place, Report, Verdict, counted
from verifiers.sandbox.runner import cause_in
from verifiers.settings import Tier
from verifiers.toolchains.base import Toolchain, diagnose
from verifiers.toolchains.python import PythonTools

_MOST_OUTPUT = 4_000
_RUNS_KEPT = 4


class _NoAnswer(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


class CheckCommand(Checker):
    name, activity = "check_command", "Running check_command"
    tier: Tier = "types"

    def __init__(self, context: CheckContext) -> None:
        self._context, self._argv = context, context.settings.check_command
        self._title = f"`{shlex.join(self._argv)}`"
        self._runs: dict[str, CommandRun] = {}

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return bool(self._argv)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        try:
            return self._judge(candidate)
        except _NoAnswer as lack:
            cause = f"{self._title} {lack.cause}"
            return Report("skipped", cause, gap=Gap(self.name, cause, lack.remedy))

    def _judge(self, candidate: Candidate) -> Report:
        new = self._run(candidate.after)
        if not new.done.code and not new.rewritten:
            return Report("passed", f"{self._title} passes")
        old = self._run(candidate.before)
        if new.done.code and not old.done.code:
            detail = f"{self._title} passes without the change, and fails with it:\n{_ends(self._output(new))}"
            return Report("failed", detail, tuple(self._findings(new)))
        if rewritten := [path for path in new.rewritten if candidate.former_path(path) not in old.rewritten]:
            detail = f"{self._title} rewrites {', '.join(rewritten)}, which it leaves alone without the change"
            return Report("failed", f"{detail}\n{_ends(self._output(new))}".strip())
        if not new.done.code:
            return Report("passed", f"{self._title} passes")
        return self._compare_failures(old, new, candidate)

    def _compare_failures(self, old: CommandRun, new: CommandRun, candidate: Candidate) -> Report:
        found, output, old_output = self._findings(new), self._output(new), self._output(old)
        if new_findings := newly_found(self._findings(old), found, candidate):
            return refusal([quoting(finding, candidate) for finding in new_findings])
        # It may object in words that we cannot read as a finding, such as "Would reformat m.py".
        has_more_to_say = any(
            output.count(path) > old_output.count(candidate.former_path(path)) for path in candidate.written_paths
        )
        if not found or has_more_to_say or breakdown_in(output):
            cause = f"fails without the change too, and the two failures cannot be compared: {cause_in(output)}"
            raise _NoAnswer(cause, "Make it pass on the old code, or change `check_command`.")
        return Report(
            "passed", f"{self._title}: no new findings; {counted(len(found), 'finding')} from before the edit"
        )

    def _run(self, files: Files) -> CommandRun:
        tree = self._context.workspace.fingerprint(files)
        run = self._runs.pop(tree, None) or self._run_afresh(files)
        self._runs[tree] = run
        if len(self._runs) > _RUNS_KEPT:
            del self._runs[next(iter(self._runs))]
        return run

    def _run_afresh(self, files: Files) -> CommandRun:
        try:
            run = run_in_copy(self._context, self._argv, files, variables=self._import_path(files))
        except Unavailable as error:
            raise _NoAnswer(f"does not start: {error}", "Install it, or correct `check_command`.") from None
        if run.done.timed_out:
            raise _NoAnswer(f"did not finish in {SECONDS} s", "Give `check_command` less to do.")
        if run.done.code < 0:
            raise _NoAnswer(f"was ended by signal {-run.done.code}", "See that it runs to its end.")
        return run

    def _import_path(self, files: Files) -> dict[str, str]:
        """Makes Python import the copy. An editable install would lead it to the code without the change."""
        workspace = self._context.workspace
        for tools in self._context.toolchains:
            if isinstance(tools, PythonTools) and any(path.endswith(tools.suffixes) for path in workspace.paths):
                workspace.lay(files)
                folders = [*tools.environment.source_roots(workspace.root), *tools.environment.outside_path()]
                return {"PYTHONPATH": os.pathsep.join(map(str, folders))}
        return {}

    def _output(self, run: CommandRun) -> str:
        return self._context.workspace.relative(without_colour(f"{run.answer}\n{run.done.output}")).strip()

    def _findings(self, run: CommandRun) -> list[Diagnostic]:
        found = in_text(run.done.output)
        with suppress(Unreadable):
            found = [*findings_in(run.answer), *found]
        placed = from_the_root(self._context.workspace, found)
        return [diagnose(finding.message, Place(finding.path, finding.line)) for finding in placed]


def _ends(output: str) -> str:
    half = _MOST_OUTPUT // 2
    return output if len(output) <= _MOST_OUTPUT else f"{output[:half]}\n...\n{output[-half:]}"
