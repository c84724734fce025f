"""Carry out one action, and put its result in few words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from caveman_refactor.agent import commands
from caveman_refactor.agent.actions import Action, Malformed
from caveman_refactor.agent.conversation import Conversation
from caveman_refactor.agent.editor import Editor, refactor
from caveman_refactor.agent.paths import OUTPUTS
from caveman_refactor.agent.toolbox import MOST_READ_CHARACTERS, Toolbox
from caveman_refactor.errors import EXPECTED, UsageError, explain
from caveman_refactor.result import Result
from caveman_refactor.store.journal import new_id
from verifiers.report import head_and_tail

_MOST_CHARACTERS = 4000
_OUTPUTS_KEPT, _MOST_LEFT = 50, 8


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
            if action.is_a_refactor:
                targets = [
                    typed
                    for key, value in action.fields
                    if key == "TARGET"
                    for typed in re.split(r"[\s,]+(?=\S+::)", value)
                ]
                return self._told(str(action), refactor(self.toolbox, action.name, targets, action.get("TO")))
            output = self._output(action)
            return Observation(str(action), output if action.name == "read_file" else self.clipped(output))
        except EXPECTED as error:
            return Observation(str(action), self._complaint(error))

    def edit(self, actions: Sequence[Action]) -> Observation:
        """Make these edits as one change, which lands whole or not at all."""
        title, editor = "; ".join(map(str, actions)), Editor(self.toolbox, self.conversation.task)
        try:
            for action in actions:
                self._gather(editor, action)
            result = editor.submit()
        except EXPECTED as error:
            complaint = self._complaint(error)
            if len(actions) > 1:
                complaint += "\nNone of these edits was made."
            return Observation(title, complaint)
        return self._told(title, result)

    def _told(self, title: str, result: Result) -> Observation:
        words = [f"{result.status}: {_why_held(result) if result.status == 'held' else result.message}", *result.notes]
        words += [*result.errors, *(f"left: {use}" for use in result.unresolved[:_MOST_LEFT])]
        if result.status == "applied":
            words += [f"{check.name}: {check.detail}" for check in result.checks if check.name in ("cases", "tests")]
            words += filter(None, [result.not_run])
        return Observation(title, self.clipped("\n".join(words)), result)

    def clipped(self, text: str, most: int = _MOST_CHARACTERS) -> str:
        command = self.toolbox.command
        if len(text) <= most:
            return text
        (folder := command.state / "outputs").mkdir(exist_ok=True)
        for old in sorted(folder.iterdir(), key=lambda file: file.stat().st_mtime)[:-_OUTPUTS_KEPT]:
            old.unlink(missing_ok=True)
        name = f"{new_id()}.txt"
        (folder / name).write_text(command.redactor(text[:1_000_000]), "utf-8", "replace")
        rest = f"(All {text.count(chr(10)) + 1} lines are in {OUTPUTS}/{name}; read it with LINES.)"
        return f"{head_and_tail(text, most).rstrip()}\n{rest}"

    def _output(self, action: Action) -> str:
        toolbox, path = self.toolbox, action.get("PATH") or "."
        match action.name:
            case "list_dir":
                return toolbox.list_dir(path)
            case "outline":
                return toolbox.outline(path)
            case "read_file":
                path, _, symbol = path.partition("::")
                symbol = action.get("SYMBOL") or symbol
                if symbol:
                    text = self.clipped(toolbox.read_symbol(path, symbol), MOST_READ_CHARACTERS)
                else:
                    text = toolbox.read_lines(path, action.get("LINES"))
                self.conversation.read.append(toolbox.paths.readable(path))
                return text
        return commands.run(toolbox, action.get("COMMAND"), toolbox.command.observer.permits)

    def _gather(self, editor: Editor, action: Action) -> None:
        path, paths = action.get("PATH"), self.toolbox.paths
        if action.name == "edit_function":
            editor.replace_definition(action.get("TARGET"), "\n".join(action.blocks))
        elif len(action.blocks) == 1:
            editor.create_file(path, *action.blocks)
            self.conversation.read.append(paths.readable(path))
        elif paths.writable(path) in self.conversation.read:
            editor.replace_text(path, *action.blocks)
        else:
            raise UsageError(f"Read {path} before you change it.")

    def _complaint(self, error: Exception) -> str:
        return self.clipped(f"Error: {explain(error)}".replace(f"{self.toolbox.command.root}/", ""))


def _why_held(result: Result) -> str:
    if not result.checks:
        return f"{result.message}\nOnly the user can approve that. Make a smaller edit, or go on to other work."
    if result.proof and result.proof.outcome == "unproven":
        return f"It is unproven: {result.proof.detail}. Send it again, with a test that fails without it."
    if result.unchecked:
        return f"{result.unchecked[0].cause}. Only the user can approve that. Add a test, or go on to other work."
    return f"{result.message.partition(' To apply')[0]} Only the user can approve that. Go on to other work."
