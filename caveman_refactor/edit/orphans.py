"""Take out the imports that an edit leaves unused. A linter would refuse them, and the model cannot reach them."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from caveman_refactor.edit.format import addition_between
from caveman_refactor.project.command import Command
from indexer.languages.draft import Addition
from indexer.source import Source
from indexer.splice.parts import Splice

_COMMENT = re.compile(r"#.*|//.*")


def without_orphans(command: Command, spliced: Splice) -> Splice:
    if spliced.new.kind == "file":
        return spliced
    codebase, after, removals = command.codebase, spliced.after, list[Addition]()
    language = codebase.language(after.path)
    for name in sorted(language.names_in_code(spliced.before) - language.names_in_code(after)):
        smaller = language.without_import(after, name)
        if smaller.text != after.text and not is_wanted_by_others(command, after, name):
            removal = addition_between(after, smaller)
            # A comment there may say why it is imported all the same.
            if _COMMENT.findall(removal.old) == _COMMENT.findall(removal.new):
                after, removals = smaller, [*removals, removal]
    if not removals:
        return spliced
    new = codebase.find_namesake(after, spliced.new)
    assert new, "only imports were taken out"
    return replace(spliced, after=after, new=new, tidying=(*spliced.tidying, *removals))


def is_wanted_by_others(command: Command, source: Source, name: str) -> bool:
    """Tell whether another file may import the name from this one, or patch it here."""
    if not command.codebase.traits(source.path).exports_imports:
        return False
    stem = PurePosixPath(source.path).stem
    if stem == "__init__" or re.search(rf"\b{name} as {name}\b", source.text):  # the ways to say that it is for others
        return True
    command.index.refresh()
    module = re.escape(stem)
    for text in (command.codebase.read(user).text for user in command.index.mentioning(name) - {source.path}):
        spellings = "|".join([module, *re.findall(rf"\b{module} as (\w+)", text)])
        if re.search(rf"\b({spellings})(\.|, ['\"]| import (\([^)]*|.*)\b){name}\b|\b{module} import \*", text):
            return True
    return False
