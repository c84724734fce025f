"""Look for an input on which two versions of a function differ. It runs as a process of its own."""

import re
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.errors import HypothesisException

from verifiers.preserve.differences import CALLS_PER_INPUT, first_difference
from verifiers.preserve.inputs import Arguments, Inputs, replays, written
from verifiers.preserve.workers import Run, Worker
from verifiers.toolchains.python.runtime.caveman_messages import (
    CallArguments,
    Conclusion,
    Description,
    Halt,
    HaltCause,
    Observation,
    SearchRequest,
    decode,
    encode,
)

_REPEATS = 12
_MORE_TIME = 10
# What a function does with arguments that it was never meant to take is no part of its behaviour.
_WRONG_TYPE = ("TypeError", "AttributeError")
_EXHAUSTED = ("MemoryError", "RecursionError", "OverflowError")


class _OutOfTime(BaseException):
    """Ends the search. Hypothesis would take an Exception for a finding."""


class _Differs(Exception):
    pass


@dataclass(frozen=True)
class _Finding:
    calls: CallArguments
    expected: list[Observation]
    difference: str
    timed_out: bool

    @property
    def kind(self) -> str:
        """The text of the difference, without the call and the values."""
        return re.sub(r"\d[\d.e+_]*|'[^']*'", "", self.difference.removeprefix(self.expected[0].call))

    def size(self) -> tuple[int, int]:
        return len(self.expected), len(self.expected[0].call)


class _Search:
    def __init__(self, request: SearchRequest, old: Worker, new: Worker, description: Description) -> None:
        self._request, self._old, self._new, self._description = request, old, new, description
        self._deadline: float | None = None
        self._is_guessing = False
        self._obstacle = ""
        self._compared: set[str] = set()
        self._recorded = 0
        self._last_that_returned: Arguments | None = None
        self._findings: dict[str, _Finding] = {}

    def run(self, inputs: Inputs) -> Conclusion:
        with suppress(_OutOfTime, _Differs, HypothesisException):
            self._replay()
            self._generate(inputs)
        latest_first = reversed(self._findings.values())  # the later, the more it was shrunk
        by_kind = dict[str, str]()
        for finding in sorted(latest_first, key=_Finding.size):
            if len(by_kind) == self._request.most_differences or finding.kind in by_kind:
                continue
            if self._old_disagrees_with_itself(finding):
                return Conclusion(obstacle=f"it disagrees with itself, as on {finding.expected[0].call}")
            if not finding.timed_out or _differs_given_time(self._new, finding):
                by_kind[finding.kind] = finding.difference
        if by_kind:
            return Conclusion(list(by_kind.values()))
        if self._last_that_returned is None:
            return Conclusion(obstacle=self._obstacle or "no input was found on which it returns")
        return Conclusion(obstacle=self._obstacle, compared=len(self._compared), recorded=self._recorded)

    def _replay(self) -> None:
        for arguments in replays(self._description):
            with suppress(_Differs):  # go on, for a smaller one
                self._try(arguments)
            self._recorded = len(self._compared)

    def _generate(self, inputs: Inputs) -> None:
        self._is_guessing = any(parameter.is_guessed for parameter in self._description.parameters)

        @seed(0)
        @settings(
            max_examples=self._request.most_inputs,
            database=None,
            deadline=None,
            phases=[Phase.generate, Phase.shrink],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
            verbosity=Verbosity.quiet,
        )
        @given(inputs.arguments(self._description.parameters, self._description.recorded))
        def is_alike(arguments: Arguments) -> None:
            self._try(arguments)

        is_alike()

    def _try(self, arguments: Arguments) -> None:
        if self._deadline is None:  # Hypothesis is slow to start, which must not cost inputs
            self._deadline = time.monotonic() + self._request.seconds
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        parameters = self._description.parameters
        calls = CallArguments(written(parameters, arguments), written(parameters, self._neighbour(arguments)))
        if calls.arguments not in self._compared and self._compare(calls):
            self._last_that_returned = arguments
        finding = self._findings.get(calls.arguments)
        # Hypothesis did not choose the neighbour, so it cannot shrink a difference that needs it.
        if finding and len(finding.expected) < CALLS_PER_INPUT:
            raise _Differs

    def _neighbour(self, arguments: Arguments) -> Arguments:
        """Return the same arguments but for one, which a cache may have left out of its key."""
        other = self._last_that_returned or arguments
        positions = [position for position, text in enumerate(arguments) if text != other[position]]
        if not positions:
            return arguments
        chosen = positions[len(self._compared) % len(positions)]
        return (*arguments[:chosen], other[chosen], *arguments[chosen + 1 :])

    def _compare(self, calls: CallArguments) -> bool:
        """Run both versions and note any difference. Return whether the old function returned."""
        self._new.start(calls)
        old_run, new_run = self._old.run(calls), self._new.finish()
        if halt := _halt(old_run, "side effect", "opaque value"):
            self._obstacle = f"it {halt.reason}"
        expected = self._meaningful(old_run)
        if not expected:
            return False
        if _halt(new_run[: len(expected)], "timeout") and not self._findings:
            new_run = self._new.run(replace(calls, time_factor=_MORE_TIME))
        if halt := _halt(new_run[: len(expected)], "opaque value"):
            self._obstacle = f"it now {halt.reason}"
            new_run = new_run[:-1]
        self._compared.add(calls.arguments)
        if found := first_difference(expected, new_run):
            timed_out = bool(_halt(new_run[: found.calls], "timeout"))
            self._findings[calls.arguments] = _Finding(calls, expected[: found.calls], found.text, timed_out)
        return expected[0].ending != "raises"

    def _meaningful(self, run: Run) -> list[Observation]:
        """List the calls before the first that says nothing about the function."""
        excused = (*_EXHAUSTED, *_WRONG_TYPE) if self._is_guessing else _EXHAUSTED
        calls: list[Observation] = []
        for call in run:
            if isinstance(call, Halt) or (call.ending == "raises" and call.result.state in excused):
                break
            calls.append(call)
        return calls

    def _old_disagrees_with_itself(self, finding: _Finding) -> bool:
        control = Worker(self._request, self._request.old)  # a new process, where addresses differ too
        control.description()
        return any(_differs_given_time(control, finding) for _ in range(_REPEATS))


def _differs_given_time(worker: Worker, finding: _Finding) -> bool:
    run = worker.run(replace(finding.calls, time_factor=_MORE_TIME))
    return first_difference(finding.expected, run) is not None


def _halt(run: Run, *causes: HaltCause) -> Halt | None:
    """Return the halt that ended a run, if it has one of these causes."""
    last = run[-1]
    return last if isinstance(last, Halt) and last.cause in causes else None


def _keywords(description: Description) -> list[str]:
    return [each.name for each in description.parameters if each.kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")]


def _positions(description: Description) -> list[str]:
    """List the positional parameters. Those that are positional only have no name to callers."""
    positional = (each for each in description.parameters if each.kind.startswith("POSITIONAL"))
    return ["" if each.kind == "POSITIONAL_ONLY" else each.name for each in positional]


def _conclude(request: SearchRequest) -> Conclusion:
    old_worker, new_worker = Worker(request, request.old), Worker(request, request.new)
    old, new = old_worker.description(), new_worker.description()
    if isinstance(old, Halt):
        return Conclusion(obstacle=old.reason)
    if isinstance(new, Halt):
        return Conclusion([f"The new function cannot be called as the old one was: {new.reason}"])
    was, now = _keywords(old), _keywords(new)
    if [name for name in now if name in was] != was:
        change = f"The parameters were ({', '.join(was)}), now ({', '.join(now)})."
        return Conclusion([f"{change} Callers may pass them by name."])
    for place, (name, now_there) in enumerate(zip_longest(_positions(old), _positions(new)), 1):
        if name and name != now_there:
            return Conclusion([f"Callers may pass {name} as argument {place}, which it no longer is."])
    return _Search(request, old_worker, new_worker, old).run(Inputs(old.constants, new.constants))


def main() -> None:
    sys.stdout.write("\n" + encode(_conclude(decode(sys.stdin.read()))))
