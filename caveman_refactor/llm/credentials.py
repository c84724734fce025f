"""The key to send: a fixed one, or a short-lived one from the user's command. It is kept in memory only."""

import base64
import json
import math
import re
import subprocess
import threading
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import EndpointError

_REFRESH_AHEAD_SECONDS = 300
_COMMAND_SECONDS = 120
_KEY_FIELDS = ("token", "access_token", "accessToken", "api_key", "key")
_EXPIRY_FIELDS = ("expires_at", "expires_on", "expiry", "expiresOn", "exp")


class Credentials:
    def __init__(self, settings: Settings) -> None:
        self._command = settings.api_key_command
        self._key, self._expiry = settings.api_key, -math.inf if self._command else math.inf
        self._lock = threading.Lock()
        self.issued: tuple[str, ...] = (self._key,) if len(self._key) > 3 else ()  # to keep out of messages

    def key(self) -> str:
        with self._lock:
            if time.time() > self._expiry - _REFRESH_AHEAD_SECONDS:
                self._key, self._expiry = _parse(self._run())
                self.issued = (*self.issued[-3:], self._key)
            return self._key

    def discard(self, refused: str) -> bool:
        """Tell whether another key can be had. Of many threads that were refused, only one fetches it."""
        with self._lock:
            if self._command and refused == self._key:
                self._expiry = -math.inf
        return bool(self._command)

    def _run(self) -> str:
        try:
            done = subprocess.run(self._command, capture_output=True, text=True, timeout=_COMMAND_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            why = getattr(error, "strerror", f"no answer within {_COMMAND_SECONDS} s")
            raise EndpointError(f"api_key_command ({self._command[0]}) failed: {why}.") from None
        if done.returncode:
            raise EndpointError(
                f"api_key_command ({self._command[0]}) exited with {done.returncode}. Run it to see why."
            )
        return done.stdout.strip()


def _parse(output: str) -> tuple[str, float]:
    """Read a key and its expiry from a bare key, a JWT, or JSON."""
    fields: dict[str, Any] = {"key": output}
    with suppress(ValueError, TypeError):
        fields = dict(json.loads(output))
    key = str(next((fields[name] for name in _KEY_FIELDS if name in fields), ""))
    if not re.fullmatch(r"[!-~]+", key):
        raise EndpointError('api_key_command must print the key alone, or JSON with "token".')
    with suppress(ValueError, IndexError, TypeError):
        fields = json.loads(base64.urlsafe_b64decode(key.split(".")[1] + "==")) | fields
    with suppress(KeyError, ValueError, TypeError):
        return key, time.time() + float(fields["expires_in"])
    for expiry in (str(fields[name]) for name in _EXPIRY_FIELDS if name in fields):
        with suppress(ValueError):
            is_number = expiry.replace(".", "").isdigit()
            return key, float(expiry) if is_number else datetime.fromisoformat(expiry).timestamp()
    return key, math.inf
