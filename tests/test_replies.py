"""From a model's text to the new file."""

from textwrap import dedent, indent

import pytest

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


def test_imports_and_helpers_go_where_a_person_would_put_them(edit):
    helper = "def _round(x: Optional[float]):\n    return math.ceil(x)\n\n\n"
    function = OLD.replace("return size", "return _round(size)")
    unused = "def demo():\n    return json.dumps(1)\n\n"
    _, file = edit(block(f"import math, json, os\nfrom typing import Optional\n\n{helper}{unused}{function}"))
    assert (
        file == HEAD.replace("import os", "import math\nimport os").replace("Any", "Any, Optional") + helper + function
    )


def test_a_new_method_lands_in_the_class(edit):
    reply = "def size(self):\n    return self._twice(1)\n\ndef _twice(self, x):\n    return 2 * x"
    _, file = edit(block(reply), "class Room:\n    def size(self):\n        return 1\n", "Room.size")
    namespace = {}
    exec(file, namespace)
    assert namespace["Room"]().size() == 2


def test_another_symbol_is_never_changed_and_the_attempt_is_named(edit):
    result, file = edit(block(f"def other():\n    return 2\n\n{NEW}"))
    assert file == HEAD + NEW
    assert "other" in result.notes[0]


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("def area(width, height):\n    assert width\n    # ... rest unchanged", "leaves out code"),
        ("def area(width, height):\n    assert width\n    ...", "leaves out code"),
        ("def surface(width, height):\n    return 1", "no function named area"),
        ("def sum(x):\n    return x\n\n" + OLD.replace("return size", "return sum(size)"), "already uses the name sum"),
        ("import numpy as os\n" + OLD.replace("return size", "return os.abs(size)"), "would change what os means"),
        (OLD.replace("    return size", "return size"), "indented as if outside"),
    ],
)
def test_an_unusable_reply_is_refused_with_its_reason(edit, reply, why):
    result, file = edit(block(reply))
    assert (result.status, file) == ("rejected", HEAD + OLD)
    assert why in result.errors[0]


@pytest.mark.parametrize(("instruction", "status"), [("use abs", "rejected"), ("remove the @cache", "applied")])
def test_a_decorator_goes_only_when_asked(edit, instruction, status):
    assert (
        edit(block(NEW), f"from functools import cache\n\n@cache\n{OLD}", instruction=instruction)[0].status == status
    )


def test_a_lost_docstring_is_kept_and_a_lost_comment_is_named(edit):
    result, file = edit(block("def area(width, height):\n    size = abs(width * height)\n    return size"))
    assert '"""In square metres."""' in file
    assert "docstring" in result.notes[0] and "# Walls do not count." in result.notes[1]


def test_strings_keep_their_values_when_the_reply_is_indented_anew(edit):
    old = dedent('''\
        class Page:
            def text(self):
                return """a
          b"""
        ''')
    _, file = edit(block('def text(self):\n    return """a\n  b""" + """\n c"""'), old, "text")
    namespace = {}
    exec(file, namespace)
    assert namespace["Page"]().text() == "a\n  b\n c"


def test_a_fence_inside_a_docstring_does_not_end_the_function(edit):
    old = 'def area():\n    """Use:\n\n```\narea()\n```\n    """\n    return 1\n'
    assert edit(block(old.replace("1", "2")), old)[1] == old.replace("1", "2")


def test_an_import_and_a_constant_above_an_indented_method_are_kept(edit):
    reply = "import math\n\nSIDES = 4\n\n    def size(self):\n        return math.sqrt(SIDES)"
    _, file = edit(block(reply), "class Room:\n    def size(self):\n        return 1\n", "Room.size")
    namespace = {}
    exec(file, namespace)
    assert namespace["Room"]().size() == 2
