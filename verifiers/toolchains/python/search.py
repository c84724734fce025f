"""Look for an input on which two versions of a function differ. It runs as a process of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.errors import HypothesisException

from verifiers.toolchains.python.inputs import Inputs, Parameter

_MOST_INPUTS = 1000
_REPEATS = 12
_PATIENCE = 10
# What a function does with arguments that it was never meant to take is no part of its behaviour.
_MISFITS = (["raises", "TypeError"], ["raises", "AttributeError"])
_EXHAUSTED = (["raises", "MemoryError"], ["raises", "RecursionError"], ["raises", "OverflowError"])

Answer = dict[str, Any]


class _Enough(BaseException):
    """Not an Exception, which Hypothesis would take for a finding."""


class _Differs(Exception):
    pass


class _Twin:
    def __init__(self, job: Mapping[str, Any], version: str) -> None:
        pipe, variables = subprocess.PIPE, os.environ | job["variables"]
        self._process = subprocess.Popen(job["command"], stdin=pipe, stdout=pipe, env=variables, text=True)
        self.send(job[version])

    def send(self, request: Mapping[str, Any]) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(request) + "\n")
        self._process.stdin.flush()

    def receive(self) -> Answer:
        assert self._process.stdout
        return dict(json.loads(self._process.stdout.readline() or '{"obstacle": "loading it ends the process"}'))

    def ask(self, **request: Any) -> Answer:
        self.send(request)
        return self.receive()


@dataclass
class _Search:
    job: Mapping[str, Any]
    old: _Twin
    new: _Twin
    deadline: float = 0
    is_guessing: bool = False
    obstacle: str = ""
    recorded: int = 0
    compared: set[str] = field(default_factory=set)
    returned: int = 0
    findings: dict[str, tuple[Answer, str]] = field(default_factory=dict)

    def run(self) -> str:
        """The smallest difference found, in words."""
        old, new = self.old.receive(), self.new.receive()
        if "obstacle" in old or "obstacle" in new:
            self.obstacle = old.get("obstacle", "")
            return "" if self.obstacle else f"The new function cannot be called as the old one was: {new['obstacle']}"
        was, now = _keywords(old), _keywords(new)
        if [name for name in now if name in was] != was:
            return f"The parameters were ({', '.join(was)}), now ({', '.join(now)}). Callers may pass them by name."
        changed = sorted({*old["constants"]} ^ {*new["constants"]})
        with suppress(_Enough, _Differs, HypothesisException):
            self._explore(Inputs(old["constants"] + new["constants"], changed, old["seen"]), old["parameters"])
        if self.findings:
            return self._confirmed(min(reversed(self.findings), key=lambda text: len(self.findings[text][0]["call"])))
        if not self.returned:
            self.obstacle = self.obstacle or "no input was found on which it returns"
        return ""

    def _explore(self, inputs: Inputs, parameters: Sequence[Parameter]) -> None:
        for text in inputs.replays(parameters):
            with suppress(_Differs):  # go on, for a smaller one
                self._try(text)
            self.recorded = len(self.compared)
        self.is_guessing = any(parameter["guessed"] for parameter in parameters)

        @seed(0)
        @settings(
            max_examples=_MOST_INPUTS,
            database=None,
            deadline=None,
            phases=[Phase.generate, Phase.shrink],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @given(inputs.calls(parameters))
        def is_alike(text: str) -> None:
            self._try(text)

        is_alike()

    def _try(self, text: str) -> None:
        self.deadline = self.deadline or time.monotonic() + self.job["seconds"]
        if time.monotonic() > self.deadline:
            raise _Enough
        if text not in self.compared:
            self._compare(text)
        if text in self.findings:
            raise _Differs

    def _compare(self, text: str) -> None:
        self.new.send({"call": text})
        was, now = self.old.ask(call=text), self.new.receive()
        if was.get("forbidden"):
            self.obstacle = f"it {was['halt']}"
        if "halt" in was or was["aspects"][0][1] in (*_EXHAUSTED, *_MISFITS * self.is_guessing):
            return
        if now.get("halt") == "does not finish" and not self.findings:
            now = self.new.ask(call=text, patience=_PATIENCE)
        self.compared.add(text)
        self.returned += was["aspects"][0][1][0] != "raises"
        if difference := self._difference(was, now):
            self.findings[text] = was, difference

    def _difference(self, was: Answer, now: Answer) -> str:
        if "halt" in now:
            return f"was {was['aspects'][0][2]}, now {now['halt']}"
        for (what, one, said), (_, other, says) in zip(was["aspects"], now["aspects"], strict=False):
            if one != other and not self.old.ask(compare=[one, other]).get("same"):
                said = said.replace("raises", "raising", 1) if said.startswith("raises") else said
                return f"{what}was {said}, now {says}" + " (they differ inside)" * bool(said == says)
        return ""

    def _confirmed(self, text: str) -> str:
        """A difference counts only if the old function agrees with itself, also in a new process."""
        was, difference = self.findings[text]
        control = _Twin(self.job, "old")
        control.receive()
        if any(self._difference(was, control.ask(call=text, patience=_PATIENCE)) for _ in range(_REPEATS)):
            self.obstacle = f"it disagrees with itself, as on {was['call']}"
            return ""
        is_slow = difference.endswith("does not finish")
        if is_slow and not self._difference(was, self.new.ask(call=text, patience=_PATIENCE)):
            del self.findings[text]
            return self._confirmed(next(iter(self.findings))) if self.findings else ""
        return f"{was['call']}: {difference}"


def _keywords(description: Answer) -> list[str]:
    return [p["name"] for p in description["parameters"] if p["kind"] in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")]


def main() -> None:
    job = json.load(sys.stdin)
    search = _Search(job, _Twin(job, "old"), _Twin(job, "new"))
    found = {"difference": search.run(), "obstacle": search.obstacle}
    sys.stdout.write("\n" + json.dumps(found | {"compared": len(search.compared), "recorded": search.recorded}))
