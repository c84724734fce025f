"""Say where and how the calls of two versions differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from verifiers.toolchains.python.runtime.caveman_messages import REDUCED, Halt, Node, Observation, State, Value

# One for each call that runtime/caveman_caller.py makes.
_OCCASIONS = (
    "{first}",
    "{first}, called a second time",
    "{first}, called a third time after the caller changed the first result",
    "{this}, called after {first}",
)
CALLS_PER_INPUT = len(_OCCASIONS)
_AFTER_WAS = {
    "returns": "was",
    "raises": "was raising",
    "yields": "was yielding",
    "awaits to": "was awaiting to",
    "yields, when awaited,": "was yielding, when awaited,",
}
_LONGEST = 80


@dataclass(frozen=True)
class Difference:
    calls: int  # how many it takes to show
    text: str


def first_difference(old: Sequence[Observation], new: Sequence[Observation | Halt]) -> Difference | None:
    for number, (occasion, was, now) in enumerate(zip(_OCCASIONS, old, new, strict=False), 1):
        if was != now:
            for text in _of_calls(was, now):
                return Difference(number, f"{occasion.format(first=old[0].call, this=was.call)}: {text}")
    return None


def _of_calls(was: Observation, now: Observation | Halt) -> Iterator[str]:
    before = f"{_AFTER_WAS[was.ending]} {was.result.text}"
    if isinstance(now, Halt):
        yield f"{before}, now {now.reason}"
        return
    after = now.result.text if now.ending == "returns" else f"{now.ending} {now.result.text}"
    if was.ending != now.ending:
        yield f"{before}, now {after}"
    yield from _of_values(was.result, now.result, f"{before}, now {after}")
    effects = [
        (f"{one.name} afterwards was", one, other) for one, other in zip(was.arguments, now.arguments, strict=True)
    ]
    effects.append(("callbacks got", was.callback_calls, now.callback_calls))
    effects.append(("the printed output was", was.printed, now.printed))
    for opening, one, other in effects:
        yield from _of_values(one, other, f"{opening} {one.text}, now {other.text}")


def _of_values(was: Value, now: Value, overall: str) -> Iterator[str]:
    """Describe each difference: `overall` if the two read differently, and its place if that adds something."""
    for path, before, after in _of_states(was.name, was.state, now.state):
        detail = f"{path} was {before}, now {after}"
        if was.text == now.text:
            yield detail
        elif path == was.name or REDUCED in path:
            yield overall
        else:
            yield f"{overall} ({detail})"


def _of_states(path: str, was: State | None, now: State | None) -> Iterator[tuple[str, str, str]]:
    """Yield each path at which two trees differ, with what was there and what is there now."""
    if was == now:
        return
    if not (isinstance(was, Node) and isinstance(now, Node) and was.kind == now.kind):
        yield path, *_contrasted(_brief(was), _brief(now))
    elif was.shared_with != now.shared_with:
        yield path, _sharing(was), _sharing(now)
    else:
        for step in was.parts | now.parts:
            yield from _of_states(path + step, was.parts.get(step), now.parts.get(step))


def _brief(state: State | None) -> str:
    return state.kind if isinstance(state, Node) else state or "absent"


def _sharing(node: Node) -> str:
    return f"shared with {node.shared_with}" if node.shared_with else "an object of its own"


def _contrasted(was: str, now: str) -> tuple[str, str]:
    """Cut long texts to the place where they part."""
    if max(len(was), len(now)) <= _LONGEST:
        return was, now
    parting = next((n for n, (one, other) in enumerate(zip_longest(was, now)) if one != other), 0)
    start = max(0, parting - _LONGEST // 2)
    return _excerpt(was, start), _excerpt(now, start)


def _excerpt(text: str, start: int) -> str:
    before = "..." if start else ""
    after = "..." if len(text) > start + _LONGEST else ""
    return before + text[start : start + _LONGEST] + after
