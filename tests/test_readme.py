"""Each recipe of the README runs as it is written there, on the sample project."""

import re
import shlex

import pytest

from tests.endpoint import block, replacing
from tests.project import REPOSITORY

pytestmark = pytest.mark.without("types", "sandbox", "mutants")

RECIPES = dict(re.findall(r"### (.*)\n[^#]*?```sh\n([^`]*)```", (REPOSITORY / "README.md").read_text()))
PERCENT_OF = 'def percent_of(cents: int, percent: int) -> int:\n    """Rounded half up, as the tax office does."""\n    return (cents * percent + 50) // 100\n'
AVERAGE = "def average(amounts: list[int]) -> int:\n    total = sum(amounts)\n    return -(-total // len(amounts))\n"


def follow(project, title):
    """Runs the commands of a recipe, and returns what the last one printed."""
    for line in RECIPES[title].splitlines():
        program, *arguments = shlex.split(line)
        ran = project.caveman(*(["fix"] if program == "caveman-fix" else []), *arguments)
        assert ran.code == 0, ran.out + ran.err
    return ran.out


def test_every_recipe_has_a_test_here():
    assert len(RECIPES) == 5


def test_fixing(shop, model):
    shop.change("shop/money.py", "percent + 50", "percent")
    model.will(block(PERCENT_OF), block("def test_odd_cent():\n    assert average([1, 2]) == 2"), block(AVERAGE))
    assert "proven" in follow(shop, "Fix a failing test, or a reported bug")
    assert PERCENT_OF in shop.read("shop/money.py")
    assert "test_odd_cent" in shop.read("tests/test_money.py")


def test_changing_a_function(shop, model, monkeypatch):
    monkeypatch.setattr("verifiers.verifier.differences", lambda *_: ())  # they take seconds
    test = block("def test_no_parts():\n    with pytest.raises(ValueError):\n        split_evenly(1, 0)")
    guard = replacing("    share, extra", "    if parts <= 0:\n        raise ValueError(parts)\n    share, extra")
    model.will(lambda request: test if "You write tests" in str(request.body) else guard(request))
    assert "proven" in follow(shop, "Change one function")


def test_checking(shop):
    shop.commit_all()
    shop.change("shop/money.py", "value < low", "low > value")
    follow(shop, "Check an agent's work")
    assert "caveman check" in shop.read(".claude/settings.json")


def test_clearing_findings(shop, model):
    def fix(request):
        code = re.sub(r'( +)(raise \w+)\((f".*")\)', r"\1message = \3\n\1\2(message)", request.function)
        return block(re.sub(r"count = (.*)\n +return count", r"return \1", code))

    model.will(fix)
    assert "Fixed 3 of 3 findings" in follow(shop, "Clear a linter's findings")


def test_refactoring(shop):
    follow(shop, "Rename, move and delete")
    assert "def to_cents" in shop.read("shop/money.py")
    assert "def split_evenly" in shop.read("shop/shares.py")
    assert "clamp" not in shop.read("shop/money.py") + shop.read("tests/test_money.py")
