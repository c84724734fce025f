"""What reaches a screen or a pipe."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import termios
from contextlib import suppress
from importlib.metadata import version

import pytest
from hypothesis import given
from hypothesis import strategies as st

from caveman_refactor.cli.app import caveman_app
from caveman_refactor.cli.terminal import wrapped
from tests.endpoint import completion, fault, replacing

CLEAR = "\x1b[2J"
FIX = ("fix", "m.py::f", "change it", "--verify", "syntax", "--yes", "--rounds", "1")


def on_screen(project, *arguments, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment, shown = os.environ | {"TERM": "dumb"}, b""
    with subprocess.Popen(["caveman", *arguments], cwd=project.root, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode().splitlines()


def test_prose_wraps_between_words_and_a_diff_is_left_alone(project, model):
    long = "    return 1  # " + "a long comment " * 5
    project.write("m.py", f"def f():\n{long}\n")
    model.will(replacing("return 1", "return 2"))
    lines = on_screen(project, *FIX, columns=40)
    assert f"-{long}" in lines
    assert any(re.search(r"caveman undo \w{8}", line) for line in lines)
    assert [line for line in lines if len(line) > 40 and line[0] not in "+-"] == []


def test_further_lines_hang_under_the_text_and_count_wide_characters():
    assert wrapped("note  one two three", 13) == "note  one two\n      three"
    assert wrapped("日本語 日本語", 12) == "日本語 \n日本語"


@given(st.text("ab \t日"), st.integers(1, 20))
def test_wrapping_changes_only_the_gaps_between_words(line, columns):
    assert wrapped(line, columns).split() == line.split()


def test_a_command_stays_whole_and_colours_stay():
    lines = wrapped("\x1b[32mapplied   \x1b[0mTo undo: caveman undo 0123abcd", 32).split("\n")
    assert lines == ["\x1b[32mapplied   \x1b[0mTo undo: ", "          caveman undo 0123abcd"]


@pytest.mark.parametrize(
    "answer", [replacing("1", "2"), completion(None, refusal=f"No{CLEAR}"), fault(400, f"No{CLEAR}")]
)
def test_escape_codes_do_not_reach_a_pipe(project, model, answer):
    project.write("m.py", f"def f():\n    return 1  # {CLEAR}\n")
    model.will(answer)
    for ran in (project.caveman(*FIX), project.caveman("context", "m.py::f")):
        assert "\x1b" not in ran.out + ran.err
        assert "\\x1b[2J" in ran.out + ran.err


def test_json_stays_exact(project, model):
    comment = f"# {CLEAR}\x7f\x9b\u202e"
    project.write("m.py", f"def f():\n    return 1  {comment}\n")
    model.will(replacing("1", "2"))
    assert comment in project.caveman(*FIX, "--json").json["diff"]


@pytest.mark.parametrize("program", ["caveman", "caveman-fix"])
def test_the_version_can_be_asked(project, program):
    ran = project.run(program, "--version")
    assert (ran.code, ran.out) == (0, f"caveman-refactor {version('caveman-refactor')}\n")


def test_no_help_shows_a_switch_as_taking_a_value(project):
    names = [command.callback.__name__.replace("_", "-") for command in caveman_app.registered_commands]
    pages = [project.caveman(name, "--help").out for name in names]
    pages += [project.run(program, "--help").out for program in ("caveman", "caveman-fix")]
    for shown in pages:
        assert "--help" in shown
        assert "<bool>" not in shown
        assert "default: None" not in shown
    assert "What to change" in pages[-1]


def test_doctor_speaks_only_of_the_projects_languages(project, model, monkeypatch, tmp_path):
    project.write("m.py", "def f():\n    return 1\n")
    monkeypatch.setenv("PATH", os.get_exec_path()[0])  # Go is not installed
    model.will("ok")
    assert not re.search(r"\b(go|gofmt|node|tsc)\b", project.caveman("doctor").out)
    project.write("tools/m.go", "package m\n")
    assert re.search(r"1 file, such as tools/m.go\n.*go is not installed", project.caveman("doctor").out)


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        (["ren"], ["rename"]),
        (["rename", "shop/money.py", "::", "p"], ["percent_of", "parse_cents"]),
        (["move", "shop/money.py", "::", "clamp", "shop/b"], ["shop/billing.py::charge", "shop/billing.py::refund"]),
    ],
)
def test_bash_completes_commands_and_targets(shop, monkeypatch, words, offers):
    monkeypatch.setenv("_CAVEMAN_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "\n".join(["caveman", *words]))
    monkeypatch.setenv("COMP_CWORD", str(len(words)))
    assert shop.run("caveman").out.split()[:2] == offers
