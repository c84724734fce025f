"""Read a provider's error, in any of the shapes that they come in."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

NO_ANSWER = 0  # as a status: the connection failed, or the stream broke off
_TOO_LONG = re.compile(r"exceed_context_size|context[ _](length|size|window)|maximum context|too (long|large)", re.I)
_OF_THIS_REQUEST = re.compile(r"content[ _](filter|policy|management)", re.I)


class Fault(Exception):
    def __init__(self, status: int, detail: Mapping[str, Any], wait: float | None = None) -> None:
        self.status, self.wait = status, wait
        self.message = " ".join(str(detail.get("message") or detail.get("detail") or "no message").split())
        self.param = str(detail.get("param") or "")
        self.labels = f"{detail.get('type')} {detail.get('code')}"

    @classmethod
    def of_response(cls, status: int, text: str, headers: Mapping[str, str]) -> "Fault":
        try:
            body = json.loads(text)
        except ValueError:
            body = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", text[:20_000], flags=re.DOTALL)
        if 300 <= status < 400:
            body = f"moved to {headers.get('location')}"
        return cls(status, _detail(body), _wait(headers))

    @classmethod
    def inside(cls, event: Any) -> "Fault | None":
        """An error that came with the status 200."""
        if isinstance(event, dict):
            places = [event, event.get("response") or {}, *(event.get("choices") or [])]
            event = next((p for p in places if p.get("error") or "error" in (p.get("type"), p.get("object"))), None)
            if event is None:
                return None
        detail = _detail(event)
        code = str(detail.get("code"))
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else 502, detail)

    @property
    def may_pass(self) -> bool:
        passing = self.status in (NO_ANSWER, 408, 409, 429) or self.status >= 500
        return passing and "insufficient_quota" not in self.labels and not self.is_overflow

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(_TOO_LONG.search(f"{self.labels} {self.message}")))

    @property
    def is_lasting(self) -> bool:
        """Whether a request about any other function would meet it too."""
        of_this_request = self.is_overflow or _OF_THIS_REQUEST.search(f"{self.labels} {self.message}")
        return self.status == NO_ANSWER or not (self.may_pass or of_this_request)

    def refused_field(self, optional: Iterable[str]) -> str | None:
        named = f"{self.param} {self.message}" if self.status in (400, 422) else ""
        return next((field for field in optional if re.search(rf"\b{field}\b", named)), None)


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
