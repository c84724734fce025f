"""Strategies that write arguments as Python text, which runtime/caveman_caller.py evaluates."""

import ast
import math
from collections.abc import Iterator, Sequence
from typing import Any, assert_never

from hypothesis import strategies as st

from verifiers.toolchains.python.runtime.caveman_messages import (
    Atom,
    Description,
    Either,
    Function,
    Instance,
    Items,
    OneOf,
    Parameter,
    Record,
    Shape,
    Table,
    Unknown,
)

Texts = st.SearchStrategy[str]
Arguments = tuple[str | None, ...]  # one for each parameter; None leaves it out

_LONGEST_RUN = 5000
_WORDS = ("a", "b", "A", "ab", "Hello World", "0", "1", "12", " ", "\n", "\t", ".", ",", "-", "_", "/", "é", "ß")
_FUNCTIONS = ("lambda *a: a[0]", "lambda *a: a[0] % 2", "lambda *a: a[0] > 1", "lambda *a: -sum(a)", "lambda *a: a")
_FORMS = {"list": "[{}]", "set": "set([{}])", "tuple": "tuple([{}])", "iterator": "iter([{}])"}


class Inputs:
    """Strategies that favour values at and beside the constants of the two versions."""

    def __init__(self, old_constants: Sequence[str], new_constants: Sequence[str]) -> None:
        # A constant that only one version has is the likeliest place for a difference, so it counts more.
        changed = sorted({*old_constants} ^ {*new_constants})
        self._constants = [ast.literal_eval(text) for text in (*changed, *changed, *old_constants, *new_constants)]
        self._lengths = [0, *(n + step for n in self._near(int) if 0 < n < _LONGEST_RUN for step in (0, 1, -1))]
        self._atoms = self._make_atoms()
        self._guesses = self._make_guesses()

    def arguments(
        self, parameters: Sequence[Parameter], recorded: Sequence[Sequence[str]] = ()
    ) -> st.SearchStrategy[Arguments]:
        return st.tuples(*(self._argument(parameter, recorded) for parameter in parameters))

    def _argument(self, parameter: Parameter, recorded: Sequence[Sequence[str]]) -> st.SearchStrategy[str | None]:
        """Draw a new argument, or one from a recorded call, or none if the parameter is optional."""
        new = self._of(parameter.shape)
        if parameter.kind == "VAR_POSITIONAL":
            new = self._items(new, "list")
        elif parameter.kind == "VAR_KEYWORD":
            names = [repr(text) for text in self._near(str) if text.isidentifier()]
            new = _dicts(_one_of(names), new) if names else st.just("{}")
        old = _one_of([_recorded(n, parameter) for n, names in enumerate(recorded) if parameter.name in names])
        return st.one_of(st.none(), new, old) if parameter.is_optional else st.one_of(new, old)

    def _of(self, shape: Shape) -> Texts:
        match shape:
            case Unknown():
                return self._guesses
            case Atom(type_name):
                return self._atoms[type_name]
            case OneOf(texts):
                return _one_of(texts)
            case Either(shapes):
                return st.one_of(*map(self._of, shapes))
            case Record(fields):
                return st.tuples(*map(self._of, fields)).map(lambda texts: f"({', '.join(texts)},)")
            case Items(container, item):
                return self._items(self._of(item), container)
            case Table(key, value):
                return _dicts(self._of(key), self._of(value))
            case Function(result, is_async):
                functions = _one_of(_FUNCTIONS) | self._of(result).map("lambda *a: {}".format)
                return functions.map(lambda text: f"callback({text!r}, {is_async})")
            case Instance(maker, parameters):
                return self.arguments(parameters).map(lambda texts: f"{maker}({written(parameters, texts)})")
        assert_never(shape)

    def _items(self, item: Texts, container: str) -> Texts:
        """Draw a few items, or as many as a constant says. No two are one object."""
        many = st.builds("*[{} for _ in range({})]".format, item, st.sampled_from(self._lengths))
        return _weighted((_few(item), 4), (many, 1)).map(_FORMS[container].format)

    def _make_atoms(self) -> dict[str, Texts]:
        integers, strings = self._integers(), self._strings()
        seconds = integers | st.builds("{} + {}".format, integers, st.sampled_from([0.25, 0.5, 0.75]))
        decimals = integers.map("find('decimal', 'Decimal')({})".format)
        return {
            "NoneType": st.just("None"),
            "bool": st.booleans().map(repr),
            "int": integers.map(repr),
            "float": self._floats(integers).map(lambda n: repr(n) if math.isfinite(n) else f"float('{n}')"),
            "complex": st.builds("complex({}, {})".format, integers, integers),
            "str": strings.map(repr),
            "bytes": strings.map(lambda text: repr(text.encode())),
            "Decimal": decimals | decimals.map("{} / 100".format),
            "Fraction": st.builds("find('fractions', 'Fraction')({}, {})".format, integers, st.integers(1, 9)),
            "timedelta": st.builds("find('datetime', 'timedelta')({}, {})".format, st.just(0) | integers, seconds),
            "date": st.dates().map(lambda day: f"find('datetime', 'date').fromisoformat('{day}')"),
            "datetime": st.datetimes().map(lambda at: f"find('datetime', 'datetime').fromisoformat('{at}')"),
            "Path": strings.map(lambda text: f"find('pathlib', 'Path')({text!r})"),
        }

    def _integers(self) -> st.SearchStrategy[int]:
        near = [math.floor(number) + step for number in self._near(int, float) for step in (0, 1, -1)]
        return _weighted((st.integers(-2, 8), 4), (st.sampled_from([0, *near]), 4), (st.integers(-1000, 100_000), 2))

    def _floats(self, integers: st.SearchStrategy[int]) -> st.SearchStrategy[float]:
        numbers = [number for number in self._near(int, float) if abs(number) < 1e300]
        near = [math.nextafter(number, side) for number in numbers for side in (number, -math.inf, math.inf)]
        return st.one_of(integers.map(lambda n: n / 4), st.sampled_from([0.0, *near]), st.floats())

    def _strings(self) -> Texts:
        texts = self._near(str) + [text.decode("latin-1") for text in self._near(bytes)]
        near = [variant for text in texts for variant in (text, text + "a", text[:-1], text.swapcase())]
        return _weighted(
            (st.sampled_from(["", *near]), 2),
            (st.lists(st.sampled_from([*_WORDS, *texts]), max_size=6).map("".join), 5),
            (st.sampled_from(self._lengths).map(lambda length: "a" * length), 1),
            (st.text(max_size=8), 1),
        )

    def _make_guesses(self) -> Texts:
        integers, floats, strings = self._atoms["int"], self._atoms["float"], self._atoms["str"]
        numbers = self._items(integers, "list")
        rare = st.one_of(
            self._atoms["NoneType"],
            floats,
            _few(numbers).map("[{}]".format),
            self._items(strings, "list"),
            _one_of([f"callback({text!r})" for text in _FUNCTIONS]),
        )
        mixed = _weighted((integers, 4), (numbers, 3), (strings, 2), (rare, 2))
        # The parameters of one function often share a type, which separate guesses would seldom hit.
        guess = st.shared(st.sampled_from([integers, mixed, floats, strings, mixed]), key="guess")
        return guess.flatmap(lambda strategy: strategy)

    def _near(self, *kinds: type) -> list[Any]:
        return [value for value in self._constants if type(value) in kinds]


def replays(description: Description) -> Iterator[Arguments]:
    """Yield the calls from tests of which every argument could be kept."""
    for number, names in enumerate(description.recorded):
        if all(parameter.name in names for parameter in description.parameters):
            yield tuple(_recorded(number, parameter) for parameter in description.parameters)


def written(parameters: Sequence[Parameter], arguments: Arguments) -> str:
    """Write an argument list. Optional arguments go by name, unless more are to follow them by position."""
    by_position, by_name = [], []
    has_rest = any(parameter.kind == "VAR_POSITIONAL" for parameter in parameters)
    for parameter, text in zip(parameters, arguments, strict=True):
        kind = parameter.kind
        if text is None:
            has_rest = has_rest and kind == "KEYWORD_ONLY"
        elif kind == "VAR_KEYWORD":
            by_name.append(f"**{text}")
        elif kind == "VAR_POSITIONAL":
            if has_rest:
                by_position.append(f"*{text}")
        elif kind == "KEYWORD_ONLY" or (parameter.is_optional and not has_rest and kind != "POSITIONAL_ONLY"):
            by_name.append(f"{parameter.name}={text}")
        else:
            by_position.append(text)
    return ", ".join(by_position + by_name)


def _recorded(number: int, parameter: Parameter) -> str:
    return f"recorded({number})[{parameter.name!r}]"


def _few(item: Texts) -> Texts:
    return st.lists(item, max_size=6).map(", ".join)


def _dicts(key: Texts, value: Texts) -> Texts:
    return _few(st.tuples(key, value).map(": ".join)).map("{{{}}}".format)


def _one_of(texts: Sequence[str]) -> Texts:
    return st.sampled_from(texts) if texts else st.nothing()


def _weighted(*choices: tuple[st.SearchStrategy[Any], int]) -> st.SearchStrategy[Any]:
    pool = [strategy for strategy, weight in choices if not strategy.is_empty for _ in range(weight)]
    return st.sampled_from(pool).flatmap(lambda strategy: strategy) if pool else st.nothing()
