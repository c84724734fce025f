"""A reply may leave the unchanged stretches of a long definition out. Each is put back exactly, or the reply fails."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from indexer.errors import UnusableCode
from indexer.source import indent_of, plain
from indexer.source.secrets import without_secrets
from indexer.source.target import Target

_LONG_LINES = 30
_MARK = re.compile(r"\s*(\.\.\.\s*)?(#|//) ?<same>\s*")
_LEAST_ANCHOR_LINES = 2
_QUOTES_OF_LONG_STRINGS = re.compile(r"\"{3}|'{3}|`")


def offer(comment_mark: str, originals: Sequence[Target]) -> Iterator[str]:
    """Yield the words that allow it, if any definition is long enough to repay them."""
    if any(len(original.lines) >= _LONG_LINES for original in originals):
        yield (
            f"In a long definition, a line `{comment_mark} <same>` may stand for each stretch that stays. "
            "Copy at least two unchanged lines just above it, and two just below."
        )


def restored(block: str, originals: Sequence[Target]) -> str:
    """Put the original lines in the place of each mark. Raises UnusableCode unless only one stretch fits there."""
    pieces: list[list[str]] = [[]]
    for line in block.split("\n"):
        if _MARK.fullmatch(line):
            pieces.append([])
        else:
            pieces[-1].append(line)
    lines = pieces[0]
    for below in pieces[1:]:
        above = _without_blank_end(lines)
        below = _without_blank_end(below[::-1])[::-1]
        lines = [*above, *_stretch_between(above, below, originals), *below]
    return "\n".join(lines)


@dataclass(frozen=True)
class _Fit:
    stretch: tuple[str, ...]
    shift: int  # how much deeper the original is indented than the reply
    agreeing_lines: int = field(compare=False)


def _stretch_between(above: Sequence[str], below: Sequence[str], originals: Sequence[Target]) -> list[str]:
    """Find the stretch whose neighbours agree with the most lines above and below the mark."""
    fits = [fit for original in originals for fit in _fits(above, below, plain(original.text).split("\n"))]
    most = max((fit.agreeing_lines for fit in fits), default=0)
    best = {fit for fit in fits if fit.agreeing_lines == most}
    if len(best) != 1:
        how = "fits several places" if best else "is not between unchanged lines"
        place = above[-1].strip() if above else "the start"
        raise UnusableCode(f"The <same> below `{place}` {how}. Copy more unchanged lines around it, or write all.")
    [fit] = best
    cannot_move = any(_QUOTES_OF_LONG_STRINGS.search(line) or line[: fit.shift].strip() for line in fit.stretch)
    if fit.shift < 0 or (fit.shift and cannot_move):
        raise UnusableCode("Around <same>, indent the code exactly as the original is.")
    return [line[fit.shift :] for line in fit.stretch]


def _fits(above: Sequence[str], below: Sequence[str], old: Sequence[str]) -> Iterator[_Fit]:
    numbers = [number for number, line in enumerate(old) if line.strip()]
    code = [old[number] for number in numbers]
    upwards, downwards = [line for line in reversed(above) if line.strip()], [line for line in below if line.strip()]
    ups = [_count_agreeing(upwards, code[at::-1]) for at in range(len(code))]
    downs = [_count_agreeing(downwards, code[at:]) for at in range(len(code))]
    # At either end of the definition, there is only one line to copy.
    starts = [at for at, count in enumerate(ups) if count >= min(_LEAST_ANCHOR_LINES, at + 1)]
    ends = [at for at, count in enumerate(downs) if count >= min(_LEAST_ANCHOR_LINES, len(code) - at)]
    for start, end in product(starts, ends):
        shift = len(indent_of(code[start])) - len(indent_of(above[-1]))
        if start < end and len(indent_of(code[end])) - len(indent_of(below[0])) == shift:
            yield _Fit(tuple(old[numbers[start] + 1 : numbers[end]]), shift, ups[start] + downs[end])


def _count_agreeing(written: Sequence[str], old: Sequence[str]) -> int:
    pairs = enumerate(zip(written, old, strict=False))
    differing = (n for n, (line, was) in pairs if line.strip() not in (was.strip(), without_secrets(was.strip())))
    return next(differing, min(len(written), len(old)))


def _without_blank_end(lines: Sequence[str]) -> list[str]:
    end = max((number + 1 for number, line in enumerate(lines) if line.strip()), default=0)
    return list(lines[:end])
