"""Which functions a commit touches, and which of those still need the instruction. Git is only read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from caveman_refactor.store.journal import Journal
from caveman_refactor.tasks.batch import began_with, earlier_run
from caveman_refactor.tasks.git import Git
from indexer.codebase import LANGUAGES
from indexer.errors import SourceError
from indexer.index.lookup import label
from indexer.source import Source, plain
from indexer.source.symbols import outermost
from indexer.source.target import Target
from verifiers.report import counted


@dataclass(frozen=True)
class _Changes:
    """What is staged, or else the range of commits that pre-commit was asked about."""

    base: str = "HEAD"
    tip: str = ""  # git's index

    @property
    def diff_arguments(self) -> list[str]:
        return [self.base, self.tip, "--"] if self.tip else ["--cached"]


def items_to_edit(command: Command, journal: Journal, instruction: str, files: Sequence[str]) -> list[Job]:
    changes = _Changes(*Git(command.cwd).range_of_pre_commit() or ())
    touched: list[Job] = []
    for path, new_name, old_name in _changed_files(command, changes, files):
        try:
            new = _version(command, path, f"{changes.tip}:{new_name}")
            functions = _touched(command, new, old_name and f"{changes.base}:{old_name}")
            working = command.codebase.read(path)
            neighbours = command.codebase.functions(working)
        except SourceError as error:
            command.warn(f"Passing over {path}: {error}")
            continue
        helpers = [plain(added.new) for edit in journal.output_of(instruction, path) for added in edit.additions]
        for function in (f for f in functions if not any(plain(f.text) in helper for helper in helpers)):
            if current := command.codebase.find_again(working, function):
                touched.append(Job(label(current, neighbours), instruction, (current,)))
            else:
                why = "is not as the range leaves it" if changes.tip else "has changes that are not staged"
                command.warn(f"Passing over {path}::{function.name}, which {why}.")
    # The cap comes before the memory, or each new try at one commit would buy another helping.
    if len(touched) > (cap := command.settings.max_functions):
        command.warn(
            f"The change touches {len(touched)} functions; only the first {cap} are looked at (--max-functions)."
        )
    return [item for item in touched[:cap] if not _is_settled(command, journal, item, changes)]


def _is_settled(command: Command, journal: Journal, item: Job, changes: _Changes) -> bool:
    """Tell whether the function is our own output, or asking about it has already led nowhere."""
    run = earlier_run(journal, item.target, item.instruction)
    if run is None:
        return False
    if run.status in ("unchanged", "rejected", "undone") or not began_with(run, item.target):
        return True
    if run.status == "applied" and not changes.tip:
        # pre-commit hides unstaged changes, and takes back an edit that clashes with them. It would do so each time.
        warning = (
            f"Passing over {item.typed}: its edit was rolled back or left unstaged, so the commit goes on without it. "
            f"`caveman log {run.id}` shows the edit."
        )
        command.warn(warning)
        return True
    return False


def _touched(command: Command, new: Source, old_revision: str | None) -> list[Target]:
    """List the outermost functions that are not, word for word, in the old version."""
    committed = set()
    with suppress(SourceError):
        if old_revision:
            old = _version(command, new.path, old_revision)
            committed = {plain(function.text) for function in command.codebase.functions(old)}
    functions = {symbol: target for target, symbol in command.codebase.targets(new).items() if symbol.is_function}
    changed = (symbol for symbol, function in functions.items() if plain(function.text) not in committed)
    return [functions[symbol] for symbol in outermost(changed)]


def _changed_files(command: Command, changes: _Changes, files: Sequence[str]) -> Iterator[tuple[str, str, str | None]]:
    """Yield each changed file's path in the project, and git's names for it after the changes and before."""
    git = Git(command.cwd)
    if git.is_merging and not changes.tip:
        return  # what a merge stages is other people's work
    status = git.words("diff", "--name-status", "--no-relative", "-z", "-M", *changes.diff_arguments)
    words, changed = iter(status), []
    for change in words:
        old = next(words)
        new = next(words) if change.startswith("R") else old
        changed.append((change, git.top / new, new, old))
    wanted = {(command.cwd / file).resolve() for file in files}
    if not changes.tip:
        named = {(command.cwd / file).parent.resolve() / Path(file).name for file in files}
        _object_to_unstaged(command, named - {file for _, file, _, _ in changed})
    for change, file, new, old in changed:
        ours = file.is_relative_to(command.root) and file.suffix in LANGUAGES and not file.is_symlink()
        if change[0] in "AMR" and ours and (not wanted or wanted & {file, *file.parents}):
            path = file.relative_to(command.root).as_posix()
            if not command.settings.excludes(path):
                yield path, new, None if change == "A" else old


def _object_to_unstaged(command: Command, named: set[Path]) -> None:
    """Object to named files with nothing staged, as a pass would say that they were looked at."""
    if not (count := sum(file.suffix in LANGUAGES and not file.is_dir() for file in named)):
        return
    objection = f"The hook edits only what a change touches, and got {counted(count, 'file')} with nothing staged."
    advice = "For whole files use `caveman batch 'src/**/*.py::*' -m INSTRUCTION`."
    if os.environ.get("PRE_COMMIT"):
        raise UsageError(
            f"{objection} So it does not run with --all-files or --files. {advice} "
            "For a branch give pre-commit --from-ref and --to-ref. To leave this hook out, set SKIP=caveman."
        )
    command.warn(f"{objection} {advice}")


def _version(command: Command, path: str, revision: str) -> Source:
    return command.codebase.language(path).decode(path, Git(command.cwd).run("cat-file", "blob", revision))
