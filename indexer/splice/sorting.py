"""The law for replies: each statement is written, is an echo of what the model was shown, or is named.

What the target needs and cannot have is refused, so that the model hears of it. The rest is named in a note.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten

from indexer.draft import Draft, Statement
from indexer.errors import InvalidSyntax, UnusableCode
from indexer.symbols import Shown

_LONGEST_QUOTE = 120
_ROLES_OF_A_TARGET = ("function", "class", "assignment")


@dataclass(frozen=True)
class SortedReply:
    chosen: Statement
    imports: Sequence[Statement]
    helpers: Sequence[Statement]
    left_out: Mapping[str, str]  # each statement's text, with a note on it


def sort_reply(draft: Draft, statements: Sequence[Statement], shown: Shown) -> SortedReply:
    chosen = _choose(draft, statements)
    others = [statement for statement in statements if statement is not chosen]
    return _Sorter(draft, chosen, others, shown).sort()


def _choose(draft: Draft, statements: Sequence[Statement]) -> Statement:
    """The last real attempt at the target: not its stub, its setter, or the original shown again."""
    target = draft.target
    roles = _ROLES_OF_A_TARGET if target.is_new else (target.kind,)
    attempts = [
        statement
        for statement in statements
        if target.short_name in statement.names
        and statement.role in (*roles, "broken")
        and statement.owner in ("", target.owner.rpartition(".")[2])
        and "overload" not in statement.modifiers
    ]
    if not attempts:
        what = "definition" if target.is_new else target.kind
        raise UnusableCode(f"The reply has no {what} named {target.short_name}. Reply with the whole {what}.")

    def merit(attempt: Statement) -> tuple[bool, ...]:
        if attempt.role == "broken":
            return True, True, True, True
        if target.is_new:
            return not attempt.is_stub, True, True, True
        namesakes = [draft.current, *draft.existing(attempt)]
        return (
            not attempt.is_stub,
            attempt.is_member == draft.current.is_member,
            attempt.modifiers == draft.current.modifiers,
            all(attempt.text.split() != namesake.text.split() for namesake in namesakes),
        )

    best = attempts[0] if len(attempts) == 1 else max(reversed(attempts), key=merit)
    if best.role == "broken":
        raise InvalidSyntax(best.error)
    return best


class _Sorter:
    def __init__(self, draft: Draft, chosen: Statement, others: Sequence[Statement], shown: Shown) -> None:
        self._draft, self._chosen, self._shown = draft, chosen, shown
        # A statement that comes twice counts once.
        distinct = {(other.owner, other.is_member, other.form or other.text): other for other in others}
        self._others = list(distinct.values())
        self._existing = {other: draft.existing(other) for other in self._others if other.role != "import"}

    def sort(self) -> SortedReply:
        offered = [other for other in self._others if not self._is_superseded(other)]
        helpers = self._needed([other for other in offered if self._is_new_code(other)])
        written = [self._chosen, *helpers]
        wanted = [other for other in offered if other.role == "import" and _is_used(other, written)]
        imports = [statement for statement in wanted if not self._draft.has_import(statement)]
        for statement in (*helpers, *imports):
            self._refuse_capture(statement)
        provided = {name for statement in (*written, *wanted) for name in statement.names}
        left_out = {}
        for statement in self._others:
            if statement not in helpers and statement not in wanted and not self._is_echo(statement):
                if statement in offered and not provided.issuperset(statement.names):
                    self._refuse_if_needed(statement, written)
                left_out[statement.text] = self._note(statement)
        return SortedReply(self._chosen, imports, helpers, left_out)

    def _is_superseded(self, statement: Statement) -> bool:
        """Of two versions of one thing the later counts, unless it builds on the earlier."""
        later = [*self._others[self._others.index(statement) + 1 :], self._chosen]
        return "overload" not in statement.modifiers and any(
            _are_versions(statement, other) and not other.uses_on_load.intersection(other.names) for other in later
        )

    def _is_new_code(self, statement: Statement) -> bool:
        is_code = statement.role not in ("import", "broken", "main", "preamble") and not statement.is_stub
        is_ours = self._draft.target.short_name in statement.names and statement.is_member == self._chosen.is_member
        return is_code and not is_ours and not self._is_known(statement)

    def _is_known(self, statement: Statement) -> bool:
        shown = {name.rpartition(".")[2] if statement.is_member else name for name in self._shown.names}
        return bool(self._existing[statement] or shown.intersection(statement.names))

    def _needed(self, candidates: Sequence[Statement]) -> list[Statement]:
        """What the target uses, what that uses, and what fills or completes any of it."""
        needed = [self._chosen]
        while more := [c for c in candidates if c not in needed and self._belongs_with(c, needed)]:
            needed += more
        return [candidate for candidate in candidates if candidate in needed]

    def _belongs_with(self, statement: Statement, needed: Sequence[Statement]) -> bool:
        new_names = {name for helper in needed[1:] for name in helper.names}
        is_example = self._draft.target.short_name in statement.uses_on_load
        fills_one = bool(statement.alters & new_names) and not is_example
        return _is_used(statement, needed) or fills_one or statement.owner in new_names

    def _is_echo(self, statement: Statement) -> bool:
        if statement.role == "import":
            return self._is_present(statement)
        if self._was_shown(statement):
            return True
        existing = self._existing[statement]
        if not statement.names:
            return _lines_of(statement.text) in self._file_lines
        if not self._is_known(statement):
            return False
        members = [member for definition in existing for member in definition.members]
        if statement.role == "class" and self._has_shown_head(statement, existing):
            return all(self._repeats(member, members) for member in statement.members)
        return self._repeats(statement, existing)

    def _is_present(self, statement: Statement) -> bool:
        try:
            return self._draft.has_import(statement)
        except UnusableCode:  # nothing uses it, so a clash does no harm
            return False

    def _repeats(self, statement: Statement, existing: Sequence[Statement]) -> bool:
        return statement.is_stub or statement.form in [e.form for e in existing] or self._was_shown(statement)

    def _has_shown_head(self, statement: Statement, existing: Sequence[Statement]) -> bool:
        """A class may be repeated in part, under its own head or a shorter one."""
        first_member = statement.members[0].text if statement.members else None
        head = statement.text.partition(first_member)[0] if first_member else statement.text
        known = " ".join([self._shown.text, *(definition.text for definition in existing)])
        return set(_words(head)) <= set(_words(known))

    def _was_shown(self, statement: Statement) -> bool:
        lines = _lines_of(statement.text).split("\n")
        return all(f"\n{line}\n" in self._shown_lines for line in lines if line)

    @cached_property
    def _shown_lines(self) -> str:
        return _lines_of(self._shown.text)

    @cached_property
    def _file_lines(self) -> str:
        return _lines_of(self._draft.source.text)

    def _refuse_capture(self, statement: Statement) -> None:
        """A new `sum` would take over from the built-in one for the whole file."""
        for name in statement.names:
            if self._draft.is_taken(name, statement.is_member):
                raise UnusableCode(f"Other code in this file already uses the name {name}. Do not redefine it.")

    def _refuse_if_needed(self, statement: Statement, written: Sequence[Statement]) -> None:
        if statement.role == "import":
            return
        existing, target = self._existing[statement], self._draft.target.short_name
        if statement.role == "broken" and not existing and _is_used_in_any_way(statement, written):
            raise InvalidSyntax(statement.error)
        also = "To let the model change that too, name it with --also."
        known_members = {name for definition in existing for member in definition.members for name in member.names}
        for member in statement.members:
            is_new = existing and not member.is_stub and not known_members.intersection(member.names)
            if is_new and member.role == "function" and _is_used(member, written):
                name = f"{statement.names[0]}.{member.names[0]}"
                raise UnusableCode(f"{target} needs {name}, but only {target} may change. Do without it.", also)
        if not _is_used(statement, written):
            return
        # A body that the model makes up for a callee is only a guess at what it could not see.
        if existing and statement.role in ("assignment", "block"):
            names = ", ".join(statement.names)
            raise UnusableCode(f"The reply redefines {names}, but only {target} may change. Use it as it is.", also)
        if not existing and not statement.is_member:
            missing = f"{target} needs {statement.names[0]}, which this file does not have."
            raise UnusableCode(f"{missing} Import it, or write it in full under a new name.")

    def _note(self, statement: Statement) -> str:
        if _are_versions(statement, self._chosen):
            return f"The reply has another version of {self._draft.target.short_name}, which was not taken."
        if statement.role != "import" and statement.names and self._is_known(statement):
            return f"The reply also rewrote {', '.join(statement.names)}; that was left as it is."
        words = statement.headline if statement.role in ("function", "class") else " ".join(statement.text.split())
        return f"This part of the reply was left out: {shorten(words, _LONGEST_QUOTE, placeholder=' ...')}"


def _are_versions(one: Statement, other: Statement) -> bool:
    same_place = one.is_member == other.is_member and (one.owner == other.owner or not (one.owner and other.owner))
    same_kind = one.role == other.role or "broken" in (one.role, other.role)
    return bool(one.names) and same_place and same_kind and (one.names, one.modifiers) == (other.names, other.modifiers)


def _is_used(statement: Statement, users: Sequence[Statement]) -> bool:
    """A member's neighbours can also name it bare, in a default or a decorator."""
    if statement.is_member:
        return any((user.attributes | user.uses_on_load).intersection(statement.names) for user in users)
    return any(user.uses.intersection(statement.names) for user in users)


def _is_used_in_any_way(statement: Statement, users: Sequence[Statement]) -> bool:
    return any((user.uses | user.attributes).intersection(statement.names) for user in users)


def _words(text: str) -> list[str]:
    """Without what a formatter or a short form changes: the kind of quotes, separators and `export`."""
    words = re.findall(r"\w+|(?<=['\"])\s+(?=['\"])|[^\w\s;,]", text.replace("'", '"'))
    return [word for word in words if word != "export"]


def _lines_of(text: str) -> str:
    lines = (" ".join(_words(re.sub(r"\s\s(#|//) .*", "", line))) for line in text.splitlines())
    return "\n" + "".join(f"{line}\n" for line in lines if line)
