"""Look for an input on which two versions of a function differ. It runs as a process of its own."""

import re
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.errors import HypothesisException

from verifiers.preserve.differences import CALLS_IN_A_TRIAL, Comparer
from verifiers.preserve.inputs import Arguments, Inputs, replays, written
from verifiers.preserve.twins import Run, Twin
from verifiers.toolchains.python.runtime.caveman_messages import (
    CallArguments,
    Conclusion,
    Description,
    Halt,
    Job,
    Observation,
    decode,
    encode,
)

_MOST_INPUTS = 1000
_REPEATS = 12
_PATIENCE = 10
# What a function does with arguments that it was never meant to take is no part of its behaviour.
_MISFITS = ("TypeError", "AttributeError")
_EXHAUSTED = ("MemoryError", "RecursionError", "OverflowError")


class _Enough(BaseException):
    """Not an Exception, which Hypothesis would take for a finding."""


class _Differs(Exception):
    pass


@dataclass(frozen=True)
class _Finding:
    trial: CallArguments
    expected: list[Observation]
    difference: str
    was_late: bool

    @property
    def kind(self) -> str:
        """What it says, without the call, and without how large the values are."""
        return re.sub(r"\d[\d.e+_]*|'[^']*'", "", self.difference.removeprefix(self.expected[0].call))

    def size(self) -> tuple[int, int]:
        return len(self.expected), len(self.expected[0].call)


class _Search:
    def __init__(self, job: Job, old: Twin, new: Twin, description: Description) -> None:
        self._job, self._old, self._new, self._description = job, old, new, description
        self._comparer = Comparer(old.are_equal)
        self._deadline: float | None = None
        self._is_guessing = False
        self._obstacle = ""
        self._compared: set[str] = set()
        self._recorded = 0
        self._last_that_returned: Arguments | None = None
        self._findings: dict[str, _Finding] = {}

    def run(self, inputs: Inputs) -> Conclusion:
        with suppress(_Enough, _Differs, HypothesisException):
            self._replay()
            self._generate(inputs)
        latest_first = reversed(self._findings.values())  # the later, the more it was shrunk
        by_kind = dict[str, str]()
        for finding in sorted(latest_first, key=_Finding.size):
            if len(by_kind) == self._job.most_differences or finding.kind in by_kind:
                continue
            if self._old_disagrees_with_itself(finding):
                return Conclusion(obstacle=f"it disagrees with itself, as on {finding.expected[0].call}")
            if not finding.was_late or self._differs_given_time(self._new, finding):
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
            max_examples=_MOST_INPUTS,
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
            self._deadline = time.monotonic() + self._job.seconds
        if time.monotonic() > self._deadline:
            raise _Enough
        parameters = self._description.parameters
        trial = CallArguments(written(parameters, arguments), written(parameters, self._neighbour(arguments)))
        if trial.arguments not in self._compared and self._compare(trial):
            self._last_that_returned = arguments
        finding = self._findings.get(trial.arguments)
        # Hypothesis did not choose the neighbour, so it cannot shrink a difference that needs it.
        if finding and len(finding.expected) < CALLS_IN_A_TRIAL:
            raise _Differs

    def _neighbour(self, arguments: Arguments) -> Arguments:
        """The same but for one argument, which a cache may have left out of its key."""
        other = self._last_that_returned or arguments
        positions = [position for position, text in enumerate(arguments) if text != other[position]]
        if not positions:
            return arguments
        chosen = positions[len(self._compared) % len(positions)]
        return (*arguments[:chosen], other[chosen], *arguments[chosen + 1 :])

    def _compare(self, trial: CallArguments) -> bool:
        """Whether the old function returned."""
        self._new.start(trial)
        old_run, new_run = self._old.run(trial), self._new.finish()
        if isinstance(last := old_run[-1], Halt) and last.bars_comparison:
            self._obstacle = f"it {last.reason}"
        expected = self._meaningful(old_run)
        if not expected:
            return False
        if _is_late(new_run[: len(expected)]) and not self._findings:
            new_run = self._new.run(replace(trial, patience=_PATIENCE))
        self._compared.add(trial.arguments)
        for count in range(1, len(expected) + 1):
            if difference := self._comparer.of_runs(expected[:count], new_run):
                was_late = _is_late(new_run[:count])
                self._findings[trial.arguments] = _Finding(trial, expected[:count], difference, was_late)
                break
        return expected[0].ending != "raises"

    def _meaningful(self, run: Run) -> list[Observation]:
        """The calls before the first that says nothing about the function."""
        excused = (*_EXHAUSTED, *_MISFITS) if self._is_guessing else _EXHAUSTED
        calls: list[Observation] = []
        for call in run:
            if isinstance(call, Halt) or (call.ending == "raises" and call.result.state in excused):
                break
            calls.append(call)
        return calls

    def _old_disagrees_with_itself(self, finding: _Finding) -> bool:
        """In a new process, where addresses differ too."""
        control = Twin(self._job, self._job.old)
        control.description()
        return any(self._differs_given_time(control, finding) for _ in range(_REPEATS))

    def _differs_given_time(self, twin: Twin, finding: _Finding) -> bool:
        return bool(self._comparer.of_runs(finding.expected, twin.run(replace(finding.trial, patience=_PATIENCE))))


def _is_late(run: Run) -> bool:
    return isinstance(run[-1], Halt) and run[-1].is_late


def _keywords(description: Description) -> list[str]:
    return [each.name for each in description.parameters if each.kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")]


def _positions(description: Description) -> list[str]:
    """Callers do not know the name of one that is positional only."""
    positional = (each for each in description.parameters if each.kind.startswith("POSITIONAL"))
    return ["" if each.kind == "POSITIONAL_ONLY" else each.name for each in positional]


def _conclude(job: Job) -> Conclusion:
    old_twin, new_twin = Twin(job, job.old), Twin(job, job.new)
    old, new = old_twin.description(), new_twin.description()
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
    return _Search(job, old_twin, new_twin, old).run(Inputs(old.constants, new.constants))


def main() -> None:
    sys.stdout.write("\n" + encode(_conclude(decode(sys.stdin.read()))))
