"""Find the files that hold a tool's settings."""

import configparser
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_PYTEST_SECTIONS = {"pyproject.toml": "tool.pytest", "tox.ini": "pytest", "setup.cfg": "tool:pytest"}


def has_section(file: Path, section: str) -> bool:
    """`section` is dotted in TOML. Of a file that does not parse, the tool itself will say what is wrong."""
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


def configures_pytest(folder: Path) -> bool:
    has_its_own_file = any((folder / name).is_file() for name in _PYTEST_FILES)
    return has_its_own_file or any(has_section(folder / name, section) for name, section in _PYTEST_SECTIONS.items())


def pytest_options(folder: Path) -> str:
    sections = {**_PYTEST_SECTIONS, **dict.fromkeys(_PYTEST_FILES, "pytest")}
    tables = [table_in(folder / name, section) for name, section in sections.items() if (folder / name).is_file()]
    return " ".join(str(table.get("ini_options", table).get("addopts", "")) for table in tables)


def nearest_with(file: Path, top: Path, sections: Mapping[str, str]) -> Path | None:
    """The first of these files, in the folders from `file` up to `top`, that has its section or needs none."""
    folders = (folder for folder in file.parents if folder.is_relative_to(top))
    return next(
        (f / name for f in folders for name, section in sections.items() if has_section(f / name, section)), None
    )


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
