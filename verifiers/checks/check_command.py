"""The project's `check_command` must object to nothing that it did not object to before."""

import shlex
from contextlib import suppress

from verifiers.candidate import Candidate
from verifiers.checks.base import CheckContext, Checker
from verifiers.checks.commands import CommandRun, NoAnswer, StatedCommand
from verifiers.checks.diagnostics import as_diagnostics, failure_with_code, from_the_root, newly_found
from verifiers.lint.findings.finding import Unreadable
from verifiers.lint.findings.reading import breakdown_in, findings_in
from verifiers.lint.findings.text import in_text, without_colour
from verifiers.report import Diagnostic, Gap, Report, Verdict, counted, head_and_tail
from verifiers.sandbox.runner import cause_in
from verifiers.toolchains.base import Toolchain

_MOST_OUTPUT = 4_000


class CheckCommand(Checker):
    name, activity = "check_command", "Running check_command"
    tier = "types"

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._command = StatedCommand(context, context.settings.check_command, imports_the_project=True)
        self._title = f"`{shlex.join(self._command.argv)}`"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return bool(self._command.argv)

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        try:
            return self._judge(candidate)
        except NoAnswer as lack:
            cause = f"{self._title} {lack.cause}"
            return Report("skipped", cause, gap=Gap(self.name, cause, lack.remedy))

    def _judge(self, candidate: Candidate) -> Report:
        new = self._command.run(candidate.after)
        if not new.code and not new.rewritten:
            return Report("passed", f"{self._title} passes")
        old = self._command.run(candidate.before)
        output = head_and_tail(self._output(new), _MOST_OUTPUT)
        if new.code and not old.code:
            detail = f"{self._title} passes without the change, and fails with it:\n{output}"
            return Report("failed", detail, tuple(self._findings(new)))
        if rewritten := [path for path in new.rewritten if candidate.former_path(path) not in old.rewritten]:
            detail = f"{self._title} rewrites {', '.join(rewritten)}, which it leaves alone without the change"
            return Report("failed", f"{detail}\n{output}".strip())
        if not new.code:
            return Report("passed", f"{self._title} passes")
        return self._compare_failures(old, new, candidate)

    def _compare_failures(self, old: CommandRun, new: CommandRun, candidate: Candidate) -> Report:
        found, output, old_output = self._findings(new), self._output(new), self._output(old)
        if new_findings := newly_found(self._findings(old), found, candidate):
            return failure_with_code(new_findings, candidate)
        # It may object in words that we cannot read as a finding, such as "Would reformat m.py".
        has_more_to_say = any(
            output.count(path) > old_output.count(candidate.former_path(path)) for path in candidate.written_paths
        )
        if not found or has_more_to_say or breakdown_in(output):
            cause = f"fails without the change too, and the two failures cannot be compared: {cause_in(output)}"
            raise NoAnswer(cause, "Make it pass on the old code, or change `check_command`.")
        return Report(
            "passed", f"{self._title}: no new findings; {counted(len(found), 'finding')} from before the edit"
        )

    def _output(self, run: CommandRun) -> str:
        return self.context.workspace.relative(without_colour(f"{run.stdout}\n{run.stderr}")).strip()

    def _findings(self, run: CommandRun) -> list[Diagnostic]:
        found = in_text(run.stderr)
        with suppress(Unreadable):
            found = [*findings_in(run.stdout), *found]
        return as_diagnostics(from_the_root(self.context.workspace, found))
