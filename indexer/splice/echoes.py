"""Whether a statement of a reply only repeats what is there already, in full or in the short form that was shown."""

import re
from collections.abc import Sequence
from functools import cached_property

from indexer.errors import UnusableCode
from indexer.languages.draft import Draft, Statement
from indexer.source.symbols import Shown


class Echoes:
    def __init__(self, draft: Draft, shown: Shown) -> None:
        self._draft, self._shown = draft, shown

    def is_known(self, statement: Statement) -> bool:
        """Tell whether its name is taken, in the file or in what was shown. Its code may still differ."""
        names = [*self._shown.names, *self._shown.targets]
        shown = {name.rpartition(".")[2] if statement.is_member else name for name in names}
        return bool(self._draft.existing(statement) or shown.intersection(statement.names))

    def is_echo(self, statement: Statement) -> bool:
        if statement.role == "import":
            return self._is_imported(statement)
        if self._has_only_shown_lines(statement):
            return True
        if not statement.names:
            return _lines_of(statement.text) in self._file_lines
        existing = self._draft.existing(statement)
        if statement.role == "class" and self.is_known(statement):
            members = [member for definition in existing for member in definition.members]
            repeats_members = all(self._repeats(member, members) for member in statement.members)
            return repeats_members and self._has_a_known_head(statement, existing)
        return self.is_known(statement) and self._repeats(statement, existing)

    def _is_imported(self, statement: Statement) -> bool:
        try:
            return self._draft.has_import(statement)
        except UnusableCode:  # it clashes with a name of the file
            return False

    def _repeats(self, statement: Statement, existing: Sequence[Statement]) -> bool:
        if statement.is_stub and (statement.role != "function" or self._has_a_known_head(statement, existing)):
            return True
        forms = [definition.form for definition in existing]
        return statement.form in forms or self._has_only_shown_lines(statement)

    def _has_a_known_head(self, statement: Statement, existing: Sequence[Statement]) -> bool:
        """Tell whether a definition is repeated under its own head, or under a shorter one."""
        head = statement.text.partition(statement.headline)[0] + statement.headline
        known = " ".join([self._shown.text, *(definition.text for definition in existing)])
        return set(re.findall(r"\w+", head)) <= {*re.findall(r"\w+", known), "export", "pass"}

    def _has_only_shown_lines(self, statement: Statement) -> bool:
        return all(f"\n{line}\n" in self._shown_lines for line in _lines_of(statement.text).split("\n") if line)

    @cached_property
    def _shown_lines(self) -> str:
        return _lines_of(self._shown.text)

    @cached_property
    def _file_lines(self) -> str:
        # A line of the old target that now stands outside it has been moved, and is no echo.
        return _lines_of(self._draft.source.text.replace(self._draft.target.text, "", 1))


def _lines_of(text: str) -> str:
    """Normalise each line, between line breaks, to drop what formatters and short forms change."""
    lines = []
    for line in text.replace("'", '"').splitlines():
        words = re.findall(r'"[^"]*"|\w+|[^\w\s;,]', re.sub(r"\s\s(#|//) .*", "", line))
        lines.append(" ".join(word for word in words if word != "export"))
    return "\n" + "".join(f"{line}\n" for line in lines if line)
