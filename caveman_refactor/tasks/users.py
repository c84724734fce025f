"""The targets that use a dotted name, as the work of a batch."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from caveman_refactor.errors import UsageError
from caveman_refactor.job import Job
from caveman_refactor.project.command import Command
from caveman_refactor.tasks.uses import callers_of
from caveman_refactor.tasks.worklist import Work, home_of
from indexer.errors import SourceError
from indexer.index.lookup import label
from indexer.source.symbols import Mention

_MOST_SUGGESTED = 5


def users_of(command: Command, name: str, instruction: str) -> Work:
    """A name that is imported from outside wins over one of the project's that merely ends alike."""
    name = name.strip().removesuffix("()")
    if "::" in name:
        return _work(command, name, _callers(command, name), [], instruction)
    if not re.fullmatch(r"[\w$@][\w$@./:-]*", name):
        raise UsageError(f"--uses takes a dotted name such as datetime.datetime.utcnow, not {name!r}.")
    mentions = list(_mentions(command, re.split(r"[./]", name)[-1]))
    wanted = {name, name.removeprefix("builtins."), name.removeprefix("node:")}
    meant = [(path, its) for path, its in mentions if wanted & {its.origin, its.origin.rpartition("/")[2]}]
    sure = [(path, its.line) for path, its in meant]
    if all(its.is_own for _, its in meant) and (own := _own_target(command, name)):
        return _work(command, name, [*sure, *_callers(command, own)], [], instruction)
    # What a variable holds is not known for a library's class, so its methods are only pointed at.
    doubtful = [(path, its.line) for path, its in mentions if not its.origin and name.count(".") > 1]
    if not sure and not doubtful:
        others = sorted({its.origin for _, its in mentions} - {""})[:_MOST_SUGGESTED]
        raise UsageError(f"Nothing uses {name}." + (f" Did you mean {' or '.join(others)}?" if others else ""))
    return _work(command, name, sure, doubtful, instruction)


def _callers(command: Command, target: str) -> list[tuple[str, int]]:
    return [(use.path, use.line) for use in callers_of(command, target)]


def _own_target(command: Command, name: str) -> str:
    """By the end of its path, as a package may lie in src/ or deeper."""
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
            yield from ((path, its) for its in codebase.language(path).mentions(codebase.read(path), word))


def _work(
    command: Command, name: str, sure: list[tuple[str, int]], doubtful: list[tuple[str, int]], instruction: str
) -> Work:
    lines, items, left = defaultdict[str, list[int]](list), dict[Job, None](), list[str]()
    for path, line in sorted(set(sure)):
        lines[path].append(line)
    for path, numbers in lines.items():
        targets = command.codebase.targets(command.codebase.read(path))
        for line in numbers:
            if home := home_of(targets, line):
                items[Job(label(home, targets), instruction, (home,))] = None
            elif "import" not in command.codebase.read(path).between(line, line):
                left.append(f"{path}:{line}: uses {name}")
    left += [
        f"{path}:{line}: may use {name}, on an object of unknown type" for path, line in sorted({*doubtful} - {*sure})
    ]
    if not items and not left:
        raise UsageError(f"Nothing uses {name}.")
    return Work(list(items), left)
