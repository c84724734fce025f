"""The two versions of the project that a check compares."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from caveman_refactor.config.layers import PROJECT_FILES, load_settings
from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.git import Git
from indexer.source.folders import ENVIRONMENT_MARKS
from verifiers.change import Change, FileChange, Files, new_files
from verifiers.sandbox.copy_plan import LARGE_FILE_BYTES, NEVER_COPIED

MAX_FILES = 2_000
_NO_FILE, _PLAIN_FILE = "000000", "100"  # git's modes; the others are links and submodules
_DEEPEN = " This clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
NEVER = [f"--exclude={name}" for name in sorted({*NEVER_COPIED, "node_modules"})]


class MergeInProgress(UsageError):
    pass


@dataclass(frozen=True)
class Comparison:
    command: Command  # with the settings of the base
    change: Change
    base: str = ""
    overlay: Files = field(default_factory=dict)  # under --staged, the other files as git's index has them
    not_compared: Sequence[str] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.base, new_files(self.change))).encode()).hexdigest()


class _NotComparable(Exception):
    """A link, a submodule or a huge file."""


@dataclass(frozen=True)
class _Entry:
    """A file as a commit or the index has it."""

    mode: str
    id: str


def compare(command: Command, staged: bool, since: str, uncommitted: Files | None = None) -> Comparison:
    """Compare the work tree, or the index, with a commit. `uncommitted` files count as part of that base."""
    git, uncommitted = repository(command.root), uncommitted or {}
    if staged and since:
        raise UsageError("--staged compares the index with HEAD, and --since the work tree with a commit. Choose one.")
    base = _commit(git, since or (git.range_of_pre_commit() or ["HEAD"])[0])
    if git.is_merging or git.run("ls-files", "--unmerged"):
        raise MergeInProgress("A merge is in progress, and most of its changes are other people's. Finish it first.")
    untracked = dict.fromkeys(_untracked(git), _Entry(_NO_FILE, ""))
    # What the index has, where the work tree has something else.
    indexed = untracked | _differences(git)
    committed = _differences(git, "--cached", base) if staged else untracked | _differences(git, base)
    command = _with_settings_of(command, git, base, uncommitted)
    paths = {*committed, *uncommitted, *(indexed if staged else ())}
    paths = {path for path in paths if not command.settings.excludes(path)}
    if len(paths) > MAX_FILES:
        raise UsageError(
            f"{len(paths):,} files differ; the limit is {MAX_FILES:,}. Is a folder missing from .gitignore?"
        )
    change, overlay, not_compared = {}, {}, _outside(git, base, staged)
    not_compared += sorted(filter(command.settings.excludes, committed))
    for path in sorted(paths):
        try:
            new = _stored(git, path, indexed[path]) if staged and path in indexed else _on_disk(command.root / path)
            old = _stored(git, path, committed[path]) if path in committed else new
            old = uncommitted.get(path, old)
        except _NotComparable:
            not_compared += [path] if path in committed else []
            continue
        if old == new:
            overlay[path] = new
        else:
            change[path] = FileChange(old, new)
    return Comparison(command, change, base, overlay, not_compared)


def accepted_in_trailers(comparison: Comparison) -> list[str]:
    """List the tests that the commits since the base accept as weakened."""
    trailers = "--format=%(trailers:key=Caveman-Accept,valueonly,unfold)"
    listing = Git(comparison.command.root).line(
        "log", "--no-show-signature", trailers, f"{comparison.base}..HEAD", "--"
    )
    return [line.strip() for line in listing.splitlines() if line.strip()]


def repository(root: Path) -> Git:
    try:
        Git(root).line("rev-parse", "--show-toplevel")
    except FileNotFoundError:
        raise UsageError("A check compares with a commit, and git is not installed.") from None
    except UsageError as error:
        if "not a git repository" not in str(error):
            raise
        raise UsageError(f"A check compares with a commit, and {root} is in no git repository.") from None
    return Git(root)


def _commit(git: Git, ref: str) -> str:
    try:
        return git.line("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    except UsageError:
        if ref == "HEAD":
            raise UsageError("The repository has no commit yet, so there is nothing to compare with.") from None
        if ".." in ref:
            raise UsageError(f"--since {ref}: name one commit. The other end is always the work tree.") from None
        raise UsageError(f"--since {ref}: there is no such commit.{_DEEPEN if git.is_shallow else ''}") from None


def _with_settings_of(command: Command, git: Git, commit: str, uncommitted: Files) -> Command:
    """Take the project's settings from the base, so that a change cannot loosen its own check."""
    stored = dict[str, bytes | None].fromkeys(PROJECT_FILES)
    for line in git.words("ls-tree", "-z", commit, "--", *PROJECT_FILES):
        mode, _, id, name = line.split()
        try:
            stored[name] = _stored(git, name, _Entry(mode, id))
        except _NotComparable:  # a link is followed
            del stored[name]
    settings = load_settings(command.root, command.flags, {**stored, **uncommitted})
    if "test_budget" not in {*settings.origins, *command.settings.origins}:  # the MCP server has a default of its own
        settings = replace(settings, test_budget=command.settings.test_budget)
    return replace(command, settings=settings)


def _differences(git: Git, *versions: str) -> dict[str, _Entry]:
    """Map each path in the project that differs to its entry in the earlier version."""
    words = git.words("diff", "--raw", "-z", "--no-abbrev", "--no-renames", "--relative", *versions, "--")
    facts = (line.removeprefix(":").split() for line in words[::2])
    return {path: _Entry(mode, id) for path, (mode, _, id, *_) in zip(words[1::2], facts, strict=True)}


def _untracked(git: Git) -> list[str]:
    """List untracked files, without environments and caches, which not every project has git ignore."""
    paths = git.words("ls-files", "--others", "--exclude-standard", "-z", *NEVER)
    environments = set[PurePosixPath]()
    for path in map(PurePosixPath, paths):
        environments.update(place.parent for place in (path, *path.parents) if place.name in ENVIRONMENT_MARKS)
    environments.discard(PurePosixPath())
    return [path for path in paths if environments.isdisjoint(PurePosixPath(path).parents)]


def _outside(git: Git, base: str, staged: bool) -> list[str]:
    prefix = git.line("rev-parse", "--show-prefix")
    paths: Iterable[str] = git.words("diff", "--name-only", "-z", "--no-relative", *["--cached"] * staged, base, "--")
    return ["../" * prefix.count("/") + path for path in paths if not path.startswith(prefix)]


def _stored(git: Git, path: str, entry: _Entry) -> bytes | None:
    """Read a file from git, with the line endings that a checkout would give it."""
    if entry.mode == _NO_FILE:
        return None
    if not entry.mode.startswith(_PLAIN_FILE) or int(git.line("cat-file", "-s", entry.id)) > LARGE_FILE_BYTES:
        raise _NotComparable
    from_top = (git.folder / path).relative_to(git.top)
    return Git(git.top).run("cat-file", "--filters", f"--path={from_top}", entry.id)


def _on_disk(file: Path) -> bytes | None:
    if file.is_symlink() or (file.exists() and (not file.is_file() or file.stat().st_size > LARGE_FILE_BYTES)):
        raise _NotComparable
    return file.read_bytes() if file.exists() else None
