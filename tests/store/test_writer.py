"""A write is whole or not at all, and never over someone's save."""

import os
from contextlib import closing

import pytest

from caveman_refactor.errors import UsageError
from caveman_refactor.events import Unattended
from caveman_refactor.project.redaction import Redactor
from caveman_refactor.store.journal import Journal
from caveman_refactor.store.writer import SavedMeanwhile, Writer
from verifiers.change import FileChange

CHANGE = {
    "a.py": FileChange(b"a = 1\n", b"a = 2\n"),
    "new/b.py": FileChange(None, b"b = 2\n"),
    "c.py": FileChange(b"c = 1\n", None),
    "d.py": FileChange(b"d = 1\n", b"d = 2\n"),
}


@pytest.fixture
def write(project):
    project.write_all({path: file.before for path, file in CHANGE.items() if file.before})
    (project.root / ".caveman").mkdir()

    def write():
        with closing(Journal(project.root / ".caveman", Redactor())) as journal:
            writer = Writer(project.root, journal, Unattended())
            with writer.lock():
                writer.write(CHANGE, ["run"], "applied")

    return write


def test_files_are_changed_made_and_deleted(project, write):
    write()
    assert project.sources() == {"pyproject.toml": b"", "a.py": b"a = 2\n", "new/b.py": b"b = 2\n", "d.py": b"d = 2\n"}


def test_each_old_text_is_backed_up(project, write):
    write()
    assert {file.read_bytes() for file in project.root.glob(".caveman/backups/*")} == {
        b"a = 1\n",
        b"c = 1\n",
        b"d = 1\n",
    }


def test_a_save_in_the_last_file_is_kept_and_the_others_are_taken_back(project, write):
    project.write("d.py", "mine = 1\n")
    before = project.sources()
    with pytest.raises(SavedMeanwhile, match=r"d\.py"):
        write()
    assert project.sources() == before


def test_one_read_only_file_stops_all(project, write):
    (project.root / "d.py").chmod(0o444)
    before = project.sources()
    with pytest.raises(UsageError, match=r"d\.py is read-only"):
        write()
    assert project.sources() == before


def test_a_file_of_the_same_size_gets_another_second(project, write):
    """Or Python would go on using its old bytecode."""
    file = project.root / "a.py"
    ahead = file.stat().st_mtime + 60
    os.utime(file, (ahead, ahead))
    write()
    assert int(file.stat().st_mtime) > int(ahead)
