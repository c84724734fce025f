"""The plain text in which a model says what to do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

SYSTEM = """You change a project. Reply with actions, then wait for the results.
ACTION: list_dir
PATH: folder
ACTION: outline
PATH: file or folder
ACTION: read_file
PATH: file
SYMBOL: name (or LINES: 10-40)
ACTION: edit_function
TARGET: file::name (or file::Class.method)
then the whole new function in a ``` block
ACTION: write_file
PATH: file
then one block for a new file, or two: exact old text, new text
ACTION: rename (or move, or delete; its users follow)
TARGET: file::name
TO: new name, or file
ACTION: run_command
COMMAND: pytest (no shell)
ACTION: done
SUMMARY: one line
Read before you edit. Edits in a row are tested and applied as one."""

_NEEDS = {
    **dict.fromkeys(("list_dir", "outline", "read_file", "write_file"), "PATH"),
    **dict.fromkeys(("edit_function", "rename", "move", "delete"), "TARGET"),
    "run_command": "COMMAND",
    "done": "SUMMARY",
}
OPENINGS = tuple(f"ACTION: {name}\n{key}: " for name, key in _NEEDS.items())
MOST_ACTIONS = 5  # as many as there are results kept in full
_FIELD = re.compile(
    r"[\s*#>-]*(ACTION|PATH|SYMBOL|LINES|TARGET|TO|COMMAND|SUMMARY)\**\s*:\**\s*(.*?)\s*", re.IGNORECASE
)
_UNCLOSED = "an unclosed block"
_FENCE = re.compile(r"(`{3,})([^`]*)")


@dataclass(frozen=True)
class Malformed:
    correction: str

    def __str__(self) -> str:
        return "a malformed reply"


@dataclass(frozen=True)
class Action:
    name: str
    fields: tuple[tuple[str, str], ...] = ()
    blocks: tuple[str, ...] = ()

    def get(self, key: str) -> str:
        return dict(self.fields).get(key, "")

    @property
    def only_reads(self) -> bool:
        return self.name in ("list_dir", "outline", "read_file")

    @property
    def writes(self) -> bool:
        return self.name in ("edit_function", "write_file")

    @property
    def is_a_refactor(self) -> bool:
        return self.name in ("rename", "move", "delete")

    def __str__(self) -> str:
        return " ".join([self.name, *(value for _, value in self.fields)])


def parse(reply: str) -> list[Action | Malformed]:
    """Read a reply as one or more actions. They end at a malformed one, as the rest may depend on it."""
    actions: list[Action] = []
    for key, value in _parts(re.sub(r"\r\n?", "\n", reply)):
        if key == "ACTION":
            actions.append(Action(value.lower()))
        elif actions:
            last = actions.pop()
            fields, blocks = (((key, value),), ()) if key else ((), (value,))
            actions.append(Action(last.name, last.fields + fields, last.blocks + blocks))
    steps, step_start = 0, 0  # edits in a row are one step, and are made together or not at all
    for number, action in enumerate(actions):
        is_one_more_edit = bool(number) and actions[number - 1].writes and (action.writes or action.name not in _NEEDS)
        if not is_one_more_edit:
            steps, step_start = steps + (action.name != "done"), number
        if fault := _fault(action) or (steps > MOST_ACTIONS and f"Only {MOST_ACTIONS} actions a reply are done."):
            unmade = " None of the edits just before it was made." if is_one_more_edit else ""
            return [*actions[:step_start], Malformed(fault + unmade)]
    return [*actions] or [Malformed(f"Start with a line `ACTION: name`, one of: {', '.join(_NEEDS)}.")]


def _parts(reply: str) -> Iterator[tuple[str, str]]:
    """Yield each field, and with an empty key each fenced block. A block that holds the actions is opened."""
    lines = iter(reply.split("\n"))
    for line in lines:
        if field := _FIELD.fullmatch(line):
            value = field[2] if field[1].upper() == "COMMAND" else field[2].strip("*\"'")
            yield field[1].upper(), value.strip("`")
        elif fence := _FENCE.fullmatch(line.strip()):
            inside, depth = [], 1
            for inner in lines:
                if (other := _FENCE.fullmatch(inner.rstrip())) and len(other[1]) >= len(fence[1]):
                    depth += 1 if other[2] else -1  # one with a language opens a block of its own
                if not depth:
                    break
                inside.append(f"{inner}\n")
            text = "".join(inside)
            yield from _parts(text) if text.startswith("ACTION:") else [(_UNCLOSED, "") if depth else ("", text)]


def _fault(action: Action) -> str:
    if action.name not in _NEEDS:
        return f"There is no action `{action.name[:40]}`. Use one of: {', '.join(_NEEDS)}."
    if action.name not in ("done", "list_dir", "outline") and not action.get(_NEEDS[action.name]):
        return f"{action.name} needs a line `{_NEEDS[action.name]}: ...`."
    if action.name in ("rename", "move") and not action.get("TO"):
        return f"{action.name} needs a line `TO: ...`."
    if action.name in ("edit_function", "write_file") and (not action.blocks or _UNCLOSED in dict(action.fields)):
        return f"{action.name} needs its code in a closed ``` block. Around text that holds ```, use ````."
    return "write_file takes one block, or two." if action.name == "write_file" and action.blocks[2:] else ""
