"""The libraries of the project's interpreter. Their files are read; only the standard library is ever imported."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from indexer.errors import SourceError
from indexer.source.folders import walk

_DESCRIBE = """
import json, os, site, sys
usable = [site.getusersitepackages()] if sys.prefix == sys.base_prefix else []
print(); print(json.dumps([os.path.dirname(os.__file__), usable + sys.path]))
"""
_BUILT_IN_MEMBERS = """
import json, sys
for name in sys.builtin_module_names:
    __import__(name)
classes = [object]
for cls in classes:
    classes += type.__subclasses__(cls)
print(); print(json.dumps(sorted({name for cls in set(classes) for name in vars(cls) if isinstance(name, str)})))
"""
_STANDARD_CLASS = """
import collections, json, pkgutil, sys, typing
found = pkgutil.resolve_name(sys.argv[1])
found = collections.namedtuple("_", "") if found is typing.NamedTuple else getattr(found, "__origin__", found)
homes = [(getattr(sys.modules[cls.__module__], "__file__", ""), cls.__name__) for cls in found.__mro__]
named = sys.modules[sys.argv[1].partition(".")[0]]  # a compiled class may have a twin in Python there
homes.append((getattr(named, "__file__", ""), "_" + found.__name__))
print(); print(json.dumps([[name for cls in found.__mro__ for name in vars(cls)], homes]))
"""
_NO_API = {"__pycache__", "site-packages", "dist-packages", "tests", "idlelib", "lib2to3", "turtledemo"}
_CODE = (".py", ".pyi", ".so", ".pyd")


@dataclass(frozen=True)
class StandardClass:
    members: Collection[str]
    written_in: list[tuple[Path, str]]  # the file and name of each of its classes that has source


class Installed:
    def __init__(self, python: str) -> None:
        self.python = python
        self._standard_classes: dict[str, StandardClass | None] = {}

    @cached_property
    def search_path(self) -> list[Path]:
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        return [Path(entry).absolute() for entry in (*given, *self._facts[1]) if entry and Path(entry).is_dir()]

    def standard_class(self, dotted: str) -> StandardClass | None:
        # Much of the standard library is compiled, so the interpreter is asked.
        if dotted not in self._standard_classes:
            self._standard_classes[dotted] = None
            with suppress(SourceError):
                members, homes = self._ask("-S", "-c", _STANDARD_CLASS, dotted)
                written_in = [(Path(file), name) for file, name in homes if file and file.endswith(".py")]
                self._standard_classes[dotted] = StandardClass(members, written_in)
        return self._standard_classes[dotted]

    def has_module(self, name: str) -> bool:
        return name in sys.stdlib_module_names or any(self._places(name))

    def library_of(self, file: Path) -> Path:
        """Return the top package that holds this file, or else the file."""
        while (file.parent / "__init__.py").is_file() and file.parent not in self.search_path:
            file = file.parent
        return file

    def has_member(self, name: str, imported: Collection[str]) -> bool:
        """Tell whether an object of Python's, of these packages or of what they require may have this attribute."""
        if name in self._ask("-S", "-c", _BUILT_IN_MEMBERS):
            return True
        standard = Path(self._facts[0])
        places = [place for place in standard.iterdir() if place.name not in (*_NO_API, "test")]
        places += [place for package in self._with_requirements(imported) for place in self._places(package)]
        defines = rf"def {name}\b|\.{name} *(?::.*)?=[^=]|\n(?:    |\t){name} *[:=]|\0{name}\0"
        return first_match(places, name, defines) is not None

    def _places(self, package: str) -> Iterator[Path]:
        for folder in self.search_path if package.isidentifier() else ():
            if (folder / package).is_dir():
                yield folder / package
            yield from (file for file in folder.glob(f"{package}.*") if file.name.endswith(_CODE))

    def _with_requirements(self, imported: Collection[str]) -> set[str]:
        # A library hands out objects of those that it builds on.
        packages, requirements = dict[str, set[str]](), dict[str, list[str]]()
        for found in distributions(path=[str(folder) for folder in self.search_path]):
            name = _canonical("".join(found.metadata.get_all("Name") or ()))
            packages[name] = set(re.findall(r"(?m)^(\w+)(?:/|\.py)", found.read_text("RECORD") or "")) - _NO_API
            requirements[name] = [_canonical(line) for line in found.requires or () if "extra ==" not in line]
        needed = [name for name, provided in packages.items() if not provided.isdisjoint(imported)]
        for name in needed:
            needed += [other for other in requirements[name] if other in packages and other not in needed]
        return {*imported, *(package for name in needed for package in packages[name])} - sys.stdlib_module_names

    @cached_property
    def _facts(self) -> tuple[str, list[str]]:
        """Where its standard library is, and its search path."""
        standard, search_path = self._ask("-c", _DESCRIBE)
        return standard, search_path

    def _ask(self, *arguments: str) -> Any:
        """Run the interpreter and read its answer. With -I, nothing of the project is on its path."""
        try:
            command = [self.python, "-I", "-B", *arguments]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True)
            return json.loads(done.stdout.splitlines()[-1])
        except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
            raise SourceError(f"{self.python} does not say what it has installed. Set CAVEMAN_PYTHON.") from error


def first_match(places: Iterable[Path], word: str, pattern: str) -> Path | None:
    """Return the first code file in these files and folders that matches. Every match holds `word`."""
    expression = re.compile(pattern.encode())
    for file in (file for place in places for file in _code_files(place)):
        with suppress(OSError):
            if word.encode() in (data := file.read_bytes()) and expression.search(data):
                return file
    return None


def _code_files(place: Path) -> Iterator[Path]:
    if place.name.endswith(_CODE) and place.is_file():
        yield place
    for path, _ in walk(place, lambda name, _: name not in _NO_API):
        if path.endswith(_CODE):
            yield place / path


def _canonical(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()
