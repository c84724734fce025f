"""Which parts of a source file differ between two versions."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from indexer.codebase import Codebase
from indexer.source import Source, plain
from indexer.source.lines import hunks
from indexer.source.target import Target
from verifiers.candidate import Region

_NOWHERE = range(0)


def regions_between(codebase: Codebase, before: Source, after: Source) -> list[Region]:
    """List one or more regions. One that has a name and no lines stands for a definition that is gone."""
    old_targets, new_targets = codebase.targets(before), codebase.targets(after)
    old = {(target.name, target.occurrence): target for target in leaves(old_targets)}
    new = {(target.name, target.occurrence): target for target in leaves(new_targets)}
    regions = []
    for key, target in new.items():
        was = old[key] if key in old and old[key].kind == target.kind else None
        if not was or plain(was.text) != plain(target.text):
            regions.append(Region(after.path, target.name, target.kind, was.lines if was else _NOWHERE, target.lines))
    taken = {line for target in new.values() for line in target.lines}
    changed = {line + 1 for hunk in hunks(before.data.splitlines(), after.data.splitlines()) for line in hunk.new}
    for is_taken, numbers in groupby(range(1, len(after.lines) + 1), key=taken.__contains__):
        lines = list(numbers)
        if not is_taken and any(line in changed and after.lines[line - 1].strip() for line in lines):
            regions.append(Region(after.path, "", "rest", _NOWHERE, range(lines[0], lines[-1] + 1)))
    regions.sort(key=lambda region: region.new_lines.start)
    gone = {target.name for target in old_targets} - {target.name for target in new_targets}
    for name in sorted(gone):
        if name.rpartition(".")[0] not in gone:
            regions.append(Region(after.path, name, "rest", _NOWHERE, _NOWHERE))
    has_rest = any(region.kind == "rest" for region in regions)
    if not regions or (not has_rest and _rest(before, old.values()) != _rest(after, new.values())):
        regions.append(Region(after.path, "", "rest", _NOWHERE, _NOWHERE))  # lines were only taken out, or moved
    return regions


def leaves(targets: Iterable[Target]) -> Iterator[Target]:
    """Yield each function whole, and each class member by member."""
    targets = list(targets)
    owners, end = {target.owner for target in targets}, 0
    for target in targets:
        if target.first_line > end and not (target.kind == "class" and target.name in owners):
            end = target.lines[-1]
            yield target


def _rest(source: Source, definitions: Iterable[Target]) -> list[str]:
    taken = {line for leaf in definitions for line in leaf.lines}
    return [line.strip() for number, line in enumerate(source.lines, 1) if number not in taken and line.strip()]
