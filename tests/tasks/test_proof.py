"""A change comes with its tests, and `proven` is said only when they show what it does."""

import sys
import threading

import pytest

from caveman_refactor.tasks.proof.briefs import UPDATES_TESTS, WRITES_TESTS
from tests.endpoint import block
from tests.tools import bare_environment, needs_go, needs_node, with_types

pytestmark = pytest.mark.without("types", "sandbox", "mutants")
with_mutants = pytest.mark.without("types", "sandbox")


FEE = "def fee(amount):\n    rate = 2\n    base = 1\n    return amount * rate + base\n"
GUARDED = FEE.replace("    rate", "    if amount <= 0:\n        raise ValueError(amount)\n    rate", 1)
DEARER = FEE.replace("base = 1", "base = 5")
OLD_TEST = "def test_fee():\n    assert fee(3) == 7\n"
TESTS = f"from bank import fee\n\n\n{OLD_TEST}"
WITNESS = "import pytest\n\ndef test_zero():\n    with pytest.raises(ValueError):\n        fee(0)\n"
EDGE = "def test_one():\n    assert fee(1) == 3\n"
WRONG = "def test_message():\n    assert fee(2) == 99\n"
TARGET = "bank.py::fee"


class Writers:
    """Answers each kind of request from a list of its own, whose last reply repeats."""

    def __init__(self, model, code, tests=(), updates=()):
        self.replies = {"code": code, WRITES_TESTS: tests, UPDATES_TESTS: updates}
        self.prompts = {kind: [] for kind in self.replies}
        self.code, self.tests, self.updates = self.prompts.values()
        model.will(self)

    def __call__(self, request):
        system = request.body["messages"][0]["content"]
        kind = system if system in self.replies else "code"
        self.prompts[kind].append(request.prompt)
        reply = self.replies[kind][min(len(self.prompts[kind]), len(self.replies[kind])) - 1]
        return reply if reply.startswith(("NONE", "NEED", "```")) else block(reply)


@pytest.fixture
def bank(project, monkeypatch):
    monkeypatch.setattr("verifiers.verifier.differences", lambda *_: ())  # seconds each; one test has them
    project.write_all({"bank.py": FEE, "tests/test_bank.py": TESTS})
    return project


def passes(project):
    return project.run(sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider").code == 0


@pytest.mark.without()
def test_a_proven_edit_as_a_person_sees_it(project, model):
    project.write_all({"bank.py": FEE, "tests/test_bank.py": TESTS})
    before, writers = project.sources(), Writers(model, [GUARDED], [WITNESS, "NONE"])
    ran = project.caveman("fix", TARGET, "refuse what is not positive", "--prove")
    assert "proof     proven: test_zero fails before, passes after; 3 of 4 mutants caught" in ran.out
    assert "+    if amount <= 0:  <- tests also pass with `if amount <= 1:`" in ran.out
    assert "differs   fee(0): was 1, now raises ValueError" in ran.out
    assert "raise ValueError" not in writers.tests[0]
    assert OLD_TEST in writers.tests[0]
    assert project.read("tests/test_bank.py").endswith(f"{OLD_TEST}\n\n{WITNESS.partition(chr(10) * 2)[2]}")
    assert passes(project)
    project.caveman("undo")
    assert project.sources() == before


def test_the_edit_and_its_test_are_asked_for_at_the_same_time(bank, model):
    writers, both = Writers(model, [FEE], [WITNESS]), threading.Barrier(2, timeout=60)
    model.will(lambda request: (both.wait(), writers(request))[1])
    result = bank.fix(TARGET, prove=True)
    assert (result.status, result.proof.outcome, result.rounds) == ("unchanged", "unproven", 2)


@with_mutants
@pytest.mark.parametrize(
    ("stronger", "is_kept"), [(EDGE, True), (EDGE.replace("(1) == 3", "(9) == 19"), False), (WRONG, False)]
)
def test_survivors_go_back_once_and_only_a_test_that_catches_more_stays(bank, model, stronger, is_kept):
    writers = Writers(model, [GUARDED], [WITNESS, stronger])
    result = bank.fix(TARGET, prove=True)
    assert result.status == "applied"
    assert len(writers.tests) == 2
    assert (not result.proof.mutants.survivors) == is_kept
    assert "`if amount <= 1:` in place of `if amount <= 0:`" in writers.tests[1]
    assert bank.read("tests/test_bank.py").count("def test") == 2 + is_kept


@pytest.mark.parametrize(
    ("test", "why"),
    [
        (EDGE, "passes on the old code too"),
        ("import inspect\ndef test_it():\n    assert 'raise' in inspect.getsource(fee)\n", "reads the source"),
        (
            "def test_it():\n    assert 'ValueError' in open(__import__('bank').__file__).read()\n",
            "does not run the changed",
        ),
        ("import pytest\n@pytest.mark.skip\ndef test_it():\n    fee(0)\n", "is skipped"),
        ("def test_it(:\n    fee(0)\n", "SyntaxError"),
        ("def test_fee():\n    assert fee(0)\n", "exists already"),
    ],
)
def test_with_no_true_witness_an_edit_is_held(bank, model, test, why):
    before, writers = bank.sources(), Writers(model, [GUARDED], [test])
    result = bank.fix(TARGET, prove=True, yes=True, rounds=2)
    assert result.status == "held"
    assert result.proof.outcome == "unproven"
    assert bank.sources() == before
    assert why in result.proof.detail
    assert why in writers.tests[1]
    assert len(writers.code) == 1


def test_an_unproven_edit_is_applied_as_it_is(bank, model):
    Writers(model, [GUARDED], [EDGE])
    held = bank.fix(TARGET, prove=True, rounds=1)
    assert bank.caveman("apply", held.id, "--json").json["proof"] is None
    assert bank.read("bank.py") == GUARDED
    assert passes(bank)


def test_an_unsteady_test_is_no_witness(bank, model, tmp_path):
    count = f"log = open({str(tmp_path / 'runs')!r}, 'a')\n    log.write('.')\n    log.flush()"
    Writers(model, [GUARDED], [f"def test_it():\n    {count}\n    assert fee(1) and log.tell() != 2\n"])
    result = bank.fix(TARGET, prove=True, rounds=1)
    assert result.status == "held"
    assert "unsteady" in result.proof.detail


def test_a_test_that_objects_can_put_the_edit_right(bank, model):
    writers = Writers(model, [GUARDED.replace("<=", "<"), GUARDED], [f"{WITNESS}\n{EDGE}"])
    result = bank.fix(TARGET, prove=True)
    assert result.proof.outcome == "proven"
    assert bank.read("bank.py") == GUARDED
    assert len(writers.tests) == 1
    assert "fee(0)" in writers.code[1]


@pytest.mark.parametrize(("tests", "status"), [(f"{WITNESS}\n{EDGE}\n{WRONG}", "applied"), (WRONG, "held")])
def test_a_test_that_the_edit_will_not_follow_is_set_aside_and_never_refitted(bank, model, tests, status):
    writers = Writers(model, [GUARDED], [tests])
    result = bank.fix(TARGET, prove=True, allow=["unchecked"])
    assert result.status == status
    assert len(writers.code) == 2
    assert len(writers.tests) == 1
    assert len(result.notes) == 1
    assert "set aside, as test_message fails on the new code" in result.notes[0]
    assert "test_message" not in result.diff
    assert result.proof.dissenting == (("test_message",) if status == "applied" else ())
    assert "test_message" in result.proof.detail
    assert ("a test disagrees" in result.message) == (status == "applied")


@pytest.mark.parametrize(
    ("code", "call"),
    [("def is_free(amount):\n    pass\n", "is_free({})"), (FEE.replace("t):", "t, waived=False):"), "fee(3, {}) == 0")],
)
def test_a_new_name_or_parameter_is_not_proven_over_a_test_that_disagrees(bank, model, code, call):
    tests = f"import bank\ndef test_no():\n    assert not bank.{call.format(0)}\ndef test_yes():\n    assert bank.{call.format(1)}\n"
    Writers(model, [code], [tests])
    result = bank.fix(f"bank.py::{call.partition('(')[0]}", prove=True, yes=True, new="is_free" in code)
    assert (result.status, result.proof.outcome) == ("held", "unproven")
    assert "test_yes fails" in result.proof.detail


def test_an_edit_that_the_gate_held_is_proven_when_it_is_applied(bank, model):
    Writers(model, [GUARDED], [f"{WITNESS}\n{WRONG}"])
    held = bank.fix(TARGET, prove=True, max_diff=0.01)
    assert held.status == "held"
    told = bank.caveman("apply", held.id, "--json").json
    assert told["status"] == "held"
    assert "The edit fails test_message" in told["message"]
    result = bank.caveman("apply", held.id, "--json").json
    assert result["status"] == "applied"
    assert result["proof"]["tests"] == ["tests/test_bank.py::test_zero"]
    assert passes(bank)


def test_a_named_failing_test_is_the_proof_and_its_source_is_shown(bank, model):
    bank.write("tests/test_zero.py", f"from bank import fee\n{WITNESS}")
    writers = Writers(model, [GUARDED])
    result = bank.fix(TARGET, prove=True, tests=["tests/test_zero.py"])
    assert result.proof.tests == ("tests/test_zero.py::test_zero",)
    assert writers.tests == []
    assert WITNESS.partition("\n\n")[2] in writers.code[0]


@with_mutants
@pytest.mark.parametrize(("test", "status"), [(EDGE, "applied"), ("def test_runs():\n    fee(1)\n", "held")])
def test_with_preserve_the_new_tests_pin_todays_behaviour_and_must_catch_a_mutant(bank, model, test, status):
    Writers(model, [FEE.replace("amount * rate + base", "base + amount * rate")], [test])
    assert bank.fix(TARGET, prove=True, preserve=True).status == status


def test_a_method_joins_the_class_of_its_example_under_unittest(project, model, tmp_path):
    case = "import unittest\n\nfrom bank import fee\n\n\nclass Fees(unittest.TestCase):\n"
    case += "    def test_fee(self):\n        self.assertEqual(fee(3), 7)\n"
    project.write_all({"bank.py": FEE, "test_fees.py": case, "test_other.py": "import bank\n"})
    new = "    def test_zero(self):\n        self.assertRaises(ValueError, fee, 0)\n"
    Writers(model, [GUARDED], [new, "NONE"])
    assert project.fix(TARGET, prove=True, python=bare_environment(tmp_path / "env")).proof.outcome == "proven"
    assert project.read("test_fees.py") == f"{case}\n{new}"


@pytest.mark.without("sandbox", "mutants")
def test_a_project_without_tests_gets_its_first_and_one_bad_test_does_not_sink_its_class(bank, model):
    (bank.root / "tests/test_bank.py").unlink()
    group = """import pytest
from bank import fee

class TestFee:
    def test_wrong(self):
        assert fee(2) == 99

    def test_zero(self):
        with pytest.raises(ValueError):
            fee(0)
"""
    before, writers = bank.sources(), Writers(model, [GUARDED], [group, "NONE"])
    result = bank.fix(TARGET, prove=True, allow=["unchecked"])
    assert (result.proof.tests, result.evidence) == (("tests/test_bank.py::TestFee::test_zero",), "tested"), (
        result.checks
    )
    assert "the new file tests/test_bank.py. Use pytest" in writers.tests[0]
    assert passes(bank)
    bank.caveman("undo")
    assert bank.sources() == before


def test_the_first_test_of_a_module_at_the_top_goes_where_a_bare_pytest_can_run_it(project, model):
    project.write("bank.py", FEE)
    Writers(model, [GUARDED], [f"from bank import fee\n{WITNESS}", "NONE"])
    assert project.fix(TARGET, prove=True).proof.tests == ("test_bank.py::test_zero",)
    assert project.run("pytest", "-p", "no:cacheprovider").code == 0


def test_a_lint_fault_in_a_test_goes_to_its_author(bank, model):
    bank.write("ruff.toml", "")
    writers = Writers(model, [GUARDED], [WITNESS.replace("    with", "    unused = 1\n    with"), f"{WITNESS}\n{EDGE}"])
    assert bank.fix(TARGET, prove=True).proof.outcome == "proven"
    assert len(writers.code) == 1
    assert "F841" in writers.tests[1]


def test_without_the_option_the_tests_stand_and_the_way_on_is_named(bank, model):
    writers = Writers(model, [DEARER])
    result = bank.fix(TARGET)
    assert (result.status, result.proof) == ("rejected", None)
    assert "The tests stand" in writers.code[1]
    assert OLD_TEST in writers.code[1]
    assert "If test_fee pins the behaviour that is to change, add --update-tests." in result.notes


def test_an_update_may_change_only_the_examples_of_a_doctest_elsewhere(bank, model):
    twice = 'def twice():\n    """\n    >>> twice()\n    14\n    """\n    return fee(3) * 2\n'
    bank.write_all({"bank.py": f"{FEE}\n\n{twice}", "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    test = OLD_TEST.replace("7", "11")
    writers = Writers(
        model,
        [DEARER],
        updates=[f"{test}\n{twice.replace('fee(3) * 2', '14')}", f"{test}\n{twice.replace('14', '22')}"],
    )
    held = bank.fix(TARGET, update_tests=True)
    assert "only the examples of the docstring may change" in writers.updates[1]
    assert held.status == "held"
    assert "rewrites twice" in held.message
    assert bank.caveman("apply", held.id).code == 0
    assert passes(bank)


GOLDEN = """
from pathlib import Path
from bank import fee

def test_fee():
    assert f"fee {fee(3)}\\n" == Path(__file__).with_name("fee.golden").read_text()
"""
PAGE = {"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n", "tests/test_bank.py": ""}


@pytest.mark.parametrize(
    ("path", "text", "files"),
    [
        ("tests/fee.golden", "fee 7\n", {"tests/test_bank.py": GOLDEN}),
        ("README.md", ">>> from bank import fee\n>>> fee(3)\n7\n", PAGE),
    ],
)
def test_an_update_may_change_a_golden_file_or_a_page_of_doctests(bank, model, path, text, files):
    bank.write_all({path: text, **files})
    before = bank.sources()
    writers = Writers(model, [DEARER], updates=[f"```{path}\n{text.replace('7', '11')}```"])
    held = bank.fix(TARGET, update_tests=True)
    assert text in writers.updates[0]
    assert held.status == "held"
    assert f"rewrites {path}" in held.message
    assert bank.caveman("apply", held.id).code == 0
    assert passes(bank)
    assert bank.caveman("undo").code == 0
    assert bank.sources() == before


@needs_node
def test_an_update_may_change_a_snapshot(cart, model):
    fee = "export function fee(n: number) {\n  const base = 1;\n  return n * 2 + base;\n}\n"
    test = 'import { expect, it } from "vitest";\nimport { fee } from "../src/fee";\n\nit("fee", () => {\n  expect(fee(3)).toMatchSnapshot();\n});\n'
    path, snapshot = (
        "test/__snapshots__/fee.test.ts.snap",
        "// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\nexports[`fee 1`] = `7`;\n",
    )
    cart.write_all({"src/fee.ts": fee, "test/fee.test.ts": test, path: snapshot})
    Writers(model, [fee.replace("= 1", "= 5")], updates=[f"```{path}\n{snapshot.replace('7', '11')}```"])
    assert cart.fix("src/fee.ts::fee", update_tests=True, yes=True).status == "applied"
    assert cart.read(path) == snapshot.replace("7", "11")


def test_an_outdated_test_is_updated_after_a_yes(bank, model):
    before, writers = bank.sources(), Writers(model, [DEARER], updates=[OLD_TEST.replace("7", "11")])
    held = bank.fix(TARGET, update_tests=True)
    assert held.status == "held"
    assert "rewrites test_fee" in held.message
    assert bank.sources() == before
    assert "+    base = 5" in writers.updates[0]
    assert "from bank import fee" in writers.updates[0]
    assert bank.caveman("apply", held.id).code == 0
    assert passes(bank)
    assert bank.read("tests/test_bank.py") == TESTS.replace("7", "11")


@pytest.mark.parametrize(
    "update",
    [
        "NONE",
        "def test_fee():\n    fee(3)\n",
        "def test_fee():\n    assert fee(3) > 0\n",
        "def test_fee():\n    return\n    assert fee(3) == 7\n",
        "import pytest\n@pytest.mark.xfail\ndef test_fee():\n    assert fee(3) == 7\n",
    ],
)
def test_an_update_may_not_give_way(bank, model, update):
    before = bank.sources()
    Writers(model, [DEARER], updates=[update])
    assert bank.fix(TARGET, update_tests=True, yes=True, rounds=1).status == "rejected"
    assert bank.sources() == before


def test_an_update_that_only_adds_a_line_needs_a_yes_too(bank, model):
    old = "def test_fee():\n    due = 7\n    assert fee(3) == due\n"
    bank.write("tests/test_bank.py", f"from bank import fee\n\n\n{old}")
    Writers(
        model, [DEARER], updates=[old.replace("    assert", "    assert fee(0) == 5\n    due = fee(3)\n    assert")]
    )
    result = bank.fix(TARGET, update_tests=True)
    assert result.status == "held"
    assert "rewrites test_fee" in result.message


def test_an_update_that_drops_rows_goes_back_to_its_own_author(bank, model):
    table = "@pytest.mark.parametrize('n, due', {})\ndef test_fee(n, due):\n    assert fee(n) == due\n"
    bank.write("tests/test_bank.py", "import pytest\nfrom bank import fee\n\n\n" + table.format([(3, 7), (4, 9)]))
    writers = Writers(model, [DEARER], updates=[table.format([(3, 11)]), table.format([(3, 11), (4, 13)])])
    result = bank.fix(TARGET, update_tests=True, yes=True)
    assert result.status == "applied"
    assert len(writers.code) == 1
    assert len(writers.updates) == 2


LOOPS = "def test_fee(dues):\n    for n, due in dues.items():\n        assert fee(n) == due\n"
TABLE = "DUES = {3: 7, 4: 9}\n"
FIXTURE = "@pytest.fixture\ndef dues():\n    return {3: 7, 4: 9}\n"


@pytest.mark.parametrize(
    ("path", "holder", "rest"),
    [("test_bank.py", TABLE, FIXTURE.replace("{3: 7, 4: 9}", "DUES")), ("conftest.py", FIXTURE, "")],
)
def test_an_update_may_change_the_table_or_the_fixture_that_holds_the_value(bank, model, path, holder, rest):
    files = {"conftest.py": "import pytest\n", "test_bank.py": f"import pytest\nfrom bank import fee\n\n\n{LOOPS}"}
    files[path] += f"\n\n{holder}\n\n{rest}"
    bank.write_all({f"tests/{name}": text for name, text in files.items()})
    updated = holder.replace("7", "11").replace("9", "13")
    writers = Writers(model, [DEARER], updates=[holder.replace("3: 7, 4: 9", ""), updated])
    held = bank.fix(TARGET, update_tests=True)
    assert (held.status, len(writers.code)) == ("held", 1)
    assert "rewrites dues" in held.message.lower()
    assert holder in writers.updates[0]
    assert "passes on either code" in writers.updates[1]
    assert bank.caveman("apply", held.id).code == 0
    assert updated in bank.read(f"tests/{path}")


@needs_node
def test_an_update_may_change_a_table_within_a_describe(project, model):
    group = (
        'describe("fee", () => {\n  const rows = [[3, 7]];\n\n  for (const row of rows) {\n'
        "    it(`of ${row[0]}`, () => {\n      assert.equal(fee(row[0]), row[1]);\n    });\n  }\n});\n"
    )
    head = 'import assert from "node:assert";\nimport { describe, it } from "node:test";\nimport { fee } from "./fee.js";\n\n'
    fee = "export function fee(n) {\n  const base = 1;\n  return n * 2 + base;\n}\n"
    project.write_all({"package.json": '{"type": "module"}', "fee.js": fee, "fee.test.js": head + group})
    Writers(model, [fee.replace("= 1", "= 5")], updates=[group.replace("7", "11")])
    assert project.fix("fee.js::fee", update_tests=True, yes=True).status == "applied"
    assert project.read("fee.test.js") == head + group.replace("7", "11")


def test_each_function_of_a_batch_lands_with_its_own_test(bank, model):
    bank.write_all({"bank.py": FEE + "\n\n" + FEE.replace("fee", "tax")})
    writers = {name: Writers(model, [GUARDED.replace("fee", name)], [renamed(name)]) for name in ("fee", "tax")}
    model.will(lambda request: writers["tax" if "def tax" in request.prompt else "fee"](request))
    rows = bank.caveman("batch", "bank.py::*", "-m", "refuse zero", "--prove", "--json").rows
    assert [row["proof"]["outcome"] for row in rows] == ["proven"] * 2
    assert passes(bank)


def renamed(name):
    return f"from bank import fee\n{WITNESS}\n{EDGE}".replace("fee", name).replace("test_", f"test_{name}_")


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (TARGET, {"prove": True, "verify": "types"}, "needs the tests to run"),
        (TARGET, {"update_tests": True, "preserve": True}, "Choose one"),
        ("tests/test_bank.py::test_fee", {"prove": True}, "cannot be proven"),
    ],
)
def test_what_cannot_be_proven_is_refused_before_any_request(bank, model, target, options, message):
    result = bank.fix(target, **options)
    assert result.status == "error"
    assert message in result.message
    assert model.received == []


@pytest.mark.without()
@needs_go
def test_go_gets_a_new_file_of_tests_and_then_an_update(project, model):
    fee = "func Fee(amount int) int {\n\trate := 2\n\tbase := 1\n\treturn amount*rate + base\n}\n"
    test = 'import "testing"\n\nfunc TestFee(t *testing.T) {\n\tif Fee(3) != 11 {\n\t\tt.Fatal("wrong")\n\t}\n}\n'
    project.write_all({"go.mod": "module bank\n\ngo 1.21\n", "bank.go": f"package bank\n\n{fee}"})
    before = project.sources()
    Writers(model, [fee.replace(":= 1", ":= 5")], [test, "NONE"])
    first = project.fix("bank.go::Fee", prove=True)
    assert first.proof.outcome == "proven"
    assert project.read("bank_test.go") == f"package bank\n\n{test}"
    Writers(model, [fee.replace(":= 1", ":= 6")], updates=[test.replace("11", "12")])
    assert project.fix("bank.go::Fee", update_tests=True, yes=True).status == "applied"
    assert [project.caveman("undo").code for _ in range(2)] == [0, 0]
    assert project.sources() == before


@pytest.mark.without()
@needs_node
def test_a_javascript_test_joins_its_describe_and_an_old_one_follows(project, model):
    fee = "export function fee(amount) {\n  const rate = 2;\n  const base = 1;\n  return amount * rate + base;\n}\n"
    head = 'import assert from "node:assert";\nimport { describe, it } from "node:test";\nimport { fee } from "./bank.js";\n'
    old = '  it("charges 2.0 a unit", () => {\n    assert.equal(fee(3), 7);\n  });\n'
    new = '  it("has a base", () => {\n    assert.equal(fee(0), 5);\n  });\n'
    package = '{"type": "module", "scripts": {"test": "node --test"}}'
    project.write_all(
        {"package.json": package, "bank.js": fee, "bank.test.js": f'{head}\ndescribe("fee", () => {{\n{old}}});\n'}
    )
    Writers(model, [fee.replace("= 1", "= 5")], [new, "NONE"], [old.replace("7", "11")])
    assert project.fix("bank.js::fee", prove=True, update_tests=True, yes=True).proof.outcome == "proven"
    assert project.read("bank.test.js").endswith(f"{old.replace('7', '11')}\n{new}}});\n")


def test_a_test_that_disagreed_is_still_named_when_the_edit_is_applied_later(bank, model):
    Writers(model, [GUARDED], [f"{WITNESS}\n{WRONG}", "NONE"])
    proposed = bank.fix(TARGET, prove=True, dry_run=True, allow=["unchecked"])
    assert "proven, though a test disagrees" in proposed.message
    assert "proven, though a test disagrees" in bank.caveman("apply", proposed.id).out


def test_a_named_test_must_pass_when_a_held_edit_is_applied(bank, model):
    bank.write("tests/test_zero.py", f"from bank import fee\n{WITNESS}")
    Writers(model, [FEE.replace("amount * rate", "rate * amount")])
    held = bank.fix(TARGET, tests=["tests/test_zero.py"], max_diff=0.0)
    result = bank.caveman("apply", held.id, "--json").json
    assert held.status == "held"
    assert result["status"] == "rejected"
    assert bank.read("bank.py") == FEE
    assert "test_zero" in result["errors"][0]


def test_a_batch_edits_a_test_without_asking_for_its_proof(bank, model):
    writers = Writers(model, [OLD_TEST.replace("fee(3) == 7", "fee(4) == 9")])
    [row] = bank.caveman("batch", "tests/*.py::*", "-m", "use 4", "--prove", "--yes", "--json").rows
    assert row["status"] == "applied"
    assert row["proof"] is None
    assert writers.tests == []


@with_types
@pytest.mark.parametrize(("claim", "outcome"), [("assert tax(3) == 6", "proven"), ("tax(3)", "unproven")])
def test_a_test_of_a_new_name_proves_it_only_by_catching_a_mutant(bank, model, claim, outcome):
    Writers(
        model,
        ["def tax(amount):\n    return amount * 2\n"],
        [f"from bank import tax\n\ndef test_tax():\n    {claim}\n"],
    )
    assert bank.fix("bank.py::tax", new=True, prove=True, rounds=1).proof.outcome == outcome


@with_mutants
def test_a_test_that_only_lacks_a_new_helper_is_no_witness(bank, model):
    edit = (
        f"def base():\n    return 1\n\n{FEE.replace('    base = 1', '    extra = base()').replace('+ base', '+ extra')}"
    )
    Writers(model, [edit], ["from bank import base\n\ndef test_base():\n    assert fee(0) == base()\n"])
    result = bank.fix(TARGET, prove=True, rounds=1, yes=True)
    assert (result.status, result.proof.outcome) == ("held", "unproven")
    assert "only for want of a new name" in result.proof.detail


def test_new_tests_do_not_go_to_a_file_that_cannot_load(bank, model):
    bank.write("tests/test_bank.py", f"import absent_package\n{TESTS}")
    bank.write("tests/test_money.py", TESTS)
    writers = Writers(model, [GUARDED], [WITNESS, "NONE"])
    result = bank.fix(TARGET, prove=True)
    assert result.proof.tests == ("tests/test_money.py::test_zero",)
    assert "tests/test_money.py" in writers.tests[0]


def test_a_quick_new_test_in_a_slow_file_proves_the_edit_and_counts_as_evidence(bank, model):
    bank.write("tests/test_bank.py", f"import time\n{TESTS.replace('    assert', '    time.sleep(60); assert')}")
    Writers(model, [GUARDED], [WITNESS, "NONE"])
    result = bank.fix(TARGET, prove=True, test_budget=5, allow=["unchecked"])
    assert (result.proof.outcome, result.untested_lines) == ("proven", ())
    assert "ran out" in result.unchecked[0].cause
