"""The law for replies: each statement is written, is an echo of what the model was shown, or is named.

What the target needs and cannot have is refused, so that the model hears of it. The rest is named in a note.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten

from indexer.errors import InvalidSyntax, UnusableCode
from indexer.languages.draft import Draft, Statement, reached
from indexer.source.symbols import Shown
from indexer.splice.choosing import choose
from indexer.splice.echoes import Echoes

_LONGEST_QUOTE = 120
_CONSTRUCTORS = {"__init__", "__post_init__", "constructor"}
_ONLY_LOOKS = re.compile(r"\s*(print|assert|console)\b")
_ALSO = "To let the model change that too, name it with --also."


@dataclass(frozen=True)
class SortedReply:
    chosen: Statement
    imports: Sequence[Statement]
    helpers: Sequence[Statement]
    left_out: Mapping[str, str]  # each statement's text, with a note on it


def sort_reply(draft: Draft, blocks: Sequence[str], shown: Shown) -> SortedReply:
    by_block = [draft.read(block) for block in blocks]
    chosen = choose(draft, [statement for block in by_block for statement in block], shown)
    return _Sorter(draft, shown, chosen, by_block).sort()


class _Sorter:
    def __init__(self, draft: Draft, shown: Shown, chosen: Statement, blocks: Sequence[list[Statement]]) -> None:
        self._draft, self._chosen, self._name = draft, chosen, draft.target.short_name
        self._echoes, self._other_parts = Echoes(draft, shown), set(shown.targets)
        self._block_of = {statement: block for block in blocks for statement in block}
        self._others = _distinct([[other for other in block if other is not chosen] for block in blocks])

    def sort(self) -> SortedReply:
        offered = [other for other in self._others if not self._is_superseded(other)]
        helpers = self._needed([other for other in offered if self._is_new_code(other)])
        written = [self._chosen, *helpers]
        wanted = [s for s in offered if s.role == "import" and (s.is_for_effect or _is_used(s, written))]
        imports = [statement for statement in wanted if not self._draft.has_import(statement)]
        for statement in (*helpers, *imports):
            self._refuse_capture(statement)
        provided = {name for statement in (*written, *wanted) for name in statement.names}
        left_out = {}
        for statement in self._others:
            if statement in helpers:
                continue
            self._refuse_set_up_call(statement, helpers)
            if statement in wanted or self._echoes.is_echo(statement):
                continue
            if statement in offered and statement.role != "import" and not provided.issuperset(statement.names):
                self._refuse_if_needed(statement, written)
            left_out[statement.text] = self._note(statement)
        return SortedReply(self._chosen, imports, helpers, left_out)

    def _is_superseded(self, statement: Statement) -> bool:
        """Tell whether another version counts in its place: the one in the target's own block, and else the later."""

        def rank(version: Statement) -> tuple[bool, int]:
            return version in self._block_of[self._chosen], self._others.index(version)

        preferred = [
            other for other in self._others if _are_versions(statement, other) and rank(other) > rank(statement)
        ]
        is_built_on = any(version.uses_on_load.intersection(version.names) for version in preferred)
        return _are_versions(statement, self._chosen) or (bool(preferred) and not is_built_on)

    def _is_new_code(self, statement: Statement) -> bool:
        if statement.role in ("import", "broken", "main", "preamble") or statement.is_stub:
            return False
        fills = (other for other in self._others if statement.alters.intersection(other.names))
        if not statement.names and any(map(self._is_new_code, fills)):
            return True  # the file may have the same line, but for another variable of that name
        is_the_target = self._name in statement.names and statement.is_member == self._chosen.is_member
        return not (is_the_target or self._echoes.is_known(statement) or self._echoes.is_echo(statement))

    def _needed(self, candidates: Sequence[Statement]) -> list[Statement]:
        """List what the target uses, what that uses, and what completes any of it."""
        helpers: list[Statement] = []
        while True:
            users, unused = [self._chosen, *helpers], [other for other in candidates if other not in helpers]
            more = [other for other in unused if _is_used(other, users) or self._completes(other, helpers, candidates)]
            if not more:
                return [candidate for candidate in candidates if candidate in helpers]
            helpers += more

    def _completes(self, statement: Statement, helpers: Sequence[Statement], candidates: Sequence[Statement]) -> bool:
        """Tell whether it is a method of a new type, fills a new variable, or sets something on the target."""
        block = self._block_of[statement]
        if any(statement.owner in helper.names for helper in helpers):
            return True
        if self._name in statement.alters:
            return self._chosen in block
        # As in `_build()`, or `@register("a")`.
        functions = [other for other in candidates if other.role == "function" and other is not statement]
        changed = statement.alters | (reached(statement.uses_on_load, functions) - statement.uses_on_load)
        filled = [h for h in helpers if h.role != "function" and h in block and changed.intersection(h.names)]
        if not filled or statement.role == "assignment" or self._name in statement.uses_on_load:
            return False
        is_below_target = self._chosen in block[block.index(filled[0]) : block.index(statement)]
        if is_below_target and statement.role not in ("function", "class"):
            doubt = f"`{statement.headline}` may be an example, or may be needed."
            raise UnusableCode(f"{doubt} Put it above {self._name}, or leave it out.")
        return True

    def _refuse_set_up_call(self, statement: Statement, helpers: Sequence[Statement]) -> None:
        """Refuse a call such as `heapify(table)`, which may change a new variable and has no sure place."""
        block = self._block_of[statement]
        is_above = self._chosen in block and block.index(statement) < block.index(self._chosen)
        variables = {name for helper in helpers if helper.role == "assignment" for name in helper.names}
        used = sorted(variables & statement.uses_on_load)
        if statement.role == "action" and is_above and used and not _ONLY_LOOKS.match(statement.text):
            raise UnusableCode(f"There is no sure place for `{statement.headline}`. Build {used[0]} in a function.")

    def _refuse_capture(self, statement: Statement) -> None:
        """Refuse a name that other code uses, as a new `sum` would take over from the built-in one."""
        for name in statement.names:
            if self._draft.is_taken(name, statement.is_member):
                raise UnusableCode(f"Other code already uses the name {name}. Do not redefine it.")

    def _refuse_if_needed(self, statement: Statement, written: Sequence[Statement]) -> None:
        """Refuse if the target needs this statement. A callee's body is only the model's guess, and is not needed."""
        if statement.role != "broken" and self._is_another_part(statement):
            return
        existing, name, is_used = self._draft.existing(statement), self._name, _is_used(statement, written)
        attributes = {attribute for user in written for attribute in user.attributes}
        if statement.role == "broken" and not existing and (is_used or attributes.intersection(statement.names)):
            raise InvalidSyntax(statement.error)
        if existing and (lacking := attributes & _new_members(statement, existing)):
            other = statement.names[0]
            needed = f"{other}.{min(lacking)}" if statement.members else f"a change to {other}"
            raise UnusableCode(f"{name} needs {needed}, but only {name} may change. Do without it.", _ALSO)
        if existing and is_used and statement.role in ("assignment", "block"):
            names = ", ".join(statement.names)
            fault = f"The reply redefines {names}, but only {name} may change."
            raise UnusableCode(f"{fault} Use it as it is, or give yours a new name.", _ALSO)
        if not existing and is_used and not statement.is_member and not self._is_another_part(statement):
            missing = f"{name} needs {statement.names[0]}, which this file does not have."
            raise UnusableCode(f"{missing} Import it, or write it in full under a new name.")

    def _is_another_part(self, statement: Statement) -> bool:
        """Tell whether it was asked for too, and so is written by a splice of its own."""
        if not statement.is_member:
            return not self._other_parts.isdisjoint(statement.names)
        owner = self._draft.target.owner
        return any(f"{owner}.{name}" in self._other_parts for name in statement.names)

    def _note(self, statement: Statement) -> str:
        if _are_versions(statement, self._chosen):
            return f"The reply has another version of {self._name}, which was not taken."
        is_another = statement.role != "import" and statement.names and statement.names != self._chosen.names
        if is_another and self._echoes.is_known(statement):
            return f"The reply also rewrote {', '.join(statement.names)}; that was left as it is."
        is_definition = statement.role in ("function", "class") and not statement.modifiers
        words = statement.headline if is_definition else " ".join(statement.text.split())
        return f"This part of the reply was left out: {shorten(words, _LONGEST_QUOTE, placeholder=' ...')}"


def _distinct(blocks: Sequence[Sequence[Statement]]) -> list[Statement]:
    """Drop repeats of a statement, unless it is an action that one block does twice."""
    found = {}
    for block in blocks:
        times = Counter[str]()
        for statement in block:
            form = statement.form or statement.text
            times[form] += statement.role == "action"
            found[statement.owner, statement.is_member, statement.names, form, times[form]] = statement
    return list(found.values())


def _are_versions(one: Statement, other: Statement) -> bool:
    if not one.names or one.modifiers & {"overload", "register"}:  # these come several to a name
        return False
    same_place = one.is_member == other.is_member and (one.owner == other.owner or not (one.owner and other.owner))
    same_kind = one.role == other.role or "broken" in (one.role, other.role)
    return same_place and same_kind and (one.names, one.modifiers) == (other.names, other.modifiers)


def _is_used(statement: Statement, users: Sequence[Statement]) -> bool:
    # A member's neighbours can also name it bare, in a default or a decorator.
    if statement.is_member:
        return any((user.attributes | user.uses_on_load).intersection(statement.names) for user in users)
    return any(user.uses.intersection(statement.names) for user in users)


def _new_members(rewritten: Statement, existing: Sequence[Statement]) -> set[str]:
    """List the methods that a class gains, or the attributes that a constructor does."""
    if _CONSTRUCTORS.intersection(rewritten.names):
        attributes = set(re.findall(r"\b(?:self|this)\.(#?\w+)", rewritten.text))
        return attributes.difference(*(definition.attributes for definition in existing))
    had = {name for definition in existing for member in definition.members for name in member.names}
    methods = (member for member in rewritten.members if member.role == "function" and not member.is_stub)
    return {name for method in methods for name in method.names} - had
