"""Carry out one action, and put its result in few words."""

from dataclasses import dataclass

from caveman_refactor.agent import commands
from caveman_refactor.agent.actions import Action, Malformed
from caveman_refactor.agent.conversation import Conversation
from caveman_refactor.agent.paths import OUTPUTS
from caveman_refactor.agent.toolbox import Toolbox
from caveman_refactor.errors import EXPECTED, UsageError, explain
from caveman_refactor.redaction import redact
from caveman_refactor.result import Result
from caveman_refactor.store.journal import new_id
from caveman_refactor.tokens import head_and_tail

_MOST_CHARACTERS = 4000
_OUTPUTS_KEPT = 50


@dataclass(frozen=True)
class Observation:
    title: str
    text: str
    edit: Result | None = None

    @property
    def has_changed(self) -> bool:
        return bool(self.edit and self.edit.status == "applied")


@dataclass(frozen=True)
class Performer:
    toolbox: Toolbox
    conversation: Conversation

    def perform(self, action: Action | Malformed) -> Observation:
        if isinstance(action, Malformed):
            return Observation("error", action.correction)
        try:
            outcome = self._outcome(action)
        except EXPECTED as error:
            outcome = f"Error: {explain(error)}".replace(f"{self.toolbox.project.root}/", "")
        if isinstance(outcome, str):
            return Observation(str(action), self.clipped(outcome))
        held = "The user must approve so large an edit. Make a smaller one, or go on to other work."
        words = [f"{outcome.status}: {held if outcome.status == 'held' else outcome.message}", *outcome.notes]
        words += [f"tests: {c.detail}" for c in outcome.checks if c.name == "tests" and outcome.status == "applied"]
        return Observation(str(action), self.clipped("\n".join(words)), outcome)

    def clipped(self, text: str) -> str:
        project = self.toolbox.project
        if len(text) <= _MOST_CHARACTERS:
            return text
        (folder := project.state / "outputs").mkdir(exist_ok=True)
        for old in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-_OUTPUTS_KEPT]:
            old.unlink(missing_ok=True)
        name = f"{new_id()}.txt"
        (folder / name).write_text(redact(text[:1_000_000], project.settings.secrets), "utf-8", "replace")
        rest = f"(All {text.count(chr(10)) + 1} lines are in {OUTPUTS}/{name}; read it with LINES.)"
        return f"{head_and_tail(text, _MOST_CHARACTERS).rstrip()}\n{rest}"

    def _outcome(self, action: Action) -> str | Result:
        toolbox, path, task = self.toolbox, action.get("PATH") or ".", self.conversation.task
        match action.name, action.blocks:
            case "list_dir", _:
                return toolbox.list_dir(path)
            case "outline", _:
                return toolbox.outline(path)
            case "read_file", _:
                path, _, symbol = path.partition("::")
                symbol = action.get("SYMBOL") or symbol
                text = toolbox.read_symbol(path, symbol) if symbol else toolbox.read_lines(path, action.get("LINES"))
                self.conversation.read.append(toolbox.paths.readable(path))
                return text
            case "edit_function", blocks:
                return toolbox.replace_function(action.get("TARGET"), "\n".join(blocks), task)
            case "write_file", [text]:
                result = toolbox.create_file(path, text, task)
                self.conversation.read.append(toolbox.paths.readable(path))
                return result
            case "write_file", [old, new]:
                if toolbox.paths.writable(path) not in self.conversation.read:
                    raise UsageError(f"Read {path} before you change it.")
                return toolbox.replace_text(path, old, new, task)
        return commands.run(toolbox, action.get("COMMAND"), toolbox.project.observer.permits)
