"""Put `caveman check` into a coding agent's hooks, or take it out, and leave all its other settings as they are."""

import json
import os
import shlex
from pathlib import Path
from typing import Any

from caveman_refactor.errors import UsageError
from caveman_refactor.store.writer import replace_file

COMMAND = "caveman check --stop-hook"
_SECONDS_BY_EVENT = {"SessionStart": 60, "Stop": 600}
# Each agent's folder, the variable that moves the user's own, and the file in it.
_PLACES = {"claude": (".claude", "CLAUDE_CONFIG_DIR", "settings.json"), "codex": (".codex", "CODEX_HOME", "hooks.json")}


def settings_file(agent: str, top: Path | None) -> Path:
    """Find the agent's settings for the repository at `top`, or else for the user."""
    folder, variable, name = _PLACES[agent]
    return top / folder / name if top else Path(os.environ.get(variable) or Path.home() / folder, name)


def install(file: Path) -> bool:
    """Add the hooks that are missing, and tell whether any was. One that the user has given options stays."""
    settings = _read(file)
    hooks = settings.setdefault("hooks", {})
    missing = [event for event in _SECONDS_BY_EVENT if not any(map(_holds_ours, hooks.get(event, ())))]
    for event in missing:
        handler = {"type": "command", "command": COMMAND, "timeout": _SECONDS_BY_EVENT[event]}
        hooks.setdefault(event, []).append({"hooks": [handler]})
    if missing:
        _write(file, settings)
    return bool(missing)


def uninstall(file: Path) -> bool:
    """Take our hooks out, with whatever they leave empty, and tell whether there were any."""
    settings = _read(file)
    hooks = settings.get("hooks", {})
    events = [event for event in _SECONDS_BY_EVENT if any(map(_holds_ours, hooks.get(event, ())))]
    for event in events:
        for group in list(filter(_holds_ours, hooks[event])):
            group["hooks"] = [handler for handler in group["hooks"] if not _is_ours(handler)]
            if not group["hooks"]:
                hooks[event].remove(group)
        if not hooks[event]:
            del hooks[event]
    if events:
        _write(file, settings if hooks else {name: value for name, value in settings.items() if name != "hooks"})
    return bool(events)


def _holds_ours(group: Any) -> bool:
    return isinstance(group, dict) and isinstance(group.get("hooks"), list) and any(map(_is_ours, group["hooks"]))


def _is_ours(handler: Any) -> bool:
    """Tell whether a hook runs our check and nothing else."""
    command = str(handler.get("command")) if isinstance(handler, dict) else ""
    try:
        words = [Path(word).name for word in shlex.shlex(command, posix=True, punctuation_chars=True)]
    except ValueError:
        return False
    return {"caveman", "check", "--stop-hook"} <= {*words} and {"&&", "||", ";", "|", "&"}.isdisjoint(words)


def _read(file: Path) -> dict[str, Any]:
    try:
        settings = json.loads(file.read_bytes().strip() or "{}") if file.exists() else {}
    except ValueError as error:
        raise UsageError(f"{file} is not valid JSON, so it was left alone: {error}") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in _SECONDS_BY_EVENT):
        raise UsageError(f"{file} was left alone, as its `hooks` are not an object with a list for each event.")
    return dict(settings)


def _write(file: Path, settings: dict[str, Any]) -> None:
    replace_file(file, (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode())
