"""Replies of any shape, through the whole path. splices/ has the cases of what is written where."""

from textwrap import indent

import pytest

from tests.endpoint import block

pytestmark = pytest.mark.without("sandbox")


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


CACHED = f"from functools import cache\n\n@cache\n{OLD}"
UNDOCUMENTED = OLD.replace('    """In square metres."""\n', "")


@pytest.mark.parametrize(
    ("before", "reply", "instruction"),
    [
        (CACHED, OLD, "remove @cache"),
        (CACHED, OLD, "rename the decorator to cached"),
        (OLD, UNDOCUMENTED, "delete its docstring"),
        (OLD, OLD.replace(":\n", ":  # noqa: E741\n", 1), "add a noqa"),
    ],
)
def test_a_loss_that_the_instruction_mentions_waits_for_a_person(project, model, before, reply, instruction):
    project.write("m.py", before)
    model.will(block(reply))
    held = project.fix("m.py::area", instruction, verify="syntax", yes=True)
    assert (held.status, held.rounds) == ("held", 1)
    assert project.read("m.py") == before
    assert project.caveman("apply", held.id, "--verify", "syntax").code == 0
    assert project.read("m.py").removeprefix("from functools import cache\n\n") == reply


@pytest.mark.parametrize("instruction", ["use abs", "use abs, and keep the decorators", "do not remove @cache"])
def test_any_other_loss_goes_back_to_the_model(project, model, instruction):
    project.write("m.py", CACHED)
    model.will(block(NEW), block(f"@cache\n{NEW}"))
    result = project.quick_fix("m.py::area", instruction)
    assert (result.status, result.rounds) == ("applied", 2)


@pytest.mark.parametrize(("allow", "status"), [("@functools.cache", "applied"), ("@other", "rejected")])
def test_allow_takes_a_single_name(project, model, allow, status):
    project.write("m.py", CACHED)
    model.will(block(NEW))
    assert project.quick_fix("m.py::area", allow=[allow], rounds=1).status == status


def test_a_model_that_declines_is_quoted_and_not_asked_for_ever(project, model):
    project.write("m.py", OLD)
    model.will("That needs another file.", "I cannot: it needs an edit to shapes.py.", "No.")
    result = project.quick_fix("m.py::area")
    assert (result.message, result.rounds) == ("Gave up: the model sends no code.", 2)
    assert result.notes == ("The model says: I cannot: it needs an edit to shapes.py.",)


def test_words_beside_the_code_reach_the_user(project, model):
    project.write("m.py", OLD)
    model.will(f"Here is the function:\n{block(NEW)}\nI could not edit CHANGES.md.")
    assert project.quick_fix("m.py::area").notes == ("The model says: I could not edit CHANGES.md.",)


def test_a_dropped_part_of_a_reply_is_not_shown_as_tried(project, model):
    project.write("m.py", "def helper():\n    return 1\n\n\ndef area():\n    return helper()\n")
    model.will(block("def helper():\n    return 'DROPPED'\n\n\ndef area():\n    return helper() + missing"))
    project.fix("m.py::area", verify="types", rounds=2)
    attempt = model.received[1].prompt.partition("This attempt failed")[2]
    assert "helper() + missing" in attempt
    assert "DROPPED" not in attempt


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
