"""A plain rename, which needs no model."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from caveman_refactor.change import Change, Subject
from caveman_refactor.edit.outcomes import Outcome, Rejected
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, GaveUp, Task
from caveman_refactor.store.journal import new_id
from caveman_refactor.tasks.uses import left_alone, references_to
from indexer.errors import SourceError
from indexer.source import Source
from indexer.splice.parts import Part


def name_asked_for(subject: Subject) -> str:
    """Empty unless the whole instruction is to rename this Python function."""
    target = subject.target
    if target.kind != "function" or target.is_new or not target.path.endswith(".py"):
        return ""
    names = "|".join(map(re.escape, (target.name, target.short_name)))
    what = rf"(?:(?:it|this|(?:the |this )?(?:function|method)) )?(?:(?:from )?(?:{names}) )?"
    words = " ".join(re.sub(r"""[`'"]|\(\)""", "", subject.instruction).split())
    match = re.fullmatch(rf"rename {what}(?:to|as|->) (\S+?)\.?", words, re.IGNORECASE)
    return match[1] if match else ""


class Rename(Task):
    is_gated = False  # the gate is for what a model might drop, and here only a name changes

    def __init__(self, session: Session, subject: Subject, source: Source, new_name: str) -> None:
        self.id, self.subject, self._session, self._source, self._new_name = (
            new_id(),
            subject,
            session,
            source,
            new_name,
        )
        self._errors: list[str] = []
        self._unresolved: list[str] = []

    def propose(self) -> Change:
        from indexer.languages.python.rename import renamed

        project, source, function = self._session.project, self._source, self.subject.target
        if self._new_name == function.short_name:
            return Change([Part.whole_file(source, source.text)])
        references = references_to(project, source, function)
        as_renamed = replace(function, name=function.name.removesuffix(function.short_name) + self._new_name)
        texts = renamed(references, references_to(project, source, as_renamed), function.short_name, self._new_name)
        self._unresolved = [left_alone(reference) for reference in references if not reference.is_certain]
        self._unresolved += self._outside_code()
        others = [use for use in references if use.path != function.path or use.line not in function.lines]
        if others and not self._session.options.callers:
            where = f"{others[0].path}:{others[0].line}"
            raise GaveUp(f"{function.name} may be used at {where}. To rename it there too, add --callers.")
        return Change([Part.whole_file(*pair) for pair in texts], seen={before.path: before for before, _ in texts})

    def tries_again(self, outcome: Outcome) -> bool:
        if isinstance(outcome, Rejected):
            self._errors.append(outcome.explanation)
            raise GaveUp("The rename did not pass, and nothing was written.")
        return False

    def account(self) -> Account:
        return Account(errors=self._errors, unresolved=self._unresolved)

    def _outside_code(self) -> Iterator[str]:
        """Entry points and stubs name functions too."""
        function = self.subject.target
        pattern = re.compile(rf"(\w:|def ){function.short_name}\b")
        for path in ("pyproject.toml", "setup.cfg", "setup.py", f"{function.path}i"):
            with suppress(SourceError):
                for number, line in enumerate(self._session.project.codebase.read_any(path).lines, 1):
                    if pattern.search(line):
                        yield f"{path}:{number} may or may not mean it: {line.strip()}"
