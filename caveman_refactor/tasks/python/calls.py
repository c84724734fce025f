"""The calls of a Python function, by our own resolver."""

from collections.abc import Sequence
from functools import partial

from caveman_refactor.project.command import Command
from caveman_refactor.tasks.calls import Call, Calls, Role
from caveman_refactor.tasks.leftovers import Leftover, Why
from caveman_refactor.tasks.python.leftovers import leftover_at, leftovers_of
from caveman_refactor.tasks.python.uses import Uses
from indexer.languages.python.references import Reference
from indexer.source import Source
from indexer.source.target import Target


def calls_of(command: Command, source: Source, function: Target) -> Calls:
    uses, references = Uses(command, source, function), dict[Call, Reference]()
    for reference in (reference for reference in uses.references if reference.path in uses.modules):
        role, why = _role_of(reference, function)
        is_still_in = partial(reference.is_still_in, python=command.codebase.python)
        references[Call(role, leftover_at(reference, why), reference.spelling, is_still_in)] = reference
    is_built = function.short_name == "__init__"  # a constructor need not match its base's

    def rest(calls: Sequence[Call]) -> tuple[list[Leftover], list[str]]:
        settled = [references[call] for call in calls]
        notes = uses.doubts(settled)
        if uses.is_special and not is_built:
            unseen = "Python calls it where its name is not written, and those places were neither found nor changed."
            notes.append(f"Check the uses of {function.name}: {unseen}")
        return list(leftovers_of(uses, {}, settled)), notes

    claim = uses.hooks.claim_on(function.short_name) if uses.finder.home.is_class and not is_built else ""
    return Calls(list(references), claim, rest)


def _role_of(reference: Reference, function: Target) -> tuple[Role, Why]:
    match reference.role:
        case "link":
            return "link", Why.KEPT
        case "definition":
            return "link" if reference.line in function.lines else "other", Why.OTHER_DEFINITION
        case "overridden":
            return "base", Why.UNRESOLVED
        case "ambiguous" | "unresolved":
            return "other", Why.UNRESOLVED
        case _ if "label" in (reference.role, reference.access):
            return "other", Why.LABEL
    return "override" if reference.role == "override" else "call", Why.KEPT
