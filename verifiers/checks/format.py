"""Our own edits are formatted before any check, so only someone else's change can fail this one."""

from verifiers.candidate import Candidate
from verifiers.checks.base import Checker
from verifiers.report import Report, Verdict
from verifiers.toolchains.base import Toolchain


class Format(Checker):
    name, activity = "format", "Formatting"
    tier = "syntax"

    def applies(self, candidate: Candidate, so_far: Verdict) -> bool:
        return not so_far.failure and bool(self._unformatted(candidate) or self._troubles(candidate))

    def check(self, tools: Toolchain, candidate: Candidate, so_far: Verdict) -> Report:
        if paths := self._unformatted(candidate):
            formatters = self.context.style_tools.style(paths[0]).formatters
            names = dict.fromkeys(formatter.command.name for formatter in formatters if formatter.is_certain)
            return Report("failed", f"{' or '.join(names)} would reformat {', '.join(paths)}")
        return Report("skipped", "; ".join(self._troubles(candidate)))

    def _unformatted(self, candidate: Candidate) -> list[str]:
        """List the changed files that a formatter would rewrite, and left alone before."""
        if not candidate.policy.expects_formatting:
            return []
        paths = [path for path in candidate.written_paths if not self._is_formatted(path, candidate.new(path))]
        return [path for path in paths if self._is_formatted(path, candidate.old(candidate.former_path(path)))]

    def _is_formatted(self, path: str, data: bytes) -> bool:
        return not data or self.context.style_tools.format(path, data, was=b"") == data

    def _troubles(self, candidate: Candidate) -> list[str]:
        troubles = self.context.style_tools.troubles
        return sorted({troubles[path] for path in candidate.written_paths if troubles.get(path)})
