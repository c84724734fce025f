"""From findings to the targets that hold them, each with one instruction. All are checked before any request."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path

from caveman_refactor.edit.permissions import quoted
from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.findings.sources import Found
from caveman_refactor.tasks.worklist import Work, target_at
from indexer.codebase import is_source
from indexer.errors import SourceError
from indexer.index.lookup import label
from indexer.source import Source, plain
from indexer.source.target import Target
from verifiers.lint.findings.finding import Finding
from verifiers.sandbox.baselines import Cache
from verifiers.sandbox.repository import top_of

_INSTRUCTION = "fix these findings at their cause, and keep its behaviour otherwise"
_MOST_HINTS, _LONGEST_REMARK = 3, 400


def work_on(command: Command, found: Found, instruction: str) -> Work:
    """Turn findings into jobs. Those from a file are placed once, as --resume needs them after lines have moved."""
    placed = Cache(command.state / "findings")
    key = ["jobs", found.digest, found.saved_ns, str(command.cwd), instruction]
    if found.saved_ns and (known := placed.recall(key)):
        items = [Job(**job | {"targets": (Target(**job["targets"][0]),)}) for job in known["items"]]
        return Work(items, known["left"])
    work = _Placer(command, found, instruction or _INSTRUCTION).work()
    if found.saved_ns:
        placed.remember(key, asdict(work))
    return work


def refuse_outdated(command: Command, items: Sequence[Job]) -> None:
    for item in items:
        if not command.codebase.find_again(command.codebase.read(item.target.path), item.target):
            raise _stale(f"{item.typed} has changed since they were made. To carry a batch on, add --resume")


def _stale(why: str) -> UsageError:
    return UsageError(f"The findings are stale: {why}. Nothing was sent. Run the tool again, or let --finder run it.")


@dataclass(frozen=True)
class _Placer:
    command: Command
    found: Found
    instruction: str

    def work(self) -> Work:
        by_file, items, left = defaultdict[str, list[Finding]](list), list[Job](), list[Finding]()
        project_path = cache(self._path)
        for finding in self.found.findings:
            path = project_path(finding.path)
            by_file[path].append(replace(finding, path=path))
        for path, findings in sorted(by_file.items()):
            findings.sort(key=lambda finding: finding.line)
            try:
                source = self.command.codebase.read(path) if self._is_editable(path) else None
                by_target = self._by_target(source, findings) if source else {}
            except SourceError as error:
                source, by_target = None, {}
                findings = [replace(finding, message=f"{finding.message} ({error})") for finding in findings]
            items += self._jobs(source, by_target) if source else ()
            left += [finding for finding in findings if not any(finding.line in target.lines for target in by_target)]
        return Work(
            items, [f"{finding.path}:{finding.line}: {finding.message}".removeprefix(":0: ") for finding in left]
        )

    def _path(self, written: str) -> str:
        root, path = self.command.root, Path(written.replace("\\", "/"))
        if written in ("", "."):
            return ""
        bases = (root,) if self.found.is_from_the_root else (self.command.cwd, root, top_of(root))
        file = next((base / path for base in bases if (base / path).exists()), bases[0] / path).resolve()
        if not file.is_relative_to(root):
            raise UsageError(f"A finding is in {written}, which is outside the project at {root}. Nothing was sent.")
        if not file.exists():
            raise _stale(f"there is no {written}, or they were made in another folder")
        if self.found.saved_ns and file.is_file() and file.stat().st_mtime_ns > self.found.saved_ns:
            raise _stale(f"{written} was saved after they were")
        return file.relative_to(root).as_posix()

    def _is_editable(self, path: str) -> bool:
        return is_source(path) and not self.command.settings.excludes(path)

    def _by_target(self, source: Source, findings: Sequence[Finding]) -> dict[Target, list[Finding]]:
        """Group findings by target. A class that has findings of its own takes those of its methods too."""
        for finding in findings:
            line = source.between(finding.line, finding.line)
            if finding.line > len(source.lines) + 1 or (finding.line and finding.code not in line):
                raise _stale(f"{source.path}:{finding.line} is not what they say")
        targets, by_target, end = self.command.codebase.targets(source), {}, 0
        chosen = {target_at(targets, finding.line) for finding in findings}
        for target in targets:
            if target in chosen and target.first_line > end:
                by_target[target] = [finding for finding in findings if finding.line in target.lines]
                end = target.lines[-1]
        return by_target

    def _jobs(self, source: Source, by_target: dict[Target, list[Finding]]) -> Iterator[Job]:
        for target, findings in by_target.items():
            remarks = dict.fromkeys(_remark(source, target, finding) for finding in findings)
            instruction = "\n".join([self.instruction, *map(quoted, remarks)])
            typed = label(target, self.command.codebase.targets(source))
            yield Job(typed, instruction, (target,), tuple(finding.rule for finding in findings))


def _remark(source: Source, target: Target, finding: Finding) -> str:
    """Word a finding for the model. It quotes the line, as the model sees no numbers."""
    hints = [hint for hint in finding.hints[:_MOST_HINTS] if len(hint) < _LONGEST_REMARK]
    code = plain(source.between(finding.line, finding.line)).strip()
    alike = [number for number in target.lines if source.between(number, number).strip() == code]
    which = f" (occurrence {alike.index(finding.line) + 1} of {len(alike)})" if alike[1:] else ""
    return "\n  ".join([finding.message[: 2 * _LONGEST_REMARK], f"at{which}: {code[:_LONGEST_REMARK]}", *hints])
