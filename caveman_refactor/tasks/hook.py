"""Which functions a commit touches, and which of those still need the instruction. Git is only read."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from caveman_refactor.change import Subject
from caveman_refactor.errors import UsageError
from caveman_refactor.events import Event
from caveman_refactor.project import Project
from caveman_refactor.store.journal import Journal
from caveman_refactor.tasks.batch import began_with, earlier_run
from indexer.codebase import LANGUAGES
from indexer.errors import SourceError
from indexer.lookup import label
from indexer.source import Source, plain
from indexer.target import Target


def staged_items(project: Project, journal: Journal, instruction: str, files: Sequence[str]) -> list[Subject]:
    def warn(text: str) -> None:
        project.observer.tell(Event("warning", text))

    touched: list[Subject] = []
    for path, staged_name, committed_name in _staged_files(project, files):
        try:
            staged = _version(project, path, f":{staged_name}")
            functions = _touched(project, staged, committed_name)
            working = project.codebase.read(path)
            neighbours = project.codebase.functions(working)
        except SourceError as error:
            warn(f"Passing over {path}: {error}")
            continue
        helpers = [plain(added.new) for edit in journal.output_of(instruction, path) for added in edit.additions]
        for function in (f for f in functions if not any(plain(f.text) in helper for helper in helpers)):
            if current := project.codebase.find_again(working, function):
                touched.append(Subject(label(current, neighbours), instruction, current))
            else:
                warn(f"Passing over {path}::{function.name}, which has changes that are not staged.")
    # The cap comes before the memory, or each new try at one commit would buy another helping.
    if len(touched) > (cap := project.settings.max_functions):
        warn(f"The commit touches {len(touched)} functions; only the first {cap} are looked at (--max-functions).")
    return [item for item in touched[:cap] if not _is_settled(journal, item)]


def _is_settled(journal: Journal, item: Subject) -> bool:
    """It is our own output, or asking about it has already led nowhere."""
    run = earlier_run(journal, item.target, item.instruction)
    return run is not None and (run.status in ("unchanged", "rejected", "undone") or not began_with(run, item.target))


def _touched(project: Project, staged: Source, committed_name: str | None) -> list[Target]:
    """The outermost functions that are not, word for word, in the last commit."""
    committed = set()
    with suppress(SourceError):
        if committed_name:
            old = _version(project, staged.path, f"HEAD:{committed_name}")
            committed = {plain(function.text) for function in project.codebase.functions(old)}
    touched, end = [], 0
    for function in project.codebase.functions(staged):
        if function.first_line > end and plain(function.text) not in committed:
            touched.append(function)
            end = function.lines[-1]
    return touched


def _staged_files(project: Project, files: Sequence[str]) -> Iterator[tuple[str, str, str | None]]:
    """Each with its path in the project, its name in git's index, and its name in the last commit."""
    top, merging = os.fsdecode(_git(project, "rev-parse", "--show-toplevel", "--git-path", "MERGE_HEAD")).splitlines()
    if (project.cwd / merging).exists():
        return  # what a merge stages is other people's work
    wanted = {(project.cwd / file).resolve() for file in files}
    status = _git(project, "diff", "--cached", "--name-status", "--no-relative", "-z", "-M", "--diff-filter=AMR")
    words = iter(os.fsdecode(status).split("\0")[:-1])
    for change in words:
        old = next(words)
        new = next(words) if change.startswith("R") else old
        file = Path(top).resolve() / new
        ours = file.is_relative_to(project.root) and file.suffix in LANGUAGES and not file.is_symlink()
        if ours and (not wanted or wanted & {file, *file.parents}):
            path = file.relative_to(project.root).as_posix()
            if not any(f"{path}/".startswith(f"{excluded}/") for excluded in project.settings.exclude):
                yield path, new, None if change == "A" else old


def _version(project: Project, path: str, revision: str) -> Source:
    return project.codebase.language(path).decode(path, _git(project, "cat-file", "blob", revision))


def _git(project: Project, *arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=project.cwd, capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise UsageError(f"The hook needs a git repository: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
