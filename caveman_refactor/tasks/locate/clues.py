"""The frames, failed tests and names in a pasted text, whose paths may be another machine's."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice

from caveman_refactor.project.command import Command
from indexer.errors import SourceError
from indexer.index.testing import is_test, test_with_id, tests_in
from verifiers.report import Diagnostic, Place, head_and_tail

_LONGEST_LINE, _MOST_TESTS, _MOST_TRACEBACKS, _MOST_FRAMES = 500, 50, 100, 100
_LINES_BEFORE_A_SIGN, _LINES_AFTER_A_SIGN = 2, 6
_COLOURS = re.compile(r"(?:\x1b|\^\[|␛)\[[\d;]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f]")
_TIMESTAMP = re.compile(r"^(?:[^\t]*\t[^\t]*\t)?\ufeff?\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,]*Z?\]? ?")
_FILE = r"(?<![\w@./-])(?P<path>[\w@./-]+\.(?:py|[cm]?[jt]sx?|go))"
_PYTHON_FRAME = re.compile(r'File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<function>\w+))?')
_PYTEST_FRAME = re.compile(rf"^\s*{_FILE}:(?P<line>\d{{1,9}}): in (?P<function>\w+)")
_NODE_FRAME = re.compile(rf"(?:at|\u276f) (?:async |new )?(?P<function>[\w$.#]+) .*?{_FILE}:(?P<line>\d{{1,9}})")
_ANY_FRAME = re.compile(rf"{_FILE}(?::|#L|, line )(?P<line>\d{{1,9}})(?P<function>)")
_NAMES_A_FAILURE = re.compile(r"FAIL|ERROR|\u25cf|^_+ \S+ _+$")
_GO_CALL = re.compile(r"\.(\w+)(?:\[\.\.\.\])?(?:\.func[\d.]+)?\([^()]*\)$")
_SIGN_OF_FAILURE = re.compile(r"\b(FAIL(ED|URES?)?|ERROR|Traceback|panic|\w*(Error|Exception))\b|^E  |\u25cf")
_BETWEEN_TRACEBACKS = re.compile(r"Traceback \(most|^___+ |^===|^goroutine |^\s*([\w.]*Error\b|FAIL|\u25cf)")
_FAILED_BY_FILE = re.compile(rf"{_FILE}(?:::(?P<name>[\w:]+)| > (?P<title>.+?)(?: \d+ms)?$)")
_FAILED_BY_NAME = re.compile(
    r"--- FAIL: (Test\w*)|^(?:FAIL|ERROR): (test\w*) \(|^\s*\u25cf (?:.* \u203a )?(.+)$|^_+ (?:\w+\.)?(test\w*)\S* _+$"
)
# `quoted`, called(), snake_case, camelCase or CamelCase
_NAME = re.compile(r"`([\w.]+)(?:\(.*?\))?`|\b([A-Za-z_][\w.]*)\((?!e?s\))|\b(\w*_\w+|[A-Za-z][a-z]+[A-Z]\w+)\b")


def cleaned(text: str) -> str:
    """Strip what a terminal or a CI service has added to each line."""
    lines = (_TIMESTAMP.sub("", _COLOURS.sub("", line[: 20 * _LONGEST_LINE])) for line in text.splitlines())
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def excerpt(text: str, most: int) -> str:
    """Cut a long log down to the lines around its signs of failure."""
    if len(text) <= most:
        return text
    lines, wanted = [line[:_LONGEST_LINE] for line in text.splitlines()], set[int]()
    for number, line in enumerate(lines):
        if _SIGN_OF_FAILURE.search(line) or _PYTHON_FRAME.search(line):
            wanted.update(range(number - _LINES_BEFORE_A_SIGN, number + _LINES_AFTER_A_SIGN + 1))
    kept = [line for number, line in enumerate(lines) if number in wanted or not wanted]
    return head_and_tail("\n".join(kept), most)


def names_in(text: str) -> list[str]:
    """List the words that are written as code is."""
    return list(dict.fromkeys("".join(groups) for groups in _NAME.findall(text)))


class Clues:
    def __init__(self, command: Command) -> None:
        self._command, self._by_file_name = command, defaultdict[str, list[str]](list)
        for path in sorted(command.index.paths()):
            self._by_file_name[path.rpartition("/")[2]].append(path)

    def frames(self, text: str) -> list[Place]:
        """List the frames that lie in this project, the innermost first."""
        depths, times, own_file = dict[Place, int](), Counter[Place](), cache(self._own_file)
        for traceback in islice(_tracebacks(text), _MOST_TRACEBACKS):
            # Python prints the innermost frame last, and the others print it first.
            inside_out = traceback[::-1] if traceback[0].path.endswith(".py") else traceback
            own = (replace(place, path=own_file(place.path, place.function)) for place in inside_out[:_MOST_FRAMES])
            for depth, place in enumerate(place for place in own if place.path):
                depths[place] = min(depth, depths.get(place, depth))
                times[place] += 1
        return sorted(depths, key=lambda place: (depths[place], -times[place]))

    def frames_of(self, failure: Diagnostic) -> Sequence[Place]:
        """List the frames of a test's failure. Only Python's runners give them apart from the text."""
        return failure.places[::-1] or self.frames(str(failure))

    def failed_tests(self, text: str) -> list[str]:
        """List the project's tests that the text reports as failed, by the ids that they have here."""
        lines = dict.fromkeys(line[:_LONGEST_LINE] for line in text.splitlines() if _NAMES_A_FAILURE.search(line))
        # A name alone may be that of several tests, so it serves only if no line gives a file.
        lines_with_files = [line for line in lines if "::" in line or " > " in line]
        found = (test for line in islice(lines_with_files or lines, 10 * _MOST_TESTS) for test in self._tests_in(line))
        return list(dict.fromkeys(found))[:_MOST_TESTS]

    def _tests_in(self, line: str) -> Iterator[str]:
        codebase = self._command.codebase
        if (found := _FAILED_BY_FILE.search(line)) and (path := self._own_file(found["path"], may_be_bare=True)):
            id = f"{path}::{found['name'] or found['title']}"
            if test_with_id(codebase, id, codebase.read):
                yield id
        elif found := _FAILED_BY_NAME.search(line):
            name = "".join(found.groups(""))
            longest_word = max(re.findall(r"\w+", name), key=len, default="")
            for path in sorted(filter(is_test, self._command.index.mentioning(longest_word))):
                with suppress(SourceError):
                    for test in tests_in(codebase, codebase.read(path)):
                        if test.short_name.strip('"') == name.replace(".", "_"):
                            yield f"{path}::{name if found[3] else test.name.replace('.', '::')}"

    def _own_file(self, printed: str, function: str = "", may_be_bare: bool = False) -> str:
        """Find the file whose path ends most like this one. A library may have a namesake, so a name must fit too."""
        parts = [part for part in printed.split("/") if part not in ("", ".", "..")]
        paths: Collection[str] = self._by_file_name.get(parts[-1], ())
        if function:
            paths = {symbol.path for symbol in self._command.index.named(function)}.intersection(paths)
        shared = {path: _count_alike(reversed(parts), reversed(path.split("/"))) for path in sorted(paths)}
        best = [path for path in shared if shared[path] == max(shared.values())]
        if len(best) != 1:
            return ""
        is_all_of_one = shared[best[0]] in (len(parts), best[0].count("/") + 1)
        is_a_library = "node_modules" in parts or bool(re.search(r"/lib/python[\d.]+/(?!\w+-packages)", printed))
        return (
            best[0] if shared[best[0]] > 1 or (not is_a_library and (is_all_of_one or function or may_be_bare)) else ""
        )


def _tracebacks(text: str) -> Iterator[list[Place]]:
    frames, above = list[Place](), ""
    for line in text.replace("\\", "/").splitlines():
        line = line[:_LONGEST_LINE]
        matches = (pattern.search(line) for pattern in (_PYTHON_FRAME, _PYTEST_FRAME, _NODE_FRAME, _ANY_FRAME))
        if re.search(r"\.(py|[cm]?[jt]sx?|go)\b", line) and (found := next(filter(None, matches), None)):
            go_call = _GO_CALL.search(above) if found["path"].endswith(".go") else None
            function = go_call[1] if go_call else (found["function"] or "").rpartition(".")[2]
            frames.append(Place(found["path"], int(found["line"]), function))
        elif frames and _BETWEEN_TRACEBACKS.search(line):
            yield frames
            frames = []
        above = line
    if frames:
        yield frames


def _count_alike(one: Iterable[str], other: Iterable[str]) -> int:
    count = 0
    for mine, theirs in zip(one, other, strict=False):
        if mine != theirs:
            break
        count += 1
    return count
