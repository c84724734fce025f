"""Which statement of a reply is the new version of the target."""

from collections.abc import Sequence
from typing import NamedTuple

from indexer.errors import InvalidSyntax, UnusableCode
from indexer.languages.draft import Draft, Statement
from indexer.source.symbols import Shown

_ROLES_OF_A_TARGET = ("function", "class", "assignment")


class _Rank(NamedTuple):
    """How good an attempt is, weightiest first. Broken code ranks highest, so that no earlier draft wins over it."""

    has_a_body: bool = True
    is_in_the_same_place: bool = True
    has_the_same_modifiers: bool = True
    is_no_echo: bool = True


def choose(draft: Draft, statements: Sequence[Statement], shown: Shown) -> Statement:
    """Pick the last real attempt: not the target's stub, its setter, or the original shown again."""
    target = draft.target
    owner = target.owner.rpartition(".")[2]
    has_a_namesake = any(name != target.name and name.rpartition(".")[2] == target.short_name for name in shown.targets)
    roles = (*(_ROLES_OF_A_TARGET if target.is_new else [target.kind]), "broken")
    owners = [owner] if has_a_namesake else [owner, ""]
    attempts = []
    for statement in statements:
        is_of_the_kind = statement.role in roles and "overload" not in statement.modifiers
        if is_of_the_kind and target.short_name in statement.names and statement.owner in owners:
            attempts.append(statement)
    if not attempts:
        what = "definition" if target.is_new else target.kind
        where = f" inside `class {owner}`" if has_a_namesake and owner else ""
        raise UnusableCode(f"The reply has no {what} named {target.short_name}{where}. Reply with the whole {what}.")
    best = attempts[0] if len(attempts) == 1 else max(reversed(attempts), key=lambda attempt: _rank(draft, attempt))
    if best.role == "broken":
        raise InvalidSyntax(best.error)
    return best


def _rank(draft: Draft, attempt: Statement) -> _Rank:
    if attempt.role == "broken":
        return _Rank()
    if draft.target.is_new:
        return _Rank(has_a_body=not attempt.is_stub)
    originals = [draft.current, *draft.existing(attempt)]
    return _Rank(
        has_a_body=not attempt.is_stub,
        is_in_the_same_place=attempt.is_member == draft.current.is_member,
        has_the_same_modifiers=attempt.modifiers == draft.current.modifiers,
        is_no_echo=all(attempt.text.split() != original.text.split() for original in originals),
    )
