"""The place in a file that one part of a change is about."""

from dataclasses import dataclass
from typing import Literal

from indexer.source import Source, split_lines
from indexer.source.symbols import Kind, Named

TargetKind = Literal["function", "class", "assignment", "file"]

# The kinds of symbol that can be targets.
KINDS: dict[Kind, TargetKind] = {
    "function": "function",
    "method": "function",
    "class": "class",
    "type": "class",
    "constant": "assignment",
    "attribute": "assignment",
}


@dataclass(frozen=True)
class Target(Named):
    """A definition or a file as it was read, in a form that can be found again after lines have moved."""

    path: str
    name: str  # qualified within the file; a file has none
    kind: TargetKind
    occurrence: int  # among the file's symbols of this name: a getter and its setter share one
    first_line: int
    text: str

    @classmethod
    def whole_file(cls, source: Source) -> "Target":
        return cls(source.path, "", "file", 0, 1, source.text)

    @classmethod
    def new(cls, path: str, name: str) -> "Target":
        # It counts as a function until a reply defines it.
        return cls(path, name, "function", 0, 1, "")

    @property
    def is_new(self) -> bool:
        return not self.text

    @property
    def lines(self) -> range:
        return range(self.first_line, self.first_line + len(split_lines(self.text)))

    def holds(self, other: "Target") -> bool:
        """Tell whether the other is written within this one. A method in Go is not, whatever its name."""
        return (
            self.path == other.path
            and not other.is_new
            and other.first_line in self.lines
            and other.lines[-1] in self.lines
        )

    @property
    def title(self) -> str:
        """What a sentence calls it."""
        return self.name or self.path

    @property
    def address(self) -> str:
        return self.path if self.kind == "file" else f"{self.path}::{self.name}"
