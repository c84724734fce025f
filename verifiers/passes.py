"""Verdicts that passed, kept for a while, so that the same change to the same project is not checked twice."""

import hashlib
import io
import json
import os
import pickle
import time
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

from verifiers.report import Verdict

# What a verdict cannot see, such as a database, may have changed too. So it does not stand for long.
LIFETIME_SECONDS = 3600
_DIGEST_BYTES = hashlib.sha256().digest_size


@dataclass(frozen=True)
class Passes:
    folder: Path  # outside the project, so that no repository can bring one along

    def recall(self, key: object) -> Verdict | None:
        with suppress(OSError, pickle.UnpicklingError):
            file = self._file(key)
            data = file.read_bytes()
            is_whole = hashlib.sha256(file.name.encode() + data[_DIGEST_BYTES:]).digest() == data[:_DIGEST_BYTES]
            if is_whole and 0 <= time.time() - file.stat().st_mtime < LIFETIME_SECONDS:
                verdict: Verdict = _VerdictReader(io.BytesIO(data[_DIGEST_BYTES:])).load()
                return verdict
        return None

    def remember(self, key: object, verdict: Verdict) -> None:
        file, data = self._file(key), pickle.dumps(verdict)
        with suppress(OSError):
            self.folder.mkdir(exist_ok=True)
            file.write_bytes(hashlib.sha256(file.name.encode() + data).digest() + data)
            for entry in os.scandir(self.folder):
                if time.time() - entry.stat().st_mtime > LIFETIME_SECONDS:
                    Path(entry).unlink()

    def _file(self, key: object) -> Path:
        own_code = max(file.stat().st_mtime_ns for file in Path(__file__).parent.rglob("*.py"))
        return self.folder / hashlib.sha256(json.dumps([key, own_code], default=_plain).encode()).hexdigest()


class _VerdictReader(pickle.Unpickler):
    """Builds only the values that a verdict is made of."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("verifiers.report", "verifiers.candidate") and "." not in name:
            found = super().find_class(module, name)
            if is_dataclass(found):
                return found
        raise pickle.UnpicklingError(name)


def _plain(value: Any) -> object:
    """Give a part of a key a form that is the same in every process."""
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value) if field.compare]
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    return [value.start, value.stop] if isinstance(value, range) else sorted(value)
