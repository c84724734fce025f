"""Read from an instruction the few things that it can order outright. A word that merely occurs orders nothing."""

import re
from collections.abc import Iterable, Iterator

from indexer.permits import Leave, Permits

_NEGATION = re.compile(r"\b(not|never|don't|dont|cannot|can't|avoid|unless|keep|keeping)\b")
_FILLER = r"(?:(?:please|also|just|now|then) )*"
_ARTICLE = r"(?:(?:the|its|this|that|these|all|any|both|a|an|unused|old|obsolete|redundant|duplicate) )*"
_END = r"(?= (?:from|with|by|for|to|on|of|in|as|so|since|because|that|which|here|above|there)\b|$)"
_REMOVE = r"(?:remove|drop|delete|strip|take (?:off|out|away)|get rid of|replace|swap|rename|stop using|no longer use)"
_REMOVAL = re.compile(rf"{_FILLER}{_REMOVE} (.+)")
_SORT = "(?:decorator|field|method|attribute|member|keyword|modifier|directive)"
_THING = re.compile(
    rf"{_ARTICLE}(?:@(?P<decorator>[\w.:]+)|(?:{_SORT} )?(?P<name>[\w.]+)(?:\(.*\))?(?: {_SORT})?{_END})"
)
_KINDS: dict[Leave, re.Pattern[str]] = {
    "decorators": re.compile(rf"{_ARTICLE}decorators?{_END}"),
    "docstring": re.compile(rf"{_ARTICLE}(?:doc ?strings?|doc comments?|jsdoc|documentation|docs){_END}"),
}
_IN_PLACE_OF = re.compile(r"\b(?:instead of|in place of|without) (?:the )?@([\w.]+)")
_SUPPRESSION = re.compile(
    rf"{_FILLER}(?:(?:add|put|insert|use|mark it with|mark with) {_ARTICLE}(?:#|//|@)? ?"
    r"(?:type: ?ignore|noqa|nolint|nosec|pragma|pylint: ?disable|pyright: ?ignore"
    r"|@?ts-(?:ignore|expect)|eslint-disable)"
    rf"|(?:silence|suppress) {_ARTICLE}(?:\S+ )?"
    r"(?:mypy|pyright|ruff|flake8|pylint|eslint|tsc|linter|lint|type (?:error|check)))"
)
_FORM = re.compile(
    rf"{_FILLER}(?:make|turn|convert|change|mark) \S+(?: method| function)? (?:into |to |as )?(?:an? )?(?:non-?)?"
    r"(static|instance method|get|set|export)(?:ter|ed| method)?$"
)
_EXPORT = re.compile(rf"{_FILLER}(?:un)?export (?:it|this|the function|\w+$)")


def permits_for(instruction: str, allowed: Iterable[Leave]) -> Permits:
    kinds, names = set(allowed), set[str]()
    for clauses in _sentences(instruction):
        is_removing = False
        for clause in clauses:
            if removal := _REMOVAL.fullmatch(clause):
                is_removing, clause = True, removal[1]
            # In "remove @cache and @log", the second clause has only the thing.
            is_removing = is_removing and bool(removal or _THING.fullmatch(clause))
            if is_removing:
                named = _THING.match(clause)
                kinds.update(kind for kind, pattern in _KINDS.items() if pattern.match(clause) and not _is_one(named))
                names.update([(named["decorator"] or named["name"]).rpartition(".")[2]] if named else [])
            names.update(name.rpartition(".")[2] for name in _IN_PLACE_OF.findall(clause))
            if _SUPPRESSION.match(clause):
                kinds.add("suppressions")
            if form := _FORM.match(clause):
                names.add(form[1].replace("instance method", "static"))
            if _EXPORT.match(clause):
                names.add("export")
    return Permits(frozenset(kinds), frozenset(names))


def _is_one(named: re.Match[str] | None) -> bool:
    """As in "the decorator cache", which says nothing of the others."""
    return named is not None and bool(re.match(rf"{_ARTICLE}decorator \w", named[0])) and named["name"] != "decorator"


def _sentences(instruction: str) -> Iterator[list[str]]:
    """The clauses of each, up to the first that holds a negation."""
    text = re.sub(r"""[`"]|(?<!\w)'|'(?!\w)""", "", instruction.lower().replace("\u2019", "'"))
    for sentence in re.split(r"[.;!?](?:\s|$)|\n|\bbut\b", text):
        clauses = []
        for clause in re.split(r",|\band\b|\bor\b", sentence):
            if _NEGATION.search(clause):
                break
            clauses.append(" ".join(clause.split()))
        yield list(filter(None, clauses))
