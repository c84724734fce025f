"""Replies of any shape, through the whole path. splices/ has the cases of what is written where."""

from textwrap import indent

import pytest

from caveman_refactor.edit.orders import permits_for
from indexer.permits import Permits
from tests.endpoint import block

OLD = '''def area(width, height):
    """In square metres."""
    # Walls do not count.
    size = width * height
    return size
'''
NEW = OLD.replace("width * height", "abs(width * height)")
HEAD = '"""Rooms."""\n\nimport os\nfrom typing import Any\n\nimport yaml\n\n\ndef other():\n    return sum([1])\n\n\n'


@pytest.fixture
def edit(project, model):
    def edit(reply, file=HEAD + OLD, target="area", instruction="change it"):
        project.write("m.py", file.encode())
        model.will(reply)
        return project.quick_fix(f"m.py::{target}", instruction, rounds=1), project.read("m.py")

    return edit


@pytest.mark.parametrize(
    "reply",
    [
        NEW,
        f"Sure: ```python\n{NEW}```\nThat takes the absolute value.",
        f"<think>\nPerhaps\n{block(OLD.replace('*', '+'))}\n</think>\n{block(NEW)}",
        f"Perhaps\n{block(OLD.replace('*', '+'))}\n</think>\n{block(NEW)}",
        f"<thought>Perhaps\n{block(OLD.replace('*', '+'))}\nNo.</thought>{block(NEW)}",
        f"<think>One.</think>\n<think>\n{block(NEW)}\n{block(OLD.replace('*', '+'))}\n</think>\n{block(NEW)}",
        f"Before:\n{block(OLD)}\nAfter:\n{block(NEW)}\nUse it so:\n{block('print(area(1, 2))')}",
        f"After:\n{block(NEW)}\nIt used to be:\n{block(OLD)}",
        f"1. The change:\n{indent(block(NEW), '   ')}",
        f"~~~py\n{NEW}~~~",
        f"```python\n{NEW}",
        block(HEAD + NEW + "\nassert area(1, 1) == 1"),
        block(indent(NEW, "    ")),
        block(NEW.replace("    ", "  ")),
        block(NEW).replace("\n", "\r\n"),
    ],
)
def test_the_function_is_found_in_a_reply_of_any_shape(edit, reply):
    assert edit(reply)[1] == HEAD + NEW


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [((), "rejected", "add --allow decorators"), (("--allow", "decorators"), "applied", "removes @cache")],
)
def test_a_loss_takes_the_option_that_its_refusal_names(project, model, options, status, said):
    project.write("m.py", f"from functools import cache\n\n@cache\n{OLD}")
    model.will(block(NEW))
    result = project.caveman("fix", "m.py::area", "use abs", "--json", "--verify", "syntax", *options).json
    assert result["status"] == status
    assert said in str(result)
    assert not any("--allow" in request.prompt for request in model.received)


@pytest.mark.parametrize(
    ("instruction", "kinds", "names"),
    [
        ("remove @cache", "", "cache"),
        ("Please drop the lru_cache decorator, and add a guard.", "", "lru_cache"),
        ("remove @functools.cache and @log", "", "cache log"),
        ("use @cache instead of @memo", "", "memo"),
        ("replace @staticmethod with @classmethod", "", "staticmethod"),
        ("remove the decorator cache", "", "cache"),
        ("remove all decorators", "decorators", ""),
        ("delete its docstring", "docstring", ""),
        ("add # type: ignore to that line", "suppressions", ""),
        ("silence the mypy error", "suppressions", ""),
        ("make it static", "", "static classmethod"),
        ("change @staticmethod to @classmethod", "", "staticmethod"),
        ("turn it into a classmethod", "", "staticmethod"),
        ("Could you remove the docstring: it's not true?", "docstring", ""),
        ("keep the docstring and remove @cache", "", "cache"),
        ("remove the unused methods foo and bar", "", "foo bar"),
        ("remove the docs for the timeout parameter", "", ""),
        ("remove retry on 404", "", ""),
        ("remove timeout from the repr", "", ""),
        ("export it as CSV", "", ""),
        ("silence the mypy error by fixing the type", "", ""),
        ("add validation, keep the decorators", "", ""),
        ("validate the decorator's name", "", ""),
        ("remove the document title", "", ""),
        ("remove the cache entry when it is stale", "", ""),
        ("remove the typo in the docstring", "", ""),
        ("remove the docstring's typo", "", ""),
        ("do not, whatever happens, remove @cache", "", ""),
        ("don't remove @cache", "", ""),
        ("fix the eslint warning", "", ""),
        ("fix this without a type: ignore", "", ""),
        ("suppress the KeyError and check the type", "", ""),
    ],
)
def test_only_a_plain_order_lifts_a_guard(instruction, kinds, names):
    assert permits_for(instruction, ()) == Permits(frozenset(kinds.split()), frozenset(names.split()))


@pytest.mark.parametrize(
    ("old", "new", "ratio"),
    [
        ("def f(a, b):\n    return a\n", "def f(\n    a: int,\n    b: int,\n):\n    return a\n", 0.5),
        ("def f():\n    return 1\n", 'def f():\n    """One.\n\n    Always.\n    """\n    return 1\n', 0.2),
        ("def f():\n    return g(1, 2) + 3\n", "def f():\n    return (\n        g(1, 2)\n        + 3\n    )\n", 0),
        ("def f():\n    return g(\n        1,\n        2,\n    )\n", "def f():\n    return g(1, 2)\n", 0),
        ("def f():\n    return [\n        1,\n        2,\n    ]\n", "def f():\n    return [1]\n", 0.8),
        ("def f(u):\n    return (u + 1) * 2\n", "def f(u):\n    return u + 1 * 2\n", 0.5),
    ],
    ids=["signature", "docstring", "wrapped", "joined", "loss", "brackets"],
)
def test_the_gate_counts_what_changes_and_not_its_layout(edit, old, new, ratio):
    assert edit(block(new), old, "f")[0].diff_ratio == pytest.approx(ratio)
