"""The calls of a function, by its language server."""

from collections.abc import Sequence

from caveman_refactor.edit.session import Session
from caveman_refactor.tasks.calls import Call, Calls, Role
from caveman_refactor.tasks.leftovers import Leftover, Why
from caveman_refactor.tasks.servers.client import Position
from caveman_refactor.tasks.servers.programs import open_server
from caveman_refactor.tasks.servers.uses import Uses
from indexer.source.target import Target
from verifiers.report import first_few


def calls_of(session: Session, function: Target) -> Calls:
    with open_server(session, function.path) as server:
        uses = Uses(server, function)
        calls = [_call(uses, at, _role_of(uses, at)) for at in uses.references if server.is_own(at.path)]
        calls += [_call(uses, at, "other") for at in uses.unknown]
        claims, mentions = uses.claims_from_outside(), list(uses.leftovers({}))

    def rest(settled: Sequence[Call]) -> tuple[list[Leftover], list[str]]:
        done = {call.left.place for call in settled}
        notes = [f"{function.name} may also be called by way of {first_few(claims)}."] if claims else []
        return [mention for mention in mentions if mention.place not in done], notes

    return Calls(calls, "", rest)


def _role_of(uses: Uses, at: Position) -> Role:
    role = uses.occurrences[at].role if at in uses.occurrences else "use"
    return "link" if role == "link" or at == uses.position else "override" if role == "declaration" else "call"


def _call(uses: Uses, at: Position, role: Role) -> Call:
    line = uses.server.source(at.path).lines[at.line - 1].strip()
    is_whole = line.count("(") == line.count(")")  # or else its arguments may have changed further down

    def is_still_in(text: str) -> bool:
        return is_whole and line in map(str.strip, text.splitlines())

    return Call(role, uses.leftover_at(at, Why.UNRESOLVED), uses.name, is_still_in)
