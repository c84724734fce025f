"""Find the files that hold a tool's settings."""

import configparser
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

SettingsFiles = Mapping[str, str]  # each file with the section that it must have, if any


def has_section(file: Path, section: str) -> bool:
    """Tell whether a file has a section, dotted in TOML. If it does not parse, the tool will say what is wrong."""
    if not (section and file.is_file()):
        return file.is_file()
    try:
        if file.suffix != ".toml":
            return any(name == section or name.startswith(f"{section}-") for name in _ini(file).sections())
        table = tomllib.loads(file.read_text("utf-8-sig"))
    except (ValueError, configparser.Error):
        return section.encode() in file.read_bytes()
    *parents, last = section.split(".")
    for parent in parents:
        table = table.get(parent, {})
    return last in table


def folders_above(file: Path, top: Path) -> list[Path]:
    """List the folders from a file's own up to `top`."""
    return [folder for folder in file.parents if folder.is_relative_to(top)]


def nearest_with(file: Path, top: Path, settings: SettingsFiles) -> Path | None:
    """Find the nearest of these settings files above a file."""
    for folder in folders_above(file, top):
        for name, section in settings.items():
            if has_section(folder / name, section):
                return folder / name
    return None


def table_in(file: Path, section: str) -> dict[str, Any]:
    with suppress(ValueError, KeyError, TypeError, configparser.Error):
        if file.suffix != ".toml":
            return dict(_ini(file)[section])
        table = tomllib.loads(file.read_text("utf-8-sig"))
        for name in filter(None, section.split(".")):
            table = table[name]
        return dict(table)
    return {}


def _ini(file: Path) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    parser.read_string(file.read_text("utf-8-sig"))
    return parser
