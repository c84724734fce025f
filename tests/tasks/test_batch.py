"""Many functions in one command."""

import threading

import pytest

from tests.endpoint import fault, replacing
from tests.project import wait_until

pytestmark = pytest.mark.without("types", "sandbox")


BUMP = replacing("x = 0", "x = 1")
QUICK = ("--verify", "syntax", "--json")


@pytest.fixture(autouse=True)
def functions(project):
    for path in ("src/a.py", "src/b.py"):
        project.write(path, "".join(f"def f{n}():\n    x = 0\n    return x\n" for n in range(3)))


@pytest.mark.parametrize(
    "text",
    [
        "src/a.py::f0\nsrc/b.py::f1 say so, briefly\n",
        "\ufeff# todo\r\n\r\n  src\\a.py::f0  \r\nsrc/b.py:5\tsay so, briefly",
        '{"target": "src/a.py::f0"}\n{"target": "src/b.py::f1", "instruction": "say so, briefly"}\n',
        '\ufeffTarget,Instruction\r\nsrc/a.py::f0,\r\nsrc/b.py::f1,"say so, briefly"\r\n,\r\n',
        '#,target,instruction\n1,src/a.py::f0,\n# 2,src/a.py::f1,\n#3,src/b.py::f1,"say so, briefly"\n',
        "#\tinstruction\ttarget\n1\t\tsrc/a.py::f0\n2\tsay so, briefly\tsrc/b.py::f1\n",
        "# one a line, target, instruction\nsrc/a.py::f0\nsrc/b.py::f1 say so, briefly\n",
        "# format, target, instruction\nsrc/a.py::f0\nsrc/b.py::f1 say so, briefly\n",
        '```csv\n#,target,instruction\n#REF!,src/a.py::f0,\n2,src/b.py::f1,"say so, briefly"\n```\n',
        "instruction;path;function\n;src/a.py;f0\nsay so, briefly;src/b.py;f1\n",
    ],
)
def test_a_list_as_people_save_it(project, model, text):
    project.write("list", text.encode())
    rows = project.caveman("batch", "list", "-m", "default", "--plan", "--json").rows
    assert [row["instruction"] for row in rows] == ["default", "say so, briefly"]
    assert model.received == []


def test_every_bad_line_is_named_before_any_request(project, model):
    ran = project.caveman("batch", "-m", "go", stdin="src/a.py::f0\nsrc/a.py::nope\n\nwhat\n")
    assert ran.code == 2
    assert "stdin:2" in ran.err
    assert "stdin:4" in ran.err
    assert model.received == []


def test_selection_by_pattern_and_by_what_is_missing(project):
    project.write("src/deep/c.py", 'def f1() -> int:\n    return 1\ndef f2():\n    """Said."""\n')

    def planned(*arguments):
        return [row["target"] for row in project.caveman("batch", *arguments, "-m", "go", "--plan", "--json").rows]

    assert planned("src/**/*.py::f1") == ["src/a.py::f1", "src/b.py::f1", "src/deep/c.py::f1"]
    assert planned("src/deep/*.py::*", "--missing", "annotations") == ["src/deep/c.py::f2"]
    assert planned("src/deep/*.py::*", "--missing", "docstring") == ["src/deep/c.py::f1"]


def test_requests_fly_together_all_edits_land_and_one_undo_takes_them_back(project, model):
    before, together = project.sources(), threading.Barrier(6, timeout=60)
    model.will(lambda request: (together.wait(), BUMP(request))[1])
    ran = project.caveman("batch", "src/*.py::*", "-m", "go", "--jobs", "6", *QUICK)
    assert ran.code == 0
    assert [row["status"] for row in ran.rows] == ["applied"] * 6
    assert "x = 0" not in project.read("src/a.py") + project.read("src/b.py")
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_two_edits_that_fail_together_never_both_land(project, model):
    project.write("test_a.py", "from a import *\ndef test_sum():\n    assert f0() + f1() + 0 * f2() < 2\n")
    model.will(BUMP)
    ran = project.caveman("batch", "src/a.py::*", "-m", "go", "--rounds", "1", "--json")
    statuses = {row["target"][-2:]: row["status"] for row in ran.rows}
    assert ran.code == 1
    assert statuses["f2"] == "applied"
    assert {statuses["f0"], statuses["f1"]} == {"applied", "rejected"}


def test_a_function_and_one_nested_in_it_take_turns(project, model):
    project.write("m.py", "def outer():\n    def inner():\n        return 1\n    return inner\n")
    model.will(replacing(":\n", ":  # seen\n"))
    assert project.caveman("batch", "-m", "go", "-y", *QUICK, stdin="m.py::outer\nm.py::outer.inner").code == 0
    assert project.read("m.py").count("# seen") == 2


def test_a_lasting_fault_stops_the_whole_batch(project, model):
    model.will(fault(402, "Top up"))
    ran = project.caveman("batch", "src/*.py::*", "-m", "go", "--jobs", "1", *QUICK)
    assert ran.code == 4
    assert len(ran.rows) == 6
    assert len(model.received) == 1


def test_the_whole_batch_keeps_to_its_budget(project, model):
    model.will(BUMP)
    rows = project.caveman("batch", "src/*.py::*", "-m", "go", "--total-budget", "200", *QUICK).rows
    assert 0 < sum(sum(row["usage"].values()) for row in rows) <= 200


def test_resume_after_a_kill_pays_only_for_what_is_left(project, model):
    before, released = project.sources(), threading.Event()
    model.will(BUMP, BUMP, BUMP, lambda request: released.wait(120) and "Too late.")
    running = project.start("batch", "src/*.py::*", "-m", "go", "--jobs", "1", *QUICK)
    wait_until(lambda: len(model.received) == 4 and str(project.sources()).count("x = 1") == 3)
    running.kill()
    running.wait()
    released.set()
    model.will(BUMP)
    ran = project.caveman("batch", "src/*.py::*", "-m", "go", "--resume", *QUICK)
    assert ran.code == 0
    assert len(model.received) == 3
    assert str(project.sources()).count("x = 1") == 6
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_shards_write_patches_that_apply_together(project, model, tmp_path):
    project.commit_all()
    model.will(BUMP)
    for n in "12":
        shard = "--shard", f"{n}/2", "--patch", tmp_path / f"{n}.patch"
        project.run("caveman", "batch", "src/*.py::*", "-m", "go", *shard, *QUICK)  # each with its own hash seed
    assert project.git("status", "--porcelain") == ""
    assert len(model.received) == 6
    project.git("apply", tmp_path / "1.patch", tmp_path / "2.patch")
    assert str(project.sources()).count("x = 1") == 6


def test_two_different_helpers_of_one_name_do_not_merge(project, model):
    project.write("m.py", "def f():\n    return 1\n\n\ndef g():\n    return 2\n")
    both_asked = threading.Barrier(2)

    def with_helper(request):
        both_asked.wait(60)
        head, value = request.function.split("return ")
        return f"def value():\n    return {value}\n{head}return value()\n"

    model.will(with_helper)
    rows = project.caveman(
        "batch", "m.py::*", "-m", "go", "--verify", "syntax", "--yes", "--rounds", "1", "--json"
    ).rows
    assert sorted(row["status"] for row in rows) == ["applied", "rejected"]


@pytest.mark.parametrize("password", ["{password}", "hunter2"])
def test_resume_never_writes_a_redacted_reply(project, model, password):
    source = f'def dsn(password):\n    x = 0\n    return f"postgresql://app:{password}@db/{{x}}"\n'
    project.write("m.py", source)
    model.will(BUMP)
    project.caveman("batch", "m.py::*", "-m", "go", "--dry-run", *QUICK)
    assert project.caveman("batch", "m.py::*", "-m", "go", "--resume", *QUICK).code == 0
    assert project.read("m.py") == source.replace("x = 0", "x = 1")


@pytest.mark.parametrize(
    "text", ["Target,Instructions\nsrc/a.py::f0,go\n", '{"target": "src/a.py::f0", "Instructions": "go"}\n']
)
def test_a_field_that_is_nearly_the_instruction_is_not_dropped(project, text):
    ran = project.caveman("batch", "-m", "default", "--plan", stdin=text)
    assert ran.code == 2
    assert "'Instructions' is not read" in ran.err


def test_a_field_that_may_be_the_users_own_is_only_named(project):
    project.write("a.py", "def f():\n    pass\n")
    ran = project.caveman("batch", "-m", "go", "--plan", stdin="A title\ntarget,message,insertions\na.py::f,x,3\n")
    assert ran.code == 0
    assert "'message' is not read" in ran.err
    ran = project.caveman("batch", "-m", "go", "--plan", stdin="a.py::g\ntarget,message\na.py::f,x\n")
    assert ran.code == 2
    assert ":1:" in ran.err
