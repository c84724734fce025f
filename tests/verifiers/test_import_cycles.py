"""An import that closes a cycle is judged by loading each module of the cycle."""

import pytest

from tests.endpoint import block

FILES = {
    "pkg/__init__.py": "",
    "pkg/base.py": "def clean(name):\n    return name\n",
    "pkg/forms.py": "from . import base\n\nLIMIT = 20\n",
    "pkg/limits.py": "LIMIT = 20\n",
    "test_base.py": "from pkg.base import clean\n\ndef test_it():\n    assert clean('a') == 'a'\n",
}


@pytest.fixture
def edit(project, model):
    def edit(line, value):
        project.write_all(FILES)
        model.will(block(f"{line}\n\ndef clean(name):\n    return name[: {value}]"))
        return project.fix("pkg/base.py::clean", rounds=1, yes=True)

    return edit


def loaded(result):
    return [check.detail for check in result.checks if check.name == "load"]


def test_a_cycle_that_fails_from_the_end_that_no_test_enters_is_refused(edit):
    result = edit("from pkg.forms import LIMIT", "LIMIT")
    assert result.status == "rejected"
    assert "pkg/forms.py no longer loads" in result.errors[0]


def test_a_cycle_that_loads_from_every_end_is_written(edit):
    result = edit("from pkg import forms", "forms.LIMIT")
    assert result.status == "applied"
    assert loaded(result) == ["pkg/base.py, pkg/forms.py can be imported"]


def test_a_tested_import_that_closes_no_cycle_costs_no_further_run(edit):
    result = edit("from pkg.limits import LIMIT", "LIMIT")
    assert result.status == "applied"
    assert loaded(result) == []


def test_an_import_inside_a_function_that_is_called_on_load_is_refused(project, model):
    project.write_all(FILES | {"pkg/forms.py": "from .base import clean\n\nTITLE = clean('a')\nLIMIT = 20\n"})
    (project.root / "test_base.py").unlink()
    model.will(block("def clean(name):\n    from pkg.forms import LIMIT\n    return name[:LIMIT]"))
    result = project.fix("pkg/base.py::clean", rounds=1, yes=True)
    assert result.status == "rejected"
    assert "pkg/forms.py no longer loads" in result.errors[0]


def test_check_loads_the_modules_of_a_new_cycle_and_no_stray_script(project):
    project.write_all(FILES)
    project.commit_all()
    project.write("script.py", "raise SystemExit('it ran')\n")
    assert project.caveman("check", "--json").json["status"] == "passed"
    project.change("pkg/base.py", "def clean", "from pkg.forms import LIMIT\n\ndef clean")
    found = project.caveman("check", "--json").json
    assert [check["name"] for check in found["checks"] if check["outcome"] == "failed"] == ["load"]
