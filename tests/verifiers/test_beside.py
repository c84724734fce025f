"""The type checker runs beside the tests, and the verdict is the same whichever is the quicker."""

import time

import pytest

from tests.endpoint import replacing
from verifiers.checks.types import Types

pytestmark = pytest.mark.without("sandbox")

HALF = "def half(n: int) -> float:\n    return n / 2\n"
TEST = "from m import half\n\ndef test_it():\n    open({ran!r}, 'w').close()\n    assert half(4) == 2\n"


@pytest.mark.parametrize(
    ("new", "outcomes"),
    [
        ("n * 0.5", ["passed", "passed"]),
        ("n / 2 if n else None", ["failed", "skipped"]),
        ("str(n)", ["failed", "skipped"]),
        ("n / 3", ["passed", "failed"]),
    ],
)
def test_a_late_type_checker_has_its_say(project, model, monkeypatch, tmp_path, new, outcomes):
    ran, check = tmp_path / "ran", Types.check

    def after_the_tests_began(*arguments):
        deadline = time.monotonic() + 60
        while not ran.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        return check(*arguments)

    monkeypatch.setattr(Types, "check", after_the_tests_began)
    monkeypatch.setattr("verifiers.verifier._HEAD_START_SECONDS", 0)
    project.write_all({"m.py": HALF, "test_m.py": TEST.format(ran=str(ran))})
    model.will(replacing("n / 2", new))
    result = project.fix("m.py::half", rounds=1, yes=True)
    assert ran.exists()
    assert [check.outcome for check in result.checks[1:3]] == outcomes
