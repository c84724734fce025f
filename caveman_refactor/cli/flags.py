"""The flags that several commands share."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

Flags = Mapping[str, tuple[Any, Any]]  # each name with its annotation and default
_COMMON = None  # the panel that --help shows first


def _value(panel: str, metavar: str, help: str, *names: str) -> tuple[Any, None]:
    """Declare a setting. It is taken as text, as settings are checked in one place, wherever they come from."""
    return Annotated[str | None, typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)], None


def _switch(panel: str | None, help: str, *names: str, default: bool | None = False) -> tuple[Any, bool | None]:
    return Annotated[bool | None, typer.Option(*names, help=help, rich_help_panel=panel, show_default=False)], default


def _repeated(panel: str | None, metavar: str, help: str, name: str) -> tuple[Any, None]:
    return Annotated[list[str] | None, typer.Option(name, metavar=metavar, help=help, rich_help_panel=panel)], None


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"caveman-refactor {version('caveman-refactor')}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)]
VERSION: Flags = {"version": (Version, False)}
JSON: Flags = {"json": _switch(_COMMON, "Print JSON; progress goes to stderr.", "--json")}
TIMINGS: Flags = {"timings": _switch("Checks", "Show where the seconds went.", "--timings")}
INCLUDE: Flags = {"include": _repeated("Edit", "SYMBOL", "Send this symbol's full source too.", "--include")}
DRY_RUN: Flags = {"dry_run": _switch(_COMMON, "Verify and show the diff, but write nothing.", "--dry-run")}
ALLOW: Flags = {
    "allow": _repeated(
        "Edit",
        "WHAT",
        "unchecked: write the edit though checks could not run. decorators, docstring, members or @NAME: let it remove "
        "those. modifiers: let it change those. suppressions: let it add comments such as noqa.",
        "--allow",
    )
}
ALLOW_UNCHECKED: Flags = {
    "allow": _repeated("Checks", "unchecked", "Pass though the tests or the type checker could not run.", "--allow")
}
TARGETS: Flags = {
    "also": _repeated(
        "Edit", "TARGET", "Change this too, in the same edit: a definition, or a file of text.", "--also"
    ),
    "new": _switch("Edit", "Add a target or a file that does not exist yet.", "--new"),
}
APPROVAL: Flags = {
    "yes": _switch(_COMMON, "Accept a large or doubtful edit without asking.", "--yes", "-y"),
    **ALLOW,
    "max_diff": _value("Edit", "RATIO", "Ask first if more than this share of the target changes. Default 0.5."),
}
LIMITS: Flags = {
    "turns": _value("Edit", "N", "Most model replies for one task. Default 15."),
    "budget": _value("Edit", "TOKENS", "Most tokens for one task. Default 20000."),
}
EDIT: Flags = {
    **APPROVAL,
    "rounds": _value("Edit", "N", "Most model replies to try. Default 5."),
    "budget": _value("Edit", "TOKENS", "Most tokens for one function. Default 20000."),
    **INCLUDE,
}
TEST: Flags = {"tests": _repeated(_COMMON, "ID", "A test or test file that must pass afterwards.", "--test")}
FAILING_TEST: Flags = {"tests": _repeated(_COMMON, "ID", "Start from this failing test, or test file.", "--test")}
TEST_TIME: Flags = {
    **TIMINGS,
    "test_timeout": _value("Checks", "SECONDS", "Limit for one test run. Default: based on the old code's time."),
    "test_budget": _value(
        "Checks", "SECONDS", "Time for one change's tests, the most related first. Default 120; 0 for all."
    ),
}
VERIFY: Flags = {
    "require": _value(
        "Checks", "LEVEL", "How far tests must run the changed lines: untested (default), partly-tested or tested."
    ),
    "verify": _value("Checks", "STAGE", "Stop checking after syntax, types or tests (default)."),
    **TEST_TIME,
}
CHECKS: Flags = {**TEST, **VERIFY}
PRESERVE: Flags = {
    "preserve": _switch("Checks", "Require the old and new function to behave alike on the same inputs.", "--preserve")
}
PROOF: Flags = {
    "prove": _switch(
        _COMMON, "Add tests that fail before the edit and pass after it.", "--prove/--no-prove", default=None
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
WRITING: Flags = {**PROOF, **EDIT, **JSON, **CHECKS, **PRESERVE, **MODEL, **ESCALATE}  # wherever a model writes targets
REFACTORING: Flags = {
    **DRY_RUN,
    "yes": _switch(_COMMON, "Go on though a use may have been missed.", "--yes", "-y"),
    **JSON,
    **CHECKS,
    **ALLOW_UNCHECKED,
}
ALONG: Flags = {"along": _switch(_COMMON, "Also move what they need of their old file.", "--along")}
JOBS: Flags = {"jobs": _value("Edit", "N", "Requests in flight. Default 4.", "--jobs", "-j")}
MAX_FUNCTIONS: Flags = {"max_functions": _value("Edit", "N", "Most functions of one commit to look at. Default 10.")}
