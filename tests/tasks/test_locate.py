"""Where a fault lies, from failing tests and from pasted texts, with no model."""

import pytest

from tests.parcels import RED, RED_ID, REPORT, with_test
from tests.tools import needs_go, needs_node

pytestmark = pytest.mark.without("types", "sandbox")

HOURS, FEE, BILL = (
    "src/parcels/clock.py::started_hours",
    "src/parcels/fees.py::storage_fee",
    "src/parcels/bill.py::bill",
)


def suspects(project, *arguments, stdin=""):
    found = project.caveman("locate", *arguments, "--json", stdin=stdin).json["suspects"]
    return {suspect["target"]: suspect["why"] for suspect in found}


def test_only_what_a_failing_test_ran_or_used_is_suspected(parcels):
    with_test(parcels, RED)
    found = suspects(parcels, "--test", RED_ID)
    assert set(found) == {HOURS, FEE, BILL, "src/parcels/fees.py::RATES"}
    assert found["src/parcels/fees.py::RATES"].startswith("used by storage_fee")
    assert suspects(parcels) == found


def test_what_no_passing_test_runs_comes_before_the_rest(parcels):
    parcels.change("src/parcels/fees.py", "    return", "    if minutes > 120:\n        return odd()\n    return")
    parcels.write("src/parcels/fees.py", parcels.read("src/parcels/fees.py") + "\n\ndef odd():\n    return 0\n")
    with_test(parcels, RED)
    found = suspects(parcels)
    assert found["src/parcels/fees.py::odd"] == "run only by the failing test"
    assert found[FEE].startswith("run by the failing test")


@pytest.mark.parametrize("start", ["'-m', 'parcels'", "'src/parcels/__main__.py'"])
def test_a_child_process_is_followed(parcels, start):
    parcels.write(
        "src/parcels/__main__.py", "from parcels.bill import bill\n\ndef main():\n    print(bill(121))\n\nmain()\n"
    )
    run = f"subprocess.check_output([sys.executable, {start}], text=True, env={{'PYTHONPATH': 'src'}})"
    parcels.write("tests/test_cli.py", f"import subprocess, sys\n\ndef test_cli():\n    assert {run} == 'EUR 9\\n'\n")
    assert {HOURS, "src/parcels/__main__.py::main"} <= set(suspects(parcels))


def test_a_report_is_matched_by_its_words_and_a_path_narrows_it(parcels):
    found = suspects(parcels, REPORT)
    assert HOURS in list(found)[:2]
    assert "started" in found[HOURS]
    assert list(suspects(parcels, "src/parcels/bill.py", REPORT)) == [BILL]


def test_the_words_follow_a_save(parcels):
    assert suspects(parcels, "wombats burrow") == {}
    parcels.write("src/parcels/zoo.py", "def dig():\n    'A wombat burrows.'\n")
    assert list(suspects(parcels, "wombats burrow")) == ["src/parcels/zoo.py::dig"]
    parcels.write("src/parcels/zoo.py", "def dig():\n    pass\n")
    assert suspects(parcels, "wombats burrow") == {}


@pytest.mark.parametrize(
    "frame",
    [
        '2026-02-03T04:05:06.789Z   File "/opt/venv/lib/python3.13/site-packages/parcels/{}.py", line 99, in {}',
        'test\tRun\t2026-02-03T04:05:06.7Z \x1b[1mFile "C:\\work\\app\\src\\parcels\\{}.py", line 1, in {}\x1b[0m\r',
        "../../home/runner/app/src/parcels/{}.py:70: in {}",
    ],
)
def test_frames_from_another_machine_and_version_are_found(parcels, frame):
    library = '  File "/usr/lib/python3.13/labels.py", line 1, in label'
    lines = [frame.format("fees", "storage_fee"), frame.format("clock", "started_hours"), library, "TypeError: no"]
    found = suspects(parcels, "-", stdin="\n".join(lines))
    assert list(found)[:2] == [HOURS, FEE]
    assert found[HOURS].startswith("innermost in the traceback")
    assert "traceback" not in found.get("src/parcels/labels.py::label", "")


def test_each_of_many_tracebacks_has_its_own_innermost_frame(parcels):
    def traceback(*frames):
        lines = (f'  File "/ci/parcels/{file}.py", line 9, in {name}' for file, name in frames)
        return "\n".join(["Traceback (most recent call last):", *lines, "ValueError: no\n"])

    log = traceback(("fees", "storage_fee"), ("clock", "started_hours"))
    log += traceback(("bill", "bill"), ("labels", "label"), ("clock", "started_hours"))
    assert next(iter(suspects(parcels, log))) == HOURS


def test_a_long_report_that_only_names_a_function_in_plain_words_finds_it(parcels):
    found = suspects(parcels, "The label is wrong: customers in Germany complain about their umlauts")
    assert list(found) == ["src/parcels/labels.py::label"]


def test_a_log_with_no_summary_gives_its_tests_by_their_headings(parcels):
    with_test(parcels, RED)
    found = parcels.caveman("locate", "_____ test_a_minute_more _____\nE  assert 6 == 9", "--json").json
    assert [failing["test"] for failing in found["failing"]] == [RED_ID]


def test_the_failed_tests_of_a_long_log_are_run(parcels):
    with_test(parcels, RED)
    noise = "Collecting label, in_days\n" * 20_000
    log = f"{noise}FAILED app/{RED_ID} - AssertionError\nFAILED tests/test_gone.py::test_x\n{noise}"
    found = parcels.caveman("locate", "-", "--json", stdin=log).json
    assert [failing["test"] for failing in found["failing"]] == [RED_ID]
    assert not [suspect for suspect in found["suspects"] if "in_days" in suspect["target"]]


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        (" \n", 2, "empty"),
        ("x " * 3_000_000, 2, "over the limit"),
        ("Whisk two eggs with flour and milk, and fry them for some minutes.", 1, "Nothing in this project"),
    ],
    ids=["empty", "huge", "unrelated"],
)
@pytest.mark.parametrize("command", ["locate", "fix"])
def test_a_useless_text_gets_a_clear_answer_and_no_request(parcels, model, command, text, code, said):
    ran = parcels.caveman(command, "-", stdin=text)
    assert ran.code == code
    assert said in ran.err
    assert not model.received


@needs_node
def test_typescript_is_followed_by_its_coverage(cart):
    cart.change("src/money/cents.ts", "/ 100", "/ 10")
    found = suspects(cart, "--test", "test/cart.test.ts::a cart > takes off a discount")
    assert "src/money/cents.ts::percentOf" in found
    assert "src/cart.ts::Cart.receipt" not in found


@needs_node
def test_javascript_is_followed_with_each_runner(slugs):
    slugs.change("lib/index.js", "number = 2", "number = 3")
    found = suspects(slugs)
    assert next(iter(found)) == "lib/index.js::unique"
    assert "run by the failing test" in found["lib/text.js::words"]


@needs_go
def test_go_is_followed_from_the_name_in_a_log(ledger):
    ledger.change("account.go", "amount + amount", "amount - amount")
    found = suspects(ledger, "-", stdin="--- FAIL: TestWithdraw (0.00s)\nFAIL\n")
    assert "run only by" in found["account.go::Account.Withdraw"]
    assert "account.go::Account.Statement" not in found


def test_the_frames_of_node_and_go_come_innermost_first(cart, ledger):
    stack = (
        "TypeError: x\n    at percentOf (/ci/app/src/money/cents.ts:50:3)\n    at Cart.total (/ci/app/src/cart.ts:2:1)"
    )
    assert list(suspects(cart, stack))[:2] == ["src/money/cents.ts::percentOf", "src/cart.ts::Cart.total"]
    calls = (f"example.com/ledger.(*Account).{name}(0xc0)\n\t/build/account.go:3 +0x1d" for name in ("book", "Deposit"))
    panic = "\n".join(["panic: nil map", *calls])
    assert list(suspects(ledger, panic))[:2] == ["account.go::Account.book", "account.go::Account.Deposit"]
