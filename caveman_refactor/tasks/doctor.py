"""Show the settings in force, and try the endpoint and the checkers."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from caveman_refactor.config.layers import KNOWN
from caveman_refactor.config.settings import Settings
from caveman_refactor.edit.checking import open_verifier
from caveman_refactor.errors import EndpointError, UsageError
from caveman_refactor.llm import Message, Request
from caveman_refactor.llm.choose import open_models
from caveman_refactor.options import Options
from caveman_refactor.project import Project
from caveman_refactor.redaction import Redactor
from caveman_refactor.result import failed_with
from indexer.files import source_files
from verifiers.report import Unavailable, counted


@dataclass(frozen=True)
class Remark:
    subject: str
    text: str
    exit_code: int = 0


def settings_in_force(settings: Settings) -> Iterator[tuple[str, str, str]]:
    """The name, value and origin of each setting that has a value. Secrets show only that they are set."""
    for name, about in KNOWN.items():
        value = getattr(settings, name)
        if value not in ("", None, (), {}):
            shown = " ".join(value) if isinstance(value, tuple) else str(value)
            yield (
                name,
                "(set)" if about["secret"] else Redactor(settings.secrets)(shown),
                settings.origins.get(name, "default"),
            )


def examine(project: Project) -> Iterator[Remark]:
    yield Remark("project", str(project.root))
    paths = [path for path, _ in source_files(project.codebase)]
    with open_verifier(project, Options(), (), lambda: False) as verifier:
        yield Remark("sandbox", "in force" if verifier.is_fenced else "not in force: checks may write anywhere")
        verifier.bench.workspace.look()
        for tools in verifier.bench.toolchains:
            if its := sorted(path for path in paths if path.endswith(tools.suffixes)):
                yield Remark("source", f"{counted(len(its), 'file')}, such as {its[0]}")
            elif paths or ".py" not in tools.suffixes:  # an empty project is taken for Python
                continue
            try:
                yield from (Remark(*pair) for pair in tools.describe())
            except Unavailable as error:
                yield Remark("checks", f"will be skipped: {error}")
    try:
        with open_models(project) as models:
            for model in models:
                started = time.monotonic()
                model.complete(Request([Message("user", "Reply with the word ok.")], 16))
                yield Remark("model", f"{model.name} answered in {time.monotonic() - started:.1f} s")
    except (EndpointError, UsageError) as error:
        yield Remark("model", str(error), failed_with(error).exit_code)
