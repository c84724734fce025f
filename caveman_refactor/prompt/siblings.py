"""What a model should know of a method's class: which names are there, and who else writes the same fields."""

import re
from collections.abc import Iterator, Sequence

from caveman_refactor.prompt.context import Context
from indexer.source.secrets import without_secrets
from indexer.source.target import Target

_MOST_NAMES, _MOST_WRITES, _LONGEST_WRITE = 12, 4, 90
_RECEIVER = re.compile(r"^func \((\w+) ", re.MULTILINE)
_WRITING = r"(?:\[.*?\])?(?:(?::[^=]+)? *[-+*|]?=(?!=)|\+\+|--|\.(?:append|extend|add|update|pop|clear|remove|push)\()"


def about_siblings(context: Context) -> Iterator[str]:
    known = {symbol.name for symbol in context.symbols} | {target.name for target in context.targets}
    for path, owner in dict.fromkeys((target.path, target.owner) for target in context.targets if target.owner):
        everything = context.command.codebase.targets(context.sources[path])
        if any(other.name == owner and other.kind == "function" for other in everything):
            continue
        members = [other for other in everything if other.owner == owner]
        own = [target for target in context.targets if (target.path, target.owner) == (path, owner)]
        methods = [member for member in members if member not in own and member.kind == "function"]
        lines = _writes_like(own, methods)
        if names := _nearest_names([member for member in members if member.name not in known], own[0]):
            lines.insert(0, f"{owner} also has: {names}")
        if lines and context.command.settings.context_budget:
            yield without_secrets("\n".join(lines))


def _nearest_names(members: Sequence[Target], target: Target) -> str:
    nearest = sorted(members, key=lambda member: abs(member.first_line - target.first_line))[:_MOST_NAMES]
    names = " ".join(dict.fromkeys(member.short_name for member in members if member in nearest))
    return f"{names} ..." if len(members) > _MOST_NAMES else names


def _writes_like(targets: Sequence[Target], methods: Sequence[Target]) -> list[str]:
    fields = {field for target in targets for field, _ in _writes(target)}
    lines = []
    for method in methods:
        lines += [f"{method.short_name} writes: {line}" for field, line in _writes(method) if field in fields]
    return list(dict.fromkeys(lines))[:_MOST_WRITES]


def _writes(method: Target) -> Iterator[tuple[str, str]]:
    """Yield each field that a method writes, with the line that does so."""
    receiver = named[1] if (named := _RECEIVER.search(method.text)) else "self|this|cls"
    for line in method.text.splitlines():
        if found := re.match(rf"\s*(?:{receiver})\.(#?\w+){_WRITING}", line):
            yield found[1], line.strip()[:_LONGEST_WRITE]
