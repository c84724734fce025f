"""What a reply may lose or add. Only `--allow` or a person permits that; the instruction picks whom to ask."""

import re
from collections.abc import Iterable
from typing import get_args

from indexer.languages.permits import AllowKind, Permits

_NO_ORDER = re.compile(r"(?m)^> .*|\b(?:keep|preserve|not|never|don.t)\b[^,.;]*?(?=[,.;]|\b(?:and|but)\b|$)")
_SPEAKS_OF: dict[AllowKind, str] = {
    "decorators": r"decorator|static|class ?method|instance method",
    "docstring": r"doc ?string|doc comment|jsdoc|\bdocs\b|documentation",
    "modifiers": r"static|instance method|[gs]etter|export",
    "suppressions": r"noqa|[:-] ?(ignore|expect|disable)|nolint|nosec|no cover|suppress|silence",
}


def quoted(text: str) -> str:
    """Mark someone else's words within an instruction."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def allowed_by(allow: Iterable[str]) -> Permits:
    """Read the values of --allow: whole kinds, and single names such as `@cache`."""
    kinds = frozenset(kind for kind in get_args(AllowKind) if kind in allow)
    names = (word[1:].rpartition(".")[2].lower() for word in allow if word.startswith("@"))
    return Permits(kinds, frozenset(names))


def open_to_question(allow: Iterable[str], instruction: str) -> Permits:
    """Widen --allow by all that the instruction mentions. Such a loss goes to the user, not back to the model."""
    allowed, text = allowed_by(allow), _NO_ORDER.sub("", instruction.lower())
    kinds = (kind for kind, pattern in _SPEAKS_OF.items() if re.search(pattern, text))
    return Permits(allowed.kinds.union(kinds), allowed.names.union(re.findall(r"\w+", text)))
