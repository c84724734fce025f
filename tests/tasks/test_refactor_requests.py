"""The other ways to ask for a refactor: in words, in a batch, and by a model."""

import pytest

pytestmark = pytest.mark.without("types", "sandbox")

CODE = "def one():\n    return 1\n\n\ndef two():\n    return one() + 1\n\n\ndef spare():\n    return 0\n"
LINES = "m.py::one rename to first\nm.py::two move to n.py\nm.py::spare delete\n"


@pytest.fixture(autouse=True)
def files(project):
    project.write_all({"m.py": CODE, "u.py": "from m import two\n\nX = two()\n"})


@pytest.mark.parametrize("is_dry", [False, True])
def test_the_lines_of_a_batch_build_on_each_other_and_need_no_model(project, is_dry):
    before = project.sources()
    rows = project.caveman("batch", "-", "--json", *(["--dry-run"] if is_dry else []), stdin=LINES).rows
    assert [row["status"] for row in rows] == ["proposed" if is_dry else "applied"] * 3
    if is_dry:
        assert project.caveman("apply", *(row["id"] for row in rows)).code == 0
    assert project.read("m.py") == "def first():\n    return 1\n"
    assert project.read("n.py") == "from m import first\n\n\ndef two():\n    return first() + 1\n"
    assert project.read("u.py").startswith("from n import two\n")
    for _ in rows if is_dry else [0]:
        project.caveman("undo")
    assert project.sources() == before


def test_a_batch_names_what_is_left_and_what_an_earlier_line_has_taken_away(project):
    project.write("README.md", "Call one.\n")
    ran = project.caveman("batch", "-", stdin="m.py::one rename to first\nm.py::one move to n.py\n")
    assert "README.md:1" in ran.out
    assert "If an earlier line has renamed" in ran.out + ran.err


@pytest.mark.parametrize("words", ["delete it", "Remove this unused function.", "move `spare` to n.py"])
def test_plain_words_need_no_model(project, words):
    assert project.fix("m.py::spare", words).status == "applied"
    assert "spare" not in project.read("m.py")


def test_a_model_may_answer_with_a_refactor_which_then_needs_a_yes(project, model):
    model.will("DO: delete", "`DO: move to n.py`")
    result = project.fix("m.py::two", "this belongs in a module of its own")
    assert "DO: move to FILE" in model.received[0].prompt
    assert "still used, at u.py:3" in model.received[1].prompt
    assert result.status == "held"
    assert project.caveman("apply", result.id).code == 0
    assert "def two" in project.read("n.py")


def test_the_agent_refactors_only_where_it_may_write(project, model):
    move = "ACTION: move\nTARGET: m.py::one m.py::two\nTO: {}\n"
    model.will(move.format(".ci/n.py"), move.format("n.py"), "ACTION: done\nSUMMARY: moved")
    assert project.caveman("agent", "part the module").code == 0
    assert not (project.root / ".ci").exists()
    assert project.read("m.py") == "def spare():\n    return 0\n"
    assert project.read("u.py").startswith("from n import two\n")
