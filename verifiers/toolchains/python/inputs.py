"""Strategies that write argument lists as Python text, for the shapes of runtime/caveman_shapes.py."""

import ast
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hypothesis import strategies as st

Texts = st.SearchStrategy[str]
Parameter = Mapping[str, Any]

_LONGEST_RUN = 5000
_WORDS = ("a", "b", "A", "ab", "Hello World", "0", "1", "12", " ", "\n", "\t", ".", ",", "-", "_", "/", "é", "ß")
_FUNCTIONS = ("lambda *a: a[0]", "lambda *a: a[0] % 2", "lambda *a: a[0] > 1", "lambda *a: -sum(a)", "lambda *a: a")


@dataclass(frozen=True)
class Inputs:
    """`constants` are those of both versions, and `changed` those that only one has."""

    constants: Sequence[str]
    changed: Sequence[str]
    seen: Sequence[Sequence[str]]  # the parameters that each recorded call has

    def replays(self, parameters: Sequence[Parameter]) -> Iterator[str]:
        for number, names in enumerate(self.seen):
            if all(parameter["name"] in names for parameter in parameters):
                yield _listed(parameters, [f"seen[{number}][{parameter['name']!r}]" for parameter in parameters])

    def calls(self, parameters: Sequence[Parameter], with_seen: bool = True) -> Texts:
        """Each argument is new, or taken from a recorded call, or if it may be, left out."""

        def argument(parameter: Parameter) -> st.SearchStrategy[str | None]:
            name, kind, new = parameter["name"], parameter["kind"], self.of(parameter["shape"])
            new = {"VAR_POSITIONAL": self._items(new, "[{}]"), "VAR_KEYWORD": self._keywords(new)}.get(kind, new)
            old = [f"seen[{n}][{name!r}]" for n, names in enumerate(self.seen) if with_seen and name in names]
            return st.one_of(*[st.none()] * parameter["optional"], new, _one_of(old))

        return st.tuples(*map(argument, parameters)).map(lambda texts: _listed(parameters, texts))

    def of(self, shape: Sequence[Any]) -> Texts:
        match shape:
            case ["one of", *texts]:
                return _one_of(texts)
            case ["either", *shapes]:
                return st.one_of(*map(self.of, shapes))
            case ["record", *shapes]:
                return st.tuples(*map(self.of, shapes)).map(lambda texts: f"({', '.join(texts)},)")
            case ["object", maker, parameters]:
                return self.calls(parameters, with_seen=False).map(lambda text: f"{maker}({text})")
            case ["dict", key, value]:
                return self._items(st.tuples(self.of(key), self.of(value)).map(": ".join), "{{{}}}", runs=False)
            case ["callable", result]:
                functions = _one_of(_FUNCTIONS) | self.of(result).map("lambda *a: {}".format)
                return functions.map(lambda text: f"made({text!r})")
            case ["iterable", item]:
                return self.of(["either", ["list", item], ["iterator", item]])
            case [kind, item]:
                form = {"list": "[{}]", "set": "set([{}])", "tuple": "tuple([{}])", "iterator": "iter([{}])"}[kind]
                return self._items(self.of(item), form)
        return self._atoms[shape[0]]

    def _keywords(self, value: Texts) -> Texts:
        names = [repr(text) for text in self._near(str) if text.isidentifier()]
        return (
            self._items(st.tuples(_one_of(names), value).map(": ".join), "{{{}}}", runs=False)
            if names
            else st.just("{}")
        )

    def _items(self, item: Texts, form: str, runs: bool = True) -> Texts:
        """A few items, or as many as a constant says."""
        few = st.lists(item, max_size=6).map(", ".join)
        many = st.builds("*[{}] * {}".format, item, st.sampled_from(self._lengths))
        return (_weighted((few, 4), (many, 1)) if runs else few).map(form.format)

    @cached_property
    def _atoms(self) -> dict[str, Texts]:
        whole = [math.floor(number) + step for number in self._near(int, float) for step in (0, 1, -1)]
        integers = _weighted(
            (st.integers(-2, 8), 4), (st.sampled_from([0, *whole]), 4), (st.integers(-1000, 100_000), 2)
        )
        beside = [
            math.nextafter(n, side)
            for n in self._near(int, float)
            if abs(n) < 1e300
            for side in (n, -math.inf, math.inf)
        ]
        floats = st.one_of(integers.map(lambda n: n / 4), st.sampled_from([0.0, *beside]), st.floats())
        texts = self._near(str) + [text.decode("latin-1") for text in self._near(bytes)]
        strings = _weighted(
            (st.sampled_from(["", *(t for text in texts for t in (text, text + "a", text[:-1], text.swapcase()))]), 2),
            (st.lists(st.sampled_from([*_WORDS, *texts]), max_size=6).map("".join), 5),
            (st.sampled_from(self._lengths).map(lambda length: "a" * length), 1),
            (st.text(max_size=8), 1),
        )
        atoms = {
            "NoneType": st.just("None"),
            "bool": st.booleans().map(repr),
            "int": integers.map(repr),
            "float": floats.map(lambda n: repr(n) if math.isfinite(n) else f"float('{n}')"),
            "complex": st.builds("complex({}, {})".format, integers, integers),
            "str": strings.map(repr),
            "bytes": strings.map(lambda text: repr(text.encode())),
            "Decimal": integers.map(lambda n: f"find('decimal', 'Decimal')({n})")
            | integers.map(lambda n: f"find('decimal', 'Decimal')({n}) / 100"),
            "Fraction": st.builds("find('fractions', 'Fraction')({}, {})".format, integers, st.integers(1, 9)),
            "timedelta": st.builds("find('datetime', 'timedelta')({}, {})".format, st.just(0) | integers, integers),
            "date": st.dates().map(lambda day: f"find('datetime', 'date').fromisoformat('{day}')"),
            "datetime": st.datetimes().map(lambda at: f"find('datetime', 'datetime').fromisoformat('{at}')"),
            "Path": strings.map(lambda text: f"find('pathlib', 'Path')({text!r})"),
        }
        numbers, function = self._items(atoms["int"], "[{}]"), _one_of([f"made({text!r})" for text in _FUNCTIONS])
        rare = [
            atoms["NoneType"],
            atoms["float"],
            self._items(numbers, "[{}]", False),
            self._items(atoms["str"], "[{}]"),
        ]
        mixed = _weighted((atoms["int"], 4), (numbers, 3), (atoms["str"], 2), (st.one_of(*rare, function), 2))
        # The parameters of one function often share a type, which separate guesses would seldom hit.
        guess = st.shared(st.sampled_from([atoms["int"], mixed, atoms["float"], atoms["str"], mixed]), key="guess")
        atoms["any"] = guess.flatmap(lambda strategy: strategy)
        return atoms

    @cached_property
    def _lengths(self) -> list[int]:
        return [0, *(n + step for n in self._near(int) if 0 < n < _LONGEST_RUN for step in (0, 1, -1))]

    def _near(self, *kinds: type) -> list[Any]:
        """A constant that only one version has is the likeliest place for a difference, so it counts more."""
        values = map(ast.literal_eval, [*self.changed, *self.changed, *self.constants])
        return [value for value in values if type(value) in kinds]


def _listed(parameters: Sequence[Parameter], texts: Iterable[str | None]) -> str:
    """Optional arguments go by name, unless more are to follow them by position."""
    by_position, by_name = [], []
    has_rest = any(parameter["kind"] == "VAR_POSITIONAL" for parameter in parameters)
    for parameter, text in zip(parameters, texts, strict=True):
        kind = parameter["kind"]
        if text is None:
            has_rest = has_rest and kind == "KEYWORD_ONLY"
        elif kind == "VAR_KEYWORD":
            by_name.append(f"**{text}")
        elif kind == "VAR_POSITIONAL":
            by_position += [f"*{text}"] * has_rest
        elif kind == "KEYWORD_ONLY" or (parameter["optional"] and not has_rest and kind != "POSITIONAL_ONLY"):
            by_name.append(f"{parameter['name']}={text}")
        else:
            by_position.append(text)
    return ", ".join(by_position + by_name)


def _one_of(texts: Sequence[str]) -> Texts:
    return st.sampled_from(texts) if texts else st.nothing()


def _weighted(*choices: tuple[st.SearchStrategy[Any], int]) -> st.SearchStrategy[Any]:
    pool = [strategy for strategy, weight in choices if not strategy.is_empty for _ in range(weight)]
    return st.sampled_from(pool).flatmap(lambda strategy: strategy) if pool else st.nothing()
