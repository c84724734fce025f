"""Read the commands of the recipes in a Justfile or a Makefile. They serve only to word a message."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from verifiers.lint.calls import Call, calls_in

_FILES = {"just": ("justfile", ".justfile"), "make": ("makefile", "gnumakefile")}
_HEADER = re.compile(r"@?(?P<name>[\w.-]+)[^:]*?::?(?![=:])(?P<needs>[^#]*)(#.*)?")
_CHECKS = re.compile(r"(lint|check|type-?checks?|types)([:_-](?!.*fix).*)?")
_LEADING_VARIABLE = re.compile(r"""^["']?(?:\$[({](\w+)[)}]|\{\{ *(\w+) *\}\})["']?(?= |$)""")
_DEFINITION = re.compile(r"""(?m)^(?:export )?(\w+) *[:?]?= *["']?(.*?)["']? *$""")


@dataclass
class _Recipe:
    needs: list[str]
    lines: list[str] = field(default_factory=list)


def is_a_check(name: str) -> bool:
    """Tells by its name whether a recipe or a script checks the code."""
    return bool(_CHECKS.fullmatch(name))


def checking_calls(folder: Path) -> Iterator[tuple[str, Call]]:
    """Finds the calls of each recipe there that checks the code, with the command that runs it."""
    for file in sorted(folder.iterdir()) if folder.is_dir() else ():
        for program, names in _FILES.items():
            if file.name.lower() in names and file.is_file():
                recipes = _recipes_in(file.read_text("utf-8", "replace"))
                for name in filter(is_a_check, recipes):
                    yield from ((f"{program} {name}", call) for call in _calls_of(name, recipes))


def _recipes_in(text: str) -> dict[str, _Recipe]:
    recipes, current, values = dict[str, _Recipe](), _Recipe([]), dict(_DEFINITION.findall(text))
    for line in text.replace("\\\n", " ").splitlines():
        if header := _HEADER.fullmatch(line):
            current = recipes[header["name"]] = _Recipe(header["needs"].split())
        elif line[:1].isspace() and not (command := line.strip().lstrip("@-+")).startswith("#"):
            current.lines.append(_LEADING_VARIABLE.sub(lambda use: values.get(use[1] or use[2], use[0]), command))
        elif line.strip() and not line.lstrip().startswith("#"):
            current = _Recipe([])
    return recipes


def _calls_of(name: str, recipes: dict[str, _Recipe]) -> Iterator[Call]:
    """Follows the recipes that it needs, unless they only set things up."""
    names = [name]
    for current in names:
        needed = (need for need in recipes[current].needs if need in recipes and need not in names)
        names += [need for need in needed if not re.search(r"install|setup|sync|deps|env|build|test|^\.", need)]
        for line in recipes[current].lines:
            yield from calls_in(line)
