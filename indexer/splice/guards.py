"""What a rewrite may not do in any language, or only by `--allow`. Whatever it loses is refused or named."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from indexer.errors import UnusableCode
from indexer.languages.draft import DefinitionTraits, Statement
from indexer.languages.permits import AllowKind, Permits
from indexer.source import Source, indent_of, split_lines
from indexer.source.lines import hunks
from indexer.source.secrets import REDACTED, gains_redaction

_CODE = r"(?:code|logic|body|function|method|class|implementation|lines|steps|entries|everything else|the rest)s?"
_STAYS = r"(?:unchanged|omitted|elided|snip|truncated|as before|as it was|the same|same as \w+|goes here|go here)"
_OLD = r"(?:existing|original|remaining|previous|rest of)"
_STANDS_FOR_CODE = re.compile(
    rf"^[(\[<]?\s*(?:\.\.\.|…)|^\W*{_STAYS}\W*$|\b{_CODE}(?: \w+){{0,2}} {_STAYS}"
    rf"|^\W*(?:\w+ ){{0,2}}{_OLD} (?:\w+ ){{0,2}}{_CODE}(?: here)?\W*$",
    re.IGNORECASE,
)
_MAY_STAND_FOR_CODE = re.compile(rf"\b(?:{_STAYS}|and so on|rest of|remainder of|existing|original)\b", re.IGNORECASE)
_COMMENT_IN_BRACES = re.compile(r"\{\s*/\*(.*)\*/\s*\}[;,]?$")
_SUPPRESSION = re.compile(
    r"#\s*(?:(?:type|pyright|ty|pyrefly|ruff):\s*ignore(?:\[[^\]\n]*\])?|(?:ruff:\s*|flake8:\s*)?noqa(?::[ \w,]*\d)?"
    r"|mypy:|ruff:\s*disable|pylint:\s*disable(?:-next)?(?:=[ \w,-]*\w)?|nosec\b|pragma:\s*no cover)"
    r"|@(?:\w+\.)?no_type_check|@ts-(?:ignore|nocheck|expect-error)|biome-ignore|(?:istanbul|[cv]8) ignore"
    r"|(?:es|ox)lint-disable(?:(?:-next)?-line)?(?: \w[\w@/-]*(?:, *[\w@/-]+)*)?|//\s*nolint(?::[\w,]+)?|//lint:ignore"
    r"|node:coverage|\bnosemgrep\b|\bNOSONAR\b|\b(?:lgtm|codeql) ?\[",
    re.IGNORECASE,
)
_RULES_START = re.compile(r"(?<=noqa):|(?<=nolint):|[\[=]|(?<=-disable) |(?<=-line) ", re.IGNORECASE)


def refuse_unwritable(before: Source, after: Source) -> None:
    if gains_redaction(before.text, after.text):
        raise UnusableCode(f"The code holds {REDACTED}, which stands for a secret. Leave that line as it is.")
    try:
        after.text.encode(after.encoding)
    except UnicodeEncodeError as error:
        raise UnusableCode(f"The file is in {after.encoding}, which has no {after.text[error.start]!a}.") from error


def refuse_elision(old: str, new: str, comment_marks: tuple[str, ...]) -> None:
    """Refuse a comment such as "rest unchanged" if code is missing where it stands."""
    old_lines, new_lines = ([line.strip() for line in split_lines(text) if line.strip()] for text in (old, new))
    had, has = set(old_lines), set(new_lines)
    for hunk in hunks(old_lines, new_lines):
        removed = (old_lines[number] for number in hunk.old)
        lost = [line for line in removed if line not in has and not line.startswith(comment_marks)]
        if any(not line.endswith("...") for line in lost):
            for number in hunk.new:
                line, is_last = new_lines[number], number == hunk.new[-1]
                if line not in had and _is_elision(line, comment_marks, is_last):
                    raise UnusableCode(f"The reply leaves out code, at `{line}`. Write every line.")


def refuse_elision_in_helpers(old_file: str, helpers: Iterable[str], comment_marks: tuple[str, ...]) -> None:
    """Refuse a helper that leaves out the code which was to move into it, as "the existing checks"."""
    for helper in helpers:
        for line, following in pairwise([*filter(str.strip, split_lines(helper)), ""]):
            code, comment = _code_and_comment(line.strip(), comment_marks)
            # Above real code, "call the original function" is only a comment on that code.
            is_alone = line.lstrip()[0] not in "#/" or following.strip() in ("", "pass", "...", "}")
            is_gap = is_alone or len(indent_of(following)) < len(indent_of(line)) or comment.startswith(("...", "…"))
            if code in ("", "...") and is_gap and _STANDS_FOR_CODE.search(comment) and line.strip() not in old_file:
                raise UnusableCode(f"The reply leaves out code, at `{line.strip()}`. Write every line.")


def _code_and_comment(line: str, comment_marks: tuple[str, ...]) -> tuple[str, str]:
    """Split a line into code and comment. `pass` is no code, and neither are braces that hold only the comment."""
    if braced := _COMMENT_IN_BRACES.search(line):
        return "", braced[1].strip()
    code, *rest = re.split("|".join(map(re.escape, comment_marks)), line, maxsplit=1)
    return "" if code.strip() == "pass" else code.strip(), "".join(rest).strip()


def _is_elision(line: str, comment_marks: tuple[str, ...], is_last: bool) -> bool:
    code, comment = _code_and_comment(line, comment_marks)
    if code:
        return code in ("...", "...,", "…") or code.endswith(": ...")
    is_last = is_last and "catch" not in line  # an empty one says why it is
    # Above new code, "values are returned unchanged" is only a comment on that code.
    return bool(_STANDS_FOR_CODE.search(comment) or (is_last and _MAY_STAND_FOR_CODE.search(comment)))


def check_suppressions(old: str, new: str, permits: Permits) -> Iterator[str]:
    for added in new_suppressions(old, new):
        _require(permits, "suppressions", "", f"The edit adds `{added}`. Fix the cause; do not silence it.")
        yield f"The edit adds `{added}`."


def new_suppressions(old: str, new: str) -> Iterator[str]:
    had, has = (Counter(_SUPPRESSION.findall(text)) for text in (old, new))
    dropped = list((had - has).elements())
    for added in (has - had).elements():
        if wider := next((text for text in dropped if _is_within(added, text)), None):
            dropped.remove(wider)  # it only became narrower
        else:
            yield added


def check_losses(old: DefinitionTraits, new: DefinitionTraits, permits: Permits) -> Iterator[str]:
    fewer = Counter((d.member, d.name) for d in old.decorators) - Counter((d.member, d.name) for d in new.decorators)
    for decorator in Counter(old.decorators) - Counter(new.decorators):
        is_lost = (decorator.member, decorator.name) in fewer
        what = f"{decorator.text} on {decorator.member}" if decorator.member else decorator.text
        if is_lost and not (decorator.member and permits.allow("members", decorator.member)):
            _require(permits, "decorators", decorator.name, f"The reply lost {what}. Keep it.")
        yield f"The edit {'removes' if is_lost else 'changes'} {what}."
    for member in sorted(old.documented_members - new.documented_members):
        if not permits.allow("members", member):
            _require(permits, "docstring", "", f"The reply lost the docstring of {member}. Keep it.")
        yield f"The edit removes the docstring of {member}."
    yield from _check_member_modifiers(old, new, permits)
    for word in sorted(old.qualifiers - new.qualifiers):
        yield f"The edit removes `{word}`."
    for word in sorted(old.modifiers ^ new.modifiers):
        is_lost = word in old.modifiers
        _require(permits, "modifiers", word, f"The reply {'lost' if is_lost else 'adds'} `{word}`. Keep the form.")
        yield f"The edit {'removes' if is_lost else 'adds'} `{word}`."
    if old.docstring_lines and not new.docstring_lines:
        yield "The edit removes the docstring."
    elif new.docstring_lines < old.docstring_lines:
        yield f"The edit cuts the docstring from {old.docstring_lines} lines to {new.docstring_lines}."
    if lost := Counter(old.comments) - Counter(new.comments):
        yield f"The edit removes or rewords comments: {'; '.join(lost)}"


def _check_member_modifiers(old: DefinitionTraits, new: DefinitionTraits, permits: Permits) -> Iterator[str]:
    staying = {member for _, member in new.member_modifiers}
    changed = old.member_modifiers ^ new.member_modifiers
    for lost, member in sorted(old.member_modifiers - new.member_modifiers):
        if member in staying:
            first_changed = min((word for word, name in changed if name == member and word), default="")
            what = f"takes `{lost}` from {member}" if lost else f"adds `{first_changed}` to {member}"
            if not permits.allow("members", member):
                _require(permits, "modifiers", first_changed, f"The reply {what}. Keep its form.")
            yield f"The edit {what}."


def check_members(old: Statement, new: Statement, permits: Permits) -> Iterator[str]:
    # A model may answer with only those members of a class that it changed.
    was_empty = {name for member in old.members if member.is_empty for name in member.names}
    kept = {name for member in new.members for name in member.names if not member.is_empty or name in was_empty}
    present = {name for member in new.members for name in member.names}
    for name in dict.fromkeys(name for member in old.members for name in member.names if name not in kept):
        fault, verb = ("emptied", "empties") if name in present else ("lost", "removes")
        _require(permits, "members", name, f"The reply {fault} the member {name}. Write the whole class.")
        yield f"The edit {verb} the member {name}."


def _require(permits: Permits, kind: AllowKind, name: str, refusal: str) -> None:
    if not permits.allow(kind, name):
        alone = f", or --allow @{name} for this one" if name else ""
        raise UnusableCode(refusal, f"If that is what you want, add --allow {kind}{alone}.")


def _is_within(suppression: str, other: str) -> bool:
    """Tell whether it silences nothing more. One that names no rule silences all."""
    (head, *rules), (other_head, *others) = (_RULES_START.split(text, maxsplit=1) for text in (suppression, other))
    named, allowed = (set(re.findall(r"[\w@/-]+", "".join(listed))) for listed in (rules, others))
    return _tight(head) == _tight(other_head) and (not allowed or (bool(named) and named <= allowed))


def _tight(text: str) -> str:
    return "".join(text.lower().split())
