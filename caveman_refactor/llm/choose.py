"""From settings to the models that answer."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from caveman_refactor.config.layers import user_file
from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import UsageError
from caveman_refactor.llm import Model, local
from caveman_refactor.llm.client import Client
from caveman_refactor.project.command import Command

_ENDPOINT_FLAGS = ("api_base", "api_key", "local", "model")


@contextmanager
def open_models(command: Command) -> Iterator[list[Model]]:
    """Open the model in force, then the one to escalate to. Neither starts before its first request."""
    chain = [command.settings]
    if stronger := command.settings.escalate:
        flags = {name: value for name, value in command.flags.items() if name not in _ENDPOINT_FLAGS}
        chain.append(command.project.settings(flags | {"profile": stronger}))
    with ExitStack() as stack:
        yield [stack.enter_context(closing(_model(command, settings))) for settings in chain]


def _model(command: Command, settings: Settings) -> "Client | local.LocalModel":
    if settings.api_base and not settings.local:
        return Client(settings, command.observer, command.state)
    if local.is_installed():
        return local.LocalModel(settings, command.observer)
    install = 'install the `local` extra: pip install ".[local]" in a clone of caveman-refactor'
    if settings.local:
        raise UsageError(f"The embedded model is not installed. To use it, {install}.")
    raise UsageError(
        "No model is set up. Either:\n"
        "  name an OpenAI-compatible endpoint with CAVEMAN_API_BASE, CAVEMAN_MODEL and, if it needs one,\n"
        f"  CAVEMAN_API_KEY (or in {user_file()}); or\n"
        f"  use --local, a small model that needs no account. For that, {install}."
    )
