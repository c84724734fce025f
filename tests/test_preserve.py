import re

import pytest

from tests.endpoint import replacing


def behaviour(project, model, source, old, new, name="f"):
    project.write("m.py", source)
    model.will(replacing(old, new))
    result = project.quick_fix(f"m.py::{name}", preserve=True, rounds=1)
    assert (result.status == "rejected") == (result.checks[3].outcome == "failed"), result
    return result.checks[3]


def test_a_counterexample_goes_to_the_model_and_the_mended_refactor_lands(shop, model):
    model.will(
        replacing("value > high", "value > high + 1 or value == high + 1 != 8"),
        replacing("value > high", "high < value"),
    )
    result = shop.fix("shop/money.py::clamp", preserve=True)
    assert (result.status, result.rounds, [check.name for check in result.checks][3]) == ("applied", 2, "behaviour")
    assert re.search(r"clamp\(8, \d, 7\): was 7, now 8", model.received[1].prompt)
    assert result.checks[3].detail.startswith("alike on ") and ", 0 from tests" not in result.checks[3].detail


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
        ("def f(xs: list[int]):\n    return sorted(xs)\n", "sorted(xs)", "xs.sort() or xs", "xs afterwards was"),
        (ACCOUNT, "+= n", "+= abs(n)", "self afterwards was A(total=-1), now A(total=1)"),
        ("def f(s: str):\n    print(s)\n", "(s)", "(s.strip())", "the printed output was"),
        ("def f(n: int):\n    yield from range(n)\n", "(n)", "(min(n, 3))", "f(4): was yields [0, 1, 2, 3]"),
        ("async def f(n: int):\n    return n\n", "return n", "return abs(n)", "f(-1): was awaits to -1"),
        ("def f(d: dict[int, int]):\n    return dict(sorted(d.items()))\n", "sorted", "list", "was {0: 0, 1: 0}"),
        ("def f(**more: int):\n    return more.get('x', 0)\n", "return ", "return -", "f(x=1)"),
        ("def f(n: int):\n    return 1\n", "n: int", "count: int", "by name"),
        ("def f(n: int = 3):\n    return n\n", "3", "4", "f(): was 3, now 4"),
        ("def f(n: bool):\n    return n\n", "return n", "open('made', 'w')\n    return n", "now writes files"),
    ],
)
def test_differences(project, model, source, old, new, found):
    check = behaviour(project, model, source, old, new)
    assert check.outcome == "failed" and found in check.detail, check


def test_nan_plain_objects_and_a_looser_equality_are_alike(project, model):
    source = """
        class Plain:
            def __init__(self, n):
                self.n = n

        class Loose(Plain):
            def __eq__(self, other):
                return True

        def f(n: bool):
            return float("nan"), Plain(n), Loose(1), {1, 9}
    """
    check = behaviour(project, model, source, "Loose(1), {1, 9}", "Loose(2), {9, 1}")
    assert (check.outcome, check.detail) == ("passed", "alike on 2 inputs, 0 from tests")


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
    assert check.outcome == "skipped" and "not comparable" in check.detail and why in check.detail, check
    assert victim.read_text() == "kept"


def test_a_held_refactor_is_still_compared_when_it_is_applied(project, model):
    project.write("m.py", "def f(n: bool):\n    a = n\n    return a\n")
    model.will("def f(n: bool):\n    return True\n")
    held = project.fix("m.py::f", preserve=True)
    assert "f(False): was False, now True" in project.caveman("apply", held.id, "--verify", "syntax").err


def test_other_languages_are_told_so(project, model):
    project.write("a.go", "package a\n\nfunc f() {}\n")
    for flag in ("--preserve", "--callers"):
        ran = project.caveman("fix", "a.go::f", "go", flag)
        assert (ran.code, f"{flag} works only for Python" in ran.err, model.received) == (2, True, [])
