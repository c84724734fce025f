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
            names = dict.fromkeys(
                its.command.name for its in self.context.style_tools.style(paths[0]).formatters if its.is_certain
            )
            return Report("failed", f"{' or '.join(names)} would reformat {', '.join(paths)}")
        return Report("skipped", "; ".join(self._troubles(candidate)))

    def _unformatted(self, candidate: Candidate) -> list[str]:
        """Of the files that were in order before, by the formatters that the project has surely chosen."""

        def is_in_order(path: str, data: bytes) -> bool:
            return not data or self.context.style_tools.format(path, data, was=b"") == data

        return [
            path
            for path in (candidate.written_paths if candidate.policy.expects_formatting else ())
            if not is_in_order(path, candidate.new(path))
            and is_in_order(path, candidate.old(candidate.former_path(path)))
        ]

    def _troubles(self, candidate: Candidate) -> list[str]:
        return sorted(
            {trouble for path in candidate.written_paths if (trouble := self.context.style_tools.troubles.get(path))}
        )
