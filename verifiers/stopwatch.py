"""Where the seconds of one command go."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace


@dataclass
class Timing:
    stage: str
    seconds: float = 0
    processes: int = 0  # that it started


class Stopwatch:
    """Sums the time of named stages. One within another counts only for the inner; those of two threads overlap."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # What came before has been imports, which only use the processor.
        self._timings = {"start-up": Timing("start-up", time.process_time())}
        self._started = time.monotonic() - time.process_time()
        self._open: dict[int, Timing] = {}  # by thread

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        thread, started = threading.get_ident(), time.monotonic()
        with self._lock:
            outer, own = self._open.get(thread), self._timings.setdefault(name, Timing(name))
            self._open[thread] = own
        try:
            yield
        finally:
            with self._lock:
                own.seconds += (seconds := time.monotonic() - started)
                del self._open[thread]
                if outer:
                    outer.seconds -= seconds
                    self._open[thread] = outer

    def count_process(self) -> None:
        with self._lock:
            self._open.get(threading.get_ident(), self._timings["start-up"]).processes += 1

    def timings(self) -> list[Timing]:
        """List the stages so far in the order in which they began, and last the total."""
        with self._lock:
            stages = list(self._timings.values())
        total = Timing("total", time.monotonic() - self._started, sum(stage.processes for stage in stages))
        return [replace(timing, seconds=round(timing.seconds, 3)) for timing in (*stages, total)]
