"""Call a function several times in one process, and observe each call."""

from __future__ import annotations

import asyncio
import functools
import inspect
import io
import pickle
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from typing import Any

from caveman_callbacks import Callback
from caveman_function import FunctionUnderTest, find
from caveman_messages import CallArguments, Ending, Halt, Node, Observation, State, Value
from caveman_sharing import held_by_globals, mutate, refilled
from caveman_show import qualified_name, show, show_call, without_addresses
from caveman_snapshot import MOST_ITEMS, Mutable, Mutables, Raised, Snapshot, drained, is_iterator

_MOST_CALLS_SHOWN = 6


class Halted(Exception):
    def __init__(self, halt: Halt) -> None:
        self.halt = halt


@dataclass
class _Arguments:
    positional: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass
class _CallbackCall:
    node: Node
    text: str
    snapshot: Snapshot


@dataclass
class _Call:
    observation: Observation
    in_result: Mutables
    in_arguments: Mutables


class Caller:
    def __init__(self, tested: FunctionUnderTest, restart_clock: Callable[[], None]) -> None:
        self._tested, self._restart_clock = tested, restart_clock
        self._names = list(inspect.signature(tested.callable).parameters)
        self._callback_calls: list[_CallbackCall] = []

    def observations(self, calls: CallArguments) -> Iterator[Observation]:
        """Make the four calls that preserve/differences.py has words for, in its order."""
        first = self._call(self._built(calls.arguments), {})
        self._restart_clock()
        in_globals = held_by_globals(self._tested.function.__globals__) if first.in_result else {}
        _mark_shared(first.in_result, in_globals)
        yield first.observation

        arguments = self._built(calls.arguments)
        second = self._call(arguments, _of_call("first", {**first.in_arguments, **first.in_result}))
        yield second.observation

        # What is known to be shared has been compared. To change it too would feed the function nonsense.
        shared = {*first.in_arguments, *second.in_arguments, *second.in_result, *in_globals}
        for key, found in first.in_result.items():
            if key not in shared:
                mutate(found.value)
        results = {**_of_call("second", second.in_result), **_of_call("first", first.in_result)}
        yield self._call(arguments, results).observation

        yield self._call(_refilled(arguments, self._built(calls.neighbour)), results).observation

    def _built(self, text: str) -> _Arguments:
        """Evaluate an argument list. Its objects are new every time, also those that come from a test."""
        callbacks: list[Callback] = []

        def callback(source: str, is_async: bool = False) -> Callback:
            name = f"callback_{len(callbacks) + 1}"
            callbacks.append(Callback(name, source, eval(source, namespace), is_async, self._record))
            return callbacks[-1]

        namespace = {
            "pack": lambda *positional, **keywords: _Arguments(positional, keywords),
            "find": find,
            "callback": callback,
            "recorded": functools.cache(lambda number: pickle.loads(self._tested.recorded[number].pickled)),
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

    def _record(self, callback: Callback, positional: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        given = {f", argument {number}": value for number, value in enumerate(positional, 1)}
        given.update({f", argument {name}": keywords[name] for name in sorted(keywords)})
        snapshot = Snapshot(drains_iterators=False)
        states = {step: snapshot.state(value, step.lstrip(", ")) for step, value in given.items()}
        text = show_call(callback.name, positional, keywords)
        self._callback_calls.append(_CallbackCall(Node(f"to {callback.name}", states), text, snapshot))

    def _call(self, arguments: _Arguments, earlier: Mutables) -> _Call:
        function = self._tested.function
        text = show_call(function.__name__, arguments.positional, arguments.keywords)
        self._callback_calls = []
        sys.stdout, sys.stderr = output, errors = io.StringIO(), io.StringIO()
        of_result = Snapshot(earlier)
        ending, result = self._run(arguments, of_result)

        # Taken now, because to describe the arguments drains their iterators.
        callback_calls, printed = list(self._callback_calls), _printed(output, errors)
        of_arguments = Snapshot({**earlier, **of_result.mutables})
        afterwards = [of_arguments.take(name, value) for name, value in self._by_name(arguments).items()]

        # An argument may have come with opaque parts. Code that the function itself made is another matter.
        outside_result = list(of_arguments.opaque)
        for call in callback_calls:
            outside_result += call.snapshot.opaque
        handed_out = [name for name in outside_result if f"{qualified_name(function)}.<locals>" in name]
        for verb, opaque in (("returns", of_result.opaque), ("hands out", handed_out)):
            if opaque:
                raise Halted(Halt(f"{verb} {opaque[0]}", "opaque value"))

        paths = {key: found.path for key, found in {**of_result.mutables, **of_arguments.mutables}.items()}
        for call in callback_calls:
            _mark_shared(call.snapshot.mutables, paths)
        observation = Observation(text, ending, result, afterwards, _history(callback_calls), printed)
        return _Call(observation, of_result.mutables, of_arguments.mutables)

    def _run(self, arguments: _Arguments, snapshot: Snapshot) -> tuple[Ending, Value]:
        self._restart_clock()
        try:
            ending, returned = _completed(self._tested.callable(*arguments.positional, **arguments.keywords))
        except BaseException as error:
            kind = qualified_name(type(error))
            return "raises", Value("result", kind, kind)
        self._restart_clock()
        result = snapshot.take("result", returned)
        if ending.startswith("yields") and returned and isinstance(returned[-1], Raised):
            result.text = f"{show(returned[:-1])} and then {returned[-1]!r}"
        return ending, result


def _of_call(ordinal: str, mutables: Mutables) -> Mutables:
    return {key: Mutable(old.value, f"the {ordinal} call's {old.path}", old.node) for key, old in mutables.items()}


def _mark_shared(mutables: Mutables, holders: dict[int, str]) -> None:
    for key, found in mutables.items():
        found.node.shared_with = holders.get(key, found.node.shared_with)


def _refilled(used: _Arguments, wanted: _Arguments) -> _Arguments:
    positional = [refilled(one, other) for one, other in zip(used.positional, wanted.positional)]
    keywords = {name: refilled(used.keywords.get(name), value) for name, value in wanted.keywords.items()}
    return _Arguments((*positional, *wanted.positional[len(positional) :]), keywords)


def _history(calls: list[_CallbackCall]) -> Value:
    parts: dict[str, State] = {f" call {number}": call.node for number, call in enumerate(calls, 1)}
    shown = [call.text for call in calls[:_MOST_CALLS_SHOWN]]
    if len(calls) > _MOST_CALLS_SHOWN:
        shown.append("...")
    count = "1 call" if len(calls) == 1 else f"{len(calls)} calls"
    return Value("callback", Node("calls", parts), f"{count} [{', '.join(shown)}]")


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
