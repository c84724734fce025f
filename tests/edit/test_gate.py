"""How large a change may be without a yes."""

import pytest

from tests.endpoint import block

pytestmark = pytest.mark.without("sandbox")


TWO_LINES = "def f(n):\n    return n\n"


@pytest.mark.parametrize(
    ("old", "new", "max_diff", "status"),
    [
        (TWO_LINES, "def f(n, more=0):\n    return n + more", 0.5, "applied"),
        (TWO_LINES, "def f(n, more=0):\n    return n + more", 0.4, "held"),
        (TWO_LINES, "def f(n, more=0):\n    total = n + more\n    return total", 0.5, "held"),
        ("def f(n):\n    a = n\n    b = a\n    return b\n", TWO_LINES, 0.5, "held"),
    ],
)
def test_two_lines_out_and_two_in_pass_unless_the_gate_was_lowered(project, model, old, new, max_diff, status):
    project.write("m.py", old)
    model.will(block(new))
    result = project.fix("m.py::f", verify="syntax", max_diff=max_diff)
    assert result.diff_ratio > 0.5
    assert result.status == status
