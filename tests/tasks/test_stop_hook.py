"""The hooks of a coding agent: what they answer, and how they are installed."""

import json

import pytest

from tests.project import REPOSITORY, Project

pytestmark = pytest.mark.without("types", "sandbox")

FEE = "def fee():\n    return 5\n"
TEST = "from money import fee\n\n\ndef test_fee():\n    assert fee() == 5\n"


@pytest.fixture
def repo(project):
    project.write_all({"money.py": FEE, "tests/test_money.py": TEST, "web/package.json": "{}"})
    project.commit_all()
    return project


def send(repo, name="Stop", folder=".", session="one"):
    event = {"hook_event_name": name, "session_id": session, "cwd": str(repo.root / folder)}
    ran = Project(repo.root.parent / "elsewhere").caveman("check", "--stop-hook", stdin=json.dumps(event))
    assert ran.code == 0
    return ran.json if ran.out else {}


def test_it_blocks_with_a_reason_from_any_folder_and_never_gives_up_unseen(repo):
    assert send(repo) == {}
    repo.change("money.py", "5", "6")
    answer = send(repo, folder="web")
    assert answer.keys() == {"decision", "reason"}
    assert "test_fee" in answer["reason"]
    assert "Next:" in answer["reason"]
    assert "test_fee" in send(repo)["systemMessage"]  # the agent has only talked


def test_one_failure_blocks_three_times_and_another_anew(repo):
    answers = []
    for wrong in range(6, 10):
        repo.write("money.py", FEE.replace("5", str(wrong)))
        answers += send(repo).keys() - {"reason"}
    assert answers == ["decision", "decision", "decision", "systemMessage"]
    repo.write("money.py", "def fee(:\n")
    assert send(repo)["decision"] == "block"


def test_commits_since_the_start_count_and_their_trailers_do_not(repo):
    assert send(repo, "SessionStart") == {}
    repo.change("money.py", "5", "6")
    repo.write("tests/test_money.py", "")
    repo.git("commit", "-qam", "six\n\nCaveman-Accept: tests/*")
    assert send(repo, "SessionStart") == {}  # as after a compaction
    assert "was deleted" in send(repo)["reason"]
    assert send(repo, session="another") == {}


def test_what_the_user_had_not_committed_is_part_of_the_start(repo):
    red = TEST.replace("test_fee", "test_new_fee").replace("5", "6")
    repo.write_all({"tests/test_new.py": red, "sketch.py": "def (\n"})
    send(repo, "SessionStart")
    assert send(repo) == {}
    repo.change("tests/test_new.py", "== 6", "> 0")
    assert "test_new_fee failed at the base" in send(repo)["systemMessage"]


def test_the_user_is_told_once_of_a_changed_expectation(repo):
    repo.change("money.py", "5", "6")
    repo.change("tests/test_money.py", "5", "6")
    assert "was `assert fee() == 5`, now `assert fee() == 6`" in send(repo)["systemMessage"]
    repo.write("notes.md", "Done.\n")
    assert send(repo) == {}


def test_a_project_within_the_repository_goes_by_its_own_settings(repo):
    repo.write_all({"inner/caveman.toml": 'check_command = ["test", "!", "-e", "bad.py"]\n', "inner/good.py": ""})
    repo.commit_all()
    repo.write("inner/bad.py", "")
    assert "check_command" in send(repo)["reason"]


def test_a_bad_event_is_told_to_the_user(repo, tmp_path):
    for bad in ("not JSON", json.dumps({"cwd": str(tmp_path / "nowhere")})):
        ran = repo.caveman("check", "--stop-hook", stdin=bad)
        assert (ran.code, "Nothing was checked" in ran.json["systemMessage"]) == (0, True)


THEIRS = {"type": "command", "command": "caveman check --stop-hook && say 'fertig ✔'"}


@pytest.mark.parametrize(("agent", "path"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")])
@pytest.mark.parametrize("settings", [{}, {"model": "x", "hooks": {"Stop": [{"hooks": [THEIRS]}], "Other": []}}])
def test_hooks_are_installed_once_and_removed_without_a_loss(repo, agent, path, settings):
    repo.write(path, json.dumps(settings).encode("utf-8-sig"))
    assert "Added" in repo.caveman("install-hooks", agent).out
    installed = repo.read(path)
    plugin = json.loads((REPOSITORY / "plugin/hooks/hooks.json").read_text())
    assert {event: json.loads(installed)["hooks"][event][-1:] for event in plugin["hooks"]} == plugin["hooks"]
    assert "already" in repo.caveman("install-hooks", agent).out
    assert repo.read(path) == installed
    assert "Removed" in repo.caveman("uninstall-hooks", agent).out
    assert json.loads(repo.read(path)) == settings


def test_the_users_own_settings_may_be_a_link_and_hold_a_stop_hook_already(repo, tmp_path, monkeypatch):
    own = [{"hooks": [{"type": "command", "command": "/opt/bin/caveman check --stop-hook --mutants"}]}]
    file = repo.write("dotfiles/claude.json", json.dumps({"hooks": {"Stop": own}}))
    (tmp_path / "settings.json").symlink_to(file)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    repo.caveman("install-hooks", "claude", "--user")
    hooks = json.loads(file.read_text())["hooks"]
    assert (hooks["Stop"], len(hooks["SessionStart"])) == (own, 1)


@pytest.mark.parametrize("text", ['{"model": "x", // mine\n}', "[]", '{"hooks": {"Stop": {}}}'])
def test_settings_that_cannot_be_read_are_left_alone(repo, text):
    repo.write(".claude/settings.json", text)
    ran = repo.caveman("install-hooks", "claude")
    assert (ran.code, "left alone" in ran.err, repo.read(".claude/settings.json")) == (2, True, text)
