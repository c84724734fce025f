"""The agent at a terminal: its steps as they happen, and the prompt."""

import signal
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass

from caveman_refactor.agent import commands
from caveman_refactor.agent.loop import Agent, Ending
from caveman_refactor.agent.performer import Observation, Performer
from caveman_refactor.cli.call import Call
from caveman_refactor.cli.report import show_result, show_undone
from caveman_refactor.errors import EXPECTED, UsageError, explain
from caveman_refactor.prompt.brief import size
from caveman_refactor.result import EXIT_CONFLICT, EXIT_INTERRUPTED, SCHEMA, Result
from caveman_refactor.tasks.undo import undo
from verifiers.report import counted

_HELP = """Type a task, or:
  /run [COMMAND]  go on with the task; or run a command, and let the model see its output
  /undo           take back the last task's edits
  /context        show what the next request would send
  /tokens         show what has been spent
  /clear          forget the conversation
  /stop           leave; `caveman agent --resume` goes on from here"""
_LINES_SHOWN = 3


@dataclass(frozen=True)
class Chat:
    call: Call
    agent: Agent

    def run(self, task: str | None) -> int:
        if task:
            self.agent.begin(task)
        if task or (self.agent.conversation.task and not sys.stdin.isatty()):
            return self._work()
        self._prompt()
        return 0

    def _prompt(self) -> None:
        terminal = self.call.terminal
        with suppress(ImportError):
            import readline  # noqa: F401 (it gives input() its history and editing)
        for number in (signal.SIGTERM, signal.SIGHUP):  # only Ctrl+C stops just the step
            signal.signal(number, lambda *_: sys.exit(EXIT_INTERRUPTED))
        terminal.line((_HELP, "dim"))
        while True:
            try:
                terminal.line()
                if (line := input("> ").strip()) == "/stop":
                    return
                self._handle(line)
            except EOFError:
                return
            except KeyboardInterrupt:
                terminal.line("\nStopped. /run goes on, and /stop leaves.")
            except EXPECTED as error:
                terminal.error(explain(error))

    def _handle(self, line: str) -> None:
        terminal, state, toolbox = self.call.terminal, self.agent.conversation, self.agent.toolbox
        match line.split(maxsplit=1):
            case ["/run", command]:
                output = Performer(toolbox, state).clipped(commands.run(toolbox, command, permits=lambda _: True))
                state.observe(f"the user ran: {command}", output)
                terminal.line(output.rstrip())
            case ["/run" | "/undo"] if not state.task:
                raise UsageError("There is no task yet.")
            case ["/run"]:
                state.observe("the user", "Go on.")
                self._work()
            case ["/undo"]:
                undone = undo(toolbox.command, toolbox.writer, state.batch)
                state.observe("the user took back the edits to", ", ".join(undone.targets))
                show_undone(terminal, undone)
            case ["/context"]:
                for message in state.messages():
                    terminal.line((f"[{message.role}]\n", "dim"), message.content)
            case ["/tokens"]:
                spent = f"{state.usage.prompt_tokens:,} sent, {state.usage.completion_tokens:,} received"
                terminal.line(f"{spent}; the next request has about {size(state.messages()):,}.")
            case ["/clear"]:
                state.clear()
            case [word, *_] if word.startswith("/") and word[1:].isalpha():
                terminal.line(_HELP)
            case [_, *_]:
                self.agent.begin(line)
                self._work()

    def _work(self) -> int:
        edits = list[Result]()
        for step in self.agent.work():
            if isinstance(step, Ending):
                self._conclude(step, edits)
            else:
                if step.edit:
                    edits.append(step.edit)
                self._show(step)
        latest = {edit.target: edit.status for edit in edits}
        is_done = isinstance(step, Ending) and step.status == "done"
        return EXIT_CONFLICT if {"held", "conflict"} & {*latest.values()} else int(not is_done)

    def _show(self, step: Observation) -> None:
        terminal, stream = self.call.terminal, sys.stderr if self.call.json else sys.stdout
        terminal.line((step.title, "cyan"), to=stream)
        if step.edit and not self.call.json:
            show_result(terminal, step.edit, with_undo=False)
            return
        lines = step.text.splitlines()
        if len(lines) > _LINES_SHOWN:
            lines[_LINES_SHOWN:] = [f"... and {counted(len(lines) - _LINES_SHOWN, 'more line')}"]
        terminal.line(("\n".join(f"  {line[:200]}" for line in lines), "dim"), to=stream)

    def _conclude(self, ending: Ending, edits: list[Result]) -> None:
        """Show the model's summary as its claim, and beside it what was in fact applied."""
        terminal, state = self.call.terminal, self.agent.conversation
        if self.call.json:
            about = {"schema": SCHEMA, "id": state.batch, **asdict(ending), "usage": asdict(state.usage)}
            terminal.json(about | {"edits": [edit.to_dict() for edit in edits]})
            return
        said = f"The model says: {ending.message or 'done'}" if ending.status == "done" else ending.message
        terminal.line((f"\n{ending.status:<10}", "green" if ending.status == "done" else "yellow"), said)
        applied = sum(edit.status == "applied" for edit in edits)
        changes = (
            f"{counted(applied, 'edit')} applied. To undo: caveman undo {state.batch}" if applied else "None applied."
        )
        terminal.line(f"tokens    {state.usage.prompt_tokens:,} sent, {state.usage.completion_tokens:,} received")
        terminal.line(f"edits     {changes}")
