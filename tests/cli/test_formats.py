"""A check's result on a pull request: annotations, the job summary, SARIF, and the Action that asks for them."""

import os
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.project import REPOSITORY, Project

pytestmark = pytest.mark.without("types", "sandbox")

ODD = "tests/test_a, b: 50%.py"
CLAIM = "<img src=x> **b** [c](d) {0}\\n\\n::error::e"
WORKFLOW = """
on: pull_request
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: ./
        with: {since: main, working-directory: ., python: python3.12, test-budget: 60}
"""


@pytest.fixture
def repo(tmp_path):
    """A project in a folder of a repository, whose last commit changes an expectation and adds an untested line."""
    repo = Project(tmp_path / "repository")
    test = f"from m import label\n\n\ndef test_label():\n    assert label() == '{CLAIM}'\n"
    repo.write_all({"app/pyproject.toml": "", "app/m.py": f"def label():\n    return '{CLAIM}'\n", f"app/{ODD}": test})
    repo.commit_all()
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.write("app/m.py", "def label():\n    return 'new'\n\n\ndef spare():\n    return 1\n")
    repo.change(f"app/{ODD}", CLAIM, "new")
    repo.commit_all()
    repo.root /= "app"
    return repo


def run_the_action(repo, tmp_path, monkeypatch, **variables):
    """Run its last step as GitHub's runner would, with the caveman under test in place of the one it installs."""
    step = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"][-1]
    (tmp_path / "caveman").symlink_to(Path(sys.executable).parents[1])
    known = {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "GITHUB_BASE_REF": "",
        "TEST_BUDGET": 0,
    }
    for name, value in (dict.fromkeys(step["env"], "") | known | variables).items():
        monkeypatch.setenv(name, str(value))
    return repo.run("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"])


@pytest.mark.parametrize(
    "variables", [{"GITHUB_BASE_REF": "main"}, {"BEFORE_THE_PUSH": "0" * 40, "DEFAULT_BRANCH": "main"}]
)
def test_the_action_annotates_and_sums_up_with_all_text_kept_as_text(repo, tmp_path, monkeypatch, variables):
    ran = run_the_action(repo, tmp_path, monkeypatch, **variables)
    assert ran.code == 0, ran.out + ran.err
    commands = [re.fullmatch(r"::(\w+) ([^:]*)::(.*)", line).groups() for line in ran.out.splitlines()]
    files = [unquote(properties.split(",")[0]) for _, properties, _ in commands]
    assert [level for level, _, _ in commands] == ["warning", "notice", "notice"]
    assert files[:2] == [f"file=app/{ODD}", "file=app/m.py"]
    assert CLAIM in unquote(commands[0][2])
    page = MarkdownIt().render((tmp_path / "summary").read_text())
    assert set(re.findall(r"<(\w+)", page)) == {"h3", "p", "table", "tr", "td", "code"}
    assert "**b**" in page


def test_a_shallow_clone_is_told_the_remedy(repo, tmp_path, monkeypatch):
    repo.git("clone", "-q", "--depth=1", repo.root.parent.as_uri(), os.fspath(tmp_path / "shallow"))
    repo.root = tmp_path / "shallow"
    assert "git fetch --unshallow" in repo.caveman("check", "--since", "HEAD^").err
    ran = run_the_action(repo, tmp_path, monkeypatch, BEFORE_THE_PUSH="1" * 40, DEFAULT_BRANCH="master")
    assert (ran.code, "fetch-depth: 0" in ran.out) == (2, True)


def test_sarif_places_each_result_and_escapes_what_it_would_read_as_markup(repo):
    [run] = repo.caveman("check", "--since", "HEAD^", "--format", "sarif").json["runs"]
    updated, untested = run["results"]
    place = updated["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == (
        "app/tests/test_a%2C%20b%3A%2050%25.py",
        {"startLine": 4},
    )
    assert "\\[c\\](d) {{0}}" in updated["message"]["text"]
    assert untested["level"] == "note"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action(project):
    project.write_all({".github/workflows/check.yml": WORKFLOW, "action.yml": (REPOSITORY / "action.yml").read_bytes()})
    project.commit_all()
    ran = project.run("actionlint")
    assert ran.code == 0, ran.out
    project.change(".github/workflows/check.yml", "since", "until")
    assert '"until" is not defined' in project.run("actionlint").out
