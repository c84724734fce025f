"""The frame in which every command runs."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from caveman_refactor.cli.flags import Flags
from caveman_refactor.cli.terminal import Terminal
from caveman_refactor.config.layers import KNOWN
from caveman_refactor.config.options import Options, allow_list
from caveman_refactor.errors import EXPECTED
from caveman_refactor.events import Observer
from caveman_refactor.project.command import Command
from caveman_refactor.result import EXIT_BUG, EXIT_INTERRUPTED, failed_with
from verifiers.stopwatch import Stopwatch

if TYPE_CHECKING:
    from caveman_refactor.store.writer import Writer


@dataclass
class Call:
    """One invocation of a command, with the shared options that it was given."""

    given: Mapping[str, Any]
    terminal: Terminal

    @property
    def json(self) -> bool:
        return bool(self.given.get("json"))

    @cached_property
    def command(self) -> Command:
        return self.open_command(self.terminal)

    def open_command(self, observer: Observer) -> Command:
        opened = Command.open(Path.cwd(), self.flags, observer, self.options)
        opened = replace(opened, stopwatch=self.terminal.stopwatch or opened.stopwatch)
        self.terminal.redact = opened.redactor
        return opened

    @property
    def flags(self) -> dict[str, Any]:
        return {name: value for name, value in self.given.items() if name in KNOWN}

    @property
    def options(self) -> Options:
        given = {field.name: value for field in fields(Options) if (value := self.given.get(field.name))}
        return replace(Options(**given), allow=allow_list(given.get("allow", ())))

    def open_writer(self) -> "AbstractContextManager[Writer]":
        from caveman_refactor.store.writer import open_writer

        return open_writer(self.command)


def command(*groups: Flags) -> Callable[[Callable[..., int]], Callable[..., None]]:
    """Add shared options to a function of a Call and its own arguments, which returns the exit code."""
    shared = {name: option for group in groups for name, option in group.items()}

    def decorate(function: Callable[..., int]) -> Callable[..., None]:
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in shared}
            call = Call(given, Terminal(bool(given.get("verbose")), Stopwatch() if given.get("timings") else None))
            sys.exit(_run_handling_errors(call, function, arguments))

        parameters = list(inspect.signature(function).parameters.values())[1:]
        for name, (annotation, default) in shared.items():
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            )
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__name__, run.__doc__ = function.__name__, function.__doc__
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _run_handling_errors(call: Call, function: Callable[..., int], arguments: Mapping[str, Any]) -> int:
    """Run a command. Expected errors, interrupts and bugs each have their own exit code."""
    try:
        with closing(call.terminal):
            return function(call, **arguments)
    except BrokenPipeError:
        raise  # `| head` has seen enough, and typer leaves quietly
    except EXPECTED as error:
        result = failed_with(error, arguments.get("target") or "")
        if call.json:
            call.terminal.json(result.to_dict())
        call.terminal.error(result.message)
        return result.exit_code
    except (KeyboardInterrupt, typer.Abort):
        call.terminal.error("Interrupted. No file is half written; `caveman log` shows what was applied.")
        return EXIT_INTERRUPTED
    except Exception:
        call.terminal.error(f"{traceback.format_exc()}This is a bug in caveman, not in your input. Please report it.")
        return EXIT_BUG
