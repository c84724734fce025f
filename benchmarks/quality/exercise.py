"""A public task as a small project, with tests that stay out of it until the edit is over."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_SECONDS_FOR_A_JUDGE = 30


@dataclass(frozen=True)
class Exercise:
    number: int
    files: Mapping[str, str]
    path: str  # of the file to edit
    function: str
    instruction: str
    shown_test: str  # the path of one that fails before the edit, if the task has any
    reference: str  # the file, solved
    hidden: Mapping[str, str]  # with the edited file, all that the judge needs
    judge: Sequence[str]

    def is_solved_by(self, text: str) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder), {**self.hidden, self.path: text})
            try:
                done = subprocess.run(self.judge, cwd=folder, capture_output=True, timeout=_SECONDS_FOR_A_JUDGE)
            except subprocess.TimeoutExpired:
                return False
        return done.returncode == 0

    @property
    def can_be_judged(self) -> bool:
        return self.is_solved_by(self.reference) and not self.is_solved_by(self.files[self.path])


def write(root: Path, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
