"""Who uses a target or a dotted name: as a list of places, or as the work of a batch."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.python.uses import Uses
from caveman_refactor.tasks.worklist import Work, target_at
from indexer.codebase import family_of
from indexer.errors import SourceError
from indexer.index.lookup import find_target, label
from indexer.source.symbols import Mention

_MOST_SUGGESTED = 5


@dataclass(frozen=True)
class Use:
    path: str
    line: int
    function: str | None
    certain: bool = True  # if not, it counts because nothing else has the name


def callers_of(command: Command, target: str) -> list[Use]:
    codebase = command.codebase
    source, function = find_target(codebase, target, command.cwd)
    places = dict.fromkeys(command.index.callers(codebase.targets(source)[function]), True)
    if function.kind == "function" and family_of(function.path) == ".py":
        for reference in Uses(command, source, function).by_name_alone:
            places.setdefault((reference.path, reference.line), False)
    uses = []
    for (path, line), certain in sorted(places.items()):
        inside = codebase.enclosing(codebase.read(path), line)
        uses.append(Use(path, line, inside.name if inside else None, certain))
    return uses


def users_of(command: Command, name: str, instruction: str) -> Work:
    """Make a job of each target that uses a name. One from outside wins over the project's that merely ends alike."""
    name = name.strip().removesuffix("()")
    if "::" in name:
        return _work(command, name, _callers(command, name), [], instruction)
    if not re.fullmatch(r"[\w$@][\w$@./:-]*", name):
        raise UsageError(f"--uses takes a dotted name such as datetime.datetime.utcnow, not {name!r}.")
    wanted = {name, name.removeprefix("builtins."), name.removeprefix("node:")}
    sure, doubtful, origins, is_own = [], [], set(), True
    for path, mention in _mentions(command, re.split(r"[./]", name)[-1]):
        origins.add(mention.origin)
        if wanted & {mention.origin, mention.origin.rpartition("/")[2]}:
            sure.append((path, mention.line))
            is_own = is_own and mention.is_own
        # What a variable holds is not known for a library's class, so its methods are only pointed at.
        if not mention.origin and name.count(".") > 1:
            doubtful.append((path, mention.line))
    if is_own and (own := _own_target(command, name)):
        return _work(command, name, [*sure, *_callers(command, own)], [], instruction)
    if not sure and not doubtful:
        others = sorted(origins - {""})[:_MOST_SUGGESTED]
        raise UsageError(f"Nothing uses {name}." + (f" Did you mean {' or '.join(others)}?" if others else ""))
    return _work(command, name, sure, doubtful, instruction)


def _callers(command: Command, target: str) -> list[tuple[str, int]]:
    return [(use.path, use.line) for use in callers_of(command, target)]


def _own_target(command: Command, name: str) -> str:
    """Find the project's own target by the end of its path, as a package may lie in src/ or deeper."""
    found = set()
    for symbol in command.index.named(name.rpartition(".")[2]):
        module = re.sub(r"(/__init__|/index)?\.\w+$", "", symbol.path)
        holder = module.rpartition("/")[0] if command.codebase.traits(symbol.path).has_folder_packages else module
        if f"/{holder}/{symbol.name}".replace(".", "/").endswith("/" + name.replace(".", "/")):
            found.add(f"{symbol.path}::{symbol.name}")
    if len(found) > 1:
        raise UsageError(f"--uses {name} is ambiguous. Choose one: {', '.join(sorted(found)[:_MOST_SUGGESTED])}")
    return next(iter(found), "")


def _mentions(command: Command, word: str) -> Iterator[tuple[str, Mention]]:
    codebase = command.codebase
    for path in sorted(command.index.mentioning(word)):
        with suppress(SourceError):
            for mention in codebase.language(path).mentions(codebase.read(path), word):
                yield path, mention


def _work(
    command: Command, name: str, sure: list[tuple[str, int]], doubtful: list[tuple[str, int]], instruction: str
) -> Work:
    lines, items, left = defaultdict[str, list[int]](list), dict[Job, None](), list[str]()
    for path, line in sorted(set(sure)):
        lines[path].append(line)
    for path, numbers in lines.items():
        targets = command.codebase.targets(command.codebase.read(path))
        for line in numbers:
            if home := target_at(targets, line):
                items[Job(label(home, targets), instruction, (home,))] = None
            elif "import" not in command.codebase.read(path).between(line, line):
                left.append(f"{path}:{line}: uses {name}")
    for path, line in sorted(set(doubtful) - set(sure)):
        left.append(f"{path}:{line}: may use {name}, on an object of unknown type")
    if not items and not left:
        raise UsageError(f"Nothing uses {name}.")
    return Work(list(items), left)
