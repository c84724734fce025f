"""A fix with no target, and a reply that reaches beyond a named one."""

import pytest

from tests.endpoint import block
from tests.parcels import FEE, GREEN, LABEL, PARCELS, RED, RED_ID, REPORT, RIGHT, WRONG, with_test
from tests.tools import needs_go, needs_node

pytestmark = pytest.mark.without("types", "sandbox", "mutants")

CLOCK = "src/parcels/clock.py"
MENDED = PARCELS[CLOCK].replace(WRONG, RIGHT)


@pytest.fixture
def red(parcels):
    with_test(parcels, RED)
    return parcels


def fix(project, report="", **options):
    return project.fix(options.pop("within", ""), report, **options)


def test_the_failing_tests_are_enough_and_the_fix_undoes(red, model):
    before = red.sources()
    model.will(f"{block(RIGHT)}\nI assumed that a second over counts too.")
    result = red.caveman("fix", "--json").json
    assert (result["status"], result["proof"]["tests"]) == ("applied", [RED_ID])
    assert result["target"] == f"{CLOCK}::started_hours"
    assert result["target"] in [suspect["target"] for suspect in result["suspects"]]
    assert result["notes"] == ["The model says: I assumed that a second over counts too."]
    assert red.read(CLOCK) == MENDED
    [request] = model.received
    assert f"# {CLOCK} (import parcels.clock)\n{WRONG}" in request.prompt
    assert "in_days" not in request.prompt
    assert red.caveman("undo").code == 0
    assert red.sources() == before


def test_a_dry_run_can_be_applied_later(red, model):
    model.will(block(RIGHT))
    proposed = fix(red, dry_run=True)
    assert red.read(CLOCK) == PARCELS[CLOCK]
    applied = red.caveman("apply", proposed.id, "--json").json
    assert (applied["status"], applied["proof"]["outcome"], applied["target"]) == ("applied", "proven", proposed.target)


def test_a_report_gets_a_failing_test_before_any_body_is_shown(parcels, model):
    model.will(block(RED), block(RIGHT))
    result = fix(parcels, REPORT)
    assert (result.status, result.proof.tests) == ("applied", (RED_ID,))
    assert parcels.read("tests/test_bill.py").endswith(f"{GREEN}\n\n{RED}")
    for_the_test, for_the_fix = (request.prompt for request in model.received)
    assert "% 60" not in for_the_test
    assert WRONG in for_the_fix
    assert "'EUR 6' == 'EUR 9'" in for_the_fix


def test_a_test_in_a_class_with_a_new_helper_is_run_once(parcels, model):
    old = "    def _of(self, n):\n        return bill(n)\n\n    def test_hour(self):\n        assert self._of(60)\n"
    parcels.write("tests/test_bill.py", f"from parcels.bill import bill\n\n\nclass TestBill:\n{old}")
    helper = "class TestBill:\n    def _late(self):\n        return self._of(121)\n\n"
    test = "    def test_a_minute_more(self):\n        assert self._late() == 'EUR 9'\n"
    model.will(block(helper + test), block(RIGHT))
    assert fix(parcels, REPORT).status == "applied"


@pytest.mark.parametrize("reply", [f"{block(RIGHT)}\n{block(RED)}", block(f"{RED}\n\n{RIGHT}")])
def test_a_test_and_its_fix_may_come_at_once(parcels, model, reply):
    model.will(reply)
    result = fix(parcels, REPORT)
    assert (result.status, result.rounds, result.notes) == ("applied", 1, ())
    assert parcels.read(CLOCK) == MENDED


@pytest.mark.parametrize(
    ("test", "fault"),
    [
        (RED.replace("121", "130"), "passes today"),
        (RED.replace("bill(121)", "bil(121)"), "a mistake of its own"),
        (RED.replace("bill(121)", "bill(121).total"), "a mistake of its own"),
        (f"from parcels.bill import invoice\n\n{RED.replace('bill(', 'invoice(')}", "does not load"),
    ],
)
def test_a_test_that_does_not_show_the_fault_goes_back(parcels, model, test, fault):
    model.will(block(test), block(RED), block(RIGHT))
    result = fix(parcels, REPORT)
    assert result.status == "applied"
    assert fault in result.errors[0]
    assert test.strip() in model.received[1].prompt


def test_a_test_must_end_in_the_error_of_the_reported_traceback(parcels, model):
    model.will(block(RED))
    report = 'Traceback:\n  File "/app/parcels/clock.py", line 6, in started_hours\nZeroDivisionError: by zero'
    assert "The report ends in ZeroDivisionError" in fix(parcels, report, rounds=1).errors[0]


def test_a_test_that_is_rewritten_after_a_failed_fix_needs_a_yes(parcels, model):
    model.will(block(RED.replace("9", "12")), block(RIGHT), f"{block(RED)}\n{block(RIGHT)}")
    result = fix(parcels, REPORT)
    assert result.status == "held"
    assert "rewritten after the fix had failed" in result.message


def test_a_test_that_only_the_linter_faults_is_sent_again_alone(parcels, model):
    parcels.write("ruff.toml", "lint.select = ['F']\n")
    model.will(block(RED.replace("    assert", "    unused = 1\n    assert")), block(RIGHT), block(RED))
    result = fix(parcels, REPORT)
    assert (result.status, result.rounds) == ("applied", 3)
    assert "Send only the test" in model.received[2].prompt


def test_a_model_that_declines_is_heard_at_once(parcels, model):
    model.will("This is how lockers are billed: no fault.")
    result = fix(parcels, REPORT)
    assert (result.status, result.rounds) == ("rejected", 1)
    assert result.notes == ("The model says: This is how lockers are billed: no fault.",)


def test_without_proof_a_report_goes_straight_to_the_fix(parcels, model):
    model.will(block(RIGHT))
    result = fix(parcels, REPORT, prove=False)
    assert (result.status, result.proof, result.rounds) == ("applied", None, 1)


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
def test_causes_are_fixed_one_by_one_and_a_shared_one_once(red, model, dry_run):
    with_test(red, "def test_another():\n    assert bill(61) == 'EUR 6'\n")
    red.write(
        "tests/test_labels.py", "from parcels.labels import label\n\ndef test_l():\n    assert label('a') == 'A'\n"
    )
    model.will(lambda request: block(RIGHT if WRONG in request.prompt else LABEL.replace("lower", "upper")))
    first, second = red.caveman("fix", "--json", *dry_run).rows
    assert (first["target"], second["target"]) == (f"{CLOCK}::started_hours", "src/parcels/labels.py::label")
    assert first["id"] != second["id"]
    assert first["notes"] == ["It also mends tests/test_bill.py::test_another."]
    assert len(model.received) == 2


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("import no_such_package", "No module named 'no_such_package'"),
        ("os.environ['NO_SUCH_VARIABLE']", "KeyError: 'NO_SUCH_VARIABLE'"),
        ("subprocess.run(['no-such-program'])", "no-such-program"),
        ("with open(COUNT, 'a') as runs:\n        assert runs.write('x') and runs.tell() % 2 == 0", "comes and goes"),
    ],
)
def test_a_failure_that_no_code_would_mend_costs_no_request(parcels, model, tmp_path, body, said):
    count = str(tmp_path / "count")
    parcels.write("tests/test_odd.py", f"import os, subprocess\nCOUNT = {count!r}\n\ndef test_odd():\n    {body}\n")
    result = fix(parcels)
    assert (result.status, model.received) == ("unchanged", [])
    assert said in result.message


def test_a_log_whose_test_passes_here_costs_no_request(parcels, model):
    result = fix(parcels, "FAILED tests/test_bill.py::test_two_hours - assert 1 == 2")
    assert (result.status, model.received) == ("unchanged", [])
    assert "test_two_hours passed" in result.message


def test_the_given_test_and_what_lies_outside_the_path_stay(red, model):
    before = red.sources()
    model.will(block(RED.replace("9", "6")), block(RIGHT))
    result = fix(red, within="src/parcels/fees.py", yes=True, update_tests=True, rounds=2)
    assert "may not change" in result.errors[0]
    assert "Only src/parcels/fees.py may change" in result.errors[1]
    assert red.sources() == before


def test_a_change_to_the_table_of_the_given_test_proves_nothing(parcels, model):
    with_test(parcels, "DUE = {121: 'EUR 9'}\n\n\ndef test_due():\n    assert bill(121) == DUE[121]\n")
    model.will("NEED: DUE", block("DUE = {121: 'EUR 6'}"))
    result = fix(parcels, yes=True)
    assert (result.status, result.proof.outcome) == ("held", "unproven")
    assert "only with the change to tests/test_bill.py" in result.proof.detail
    same = "def bill(minutes):\n    return f'EUR {storage_fee(minutes + 0)}'\n"
    model.will("NEED: DUE", block(f"{same}\nDUE = {{121: 'EUR 6'}}"))
    named = parcels.fix("src/parcels/bill.py::bill", tests=["tests/test_bill.py::test_due"], prove=True, yes=True)
    assert (named.status, named.proof.outcome) == ("held", "unproven")


def test_a_failing_doctest_is_a_test_that_may_not_change(project, model):
    double = 'def double(x):\n    """\n    >>> double(3)\n    6\n    """\n    return x + 2\n'
    project.write_all({"pytest.ini": "[pytest]\naddopts = --doctest-modules", "m.py": double, "test_m.py": ""})
    cheat = block(double.replace("6", "5").replace("x + 2", "2 + x"))
    model.will(cheat)
    assert project.fix("m.py::double", tests=["m.py::m.double"], prove=True).proof.outcome == "unproven"
    model.will(cheat, block(double.replace("+", "*")))
    result = fix(project)
    assert "are to pass as they are" in result.errors[0]
    assert result.status == "applied"


@pytest.mark.parametrize("condition", ["'PYTEST_CURRENT_TEST' in os.environ and minutes % 60", "minutes + 7 == 128"])
def test_a_fix_that_singles_out_the_test_in_another_way_is_flagged(red, model, condition):
    model.will(
        block("import os\n" + WRONG.replace("    return", f"    if {condition}:\n        hours += 1\n    return"))
    )
    assert "special-case" in fix(red).message


def test_a_change_to_the_assertion_that_failed_is_flagged(parcels, model):
    helper = "def expect(got, wanted):\n    assert got == wanted\n"
    parcels.write("src/parcels/checks.py", helper)
    with_test(parcels, "def test_it():\n    from parcels.checks import expect\n    expect(bill(121), 'EUR 9')\n")
    model.will(block(helper.replace("==", "<=")))
    assert "changes the assertion that failed" in fix(parcels).message


ROUND = "def round_up(x):\n    return whole(x)\n"


@pytest.mark.parametrize("old", ["", "from math import floor as whole\n\n\n"], ids=["missing", "wrong"])
@pytest.mark.parametrize("reply", ["# m.py\n{}", "{}\n\n" + ROUND], ids=["alone", "with_its_user"])
def test_an_import_can_be_the_whole_fix(project, model, old, reply):
    test = "from m import round_up\n\ndef test_m():\n    assert round_up(1.5) == 2\n"
    project.write_all({"m.py": old + ROUND, "test_m.py": test})
    model.will(block(reply.format("from math import ceil as whole")))
    assert fix(project).status == "applied"
    assert project.read("m.py") == f"from math import ceil as whole\n\n\n{ROUND}"


def test_an_export_comes_with_its_import_and_a_new_file_is_refused(red, model):
    export = "# src/parcels/__init__.py\nfrom parcels.bill import bill\n\n__all__ = ['bill']\n"
    model.will(block(f"# {CLOCK}\n{RIGHT}\n# src/parcels/util.py\nX = 1"), block(f"# clock.py\n{RIGHT}\n{export}"))
    result = fix(red)
    assert "There is no file src/parcels/util.py" in result.errors[0]
    assert "import bill" in red.read("src/parcels/__init__.py")


def test_a_fix_for_the_values_of_the_test_alone_is_flagged(red, model):
    model.will(block(WRONG.replace("    hours = ", "    if minutes == 121:\n        return 3\n    hours = ")))
    held, forced = fix(red), fix(red, yes=True)
    assert held.status == "held"
    assert "special-case the test's values, in `if minutes == 121:`" in held.message
    assert "special-case" in forced.notes[0]


def test_the_gate_is_for_each_definition(red, model):
    rewrite = "def started_hours(minutes):\n    a = minutes + 59\n    b = a // 60\n    c = b\n    return c\n"
    model.will(block(rewrite) + "\n" + block(FEE.replace("RATES['locker'] * ", "1 * RATES['locker'] * ")))
    assert "of started_hours, over the gate" in fix(red).message


def test_the_model_may_search_read_and_change_several_files(red, model):
    clock = "# src/parcels/clock.py\ndef up(number, step):\n    return -(-number // step)\n"
    fees = f"# src/parcels/fees.py\nfrom parcels.clock import up\n\n{FEE.replace('started_hours(minutes)', 'up(minutes, 60)')}"
    model.will('NEED: "1440", labels.py', block(f"{clock}\n{fees}"))
    result = fix(red)
    assert f"{CLOCK}::in_days: return minutes / 1440" in model.received[1].prompt
    assert LABEL in model.received[1].prompt
    assert (result.status, result.notes) == ("applied", ())
    assert [edited.target for edited in result.edited] == ["src/parcels/fees.py::storage_fee", f"{CLOCK}::up"]


METER = """from dataclasses import dataclass


@dataclass
class Meter:
    minutes: int = 0

    def tick(self):
        self.minutes += 1

    def read(self):
        return self.minutes
"""
TICKS = "from parcels.meter import Meter\n\ndef test_m():\n    m = Meter()\n    m.tick()\n    assert m.read() == 2\n"


@pytest.mark.parametrize(
    ("reply", "edited"),
    [
        ("def tick(self):\n    self.minutes += 2", ["Meter.tick"]),
        (METER.replace("+= 1", "+= 2"), ["Meter.tick"]),
        ("class Meter:\n    step: int = 2\n\n    def tick(self):\n        self.minutes += self.step", ["Meter.tick"]),
        (METER.replace("= 0", "= 1"), ["Meter"]),
    ],
    ids=["bare", "whole_class", "new_field", "field"],
)
def test_a_member_may_come_bare_or_in_its_class(project, model, reply, edited):
    project.write_all({**PARCELS, "src/parcels/meter.py": METER, "tests/test_meter.py": TICKS})
    model.will(block(reply))
    result = fix(project)
    assert (result.status, result.notes) == ("applied", ())
    assert [one.target.partition("::")[2] for one in result.edited] == edited


def test_namesakes_must_be_told_apart(red, model):
    red.change("src/parcels/bill.py", "def bill(minutes):", "def started_hours():\n    pass\n\n\ndef bill(minutes):")
    red.change("src/parcels/bill.py", "    return", "    started_hours()\n    return")
    model.will(block(RIGHT), block(f"# {CLOCK}\n{RIGHT}"))
    result = fix(red)
    assert "Name its file" in result.errors[0]
    assert red.read(CLOCK) == MENDED


def test_a_secret_in_a_suspect_or_a_log_is_not_sent(parcels, model):
    secret = "sk-live-8f3a9b2c7d1e4f60"
    parcels.change(CLOCK, "    hours = ", f"    token = '{secret}'\n    hours = ")
    model.will(block(RED), "No.")
    fix(parcels, f"{REPORT}\nAuthorization: Bearer {secret}")
    assert [secret in request.prompt for request in model.received] == [False, False]


def test_a_line_that_was_shown_blanked_keeps_its_value(red, model):
    line = "    key = 'locker'\n    hours = "
    red.change(CLOCK, "    hours = ", line)
    model.will(block(RIGHT.replace("    hours = ", line.replace("locker", "[redacted]"))))
    assert fix(red).status == "applied"
    assert "key = '[redacted]'" in model.received[0].prompt
    assert red.read(CLOCK) == MENDED.replace("    hours = ", line)


@pytest.mark.parametrize(
    "name", ["label", "labels.py", "parcels.labels", "parcels.labels.label", "src/parcels/labels.py::label"]
)
def test_the_model_may_name_what_it_needs_in_any_usual_way(red, model, name):
    model.will(f"NEED: {name}", "No.")
    fix(red)
    assert LABEL in model.received[1].prompt


def test_beyond_a_named_target_only_what_was_read_changes_and_needs_a_yes(red, model):
    reply = block(RIGHT)
    model.will(block(f"{FEE}\n\n{RIGHT}"))
    assert red.fix("src/parcels/fees.py::storage_fee", tests=[RED_ID], rounds=1).status == "rejected"
    model.will("NEED: started_hours", reply)
    held = red.fix("src/parcels/fees.py::storage_fee", tests=[RED_ID])
    assert f"also changes {CLOCK}::started_hours" in held.message
    assert red.caveman("apply", held.id).code == 0
    assert red.read(CLOCK) == MENDED


@pytest.mark.parametrize("word", [f"{CLOCK}::started_hours", CLOCK, "src/parcels/clok.py", f"{CLOCK}:6", "src"])
def test_a_target_or_a_path_alone_is_no_report(parcels, model, word):
    assert parcels.caveman("fix", word).code == 2
    assert not model.received


@needs_node
def test_typescript_from_a_report(cart, model):
    cart.change("src/cart.ts", "gross - percentOf(gross, discount)", "gross - percentOf(gross, discount % 100)")
    test = 'it("is free at a full discount", () => expect(filled().total(100)).toBe(0));'
    total = cart.read("src/cart.ts").partition("  /** With")[2].partition("\n\n")[0].replace(" % 100", "")
    model.will(block(test), block(f"// src/cart.ts\nexport class Cart {{\n  /** With{total}\n}}"))
    result = fix(cart, "With a discount of 100 percent, the total of a cart should be 0.")
    assert (result.status, result.proof.outcome, result.target) == ("applied", "proven", "src/cart.ts::Cart.total")


@needs_go
def test_go_from_its_failing_test(ledger, model):
    right = (
        "func (a *Account) Withdraw" + ledger.read("account.go").split("func (a *Account) Withdraw")[1].split("\n\n")[0]
    )
    before = ledger.sources()
    ledger.change("account.go", "amount + amount", "amount - amount")
    model.will(block(right))
    result = fix(ledger)
    assert (result.status, result.proof.outcome) == ("applied", "proven")
    assert ledger.sources() == before


@needs_go
def test_a_struct_changes_with_its_method_and_a_panic_hides_no_other_failure(project, model):
    stack = "type Stack struct {\n\tItems []int\n}\n\nfunc (s *Stack) Top() int {\n\treturn s.Items[len(s.Items)]\n}\n"
    tests = (
        "func TestTop(t *testing.T) {\n\tif (&Stack{Items: []int{4}}).Top() != 4 {\n\t\tt.Fail()\n\t}\n}\n\n"
        'func TestZ(t *testing.T) {\n\tt.Error("as ever")\n}\n'
    )
    project.write_all({"go.mod": "module m\n\ngo 1.21\n", "m.go": f"package m\n\n{stack}"})
    project.write("m_test.go", f'package m\n\nimport "testing"\n\n{tests}')
    mended = stack.replace("s.Items)]", "s.Items)-1]").replace("[]int\n", "[]int\n\tlooks int\n")
    model.will("NEED: Stack", block(mended))
    result = fix(project, tests=["m_test.go::TestTop"])
    assert (result.status, result.still_failing) == ("applied", ("m_test.go::TestZ",))
    assert project.read("m.go") == f"package m\n\n{mended}"
