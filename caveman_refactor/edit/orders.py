"""Read from an instruction the few things that it can order outright. A word that merely occurs orders nothing."""

import re
from collections.abc import Iterable, Iterator

from indexer.permits import Leave, Permits

_NEGATION = re.compile(r"\b(not|never|don't|dont|cannot|can't|avoid|unless)\b")
_COURTESY = re.compile(r"(?:(?:please|also|just|now|then|(?:could|can|would) you|i (?:want|need|would like) you to) )*")
_THE = r"(?:(?:the|its|this|that|these|all|any|both|a|an|unused|old|obsolete|redundant|duplicate) )*"
_SORT = r"(?:decorator|field|method|attribute|member|keyword|modifier|directive)s?"
# Anything else after a thing narrows it: "the docs for timeout", "timeout from the repr".
_END = r"(?=:| (?:with|by|to|because|since|as|here|entirely|from (?:it|this|the (?:function|method|class)))\b|$)"

_REMOVAL = re.compile(
    r"(?:remove|drop|delete|strip|take (?:off|out|away)|get rid of|replace|swap|rename|stop using|no longer use"
    r"|(?:change|turn|switch)(?= (?:the |from )?@)) (?:from )?(.+)"
)
_ONE_THING = (
    re.compile(rf"{_THE}@([\w.:]+)"),
    re.compile(rf"{_THE}{_SORT} (?!from |with |because )([\w.]+)(?:\(\))?{_END}"),
    re.compile(rf"{_THE}([\w.]+)(?:\(\))?(?: {_SORT})?{_END}"),
)
_ALL_OF_A_KIND: dict[Leave, re.Pattern[str]] = {
    "decorators": re.compile(rf"{_THE}decorators?{_END}"),
    "docstring": re.compile(rf"{_THE}(?:doc ?strings?|doc comments?|jsdoc|documentation|docs){_END}"),
}
_IN_PLACE_OF = re.compile(r"\b(?:instead of|in place of|without) (?:the )?@([\w.]+)")
_SUPPRESSION = re.compile(
    rf"(?:add|put|insert|use|mark it with|mark with) {_THE}(?:#|//)? ?(?:type: ?ignore|noqa|nolint|nosec"
    r"|pragma:? no cover|pylint: ?disable|pyright: ?ignore|@?ts-(?:ignore|expect)|eslint-disable)"
    rf"|(?:silence|suppress) {_THE}(?:\S+ )?(?:mypy|pyright|ruff|flake8|pylint|eslint|tsc|linter|lint|type)\b(?!.* by )"
)
_NEW_FORM = re.compile(r"(?:make|turn|convert|change|mark) \S+(?: method| function)? (?:into |to |as )?(?:an? )?@?(.+)")
# What each form that can be asked for takes away, or adds.
_FORMS = {
    "static": "static classmethod",
    "static method": "static classmethod",
    "staticmethod": "classmethod",
    "non-static": "static staticmethod",
    "instance method": "static staticmethod classmethod",
    "class method": "staticmethod",
    "classmethod": "staticmethod",
    "getter": "get",
    "setter": "set",
    "exported": "export",
}
_EXPORT = re.compile(r"(?:un)?export (?:it|this|(?:the|this) function|\w+)")


def quoted(text: str) -> str:
    """Someone else's words within an instruction. They order nothing."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def permits_for(instruction: str, allowed: Iterable[Leave]) -> Permits:
    kinds, names = set(allowed), set[str]()
    for clauses in _sentences(instruction):
        for thing in _things_to_remove(clauses):
            if whole_kinds := [kind for kind, pattern in _ALL_OF_A_KIND.items() if pattern.match(thing)]:
                kinds.update(whole_kinds)
            elif name := _name_of(thing):
                names.add(name)
        for clause in clauses:
            names.update(name.rpartition(".")[2] for name in _IN_PLACE_OF.findall(clause))
            if _SUPPRESSION.match(clause):
                kinds.add("suppressions")
            if form := _NEW_FORM.fullmatch(clause):
                names.update(_FORMS.get(form[1], "").split())
            if _EXPORT.fullmatch(clause):
                names.add("export")
    return Permits(frozenset(kinds), frozenset(names))


def _things_to_remove(clauses: Iterable[str]) -> Iterator[str]:
    """In "remove @cache and @log", the second clause has only the thing."""
    is_removing = False
    for clause in clauses:
        if removal := _REMOVAL.fullmatch(clause):
            is_removing, clause = True, removal[1]
        elif not any(pattern.fullmatch(clause) for pattern in _ONE_THING):
            is_removing = False
        if is_removing:
            yield clause


def _name_of(thing: str) -> str:
    match = next(filter(None, (pattern.match(thing) for pattern in _ONE_THING)), None)
    return match[1].rstrip(":").rpartition(".")[2] if match else ""


def _sentences(instruction: str) -> Iterator[list[str]]:
    """The clauses of each, up to the first that holds a negation."""
    instruction = re.sub(r"(?m)^> .*", "", instruction)
    text = re.sub(r"""[`"]|(?<!\w)'|'(?!\w)""", "", instruction.lower().replace("\u2019", "'"))
    for sentence in re.split(r"[.;!?](?:\s|$)|\n|\bbut\b", text):
        clauses = []
        for clause in re.split(r",|\band\b|\bor\b", sentence):
            if _NEGATION.search(clause.partition(": ")[0]):
                break
            clauses.append(_COURTESY.sub("", " ".join(clause.split()), count=1))
        yield list(filter(None, clauses))
