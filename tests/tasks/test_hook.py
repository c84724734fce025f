"""The commit hook, in real repositories."""

import os
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from indexer.codebase import LANGUAGES
from tests.endpoint import fault, replacing
from tests.project import REPOSITORY

pytestmark = pytest.mark.without("sandbox")


NOTE = replacing("    return", "    # seen\n    return")
HOOK = ("hook", "-m", "add a note", "--verify", "syntax")


@pytest.fixture(autouse=True)
def staged(project):
    project.write("m.py", "".join(f"def f{n}():\n    x = {n}\n    return x\n\n" for n in range(3)))
    project.commit_all()
    project.change("m.py", "x = 1", "x = 10")
    project.git("add", "m.py")


def test_only_staged_functions_are_edited_and_the_next_commit_is_free(project, model):
    project.change("m.py", "x = 2", "x = 'unstaged'")
    index = project.git("diff", "--cached")
    model.will(NOTE)
    assert project.caveman(*HOOK).code == 1
    assert project.read("m.py").count("# seen") == 1
    assert "x = 10\n    # seen" in project.read("m.py")
    assert project.git("diff", "--cached") == index
    assert "unstaged" in project.read("m.py")
    project.change("m.py", "x = 'unstaged'", "x = 2")
    project.git("add", "m.py")
    assert project.caveman(*HOOK).code == 0
    assert len(model.received) == 1


def test_a_function_with_unstaged_changes_is_passed_over(project, model):
    project.change("m.py", "x = 10", "x = 100")
    ran = project.caveman(*HOOK)
    assert ran.code == 0
    assert "not staged" in ran.err
    assert model.received == []


def test_check_only_reports(project, model):
    model.will(NOTE)
    ran = project.caveman(*HOOK, "--check")
    assert ran.code == 1
    assert "+    # seen" in ran.out
    assert project.git("diff") == ""


def test_a_large_commit_is_capped(project, model):
    project.write("new.py", "".join(f"def g{n}():\n    return {n}\n" for n in range(20)))
    project.git("add", "new.py")
    model.will(NOTE)
    assert "--max-functions" in project.caveman(*HOOK, "--max-functions", "2").err
    assert len(model.received) == 2


def test_a_failing_endpoint_stops_only_a_strict_commit(project, model):
    model.will(fault(402, "Top up"))
    assert project.caveman(*HOOK).code == 0
    assert project.caveman(*HOOK, "--strict").code == 4


def test_a_named_file_with_nothing_staged_is_mentioned(project, model):
    project.git("commit", "-qm", "second")
    ran = project.caveman(*HOOK, "m.py")
    assert ran.code == 0
    assert "nothing staged" in ran.err
    assert model.received == []


def test_every_supported_file_reaches_the_hook():
    manifest = (REPOSITORY / ".pre-commit-hooks.yaml").read_text()
    pattern = re.search(r"files: (.*)", manifest)[1]
    assert all(re.search(pattern, f"src/m{suffix}") for suffix in LANGUAGES)
    assert "types_or" not in manifest


@pytest.fixture(params=["pre-commit", "prek"])
def manager(request, project, tmp_path, monkeypatch):
    """Runs the hook under a hook manager, with one function changed and staged."""
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PREK_HOME", str(tmp_path / "prek"))
    hook = "id: caveman, name: caveman, language: system, types: [python], verbose: true, require_serial: true"
    entry = "caveman hook -m note --verify syntax"
    project.write(".pre-commit-config.yaml", f"repos: [{{repo: local, hooks: [{{{hook}, entry: {entry}}}]}}]")
    project.git("add", ".pre-commit-config.yaml")
    project.git("commit", "-qm", "hooks", ".pre-commit-config.yaml")
    return lambda *arguments: project.run(request.param, "run", *arguments)


def test_a_partly_staged_function_stops_a_commit_only_once(project, model, manager):
    project.change("m.py", "x = 10", "x = 100")
    before = project.sources()
    model.will(NOTE)
    first, second = manager(), manager()
    assert first.code != 0, second.out
    assert second.code == 0
    assert "rolled back" in second.out
    assert project.sources() == before
    assert len(model.received) == 1


def test_a_range_is_worked_on_from_where_the_branches_part(project, model, manager):
    project.git("branch", "trunk")
    project.git("commit", "-qm", "mine")
    project.git("checkout", "-q", "trunk")
    project.change("m.py", "x = 2", "x = 'theirs'")
    project.git("commit", "-qam", "theirs")
    project.git("checkout", "-q", "-")
    model.will(NOTE)
    assert manager("--from-ref", "trunk", "--to-ref", "HEAD").code == 1
    assert project.read("m.py").count("# seen") == 1
    assert "x = 10\n    # seen" in project.read("m.py")
    project.git("commit", "-qam", "noted")
    assert manager("--from-ref", "trunk", "--to-ref", "HEAD").code == 0
    assert len(model.received) == 1


@pytest.mark.parametrize("arguments", [["--all-files"], ["--files", "m.py"]])
def test_all_files_fails_and_says_why(project, model, manager, arguments):
    project.git("commit", "-qm", "second")
    ran = manager(*arguments)
    assert ran.code == 1
    assert "caveman batch" in ran.out
    assert model.received == []


@pytest.mark.parametrize("mark", [".install_state_v2", ".prek-hook.json"])
def test_the_hooks_own_environment_is_not_taken_for_the_projects(project, model, tmp_path, monkeypatch, mark):
    own, theirs = tmp_path / "hook-env", tmp_path / "activated"
    for folder in (own, theirs):
        project.run(sys.executable, "-m", "venv", "--without-pip", folder)
    [site] = own.glob("lib/*/site-packages")
    (site / "ours.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    (own / mark).touch()
    monkeypatch.delenv("CAVEMAN_PYTHON")
    monkeypatch.setenv("VIRTUAL_ENV", str(own))
    monkeypatch.setenv("PATH", f"{own}/bin:{theirs}/bin", prepend=os.pathsep)
    model.will("ok")
    ran = project.run(own / "bin/python", Path(sys.executable).with_name("caveman"), "doctor")
    assert f"at {theirs}/bin/python" in ran.out, ran.out + ran.err
