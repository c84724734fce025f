"""Every byte outside an edit stays, and undo brings back the rest."""

import stat
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.endpoint import block, replacing
from tests.project import Project

pytestmark = pytest.mark.without("sandbox")


TWO = "def one():\n    return 1\n\n\ndef two():\n    return 2\n"
NEIGHBOURS = st.lists(
    st.sampled_from(
        [
            "",
            "# café",
            "\f",
            "x = 'é'  ",
            'text = """\ndef f(a):\n  return a\n"""',
            "y = (1,\n  2)",
            "z = 1; w = \\\n 2",
        ]
    ),
    max_size=4,
)
STATEMENTS = st.lists(
    st.sampled_from(["b = 'é'", "# note", "c = [\n@@1,\n@]", 'd = """\n raw\n"""', "if a:\n@>pass", "e = 1  # why"]),
    max_size=4,
)


@st.composite
def files(draw):
    """A file as bytes, the same file after the edit, and the reply in four spaces and no margin."""
    step, statements = draw(st.sampled_from(["    ", "  ", "\t"])), draw(STATEMENTS)
    owner = draw(st.sampled_from(["", "class C:\n", "def outer():\n", "if True:\n"]))

    def function(margin, step, result):
        body = "".join(f"@{line}\n" for line in [*statements, f"return {result}"])
        return f"{margin}def f(a):\n" + body.replace("@@", "@>").replace("@", margin + step).replace(">", step)

    encoding, cookie = draw(st.sampled_from([("utf-8", ""), ("utf-8-sig", ""), ("latin-1", "# coding: latin-1\n")]))
    above, below = ("".join(f"{line}\n" for line in draw(NEIGHBOURS)) for _ in range(2))
    newline, final = draw(st.sampled_from(["\n", "\r\n", "\r"])), draw(st.booleans())

    def file(result):
        text = cookie + above + owner + function(step * bool(owner), step, result) + below
        return (text if final else text.removesuffix("\n")).replace("\n", newline).encode(encoding)

    return file("a"), file("a + 1"), function("", "    ", "a + 1"), cookie and newline == "\r"


@given(files().filter(lambda case: not case[3]))  # Python itself finds no cookie among bare carriage returns
def test_a_splice_changes_only_the_function_and_undo_restores_it(model, case):
    before, after, reply, _ = case
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        file = project.write("m.py", before)
        model.will(block(reply))
        assert project.quick_fix("m.py::f").status == "applied"
        assert file.read_bytes() == after
        assert project.caveman("undo").code == 0
        assert file.read_bytes() == before


@settings(max_examples=5)
@given(st.permutations(range(4)), st.permutations(range(4)))
def test_edits_can_be_undone_in_any_order(model, edited, undone):
    before = "import os\n" + "".join(f"\n\ndef f{n}():\n    return os.sep\n" for n in range(4))
    with tempfile.TemporaryDirectory() as folder:
        project, runs = Project(Path(folder)), {}
        project.write("m.py", before)
        for n in edited:
            module = ("json", "math", "re", "sys")[n]
            model.will(block(f"import {module}\ndef h{n}():\n    return {module}\ndef f{n}():\n    return h{n}()"))
            runs[n] = project.quick_fix(f"m.py::f{n}").id
        assert [project.caveman("undo", runs[n]).code for n in undone] == [0] * 4
        assert project.read("m.py") == before


def test_a_link_stays_a_link_and_the_mode_stays(project, model):
    real = project.write("real.py", TWO)
    real.chmod(0o751)
    (project.root / "link.py").symlink_to("real.py")
    model.will(replacing("1", "11"))
    assert project.quick_fix("link.py::one").status == "applied"
    assert (project.root / "link.py").is_symlink()
    assert "11" in project.read("real.py")
    assert stat.S_IMODE(real.stat().st_mode) == 0o751


def test_a_read_only_file_is_refused_before_any_request(project, model):
    project.write("m.py", TWO).chmod(0o444)
    assert "read-only" in project.quick_fix("m.py::one").message
    assert not model.received


def test_a_character_that_the_encoding_lacks_is_refused(project, model):
    project.write("m.py", "# coding: latin-1\n" + TWO)
    model.will(replacing("1", "'€'"))
    assert "has no" in project.quick_fix("m.py::one", rounds=1).errors[0]


def test_undo_keeps_later_work_and_an_import_that_it_uses(project, model):
    project.write("m.py", TWO)
    model.will(block("import math\ndef one():\n    return math.e"))
    project.quick_fix("m.py::one")
    project.change("m.py", "return 2", "return math.pi")
    assert project.caveman("undo").code == 0
    assert project.read("m.py") == "import math\n\n\n" + TWO.replace("return 2", "return math.pi")
    assert project.caveman("undo").code == 2


def test_undo_never_overwrites_a_function_changed_since(project, model):
    project.write("m.py", TWO)
    model.will(replacing("1", "11"))
    project.quick_fix("m.py::one")
    project.change("m.py", "11", "111")
    ran = project.caveman("undo")
    assert ran.code == 3
    assert "111" in project.read("m.py")
    assert project.read(ran.err.split()[-1].rstrip(".")) == TWO
