"""The agent: ask the model, do what it says, and tell it what came of that, until it is done or a limit is met."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

from caveman_refactor.agent.actions import OPENINGS, Action, Malformed, parse
from caveman_refactor.agent.commands import failure_of
from caveman_refactor.agent.conversation import Conversation
from caveman_refactor.agent.performer import Observation, Performer
from caveman_refactor.agent.toolbox import Toolbox
from caveman_refactor.job import Job
from caveman_refactor.llm import Model, Request
from caveman_refactor.prompt.brief import size
from caveman_refactor.prompt.reply import without_reasoning
from caveman_refactor.tasks.locate import locate
from caveman_refactor.tasks.locate.problem import Problem
from indexer.codebase import is_source
from verifiers.report import head_and_tail

_MOST_REPEATS, _MOST_SUSPECTS = 3, 5
_LEAST_ROOM = 100


@dataclass(frozen=True)
class Ending:
    status: Literal["done", "stopped"]
    message: str


@dataclass(frozen=True)
class Agent:
    """A model with its tools. The conversation is all of its state, and is saved after each step."""

    toolbox: Toolbox
    model: Model
    conversation: Conversation

    def begin(self, task: str) -> None:
        self.conversation.begin(task, self.toolbox.list_dir("."))
        journal, state = self.toolbox.writer.journal, self.conversation
        journal.begin(state.run, state.batch, Job("(agent)", task))
        command = self.toolbox.command
        located = locate(command, self.toolbox.writer, Problem.read(command, task))
        if command.options.tests:
            failure = head_and_tail(str(located.failing[0])) if located.failing else located.message
            state.observe(f"must pass: {' '.join(command.options.tests)}", failure)
        if suspects := located.suspects[:_MOST_SUSPECTS]:
            state.observe("likely places", "\n".join(suspect.target for suspect in suspects))

    def work(self) -> Iterator[Observation | Ending]:
        """Yield each step as it happens, and last the ending. Raises EndpointError."""
        settings, state = self.toolbox.command.settings, self.conversation
        performer, repeats = Performer(replace(self.toolbox, batch=state.batch), state), Counter[object]()
        ending = Ending("stopped", f"It has had its {settings.turns} turns.")
        allowed = state.usage.total + settings.budget
        for _ in range(settings.turns):
            if (room := allowed - state.usage.total - size(state.messages())) < _LEAST_ROOM:
                ending = Ending("stopped", f"Another turn would go over the budget of {settings.budget:,} tokens.")
                break
            actions = self._think(room)
            repeats.update(actions)
            if repeated := [action for action in actions if repeats[action] > _MOST_REPEATS]:
                ending = Ending("stopped", f"It repeats `{repeated[0]}` with nothing changed.")
                break
            seen = []
            for observation in self._act(performer, actions):
                state.observe(observation.title, observation.text)
                seen.append(observation)
                yield observation
            if any(observation.has_changed for observation in seen):
                repeats.clear()
            # It cannot be done before it has seen what its other actions led to.
            if isinstance(last := actions[-1], Action) and last.name == "done" and all(o.has_changed for o in seen):
                if not (failure := self._failure_of_named_tests()):
                    ending = Ending("done", last.get("SUMMARY"))
                    break
                state.observe("not done: a test that must pass still fails", failure)
                yield Observation("not done: a test that must pass still fails", failure)
        self.toolbox.writer.journal.set_status(state.run, ending.status)
        yield ending

    def _failure_of_named_tests(self) -> str:
        if not (tests := self.toolbox.command.options.tests):
            return ""
        suffix = next(filter(is_source, (test.partition("::")[0] for test in tests)), ".py").rpartition(".")[2]
        return head_and_tail(failure_of(self.toolbox, tests, f".{suffix}", self.toolbox.command.settings.test_timeout))

    def _think(self, room: int) -> Sequence[Action | Malformed]:
        messages = self.conversation.messages()
        reply = self.model.complete(Request(messages, min(room, self.model.max_tokens), openings=OPENINGS))
        reply = replace(reply, text=without_reasoning(reply.text))
        self.toolbox.writer.journal.add_round(self.conversation.run, self.model.name, messages, reply)
        self.conversation.add_reply(reply)
        if reply.finish != "stop":
            return [Malformed("The reply was cut off. Send a shorter one.")]
        return parse(reply.text)

    def _act(self, performer: Performer, actions: Sequence[Action | Malformed]) -> Iterator[Observation]:
        """Carry out the actions in order. Neighbouring reads run together, and neighbouring edits are one change."""
        wanted = [action for action in actions if not (isinstance(action, Action) and action.name == "done")]
        for kind, group in groupby(wanted, key=_kind_of):
            if kind == "edits":
                yield performer.edit([action for action in group if isinstance(action, Action)])
                continue
            with ThreadPoolExecutor() as pool:
                map_over = pool.map if kind == "reads" else map
                yield from map_over(performer.perform, group)


def _kind_of(action: Action | Malformed) -> Literal["reads", "edits", "others"]:
    if isinstance(action, Malformed):
        return "others"
    return "reads" if action.only_reads else "edits" if action.writes else "others"
