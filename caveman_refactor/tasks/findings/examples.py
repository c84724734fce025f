"""Fixes that have landed for a rule, to show with the next of its findings."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import dedent

from caveman_refactor.result import PASSED, Result

_MOST_SHOWN, _MOST_LINES = 2, 12


class Examples:
    """Short diffs by rule. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known = defaultdict[str, list[str]](list)
        self._tried: dict[str, threading.Event] = {}

    @contextmanager
    def turn(self, rules: Sequence[str]) -> Iterator[list[str]]:
        """Wait for the first finding of each rule to be fixed, and give the examples to follow."""
        with self._lock:
            own = {rule: threading.Event() for rule in rules if rule not in self._tried}
            self._tried |= own
        try:
            for rule in () if own else rules:
                self._tried[rule].wait()
            with self._lock:
                ranked = sorted(pair for rule in dict.fromkeys(rules) for pair in enumerate(self._known[rule]))
            yield list(dict.fromkeys(example for _, example in ranked))[:_MOST_SHOWN]
        finally:
            for event in own.values():
                event.set()

    def learn(self, rules: Sequence[str], result: Result) -> None:
        """Keep a diff as an example if it is a short fix of one rule. Any other would teach more than was meant."""
        lines = [line for line in result.diff.splitlines()[2:] if re.match(r"[-+]\s*\S", line)]
        if result.status in PASSED and len(set(rules)) == 1 and 0 < len(lines) <= _MOST_LINES:
            code = dedent("\n".join(line[1:] for line in lines)).split("\n")
            example = "\n".join([f"# {rules[0]}", *(line[0] + rest for line, rest in zip(lines, code, strict=True))])
            with self._lock:
                if len(known := self._known[rules[0]]) < _MOST_SHOWN and example not in known:
                    known.append(example)
