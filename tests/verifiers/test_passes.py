"""A verdict is used again only for the same change to the same project, and no cache changes an answer."""

import random
import shutil

import pytest

from caveman_refactor.result import REMEMBERED
from tests.endpoint import replacing
from tests.tools import program

pytestmark = pytest.mark.without("types", "sandbox")

FEE = "from rates import base\n\n\ndef fee(amount):\n    return amount * 2 + base()\n"
RATES = "import os\nfrom pathlib import Path\n\n\ndef base():\n    return int(Path('base.cfg').read_text()) + {}\n"
TEST = """import os
from fee import fee


def test_fee():
    open({log!r}, "a").write(".")
    assert fee(3) > int(os.environ.get("LEAST", 7))
"""


@pytest.fixture
def bank(project, tmp_path):
    test = TEST.format(log=str(tmp_path / "runs"))
    project.write_all({"fee.py": FEE, "rates.py": RATES.format(0), "base.cfg": "5", "test_fee.py": test})
    project.commit_all()
    return project


def runs(tmp_path):
    return len((tmp_path / "runs").read_text())


def test_apply_and_check_do_not_repeat_what_has_just_passed(bank, model, tmp_path):
    model.will(replacing("* 2", "* 1"))
    proposed = bank.fix("fee.py::fee", dry_run=True)
    before = runs(tmp_path)
    applied = bank.caveman("apply", proposed.id, "--json").json
    assert (applied["status"], applied["evidence"], applied["notes"]) == ("applied", "tested", [REMEMBERED])
    assert runs(tmp_path) == before
    assert REMEMBERED not in bank.caveman("check", "--json").json["notes"]
    before = runs(tmp_path)
    assert REMEMBERED in bank.caveman("check", "--json").json["notes"]
    assert runs(tmp_path) == before


def test_a_newly_installed_program_outdates_a_pass(bank, tmp_path, monkeypatch):
    program(tmp_path / "bin/old", "true")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    bank.change("fee.py", "* 2", "* 1")
    bank.caveman("check")
    program(tmp_path / "bin/new", "true")
    assert REMEMBERED not in bank.caveman("check", "--json").json["notes"]


@pytest.mark.parametrize("seed", range(2))
def test_stale_and_damaged_caches_give_the_answer_of_none(bank, tmp_path, monkeypatch, seed):
    chance = random.Random(seed)

    def damage():
        caches = [*(tmp_path / "cache").glob("caveman/copies/*/passes/*"), *bank.root.glob(".caveman/baselines/*")]
        for file in caches:
            data = bytearray(file.read_bytes())
            data[chance.randrange(len(data))] ^= 1
            file.write_bytes(chance.choice([data, data[: len(data) // 2], b"[]"]))

    events = [
        lambda: bank.write("base.cfg", str(chance.choice([4, 5]))),
        lambda: bank.write("rates.py", RATES.format(chance.choice([-1, 0]))),
        lambda: monkeypatch.setenv("LEAST", str(chance.choice([7, 8]))),
        damage,
    ]
    bank.change("fee.py", "* 2", "* 1")
    for event in [lambda: None, *chance.sample(events * 2, 6)]:
        event()
        warm = bank.caveman("check", "--json").json
        with monkeypatch.context() as cold_start:
            cold_start.setenv("XDG_CACHE_HOME", str(tmp_path / "cold"))
            (bank.root / ".caveman").rename(tmp_path / "aside")
            cold = bank.caveman("check", "--json").json
            for folder in (tmp_path / "cold", bank.root / ".caveman"):
                shutil.rmtree(folder)
            (tmp_path / "aside").rename(bank.root / ".caveman")
        assert (warm["status"], warm["changed"]) == (cold["status"], cold["changed"])
