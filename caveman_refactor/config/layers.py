"""Gather the settings in force: flags, then variables, then the project's file, then the user's."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import UsageError
from verifiers.change import Files
from verifiers.sandbox.folders import user_config

PROJECT_FILES = ("caveman.toml", "pyproject.toml")
KNOWN = {setting.name: setting.metadata for setting in fields(Settings) if setting.metadata}
_KEYS = {"api_key", "api_key_env", "api_key_command"}
_OF_ONE_ENDPOINT = {
    *(*_KEYS, "api_key_header", "headers", "extra_body", "api_base", "local", "model", "wire", "prediction"),
    *("prompt_price", "completion_price"),
}


@dataclass(frozen=True)
class _Layer:
    origin: str  # with {name}, {NAME} or {flag} for the setting
    values: Mapping[str, Any]

    def label(self, name: str) -> str:
        spellings = {"{name}": name, "{NAME}": name.upper(), "{flag}": name.replace("_", "-")}
        return next(self.origin.replace(slot, word) for slot, word in spellings.items() if slot in self.origin)

    @property
    def endpoint(self) -> object:
        return self.values.get("local") or self.values.get("api_base")


def user_file() -> Path:
    return user_config() / "config.toml"


def load_settings(root: Path, flags: Mapping[str, Any], stored: Files | None = None) -> Settings:
    """Gather the settings. The `stored` versions of the project's files stand in for those on disk."""
    user = _parsed(_on_disk(user_file()), user_file())
    profiles = user.pop("profiles", {})
    given = _Layer("--{flag}", {name: value for name, value in flags.items() if value is not None})
    variables = _Layer("CAVEMAN_{NAME}", {name: value for name in KNOWN if (value := os.getenv(_variable(name)))})
    layers = [given, variables, *_project(root, stored or {}), _Layer(f"{{name}} in {user_file()}", user)]
    openai = {"api_base": os.getenv("OPENAI_BASE_URL"), "api_key": os.getenv("OPENAI_API_KEY")}
    if all(openai.values()) and not (given.endpoint or variables.endpoint):
        layers.insert(1, _Layer("{name} from OPENAI_BASE_URL and OPENAI_API_KEY", openai))
    for position, layer in enumerate(layers):
        if profile := layer.values.get("profile"):  # it outranks the layer that chose it, but never a flag
            layers.insert(max(1, position), _profile(profiles, profile))
            break
    settings = _merged(layers)
    return replace(settings, other_keys=(*settings.other_keys, *_keys_of(profiles)))


def misspelt_variables() -> Iterator[str]:
    """Yield a warning for each. It is no error, as other programs' variables may look like ours."""
    ours = [_variable(name) for name in KNOWN]
    for name in sorted(name for name in os.environ if name.startswith("CAVEMAN_") and name not in ours):
        for near in get_close_matches(name, ours, 1, cutoff=0.85):
            yield f"{name} is no setting. Did you mean {near}?"


def _variable(setting: str) -> str:
    return f"CAVEMAN_{setting.upper()}"


def _keys_of(profiles: Any) -> Iterator[str]:
    """Yield the keys of all profiles, in force or not: tests must not see them, and --escalate may use one."""
    tables = profiles.values() if isinstance(profiles, dict) else ()
    for table in tables:
        values = _table(table, "a profile") if isinstance(table, dict) else {}
        yield str(values.get("api_key", ""))
        yield os.environ.get(str(values.get("api_key_env", "")), "")


def _merged(layers: list[_Layer]) -> Settings:
    """Merge the layers. What one says about its own endpoint, its key above all, is not applied to another's."""
    values, origins, keys = dict[str, Any](), dict[str, str](), list[str]()
    chosen = next((layer for layer in layers if layer.endpoint), layers[0])
    if chosen is layers[0] and not chosen.values.get("local"):  # --api-base moves the endpoint in force
        chosen = next((layer for layer in layers[1:] if layer.values.get("api_base")), chosen)
    for layer in layers:
        is_for_another_endpoint = layer.endpoint and layer is not layers[0] and layer.endpoint != chosen.endpoint
        has_key = _KEYS & values.keys()
        for name, value in layer.values.items():
            value = _checked(layer, name, value)
            if name in ("api_key", "api_key_env"):
                keys.append(value if name == "api_key" else os.environ.get(value, ""))
            is_outranked = name in values or (has_key and name in _KEYS)
            if not is_outranked and not (is_for_another_endpoint and name in _OF_ONE_ENDPOINT):
                values[name], origins[name] = value, layer.label(name)
    if variable := values.get("api_key_env"):
        source = _Layer(f"{variable} (as {{name}})", {})
        values["api_key"] = _checked(source, "api_key", os.environ.get(variable, ""))
        origins["api_key"] = variable
    return Settings(**values, origins=origins, other_keys=tuple(keys))


def _checked(layer: _Layer, name: str, value: Any) -> Any:
    if name not in KNOWN:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, KNOWN, 1))
        raise UsageError(f"Unknown setting {layer.label(name)}.{hint}")
    try:
        return KNOWN[name]["read"](value)
    except ValueError as error:
        given = "" if KNOWN[name]["user_only"] else f", not {value!r}"
        raise UsageError(f"{layer.label(name)} must be {error}{given}.") from None


def _project(root: Path, stored: Files) -> Iterator[_Layer]:
    own, shared = (_parsed(stored.get(name, _on_disk(root / name)), root / name) for name in PROJECT_FILES)
    for file, values in zip(PROJECT_FILES, (own, shared.get("tool", {}).get("caveman", {})), strict=True):
        values = _table(values, f"[tool.caveman] in {file}")
        for name in values:
            if name == "profiles" or (name in KNOWN and KNOWN[name]["user_only"]):
                raise UsageError(
                    f"{file} may not set {name}: a project does not choose where your code and key go. "
                    f"Move it to {user_file()}."
                )
        if values.get("sandbox") == "off":
            raise UsageError(f"{file} may not switch the sandbox off. Use CAVEMAN_SANDBOX=off, or {user_file()}.")
        if values.get("sandbox") == "auto":  # the default, which must not outrank the user's `required`
            del values["sandbox"]
        layer = _Layer(f"{{name}} in {file}", values)
        if "network" in values and _checked(layer, "network", values["network"]):  # nor may this outrank their `false`
            del values["network"]
        yield layer


def _profile(profiles: Any, name: str) -> _Layer:
    if not isinstance(profiles, dict) or name not in profiles:
        known = f" It has {', '.join(profiles)}." if profiles and isinstance(profiles, dict) else ""
        raise UsageError(f"There is no [profiles.{name}] in {user_file()}.{known}")
    return _Layer(f"{{name}} in profile {name}", _table(profiles[name], f"profiles.{name}"))


def _on_disk(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def _parsed(data: bytes | None, file: Path) -> dict[str, Any]:
    try:
        return _table(tomllib.loads((data or b"").decode("utf-8-sig")), str(file))
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML in UTF-8: {error}") from None


def _table(values: Any, where: str) -> dict[str, Any]:
    if not isinstance(values, dict):
        raise UsageError(f"{where} must be a table of settings.")
    return {name.replace("-", "_"): value for name, value in values.items()}
