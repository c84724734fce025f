"""What has become of the files of a write that did not finish."""

import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class PlannedFile:
    """One file of a write's plan. The digest of a file that is not there is empty."""

    path: str
    backup: str
    before: str
    after: str


@dataclass(frozen=True)
class Plan:
    stage: str  # drafting, renaming or restoring
    status: str  # that the runs get once it is complete
    runs: list[str]
    files: list[PlannedFile]

    @property
    def title(self) -> str:
        kind = "undo" if self.status == "undone" else "edit"
        more = f" and {len(self.runs) - 1} more" if self.runs[1:] else ""
        return f"The {kind} of run {self.runs[0]}{more}"


def is_in_git(file: Path) -> bool:
    """Tell whether the file, as it is now, is staged or committed. If git cannot say, it may be."""
    if not any((folder / ".git").exists() for folder in file.parents):
        return False
    try:
        status = _git(file, "status", "--porcelain", "--ignored", "--untracked-files=all")
        if status:
            return status[1:2] == b" "  # the work tree's column
        return file.exists() or bool(_git(file, "rev-list", "-1", "--all"))
    except (OSError, subprocess.CalledProcessError):
        return True


def _git(file: Path, *arguments: str) -> bytes:
    argv = ["git", "--no-optional-locks", "--literal-pathspecs", *arguments, "--", file.name]
    return subprocess.run(argv, cwd=file.parent, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()[:16]


def digest_of(file: Path) -> str:
    return digest(file.read_bytes()) if file.is_file() else ""
