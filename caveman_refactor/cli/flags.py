"""The flags that several commands share."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

Flags = Mapping[str, tuple[Any, Any]]  # each name with its annotation and default
_COMMON = None  # the panel that --help shows first


def _value(panel: str, metavar: str, help: str, *names: str) -> tuple[Any, None]:
    """Taken as text: settings are checked in one place, wherever they come from."""
    return Annotated[str | None, typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)], None


def _switch(panel: str | None, help: str, *names: str) -> tuple[Any, bool]:
    return Annotated[bool, typer.Option(*names, help=help, rich_help_panel=panel)], False


def _repeated(panel: str | None, metavar: str, help: str, name: str) -> tuple[Any, None]:
    return Annotated[list[str] | None, typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)], None


JSON: Flags = {"json": _switch(_COMMON, "Print JSON; progress goes to stderr.", "--json")}
INCLUDE: Flags = {"include": _repeated("Edit", "SYMBOL", "Send this symbol's full source too.", "--include")}
DRY_RUN: Flags = {"dry_run": _switch(_COMMON, "Verify and show the diff, but write nothing.", "--dry-run")}
ALLOW: Flags = {
    "allow": _repeated(
        "Edit",
        "WHAT",
        "unchecked: land it though checks could not run. Or let it lose decorators, docstring, members or one @NAME, "
        "change modifiers, or add suppressions.",
        "--allow",
    )
}
ALLOW_UNCHECKED: Flags = {
    "allow": _repeated("Checks", "unchecked", "Pass though the tests or the type checker could not run.", "--allow")
}
TARGETS: Flags = {
    "also": _repeated("Edit", "TARGET", "Change this too, in the same edit.", "--also"),
    "new": _switch("Edit", "Add a target that does not exist yet.", "--new"),
}
GATE: Flags = {
    "yes": _switch(_COMMON, "Pass the gate without asking.", "--yes", "-y"),
    **ALLOW,
    "max_diff": _value("Edit", "RATIO", "The gate: hold an edit that changes more. Default 0.5."),
}
LIMITS: Flags = {
    "turns": _value("Edit", "N", "Replies for one task. Default 15."),
    "budget": _value("Edit", "TOKENS", "Tokens for one task. Default 20000."),
}
EDIT: Flags = {
    **GATE,
    "rounds": _value("Edit", "N", "Replies to try. Default 5."),
    "budget": _value("Edit", "TOKENS", "Tokens for one function. Default 20000."),
    **INCLUDE,
}
TEST: Flags = {"test": _repeated(_COMMON, "ID", "A test or test file that must pass afterwards.", "--test")}
TIERS: Flags = {
    "require": _value("Checks", "LEVEL", "Least evidence: untested (default), partly-tested or tested."),
    "verify": _value("Checks", "TIER", "Last tier to run: syntax, types or tests (default)."),
    "test_timeout": _value("Checks", "SECONDS", "For one test run. Default: from the old code's time."),
    "test_budget": _value("Checks", "SECONDS", "Of tests for one verdict, nearest first. Default 120; 0 for all."),
}
CHECKS: Flags = {**TEST, **TIERS}
PRESERVE: Flags = {"preserve": _switch("Checks", "Old and new must behave alike on the same inputs.", "--preserve")}
PROOF: Flags = {
    "prove": (
        Annotated[
            bool | None,
            typer.Option(
                "--prove/--no-prove",
                help="Land it with new tests that fail before and pass after.",
                rich_help_panel=_COMMON,
                show_default=False,
            ),
        ],
        None,
    )
}
UPDATE_TESTS: Flags = {
    "update_tests": _switch(_COMMON, "Let tests that pin the old behaviour change with the code.", "--update-tests")
}
CALLERS: Flags = {"callers": _switch("Edit", "If the signature changes, edit the callers too.", "--callers")}
MODEL: Flags = {
    "model": _value("Model", "NAME", "The model's name at the endpoint.", "--model"),
    "api_base": _value("Model", "URL", "An OpenAI-compatible endpoint."),
    "local": _value("Model", "[MODEL]", "Use the embedded model: a GGUF file, a folder or a hub repository."),
    "profile": _value("Model", "NAME", "A named group of your settings."),
    "verbose": _switch("Model", "Show each URL and status.", "--verbose", "-v"),
}
ESCALATE: Flags = {"escalate": _value("Model", "PROFILE", "Hand a function to this profile if the first model fails.")}
JOBS: Flags = {"jobs": _value("Edit", "N", "Requests in flight. Default 4.", "--jobs", "-j")}
CAP: Flags = {"max_functions": _value("Edit", "N", "Most functions of one commit to look at. Default 10.")}
