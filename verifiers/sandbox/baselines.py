"""Baselines, remembered between runs under a key that covers all they depend on."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_KEPT = 60


@dataclass(frozen=True)
class Cache:
    folder: Path

    def recall(self, key: object) -> Any:
        with suppress(OSError, ValueError):
            os.utime(self._file(key))  # in use, so the last to be tidied away
            digest, _, data = self._file(key).read_bytes().partition(b"\n")
            return json.loads(data) if digest == _digest(data) else None
        return None

    def remember(self, key: object, value: object) -> None:
        self.folder.mkdir(exist_ok=True)
        data = json.dumps(value, default=sorted).encode()
        self._file(key).write_bytes(_digest(data) + b"\n" + data)  # so that a damaged one counts as none
        with suppress(FileNotFoundError):  # another run may be tidying too
            for old in sorted(self.folder.iterdir(), key=os.path.getmtime)[:-_KEPT]:
                old.unlink()

    def _file(self, key: object) -> Path:
        return self.folder / _digest(json.dumps(key, default=sorted).encode()).decode()


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:24].encode()
