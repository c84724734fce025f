"""One edit, from the command line to the disk."""

import os
import pty
import subprocess

import pytest

from tests.endpoint import block, completion, replacing
from tests.project import KEY, outcomes

pytestmark = pytest.mark.without("sandbox")


DISCOUNT = "shop/money.py::apply_discount"
GUARD = replacing("    saving =", "    if percent < 0:\n        raise ValueError(percent)\n    saving =")
REWRITE = block("def apply_discount(price: int, percent: int) -> int:\n    return price - percent_of(price, percent)")


@pytest.mark.without()
def test_an_edit_passes_three_tiers_and_changes_one_file(shop, model, monkeypatch):
    for name in ("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTEST_ADDOPTS"):  # everything as a user has it
        monkeypatch.delenv(name)
    model.will(GUARD)
    before = shop.sources()
    ran = shop.run("caveman-fix", DISCOUNT, "add validation")
    assert ran.code == 0, ran.err
    assert "+        raise ValueError(percent)  <- no test ran this" in ran.out
    assert [line.split()[1] for line in ran.out.splitlines() if line.startswith(("syntax", "types", "tests"))] == [
        "passed"
    ] * 3
    assert [path for path, data in shop.sources().items() if data != before.get(path)] == ["shop/money.py"]
    assert not [
        file for file in shop.root.rglob(".caveman/**/*") if file.is_file() and KEY.encode() in file.read_bytes()
    ]


def test_the_request_is_what_context_shows(shop, model):
    model.will(GUARD)
    shown = shop.caveman("context", DISCOUNT, "add validation", "--json").json
    assert not model.received
    shop.quick_fix(DISCOUNT, "add validation")
    body = model.received[0].body
    assert (body["messages"], body["temperature"], body["max_tokens"]) == (shown["messages"], 0.2, 4096)
    assert "top_p" not in body


def test_a_dry_run_gives_a_patch_and_can_be_applied_without_a_request(shop, model):
    shop.commit_all()
    model.will(GUARD)
    result = shop.caveman("fix", DISCOUNT, "add validation", "--dry-run", "--json", "--verify", "syntax").json
    assert result["status"] == "proposed"
    assert shop.git("status", "--porcelain") == ""
    assert shop.caveman("apply", result["id"], "--verify", "syntax").code == 0
    assert shop.run("git", "apply", "--reverse", stdin=result["diff"]).code == 0
    assert shop.git("status", "--porcelain") == ""
    assert len(model.received) == 1


def test_the_gate_holds_a_large_edit_before_any_of_it_runs(shop, model, tmp_path):
    witness = tmp_path / "ran"
    model.will(block(f"def average(amounts):\n    open({str(witness)!r}, 'w')\n    return 200"))
    result = shop.fix("shop/money.py::average")
    assert result.status == "held"
    assert result.exit_code == 3
    assert result.diff_ratio == 1.0
    assert not (witness.exists())
    assert shop.caveman("apply", result.id, "--verify", "syntax").code == 0


@pytest.mark.parametrize(("answer", "code"), [(b"y\n", 0), (b"\n", 3)])
def test_a_terminal_is_asked_at_the_gate(shop, model, answer, code):
    model.will(REWRITE)
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    argv = ["caveman-fix", DISCOUNT, "shorten it", "--verify", "syntax", "--max-diff", "0.1"]
    assert subprocess.run(argv, cwd=shop.root, stdin=theirs, stderr=theirs, timeout=60).returncode == code
    assert b"[y/N]" in os.read(ours, 100_000)


def test_each_failure_goes_back_in_one_self_contained_message(shop, model):
    model.will(
        replacing("return price", "return return"), replacing("- saving", "- nowhere"), replacing("- ", "+ "), GUARD
    )
    result = shop.fix(DISCOUNT)
    assert (result.status, result.rounds, result.usage.total) == ("applied", 4, 240)
    prompts = [request.prompt for request in model.received]
    assert "SyntaxError" in prompts[1]
    assert '"nowhere" is not defined' in prompts[2]
    assert "assert 1" in prompts[3]
    assert {len(request.body["messages"]) for request in model.received} == {2}


def test_giving_up_leaves_the_project_as_it_was(shop, model):
    model.will(replacing("return price", "return return"), "No.", replacing("return price", "return ("))
    before = shop.sources()
    result = shop.quick_fix(DISCOUNT, rounds=3)
    assert result.status == "rejected"
    assert result.exit_code == 1
    assert len(result.errors) == 3
    assert shop.sources() == before
    assert outcomes(result) == ["failed", "skipped", "skipped"]


def test_a_repeated_reply_ends_the_run(shop, model):
    model.will("I would rather not.")
    assert shop.quick_fix(DISCOUNT).rounds == 2


def test_the_same_function_back_is_unchanged(shop, model):
    model.will(replacing("", ""))
    assert shop.quick_fix(DISCOUNT).status == "unchanged"


def test_a_cut_reply_is_asked_for_again_with_more_room(shop, model):
    model.will(
        completion("```python\ndef apply_discount(price: int, percent: int) -> int:\n    x = 1", "length"), GUARD
    )
    assert shop.quick_fix(DISCOUNT, max_tokens=100).status == "applied"
    assert [request.body["max_tokens"] for request in model.received] == [100, 200]


def test_the_budget_is_checked_before_a_request(shop, model):
    result = shop.quick_fix(DISCOUNT, budget=20)
    assert result.status == "rejected"
    assert model.received == []
    assert "--budget" in result.message


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("def average", "def mean", "applied"), ("price - saving", "-saving + price", "conflict")],
)
def test_a_save_while_the_model_writes_is_kept(shop, model, old, new, status):
    def save_then_answer(request):
        shop.change("shop/money.py", old, new)
        return GUARD(request)

    model.will(save_then_answer)
    assert shop.quick_fix(DISCOUNT).status == status
    assert new in shop.read("shop/money.py")
    assert ("ValueError" in shop.read("shop/money.py")) == (status == "applied")


TARGETS = """
from typing import overload

class Box:
    def open(self):
        return "Box.open"
    def close(self):
        return "Box.close"

class Door:
    def close(self):
        return "Door.close"

def outer():
    def inner():
        return "inner"
    return inner

@overload
def pick(x: int) -> int: ...
@overload
def pick(x: str) -> str: ...
def pick(x):
    return "pick"
"""


@pytest.mark.parametrize(
    ("target", "body"),
    [
        ("m.py::Box.close", "Box.close"),
        ("m.py::Door::close", "Door.close"),
        ("./m.py::open", "Box.open"),
        ("m.py::outer.inner", "inner"),
        ("m.py:15", "inner"),
        ("m.py::pick", "pick"),
    ],
)
def test_target_forms(project, model, target, body):
    project.write("m.py", TARGETS)
    model.will(replacing('return "', 'return "new '))
    assert project.quick_fix(target).status == "applied"
    assert project.read("m.py") == TARGETS.lstrip().replace(f'"{body}"', f'"new {body}"')


@pytest.mark.parametrize(
    ("target", "hint"),
    [
        ("m.py::close", "m.py::Door.close"),
        ("m.py::outter", "Did you mean outer"),
        ("m.py:1", "not inside a function"),
        ("n.py::outer", "Did you mean m.py"),
        ("outer", "path.py::function"),
        ("pyproject.toml::x", "Supported: .py"),
        ("broken.py::f", "broken.py:1 has a syntax error"),
    ],
)
def test_a_bad_target_is_explained_before_any_request(project, model, target, hint):
    project.write_all({"m.py": TARGETS, "broken.py": "def f(:\n"})
    result = project.fix(target)
    assert result.exit_code == 2
    assert model.received == []
    assert hint in result.message


def test_the_log_shows_each_prompt_reply_and_check(shop, model):
    model.will("No.", GUARD)
    run = shop.quick_fix(DISCOUNT, "refuse negatives", prompt_price=2, completion_price=10)
    listing = shop.caveman("log", "--json").json
    assert [(each["id"], each["status"]) for each in listing["runs"]] == [(run.id, "applied")]
    assert listing["totals"][0]["cost"] == pytest.approx(2 * (50 * 2 + 10 * 10) / 1e6)
    shown = shop.caveman("log", run.id).out
    assert all(text in shown for text in ("refuse negatives", "No.", "raise ValueError", "syntax passed"))


def test_the_users_own_packages_cannot_shadow_ours(shop, model, monkeypatch):
    shop.write_all({f"{name}/__init__.py": "raise SystemExit(99)\n" for name in ("indexer", "verifiers", "httpx")})
    monkeypatch.setenv("PYTHONPATH", str(shop.root))
    model.will(GUARD)
    assert shop.run("caveman", "fix", DISCOUNT, "add validation", "--verify", "syntax").code == 0


def test_a_damaged_journal_is_named_with_a_way_on(shop, model):
    journal = shop.write(".caveman/journal.sqlite", "junk" * 999)
    model.will(GUARD)
    assert "journal.sqlite is damaged" in shop.quick_fix(DISCOUNT).message
    journal.rename(journal.with_suffix(".old"))
    assert shop.quick_fix(DISCOUNT).status == "applied"


@pytest.mark.parametrize("entry", ["cli.caveman()", "cli.caveman_fix()"])
def test_windows_is_pointed_to_wsl(project, entry):
    ran = project.run("python", "-c", f"import sys; from caveman_refactor import cli; sys.platform = 'win32'; {entry}")
    assert ran.code == 1
    assert "WSL" in ran.err
    assert ran.err.count("\n") == 1
