"""Small faults to put into a line. They are made on its text, so one table serves every language."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from verifiers.toolchains.base import MutationSyntax

MOST_FOR_A_LINE = 3

_STRINGS = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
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
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Mutator:
    """A file, ready to have one line at a time made wrong."""

    def __init__(self, data: bytes, syntax: MutationSyntax) -> None:
        def blanked(found: re.Match[str]) -> str:
            return re.sub(r"[^\r\n]", " " if found["comment"] else "$", found[0])

        text = data.decode("latin-1")  # it carries any bytes unharmed
        masked = re.sub(f"(?s){syntax.other_strings}|{_STRINGS}|(?P<comment>{syntax.comments})", blanked, text)
        self._syntax, self._lines, self._masked = syntax, _LINE.findall(text), _LINE.findall(masked)

    def mutations(self, number: int) -> Sequence[tuple[str, bytes]]:
        """List a line's mutations, each as the line reads and as the whole file."""
        masked = self._masked[number - 1].rstrip()
        code, rest = self._lines[number - 1][: len(masked)], self._lines[number - 1][len(masked) :]
        if _NOBODY_TESTS.match(masked):
            return []
        above, below = "".join(self._lines[: number - 1]), "".join(self._lines[number:])
        mutations = []
        for line in islice(dict.fromkeys(self._mutated_lines(code, masked, above)), MOST_FOR_A_LINE):
            shown = line.encode("latin-1").decode(errors="replace").strip()
            mutations.append((shown, f"{above}{line}{rest}{below}".encode("latin-1")))
        return mutations

    def _mutated_lines(self, code: str, masked: str, above: str) -> Iterator[str]:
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
            yield code[: condition.end(1)] + self._syntax.false_condition + code[condition.start(3) :]
        elif stands_alone and _STEP.match(masked):
            yield code[: len(code) - len(code.lstrip())] + self._syntax.empty_statement
        elif stands_alone and (result := _RESULT.match(masked)) and self._syntax.empty_result:
            yield swapped(result, result[1] + self._syntax.empty_result)


def _is_closed(code: str) -> bool:
    return sum(map(code.count, "([{")) == sum(map(code.count, ")]}")) and not code.endswith((",", ":", "\\"))
