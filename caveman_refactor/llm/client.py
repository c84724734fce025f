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

from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import EndpointError, UsageError
from caveman_refactor.events import Event, Observer
from caveman_refactor.llm import Completion, Request, RequestRefused
from caveman_refactor.llm.credentials import Credentials
from caveman_refactor.llm.faults import NO_ANSWER, Fault
from caveman_refactor.llm.reading import ResponseReader, TooLarge
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.llm.wire import WIRES, Json
from caveman_refactor.project.redaction import Redactor
from caveman_refactor.result import Usage
from verifiers.sandbox.baselines import Cache

# top_p comes before temperature, because some models refuse only the two together.
_OPTIONAL_FIELDS = ("top_p", "temperature", "max_tokens", "stream_options", "prediction", "stream")
_CONNECT_SECONDS = 10
_CONNECT_RETRIES = 2  # a server that is not there is rarely about to be
_LONGEST_WAIT_SECONDS = 120
_SHORTEST_REPLY_TOKENS = 128


class Client:
    is_small = False

    def __init__(self, settings: Settings, observer: Observer, state: Path | None = None) -> None:
        """Refused fields are remembered in the `state` folder. Only our own server has none."""
        self.name, self.max_tokens = settings.model or "the endpoint's model", settings.max_tokens
        self._settings, self._observer, self._wire = settings, observer, WIRES[settings.wire]
        base = urlsplit(settings.api_base)
        self._url = base._replace(path=base.path.rstrip("/").removesuffix(self._wire.path) + self._wire.path).geturl()
        self._credentials = Credentials(settings)
        self._cache = state and Cache(state / "endpoints")
        self._refused: set[str] = set((self._cache and self._cache.recall([self._url, self.name])) or ())
        self._closed, self._has_warned = threading.Event(), False
        try:
            self._http = httpx.Client(
                timeout=httpx.Timeout(settings.request_timeout, connect=_CONNECT_SECONDS),
                limits=httpx.Limits(max_connections=None),
                verify=base.scheme == "https",  # loading certificates takes longer than a local request
                trust_env=bool(state),  # no proxy stands between us and our own server
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise UsageError(f"A proxy or certificate variable cannot be used: {self._redacted(str(error))}") from None

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def complete(self, request: Request, extra: Json | None = None) -> Completion:
        retries, renewed = 0, False
        while True:
            body, key = self._body(request) | dict(extra or {}), self._credentials.key()
            try:
                return self._with_usage_and_cost(request, self._send(body, key))
            except Fault as fault:
                if fault.needs_lower_max_tokens and request.max_tokens > (least := _shortest_reply(request)):
                    request = replace(request, max_tokens=max(request.max_tokens // 2, least))
                elif field := fault.refused_field(f for f in _OPTIONAL_FIELDS if f in body):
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
        if self._cache:
            self._cache.remember([self._url, self.name], self._refused)

    def _send(self, body: Json, key: str) -> Completion:
        header = self._settings.api_key_header
        authorization = {header: key} if header else {"Authorization": f"Bearer {key}"}
        headers = httpx.Headers({"Content-Type": "application/json", **(authorization if key else {})})
        headers.update(self._settings.headers)
        self._observer.tell(Event("step", f"Asking {self.name}"))
        deadline = time.monotonic() + self._settings.request_timeout
        try:
            with self._http.stream(
                "POST", self._url, content=json.dumps(body, default=str), headers=headers
            ) as response:
                self._observer.tell(Event("trace", self._redacted(f"POST {self._url} -> {response.status_code}")))
                reader = ResponseReader(response, deadline)
                if not response.is_success:
                    raise Fault.of_response(response.status_code, reader.error_text(), response.headers)
                completion = self._wire.read(self._events(reader))
        except TooLarge as limit:
            endless = f"{self._url} sent more than {limit}, which is the limit. The reply was dropped."
            raise EndpointError(self._redacted(endless), lasting=False) from None
        except httpx.ReadTimeout:
            late = f"{self._url} did not finish within {self._settings.request_timeout:g} s (request_timeout)."
            raise EndpointError(self._redacted(late), lasting=False) from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Fault(NO_ANSWER, {"message": f"cannot connect: {error}"}) from None
        except httpx.HTTPError as error:
            raise Fault(502, {"message": f"the answer broke off: {error}"}) from None
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            raise Fault(200, {"message": f"the answer is not in the {self._settings.wire} format"}) from None
        if not completion:
            raise Fault(502, {"message": "the answer ended without a finish reason"})
        return completion

    def _events(self, reader: ResponseReader) -> Iterator[Json]:
        texts = (text for text in reader.events() if text.strip() not in ("", "[DONE]"))
        for count, text in enumerate(texts, 1):
            event = json.loads(text)
            if fault := Fault.inside(event):
                raise fault
            self._observer.tell(Event("count", f"{self.name} is writing ({count})"))
            yield event

    def _with_usage_and_cost(self, request: Request, completion: Completion) -> Completion:
        settings, usage = self._settings, completion.usage
        sent = sum(estimate(message.content) for message in request.messages)
        if not usage.total:
            usage = Usage(sent, estimate(completion.text))
        elif sent > 1000 and usage.prompt_tokens < sent * 0.6 and not self._has_warned:
            self._has_warned = True
            counts = f"{usage.prompt_tokens:,} prompt tokens of about {sent:,} sent"
            self._observer.tell(Event("warning", f"The endpoint counted {counts}. Is its context window too small?"))
        cost = None
        if settings.prompt_price is not None or settings.completion_price is not None:
            prompt_cost = usage.prompt_tokens * (settings.prompt_price or 0)
            cost = (prompt_cost + usage.completion_tokens * (settings.completion_price or 0)) / 1e6
        # JSON can carry half of a surrogate pair, which no file or database takes.
        text = completion.text.encode(errors="replace").decode()
        return replace(completion, text=text, usage=usage, cost=cost)

    def _wait_or_give_up(self, fault: Fault, retries: int) -> None:
        allowed = min(self._settings.retries, _CONNECT_RETRIES) if fault.status == NO_ANSWER else self._settings.retries
        wait = min(0.5 * 2**retries, 30) * random.uniform(0.7, 1.3) if fault.wait is None else fault.wait
        said = self._redacted(fault.message)[:400].rstrip(".")
        if not fault.is_transient or retries >= allowed or wait > _LONGEST_WAIT_SECONDS:
            status = f" answered {fault.status}" if fault.status else ""
            hint = self._hint(fault)
            if not hint and wait > _LONGEST_WAIT_SECONDS:
                hint = f" It asks for a wait of {wait:.0f} s."
            message = f"{self._redacted(self._url)}{status}: {said}.{hint}"
            if fault.is_overflow or fault.is_flagged:
                raise RequestRefused(message)
            raise EndpointError(message, lasting=fault.is_lasting)
        self._observer.tell(Event("step", f"Trying again in {wait:.1f} s: {said}"))
        if self._closed.wait(wait):
            raise EndpointError("The run was stopped.")

    def _hint(self, fault: Fault) -> str:
        settings = self._settings
        if fault.is_flagged:
            return " The provider's moderation refused this request. Another model may take it."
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

    def _redacted(self, text: str) -> str:
        return Redactor(self._settings.secrets + self._credentials.issued)(text)


def _shortest_reply(request: Request) -> int:
    """Estimate the fewest tokens in which a reply could be whole."""
    return _SHORTEST_REPLY_TOKENS + (estimate(request.rewriting.text) if request.rewriting else 0)
