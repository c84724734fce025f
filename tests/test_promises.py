"""What a release offered keeps working, and what it stored keeps opening. released/record.py made the records."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.endpoint import block, fault, replacing
from tests.project import REPOSITORY, Project
from tests.released.record import DESCRIBE_SURFACE, FILES, MORE_FILES, keys_given

pytestmark = pytest.mark.without("sandbox")


RELEASES = sorted(record.parent for record in (REPOSITORY / "tests/released").glob("*/record.json"))
first_release_only = pytest.mark.parametrize("release", [REPOSITORY / "tests/released/42bb367"], ids=["42bb367"])
later_releases = pytest.mark.parametrize(
    "release", [folder for folder in RELEASES if folder.name != "42bb367"], ids=lambda folder: folder.name
)
QUICK = ("--verify", "syntax")
RESULT = """schema id target status message rounds usage diff diff_ratio checks evidence untested_lines still_failing
            edited unresolved notes errors"""
SETTINGS = """api_base api_key api_key_env api_key_command api_key_header headers extra_body local profile escalate model
              wire prediction temperature top_p max_tokens request_timeout retries prompt_price completion_price max_diff
              rounds budget context_budget conventions jobs max_functions turns writable verify require python
              test_command test_timeout exclude"""


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def record(release):
    return json.loads((release / "record.json").read_text())


@pytest.fixture
def used(release, tmp_path):
    """A project as that release left it."""
    project = Project(tmp_path / "used")
    shutil.copytree(release / "project", project.root, dirs_exist_ok=True)
    shutil.copytree(release / "state", project.root / ".caveman")
    return project


def has(value, keys):
    return set(keys.split()) <= value.keys()


def test_the_log_is_whole_and_an_unfinished_write_is_taken_back(used, record):
    assert "def store" in used.read("cut.py")
    assert "save" in used.read("cut_user.py")
    runs = used.caveman("log", "--json").json["runs"]
    assert [run["status"] for run in runs] == record["statuses"]
    assert [used.read(path) for path in ("cut.py", "cut_user.py")] == [FILES["cut.py"], FILES["cut_user.py"]]
    assert not list(used.root.glob(".caveman-*"))
    shown = used.caveman("log", record["ids"]["applied"]).out
    assert all(words in shown for words in ("round up", "math.ceil", "syntax passed", "applied.py.bak"))


def test_a_held_edit_can_be_applied(used, record):
    assert used.caveman("apply", record["ids"]["held"], *QUICK).code == 0
    assert used.read("held.py") == "def half(n):\n    return n >> 1\n"


def test_each_kind_of_edit_can_be_undone_and_applied_again(used, record):
    ids = record["ids"]
    assert [used.caveman("undo", ids[kind]).code for kind in ("applied", "renamed", "batch", "agent")] == [0] * 4
    assert {path: used.read(path) for path in used.sources() if path not in MORE_FILES} == FILES | {
        "pyproject.toml": ""
    }
    assert [used.caveman("apply", ids[kind], *QUICK).code for kind in ("applied", "renamed")] == [0, 0]
    assert "import math" in used.read("applied.py")
    assert "fetch()" in used.read("user.py")


@later_releases
def test_so_can_those_of_classes_of_several_parts_and_of_other_languages(used, record):
    assert {used.caveman("undo", id).code for id in reversed(record["written"])} == {0}
    assert {path: used.read(path) for path in MORE_FILES} == MORE_FILES


@later_releases
def test_an_edit_that_waits_with_its_proof_or_its_finder_lands_as_it_was_shown(used, record):
    for id, diff in record["waiting"].items():
        result = used.caveman("apply", id, "--json").json
        assert (result["status"], result["diff"]) == ("applied", diff)


@later_releases
def test_recorded_keys_and_settings(project, model, record):
    from caveman_refactor.config.layers import KNOWN

    assert set(record["keys"]) <= set(keys_given(project, model))
    assert set(record["settings"]) <= KNOWN.keys()


def test_a_batch_resumes_from_its_stored_replies(used, model):
    ran = used.caveman("batch", "many.py::*", "-m", "start at one", "--resume", *QUICK)
    assert ran.code == 0
    assert model.received == []
    assert used.read("many.py").count("x = 1") == 2


def test_a_conversation_resumes(used, model):
    model.will("ACTION: done\nSUMMARY: finished")
    assert used.caveman("agent", "--resume").code == 0
    assert all(words in str(model.received[0].body) for words in ("take notes", "part = n // 2"))


@first_release_only
def test_a_migration_that_cannot_finish_changes_nothing(used):
    journal = used.root / ".caveman/journal.sqlite"
    with closing(sqlite3.connect(journal)) as db, db:
        db.execute("UPDATE edits SET new = 'junk' WHERE rowid = (SELECT max(rowid) FROM edits)")
    before = journal.read_bytes()
    ran = used.caveman("log")
    assert ran.code == 2
    assert "journal.sqlite is damaged" in ran.err
    assert journal.read_bytes() == before


def test_options_and_python_names(project, record):
    now = project.run(sys.executable, "-c", DESCRIBE_SURFACE).json
    for command, options in record["options"].items():
        assert set(options) <= set(now["options"][command]), command
    for name, parameters in record["parameters"].items():
        assert [parameter for parameter in now["parameters"][name] if parameter in parameters] == parameters, name


def test_settings():
    from caveman_refactor.config.layers import KNOWN

    assert has(KNOWN, SETTINGS)


@pytest.mark.parametrize(
    ("answer", "arguments", "status", "code"),
    [
        (replacing("width * height", "height * width"), (), "applied", 0),
        (replacing("width * height", "height * width"), ("--dry-run",), "proposed", 0),
        (replacing("", ""), (), "unchanged", 1),
        ("No.", (), "rejected", 1),
        ("Never asked.", ("--rounds", "none"), "error", 2),
        (block("def area(width, height):\n    return 0"), ("--max-diff", "0.4"), "held", 3),
        (fault(402, "Top up"), (), "error", 4),
    ],
)
def test_statuses_and_exit_codes(project, model, answer, arguments, status, code):
    project.write_all(FILES)
    model.will(answer)
    ran = project.run("caveman-fix", "applied.py::area", "change it", "--json", *QUICK, *arguments)
    assert ran.json["status"] == status
    assert ran.code == code
    assert ran.json["schema"] == 1
    assert has(ran.json, RESULT)


def test_json_keys(project, model):
    project.write_all(FILES | {"held.py": "from renamed import load\n\ndef half(n):\n    return load() // 2\n"})

    def answer(*arguments):
        return project.caveman(*arguments, "--json").rows[0]

    model.will(replacing("x = 0", "x = 1"))
    row = answer("batch", "many.py::first", "-m", "go", *QUICK)
    assert has(row, f"{RESULT} batch")
    assert has(row["usage"], "prompt_tokens completion_tokens")
    assert has(row["checks"][0], "name outcome detail")
    assert has(row["edited"][0], "target is_test")
    assert [check["name"] for check in row["checks"]] == ["syntax", "types", "tests"]
    assert has(answer("batch", "many.py::first", "-m", "go", "--plan"), "schema target instruction tokens")
    context = answer("context", "held.py::half")
    assert has(context, "schema messages tokens symbols")
    assert has(context["symbols"][0], "name path kind")
    assert has(answer("index")["symbols"][0], "path name kind first_line last_line signature")
    assert has(answer("index", "--callers", "renamed.py::load")["callers"][0], "path line function")
    log = answer("log")
    assert has(log["runs"][0], "id batch started status target instruction usage")
    assert has(log["totals"][0], "day model requests prompt_tokens completion_tokens cost")
    one = answer("log", row["id"])
    assert has(one, f"{RESULT} exchanges")
    assert has(one["exchanges"][0], "model messages reply verdict")
    model.will("ACTION: done\nSUMMARY: finished")
    assert has(answer("agent", "go"), "schema id status message usage edits")


def test_a_result_in_python(project, model):
    project.write_all(FILES)
    model.will(replacing("x = 0", "x = 1"))
    result = project.quick_fix("many.py::first")
    assert result.exit_code == 0
    assert result.usage.total == 60
    assert has(result.to_dict(), RESULT)


def as_the_first_release_left_it(used, id, path, instruction, old, new):
    """It stored a target with all the comments above it, and permissions as words of the instruction."""
    function = {"path": path, "name": "f", "occurrence": 0, "first_line": 1, "text": old}
    proposal = {"blocks": [new], "instruction": instruction, "shown": []}
    plan = {"steps": [{"function": function, "proposal": proposal}], "preserve": False}
    with closing(sqlite3.connect(used.root / ".caveman/journal.sqlite")) as db, db:
        values = (path, instruction, json.dumps(function), json.dumps(plan), id)
        db.execute("UPDATE runs SET path = ?, instruction = ?, function = ?, plan = ? WHERE id = ?", values)
        values = (path, json.dumps(function), json.dumps(function | {"text": new}), id)
        db.execute(
            "UPDATE edits SET path = ?, old = ?, new = ?, additions = '[]', backup = 'gone' WHERE run = ?", values
        )


@first_release_only
def test_a_target_that_was_stored_with_a_pragma_is_undone_and_applied(used, record):
    old, id = "// @ts-check\nfunction f(a) {\n  return a + 1;\n}\n", record["ids"]["applied"]
    new = old.replace("1", "2")
    as_the_first_release_left_it(used, id, "a.js", "add two", old, new)
    used.write("a.js", new)
    undone = used.caveman("undo", id)
    assert undone.code == 0, undone
    assert used.read("a.js") == old
    assert used.caveman("apply", id, *QUICK).code == 0
    assert used.read("a.js") == new


@first_release_only
def test_what_a_stored_instruction_permitted_is_still_permitted(used, record):
    old, new, id = '@cache\ndef f():\n    """One."""\n    return 1\n', "def f():\n    return 1\n", record["ids"]["held"]
    as_the_first_release_left_it(used, id, "a.py", "it should be without docs, and not have a decorator", old, new)
    used.write("a.py", old)
    assert used.caveman("apply", id, *QUICK).code == 0
    assert used.read("a.py") == new
