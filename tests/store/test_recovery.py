"""What the next command does after a kill between two files, and what the journal keeps."""

import os
import re
import sys

import pytest

from caveman_refactor.project.command import Command
from caveman_refactor.store.writer import open_writer
from caveman_refactor.tasks.applying import apply
from tests.endpoint import block, replacing

pytestmark = pytest.mark.without("sandbox")


OLD = {
    "m.py": "def alpha(n):\n    return n\n",
    "u.py": "from m import alpha\n\nalpha(1)\n",
    "v.py": "from m import alpha\n\nalpha(2)\n",
}
NEW = {path: text.replace("alpha", "omega") for path, text in OLD.items()}
RENAME = ("fix", "m.py::alpha", "rename to omega", "--callers", "--verify", "syntax")
KILLED = """
import os, pathlib
from caveman_refactor.cli import caveman
replace = pathlib.Path.replace
def dying(self, target):
    is_source = str(target).endswith(".py")
    if {writes_one} or not is_source:
        replace(self, target)
    return os._exit(9) if is_source else target
pathlib.Path.replace = dying
caveman()
"""


def texts(project):
    return {path: project.read(path) for path in OLD}


def kill(project, *arguments, writes_one=True):
    """Run a command that dies at its first source file: just after it is written, or just before."""
    assert project.run(sys.executable, "-c", KILLED.format(writes_one=writes_one), *arguments).code == 9


def first_written(project):
    return next(path for path in OLD if project.read(path) == NEW[path])


@pytest.fixture
def committed(project):
    project.write_all(OLD)
    project.commit_all()
    return project


@pytest.fixture
def torn(committed):
    kill(committed, *RENAME)
    return committed


def test_a_write_that_nobody_has_touched_is_taken_back_and_named_once(torn):
    written = first_written(torn)
    assert f"taken back in {written}" in torn.caveman("log").err
    assert torn.git("status", "--porcelain") == ""
    assert torn.caveman("log").err == ""


def save(project):
    project.write(first_written(project), NEW[first_written(project)] + "# mine\n")


def stage(project):
    project.git("add", first_written(project))


def commit(project):
    project.git("commit", "-qam", "half")


def finish_another(project):
    project.write("v.py", NEW["v.py"] + "# by hand\n")


def lose_backups(project):
    for backup in project.root.glob(".caveman/backups/*"):
        backup.unlink()


def damage_backups(project):
    for backup in project.root.glob(".caveman/backups/*"):
        backup.write_text("")


@pytest.mark.parametrize("move_on", [save, stage, commit, finish_another, lose_backups, damage_backups])
def test_files_that_cannot_be_taken_back_stay_and_are_named(torn, move_on):
    move_on(torn)
    before = texts(torn)
    ran = torn.caveman("log")
    assert ran.code == 0
    assert texts(torn) == before
    assert set(re.findall(r"backups/\w+-(\w+\.py)\.bak", ran.err)) == OLD.keys()
    assert list(torn.root.glob(".caveman-*")) == []


@pytest.mark.parametrize(("version", "whole"), [("old", OLD), ("new", NEW)])
def test_the_copies_that_are_named_make_the_project_whole(torn, version, whole):
    commit(torn)
    [run] = torn.caveman("log", "--json").json["runs"]
    told = torn.caveman("log", run["id"]).out
    for copy, path in re.findall(rf"{version}\s+text\s+is\s+in\s+(\S+-(\w+\.py)\.bak)", told):
        torn.write(path, torn.read(copy))
    assert texts(torn) == whole


def test_a_write_that_was_finished_by_hand_stands_and_can_be_undone(torn):
    torn.write_all(NEW)
    commit(torn)
    torn.caveman("log")
    assert texts(torn) == NEW
    torn.caveman("undo")
    assert texts(torn) == OLD


@pytest.mark.parametrize(("is_committed", "whole", "status"), [(False, OLD, "undone"), (True, NEW, "applied")])
def test_a_killed_undo_ends_whole(committed, is_committed, whole, status):
    committed.caveman(*RENAME)
    if is_committed:
        commit(committed)
    kill(committed, "undo")
    ran = committed.caveman("log", "--json")
    assert "The undo of run" in ran.err
    assert texts(committed) == whole
    assert ran.json["runs"][0]["status"] == status


def test_a_hard_link_that_a_write_splits_is_named(committed):
    os.link(committed.root / "u.py", committed.root / "u.txt")
    assert "u.py had a hard link" in committed.caveman(*RENAME).err


def test_a_program_finds_warnings_among_the_notes(project, model):
    project.write_all(OLD)
    os.link(project.root / "m.py", project.root / "m.txt")
    model.will(replacing("return n", "return +n"))
    assert "m.py had a hard link" in project.quick_fix("m.py::alpha").notes[-1]


def test_a_waiting_edit_outlives_later_commands_and_can_then_be_undone(project, model, monkeypatch):
    monkeypatch.setattr("caveman_refactor.store.journal.COMMANDS_KEPT", 2)
    project.write_all(OLD)
    model.will(replacing("return n", "return +n"), block(OLD["m.py"]))
    waiting = project.quick_fix("m.py::alpha", dry_run=True)
    for _ in range(3):
        project.quick_fix("m.py::alpha")
    opened = Command.open(project.root, {"verify": "syntax"})
    with open_writer(opened) as writer:
        assert next(apply(opened, writer, writer.journal.find(waiting.id))).status == "applied"
    assert len(project.caveman("log", "--json").json["runs"]) == 3
    assert project.caveman("undo", waiting.id).code == 0


def test_a_kill_before_any_file_leaves_nothing_to_settle(committed):
    kill(committed, *RENAME, writes_one=False)
    committed.write("u.py", "# mine\n")
    assert committed.caveman("log").err == ""
    assert texts(committed) == OLD | {"u.py": "# mine\n"}
