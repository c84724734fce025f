"""Answer a coding agent's hooks: note where it starts, and judge the whole repository each time it wants to stop."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path, PurePosixPath

from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.check.advice import advice, for_the_reviewer
from caveman_refactor.tasks.check.comparison import Comparison, compare, repository
from caveman_refactor.tasks.check.inspecting import inspect
from caveman_refactor.tasks.check.inspection import Annotation, Inspection
from caveman_refactor.tasks.git import Git
from verifiers.change import Files
from verifiers.report import first_few
from verifiers.sandbox.baselines import Cache

MOST_BLOCKS = 3
_MOST_TOLD, _MOST_KEPT_BYTES = 8, 1_000_000


@dataclass(frozen=True)
class HookEvent:
    folder: Path
    session: str
    is_start: bool

    @classmethod
    def read(cls, data: bytes) -> "HookEvent":
        try:
            event = json.loads(data)
            is_start = event.get("hook_event_name") == "SessionStart"
            return cls(Path(event.get("cwd") or "."), str(event.get("session_id") or ""), is_start)
        except (ValueError, AttributeError, TypeError):
            raise UsageError('--stop-hook reads an event such as {"cwd": "..."} on standard input.') from None

    @property
    def root(self) -> Path:
        """The top of the work tree that the agent is in. A home folder's repository of dot files is no project."""
        if not self.folder.is_dir():
            raise UsageError(f"There is no folder {self.folder}.")
        top = repository(self.folder).top
        return self.folder if top == Path.home() else top


@dataclass(frozen=True)
class HookAnswer:
    reason: str = ""  # for the agent, which then may not stop
    message: str = ""  # for the user


@dataclass
class _Session:
    commit: str
    uncommitted: dict[str, str | None]  # what was the user's own work when it started, in Base64
    blocks: dict[str, int] = field(default_factory=dict)  # by failure
    told: list[str] = field(default_factory=list)
    last_tree: str = ""
    last_failure: str = ""


@dataclass(frozen=True)
class StopHook:
    command: Command
    event: HookEvent
    staged: bool
    since: str
    mutants: bool
    accepted: tuple[str, ...]

    def answer(self) -> HookAnswer:
        cache, key = Cache(self.command.state / "stops"), ["session", self.event.session]
        stored = cache.recall(key)
        session = _Session(**stored) if stored else self._begin()
        cache.remember(key, asdict(session))
        if self.event.is_start:
            return HookAnswer()
        answer = self._judge(session)
        cache.remember(key, asdict(session))
        return answer

    def _begin(self) -> _Session:
        comparison, uncommitted = compare(self.command, False, ""), dict[str, str | None]()
        for path, file in comparison.change.items() if self.event.is_start else ():
            text = (file.after or b"").decode(errors="replace")
            # A file that is left out counts as the agent's work, which is the safe side.
            if len(text) < _MOST_KEPT_BYTES and self.command.redactor(text) == text:
                uncommitted[path] = None if file.after is None else b64encode(file.after).decode()
        return _Session(comparison.base, uncommitted)

    def _judge(self, session: _Session) -> HookAnswer:
        comparisons = list(self._comparisons(session))
        base = comparisons[-1].base
        tree = repr(
            [[c.digest for c in comparisons], self.command.flags, self.mutants, self.command.options, self.accepted]
        )
        if tree == session.last_tree:  # the agent has only talked since, so it has nothing more to try
            return _letting_go(session.last_failure, base)
        inspections = [inspect(comparison, self.mutants, self.accepted) for comparison in comparisons]
        failed = next((found for found in inspections if found.status == "failed"), None)
        unchecked = [
            f"The change is unchecked. {found.message}" for found in inspections if found.status == "unchecked"
        ]
        # The cause of a gap lies outside the tree, and may be mended.
        session.last_tree, session.last_failure = "" if unchecked else tree, _in_brief(failed) if failed else ""
        if failed:
            faults = {_identity(fault) for fault in failed.annotations if fault.level == "error"}
            session.blocks |= {fault: session.blocks.get(fault, 0) + 1 for fault in faults}
            may_block = any(session.blocks[fault] <= MOST_BLOCKS for fault in faults)
            return HookAnswer(reason=advice(failed)) if may_block else _letting_go(session.last_failure, base)
        news = [line for found in inspections for line in for_the_reviewer(found) if line not in session.told]
        session.told += news
        lines = [*unchecked, *news]
        return HookAnswer(message="caveman check: " + first_few(lines, _MOST_TOLD, "\n")) if lines else HookAnswer()

    def _comparisons(self, session: _Session) -> Iterator[Comparison]:
        """Compare the repository with the start. A project within it that has settings of its own goes by those."""
        since, uncommitted = self._start_of(session)
        whole = compare(self.command, self.staged, since, uncommitted)
        rest = dict(whole.change)
        for folder in _folders_with_settings(whole):
            inner = Command.open(self.command.root / folder, self.command.flags, options=self.command.options)
            if inner.root == self.command.root / folder and any(path.startswith(folder) for path in rest):
                rest = {path: file for path, file in rest.items() if not path.startswith(folder)}
                own = {path.removeprefix(folder): data for path, data in uncommitted.items() if path.startswith(folder)}
                yield compare(inner, self.staged, since, own)
        yield replace(whole, change=rest)

    def _start_of(self, session: _Session) -> tuple[str, Files]:
        if self.since or self.staged or not self.event.session:
            return self.since, {}
        with suppress(UsageError):
            # After a rebase or a switch of branch, only what the two histories share is not the agent's.
            shared = Git(self.command.root).line("merge-base", session.commit, "HEAD")
            kept = session.uncommitted if shared == session.commit else {}
            return shared, {path: None if data is None else b64decode(data) for path, data in kept.items()}
        return session.commit, {}


def _folders_with_settings(comparison: Comparison) -> list[str]:
    git = Git(comparison.command.root)
    listed = git.words("ls-tree", "-r", "-z", "--name-only", comparison.base)
    files = [path for path in listed if path.endswith("/caveman.toml")]
    files += [
        path for path in git.files_holding(["[tool.caveman]"], comparison.base) if path.endswith("/pyproject.toml")
    ]
    folders = {f"{PurePosixPath(path).parent}/" for path in files}
    return sorted((folder for folder in folders if (git.folder / folder).is_dir()), reverse=True)


def _identity(fault: Annotation) -> str:
    """Know a failure again, though its values and its line have changed."""
    return f"{fault.rule} {fault.test or fault.path}"


def _in_brief(failed: Inspection) -> str:
    first = next(fault for fault in failed.annotations if fault.level == "error")
    return f"{failed.message} {first.message.splitlines()[0]}"


def _letting_go(failure: str, base: str) -> HookAnswer:
    if not failure:
        return HookAnswer()
    command = f"caveman check --since {base[:12]}"
    return HookAnswer(message=f"caveman check: The agent stops with this unmended. {failure}\nFor more: {command}")
