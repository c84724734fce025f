"""Six tasks for the agent: the tokens that scripted steps send, and with --real how far a real model gets.

The rival takes the same steps, but reads whole files, answers with whole files, and keeps its full history.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmarks.common import table
from benchmarks.errands import Errand, errands
from caveman_refactor.agent.conversation import Conversation
from caveman_refactor.agent.loop import Agent, Ending
from caveman_refactor.agent.toolbox import Toolbox
from caveman_refactor.job import Job
from caveman_refactor.llm import Completion, Model, Request
from caveman_refactor.llm.choose import open_models
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.project.command import Command
from caveman_refactor.prompt.brief import size
from caveman_refactor.result import Usage
from caveman_refactor.store.writer import open_writer


@dataclass
class Script:
    replies: Iterator[str]
    requests: list[Request] = field(default_factory=list)
    name: str = "a script"
    max_tokens: int = 4096
    is_small: bool = False

    def complete(self, request: Request) -> Completion:
        self.requests.append(request)
        reply = next(self.replies)
        return Completion(reply, "stop", Usage(size(request.messages), estimate(reply)))


def attempt(errand: Errand, command: Command, task: Job, model: Model) -> tuple[Usage, str, int, bool]:
    with open_writer(command) as writer:
        agent = Agent(Toolbox(command.with_options(yes=True), writer), model, Conversation(command))
        agent.begin(f"Change {task.target.short_name} to: {errand.instruction}")  # the file is for it to find
        *steps, ending = agent.work()
    assert isinstance(ending, Ending)
    print(task.typed, *(f"  {step.title}: {step.text[:70]!r}" for step in steps), sep="\n", file=sys.stderr)
    outcome = "done" if ending.status == "done" else ending.message
    return (
        agent.conversation.usage,
        outcome,
        sum(step.has_changed for step in steps),
        errand.is_solved(command.root, task),
    )


def scripted(errand: Errand, command: Command, task: Job) -> list[object]:
    function, package = task.target, Path(task.target.path).parent
    new = function.text.replace(*errand.solution, 1)
    edit = f"ACTION: edit_function\nTARGET: {task.typed}\n```\n{new}```"
    replies = [
        f"ACTION: outline\nPATH: {package}",
        f"ACTION: read_file\nPATH: {function.path}\nSYMBOL: {function.name}",
    ]
    replies += [edit, "ACTION: run_command\nCOMMAND: pytest", "ACTION: done\nSUMMARY: done"]
    files = "".join(f"{file.name}\n{file.read_text()}" for file in sorted((command.root / package).glob("*.py")))
    text = command.codebase.read(function.path).text
    script = Script(iter(replies))
    usage, _, _, solved = attempt(errand, command, task, script)
    assert solved, task.typed
    # With no more than five results, the agent's own history is whole, so only these three texts differ.
    messages = list(script.requests[-1].messages)
    whole = {3: files, 5: text, 6: edit.replace(new, text.replace(function.text, new))}
    rival = [replace(message, content=whole.get(number, message.content)) for number, message in enumerate(messages)]
    return [function.name, usage.prompt_tokens, sum(size(rival[: len(r.messages)]) for r in script.requests)]


def each() -> Iterator[tuple[Errand, Command, Job]]:
    for errand in errands():
        with tempfile.TemporaryDirectory() as folder:
            yield errand, *errand.set_up(Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="use your endpoint, or else the embedded model")
    if not parser.parse_args().real:
        rows = [scripted(*setting) for setting in each()]
        rows.append(["all", *(sum(row[column] for row in rows) for column in (1, 2))])
        shown = [[*row, f"{row[2] / row[1]:.1f}"] for row in rows]
        return table(["task", "tokens sent", "with whole files", "times fewer"], shown)
    with tempfile.TemporaryDirectory() as folder, open_models(Command.open(Path(folder), {})) as models:
        runs = [(setting[2].target.name, *attempt(*setting, models[0])) for setting in each()]
    rows = [[name, usage.total, *rest] for name, usage, *rest in runs]
    return table(["task", "tokens", "ending", "edits applied", "solved"], rows)


if __name__ == "__main__":
    main()
