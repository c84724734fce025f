"""The files of text that go with a change, such as a changelog. They are written once its code is in hand."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from caveman_refactor.edit.edit import diff_of
from caveman_refactor.edit.outcomes import Outcome
from caveman_refactor.edit.permissions import open_to_question
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.splicing import make_edit
from caveman_refactor.edit.task import Account, GaveUp, Step, Task
from caveman_refactor.job import Proposal
from caveman_refactor.llm import Model
from caveman_refactor.prompt.brief import Brief
from caveman_refactor.prompt.context import Context
from caveman_refactor.prompt.passages import Passage, blocks_with_passages, passages_of, text_parts
from caveman_refactor.tasks.proof.author import Author
from caveman_refactor.tasks.targets import text_files
from indexer.errors import NothingOffered
from indexer.source import split_lines
from indexer.source.secrets import without_secrets
from indexer.splice.parts import Part
from verifiers.report import head_and_tail

_SYSTEM = (
    "You keep text files in step with a change of code. Reply with each passage that must change, from its first "
    "line to its last, in a fenced block under its label. Send no passage that stays. Follow the style of the text, "
    "and change only what the change calls for."
)
_MOST_OF_A_DIFF, _FEW_LINES = 2500, 2


@dataclass(frozen=True, kw_only=True)
class _Request(Brief):
    diff: str

    @property
    def system(self) -> str:
        return _SYSTEM

    def blocks_in(self, reply: str) -> list[str]:
        return list(blocks_with_passages(reply, self.passages, has_code_too=False)) or [reply]

    def parts(self, blocks: Sequence[str]) -> list[Part]:
        if not (parts := text_parts(blocks, self.passages)):
            raise NothingOffered(f"The reply changes none of these: {self._wanted}.")
        return parts

    def _request(self) -> Iterator[str]:
        yield f"The change: {self.instruction}\n{self._block(head_and_tail(self.diff, _MOST_OF_A_DIFF), 'diff')}"
        yield from map(str, self.passages)

    @property
    def _wanted(self) -> str:
        return ", ".join(passage.label for passage in self.passages)


def steps_for_texts(session: Session, task: Task, models: Sequence[Model]) -> list[Step]:
    paths = text_files(session.command)
    return [_Writing(session, task, models, paths)] if paths else []


class _Writing(Step):
    """Adds the files of text that --also names. The change does not land without them."""

    def __init__(self, session: Session, task: Task, models: Sequence[Model], paths: Sequence[str]) -> None:
        self._session, self._task, self._models = session, task, models
        self._sources = {path: session.destination.read(path) for path in paths}
        self._authors = dict[str, Author]()  # by the diff that each was shown

    def extend(self, proposal: Proposal) -> Proposal:
        permits = open_to_question(proposal.allow, self._task.job.instruction)
        edit = make_edit(self._session, replace(proposal, tests=()), permits, proposal.seen)
        if edit.changes_nothing:
            return proposal
        if (diff := diff_of(edit.code)) not in self._authors:
            self._authors[diff] = self._ask(diff)
        if not (author := self._authors[diff]).parts:
            raise GaveUp(f"Gave up on {', '.join(self._sources)}: {author.obstacle}")
        questions = list(proposal.questions)
        for part in author.parts:  # the gate measures against the whole file, of which the model saw little
            if (lost := len(part.target.lines) - len(split_lines(part.blocks[0]))) > _FEW_LINES:
                questions.append(f"takes {lost} lines out of {part.target.path}")
        parts, seen = [*proposal.parts, *author.parts], {**proposal.seen, **self._sources}
        return replace(proposal, parts=parts, seen=seen, questions=questions)

    def handle(self, outcome: Outcome) -> Outcome | None:
        return outcome

    def account(self) -> Account:
        authors = list(self._authors.values())
        written = {part.target.path for author in authors[-1:] for part in author.parts}
        notes = [f"The model left {path} as it is." for path in self._sources if written and path not in written]
        return sum((author.account for author in authors), Account(notes=notes))

    def _ask(self, diff: str) -> Author:
        job = self._task.job
        names, passages = {target.short_name for target in job.targets}, list[Passage]()
        for source in self._sources.values():
            is_named = any(name in source.text for name in names)
            passages += passages_of(source, names if is_named else re.findall(r"\w{6,}", job.instruction))
        context = Context(self._session.command, {job.target.path: self._session.destination.read(job.target.path)}, ())
        request = _Request(context, job.instruction, diff=without_secrets(diff), passages=passages)
        author = Author(self._session, self._task.id, request, self._models)
        author.ask()
        return author
