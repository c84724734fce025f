"""The user's repository, which is only ever read."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from caveman_refactor.errors import UsageError


@dataclass(frozen=True)
class Git:
    folder: Path

    def run(self, *arguments: str, may_find_nothing: bool = False) -> bytes:
        argv = ["git", "--no-optional-locks", *arguments]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, stdin=subprocess.DEVNULL)
        if done.returncode and not (may_find_nothing and done.returncode == 1):
            raise UsageError(f"Cannot read the git repository: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def line(self, *arguments: str) -> str:
        return os.fsdecode(self.run(*arguments)).removesuffix("\n")

    def words(self, *arguments: str) -> list[str]:
        """Run a command that was given -z, and split its output."""
        return os.fsdecode(self.run(*arguments)).split("\0")[:-1]

    def files_holding(self, texts: Iterable[str], commit: str, whole_words: bool = False) -> list[str]:
        """List the files of a commit in which any of these texts stands."""
        options = ["--no-color", "--no-full-name", "-lzIFw" if whole_words else "-lzIF"]
        patterns = (word for text in texts for word in ("-e", text))
        found = self.run("grep", *options, *patterns, commit, "--", may_find_nothing=True)
        return [name.removeprefix(f"{commit}:") for name in os.fsdecode(found).split("\0")[:-1]]

    def text_of(self, pathspecs: Iterable[str], commit: str) -> str:
        """Join the texts of these files of a commit."""
        return os.fsdecode(self.run("grep", "--no-color", "-hI", "", commit, "--", *pathspecs, may_find_nothing=True))

    @cached_property
    def top(self) -> Path:
        return Path(self.line("rev-parse", "--show-toplevel")).resolve()

    @property
    def is_merging(self) -> bool:
        return (self.folder / self.line("rev-parse", "--git-path", "MERGE_HEAD")).exists()

    @property
    def is_shallow(self) -> bool:
        return self.line("rev-parse", "--is-shallow-repository") == "true"

    def range_of_pre_commit(self) -> tuple[str, str] | None:
        """Return the commits between which pre-commit was asked to look, if it was."""
        start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
        if not (start and end):
            return None
        start, end = (self.line("rev-parse", "--verify", f"{ref}^{{}}") for ref in (start, end))
        try:
            return self.line("merge-base", start, end), end
        except UsageError:  # they share no history, as in a shallow clone; pre-commit then compares the two as well
            return start, end
