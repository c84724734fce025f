"""Find the recipes of a Justfile or a Makefile that check the code. They serve only to word a message."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from verifiers.lint.calls import Call, calls_in

_PROGRAMS = {"justfile": "just", ".justfile": "just", "makefile": "make", "gnumakefile": "make"}
_RECIPE = re.compile(r"(?m)^@?(?P<name>[\w.-]+)[^:\n]*::?(?![=:]).*\n(?P<body>(?:[ \t].*\n?)+)")
CHECK_NAME = re.compile(r"(lint|check|type-?checks?|types)([:_-](?!.*fix).*)?")


@dataclass(frozen=True)
class Recipe:
    command: str  # that runs it, such as `make lint`
    calls: Sequence[Call]


def checking_recipes(folder: Path) -> Iterator[Recipe]:
    for file in sorted(folder.glob("*")):
        program = _PROGRAMS.get(file.name.lower())
        if not (program and file.is_file()):
            continue
        for recipe in _RECIPE.finditer(file.read_text("utf-8", "replace").replace("\\\n", " ")):
            if CHECK_NAME.fullmatch(recipe["name"]):
                lines = [line.strip().lstrip("@-+") for line in recipe["body"].splitlines()]
                calls = [call for line in lines if not line.startswith("#") for call in calls_in(line)]
                yield Recipe(f"{program} {recipe['name']}", calls)
