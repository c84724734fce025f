"""Stretches that a reply leaves out of a long definition."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caveman_refactor.prompt.elisions import restored
from indexer.errors import UnusableCode
from indexer.source.target import Target
from tests.endpoint import block

STEPS = [f"    total += {number}" for number in range(40)]
LINES = ["def tally(total):", *STEPS, "    return total"]
MARK = "    # <same>"


def definition(lines):
    return Target("m.py", "tally", "function", 0, 1, "\n".join(lines) + "\n")


def test_only_the_changed_stretch_is_written_and_the_whole_is_gated(project, model):
    project.write("m.py", "\r\n".join([*LINES, ""]).encode())
    model.will(block("\n".join([LINES[0], MARK, *STEPS[8:10], "    total -= 10", *STEPS[11:13], MARK, LINES[-1]])))
    result = project.quick_fix("m.py::tally", yes=False)
    assert "`# <same>`" in model.received[0].prompt
    assert project.read("m.py") == "\r\n".join([*LINES, ""]).replace("+= 10", "-= 10")
    assert result.diff_ratio == pytest.approx(1 / 42)


def test_a_short_function_gets_no_such_offer(project, model):
    project.write("m.py", "def f():\n    return 1\n")
    model.will(block("def f():\n    return 2"))
    project.quick_fix("m.py::f")
    assert "<same>" not in model.received[0].prompt


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        ([LINES[0], "    total = 0", MARK, LINES[-1]], "not between unchanged lines"),
        ([LINES[0], MARK, STEPS[5], "    return 0"], "not between unchanged lines"),
        ([LINES[0], MARK], "not between unchanged lines"),
        ([*STEPS[8:10], MARK, *STEPS[2:4]], "not between unchanged lines"),
        ([f"    {line}" for line in (LINES[0], MARK, LINES[-1])], "indent the code exactly"),
    ],
)
def test_a_mark_that_is_not_anchored_is_refused(reply, fault):
    with pytest.raises(UnusableCode, match=fault):
        restored("\n".join(reply), [definition(LINES)])


def test_a_mark_that_fits_twice_is_refused():
    twice = definition([LINES[0], *STEPS[:5], *STEPS[:5], LINES[-1]])
    with pytest.raises(UnusableCode, match="several places"):
        restored("\n".join([LINES[0], "    total = 0", *STEPS[:2], MARK, LINES[-1]]), [twice])


def test_a_method_may_come_without_its_margin():
    method = definition([f"    {line}" for line in LINES])
    assert restored("\n".join([LINES[0], MARK, LINES[-1]]), [method]) == "\n".join(LINES)


@given(st.lists(st.sampled_from(["    a()", "    b()", "    c()", "    d()", ""]), min_size=8, max_size=30), st.data())
def test_with_all_the_rest_copied_a_stretch_comes_back_exactly_or_not_at_all(body, data):
    lines = [LINES[0], *body, LINES[-1]]
    start = data.draw(st.integers(1, len(lines) - 2))
    end = data.draw(st.integers(start, len(lines) - 1))
    try:
        assert restored("\n".join([*lines[:start], MARK, *lines[end:]]), [definition(lines)]) == "\n".join(lines)
    except UnusableCode as refusal:
        assert "several places" in str(refusal)
