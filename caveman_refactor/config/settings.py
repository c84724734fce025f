"""Every setting, with its default and what it may be. docs/reference.md says what each is for."""

import math
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from verifiers.report import Evidence
from verifiers.settings import SandboxMode, Tier

Wire = Literal["chat", "responses"]
_SHORTEST_SECRET = 12  # shorter ones are placeholders such as "ollama", and common words in code


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("text")
    return value.strip()


def _key(value: Any) -> str:
    if not re.fullmatch(r"[!-~]*", _text(value)):
        raise ValueError("printable ASCII without spaces")
    return _text(value)


def _url(value: Any) -> str:
    try:
        url = urlsplit(_text(value))
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return _key(value)
    except ValueError:
        pass
    raise ValueError("a URL such as http://localhost:11434/v1")


def _switch(value: Any) -> bool:
    if (word := str(value).lower()) not in ("true", "false", "1", "0"):
        raise ValueError("true or false")
    return word in ("true", "1")


def _number(kind: type, least: float, most: float = math.inf) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        try:
            if least <= (number := kind(str(value))) <= most and math.isfinite(number):
                return number
        except ValueError:
            pass
        bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise ValueError(f"{'a whole' if kind is int else 'a'} number {bounds}")

    return read


def _choice(choices: Any) -> Callable[[Any], str]:
    def read(value: Any) -> str:
        if value not in get_args(choices):
            raise ValueError(f"one of {', '.join(get_args(choices))}")
        return str(value)

    return read


def _words(value: Any) -> tuple[str, ...]:
    try:
        return tuple(map(_text, value if isinstance(value, list | tuple) else shlex.split(_text(value))))
    except ValueError:
        raise ValueError("a list of words, or text with its quotes closed") from None


def _paths(value: Any) -> tuple[str, ...]:
    return tuple(path.replace("\\", "/").removeprefix("./").strip("/") for path in _words(value))


def _table(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("a table in a settings file")
    return value


def _headers(value: Any) -> Mapping[str, str]:
    for name, text in _table(value).items():
        if not isinstance(text, str) or not re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{text}", re.ASCII):
            raise ValueError("a table of header names and ASCII text")
    return {name: text.strip() for name, text in value.items()}


def _setting(default: Any, read: Callable[[Any], Any], *, user_only: bool = False, secret: bool = False) -> Any:
    metadata = {"read": read, "user_only": user_only or secret, "secret": secret}
    return field(default_factory=lambda: default, metadata=metadata, repr=not secret)


@dataclass(frozen=True)
class Settings:
    # Where replies come from. A cloned project has no say in where code and keys are sent.
    api_base: str = _setting("", _url, user_only=True)
    api_key: str = _setting("", _key, secret=True)
    api_key_env: str = _setting("", _key, user_only=True)
    api_key_command: tuple[str, ...] = _setting((), _words, secret=True)
    api_key_header: str = _setting("", _key, user_only=True)
    headers: Mapping[str, str] = _setting({}, _headers, secret=True)
    extra_body: Mapping[str, Any] = _setting({}, _table, user_only=True)
    local: str = _setting("", _text, user_only=True)
    profile: str = _setting("", _text, user_only=True)
    escalate: str = _setting("", _text, user_only=True)
    model: str = _setting("", _text)
    wire: Wire = _setting("chat", _choice(Wire))
    prediction: bool = _setting(False, _switch)
    temperature: float = _setting(0.2, _number(float, 0, 2))
    top_p: float | None = _setting(None, _number(float, 0, 1))
    max_tokens: int = _setting(4096, _number(int, 1))
    request_timeout: float = _setting(900.0, _number(float, 0.1, 86_400))
    retries: int = _setting(5, _number(int, 0, 100))
    prompt_price: float | None = _setting(None, _number(float, 0))
    completion_price: float | None = _setting(None, _number(float, 0))

    # The edit.
    max_diff: float = _setting(0.5, _number(float, 0, 1))
    rounds: int = _setting(5, _number(int, 1))
    budget: int = _setting(20_000, _number(int, 1))
    context_budget: int = _setting(1000, _number(int, 0))
    conventions: str = _setting("", _text)
    jobs: int = _setting(4, _number(int, 1, 256))
    max_functions: int = _setting(10, _number(int, 1))

    # The agent and the MCP server.
    turns: int = _setting(15, _number(int, 1))
    writable: tuple[str, ...] = _setting((), _paths)

    # The checks.
    verify: Tier = _setting("tests", _choice(Tier))
    require: Evidence = _setting("untested", _choice(Evidence))
    prove: bool = _setting(False, _switch)
    python: str = _setting("", _text)
    test_command: tuple[str, ...] = _setting((), _words)
    pass_env: tuple[str, ...] = _setting((), _words, user_only=True)
    test_timeout: float | None = _setting(None, _number(float, 0.1))
    test_budget: float = _setting(120.0, _number(float, 0))
    format_command: tuple[str, ...] | None = _setting(None, _words)
    lint_command: tuple[str, ...] | None = _setting(None, _words)
    check_command: tuple[str, ...] = _setting((), _words)
    sandbox: SandboxMode = _setting("auto", _choice(SandboxMode))
    network: bool = _setting(True, _switch)
    memory_limit: int = _setting(4096, _number(int, 0))
    exclude: tuple[str, ...] = _setting((), _paths)

    origins: Mapping[str, str] = field(default_factory=dict)
    other_keys: tuple[str, ...] = field(default=(), repr=False)  # of endpoints that are not in use

    def excludes(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{excluded}/") for excluded in self.exclude)

    @property
    def secrets(self) -> tuple[str, ...]:
        private = [v for name, v in self.headers.items() if re.search("auth|key|token|secret|cookie", name, re.I)]
        url = urlsplit(self.api_base)
        in_url = [url.password or "", *re.findall(r"(?:key|token|sig)=([^&]+)", url.query, re.I)]
        found = (self.api_key, *self.other_keys, *(value.rpartition(" ")[2] for value in private), *in_url)
        return tuple(secret for secret in found if len(secret) >= _SHORTEST_SECRET)
