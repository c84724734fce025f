"""Whether a settings file has a section for a tool."""

import configparser
import tomllib
from pathlib import Path


def has_section(file: Path, section: str) -> bool:
    """`section` is dotted in TOML. A file that does not parse counts, so that the tool says what is wrong with it."""
    if not file.is_file():
        return False
    try:
        text = file.read_text("utf-8-sig")
        if file.suffix != ".toml":
            parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
            parser.read_string(text)
            return any(name == section or name.startswith(f"{section}-") for name in parser.sections())
        table = tomllib.loads(text)
    except (ValueError, configparser.Error):
        return True
    *parents, last = section.split(".")
    for parent in parents:
        table = table.get(parent, {})
    return last in table
