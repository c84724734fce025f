"""The commit hook, in real repositories."""

import pytest

from tests.endpoint import fault, replacing

NOTE = replacing("    return", "    # seen\n    return")
HOOK = ("hook", "-m", "add a note", "--verify", "syntax")


@pytest.fixture(autouse=True)
def staged(project):
    project.write("m.py", "".join(f"def f{n}():\n    x = {n}\n    return x\n\n" for n in range(3)))
    project.commit_all()
    project.change("m.py", "x = 1", "x = 10")
    project.git("add", "m.py")


def test_only_staged_functions_are_edited_and_the_next_commit_is_free(project, model):
    project.change("m.py", "x = 2", "x = 'unstaged'")
    index = project.git("diff", "--cached")
    model.will(NOTE)
    assert project.caveman(*HOOK).code == 1
    assert project.read("m.py").count("# seen") == 1 and "x = 10\n    # seen" in project.read("m.py")
    assert (project.git("diff", "--cached"), "unstaged" in project.read("m.py")) == (index, True)
    project.change("m.py", "x = 'unstaged'", "x = 2")
    project.git("add", "m.py")
    assert (project.caveman(*HOOK).code, len(model.received)) == (0, 1)


def test_a_function_with_unstaged_changes_is_passed_over(project, model):
    project.change("m.py", "x = 10", "x = 100")
    ran = project.caveman(*HOOK)
    assert (ran.code, "not staged" in ran.err, model.received) == (0, True, [])


def test_check_only_reports(project, model):
    model.will(NOTE)
    ran = project.caveman(*HOOK, "--check")
    assert (ran.code, "+    # seen" in ran.out, project.git("diff")) == (1, True, "")


def test_a_large_commit_is_capped(project, model):
    project.write("new.py", "".join(f"def g{n}():\n    return {n}\n" for n in range(20)))
    project.git("add", "new.py")
    model.will(NOTE)
    assert "--max-functions" in project.caveman(*HOOK, "--max-functions", "2").err
    assert len(model.received) == 2


def test_a_failing_endpoint_stops_only_a_strict_commit(project, model):
    model.will(fault(402, "Top up"))
    assert (project.caveman(*HOOK).code, project.caveman(*HOOK, "--strict").code) == (0, 4)
