"""What has been said, what of it is sent again, and its place on disk. docs/reference.md describes the format."""

import json
import re
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Literal

from caveman_refactor.agent.actions import MOST_ACTIONS, SYSTEM
from caveman_refactor.errors import UsageError
from caveman_refactor.llm import Completion, Message
from caveman_refactor.project.command import Command
from caveman_refactor.result import Usage
from caveman_refactor.store.journal import new_id

FORMAT = 1
_BLOCK = re.compile(r"^(`{3,}).*?^\1[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    kind: Literal["task", "reply", "result"]
    text: str
    title: str = ""


@dataclass
class Conversation:
    command: Command
    entries: list[Entry] = field(default_factory=list)
    read: list[str] = field(default_factory=list)  # files that the model has seen
    usage: Usage = Usage()
    task: str = ""  # the latest, with its ids in the journal
    run: str = ""
    batch: str = ""

    @classmethod
    def resumed(cls, command: Command) -> "Conversation":
        try:
            saved = json.loads((command.state / "agent.json").read_bytes())
        except FileNotFoundError:
            raise UsageError("There is no conversation to resume in this project.") from None
        except ValueError:
            raise UsageError(".caveman/agent.json is damaged. Start without --resume.") from None
        if saved.pop("format") > FORMAT:
            raise UsageError(".caveman/agent.json is from a newer caveman. Upgrade.")
        entries = [Entry(**entry) for entry in saved.pop("entries")]
        return cls(command, entries, usage=Usage(**saved.pop("usage")), **saved)

    def begin(self, task: str, files: str) -> None:
        self.task, self.run, self.batch = task, new_id(), new_id()
        self._add(Entry("task", f"Task: {task}" if self.entries else f"The project has: {files}\nTask: {task}"))

    def add_reply(self, reply: Completion) -> None:
        self.usage += reply.usage
        self._add(Entry("reply", reply.text.strip() or "(nothing)"))

    def observe(self, title: str, text: str) -> None:
        self._add(Entry("result", text, title))

    def clear(self) -> None:
        self.entries, self.read, self.task = [], [], ""
        self._save()

    def messages(self) -> list[Message]:
        """Build the next request. Before the last few results, each is cut to a line, and replies lose their code."""
        results = [number for number, entry in enumerate(self.entries) if entry.kind == "result"]
        recent = results[-MOST_ACTIONS - 1] if len(results) > MOST_ACTIONS else -1
        parts = [(entry.kind == "reply", _text(entry, number > recent)) for number, entry in enumerate(self.entries)]
        rules = f"\nHouse rules: {conventions}" if (conventions := self.command.settings.conventions) else ""
        return [Message("system", SYSTEM + rules)] + [
            Message("assistant" if is_reply else "user", "\n\n".join(text for _, text in group))
            for is_reply, group in groupby(parts, key=lambda part: part[0])
        ]

    def _add(self, entry: Entry) -> None:
        self.entries.append(self.command.redactor.within(entry))
        self._save()

    def _save(self) -> None:
        saved = {name: value for name, value in vars(self).items() if name != "command"} | {"format": FORMAT}
        draft = self.command.state / f"agent-{new_id()}.tmp"
        draft.write_text(json.dumps(self.command.redactor.within(saved), default=asdict))
        draft.replace(self.command.state / "agent.json")


def _text(entry: Entry, is_recent: bool) -> str:
    if entry.kind == "result":
        first, _, rest = entry.text.strip().partition("\n")
        short = f"{first[:100]} (cut)" if rest else first[:100]
        return f"[{entry.title}]\n{entry.text.rstrip() if is_recent else short}"
    return entry.text if is_recent or entry.kind == "task" else _BLOCK.sub("(code)", entry.text)
