"""Read an endpoint's answer within a deadline and a size, as a server need not honour max_tokens."""

import time
from collections.abc import Iterator

import httpx
from httpx_sse import EventSource

_MOST_CHARACTERS = 1_000_000  # of text and reasoning together
_MOST_STREAM_BYTES = 64_000_000  # a stream spends some 300 bytes on each token
_MOST_EVENT_BYTES = 8_000_000  # an answer that is not streamed is one event
_MOST_ERROR_BYTES = 100_000
_STREAM = "text/event-stream"


class TooLarge(Exception):
    """The message names the limit, and completes "sent more than"."""


def limit_text(characters: int) -> None:
    if characters > _MOST_CHARACTERS:
        raise TooLarge(f"{_MOST_CHARACTERS:,} characters of text and reasoning")


class ResponseReader:
    """Reads one response. Sizes are counted after any compression is undone."""

    def __init__(self, response: httpx.Response, deadline: float) -> None:
        self._response, self._deadline = response, deadline
        self._bytes_of_event = 0

    def error_text(self) -> str:
        """Read only the start of an error, which says what is wrong."""
        start = b""
        for chunk in self._chunks():
            start += chunk
            if len(start) >= _MOST_ERROR_BYTES:
                break
        return start[:_MOST_ERROR_BYTES].decode(errors="replace")

    def events(self) -> Iterator[str]:
        if _STREAM not in self._response.headers.get("content-type", ""):
            yield b"".join(self._limited_chunks()).decode()
            return
        limited = httpx.Response(200, headers={"content-type": _STREAM}, content=self._limited_chunks())
        for event in EventSource(limited).iter_sse():
            self._bytes_of_event = 0
            yield event.data

    def _limited_chunks(self) -> Iterator[bytes]:
        total = 0
        for chunk in self._chunks():
            total += len(chunk)
            self._bytes_of_event += len(chunk)
            if self._bytes_of_event > _MOST_EVENT_BYTES:
                raise TooLarge(f"{_MOST_EVENT_BYTES // 10**6} MB in one piece")
            if total > _MOST_STREAM_BYTES:
                raise TooLarge(f"{_MOST_STREAM_BYTES // 10**6} MB in one stream")
            yield chunk

    def _chunks(self) -> Iterator[bytes]:
        for chunk in self._response.iter_bytes():
            if time.monotonic() > self._deadline:  # keep-alives satisfy a read time-out for ever
                raise httpx.ReadTimeout("past the deadline")
            yield chunk
