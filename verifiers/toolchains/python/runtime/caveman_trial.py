"""Call a function several times in one process, and observe each call."""

from __future__ import annotations

import asyncio
import functools
import inspect
import io
import pickle
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from caveman_callbacks import Callback
from caveman_messages import CallArguments, CallbackCall, Ending, Halt, Node, Observation, Value
from caveman_sharing import held_by_globals, is_mutable, refilled, spoil, storage_of
from caveman_show import show, show_call, without_addresses
from caveman_state import MOST_ITEMS, Raised, Sightings, Snapshot, drained, is_iterator
from caveman_subject import FunctionUnderTest, find


class Halted(Exception):
    def __init__(self, halt: Halt) -> None:
        self.halt = halt


@dataclass
class _Arguments:
    positional: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass
class _Heard:
    """A call to a callback, and the objects that it was given."""

    call: CallbackCall
    objects: list[Any]


@dataclass
class _Call:
    observation: Observation
    in_result: Sightings
    in_arguments: Sightings


class Caller:
    def __init__(self, subject: FunctionUnderTest, restart_clock: Callable[[], None]) -> None:
        self._subject, self._restart_clock = subject, restart_clock
        self._names = list(inspect.signature(subject.callable).parameters)
        self._heard: list[_Heard] = []

    def observations(self, trial: CallArguments) -> Iterator[Observation]:
        """differences.py has words for each of these calls, in this order."""
        first = self._call(self._built(trial.arguments), {})
        self._note_globals(first.in_result)
        yield first.observation

        arguments = self._built(trial.arguments)
        second = self._call(arguments, _of_call("first", {**first.in_arguments, **first.in_result}))
        yield second.observation

        # What is known to be shared has been compared. To spoil it too would feed the function nonsense.
        shared = {*first.in_arguments, *second.in_arguments, *second.in_result}
        for key, sighting in first.in_result.items():
            if key not in shared and not sighting.node.globals:
                spoil(sighting.value)
        results = {**_of_call("second", second.in_result), **_of_call("first", first.in_result)}
        yield self._call(arguments, results).observation

        yield self._call(_refilled(arguments, self._built(trial.neighbour)), results).observation

    def _built(self, text: str) -> _Arguments:
        """New objects every time, also those that come from a test."""
        callbacks: list[Callback] = []

        def callback(source: str, is_async: bool = False) -> Callback:
            name = f"callback_{len(callbacks) + 1}"
            callbacks.append(Callback(name, source, eval(source, namespace), is_async, self._hear))
            return callbacks[-1]

        namespace = {
            "pack": lambda *positional, **keywords: _Arguments(positional, keywords),
            "find": find,
            "callback": callback,
            "recorded": functools.cache(lambda number: pickle.loads(self._subject.recorded[number].pickled)),
        }
        self._restart_clock()
        try:
            arguments: _Arguments = eval(f"pack({text})", namespace)
        except Exception:
            raise Halted(Halt("cannot be given these arguments")) from None
        for name, value in self._by_name(arguments).items():
            if isinstance(value, Callback):
                value.name = name
        return arguments

    def _by_name(self, arguments: _Arguments) -> dict[str, Any]:
        named = dict(zip(self._names, arguments.positional))
        for number in range(len(named), len(arguments.positional)):
            named[f"argument {number + 1}"] = arguments.positional[number]
        return {**named, **arguments.keywords}

    def _hear(self, callback: Callback, positional: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        given = {f"argument {number}": value for number, value in enumerate(positional, 1)}
        given.update({name: keywords[name] for name in sorted(keywords)})
        values = [Snapshot(may_disturb=False).take(name, value) for name, value in given.items()]
        call = CallbackCall(callback.name, values, show_call(callback.name, positional, keywords))
        self._heard.append(_Heard(call, list(given.values())))

    def _call(self, arguments: _Arguments, earlier: Sightings) -> _Call:
        text = show_call(self._subject.function.__name__, arguments.positional, arguments.keywords)
        self._heard = []
        sys.stdout, sys.stderr = output, errors = io.StringIO(), io.StringIO()
        snapshot = Snapshot(earlier, is_result=True)
        self._restart_clock()
        try:
            ending, returned = _completed(self._subject.callable(*arguments.positional, **arguments.keywords))
        except BaseException as error:
            kind = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
            ending, result = "raises", Value("result", kind, kind)
        else:
            self._restart_clock()
            result = snapshot.take("result", returned)
            if ending.startswith("yields"):
                result = replace(result, text=_yielded(returned))
        if snapshot.has_made_function:
            raise Halted(Halt("returns a function", bars_comparison=True))

        # Taken now, because to describe the arguments runs what is left of their iterators.
        heard, printed = list(self._heard), _printed(output, errors)
        afterwards: list[Value] = []
        in_arguments: Sightings = {}
        for name, value in self._by_name(arguments).items():
            of_argument = Snapshot({**earlier, **in_arguments, **snapshot.sightings})
            afterwards.append(of_argument.take(name, value))
            in_arguments = {**of_argument.sightings, **in_arguments}
        _note_what_callbacks_share(heard, {**snapshot.sightings, **in_arguments})
        observation = Observation(text, ending, result, afterwards, [each.call for each in heard], printed)
        return _Call(observation, snapshot.sightings, in_arguments)

    def _note_globals(self, sightings: Sightings) -> None:
        if sightings:
            self._restart_clock()
            holders = held_by_globals(self._subject.function.__globals__)
            for key, sighting in sightings.items():
                sighting.node.globals = holders.get(key, [])


def _of_call(ordinal: str, sightings: Sightings) -> Sightings:
    return {key: replace(each, path=f"the {ordinal} call's {each.path}") for key, each in sightings.items()}


def _refilled(used: _Arguments, wanted: _Arguments) -> _Arguments:
    positional = [refilled(one, other) for one, other in zip(used.positional, wanted.positional)]
    keywords = {name: refilled(used.keywords.get(name), value) for name, value in wanted.keywords.items()}
    return _Arguments((*positional, *wanted.positional[len(positional) :]), keywords)


def _note_what_callbacks_share(heard: list[_Heard], sightings: Sightings) -> None:
    for each in heard:
        for argument, value in zip(each.call.arguments, each.objects):
            sighting = sightings.get(id(storage_of(value)))
            if sighting and isinstance(argument.state, Node) and is_mutable(value):
                argument.state.shared_with = sighting.path


def _printed(output: io.StringIO, errors: io.StringIO) -> Value:
    out, err = without_addresses(output.getvalue()), without_addresses(errors.getvalue())
    return Value("sys", Node("streams", {".stdout": repr(out), ".stderr": repr(err)}), show(out + err))


def _completed(result: Any) -> tuple[Ending, Any]:
    if inspect.iscoroutine(result):
        return "awaits to", asyncio.run(result)
    if inspect.isasyncgen(result):
        return "yields, when awaited,", asyncio.run(_drained_async(result))
    if is_iterator(result):
        return "yields", drained(result)
    return "returns", result


def _yielded(items: list[Any]) -> str:
    if items and isinstance(items[-1], Raised):
        return f"{show(items[:-1])} and then {items[-1]!r}"
    return show(items)


async def _drained_async(source: AsyncIterator[Any]) -> list[Any]:
    items: list[Any] = []
    try:
        async for item in source:
            items.append(item)
            if len(items) == MOST_ITEMS:
                break
    except Exception as error:
        items.append(Raised(error))
    return items
