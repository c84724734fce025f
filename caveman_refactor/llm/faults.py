"""Read a provider's error, in any of the shapes that they come in."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

NO_ANSWER = 0  # as a status: the connection failed
_TOO_LONG = re.compile(
    r"exceed_context_size|context[ _](length|size|window)|maximum (context|model length|number of tokens)"
    r"|max_model_len|too (long|large)",
    re.I,
)
_OVER_A_BOUND = re.compile(r"at most|less than|greater than|valid range|maximum allowed|<=", re.I)
_FLAGGED = re.compile(r"content[ _](filter|policy|management)|requires moderation|(input|prompt) was flagged", re.I)


class Fault(Exception):
    def __init__(self, status: int, detail: Mapping[str, Any], wait: float | None = None) -> None:
        # OpenRouter says "Provider returned error", and keeps the provider's own error in its metadata.
        metadata = detail["metadata"] if isinstance(detail.get("metadata"), dict) else {}
        upstream = _detail(_parsed(metadata["raw"])) if metadata.get("raw") else {}
        message = _message(detail)
        if upstream:
            message += f" ({metadata.get('provider_name') or 'upstream'}: {_message(upstream)})"
        if reasons := metadata.get("reasons"):
            message += f" ({', '.join(map(str, reasons)) if isinstance(reasons, list) else reasons})"
        self.status, self.message = status, message
        self.param = str(detail.get("param") or upstream.get("param") or "")
        self.labels = " ".join(str(part.get(key)) for part in (detail, upstream) for key in ("type", "code"))
        self.is_flagged = bool(reasons or _FLAGGED.search(f"{self.labels} {message}"))
        details = _objects(detail, "details") + _objects(upstream, "details")  # Gemini's
        self.wait = _retry_delay(details) if wait is None else wait
        quotas = [str(violation.get("quotaId")) for entry in details for violation in _objects(entry, "violations")]
        self.is_quota_spent = "insufficient_quota" in self.labels or any("PerDay" in quota for quota in quotas)

    @classmethod
    def of_response(cls, status: int, text: str, headers: Mapping[str, str]) -> "Fault":
        body = f"moved to {headers.get('location')}" if 300 <= status < 400 else _parsed(text)
        return cls(status, _detail(body), _wait(headers))

    @classmethod
    def inside(cls, event: Any) -> "Fault | None":
        """Find an error in an answer that came with the status 200."""
        if not isinstance(event, dict):
            return cls._of_body(event)
        for place in (event, event.get("response") or {}, *(event.get("choices") or [])):
            if place.get("error") or "error" in (place.get("type"), place.get("object")):
                return cls._of_body(place)
        return None

    @classmethod
    def _of_body(cls, body: Any) -> "Fault":
        detail = _detail(body)
        code = str(detail.get("code"))
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else 502, detail)

    @property
    def is_transient(self) -> bool:
        is_retried_status = self.status in (NO_ANSWER, 408, 409, 429) or self.status >= 500
        return is_retried_status and not (self.is_quota_spent or self.is_overflow)

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(_TOO_LONG.search(f"{self.labels} {self.message}")))

    @property
    def needs_lower_max_tokens(self) -> bool:
        """Whether max_tokens is too high: some servers count it against their window, and some models cap it."""
        named = f"{self.param} {self.message}"
        is_over_a_bound = self.status in (400, 422) and bool(_OVER_A_BOUND.search(self.message))
        return (self.is_overflow or is_over_a_bound) and "tokens" in named.lower()

    @property
    def is_lasting(self) -> bool:
        """Whether a request about any other function would meet it too."""
        return self.status == NO_ANSWER or not (self.is_transient or self.is_overflow or self.is_flagged)

    def refused_field(self, optional: Iterable[str]) -> str | None:
        if self.status not in (400, 422) or self.is_overflow or self.needs_lower_max_tokens or self.is_flagged:
            return None
        return next((field for field in optional if re.search(rf"\b{field}\b", f"{self.param} {self.message}")), None)


def _parsed(body: Any) -> Any:
    """Read a body as JSON, or else as the words of a web page."""
    if not isinstance(body, str):
        return body
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", body[:20_000], flags=re.DOTALL)


def _message(detail: Mapping[str, Any]) -> str:
    return " ".join(str(detail.get("message") or detail.get("detail") or "no message").split())


def _objects(parent: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    listed = parent.get(key)
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def _retry_delay(details: Iterable[Mapping[str, Any]]) -> float | None:
    for entry in details:
        if delay := re.fullmatch(r"(\d{1,9})(\.\d+)?s", str(entry.get("retryDelay"))):
            return int(delay[1]) + 1  # it may have been rounded down, even to nothing
    return None


def _detail(body: Any) -> Mapping[str, Any]:
    if isinstance(body, list) and body:
        return _detail(body[0])
    if isinstance(body, dict):
        return _detail(body["error"]) if body.get("error") else body
    return {"message": body}


def _wait(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
