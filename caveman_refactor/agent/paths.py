"""The paths that a model may name: inside the project, after links, and away from secrets."""

from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from indexer.source.folders import ENVIRONMENT_MARKS

SECRET_FOLDERS = (".git", ".hg", ".caveman", ".ssh", ".aws", ".gnupg", ".kube", ".docker")
SECRET_FILES = (
    *(".env*", "*.env", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".htpasswd"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p12", "*.pfx", "*.jks"),
    *("*.tfstate", "*.tfvars", "credentials", "credentials.json", "secrets.json", "secrets.toml", "secrets.y*ml"),
)
OUTPUTS = ".caveman/outputs"  # where long output goes, for the model to read
_OFF_LIMITS = ("node_modules", "site-packages", "caveman.toml")


@dataclass(frozen=True)
class Paths:
    command: Command

    def readable(self, typed: str) -> str:
        """Return the path from the project's root, or "." for the root, if a model may read it."""
        root = self.command.root
        try:
            file = (root / typed.replace("\\", "/")).resolve()
        except (ValueError, RuntimeError):  # a null byte, or links in a circle
            raise UsageError(f"{typed!r} is no usable path.") from None
        if not file.is_relative_to(root):
            raise UsageError(f"{typed} is outside the project.")
        path = file.relative_to(root)
        if any(map(is_secret, path.parts)) and path.parent != Path(OUTPUTS):
            raise UsageError(f"{typed} is off limits: it may hold secrets or history.")
        return path.as_posix()

    def writable(self, typed: str) -> str:
        """Return the path if a model may write it. Hidden files are refused, as many make programs run something."""
        path, allowed = self.readable(typed), self.command.settings.writable
        places = [Path(path), *Path(path).parents[:-1]]
        is_hidden = any(place.name.startswith(".") or place.name.lower() in _OFF_LIMITS for place in places)
        marks = (self.command.root / place / mark for place in places for mark in ENVIRONMENT_MARKS)
        if is_hidden or any(mark.exists() for mark in marks):
            raise UsageError(f"{typed} may not be written: it is hidden, installed, or caveman's own settings.")
        if allowed and not any(fnmatch(str(place), pattern) for place in places for pattern in allowed):
            raise UsageError(f"{typed} may not be written. The `writable` setting allows {', '.join(allowed)}.")
        return path


def is_secret(name: str) -> bool:
    return any(fnmatch(name.lower(), pattern) for pattern in (*SECRET_FOLDERS, *SECRET_FILES))
