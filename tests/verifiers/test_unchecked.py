"""What was not checked does not pass, and a project that has nothing to check is not held up."""

import json
import subprocess
import sys

import pytest

from caveman_refactor.llm.client import Client
from tests.endpoint import block, replacing
from tests.tools import with_types

pytestmark = pytest.mark.without("types", "sandbox")


CALC = "def double(x):\n    result = x * 2\n    return result\n\n\ndef other():\n    return 1\n"
TEST = "from calc import double\n\ndef test_double():\n    assert double(2) == 4\n"
OF_OTHER = "from calc import other\n\ndef test_other():\n    assert other() == 1\n"
UNLOADABLE = f"import absent_package\n{TEST}"
BREAKS, KEEPS = replacing("x * 2", "x * 3"), replacing("x * 2", "2 * x")


def slow(name, count, seconds):
    tests = (f"def test_slow_{n}():\n    time.sleep({seconds})\n    assert {name}\n" for n in range(count))
    return "import time\n" + "".join(tests)


HELD = {
    "a missing package": ({"test_calc.py": UNLOADABLE}, "absent_package"),
    "a broken conftest": ({"test_calc.py": TEST, "conftest.py": "import absent_package\n"}, "absent_package"),
    "beside a test of something else": ({"test_calc.py": UNLOADABLE, "test_other.py": OF_OTHER}, "absent_package"),
    "reached through a caller": (
        {
            "api.py": "import calc\ndef run(): return calc.double(2)\n",
            "test_api.py": "import absent_package, api\ndef test_it(): assert api.run() == 4\n",
            "test_other.py": OF_OTHER,
        },
        "absent_package",
    ),
    "a fixture that fails": (
        {"test_calc.py": TEST.replace("test_double()", "test_double(database)"), "test_other.py": OF_OTHER},
        "test_double fails",
    ),
    "a skipped file": (
        {"test_calc.py": f"import pytest\npytest.importorskip('absent_package')\n{TEST}", "test_other.py": OF_OTHER},
        "test_calc.py runs no test",
    ),
    "a command that does not start": ({"caveman.toml": 'test_command = "no-such-runner"'}, "no-such-runner"),
    "a command that always fails": ({"caveman.toml": 'test_command = "python -m no_such_runner"'}, "test command"),
}


@pytest.mark.parametrize(("files", "cause"), HELD.values(), ids=HELD)
def test_an_edit_that_could_not_be_checked_is_held_even_under_yes(project, model, files, cause):
    project.write_all({"calc.py": CALC, **files})
    model.will(KEEPS)
    for _ in range(2):  # what the first run remembers must not excuse the second
        result = project.fix("calc.py::double", yes=True)
        assert (result.status, result.exit_code, result.rounds) == ("held", 3, 1)
        assert cause in result.unchecked[0].cause
    assert project.read("calc.py") == CALC


@with_types
def test_so_is_one_whose_type_checker_lacks_a_plugin(project, model):
    project.write_all({"calc.py": CALC, "mypy.ini": "[mypy]\nplugins = absent\n"})
    model.will(KEEPS)
    for _ in range(2):
        result = project.fix("calc.py::double", yes=True)
        assert result.status == "held"
        assert "absent" in result.unchecked[0].cause


APPLIED = {
    "no tests": {},
    "no test of this code": {"test_other.py": OF_OTHER},
    "a red test beside a green one": {"test_calc.py": f"{TEST}def test_red():\n    assert double(1) == 7\n"},
    "a red test of something else": {"test_other.py": f"{OF_OTHER}def test_red():\n    assert other() == 7\n"},
    "a broken test that cannot import it": {"test_far.py": "import absent_package\ndef test_it(): pass\n"},
    "an example that cannot load": {
        "test_other.py": OF_OTHER,
        "example/pyproject.toml": "",
        "example/test_app.py": "import absent_package, calc\ndef test_it(): pass\n",
    },
}


@pytest.mark.parametrize("files", APPLIED.values(), ids=APPLIED)
def test_an_edit_with_nothing_more_to_check_lands(project, model, files):
    project.write_all({"calc.py": CALC, **files})
    model.will(KEEPS)
    result = project.fix("calc.py::double")
    assert (result.status, result.unchecked) == ("applied", ())


def test_tests_in_the_style_of_a_missing_runner_hold_the_edit(project, model, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    project.write_all({"calc.py": CALC, "test_calc.py": TEST})
    model.will(BREAKS)
    result = project.fix("calc.py::double", python=str(tmp_path / "bare/bin/python"))
    assert result.status == "held"
    assert "pytest is not installed" in result.message


@pytest.mark.parametrize("options", [{"allow": ["unchecked"]}, {"verify": "types"}])
def test_the_user_may_go_without(project, model, options):
    project.write_all({"calc.py": CALC, "test_calc.py": UNLOADABLE})
    model.will(KEEPS)
    assert project.fix("calc.py::double", **options).status == "applied"


def test_apply_is_a_yes_only_to_what_the_user_was_told(project, model):
    project.write_all({"calc.py": CALC, "test_calc.py": UNLOADABLE})
    model.will(block("def double(x):\n    a = x\n    b = x\n    c = a + b\n    return c"))
    over_the_gate = project.fix("calc.py::double")
    assert (over_the_gate.status, over_the_gate.checks) == ("held", ())
    assert [project.caveman("apply", over_the_gate.id).code for _ in range(2)] == [3, 0]


def test_the_remedy_for_a_withheld_variable_works(project, model, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "dummy")
    project.write_all({"calc.py": CALC, "test_calc.py": TEST, "conftest.py": "import os\nos.environ['SHOP_API_KEY']\n"})
    model.will(BREAKS)
    assert "CAVEMAN_PASS_ENV=SHOP_API_KEY" in project.fix("calc.py::double").message
    monkeypatch.setenv("CAVEMAN_PASS_ENV", "SHOP_API_KEY")
    assert project.fix("calc.py::double", rounds=1).status == "rejected"


def test_a_batch_holds_only_the_edits_that_lack_their_tests(project, model):
    project.write_all({"calc.py": CALC, "test_calc.py": UNLOADABLE, "test_other.py": OF_OTHER})
    model.will(lambda request: block(request.function.replace("return ", "return 0 + ")))
    rows = project.caveman("batch", "calc.py::*", "-m", "add zero", "--json").rows
    assert {row["target"]: row["status"] for row in rows} == {"calc.py::double": "held", "calc.py::other": "applied"}


@pytest.mark.parametrize(("name", "status"), [("calc.double", "held"), ("calc.other", "applied")])
def test_time_that_runs_out_holds_the_edit_only_before_a_related_test(project, model, name, status):
    project.write_all({"calc.py": CALC, "test_calc.py": TEST, "test_slow.py": f"import calc\n{slow(name, 1, 60)}"})
    model.will(KEEPS)
    assert project.fix("calc.py::double", test_budget=6).status == status


def test_the_old_code_does_not_use_up_the_budget_of_a_long_first_file(project, model, monkeypatch):
    monkeypatch.setattr("verifiers.testing.batches._FIRST_FILE_SECONDS", 3)
    project.write_all({"calc.py": CALC, "test_calc.py": slow("1", 1, 4) + TEST, "test_other.py": OF_OTHER})
    model.will(BREAKS)
    assert project.fix("calc.py::double", test_budget=8, rounds=1).status == "rejected"


def test_preserve_holds_what_it_could_not_compare(project, model):
    project.write("calc.py", "import time\n\ndef double(x: int):\n    return x * 2, time.time()\n")
    model.will(BREAKS)
    result = project.fix("calc.py::double", preserve=True, yes=True)
    assert result.status == "held"
    assert result.unchecked[0].check == "behaviour"


@pytest.mark.parametrize(
    ("files", "yes", "status"), [({}, False, "held"), ({}, True, "applied"), ({"test_calc.py": TEST}, False, "applied")]
)
def test_the_embedded_models_untested_edit_needs_a_yes(project, model, monkeypatch, files, yes, status):
    monkeypatch.setattr(Client, "is_small", True)
    project.write_all({"calc.py": CALC, **files})
    model.will(KEEPS)
    assert project.fix("calc.py::double", yes=yes).status == status


@pytest.fixture
def unloadable(project):
    project.write_all({"calc.py": CALC, "test_calc.py": UNLOADABLE})
    project.commit_all()
    return project


def test_check_is_unchecked_unless_that_is_allowed(unloadable):
    unloadable.change("calc.py", "x * 2", "x * 3")
    ran = unloadable.caveman("check", "--json")
    assert ran.code == 3
    assert ran.json["status"] == "unchecked"
    assert "absent_package" in ran.json["message"]
    assert unloadable.caveman("check", "--allow", "unchecked").code == 0


def test_check_of_prose_needs_no_test(unloadable):
    unloadable.write("README.md", "Hello\n")
    assert unloadable.caveman("check").code == 0


def test_the_stop_hook_tells_the_user_each_time_that_it_could_not_check(unloadable):
    unloadable.change("calc.py", "x * 2", "x * 3")
    for _ in range(2):
        ran = unloadable.caveman("check", "--stop-hook", stdin=json.dumps({"cwd": str(unloadable.root)}))
        assert ran.code == 0
        assert list(ran.json) == ["systemMessage"]
        assert "absent_package" in ran.json["systemMessage"]


def test_an_import_for_type_checkers_is_no_untested_line(project):
    project.write_all({"calc.py": CALC, "test_calc.py": TEST})
    project.commit_all()
    project.change("calc.py", "def double(x)", "import typing\nif typing.TYPE_CHECKING:\n    import os\ndef double(x)")
    assert project.caveman("check", "--require", "tested").code == 0
