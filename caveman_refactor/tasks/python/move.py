"""Move Python definitions to another module."""

import re
from collections.abc import Collection, Iterator, Sequence
from keyword import iskeyword
from pathlib import PurePosixPath

from caveman_refactor.tasks.leftovers import Leftover, Why, lines_matching
from caveman_refactor.tasks.python.entry_points import entry_points_following
from caveman_refactor.tasks.python.uses import Uses
from caveman_refactor.tasks.rewrite import Rewrite
from caveman_refactor.tasks.targets import module_name
from indexer.errors import Refused
from indexer.index.testing import is_test
from indexer.languages.loading import LoadWatch
from indexer.languages.python.refactor.importing import parts_of
from indexer.languages.python.refactor.move import move
from indexer.languages.python.refactor.plan import Plan
from indexer.languages.python.refactor.route import Route
from indexer.source import Source
from verifiers.candidate import NewName


def moved(searches: Sequence[Uses], destination: str) -> Rewrite:
    first = searches[0]
    _refuse_unfit(first, destination)
    plan = _plan(searches, destination)
    route, files = plan.route, plan.route.files
    loads, questions = LoadWatch(files, plan.users), [*plan.doubts(), *first.doubts_about_lookups("moves")]
    patches_left = move(plan, loads)
    gone = [uses for uses in searches if uses.function.name in plan.leaving]
    for uses in gone:
        for stub in uses.homes[1:]:
            raise Refused(f"{stub} declares {uses.function.name}, and a stub cannot follow. Take it out there first.")
    rewritten = [*files.changed, *_new_packages(first, route.old, destination)]
    old, new = route.dotted(route.old), route.dotted(destination)
    for uses, name in zip(searches, plan.names, strict=True):
        rewritten = entry_points_following(uses, rewritten, (old, name), (new, name))
    texts = {before.path: text for before, text in rewritten}
    leftovers = [left for uses in gone for left in _leftovers(uses, texts)]
    for patch in patches_left:
        source, line = patch.scope.source, patch.node.lineno
        leftovers.append(Leftover.at(source.path, line, Why.OLD_PATCH, source.lines[line - 1]))
    renames = [NewName(route.old, destination), NewName(old, new)]
    return Rewrite(rewritten, renames, leftovers, list(plan.notes()), [*questions, *loads.lost_effects()])


def _plan(searches: Sequence[Uses], destination: str) -> Plan:
    first, files, index = searches[0], searches[0].files(), searches[0].command.index
    old, names = first.function.path, [uses.function.name for uses in searches]
    known = {path for uses in searches for path in (*uses.modules, *uses.pages_and_stubs)}
    unwritten = {source.path for source in first.unwritten}

    def users_of(wanted: Collection[str]) -> list[str]:
        naming = {path for name in wanted for path in index.mentioning(name)} & index.mentioning(module_name(old))
        return sorted(known.union(path for path in naming | unwritten if path.endswith(".py")))

    stars = (star for module in first.star_importers() for star in module.bindings["*"])
    origins = {origin.source.path for star in stars if (origin := files.resolver.origin(star))}
    route = Route.between(files, old, destination, users_of(names))
    return Plan(route, files.module(old), names, users_of, old in origins, is_test)


def _refuse_unfit(uses: Uses, destination: str) -> None:
    """Refuse a module that could not be imported, or that would hide another."""
    root, file = uses.command.root, PurePosixPath(destination)
    if "fixture" in uses.finder.decorators() and file.name != "conftest.py":
        raise Refused(f"Tests find the fixture {uses.function.name} by where it is. Move it to a conftest.py.")
    if (root / destination).exists():
        return
    module = "".join(parts_of(destination)[-1:])
    if not module.isidentifier() or iskeyword(module):
        raise Refused(f"Python cannot import a module called {file.name}.")
    if (root / file.with_suffix("") / "__init__.py").exists() or (root / f"{file.parent}.py").exists():
        raise Refused(f"{destination} would make a module and a package of one name, and one would hide the other.")


def _new_packages(uses: Uses, old: str, destination: str) -> Iterator[tuple[Source, str]]:
    """Give each new folder an __init__.py, if the old module lies in a package."""
    root = uses.command.root
    if (root / old).with_name("__init__.py").exists():
        for folder in PurePosixPath(destination).parents:
            if not (root / folder).exists() and (path := str(folder / "__init__.py")) != destination:
                yield uses.read(path), ""


def _leftovers(uses: Uses, new_texts: dict[str, str]) -> Iterator[Leftover]:
    """Yield the lines that may still look for the name in its old module."""
    name, stem = re.escape(uses.function.name), re.escape(module_name(uses.function.path))
    texts = {path: new_texts.get(path, text) for path, text in uses.text_search.texts.items()}
    yield from lines_matching(texts, re.compile(rf"\b{stem}\b(\.py)?(\W{{1,3}}| import .*\b){name}\b"))
    lookups = re.compile(rf"""(attr|object)\(.*["']{name}["']""")
    yield from lines_matching({p: t for p, t in texts.items() if p not in new_texts}, lookups, Why.STRING)
    for reference in uses.references:
        if reference.role == "unresolved" and reference.access:
            line = re.compile(re.escape(reference.scope.source.lines[reference.line - 1].strip()))  # it may have moved
            yield from lines_matching({reference.path: texts.get(reference.path, "")}, line, Why.UNRESOLVED)
