import os
import pty
import select
import signal
import subprocess
import sys

import pytest

from caveman_refactor.agent.actions import SYSTEM
from caveman_refactor.llm.tokens import estimate
from tests.endpoint import block
from tests.project import KEY, wait_until

pytestmark = pytest.mark.without("types", "sandbox")


DONE = "ACTION: done\nSUMMARY: finished"
REFUND = "def refund(customer: Customer, amount: int) -> Receipt:\n    assert amount\n    customer.balance += amount\n    return Receipt(customer.email, -amount)"


def act(name, *blocks, **fields):
    return "\n".join(
        [f"ACTION: {name}", *(f"{key.upper()}: {value}" for key, value in fields.items()), *map(block, blocks)]
    )


def results(project, model, *replies):
    """What the model was told after each reply."""
    model.will(*replies, DONE)
    assert project.caveman("agent", "the task", "--verify", "syntax", "--budget", "999999", "--turns", "99").code in (
        0,
        3,
    )
    return [request.prompt for request in model.received[1:]]


@pytest.mark.without("types")
def test_a_task_reads_edits_writes_and_tests_and_one_undo_takes_it_back(shop, model):
    before = shop.sources()
    model.will(
        "Let me look.\n"
        + act("outline", path="shop")
        + "\n"
        + act("read_file", path="shop/billing.py", symbol="refund"),
        act("edit_function", REFUND.replace("-amount", "amount"), target="shop/billing.py::refund"),
        act("edit_function", REFUND, target="shop/billing.py::refund"),
        act(
            "write_file",
            "from shop.billing import refund\n\ndef test_new():\n    assert refund.__doc__",
            path="tests/new/test_new.py",
        ),
        act("run_command", command="python -m pytest -q"),
        act("write_file", "__doc__", "__name__", path="tests/new/test_new.py"),
        act("write_file", "Taking and", "Taking or", path="shop/billing.py") + "\n" + DONE,
    )
    ran = shop.caveman("agent", "refuse empty refunds", "--json")
    told = [request.prompt for request in model.received]
    assert [edit["status"] for edit in ran.json["edits"]] == ["rejected", *["applied"] * 4], ran
    assert ran.code == 0
    assert ran.json["status"] == "done"
    assert estimate(SYSTEM) < 200
    assert "def clamp(value: int" in told[1]
    assert "class Receipt" in told[1]
    assert "return low" not in told[1]
    assert "test_charge_and_refund failed" in told[2]
    assert "test_new.py::test_new failed" in told[5]
    assert "1 new failing" in told[4]
    assert "assert amount" in shop.read("shop/billing.py")
    assert "Taking or" in shop.read("shop/billing.py")
    assert shop.caveman("undo").code == 0
    assert shop.sources() == before


FEE = "def fee(n):\n    rate = 2\n    base = 1\n    return n * rate + base\n"
FEE_TEST = "from bank import fee\n\n\ndef test_fee():\n    assert fee(3) == 7\n"
DEARER = act("edit_function", FEE.replace("= 1", "= 5"), target="bank.py::fee")


@pytest.mark.parametrize(("flags", "status"), [((), "held"), (("--yes",), "applied")])
def test_edits_in_a_row_are_one_change_and_a_rewritten_test_needs_a_yes(project, model, flags, status):
    project.write_all({"bank.py": FEE, "test_bank.py": FEE_TEST, "notes.txt": "a\nb\nbase 1\n"})
    before, paths = project.sources(), ("bank.py", "test_bank.py", "notes.txt")
    edits = [
        act("write_file", "base 1", "base 5", path="notes.txt"),
        DEARER,
        act("write_file", "= 5", "= 5  # a month", path="bank.py"),
        act("write_file", "== 7", "== 11", path="test_bank.py"),
    ]
    model.will("\n".join(act("read_file", path=path) for path in paths), "\n".join(edits), DONE)
    [edit] = project.caveman("agent", "dearer", "--json", *flags).json["edits"]
    assert edit["status"] == status
    assert edit["evidence"] == "tested"
    assert (project.sources() == before) == (status == "held")
    assert all(line in edit["diff"] for line in ("+base 5", "+    base = 5  # a month", "+    assert fee(3) == 11"))
    project.caveman("undo")
    assert project.sources() == before


def test_one_bad_edit_stops_those_beside_it(project, model):
    project.write("bank.py", FEE)
    [told] = results(project, model, DEARER + "\n" + act("edit_function", "def tax(): ...", target="bank.py::tax"))
    assert "None of these edits was made" in told
    assert project.read("bank.py") == FEE


def test_writes_are_gated_and_checked(shop, model):
    before = shop.sources()
    told = results(
        shop,
        model,
        act("write_file", "x = 1", path="shop/money.py"),
        act("write_file", "return low", "return 0", path="shop/money.py"),
        act("read_file", path="shop/money.py", lines="15-17") + "\n" + act("read_file", path="pyproject.toml"),
        act("write_file", "return", "yield", path="shop/money.py"),
        act("write_file", "return low", "return (", path="shop/money.py"),
        act("write_file", shop.read("shop/money.py"), "x = 1", path="shop/money.py"),
        act("write_file", "{", path="data.json"),
        act("write_file", "[project]", "[tool.caveman]\nrounds = 1\n[project]", path="pyproject.toml"),
    )
    expected = [
        "exists",
        "before you change",
        "def clamp",
        "exactly once",
        "syntax error",
        "held",
        "not parse",
        "may not be changed",
    ]
    assert [words in text for words, text in zip(expected, told, strict=True)] == [True] * 8, told
    assert shop.sources() == before


@pytest.mark.without("types")
def test_paths_stay_inside_and_away_from_secrets(shop, model, tmp_path, monkeypatch):
    (tmp_path / "outside.py").write_text("def f():\n    return 'hidden words'\n")
    shop.write_all({".env": "hidden words", "deploy/Server.PEM": "hidden words"})
    (shop.root / "link.py").symlink_to(tmp_path / "outside.py")
    (shop.root / "plain.txt").symlink_to(".env")
    shop.commit_all()
    shop.write(".env", "hidden words, changed")
    monkeypatch.setenv("CAVEMAN_WRITABLE", "shop")
    paths = [
        "../outside.py",
        tmp_path / "outside.py",
        "link.py",
        ".env",
        "plain.txt",
        "deploy/Server.PEM",
        ".git/config",
    ]
    refused = [act("read_file", path=path) for path in paths] + [
        act("run_command", command=f"cat {path}") for path in paths
    ]
    refused += [
        act("write_file", "x = 1", path=path) for path in ("../new.py", ".git/hooks/x", "shop/.x", "tests/x.py")
    ]
    refused += [act("edit_function", "def f(): pass", target="link.py::f"), act("list_dir", path="..")]
    before = shop.sources()
    assert all("Error: " in text for text in results(shop, model, *refused))
    searches = [act("run_command", command=command) for command in ("grep -r hidden .", "git diff", "git log -p")]
    told = results(shop, model, *searches)
    assert "def clamp" in "".join(file.read_text() for file in shop.root.glob(".caveman/outputs/*"))
    assert not any("hidden words" in text or "Error" in text[:60] for text in told)
    assert shop.sources() == before
    assert not any("hidden words" in file.read_text() for file in shop.root.glob(".caveman/outputs/*"))


@pytest.mark.without("types")
def test_only_commands_that_read_run_unasked(project, model):
    project.write("a.txt", "kept")
    commands = [
        "rm a.txt",
        "find . -delete",
        "find . -exec rm {} +",
        "git -c core.pager=x log",
        "git diff --output=a.txt",
    ]
    commands += [
        "cat a.txt > b.txt",
        "./cat a.txt",
        "pytest -p x",
        "python -c pass",
        "ls /",
        "grep -R x .",
        "tail -f a.txt",
    ]
    *refused, allowed = results(project, model, *(act("run_command", command=c) for c in [*commands, "cat -n a.txt"]))
    assert all("Error: " in text for text in refused)
    assert "1\tkept" in allowed
    assert project.sources() == {"a.txt": b"kept", "pyproject.toml": b""}


def test_long_output_and_old_results_are_cut_but_the_task_stays(project, model):
    project.write("long.txt", "".join(f"line {n}\n" for n in range(1, 3001)))
    start, told = results(project, model, act("read_file", path="long.txt"), act("run_command", command="cat long.txt"))
    assert start.endswith("The rest is LINES: 1311-3000.)")
    assert "line 1\n" in told
    assert "line 3000" in told
    assert "line 1500" not in told
    [kept] = project.root.glob(".caveman/outputs/*")
    reads = [act("read_file", path=f".caveman/outputs/{kept.name}", lines=f"{n}00-{n}01") for n in range(11, 18)]
    results(project, model, *reads)
    last = str(model.received[-1].body["messages"])
    assert "the task" in last
    assert [f"line {n}01" in last for n in range(11, 18)] == [False] * 2 + [True] * 5


@pytest.mark.parametrize(
    ("script", "options", "requests", "why"),
    [
        ([act("list_dir", path=".")], [], 4, "repeats"),
        (["I would rather chat."], [], 4, "malformed"),
        ([act("list_dir", path=f"./{'./' * n}") for n in range(20)], [], 15, "15 turns"),
        ([act("list_dir", path=f"./{'./' * n}") for n in range(20)], ["--budget", "300"], 1, "budget"),
    ],
)
def test_limits(project, model, script, options, requests, why):
    model.will(*script)
    ran = project.caveman("agent", "the task", "--json", *options)
    assert ran.code == 1, ran
    assert len(model.received) == requests
    assert why in ran.json["message"]


def test_a_malformed_reply_gets_one_line(project, model):
    told = results(
        project, model, "ACTION: fly", "ACTION: read_file", "**ACTION:** `list_dir`", "```\nACTION: list_dir\n```"
    )
    assert [text.count("\n") for text in told] == [1] * 4
    assert "PATH" in told[1]
    assert "pyproject.toml" in told[2]
    assert "pyproject.toml" in told[3]


def test_a_guessed_target_is_answered_with_the_real_one(shop, model):
    guesses = ["average", "shop/average", "file::average", "shop/orders.py::average()", "src/shop/money.py::average"]
    told = results(shop, model, *(act("edit_function", "def average(): ...", target=guess) for guess in guesses))
    assert ["Try shop/money.py::average" in text for text in told] == [True] * 5


def test_the_outline_of_a_misspelt_folder_says_that_it_is_not_there(shop, model):
    assert "There is no file or folder shopp." in results(shop, model, act("outline", path="shopp"))[0]


@pytest.mark.without("types")
def test_the_prompt_in_a_terminal(shop, model):
    ours, theirs = pty.openpty()
    agent = subprocess.Popen(
        ["caveman", "agent", "--verify", "syntax"],
        cwd=shop.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    )
    screen = bytearray()

    def shows(text):
        screen.extend(os.read(ours, 65536) if select.select([ours], [], [], 0)[0] else b"")
        return text.encode() in screen

    def types(line, then):
        screen.clear()
        os.write(ours, f"{line}\n".encode())
        wait_until(lambda: shows(then))

    def script(code):
        return act("run_command", command=f'{sys.executable} -c "{code}"')

    before = shop.sources()
    wait_until(lambda: shows("> "))
    model.will(
        script("import os; print(dict(os.environ))"), script("open('../started', 'w'); import time; time.sleep(25)")
    )
    types("refuse empty refunds", then="[y/N]")
    types("y", then="started")
    wait_until(lambda: shows("[y/N]"))
    assert "PATH" in model.received[1].prompt
    assert "CAVEMAN_API_KEY" not in model.received[1].prompt
    types("y", then="y")
    wait_until((shop.root.parent / "started").exists)
    agent.send_signal(signal.SIGINT)
    wait_until(lambda: shows("Stopped"))
    model.will(act("edit_function", REFUND, target="shop/billing.py::refund"), DONE)
    types("/run", then="1 edit applied")
    types("/tokens", then="200 sent")
    types("/context", then="Task: refuse empty refunds")
    types("/undo", then="undone")
    types("/stop", then="/stop")
    assert agent.wait(60) == 0
    assert shop.sources() == before

    model.will(DONE)
    assert shop.caveman("agent", "--resume").code == 0
    assert "refuse empty refunds" in str(model.received[0].body)
    assert KEY not in shop.read(".caveman/agent.json")


def test_what_was_redacted_for_the_model_cannot_be_copied_into_a_file(project, model):
    project.write("m.py", 'def dsn():\n    x = 0\n    return f"postgresql://app:hunter2@db/{x}"\n')
    before = project.sources()

    def copy(request):
        return act("edit_function", request.prompt.partition("]\n")[2].replace("x = 0", "x = 1"), target="m.py::dsn")

    shown, refusal = results(project, model, act("read_file", path="m.py"), copy)
    assert "hunter2" not in shown
    assert "stands for a secret" in refusal
    assert project.sources() == before


def test_a_test_is_not_deleted_along_with_the_code_that_breaks_it(project, model):
    objecting = "def test_one():\n    assert f(1) == 1\n"
    tests = f"from m import f\n\n\ndef test_zero():\n    assert f(0) == 0\n\n\n{objecting}"
    project.write_all({"m.py": "def f(n):\n    m = n\n    return m\n", "test_m.py": tests})
    before = project.sources()
    edit = act("edit_function", "def f(n):\n    m = n\n    return m * 2", target="m.py::f")
    deletion = act("write_file", objecting, "# gone", path="test_m.py")
    model.will(act("read_file", path="test_m.py"), f"{edit}\n{deletion}", DONE)
    project.caveman("agent", "double it")
    assert project.sources() == before
    assert "deletes test_one" in model.received[2].prompt


def test_a_test_that_is_weakened_by_itself_is_named(project, model):
    project.write_all({"bank.py": FEE, "test_bank.py": FEE_TEST})
    weakening = act("write_file", "assert fee(3) == 7", "fee(3)", path="test_bank.py")
    model.will(act("read_file", path="test_bank.py"), weakening, DONE)
    [edit] = project.caveman("agent", "tidy", "--json").json["edits"]
    assert "test_bank.py::test_fee may check less than it did: it loses `assert fee(3) == 7`." in edit["notes"]


def test_a_long_read_is_cut_at_its_end_and_says_where_to_go_on(project, model):
    project.write("m.py", "".join(f"NAME_{n} = '{'x' * 60}'\n" for n in range(1, 301)))
    hundred, whole = results(
        project, model, act("read_file", path="m.py", lines="1-100"), act("read_file", path="m.py")
    )
    assert all(f"NAME_{n} " in hundred for n in range(1, 101))
    assert "NAME_163 = " in whole.rpartition("[read_file")[2]
    assert "The rest is LINES: 164-300." in whole


def test_a_refused_option_is_named(project, model):
    told = results(project, model, act("run_command", command="grep -P x ."), act("run_command", command="pytest -k x"))
    assert "grep may not have the option -P" in told[0]
    assert "Tests may not have the option -k" in told[1]


def test_edits_in_a_row_are_never_split(project, model):
    writes = [act("write_file", "text", path=f"{n}.txt") for n in range(7)]
    results(project, model, "\n".join([*writes[:2], act("write_file", path="no-block.txt")]))
    assert not list(project.root.glob("*.txt"))
    results(project, model, "\n".join(writes))
    assert len(list(project.root.glob("*.txt"))) == 7


def test_the_agent_is_shown_the_named_test_and_is_not_done_while_it_fails(project, model):
    project.write_all(
        {"m.py": "def one():\n    return 2\n", "test_m.py": "import m\ndef test_one(): assert m.one() == 1\n"}
    )
    model.will(DONE, act("edit_function", "def one():\n    return 1", target="m.py::one"), DONE)
    ran = project.caveman("agent", "mend it", "--test", "test_m.py::test_one")
    assert "assert 2 == 1" in model.received[0].prompt
    assert "still fails" in model.received[1].prompt
    assert ran.code == 0
    assert ran.out.count("caveman undo") == 1


def test_the_agent_is_told_whether_its_new_tests_ran(project, model):
    project.write("test_old.py", "def test_old(): pass\n")
    tests = "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip()"
    model.will(act("write_file", tests, path="test_new.py"), DONE)
    project.caveman("agent", "add tests")
    assert "in test_new.py, 1 passed and 1 skipped" in model.received[1].prompt
