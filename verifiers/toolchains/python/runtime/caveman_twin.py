"""One version of a function, ready to be called. Each line in is a request, and each line out its answer.

Every call runs in a process of its own, forked from this one, so none can leave a trace for the next.
"""

from __future__ import annotations

import asyncio
import functools
import importlib
import inspect
import io
import json
import os
import signal
import sys
import warnings
from collections.abc import AsyncIterator, Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, NoReturn

import caveman_calls
import caveman_guard as guard
import caveman_shapes as shapes
from caveman_state import MOST_ITEMS, OPAQUE, drained, same, scrub, show, state


def find(module: str, name: str) -> Any:
    return functools.reduce(getattr, filter(None, name.split(".")), importlib.import_module(module))


class Twin:
    def __init__(self, file: str, name: str, module: str, text: str, line: int) -> None:
        code, usual = compile(Path(text).read_bytes(), file, "exec", dont_inherit=True), SourceFileLoader.get_code
        setattr(SourceFileLoader, "get_code", lambda self, n: code if self.path == file else usual(self, n))  # noqa: B010
        owner_name, _, self.name = name.rpartition(".")
        self.owner = find(module, owner_name)
        if inspect.isroutine(self.owner):
            raise LookupError("a nested function cannot be called from outside")
        if self.name.startswith("__") and not self.name.endswith("__") and owner_name:
            self.name = f"_{self.owner.__name__.lstrip('_')}{self.name}"
        self.callable, self.function = self._unpacked(inspect.getattr_static(self.owner, self.name), file, line)
        self.seen = caveman_calls.recorded()

    def _unpacked(self, found: Any, file: str, line: int) -> tuple[Any, Any]:
        """What to call, and the plain function inside its decorators."""
        parts = [getattr(found, part, None) for part in ("fget", "fset", "fdel", "func", "callback")]
        bound = getattr(self.owner, self.name) if isinstance(found, (staticmethod, classmethod)) else found
        for candidate in filter(callable, (bound, *parts)):
            inner = inspect.unwrap(getattr(candidate, "__func__", candidate))
            if inspect.isfunction(inner) and (inner.__code__.co_filename, inner.__code__.co_firstlineno) == (
                file,
                line,
            ):
                return self.owner if self.name in ("__init__", "__new__", "__post_init__") else candidate, inner
        raise LookupError("a decorator or a later definition hides the function")

    def describe(self) -> dict[str, Any]:
        parameters = shapes.parameters(self.callable, self.seen)
        takes_self = inspect.isclass(self.owner) and inspect.isfunction(self.callable) and parameters
        if takes_self and not isinstance(inspect.getattr_static(self.owner, self.name), staticmethod):
            example = next((call[parameters[0]["name"]] for call in self.seen if parameters[0]["name"] in call), None)
            shape = shapes.of_class(self.owner, [["any"]] * 2, getattr(example, "__dict__", {}), 0)
            parameters[0].update(shape=shape, guessed="'guessed': True" in repr(shape))
        seen = [list(call) for call in self.seen]
        return {"parameters": parameters, "seen": seen, "constants": shapes.constants(self.function, self.owner)}

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        reading, writing = os.pipe()
        guard.on_attempt = None
        if not (child := os.fork()):
            self._in_child(request, writing)
        os.close(writing)
        with os.fdopen(reading, "rb") as pipe:
            data = pipe.read()
        status = os.waitpid(child, 0)[1]
        is_late = os.WIFSIGNALED(status) and os.WTERMSIG(status) in (signal.SIGPROF, signal.SIGALRM)
        return dict(json.loads(data)) if data and not status else {"halt": "does not finish" if is_late else "crashes"}

    def _in_child(self, request: dict[str, Any], writing: int) -> NoReturn:
        def finish(answer: dict[str, Any]) -> NoReturn:
            with os.fdopen(writing, "w") as pipe:
                json.dump(answer, pipe)
            os._exit(0)

        try:
            guard.confine(keep=writing)
            guard.on_attempt = lambda deed: finish({"halt": deed, "forbidden": True})
            for timer, number, seconds in (
                (signal.ITIMER_PROF, signal.SIGPROF, 0.2),
                (signal.ITIMER_REAL, signal.SIGALRM, 2),
            ):
                signal.signal(number, signal.SIG_DFL)
                signal.setitimer(timer, seconds * request.get("patience", 1))
            finish({"same": same(*request["compare"])} if "compare" in request else self._observe(request["call"]))
        finally:
            os._exit(1)

    def _observe(self, text: str) -> dict[str, Any]:
        try:
            arguments, keywords = eval(f"pack({text})", {"find": find, "seen": self.seen, "pack": _pack, "made": _made})
        except Exception:
            return {"halt": "cannot be given these arguments"}
        names = [*inspect.signature(self.callable).parameters][: len(arguments)]
        given = {
            **dict(zip(names + [f"argument {n + 1}" for n in range(len(names), len(arguments))], arguments)),
            **keywords,
        }
        shown = [
            *map(_show_argument, arguments),
            *(f"{key}={_show_argument(value)}" for key, value in keywords.items()),
        ]
        sys.stdout, sys.stderr = outputs = io.StringIO(), io.StringIO()
        try:
            verb, result = _completed(self.callable(*arguments, **keywords))
            outcome = [verb, state(result, is_result=True)], f"{verb} {show(result)}".strip()
        except BaseException as error:
            outcome = ["raises", type(error).__qualname__], f"raises {type(error).__name__}"
        if OPAQUE in json.dumps(outcome[0]):
            return {"halt": "returns a function", "forbidden": True}
        printed = [scrub(output.getvalue()) for output in outputs]
        aspects = [
            ["", *outcome],
            *([f"{name} afterwards ", state(value), show(value)] for name, value in given.items()),
            ["the printed output ", printed, show("".join(printed))],
        ]
        return {"call": f"{self.function.__name__}({', '.join(shown)})", "aspects": aspects}


def _pack(*arguments: Any, **keywords: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return arguments, keywords


def _made(text: str) -> Any:
    """A lambda that remembers how it was written."""
    function = eval(text, {"find": find, "made": _made})
    function.text = text
    return function


def _show_argument(value: Any) -> str:
    if type(value) is type(iter([])):
        return f"iter({show(list(value.__reduce__()[1][0]))})"
    return getattr(value, "text", show(value)) if inspect.isfunction(value) else show(value)


def _completed(result: Any) -> tuple[str, Any]:
    async def first_items(source: AsyncIterator[Any]) -> list[Any]:
        items: list[Any] = []
        try:
            async for item in source:
                items.append(item)
                if len(items) == MOST_ITEMS:
                    break
        except Exception as error:
            items.append(type(error))
        return items

    if inspect.iscoroutine(result):
        return "awaits to", asyncio.run(result)
    if inspect.isasyncgen(result):
        return "yields, when awaited,", asyncio.run(first_items(result))
    return ("yields", drained(result)) if isinstance(result, Iterator) and not hasattr(result, "read") else ("", result)


def main() -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    for descriptor in (0, 1, 2):  # the function's own reading and printing must not get in between
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    warnings.simplefilter("ignore")  # a warning names its line, which may have moved
    guard.install()
    try:
        twin = Twin(**json.loads(requests.readline()))
        description = twin.describe()
    except BaseException as error:
        why = str(error) if type(error) is LookupError else f"loading it fails with {type(error).__name__}: {error}"
        answers.write(json.dumps({"obstacle": why}) + "\n")
        return
    answers.write(json.dumps(description) + "\n")
    for line in requests:
        answers.write(json.dumps(twin.answer(json.loads(line))) + "\n")


if __name__ == "__main__":
    main()
