"""Take out the imports that an edit leaves unused. A linter would refuse them, and the model cannot reach them."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from caveman_refactor.edit.format import addition_between
from caveman_refactor.project import Project
from indexer.draft import Addition
from indexer.splice.parts import Splice


def without_orphans(project: Project, spliced: Splice) -> Splice:
    path = spliced.after.path
    if spliced.new.kind == "file" or path.endswith("__init__.py"):
        return spliced
    codebase, after, removals = project.codebase, spliced.after, list[Addition]()
    for name in sorted(_names(spliced.old.text) - _names(spliced.new.text)):
        if len(re.findall(rf"(?<![\w.]){name}\b(?! import)(?![\w/-]*['\"];?$)", after.text, re.MULTILINE)) != 1:
            continue
        smaller = codebase.language(path).without_import(after, name)
        if smaller.text != after.text and not _is_wanted(project, path, name):
            removal = addition_between(after, smaller)
            if removal.old.count("noqa") == removal.new.count("noqa") and name not in _exported(smaller.text):
                after, removals = smaller, [*removals, removal]
    if not removals:
        return spliced
    old = spliced.new
    new = next(t for t in codebase.targets(after) if (t.name, t.occurrence) == (old.name, old.occurrence))
    return replace(spliced, after=after, new=new, tidying=(*spliced.tidying, *removals))


def _names(code: str) -> set[str]:
    return set(re.findall(r"(?<![\w.])[^\W\d]\w*", code))


def _exported(text: str) -> set[str]:
    """Any quoted word may be in `__all__`, or be an annotation."""
    return set(re.findall(r"""["'](\w+)["'](?!;?$)""", text, re.MULTILINE))


def _is_wanted(project: Project, path: str, name: str) -> bool:
    """In Python, another file may import it from this one, or patch it here."""
    if not path.endswith(".py"):
        return False
    module = re.escape(PurePosixPath(path).stem)
    use = re.compile(rf"\b{module}(\.|, ['\"]| import (\([^)]*|.*)\b){name}\b|\b{module} import \*")
    project.index.refresh()
    users = (user for user in project.index.mentioning(name) if user != path)
    return any(use.search(project.codebase.read(user).text) for user in users)
