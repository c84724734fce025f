"""A verdict is used again only for the same change to the same project, and no cache changes an answer."""

import itertools
import random
import shutil

import pytest

from caveman_refactor.result import REMEMBERED
from tests.endpoint import replacing
from tests.tools import program

pytestmark = pytest.mark.without("types", "sandbox")

FEE = "from rates import base\n\n\ndef fee(amount):\n    return amount * 2 + base()\n"
RATES = "import os\nfrom pathlib import Path\n\n\ndef base():\n    return int(Path('base.cfg').read_text()) + {}\n"
TEST = """import os, time
import installed
from fee import fee


def test_fee():
    open({log!r}, "a").write(".")
    assert fee(3) > int(os.environ.get("LEAST", 7))


def test_discount():
    time.sleep(0.06)
    import discounts
    assert not (installed.IS_ON or discounts.is_on()) or fee(3) > 8
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write(is_on):
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "__pycache__").mkdir(parents=True)
        (folder / "installed.py").write_text(f"IS_ON = {is_on}\n")

    folder = tmp_path / "site-packages"
    monkeypatch.setenv("PYTHONPATH", str(folder))
    write(False)
    return write


@pytest.fixture
def bank(project, tmp_path, install):
    test = TEST.format(log=str(tmp_path / "runs"))
    project.write("discounts.py", "def is_on():\n    return False\n")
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
def test_stale_and_damaged_caches_give_the_answer_of_none(bank, install, tmp_path, monkeypatch, seed):
    """Each event can make a test fail, and a second one of its kind puts that right."""
    monkeypatch.setattr("verifiers.testing.batches.QUICK_SECONDS", 0)
    chance = random.Random(seed)
    bank.git("branch", "plain")
    bank.git("switch", "-c", "discounts")
    bank.change("discounts.py", "False", "True")
    bank.git("commit", "-am", "discounts")
    bank.git("switch", "plain")

    def damage():
        caches = [*(tmp_path / "cache").glob("caveman/copies/*/passes/*"), *bank.root.glob(".caveman/baselines/*")]
        for file in caches:
            data = bytearray(file.read_bytes())
            data[chance.randrange(len(data))] ^= 1
            file.write_bytes(chance.choice([data, data[: len(data) // 2], b"[]"]))

    events = [
        lambda is_bad: bank.write("base.cfg", str(5 - is_bad)),
        lambda is_bad: bank.write("rates.py", RATES.format(-is_bad)),
        lambda is_bad: monkeypatch.setenv("LEAST", str(7 + is_bad)),
        lambda is_bad: bank.git("switch", "discounts" if is_bad else "plain"),
        install,
        lambda _: damage(),
    ]
    bank.change("fee.py", "* 2", "* 1")
    assert bank.caveman("check").code == 0
    statuses = set()
    for event, is_bad in itertools.product(chance.sample(events[seed::2], 3), (True, False)):
        event(is_bad)
        warm = bank.caveman("check", "--json").json
        with monkeypatch.context() as cold_start:
            cold_start.setenv("XDG_CACHE_HOME", str(tmp_path / "cold"))
            (bank.root / ".caveman").rename(tmp_path / "aside")
            cold = bank.caveman("check", "--json").json
            for folder in (tmp_path / "cold", bank.root / ".caveman"):
                shutil.rmtree(folder)
            (tmp_path / "aside").rename(bank.root / ".caveman")
        assert (warm["status"], warm["changed"]) == (cold["status"], cold["changed"])
        statuses.add(cold["status"])
    assert statuses == {"passed", "failed"}
