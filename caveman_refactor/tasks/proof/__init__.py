"""The tests that come with a change: new ones that prove it, and old ones that have to follow it."""

from collections.abc import Sequence

from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Task
from caveman_refactor.llm import Model
from caveman_refactor.tasks.proof.proving import Proving
from caveman_refactor.tasks.proof.updating import Updating
from indexer.source.target import Target


def with_tests(session: Session, task: Task, targets: Sequence[Target], models: Sequence[Model]) -> Task:
    """`task` writes the code."""
    task = Updating(session, task, models)
    return Proving(session, task, targets, models) if session.project.settings.prove else task
