"""One OpenAI-compatible endpoint: streamed, retried, and adapted to the fields that it refuses."""

import json
import random
import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
from httpx_sse import EventSource

from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import EndpointError, UsageError
from caveman_refactor.events import Event, Observer
from caveman_refactor.llm import Completion, Request
from caveman_refactor.llm.credentials import Credentials
from caveman_refactor.llm.faults import NO_ANSWER, Fault
from caveman_refactor.llm.wire import WIRES, Json
from caveman_refactor.redaction import redact
from caveman_refactor.result import Usage
from caveman_refactor.tokens import estimate
from verifiers.memory import Memory

# top_p comes before temperature, because some models refuse only the two together.
_OPTIONAL_FIELDS = ("top_p", "temperature", "max_tokens", "stream_options", "prediction", "stream")
_CONNECT_SECONDS = 10
_CONNECT_RETRIES = 2  # a server that is not there is rarely about to be
_LONGEST_WAIT_SECONDS = 120


class Client:
    def __init__(self, settings: Settings, observer: Observer, state: Path | None = None) -> None:
        """With a `state` folder, refused fields are remembered there. Without, the server is our own."""
        self.name, self.max_tokens = settings.model or "the endpoint's model", settings.max_tokens
        self._settings, self._observer, self._wire = settings, observer, WIRES[settings.wire]
        base = urlsplit(settings.api_base)
        self._url = base._replace(path=base.path.rstrip("/").removesuffix(self._wire.path) + self._wire.path).geturl()
        self._credentials = Credentials(settings)
        self._memory = state and Memory(state / "endpoints")
        self._refused: set[str] = set((self._memory and self._memory.recall([self._url, self.name])) or ())
        self._closed = threading.Event()
        try:
            self._http = httpx.Client(
                timeout=httpx.Timeout(settings.request_timeout, connect=_CONNECT_SECONDS),
                limits=httpx.Limits(max_connections=None),
                verify=base.scheme == "https",  # loading certificates takes longer than a local request
                trust_env=bool(state),  # no proxy stands between us and our own server
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise UsageError(f"A proxy or certificate variable cannot be used: {self._safe(str(error))}") from None

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def complete(self, request: Request, extra: Json | None = None) -> Completion:
        retries, renewed = 0, False
        while True:
            body, key = self._body(request) | dict(extra or {}), self._credentials.key()
            try:
                return self._accounted(request, self._send(body, key))
            except Fault as fault:
                shorter = request.max_tokens // 2
                needed = 2 * estimate(request.rewriting.text) if request.rewriting else 256
                if (fault.is_overflow or "at most" in fault.message) and "tokens" in fault.message and shorter > needed:
                    request = replace(request, max_tokens=shorter)  # some servers count the room asked for
                elif not fault.is_overflow and (field := fault.refused_field(f for f in _OPTIONAL_FIELDS if f in body)):
                    self._stop_sending(field)
                elif fault.status == 401 and not renewed and self._credentials.discard(key):
                    renewed = True
                else:
                    self._wait_or_give_up(fault, retries)
                    retries += 1

    def _body(self, request: Request) -> dict[str, Any]:
        settings = self._settings
        common = {"model": settings.model or None, "temperature": settings.temperature, "top_p": settings.top_p}
        body = {**common, "stream": True, **self._wire.body(request, settings), **settings.extra_body}
        if "max_tokens" in self._refused:
            body["max_completion_tokens"] = request.max_tokens
        return {name: value for name, value in body.items() if value is not None and name not in self._refused}

    def _stop_sending(self, field: str) -> None:
        self._refused = self._refused | {field} | ({"stream_options"} if field == "stream" else set())
        self._observer.tell(Event("trace", f"{self.name} refuses {field}; going on without it"))
        if self._memory:
            self._memory.remember([self._url, self.name], self._refused)

    def _send(self, body: Json, key: str) -> Completion:
        header = self._settings.api_key_header
        proof = {header: key} if header else {"Authorization": f"Bearer {key}"}
        headers = httpx.Headers({"Content-Type": "application/json", **(proof if key else {})})
        headers.update(self._settings.headers)
        self._observer.tell(Event("step", f"Asking {self.name}"))
        deadline = time.monotonic() + self._settings.request_timeout
        try:
            with self._http.stream(
                "POST", self._url, content=json.dumps(body, default=str), headers=headers
            ) as response:
                self._observer.tell(Event("trace", self._safe(f"POST {self._url} -> {response.status_code}")))
                assert isinstance(response.stream, httpx.SyncByteStream)
                response.stream = _Bounded(response.stream, deadline)
                if not response.is_success:
                    response.read()
                    raise Fault.of_response(response.status_code, response.text, response.headers)
                completion = self._wire.read(self._events(response))
        except httpx.ReadTimeout:
            late = f"{self._url} did not finish within {self._settings.request_timeout:g} s (request_timeout)."
            raise EndpointError(self._safe(late), lasting=False) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Fault(NO_ANSWER, {"message": f"cannot connect: {error}"}) from None
        except httpx.HTTPError as error:
            raise Fault(502, {"message": f"the answer broke off: {error}"}) from None
        except (ValueError, TypeError, AttributeError, KeyError):
            raise Fault(200, {"message": f"the answer is not in the {self._settings.wire} format"}) from None
        if not completion:
            raise Fault(502, {"message": "the answer ended without a finish reason"})
        return completion

    def _events(self, response: httpx.Response) -> Iterator[Json]:
        streamed = "text/event-stream" in response.headers.get("content-type", "")
        texts = (event.data for event in EventSource(response).iter_sse()) if streamed else [response.read().decode()]
        for count, text in enumerate((text for text in texts if text.strip() not in ("", "[DONE]")), 1):
            event = json.loads(text)
            if fault := Fault.inside(event):
                raise fault
            self._observer.tell(Event("count", f"{self.name} is writing ({count})"))
            yield event

    def _accounted(self, request: Request, completion: Completion) -> Completion:
        settings, usage = self._settings, completion.usage
        sent = sum(estimate(message.content) for message in request.messages)
        if not usage.total:
            usage = Usage(sent, estimate(completion.text))
        elif sent > 1000 and usage.prompt_tokens < sent * 0.6:
            counts = f"{usage.prompt_tokens:,} prompt tokens of about {sent:,} sent"
            self._observer.tell(Event("warning", f"The endpoint counted {counts}. Is its context window too small?"))
        prices = settings.prompt_price or 0, settings.completion_price or 0
        cost = (usage.prompt_tokens * prices[0] + usage.completion_tokens * prices[1]) / 1e6
        priced = settings.prompt_price is not None or settings.completion_price is not None
        # JSON can carry half of a surrogate pair, which no file or database takes.
        text = completion.text.encode(errors="replace").decode()
        return replace(completion, text=text, usage=usage, cost=cost if priced else None)

    def _wait_or_give_up(self, fault: Fault, retries: int) -> None:
        allowed = min(self._settings.retries, _CONNECT_RETRIES) if fault.status == NO_ANSWER else self._settings.retries
        wait = min(0.5 * 2**retries, 30) * random.uniform(0.7, 1.3) if fault.wait is None else fault.wait
        said = self._safe(fault.message)[:400].rstrip(".")
        if not fault.may_pass or retries >= allowed or wait > _LONGEST_WAIT_SECONDS:
            status = f" answered {fault.status}" if fault.status else ""
            hint = self._hint(fault)
            if not hint and wait > _LONGEST_WAIT_SECONDS:
                hint = f" It asks for a wait of {wait:.0f} s."
            raise EndpointError(f"{self._safe(self._url)}{status}: {said}.{hint}", lasting=fault.is_lasting)
        self._observer.tell(Event("step", f"Trying again in {wait:.1f} s: {said}"))
        if self._closed.wait(wait):
            raise EndpointError("The run was stopped.")

    def _hint(self, fault: Fault) -> str:
        settings = self._settings
        if fault.status in (401, 403):
            origin = settings.origins.get("api_key") or settings.origins.get("api_key_command")
            return f" Check the key from {origin}." if origin else " No key was sent; set CAVEMAN_API_KEY."
        if fault.status in (200, 404, 405):
            return " Check the model's name and api_base, which usually ends in /v1."
        if fault.status == NO_ANSWER:
            return " Is the server running, and is api_base right?"
        if fault.is_overflow:
            return " Lower context_budget, or give the model a larger context window."
        return " No model was named; set CAVEMAN_MODEL." if fault.status == 400 and not settings.model else ""

    def _safe(self, text: str) -> str:
        return redact(text, self._settings.secrets + self._credentials.issued)


class _Bounded(httpx.SyncByteStream):
    """Keep-alives satisfy a read time-out for ever, so the whole answer has a deadline too."""

    def __init__(self, stream: httpx.SyncByteStream, deadline: float) -> None:
        self._stream, self._deadline = stream, deadline

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx.ReadTimeout("past the deadline")
            yield chunk

    def close(self) -> None:
        self._stream.close()
