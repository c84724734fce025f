"""The options that several commands share, and the frame in which every command runs."""

import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from caveman_refactor.cli.terminal import Terminal
from caveman_refactor.config.layers import KNOWN
from caveman_refactor.errors import EXPECTED
from caveman_refactor.events import Observer
from caveman_refactor.project import Project
from caveman_refactor.result import EXIT_BUG, EXIT_INTERRUPTED, failed_with

if TYPE_CHECKING:
    from caveman_refactor.edit.queue import Choices

Options = Mapping[str, tuple[Any, Any]]  # each name with its annotation and default


def _value(panel: str, metavar: str, help: str, *names: str) -> tuple[Any, None]:
    """Taken as text: settings are checked in one place, wherever they come from."""
    return Annotated[str | None, typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)], None


def _switch(panel: str | None, help: str, *names: str) -> tuple[Any, bool]:
    return Annotated[bool, typer.Option(*names, help=help, rich_help_panel=panel)], False


def _repeated(panel: str, metavar: str, help: str, name: str) -> tuple[Any, None]:
    return Annotated[list[str] | None, typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)], None


JSON: Options = {"json": _switch(None, "Print JSON; progress goes to stderr.", "--json")}
INCLUDE: Options = {"include": _repeated("Edit", "SYMBOL", "Send this symbol's full source too.", "--include")}
DRY_RUN: Options = {"dry_run": _switch("Edit", "Verify and show the diff, but write nothing.", "--dry-run")}
GATE: Options = {
    "yes": _switch("Edit", "Pass the gate without asking.", "--yes", "-y"),
    "max_diff": _value("Edit", "RATIO", "The gate: hold an edit that changes more. Default 0.5."),
}
LIMITS: Options = {
    "turns": _value("Edit", "N", "Replies for one task. Default 15."),
    "budget": _value("Edit", "TOKENS", "Tokens for one task. Default 20000."),
}
EDIT: Options = {
    **GATE,
    "rounds": _value("Edit", "N", "Replies to try. Default 5."),
    "budget": _value("Edit", "TOKENS", "Tokens for one function. Default 20000."),
    **INCLUDE,
}
TEST: Options = {"test": _repeated("Checks", "ID", "A test or test file that must pass afterwards.", "--test")}
CHECKS: Options = {
    **TEST,
    "require": _value("Checks", "LEVEL", "Least evidence: untested (default), partly-tested or tested."),
    "verify": _value("Checks", "TIER", "Last tier to run: syntax, types or tests (default)."),
    "test_timeout": _value("Checks", "SECONDS", "For one test run. Default: from the baseline's time."),
}
PRESERVE: Options = {"preserve": _switch("Checks", "Old and new must behave alike on the same inputs.", "--preserve")}
CALLERS: Options = {"callers": _switch("Edit", "If the signature changes, edit the callers too.", "--callers")}
MODEL: Options = {
    "model": _value("Model", "NAME", "The model's name at the endpoint.", "--model"),
    "api_base": _value("Model", "URL", "An OpenAI-compatible endpoint."),
    "local": _value("Model", "[MODEL]", "Use the embedded model: a GGUF file, a folder or a hub repository."),
    "profile": _value("Model", "NAME", "A named group of your settings."),
    "verbose": _switch("Model", "Show each URL and status.", "--verbose", "-v"),
}
ESCALATE: Options = {
    "escalate": _value("Model", "PROFILE", "Hand a function to this profile if the first model fails.")
}
JOBS: Options = {"jobs": _value("Edit", "N", "Requests in flight. Default 4.", "--jobs", "-j")}
CAP: Options = {"max_functions": _value("Edit", "N", "Most functions of one commit to look at. Default 10.")}


@dataclass(frozen=True)
class Call:
    """One invocation of a command, with the shared options that it was given."""

    given: Mapping[str, Any]
    terminal: Terminal

    @property
    def json(self) -> bool:
        return bool(self.given.get("json"))

    @cached_property
    def project(self) -> Project:
        return self.open_project(self.terminal)

    def open_project(self, observer: Observer) -> Project:
        return Project.open(Path.cwd(), {name: value for name, value in self.given.items() if name in KNOWN}, observer)

    @property
    def choices(self) -> "Choices":
        from caveman_refactor.edit.queue import Choices

        switches = {name: bool(self.given.get(name)) for name in ("dry_run", "yes", "preserve", "callers")}
        return Choices(tests=self.given.get("test") or (), include=self.given.get("include") or (), **switches)


def command(*groups: Options) -> Callable[[Callable[..., int]], Callable[..., None]]:
    """Add shared options to a function of a Call and its own arguments, which returns the exit code."""
    shared = {name: option for group in groups for name, option in group.items()}

    def decorate(function: Callable[..., int]) -> Callable[..., None]:
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in shared}
            call = Call(given, Terminal(verbose=bool(given.get("verbose"))))
            sys.exit(_guarded(call, function, arguments))

        own = list(inspect.signature(function).parameters.values())[1:]
        more = [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, annotation=a, default=d)
            for n, (a, d) in shared.items()
        ]
        vars(run)["__signature__"] = inspect.Signature(own + more)
        run.__name__, run.__doc__ = function.__name__, function.__doc__
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + more}
        return run

    return decorate


def _guarded(call: Call, function: Callable[..., int], arguments: Mapping[str, Any]) -> int:
    """Expected errors, interrupts and bugs each have their own exit."""
    try:
        with closing(call.terminal):
            return function(call, **arguments)
    except BrokenPipeError:
        raise  # `| head` has seen enough, and typer leaves quietly
    except EXPECTED as error:
        result = replace(failed_with(error), target=arguments.get("target") or "")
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
