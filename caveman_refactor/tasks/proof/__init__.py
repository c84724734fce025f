"""The tests that come with a change: new ones that prove it, and old ones that have to follow it."""

from collections.abc import Sequence

from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Step, Task
from caveman_refactor.llm import Model
from caveman_refactor.tasks.proof.proving import Proving
from caveman_refactor.tasks.proof.strengthening import Strengthening
from caveman_refactor.tasks.proof.updating import Updating


def steps_for_tests(session: Session, task: Task, models: Sequence[Model]) -> list[Step]:
    """List the steps that add tests to the code which a task writes."""
    steps: list[Step] = [Updating(session, task, models)]
    if session.settings.prove:
        steps += [Proving(session, task, models), Strengthening(session, task, models)]
    return steps
