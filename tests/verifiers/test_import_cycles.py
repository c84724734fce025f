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
