"""The targets of one change, checked against each other and against the options."""

import re
from collections.abc import Sequence
from itertools import combinations, filterfalse
from pathlib import PurePosixPath

from caveman_refactor.errors import UsageError
from caveman_refactor.project.command import Command
from indexer.codebase import is_source
from indexer.index.lookup import find_target, project_path
from indexer.source import Source
from indexer.source.target import Target


def find_targets(command: Command, typed: str) -> tuple[dict[str, Source], list[Target]]:
    """Return the files that were read, and the targets in them."""
    options = command.options
    definitions = [typed, *filter(_names_a_definition, options.also)]
    found = [find_target(command.codebase, one, command.cwd, options.new) for one in definitions]
    sources, targets = {source.path: source for source, _ in found}, list(dict.fromkeys(t for _, t in found))
    has_new_text = not all((command.root / path).exists() for path in text_files(command))
    if options.new and not (has_new_text or any(target.is_new for target in targets)):
        raise UsageError(f"{targets[0].address} exists already. To change it, leave out --new.")
    if len({command.codebase.language(path) for path in sources}) > 1:
        raise UsageError(f"The targets of one change must be in one language, which {', '.join(sources)} are not.")
    for one, other in combinations(targets, 2):
        if one.name.split(".")[-2:] == other.name.split(".")[-2:]:
            same = f"{one.address} and {other.address} have the same name, so a reply could not tell them apart."
            raise UsageError(f"{same} Change them one by one, or in a batch.")
        inner, outer = sorted((one, other), key=lambda target: -len(target.name))
        if one.path == other.path and (inner.name.startswith(f"{outer.name}.") or {*one.lines} & {*other.lines}):
            raise UsageError(f"{inner.name} lies within {outer.name}. Name only one of them.")
    if options.preserve:
        require_one_function("--preserve", targets)
    return sources, targets


def text_files(command: Command) -> list[str]:
    """List the files of text that --also names."""
    options, paths = command.options, []
    for typed in filterfalse(_names_a_definition, options.also):
        paths.append(path := project_path(command.root, typed, command.cwd, options.new))
        if is_source(path):
            raise UsageError(f"--also {typed} is a file of code. Name what is to change in it: {typed}::name.")
    return list(dict.fromkeys(paths))


def _names_a_definition(typed: str) -> bool:
    return bool(re.search(r"::|:\d", typed))


def require_one_function(option: str, targets: Sequence[Target]) -> None:
    if targets[0].kind != "function" and not targets[0].is_new:
        raise UsageError(f"{option} works on functions only, and {targets[0].name} is not one.")
    if len(targets) > 1 or targets[0].is_new:
        raise UsageError(f"{option} works on one function that exists already.")


def name_in_calls(target: Target) -> str:
    """Return the name that its users write. For a constructor or a special method, that is its class's."""
    is_implied = target.owner and (target.short_name.endswith("__") or target.short_name == "constructor")
    return target.owner.rpartition(".")[2] if is_implied else target.short_name


def module_name(path: str) -> str:
    """Return the last part of the name by which a file is imported."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index") else file.stem
