"""Edits that wait for a person: review, apply and drop."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.endpoint import block, replacing

pytestmark = pytest.mark.without("types", "sandbox")


NAMES = ["a", "b", "c"]


@pytest.fixture
def waiting(project, model):
    project.write("m.py", "\n\n".join(f"def {name}():\n    x = 1\n    return x\n" for name in NAMES))
    model.will(replacing("= 1", "= 2"))
    listed = "".join(f"m.py::{name}\n" for name in NAMES)
    rows = project.caveman("batch", "-m", "two", "--max-diff", "0.01", "--json", stdin=listed).rows
    assert [row["status"] for row in rows] == ["held"] * 3
    return {row["target"][-1]: row["id"] for row in rows} | {"batch": rows[0]["batch"]}


def typing(project, keys, *arguments):
    ours, theirs = pty.openpty()
    streams, shown = dict.fromkeys(("stdin", "stdout", "stderr"), theirs), b""
    with subprocess.Popen(["caveman", *arguments], cwd=project.root, env=os.environ | {"TERM": "dumb"}, **streams):
        os.close(theirs)
        os.write(ours, keys.encode())
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_a_batch_stands_for_its_edits_that_wait(project, waiting):
    assert project.caveman("drop", waiting["b"], "nonsense").code == 2
    assert "+    x = 2" in project.caveman("log", waiting["b"]).out
    assert project.caveman("drop", waiting["b"]).code == 0
    assert project.caveman("apply", waiting["b"]).code == 2
    rows = project.caveman("apply", waiting["batch"], "--verify", "syntax", "--json").rows
    assert sorted(row["target"] for row in rows if row["status"] == "applied") == ["m.py::a", "m.py::c"]
    assert project.caveman("drop", waiting["a"]).code == 2
    assert project.caveman("undo", waiting["batch"]).code == 0
    assert "2" not in project.read("m.py")


def test_edits_that_are_applied_together_are_verified_once(project, waiting, tmp_path):
    counts = f"open({str(tmp_path / 'runs')!r}, 'a').write('.')"
    project.write("test_m.py", f"import m\n\ndef test_all():\n    {counts}\n    assert m.a() and m.b() and m.c()\n")
    assert "3 applied" in typing(project, "a\na\na\n", "review")
    assert (tmp_path / "runs").read_text() == "."


def test_one_that_no_longer_fits_stops_no_other(project, waiting):
    project.change("m.py", "= 1", "= 5")
    ran = project.caveman("apply", waiting["a"], waiting["b"], "--verify", "syntax", "--json")
    assert ran.code == 3
    assert [row["status"] for row in ran.rows] == ["conflict", "applied"]


def test_review_applies_drops_skips_and_asks_again(project, waiting, model):
    assert "needs a terminal" in project.caveman("review").err
    model.will(replacing("= 1", "= 3"))
    shown = typing(project, "what\nd\nr\nmake it three\na\ns\n", "review", "--verify", "syntax")
    assert "1 applied, 1 dropped, 1 edit still waiting" in shown
    assert "> +    x = 2\nThis time: make it three" in model.received[-1].prompt
    assert project.read("m.py").count("= 3") == 1
    assert project.read("m.py").count("= 1") == 2
    assert "1 of 1" in typing(project, "\x04", "review")


def test_an_edit_that_rewrote_a_test_may_do_so_again(project, model):
    test = "def test_a():\n    assert a() == 1\n"
    project.write_all({"m.py": "def a():\n    x = 1\n    return x\n", "test_m.py": f"from m import a\n\n\n{test}"})
    model.will(replacing("= 1", "= 2"), block(test.replace("1", "2")))
    assert project.fix("m.py::a", update_tests=True).status == "held"
    model.will(replacing("= 1", "= 3"), block(test.replace("1", "3")))
    assert "1 applied" in typing(project, "r\nmake it three\na\n", "review")
    assert "a() == 3" in project.read("test_m.py")


def test_a_diff_is_kept_whole_where_a_port_comes_before_a_decorator(project, model):
    project.write("m.py", "def a():\n    return 1\n")
    model.will(block('URL = "http://localhost:8000"\n@staticmethod\ndef a():\n    return URL'))
    held = project.fix("m.py::a", max_diff=0.01)
    assert "localhost:8000" in held.diff
    assert project.caveman("log", held.id, "--json").json["diff"] == held.diff
