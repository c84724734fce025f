"""Delete Python definitions that nothing uses."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from caveman_refactor.edit.orphans import is_wanted_by_others
from caveman_refactor.tasks.leftovers import Leftover, Why
from caveman_refactor.tasks.python.entry_points import packaging_files, pattern_of
from caveman_refactor.tasks.python.leftovers import leftover_at, leftovers_of
from caveman_refactor.tasks.python.uses import Uses
from caveman_refactor.tasks.rewrite import Rewrite, refuse_if_used
from indexer.index.testing import is_a_test, is_test
from indexer.languages.loading import LoadWatch
from indexer.languages.python.refactor import delete, effects
from indexer.languages.python.refactor.cutting import export_of, extents
from verifiers.report import first_few


def deleted(searches: Sequence[Uses]) -> Rewrite:
    files, command = searches[0].files(), searches[0].command
    names = [(path, uses.function.name) for uses in searches for path in uses.homes]
    going = {(path, line) for path, name in names for lines in extents(files.module(path), [name]) for line in lines}
    leftovers, questions, notes = list[Leftover](), list[str](), list[str]()
    for uses in searches:
        staying = [reference for reference in uses.references if (reference.path, reference.line) not in going]
        users = [f"{r.path}:{r.line}" for r in staying if r.role in ("use", "label", "unique", "ambiguous")]
        refuse_if_used(uses.function.name, [*users, *_entry_points(uses)])
        links = [reference for reference in staying if reference.role == "link"]
        own = [one for one in leftovers_of(uses, {}, links) if (one.path, one.line) not in going]
        own += [leftover_at(r, Why.OTHER_DEFINITION) for r in staying if r.role in ("override", "overridden")]
        questions += _doubts(uses, own)
        leftovers += own
        if exporters := sorted({r.path for r in uses.references if export_of(r.scope.module, uses.function.name)}):
            notes.append(f"{uses.function.name} was public, in the __all__ of {first_few(exporters)}.")
    loads = LoadWatch(files, {reference.path for uses in searches for reference in uses.references})
    for uses in searches:
        delete.remove_links(files, uses.function, {r.path for r in uses.references if r.role == "link"})
    for path in dict(names):
        own_names = [name for home, name in names if home == path]
        delete.remove_definitions(files, path, own_names, partial(is_wanted_by_others, command))
    return Rewrite(files.changed, (), leftovers, notes, [*questions, *loads.lost_effects()])


def _entry_points(uses: Uses) -> Iterator[str]:
    for path in packaging_files(uses):
        for number, line in enumerate(uses.read(path).lines, 1):
            if any(pattern_of((module, uses.function.name)).search(line) for module in uses.holders):
                yield f"{path}:{number}"


def _doubts(uses: Uses, leftovers: Sequence[Leftover]) -> Iterator[str]:
    """Word each reason why something that no search finds may still use it."""
    target, name = uses.function, uses.function.short_name
    what = f"deletes {target.name}"
    is_quoted = re.compile(rf"""["']{name}["']""").search
    doubtful = [one.place for one in leftovers if one.may_be_a_use or (one.why is Why.STRING and is_quoted(one.text))]
    if doubtful:
        yield f"{what}, which may be used at {first_few(doubtful)}"
    yield from uses.doubts_about_lookups("deletes")
    # A mixin overrides what comes after it among the bases of its subclasses.
    kin = {cls for subclass in uses.subclasses for cls in uses.finder.resolver.mro(subclass)} - {uses.finder.home}
    others = sorted(f"{cls.source.path}:{binding.line}" for cls in kin for binding in cls.own(name))
    if others := others or [one.place for one in leftovers if one.why is Why.OTHER_DEFINITION]:
        yield f"{what}, which overrides or is overridden at {first_few(others)}"
    if is_a_test(target) and is_test(target.path):
        return
    for decorator in uses.registering_decorators:
        yield f"{what}, which @{decorator} may register"
    if name.startswith("__") and name.endswith("__"):
        yield f"{what}, which Python itself may use"
    elif uses.is_a_field:
        yield f"{what}, a field that may be given as an argument, or stored"
    elif uses.finder.home.is_class and (claim := uses.claim_from_outside()):
        yield f"{what}, though {claim}"
    elif target.kind == "assignment" and effects.is_made_by_a_call(uses.finder.home.module, target.name):
        yield f"{what}, and with it a call that may have effects"
    elif base := effects.registering_base(uses.finder.resolver, uses.finder.home.module, target.name):
        yield f"{what}, which may be found by way of its base class {base}"
