"""The seeded series of edits and saves. It depends on no verdict, so a shorter run is the start of a longer one."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import PurePath

from benchmarks.verdicts.braces import GO, TYPESCRIPT
from benchmarks.verdicts.functions import Function, Rule
from benchmarks.verdicts.python import PYTHON

_LANGUAGES = {".py": PYTHON, ".ts": TYPESCRIPT, ".go": GO}
# Faults that only a test can find are the hard ones, so they are drawn more often.
_WEIGHTS = {"mutant": 4, "operator": 4, "constant": 2, "expected value": 2, "deleted statement": 2}


@dataclass(frozen=True)
class Edit:
    kind: str
    path: str
    function: Function
    text: str  # of the function


@dataclass(frozen=True)
class Step:
    save: Edit | None  # comes first, and stays
    edit: Edit
    is_test: bool
    is_meant_to_break: bool


def steps(seed: str, source: dict[str, str], tests: dict[str, str]) -> Iterator[Step]:
    """`source` and `tests` hold each file's text. Every second edit is meant to break, and every fifth is of a test."""
    chance, texts, used = random.Random(seed), source | tests, set[tuple[str, str]]()
    language = _LANGUAGES[PurePath(next(iter(source))).suffix]
    functions = cache(language.functions)

    def choose(paths: list[str], rules: dict[str, Rule]) -> Edit:
        # The kind comes first, or those that fit every function would crowd out the rest.
        places = [(path, function) for path in paths for function in functions(texts[path])]
        kinds = [kind for kind in rules for _ in range(_WEIGHTS.get(kind, 1))]
        for kind in dict.fromkeys(chance.sample(kinds, len(kinds))):
            for path, function in chance.sample(places, len(places)):
                if fresh := [text for text in rules[kind](function.text) if (path, text) not in used]:
                    used.add((path, text := chance.choice(fresh)))
                    return Edit(kind, path, function, text)
        raise SystemExit(f"{seed} has no further edits")

    for number in count():
        is_test, breaks = number % 5 == 4, number % 2 == 0
        edit = choose(list(tests if is_test else source), language.breaking if breaks else language.harmless)
        save = None
        if number % 3 == 2:
            # A comment is the one change that is sure to leave the oracle passing.
            save = choose([path for path in texts if path != edit.path], {"comment": language.harmless["comment"]})
            texts[save.path] = save.function.replaced(texts[save.path], save.text)
        yield Step(save, edit, is_test, breaks)
