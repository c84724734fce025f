"""Who calls a function."""

from dataclasses import dataclass

from caveman_refactor.project import Project
from indexer.targets import find_target


@dataclass(frozen=True)
class Use:
    path: str
    line: int
    function: str | None


def callers_of(project: Project, target: str) -> list[Use]:
    codebase = project.codebase
    source, function = find_target(codebase, target, project.cwd)
    callee = next(symbol for symbol, found in codebase.functions(source) if found == function)
    return [
        Use(path, line, inside.name if (inside := codebase.enclosing(codebase.read(path), line)) else None)
        for path, line in project.index.callers(callee)
    ]
