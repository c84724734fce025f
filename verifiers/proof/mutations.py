"""Small faults to put into a line. They are made on its text, so one table serves every language."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

MOST_FOR_A_LINE = 3

_STRINGS = r"""\"{3}.*?\"{3}|'{3}.*?'{3}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_NO_CODE_IN_PYTHON = re.compile(rf"{_STRINGS}|(?P<comment>#[^\n]*)", re.DOTALL)
_NO_CODE_ELSEWHERE = re.compile(rf"{_STRINGS}|`[^`]*`|(?P<comment>//[^\n]*|/\*.*?\*/)", re.DOTALL)
_NOBODY_TESTS = re.compile(r"\s*((self\.)?_?log(ger|ging)?\.|console\.|(from \S+ )?import )")

_SWAPS = {
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "is": "is not",
    "is not": "is",
    "in": "not in",
    "not in": "in",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "%": "*",
    "+=": "-=",
    "-=": "+=",
}
_OPERATOR = re.compile("(?<=\\s)({})(?=\\s)".format("|".join(map(re.escape, sorted(_SWAPS, key=len, reverse=True)))))
_OPPOSITES = {"True": "False", "true": "false", "min": "max", "any": "all", "break": "continue"}
_OPPOSITES |= {other: one for one, other in _OPPOSITES.items()}
_WORD = re.compile(r"(?<![\w.])(?:True|False|true|false|break|continue|(?:min|max|any|all)(?=\())\b")
_NEGATION = re.compile(r"(?<!is )\bnot (?!in\b)|(?<![\w)\]])!(?=[\w(])")
_NUMBER = re.compile(r"(?<![\w.])\d+(?![\w.])")
_CONDITION = re.compile(r"(\s*(?:\} else |el)?if )(.+?)(:| \{)\s*$")
_STEP = re.compile(r"\s*(?:raise|throw|panic\(|del |await |[\w$.]+(?:\(|(?:\[.*\]|\.\w+) [-+|]?= ))")
_RESULT = re.compile(r"(\s*return )(?!None\b|undefined\b).*[^;\s]")


class Mutable:
    """A file, ready to have one line at a time made wrong."""

    def __init__(self, path: str, data: bytes) -> None:
        self._path, self._is_python = path, path.endswith(".py")
        text = data.decode("latin-1")  # it carries any bytes unharmed
        no_code = _NO_CODE_IN_PYTHON if self._is_python else _NO_CODE_ELSEWHERE
        masked = no_code.sub(lambda found: re.sub(r"[^\r\n]", " " if found["comment"] else "$", found[0]), text)
        self._lines, self._masked = (re.findall(r"[^\n]*\n|[^\n]+", its) for its in (text, masked))

    def mutations(self, number: int) -> Sequence[tuple[str, bytes]]:
        """Each as its line reads, and as the whole file."""
        masked = self._masked[number - 1].rstrip()
        code, rest = self._lines[number - 1][: len(masked)], self._lines[number - 1][len(masked) :]
        if _NOBODY_TESTS.match(masked):
            return []
        above, below = "".join(self._lines[: number - 1]), "".join(self._lines[number:])
        wrong = islice(dict.fromkeys(self._wrong(code, masked, above)), MOST_FOR_A_LINE)
        files = ((line.encode("latin-1"), f"{above}{line}{rest}{below}".encode("latin-1")) for line in wrong)
        return [(line.decode(errors="replace").strip(), data) for line, data in files]

    def _wrong(self, code: str, masked: str, above: str) -> Iterator[str]:
        def swapped(found: re.Match[str], new: str) -> str:
            return code[: found.start()] + new + code[found.end() :]

        for found in _OPERATOR.finditer(masked):
            if found[0] != "in" or not re.search(r"\bfor\b", masked):
                yield swapped(found, _SWAPS[found[0]])
        yield from (swapped(found, "") for found in _NEGATION.finditer(masked))
        yield from (swapped(found, _OPPOSITES[found[0]]) for found in _WORD.finditer(masked))
        yield from (swapped(found, str(int(found[0]) + 1)) for found in _NUMBER.finditer(masked))
        stands_alone = not above.rstrip().endswith(("(", "[", ",", "\\")) and _is_closed(masked)
        if condition := _CONDITION.match(masked):
            never = "False" if self._is_python else "false" if self._path.endswith(".go") else "(false)"
            yield code[: condition.end(1)] + never + code[condition.start(3) :]
        elif stands_alone and _STEP.match(masked):
            yield code[: len(code) - len(code.lstrip())] + ("pass" if self._is_python else "{}")
        elif stands_alone and (result := _RESULT.match(masked)) and not self._path.endswith(".go"):
            yield swapped(result, result[1] + ("None" if self._is_python else "undefined"))


def _is_closed(code: str) -> bool:
    return sum(map(code.count, "([{")) == sum(map(code.count, ")]}")) and not code.endswith((",", ":", "\\"))
