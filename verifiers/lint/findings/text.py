"""Findings in the text that tools print for people."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from verifiers.lint.findings.finding import Finding

_ESCAPE = re.compile(r"\x1b(?:\[[\d;]*[A-Za-z]|\(B|\].*?(?:\x07|\x1b\\))")
_PATH = r"""(?P<path>(?:[A-Za-z]:(?=[\\/]))?[^\s:|"'#=][^:|"=]*?\.\w+)(?::cell \d+)?"""
_ONE_LINE = re.compile(
    rf"\s*(?:vet: |::\w+ .*?::)?{_PATH}(?::(?P<line>\d+)(?::\d+){{0,3}}(?::| -| (?=\S))|\((?P<tsc>\d+),\d+\):)"
    r"\s*(?:(?P<level>error|warning|note|information)(?:: | (?=TS\d)))?(?P<message>.*\S)"
)
_ARROW = re.compile(rf"\s*--> {_PATH}:(?P<line>\d+):\d+")
_HEADING = re.compile(rf"\s*{_PATH}:?")
_ROW = re.compile(r"\s+(?P<line>\d+):\d+\s+(?:(?:error|warning)\s+)?(?P<message>.+?)(?:\s\s+(?P<rule>[\w@/-]+))?")
_SEMGREP_RULE = re.compile(r"\s*\u276f*\u2771 (\S+)")
_SEMGREP_LINE = re.compile(r"\s*(\d+)\u2506 ?(.*)")
_SEMGREP_GAP = "\u22ee\u2506"
_MYPY_CODE = re.compile(r"\s\[[a-z-]+\]$")
_PYTHON_WARNING = re.compile(r"\w+Warning: ")
_MOST_WRAPPED_LINES = 6


def without_colour(text: str) -> str:
    return _ESCAPE.sub("", text)


def in_text(text: str) -> list[Finding]:
    lines = [line.rstrip() for line in without_colour(text).splitlines()]
    if any(map(_SEMGREP_RULE.fullmatch, lines)):
        return list(_of_semgrep(lines))
    # One script may run several tools, each with a form of its own.
    others = [line for line in lines if not _ARROW.fullmatch(line)]
    return [*_by_arrows(lines), *_by_lines(others), *_under_headings(others)]


def _by_lines(lines: Sequence[str]) -> list[Finding]:
    """Read `path:line: message`, as nearly every tool can write. A note belongs to the finding above it."""
    findings = list[Finding]()
    for number, line in enumerate(lines):
        if not (match := _ONE_LINE.fullmatch(line)) or _PYTHON_WARNING.match(match["message"]):
            continue
        if match["level"] not in ("note", "information"):
            more = _continuation(match, lines[number + 1 : number + _MOST_WRAPPED_LINES])
            message, *hints = _tidy(" ".join([match["message"], *more])).split("%0A")
            findings.append(Finding(match["path"], int(match["line"] or match["tsc"]), message, (*map(_tidy, hints),)))
        elif findings and findings[-1].path == match["path"]:
            findings[-1] = replace(findings[-1], hints=(*findings[-1].hints, _tidy(match["message"])))
    return findings


def _continuation(match: re.Match[str], below: Sequence[str]) -> Sequence[str]:
    """Return the rest of a wrapped message. pyright and tsc indent it; mypy --pretty ends it with the rule."""
    if not match["level"] or _MYPY_CODE.search(match["message"]):
        return ()
    below = list(takewhile(lambda line: line and not _ONE_LINE.fullmatch(line), below))
    if match["tsc"] or match.string[: match.start("level")].endswith(" - "):
        return list(takewhile(lambda line: line[0].isspace(), below))
    ends = [number for number, line in enumerate(below, 1) if _MYPY_CODE.search(f" {line}") and line[0] != " "]
    return below[: ends[0]] if ends else ()


def _by_arrows(lines: Sequence[str]) -> Iterator[Finding]:
    """Read ruff's usual form: the message, `--> path:line:column`, an excerpt, and perhaps some help."""
    for number, line in enumerate(lines[1:], 1):
        if match := _ARROW.fullmatch(line):
            below = takewhile(bool, (lines[later] for later in range(number + 1, len(lines))))
            hints = tuple(text.removeprefix("help: ") for text in below if text.startswith("help: "))
            yield Finding(match["path"], int(match["line"]), _tidy(lines[number - 1]), hints)


def _under_headings(lines: Sequence[str]) -> Iterator[Finding]:
    """Read eslint's form: a path, and below it rows of `line:column`."""
    path = ""
    for line in lines:
        if row := _ROW.fullmatch(line) if path else None:
            rule = f" [{row['rule']}]" if row["rule"] else ""
            yield Finding(path, int(row["line"]), _tidy(row["message"]) + rule)
        elif not line.startswith(" "):
            path = heading["path"] if (heading := _HEADING.fullmatch(line)) else ""


def _of_semgrep(lines: Sequence[str]) -> Iterator[Finding]:
    """Read semgrep's form: a path, each rule with its message, and the numbered lines of each match."""
    path, rule, words, is_in_a_match = "", "", list[str](), False
    for above, line in zip(["", *lines], lines, strict=False):
        if named := _SEMGREP_RULE.fullmatch(line):
            path = heading["path"] if (heading := _HEADING.fullmatch(above)) else path
            rule, words, is_in_a_match = named[1], [], False
        elif numbered := _SEMGREP_LINE.fullmatch(line):
            if not is_in_a_match:
                yield Finding(path, int(numbered[1]), f"{_tidy(' '.join(words))} [{rule}]")
            is_in_a_match = True
        elif _SEMGREP_GAP in line:
            is_in_a_match = False
        elif not is_in_a_match and "\u2770" not in line and "\u2506" not in line:
            words.append(line)


def _tidy(message: str) -> str:
    return " ".join(message.replace("[*] ", "", 1).split())
