"""Put a new statement where it can run: after all that it needs, and before anything that needs it."""

from collections.abc import Collection, Sequence

from indexer.errors import UnusableCode
from indexer.languages.draft import Addition, Draft, Statement, reached
from indexer.source import ending_of

_DEFINITIONS = ("function", "class")
_OPENING = ("preamble", "import", "assignment", "block")


def place_helpers(draft: Draft, helpers: Sequence[Statement]) -> list[Addition]:
    """Insert each helper: a constant with those that open its block, and a definition right above the target."""
    additions, placed = [], set[str]()
    for helper in _in_running_order(helpers):
        is_beside = _goes_beside_target(draft, helper)
        neighbours = draft.neighbours(is_beside)
        wished = _index_of_target(draft, neighbours)
        if helper.role not in _DEFINITIONS and helper.is_member:
            wished = _end_of_fields(neighbours)
        elif helper.role not in _DEFINITIONS and not is_beside:
            wished = min(wished, _end_of_opening(neighbours))
        additions.append(_insert(draft, helper, is_beside, wished, placed))
        placed.add(helper.form)
    return additions


def place_new_target(draft: Draft, statement: Statement, below: str) -> Addition:
    """Insert a new target. `below` is the name of a neighbour that it is best placed under."""
    is_member = bool(draft.target.owner)
    neighbours = draft.neighbours(is_member)
    if named := [index for index, neighbour in enumerate(neighbours) if below in neighbour.names]:
        wished = named[-1] + 1
    elif statement.role in _DEFINITIONS:
        wished = len(neighbours)
    else:
        wished = _end_of_fields(neighbours) if is_member else _end_of_opening(neighbours)
    return _insert(draft, statement, is_member, wished, placed=())


def refuse_early_use(draft: Draft, names: frozenset[str]) -> None:
    """Refuse names that a default, decorator or annotation of the target evaluates before they are defined."""
    if not names or draft.local_names:
        return
    defined, too_late = set[str](), set[str]()
    for is_beside in (False, True):
        neighbours = draft.neighbours(is_beside)
        index = _index_of_target(draft, neighbours)
        defined.update(name for statement in neighbours[:index] for name in statement.names)
        too_late.update(name for statement in neighbours[index:] for name in statement.names)
    if early := sorted(names & (too_late - defined)):
        fault = f"{early[0]} is not defined yet where {draft.target.short_name} stands, so the file would not load."
        raise UnusableCode(f"{fault} Quote it in an annotation, or use it only inside a function.")


def _in_running_order(helpers: Sequence[Statement]) -> list[Statement]:
    """Order the helpers as in the reply, except that each comes after those that it needs in order to load."""
    ordered, pending = list[Statement](), list(helpers)

    def is_ready(helper: Statement) -> bool:
        needs = reached(helper.uses_on_load, helpers).difference(helper.names)
        return not any(needs.intersection(other.names) for other in pending)

    while pending:
        ordered.append(next(filter(is_ready, pending), pending[0]))
        pending.remove(ordered[-1])
    return ordered


def _goes_beside_target(draft: Draft, helper: Statement) -> bool:
    return helper.is_member or bool(helper.owner) or bool(helper.uses & draft.local_names)


def _index_of_target(draft: Draft, neighbours: Sequence[Statement]) -> int:
    """Find the statement that holds the target, or the first of the overloads or accessors that it goes with."""
    last_line = draft.target.lines[-1]
    index = next(number for number, statement in enumerate(neighbours) if statement.lines[-1] >= last_line)
    while index and neighbours[index].names and neighbours[index - 1].names == neighbours[index].names:
        index -= 1
    return index


def _end_of_opening(neighbours: Sequence[Statement]) -> int:
    return next((n for n, statement in enumerate(neighbours) if statement.role not in _OPENING), len(neighbours))


def _end_of_fields(members: Sequence[Statement]) -> int:
    # Their order may be that of the constructor's parameters, so a new one comes last.
    end = max((index + 1 for index, member in enumerate(members) if member.role == "assignment"), default=0)
    is_documented = end < len(members) and members[end].role == "preamble"
    return end + 1 if is_documented else end


def _latest(statement: Statement, neighbours: Sequence[Statement], placed: Collection[str]) -> int:
    """Return the index of the first neighbour that needs it in order to load."""
    is_definition = statement.role in _DEFINITIONS
    # A decorator only may change its owner, as `@app.route` does and `@click.option` does not. What it needs is sure.
    first_reader = _earliest(statement, neighbours, (), latest=0) if is_definition else 0
    for index, neighbour in enumerate(neighbours):
        # What it only changes may be read before that by the helpers that came before it in the reply,
        # and by the definitions that register in the same way.
        is_alike = is_definition and neighbour.role in _DEFINITIONS and statement.alters & neighbour.alters
        may_read_first = neighbour.form in placed or index < first_reader or is_alike
        provides = statement.names if may_read_first else (*statement.names, *statement.alters)
        needed = reached(neighbour.uses_on_load, neighbours).intersection(provides)
        if neighbour.role == "main" or needed.difference(neighbour.names):
            return index
    return len(neighbours)


def _earliest(statement: Statement, neighbours: Sequence[Statement], placed: Collection[str], latest: int) -> int:
    """Return the index after all that defines or fills what it needs, and after helpers that share a name with it."""
    needs = reached(statement.uses_on_load, neighbours)
    variables = {name for neighbour in neighbours if neighbour.role != "import" for name in neighbour.names}
    earliest, defined = 0, set[str]()
    for index, neighbour in enumerate(neighbours):
        defines_one = needs.intersection(neighbour.names) - defined
        changes_one = index < latest and needs & variables & neighbour.alters.union(neighbour.names)
        came_first = neighbour.form in placed and neighbour.uses_on_load & statement.alters
        # Further down, a string is a comment, or documents the statement above it.
        is_attached = neighbour.role == "preamble" and index == earliest
        if is_attached or defines_one or changes_one or came_first:
            earliest = index + 1
        defined.update(neighbour.names)
    return earliest


def _insert(draft: Draft, statement: Statement, is_beside: bool, wished: int, placed: Collection[str]) -> Addition:
    """Insert it as near to `wished` as it can run. `placed` are the forms of the helpers that are in already."""
    neighbours = draft.neighbours(is_beside)
    latest = _latest(statement, neighbours, placed)
    earliest = _earliest(statement, neighbours, placed, latest)
    if earliest > latest:
        needed, user = neighbours[earliest - 1].headline, neighbours[latest].headline
        fault = f"`{statement.headline}` needs `{needed}`, which comes too late for `{user}`."
        raise UnusableCode(f"{fault} Work it out inside the function.")
    index = min(max(wished, earliest), latest)
    line, text = _spaced(draft, statement, is_beside, neighbours, index)
    source = draft.source
    text = text.replace("\n", source.newline)
    if line > len(source.lines) and source.text and not ending_of(source.text):
        text = source.newline + text.removesuffix(source.newline)
    draft.source = source.with_lines(line, line - 1, text)
    if len(draft.neighbours(is_beside)) <= len(neighbours):
        raise UnusableCode(f"There is no line of its own for `{statement.headline}` here. Do without it.")
    return Addition(list(dict.fromkeys([*statement.names, *sorted(filter(None, statement.alters))])), "", text)


def _spaced(
    draft: Draft, statement: Statement, is_beside: bool, neighbours: Sequence[Statement], index: int
) -> tuple[int, str]:
    """Return the line above which it goes, and its text with the blank lines that a person would leave."""
    code, gap = draft.laid_out(statement, is_beside), "\n" * draft.blank_lines(is_beside)
    above = neighbours[index - 1] if index else None
    below = neighbours[index] if index < len(neighbours) else None
    if above and statement.role not in _DEFINITIONS and above.role not in _DEFINITIONS:
        are_alike = all(s.role == "assignment" or _is_short_action(s) for s in (above, statement))
        return above.lines.stop, code if are_alike else "\n" + code
    if not below:
        return (above.lines.stop, gap + code) if above else (len(draft.source.lines) + 1, code)
    both_are_short = statement.role not in _DEFINITIONS and below.role not in _DEFINITIONS
    leading = gap if above and above.lines.stop == below.lines.start else ""
    return below.lines.start, leading + code + ("\n" if both_are_short else gap)


def _is_short_action(statement: Statement) -> bool:
    return statement.role == "action" and "\n" not in statement.text.strip()
