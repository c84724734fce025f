"""The one redaction that all text passes on its way out: to a model, the terminal, a result or the journal."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from indexer.source.secrets import REDACTED

Value = TypeVar("Value")

_SHORTEST, _FRAGMENT = 6, 10  # test runners print the two ends of a long value
_LARGEST_FILE_BYTES = 100_000
_FILES = (".env*", "*.env", "secrets.*", ".secrets*", "credentials", "credentials.*", ".pypirc", ".npmrc")
_NO_SECRETS_IN = (".example", ".sample", ".template", ".dist", ".py", ".js", ".ts", ".go", ".md", ".rst")
_SECRET_NAME = re.compile(
    r"secret|passw(or)?d|passphrase|webhook|(token|key|credentials?|salt|dsn|[_.](pass|pwd|pat|auth))$", re.IGNORECASE
)
_ASSIGNMENT = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'{\[]\S*))""")
_PLACEHOLDER = re.compile(r"[a-z]{,11}|[A-Z]{,11}|\d{,9}|[/~.$].*")  # a plain word, a number, a path or a reference
_KNOWN_FORMS = re.compile(
    r"""
      \b(?:sk|rk|gh[pousr]|github_pat|glpat|xox[a-z]|hf|npm|pypi)[-_](?=[\w-]*\d)[\w-]{20,}
    | \b(?:AKIA|ASIA)[A-Z\d]{16}\b | \bAIza[\w-]{30,} | \beyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*
    | -----BEGIN[A-Z ]*\ PRIVATE\ KEY-----(?P<key>(?:[\w+/=]{16,}|[\s=]|\\n|(?<=\n)E\ )+)
    | \b(?:Bearer|Basic)\ (?P<token>(?=[\w.+/-]*\d)[\w.+/-]{16,})
    | ://[^/\s:@"\\]*:(?![{$%<])(?P<password>[^/\s@"\\]+)@  # {password} or %s is code
    """,
    re.VERBOSE,
)


class Redactor:
    """Hides the values that it is given, any long piece of one, and whatever has the form of a credential."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._pieces = {piece for secret in secrets if secret for piece in _pieces_of(secret)}

    @classmethod
    def for_project(cls, root: Path, keys: Iterable[str]) -> "Redactor":
        """Learn the secrets that the project's tests could print: those of the environment and of its .env files."""
        pairs = [*os.environ.items(), *_assignments_in(root)]
        named = (value for name, value in pairs if _SECRET_NAME.search(name) or _KNOWN_FORMS.fullmatch(value))
        secrets = [value for value in named if len(value) >= _SHORTEST and not _PLACEHOLDER.fullmatch(value)]
        return cls([*keys, *secrets])

    def __call__(self, text: str, verbatim: str = "") -> str:
        """Redact a text, but for what also stands in `verbatim`: the user's own code must come back whole."""
        spans = [match.span(match.lastgroup or 0) for match in _KNOWN_FORMS.finditer(text)]
        for piece in filter(text.__contains__, self._pieces):
            spans += [match.span() for match in re.finditer(re.escape(piece), text)]
        parts, done = list[str](), 0
        for start, end in sorted(span for span in spans if text[slice(*span)] not in verbatim):
            if start > done or not parts:
                parts += [text[done:start], REDACTED]
            done = max(done, end)
        return "".join([*parts, text[done:]])

    def within(self, value: Value) -> Value:
        """Redact each text in a structure, except a `diff`, which has to apply."""
        return self._within(value, "")  # type: ignore[no-any-return]

    def _within(self, value: Any, name: str) -> Any:
        if isinstance(value, str):
            return value if name == "diff" else self(value)
        if isinstance(value, list | tuple):
            return type(value)(self._within(item, name) for item in value)
        if isinstance(value, Mapping):
            return {key: self._within(item, key) for key, item in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **self._within({f.name: getattr(value, f.name) for f in fields(value)}, name))
        return value


def _pieces_of(secret: str) -> Iterator[str]:
    """Yield the texts to hide. Words and addresses are common, so they count only whole or as a runner cuts them."""
    yield from (secret, repr(secret)[1:-1])
    for run in re.findall(r"[A-Za-z\d+/=_-]+", secret.rpartition("://")[2].partition("@")[0]):
        pieces = (run[start : start + _FRAGMENT] for start in range(len(run) - _FRAGMENT + 1))
        yield from pieces if re.search(r"\d", run) else ()
    for length in range(_SHORTEST, min(len(secret), 200)):
        yield from (f"{secret[:length]}...", f"...{secret[-length:]}")


def _assignments_in(root: Path) -> Iterator[tuple[str, str]]:
    """Yield each name and value in the files that hold secrets, at the root or one folder down."""
    for file in (file for depth in ("", "*/") for pattern in _FILES for file in root.glob(depth + pattern)):
        with suppress(OSError):
            if file.is_file() and file.suffix not in _NO_SECRETS_IN and file.stat().st_size < _LARGEST_FILE_BYTES:
                text = file.read_text("utf-8-sig", "replace")
                yield from ((name, "".join(values)) for name, *values in _ASSIGNMENT.findall(text))
