"""One thread for all checks. What arrives while it is busy is tried together, and halved if that fails."""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Entry = TypeVar("Entry", bound=Hashable)
Answer = TypeVar("Answer")
# It answers for those entries that it can decide, and must decide one that comes alone.
Attempt = Callable[[Sequence[Entry]], Mapping[Entry, Answer]]


class Queue:
    def __init__(self) -> None:
        self._own = threading.local()
        self._thread = ThreadPoolExecutor(1, initializer=setattr, initargs=(self._own, "is_here", True))
        self._lock, self._arrivals = threading.Lock(), threading.Semaphore(0)
        self._waiting: dict[Hashable, dict[Any, Future[Any]]] = {}
        self._is_open = threading.Event()
        self._is_open.set()

    def call(self, work: Callable[[], Answer]) -> Future[Answer]:
        return self._thread.submit(work)

    def answer(self, work: Callable[[], Answer]) -> Answer:
        """Do some work on the thread of the checks and wait for it, from that thread or any other."""
        return work() if hasattr(self._own, "is_here") else self.call(work).result()

    def submit(self, entry: Entry, group: Hashable, attempt: Attempt[Entry, Answer]) -> Answer:
        """Wait for the answer to an entry. Only entries of one `group` are tried together."""
        answer = Future[Answer]()
        with self._lock:
            self._waiting.setdefault(group, {})[entry] = answer
        self._arrivals.release()
        self._is_open.wait()
        self._thread.submit(self._take, group, attempt)
        return answer.result()

    @contextmanager
    def gathering(self, count: int) -> Iterator[Callable[[], None]]:
        """Check nothing until this many entries have come. What is yielded counts one in that will not come."""
        self._arrivals = threading.Semaphore(0)
        self._is_open.clear()
        try:
            yield self._arrivals.release
            for _ in range(count):
                self._arrivals.acquire()
        finally:
            self._is_open.set()

    def close(self) -> None:
        self._thread.shutdown()

    def _take(self, group: Hashable, attempt: Attempt[Any, Any]) -> None:
        with self._lock:
            waiting = self._waiting.pop(group, {})
        try:
            self._settle(list(waiting), waiting, attempt)
        except BaseException as error:
            for answer in waiting.values():
                if not answer.done():
                    answer.set_exception(error)

    def _settle(self, entries: list[Any], answers: Mapping[Any, Future[Any]], attempt: Attempt[Any, Any]) -> None:
        if not entries:
            return
        decided = attempt(entries)
        for entry, answer in decided.items():
            answers[entry].set_result(answer)
        undecided = [entry for entry in entries if entry not in decided]
        half = len(undecided) // 2
        self._settle(undecided[:half], answers, attempt)
        self._settle(undecided[half:], answers, attempt)
