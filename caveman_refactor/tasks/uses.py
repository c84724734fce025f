"""Who uses a function."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from caveman_refactor.project import Project
from indexer.lookup import find_target
from indexer.source import Source
from indexer.target import Target

if TYPE_CHECKING:
    from indexer.languages.python.references import Reference


@dataclass(frozen=True)
class Use:
    path: str
    line: int
    function: str | None


def callers_of(project: Project, target: str) -> list[Use]:
    codebase = project.codebase
    source, function = find_target(codebase, target, project.cwd)
    callee = codebase.targets(source)[function]
    return [
        Use(path, line, inside.name if (inside := codebase.enclosing(codebase.read(path), line)) else None)
        for path, line in project.index.callers(callee)
    ]


def references_to(project: Project, source: Source, function: Target) -> "list[Reference]":
    from indexer.languages.python import Python

    python, index = project.codebase.language(source.path), project.index
    assert isinstance(python, Python), "other languages are turned away before this"
    paths = index.mentioning(function.name) | index.mentioning(function.short_name)
    if function.short_name == "__init__":  # a subclass may inherit it, and be built anywhere
        paths |= {symbol.path for symbol in index.symbols()} - index.out_of_reach([source.path])
    return list(python.references(source, function, (path for path in paths if path.endswith(".py"))))


def left_alone(reference: "Reference", why: str = "may or may not mean it") -> str:
    code = reference.scope.source.lines[reference.line - 1].strip()
    return f"{reference.path}:{reference.line} {why}: {code[:100]}"
