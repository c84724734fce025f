"""A refactor as a task: one proposal, which no model writes."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from caveman_refactor.edit.outcomes import Failed, Outcome
from caveman_refactor.edit.session import Session
from caveman_refactor.edit.task import Account, GaveUp
from caveman_refactor.job import Job, Proposal
from caveman_refactor.tasks.given import Given
from caveman_refactor.tasks.leftovers import listed
from caveman_refactor.tasks.refactor.request import Delete, Move, Refactor, Rename
from caveman_refactor.tasks.rewrite import Rewrite
from caveman_refactor.tasks.targets import module_name
from indexer.codebase import family_of
from indexer.errors import Refused
from indexer.index.testing import is_test, tests_in
from indexer.source import Source, indent_of
from indexer.source.target import Target
from indexer.splice.parts import Part

_NO_DOCSTRING = re.compile(r"Missing docstring in public (module|package)|missing-module-docstring")


class Refactoring(Given):
    def __init__(
        self, session: Session, job: Job, refactor: Refactor, check_path: Callable[[str], object] = str
    ) -> None:
        """`check_path` may refuse any of the files that would change."""
        rejection = f"The {type(refactor).__name__.lower()} did not pass, and nothing was written."
        super().__init__(job, Proposal(()), if_rejected=rejection)
        self._session, self._refactor, self._check_path = session, refactor, check_path
        self._wants_docstrings = False  # the linter has asked for them

    def propose(self) -> Proposal:
        try:
            proposal, account = proposal_for(self._session, self._refactor)
        except Refused as refusal:
            raise GaveUp(str(refusal)) from None
        for part in proposal.parts:
            self._check_path(part.target.path)
        self._account = account
        if self._wants_docstrings:
            return replace(proposal, parts=[*map(_with_a_docstring_if_new, proposal.parts)])
        return proposal

    def tries_again(self, outcome: Outcome) -> bool:
        if isinstance(outcome, Failed) and not self._wants_docstrings and _NO_DOCSTRING.search(outcome.reason):
            self._wants_docstrings = True
            return True
        return super().tries_again(outcome)


def _with_a_docstring_if_new(part: Part) -> Part:
    """Give a new module the words of its name as a docstring, below any licence."""
    if not (part.target.is_new and part.target.path.endswith(".py")):
        return part
    source = Source(part.target.path, part.blocks[0], "utf-8")
    line = next((number for number, text in enumerate(source.lines) if text.strip()[:1] not in "#"), 0) + 1
    title = module_name(source.path).strip("_").replace("_", " ").capitalize()
    docstring = f'"""{title}."""' + source.newline * (2 if source.text else 1)
    return replace(part, blocks=[source.with_lines(line, line - 1, docstring).text])


def proposal_for(session: Session, refactor: Refactor) -> tuple[Proposal, Account]:
    """Work a refactor out. Raises Refused, or SourceError if it cannot be asked for."""
    session.command.index.refresh()  # an earlier edit of this command may have brought new uses
    source = session.destination.read(refactor.targets[0].path)
    if isinstance(refactor, Rename) and refactor.name == refactor.target.short_name:
        return Proposal([Part.whole_file(source, source.text)]), Account()
    tests = [] if isinstance(refactor, Rename) else _tests_among(session, refactor.targets)
    if isinstance(refactor, Move):
        _refuse_what_cannot_move(refactor, tests)
    with session.command.stopwatch.stage("refactor"):
        rewrite = _in_python(session, refactor) if family_of(source.path) == ".py" else _by_a_server(session, refactor)
    files = sorted(rewrite.files, key=lambda pair: pair[0].path != source.path)
    proposal = Proposal(
        [Part.whole_file(before, text) for before, text in files],
        session.options.allow,
        seen={before.path: before for before, _ in files},
        renames=rewrite.renames,
        gone_tests=[] if isinstance(refactor, Rename) else list(_ids_within(refactor.targets, tests)),
        is_mechanical=True,
        questions=rewrite.questions,
    )
    return proposal, Account(unresolved=listed(rewrite.leftovers), notes=rewrite.notes)


def _refuse_what_cannot_move(move: Move, tests: Sequence[Target]) -> None:
    for target in move.targets:
        if indent_of(target.text):
            holder = target.owner or "another statement"
            raise Refused(f"{target.short_name} lies within {holder}. Only what is at the top of a file can move.")
    if tests and not is_test(move.destination):
        raise Refused(f"No test runner would find {tests[0].short_name} in {move.destination}.")


def _tests_among(session: Session, targets: Sequence[Target]) -> list[Target]:
    paths = filter(is_test, dict.fromkeys(target.path for target in targets))
    tests = (test for path in paths for test in tests_in(session.codebase, session.destination.read(path)))
    return [test for test in tests if any(target.holds(test) for target in targets)]


def _ids_within(targets: Sequence[Target], tests: Sequence[Target]) -> Iterator[str]:
    """Yield a pattern for each test and doctest that leaves its file along with the targets."""
    for test in tests:
        name = test.short_name.strip('"')
        yield from (f"{test.path}::{group}{name}" for group in ("", "*::", "* > "))
    for target in targets:
        if ">>>" in target.text:
            yield from (f"{target.path}::*.{target.name}", f"{target.path}::*.{target.name}.*")


def _in_python(session: Session, refactor: Refactor) -> Rewrite:
    from caveman_refactor.tasks.python import delete, move, rename
    from caveman_refactor.tasks.python.uses import Uses

    destination = session.destination
    unwritten = [destination.read(path) for path in destination.unwritten]
    searches = [Uses(session.command, destination.read(t.path), t, unwritten) for t in refactor.targets]
    match refactor:
        case Rename(_, name, with_callers):
            return rename.renamed(searches[0], name, with_callers)
        case Move(_, path):
            return move.moved(searches, path)
        case Delete():
            return delete.deleted(searches)


def _by_a_server(session: Session, refactor: Refactor) -> Rewrite:
    from caveman_refactor.tasks.servers import delete, move_go, move_typescript, rename
    from caveman_refactor.tasks.servers.programs import open_server

    with open_server(session, refactor.targets[0].path) as server:
        match refactor:
            case Rename(target, name, with_callers):
                return rename.renamed(server, target, name, with_callers)
            case Move(targets, path) if family_of(path) == ".go":
                return move_go.moved(server, targets, path)
            case Move(targets, path):
                return move_typescript.moved(server, targets, path)
            case Delete(targets):
                return delete.deleted(server, targets)
