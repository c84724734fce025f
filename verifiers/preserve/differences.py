"""Say where and how the calls of two versions differ."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from verifiers.report import counted
from verifiers.toolchains.python.runtime.caveman_messages import CallbackCall, Halt, Node, Observation, State, Value

# One for each call that runtime/caveman_trial.py makes.
_OCCASIONS = (
    "{first}",
    "{first}, called a second time",
    "{first}, called a third time after the caller changed the first result",
    "{this}, called after {first}",
)
CALLS_IN_A_TRIAL = len(_OCCASIONS)
_AFTER_WAS = {
    "raises": "raising",
    "yields": "yielding",
    "awaits to": "awaiting to",
    "yields, when awaited,": "yielding, when awaited,",
}
_LONGEST = 80
_MOST_CALLS_SHOWN = 6


@dataclass(frozen=True)
class _Difference:
    path: str
    was: str
    now: str
    is_hidden: bool = False  # from `==`, which therefore cannot excuse it

    def __str__(self) -> str:
        return f"{self.path} was {self.was}, now {self.now}"


@dataclass(frozen=True)
class Comparer:
    are_equal: Callable[[str, str], bool]  # takes two pickles

    def of_runs(self, old: Sequence[Observation], new: Sequence[Observation | Halt]) -> str:
        """The first difference, or nothing."""
        for occasion, was, now in zip(_OCCASIONS, old, new, strict=False):
            if difference := self._of_calls(was, now):
                return f"{occasion.format(first=old[0].call, this=was.call)}: {difference}"
        return ""

    def _of_calls(self, was: Observation, now: Observation | Halt) -> str:
        if was == now:
            return ""
        if isinstance(now, Halt):
            return f"was {_past_outcome(was)}, now {now.reason}"
        if was.ending != now.ending or (was.ending == "raises" and was.result != now.result):
            return f"was {_past_outcome(was)}, now {_outcome(now)}"
        return next(filter(None, self._of_aspects(was, now)), "")

    def _of_aspects(self, was: Observation, now: Observation) -> Iterator[str]:
        one, other = was.result, now.result
        if one.text != other.text:
            one, other = replace(one, text=_past_outcome(was)), replace(other, text=_outcome(now))
        yield self._of_values("", one, other)
        for one, other in zip(was.arguments, now.arguments, strict=True):
            yield self._of_values(f"{one.name} afterwards ", one, other)
        yield self._of_callbacks(was.callback_calls, now.callback_calls)
        yield self._of_values("the printed output ", was.printed, now.printed)

    def _of_values(self, subject: str, was: Value, now: Value) -> str:
        difference = next(self._of_states(was.name, was.state, now.state), None)
        if difference is None:
            return ""
        if was.text == now.text:
            return str(difference)
        overall = f"{subject}was {was.text}, now {now.text}"
        return overall if difference.path == was.name else f"{overall} ({difference})"

    def _of_callbacks(self, was: Sequence[CallbackCall], now: Sequence[CallbackCall]) -> str:
        for position, (one, other) in enumerate(zip_longest(was, now)):
            if one is None or other is None or _signature(one) != _signature(other):
                return _both_histories(was, now, position)
            for before, after in zip(one.arguments, other.arguments, strict=True):
                if difference := next(self._of_states(before.name, before.state, after.state), None):
                    if one.text != other.text:
                        return _both_histories(was, now, position)
                    return f"in the call {one.text}, {difference}"
        return ""

    def _of_states(self, path: str, was: State, now: State) -> Iterator[_Difference]:
        if was == now:
            return
        if isinstance(was, str) or isinstance(now, str):
            yield _Difference(path, *_contrasted(_brief(was), _brief(now)))
        elif was.kind != now.kind:
            yield _Difference(path, _brief(was), _brief(now), is_hidden=was.is_container and now.is_container)
        elif not _are_shared_alike(was, now):
            yield _Difference(path, _sharing(was), _sharing(now), is_hidden=True)
        else:
            yield from self._of_nodes(path, was, now)

    def _of_nodes(self, path: str, was: Node, now: Node) -> Iterator[_Difference]:
        for difference in self._of_parts(path, was.settings, now.settings):
            yield replace(difference, is_hidden=True)
        inside = [*self._of_parts(path, was.parts, now.parts), *self._of_recipes(path, was, now)]
        if inside and was.pickled and now.pickled and self.are_equal(was.pickled, now.pickled):
            inside = [difference for difference in inside if difference.is_hidden]
        yield from inside

    def _of_recipes(self, path: str, was: Node, now: Node) -> Iterator[_Difference]:
        for difference in self._of_states(f"{path}.__reduce__()", was.recipe, now.recipe):
            yield difference if was.text == now.text else _Difference(path, was.text, now.text, difference.is_hidden)

    def _of_parts(self, path: str, was: Mapping[str, State], now: Mapping[str, State]) -> Iterator[_Difference]:
        for step in {**was, **now}:
            if step not in now:
                yield _Difference(path + step, _brief(was[step])[:_LONGEST], "absent")
            elif step not in was:
                yield _Difference(path + step, "absent", _brief(now[step])[:_LONGEST])
            else:
                yield from self._of_states(path + step, was[step], now[step])


def _outcome(call: Observation) -> str:
    return call.result.text if call.ending == "returns" else f"{call.ending} {call.result.text}"


def _past_outcome(call: Observation) -> str:
    return call.result.text if call.ending == "returns" else f"{_AFTER_WAS[call.ending]} {call.result.text}"


def _brief(state: State) -> str:
    return state if isinstance(state, str) else f"of type {state.kind}"


def _contrasted(was: str, now: str) -> tuple[str, str]:
    """Long texts are cut to the place where they part."""
    if max(len(was), len(now)) <= _LONGEST:
        return was, now
    parting = next((n for n, (one, other) in enumerate(zip_longest(was, now)) if one != other), 0)
    start = max(0, parting - _LONGEST // 2)
    return _excerpt(was, start), _excerpt(now, start)


def _excerpt(text: str, start: int) -> str:
    before = "..." if start else ""
    after = "..." if len(text) > start + _LONGEST else ""
    return before + text[start : start + _LONGEST] + after


def _are_shared_alike(was: Node, now: Node) -> bool:
    """One version may have given a global a second name."""
    have_one_holder = was.globals == now.globals or not set(was.globals).isdisjoint(now.globals)
    return have_one_holder and was.shared_with == now.shared_with


def _sharing(node: Node) -> str:
    if node.shared_with:
        return f"shared with {node.shared_with}"
    if node.globals:
        return f"shared with the global {node.globals[0]}"
    return "an object of its own"


def _signature(call: CallbackCall) -> list[str]:
    return [call.callback, *(argument.name for argument in call.arguments)]


def _both_histories(was: Sequence[CallbackCall], now: Sequence[CallbackCall], parting: int) -> str:
    start = max(0, parting - _MOST_CALLS_SHOWN // 2)
    return f"callbacks got {_history(was, start)}, now {_history(now, start)}"


def _history(calls: Sequence[CallbackCall], start: int) -> str:
    if not calls:
        return "no call"
    shown = [call.text for call in calls[start : start + _MOST_CALLS_SHOWN]]
    if start:
        shown.insert(0, "...")
    if len(calls) > start + _MOST_CALLS_SHOWN:
        shown.append("...")
    return f"{counted(len(calls), 'call')} [{', '.join(shown)}]"
