"""Delete definitions to which a language server finds no reference."""

import re
from collections.abc import Iterator, Sequence

from caveman_refactor.tasks.leftovers import Leftover, Why
from caveman_refactor.tasks.rewrite import Rewrite, refuse_if_used
from caveman_refactor.tasks.servers.client import Position, Server
from caveman_refactor.tasks.servers.loading import Loader
from caveman_refactor.tasks.servers.uses import Uses
from indexer.errors import Refused, SourceError
from indexer.index.testing import is_a_test
from indexer.languages.loading import LoadWatch
from indexer.source import Source
from indexer.source.target import Target
from verifiers.report import first_few

_CALLED_BY_THE_LANGUAGE = ("main", "init", "constructor", "TestMain", "toString", "toJSON", "valueOf", "then", "Error")


def deleted(server: Server, targets: Sequence[Target]) -> Rewrite:
    spans = {target: lines_of(server, target) for target in targets}
    going = {(target.path, line) for target, found in spans.items() for lines in found for line in lines}
    searches = [Uses(server, target) for target in targets if not target.short_name.startswith('"')]
    links, questions, leftovers = dict[Position, Uses](), list[str](), list[Leftover]()
    for uses in searches:
        staying = [at for at in uses.references if (at.path, at.line) not in going and server.is_own(at.path)]
        own_links = [at for at in staying if at in uses.occurrences and uses.occurrences[at].role == "link"]
        users = [at for at in staying if all((at.path, at.line) != (link.path, link.line) for link in own_links)]
        refuse_if_used(uses.target.name, [*map(str, users)])
        links |= dict.fromkeys(own_links, uses)
        unknown = [at for at in uses.unknown if (at.path, at.line) not in going]
        questions += _doubts(uses, unknown)
        leftovers += [uses.leftover_at(at, Why.UNRESOLVED) for at in unknown]
    loads = LoadWatch(Loader(server), [] if targets[0].path.endswith(".go") else server.opened)
    cuts = {Position(target.path, lines.start, 0): lines for target, found in spans.items() for lines in found}
    for at in sorted([*cuts, *links], reverse=True):  # from the end, so that no other place moves
        source = server.source(at.path)
        if at in cuts:
            server.put(source.without_lines(cuts[at][0], cuts[at][-1]))
        else:
            server.put(server.language(at.path).without_link(source, links[at].name, links[at].occurrences[at]))
    for before, _ in server.changed:
        remove_orphans(server, before)
    questions += loads.lost_effects()
    texts = {before.path: text for before, text in server.changed}
    return Rewrite(
        server.changed, (), [*leftovers, *(one for uses in searches for one in uses.leftovers(texts))], (), questions
    )


def lines_of(server: Server, target: Target) -> list[range]:
    """List the lines of a definition and of its overloads. Refuse one that shares a line with another."""
    symbols = server.session.codebase.symbols(server.source(target.path))
    own = [range(symbol.first_line, symbol.last_line + 1) for symbol in symbols if symbol.name == target.name]
    for other in symbols:
        is_apart = not (f"{other.name}.".startswith(f"{target.name}."))
        if is_apart and any(other.first_line in lines or other.last_line in lines for lines in own):
            raise Refused(f"{target.name} shares a line with {other.name}. Part them first.")
    return own


def remove_orphans(server: Server, before: Source) -> None:
    """Remove the imports of a file that were used before, and no longer are."""
    language, source = server.language(before.path), server.source(before.path)
    try:
        for name in sorted(language.names_in_code(before) - language.names_in_code(source)):
            source = language.without_import(source, name)
    except SourceError:
        raise Refused(f"{before.path} would no longer parse without those lines.") from None
    server.put(source)


def _doubts(uses: Uses, unknown: Sequence[Position]) -> Iterator[str]:
    target, what = uses.target, f"deletes {uses.target.name}"
    if unknown:
        yield f"{what}, which may be used at {first_few([*map(str, unknown)])}"
    if claims := uses.claims_from_outside():
        yield f"{what}, which {first_few(claims)} may call"
    if target.short_name in _CALLED_BY_THE_LANGUAGE:
        yield f"{what}, which the language itself may call"
    if re.search(r"(?m)^\s*(@\w|export default|//export |//go:linkname)", target.text):
        yield f"{what}, which may be registered, or used under another name"
    if target.kind == "assignment" and not is_a_test(target):
        text = uses.server.source(target.path).between(1, target.lines[-1])
        if target.owner:
            yield f"{what}, a field that may be stored or sent"
        elif re.search(r"\bconst \((?:(?!\n\)).)*\biota\b(?:(?!\n\)).)*\Z", text, re.DOTALL):
            yield f"{what}, which changes the values that iota gives to the constants after it"
        elif re.search(r"=[^=>][^(]*?[\w>]\(", target.text):
            yield f"{what}, and with it a call that may have effects"
