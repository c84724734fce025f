import re

import pytest

from tests.endpoint import replacing

pytestmark = pytest.mark.without("types", "sandbox")


def behaviour(project, model, source, old, new, name="f"):
    project.write("m.py", source)
    model.will(replacing(old, new))
    result = project.quick_fix(f"m.py::{name}", preserve=True, rounds=1)
    assert (result.status == "rejected") == (result.checks[3].outcome == "failed"), result
    return result.checks[3]


@pytest.mark.without("types")
def test_a_counterexample_goes_to_the_model_and_the_mended_refactor_lands(shop, model):
    model.will(replacing("value > high", "value > high + 1"), replacing("value > high", "high < value"))
    result = shop.fix("shop/money.py::clamp", preserve=True)
    assert result.status == "applied"
    assert result.rounds == 2
    assert [check.name for check in result.checks][3] == "behaviour"
    assert re.search(r"clamp\((-?\d+), -?\d+, (-?\d+)\): was \2, now \1", model.received[1].prompt)
    assert result.checks[3].detail.startswith("alike on ")
    assert ", 0 from tests" not in result.checks[3].detail


ACCOUNT = "class A:\n    def __init__(self, total: int):\n        self.total = total\n\n    def f(self, n: int):\n        self.total += n\n"


@pytest.mark.parametrize(
    ("source", "old", "new", "found"),
    [
        ("LIMIT = 86_400\ndef f(n: int):\n    return n > LIMIT\n", ">", ">=", "f(86400): was False, now True"),
        (
            "def f(n):\n    return 1 // n\n",
            "1 // n",
            "1 // n if n else [][0]",
            "f(0): was raising ZeroDivisionError, now raises IndexError",
        ),
        ("def f(xs: list[int]):\n    return sorted(xs)\n", "sorted(xs)", "xs.sort() or xs[:]", "xs afterwards was"),
        (ACCOUNT, "+= n", "+= abs(n)", "self afterwards was A(total=-1), now A(total=1)"),
        ("def f(s: str):\n    print(s)\n", "(s)", "(s.strip())", "the printed output was"),
        ("def f(n: int):\n    yield from range(n)\n", "(n)", "(min(n, 3))", "f(4): was yielding [0, 1, 2, 3]"),
        (
            "def f(n: int):\n    yield 1 if n else 0\n",
            "else 0",
            "else 1 // n",
            "now yields [] and then the error ZeroDiv",
        ),
        ("def f(n: int):\n    yield n\n    raise KeyError\n", "raise", "yield", "and then the error KeyError"),
        ("async def f(n: int):\n    return n\n", "return n", "return abs(n)", "f(-1): was awaiting to -1"),
        ("def f(d: dict[int, int]):\n    return dict(sorted(d.items()))\n", "sorted", "list", "was {0: 0, 1: 0}"),
        ("def f(**more: int):\n    return more.get('x', 0)\n", "return ", "return -", "f(x=1)"),
        ("def f(n: int):\n    return 1\n", "n: int", "count: int", "by name"),
        (
            "import datetime\ndef f(d: datetime.timedelta):\n    return int(d.total_seconds())\n",
            "int(",
            "round(",
            "was",
        ),
        ("def f(n: int, by: int = 2):\n    return n * by\n", " by:", " *, by:", "by as argument 2"),
        ("import csv, shutil\ndef f(n: int):\n    raise csv.Error\n", "csv.", "shutil.", "now raises shutil.Error"),
        ("def f(n: int = 3):\n    return n\n", "3", "4", "f(): was 3, now 4"),
        ("def f(n: bool):\n    return n\n", "return n", "open('made', 'w')\n    return n", "now writes files"),
    ],
)
def test_differences(project, model, source, old, new, found):
    check = behaviour(project, model, source, old, new)
    assert check.outcome == "failed", check
    assert found in check.detail


HEADER = """\
import array, collections, copy, dataclasses, datetime, decimal, functools, pathlib, types
from collections import OrderedDict, defaultdict, deque
from collections.abc import Awaitable, Callable

DEFAULTS, LOG, CACHE, ORIGIN, DAY = {"tags": []}, [], {}, (0, 0), datetime.date(2020, 1, 1)

@dataclasses.dataclass
class Box:
    content: object

@dataclasses.dataclass(frozen=True)
class Point:
    x: int

class Bounded(collections.UserList):
    def __init__(self, limit):
        super().__init__()
        self._limit = limit

    @property
    def limit(self):
        return self._limit

def constant(n):
    return lambda: n

class Terse:
    def __init__(self, n):
        self.n = n

    def __repr__(self):
        return "Terse"

"""


def compared(project, model, parameters, old, new):
    return behaviour(project, model, f"{HEADER}def f({parameters}):\n    {old}\n", old, new)


def cases(names="parameters, old, new, found", **named):
    return pytest.mark.parametrize(names, named.values(), ids=named.keys())


@cases(
    rows=("", "return [[0] for _ in 'ab']", "return [[0]] * 2", "f(): result[1] was an object of its own, now shared with result[0]"),
    rows_no_longer=("", "return dict.fromkeys('ab', [])", "return {k: [] for k in 'ab'}", "result['b'] was shared with result['a'], now an object of its own"),
    argument=("xs: list[int]", "return list(xs)", "return xs", "f([]): xs was an object of its own, now shared with result"),
    shallow_copy=("xs: list[list[int]]", "return copy.deepcopy(xs)", "return xs[:]", "xs[0] was an object of its own, now shared with result[0]"),
    under_equality=("xs: list[int]", "return Box(xs[:])", "return Box(xs)", "now shared with result.content"),
    view=("d: dict[int, int]", "return dict(d).keys()", "return d.keys()", "d was an object of its own, now shared with result"),
    part_of_a_global=("", "return copy.deepcopy(DEFAULTS)", "return dict(DEFAULTS)", "result['tags'] was an object of its own, now shared with the global DEFAULTS"),
    stored_in_a_global=("", "LOG.append(row := [1]); return row", "LOG.append([1]); return [1]", "result was shared with the global LOG, now an object of its own"),
    two_results=("", "return []", "return f.__dict__.setdefault('kept', [])", "f(), called a second time: result was an object of its own, now shared with the first call's result"),
)  # fmt: skip
def test_sharing(project, model, parameters, old, new, found):
    check = compared(project, model, parameters, old, new)
    assert check.outcome == "failed", check
    assert found in check.detail


@cases(
    counter=("", "return len(LOG) + 1", "LOG.append(0); return len(LOG)", "f(), called a second time: was 1, now 2"),
    first_result_kept=("", "return [1]", "return list(vars(f)['kept']) if vars(f) else vars(f).setdefault('kept', [1])", "called a third time after the caller changed the first result: was [1], now []"),
    key_lacks_an_argument=("a: str, b: int", "return a, b", "return CACHE.setdefault(a, (a, b))", "called after f("),
    key_is_an_identity=("xs: list[int]", "return len(xs)", "return CACHE.setdefault(id(xs), len(xs))", "called after f("),
)  # fmt: skip
def test_state_kept_between_calls(project, model, parameters, old, new, found):
    check = compared(project, model, parameters, old, new)
    assert check.outcome == "failed", check
    assert found in check.detail


CART = "import functools\nclass A:\n    def __init__(self, xs: list[int]):\n        self.xs = xs\n\n    def f(self):\n        return tuple(self.xs), list(self.xs)\n"


@pytest.mark.parametrize(
    ("source", "old", "new", "found"),
    [
        (CART, "list(self.xs)", "self.xs", "self.xs was an object of its own, now shared with result[1]"),
        (CART.replace(", list(self.xs)", ""), "def f", "@functools.cache\n    def f", "called after f("),
        ("import functools\ndef f(n: bool):\n    return [n]\n", "def f", "@functools.lru_cache\ndef f", "shared with the first call's result"),
        ("def f(n: bool, seen=None):\n    seen = [] if seen is None else seen\n    seen.append(n)\n    return len(seen)\n", "seen=None", "seen=[]", "f(False), called a second time: was 1, now 2"),
    ],
)  # fmt: skip
def test_self_decorators_and_defaults_keep_state(project, model, source, old, new, found):
    check = behaviour(project, model, source, old, new)
    assert check.outcome == "failed", check
    assert found in check.detail


@cases(
    maxlen=("", "return deque([1], 3)", "return deque([1])", "was deque([1], maxlen=3), now deque([1])"),
    factory=("", "return defaultdict(list)", "return defaultdict(set)", "now defaultdict(<class 'set'>, {})"),
    bound_method=("", "return [1].count", "return [2].count", "was 1, now 2"),
    stored_closure=("xs: list[int]", "xs.append(constant(1))", "xs.append(constant(2))", "__closure__[0] was 1, now 2"),
    namesake=("", "import math; return math.sqrt", "import cmath; return cmath.sqrt", "was <math.sqrt>, now <cmath.sqrt>"),
    equal_decimals=("", "return decimal.Decimal('1.0')", "return decimal.Decimal('1.00')", "now Decimal('1.00')"),
    typecode=("", "return Box(array.array('i'))", "return Box(array.array('l'))", "now Box(content=array('l'))"),
    ordered=("", "return Box(OrderedDict())", "return Box({})", "result.content was of type collections.OrderedDict, now of type dict"),
    own_class=("", "return Bounded(1)", "return Bounded(2)", "f(): result._limit was 1, now 2"),
    proxy=("", "return types.MappingProxyType({'a': 1})", "return types.MappingProxyType({'a': 2})", "result['a'] was 1, now 2"),
    prints_alike=("", "return [Terse({'a': 1})]", "return [Terse({'a': 1.0})]", "f(): result[0].n['a'] was 1, now 1.0"),
    long_text=("", "return 'a' * 999", "return 'a' * 500 + 'b' + 'a' * 498", "aab"),
)  # fmt: skip
def test_what_does_not_show(project, model, parameters, old, new, found):
    check = compared(project, model, parameters, old, new)
    assert check.outcome == "failed", check
    assert found in check.detail


@cases(
    fewer=("g: Callable[[int], bool]", "return any([g(1), g(2)])", "return g(1) and True or bool(g(2))", "callbacks got 2 calls [g(1), g(2)], now 1 call [g(1)]"),
    two_in_order=("g: Callable[[int], None], h: Callable[[int], None]", "g(1); h(1)", "h(1); g(1)", "[g(1), h(1)], now 2 calls [h(1), g(1)]"),
    keyword=("g: Callable[..., None]", "g(1, n=1)", "g(1, n=2)", "[g(1, n=1)], now 1 call [g(1, n=2)]"),
    at_the_time=("g: Callable[[list], None]", "x = []; g(x); x.append(1)", "x = [1]; g(x)", "[g([])], now 1 call [g([1])]"),
    a_copy=("g: Callable[[list], None], xs: list[int]", "g(xs)", "g(xs[:])", "argument 1 was shared with xs, now an object of its own"),
    unannotated=("xs, g", "[g(x) for x in xs]", "[g(x) for x in xs[:1]]", "callbacks got "),
)  # fmt: skip
def test_calls_to_callbacks(project, model, parameters, old, new, found):
    check = compared(project, model, parameters, old, new)
    assert check.outcome == "failed", check
    assert found in check.detail


def test_calls_to_an_awaited_callback(project, model):
    source = f"{HEADER}async def f(g: Callable[[int], Awaitable[None]]):\n    await g(1)\n"
    check = behaviour(project, model, source, "await g(1)", "await g(1); await g(1)")
    assert "callbacks got 1 call [g(1)], now 2 calls [g(1), g(1)]" in check.detail, check


@cases(
    "parameters, old, new",
    immutables=("", "return tuple([0, 0]), datetime.date(2020, 1, 1), Point(1), Point(1)", "return ORIGIN, DAY, *[Point(1)] * 2"),
    sound_cache=("n: bool", "return pathlib.Path(str(n))", "return CACHE.setdefault(n, pathlib.Path(str(n)))"),
    copying_cache=("n: bool", "return [n]", "return list(CACHE.setdefault(n, [n]))"),
    same_sharing=("n: bool", "LOG.append(n); return [LOG, LOG]", "LOG.extend([n]); return [LOG] * 2"),
    attribute_order=("", "return types.SimpleNamespace(a=(x := []), b=x)", "return types.SimpleNamespace(b=(x := []), a=x)"),
    set_of_objects=("", "xs = [Terse(n % 3) for n in range(9)]; return set(xs), xs", "xs = [Terse(n % 3) for n in range(8, -1, -1)][::-1]; return {*xs}, xs"),
    same_calls=("g: Callable[[int], None]", "g(1, a=1, b=2)", "g(*[1], b=2, a=1)"),
    deep_copy=("xs: list[list[bool]]", "return copy.deepcopy(xs)", "return [x[:] for x in xs]"),
)  # fmt: skip
def test_right_refactors_pass(project, model, parameters, old, new):
    check = compared(project, model, parameters, old, new)
    assert check.outcome == "passed", check


def test_nan_and_plain_objects_are_alike(project, model):
    old = "return float('nan'), Terse(n), {1, 9}"
    check = compared(project, model, "n: bool", old, old.replace("1, 9", "9, 1"))
    assert (check.outcome, check.detail) == ("passed", "alike on 2 inputs, 0 from tests")


@cases(
    made_factory=("", "return defaultdict(lambda: 0)", "return defaultdict(lambda: 1)", "it returns a function"),
    new_factory=("", "return defaultdict(int)", "return defaultdict(lambda: 0)", "it now returns a function"),
    stored_function=("xs: list[int]", "xs.append(lambda: 0)", "xs.append(lambda: 1)", "it hands out a function"),
    passed_function=("g: Callable[..., None]", "g(lambda: 0)", "g(lambda: 1)", "it hands out a function"),
    hidden_state=("", "import re; return re.match('(a)b', 'ab')", "import re; return re.match('a(b)', 'ab')", "of type re.Match"),
)  # fmt: skip
def test_what_cannot_be_seen_into_is_not_called_alike(project, model, parameters, old, new, found):
    check = compared(project, model, parameters, old, new)
    assert check.outcome == "skipped", check
    assert found in check.detail


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("open(VICTIM, 'w')", "writes files"),
        ("import os; os.remove(VICTIM)", "writes files"),
        ("import subprocess; subprocess.run(['rm', VICTIM])", "processes"),
        ("import socket; socket.create_connection(('127.0.0.1', PORT))", "network"),
        ("return lambda: n", "returns a function"),
        ("import random; return random.random()", "disagrees with itself"),
    ],
)
def test_what_cannot_be_compared_says_why_and_does_no_harm(project, model, tmp_path, body, why):
    (victim := tmp_path / "victim").write_text("kept")
    source = f"VICTIM, PORT = {str(victim)!r}, {model.server_port}\ndef f(n: bool):\n    try:\n        {body}\n    except BaseException:\n        return 0\n"
    check = behaviour(project, model, source, "return 0", "return 0 + 0")
    assert check.outcome == "skipped", check
    assert "not comparable" in check.detail
    assert why in check.detail
    assert victim.read_text() == "kept"


def test_a_held_refactor_is_still_compared_when_it_is_applied(project, model):
    project.write("m.py", "def f(n: bool):\n    a = n\n    return a\n")
    model.will("def f(n: bool):\n    return True\n")
    held = project.fix("m.py::f", preserve=True, max_diff=0.4)
    assert "f(False): was False, now True" in project.caveman("apply", held.id, "--verify", "syntax").err


def test_other_languages_are_told_so(project, model):
    project.write("a.go", "package a\n\nfunc f() {}\n")
    ran = project.caveman("fix", "a.go::f", "go", "--preserve")
    assert ran.code == 2
    assert "--preserve works only for Python" in ran.err
    assert model.received == []
