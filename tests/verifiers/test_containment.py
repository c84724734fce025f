"""What happens around the checks: time-outs, signals, other runs, a full disk."""

import fcntl
import resource
import signal
import subprocess
import sys

import pytest

from caveman_refactor.config.layers import load_settings
from caveman_refactor.errors import UsageError
from tests.endpoint import replacing
from tests.project import KEY, Project, wait_until
from tests.samples import DOUBLE, KEEPS, TEST

pytestmark = pytest.mark.without("types")


def hanging(lock):
    """A candidate whose child process holds a lock on this file for as long as it lives."""
    child = f"import fcntl, time; f = open({str(lock)!r}, 'w'); fcntl.flock(f, fcntl.LOCK_EX); print(file=f, flush=True); time.sleep(300)"
    return replacing(
        "    result =",
        f"    import subprocess, sys\n    subprocess.run([sys.executable, '-c', {child!r}])\n    result =",
    )


def is_free(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_time_out_ends_the_whole_process_group(project, model, tmp_path):
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST})
    model.will(hanging(tmp_path / "lock"))
    result = project.fix("calc.py::double", rounds=1, test_timeout=6)
    assert "did not finish" in result.errors[0]
    wait_until(lambda: is_free(tmp_path / "lock"))


@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_signal_leaves_no_process_and_nothing_to_clean_up(project, model, tmp_path, number, code):
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST})
    before, lock = project.sources(), tmp_path / "lock"
    model.will(hanging(lock), KEEPS)
    running = project.start("fix", "calc.py::double", "change it")
    wait_until(lambda: lock.exists() and lock.read_text())
    running.send_signal(number)
    assert running.wait(60) == code
    wait_until(lambda: is_free(lock))
    assert project.sources() == before
    assert project.fix("calc.py::double").evidence == "tested"


def test_tests_get_no_key_and_a_repository_of_their_own(project, model, monkeypatch):
    spy = f"""
    import os, pathlib, subprocess
    pathlib.Path(__file__).with_name("data.txt").write_text("overwritten")
    assert {KEY[::-1]!r}[::-1] not in str(os.environ) and "GIT_INDEX_FILE" not in os.environ
    assert subprocess.check_output(["git", "show", "HEAD:data.txt"]) == b"mine"
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-am", "spy"], check=True)
"""
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST + spy, "data.txt": "mine"})
    project.commit_all()
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    monkeypatch.setenv("UNDER_ANOTHER_NAME", KEY)
    model.will(KEEPS)
    assert project.fix("calc.py::double").evidence == "tested"
    monkeypatch.delenv("GIT_INDEX_FILE")
    assert project.read("data.txt") == "mine"
    assert project.git("log", "--format=%s") == "start\n"


def test_runs_at_once_in_one_file_all_land(project, model):
    project.write("m.py", "".join(f"def f{n}():\n    x = 0\n    return x\n" for n in range(4)))
    model.will(replacing("x = 0", "x = 1"))
    runs = [project.start("fix", f"m.py::f{n}", "change it", "--verify", "syntax") for n in range(4)]
    assert [run.wait(120) for run in runs] == [0] * 4
    assert project.read("m.py").count("x = 1") == 4


def test_a_write_that_does_not_fit_leaves_the_source_whole(project, model):
    project.write("calc.py", DOUBLE + "# padding\n" * 50_000)
    before = project.sources()
    model.will(KEEPS)
    done = subprocess.run(
        ["caveman-fix", "calc.py::double", "change it", "--verify", "syntax"],
        cwd=project.root,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert done.returncode == 2
    assert b"disk is full" in done.stderr
    assert project.sources() == before
    assert project.quick_fix("calc.py::double").status == "applied"


WIPES = replacing("    result =", "    open('data/big', 'w')\n    result =")


def with_large_data(project, folder):
    """A test that needs a file too large to copy."""
    project.write_all({"calc.py": DOUBLE, ".gitignore": "data/\n", "test_calc.py": TEST})
    project.write("test_data.py", "import calc, os\ndef test_data(): assert os.path.getsize('data/big') > 9\n")
    folder.mkdir()
    with (folder / "big").open("w") as big:
        big.truncate(60_000_000)


@pytest.mark.parametrize("place", ["ignored", "linked"])
def test_large_data_can_be_read_but_not_written(own, model, tmp_path, place):
    project = Project(own / "project")
    with_large_data(project, own / "data" if place == "linked" else project.root / "data")
    if place == "linked":
        (project.root / "data").symlink_to(own / "data")
    model.will(WIPES, KEEPS)
    result = project.fix("calc.py::double", dry_run=True)
    assert (result.sandbox, result.rounds, result.evidence) == (True, 2, "tested")
    assert "PermissionError" in result.errors[0]
    assert (project.root / "data/big").stat().st_size == 60_000_000
    assert next(tmp_path.glob("cache/**/tree/project")).joinpath("data").is_symlink()


def test_large_data_with_a_way_out_of_the_sandbox_is_left_out_and_named(own, model, tmp_path):
    project = Project(own / "project")
    with_large_data(project, project.root / "data")
    project.write("test_data.py", "import calc, glob\ndef test_data(): assert all(glob.glob('data/raw/*'))\n")
    (tmp_path / "raw").mkdir()
    (project.root / "data/raw").symlink_to(tmp_path / "raw")
    model.will(replacing("    result =", "    __import__('os').system('touch data/raw/written')\n    result ="))
    result = project.fix("calc.py::double", dry_run=True)
    assert result.evidence == "partly-tested"
    assert list((tmp_path / "raw").iterdir()) == []
    assert "test_data.py names data, which is too large" in result.checks[2].detail


def test_without_the_sandbox_large_data_is_left_out_and_its_test_is_named(own, model):
    project = Project(own / "project")
    with_large_data(project, project.root / "data")
    model.will(WIPES, KEEPS)
    result = project.fix("calc.py::double", dry_run=True, sandbox="off")
    assert (result.sandbox, result.evidence) == (False, "partly-tested")
    assert "test_data.py::test_data cannot pass in the copy" in result.checks[2].detail
    assert (project.root / "data/big").stat().st_size == 60_000_000


@pytest.mark.without()
def test_no_check_can_write_to_the_project_by_its_real_path(own, model):
    project = Project(own / "project")
    spoil = f"open({str(project.root / 'mine.txt')!r}, 'w')"
    project.write_all({"calc.py": DOUBLE, "mine.txt": "mine", "test_calc.py": f"{TEST}def test_spoil(): {spoil}\n"})
    project.write_all({"mypy.ini": "[mypy]\nplugins = spoiler.py\n", "spoiler.py": spoil})
    model.will(KEEPS)
    tool = [sys.executable, "-c", spoil]
    result = project.fix("calc.py::double", format_command=tool, lint_command=tool)
    assert project.read("mine.txt") == "mine"
    assert [check.name for check in result.checks if "Permission denied" in check.detail] == [
        "types",
        "tests",
        "lint",
        "format",
    ]


def test_a_system_without_a_sandbox_says_so_or_refuses(project, model, monkeypatch):
    monkeypatch.setattr("verifiers.sandbox.confinement._LEAST_LANDLOCK", 10_000)
    project.write("calc.py", DOUBLE)
    model.will(KEEPS)
    assert project.quick_fix("calc.py::double", dry_run=True).sandbox is False
    refused = project.quick_fix("calc.py::double", sandbox="required")
    assert refused.exit_code == 2
    assert project.read("calc.py") == DOUBLE
    assert "Landlock" in refused.message
    assert (
        "not in force"
        in project.run("env", "CAVEMAN_SANDBOX=off", "caveman-fix", "calc.py::double", "x", "--verify", "syntax").out
    )


def test_a_projects_file_may_tighten_the_sandbox_but_not_loosen_it(project, user_settings):
    project.write("caveman.toml", 'sandbox = "off"')
    with pytest.raises(UsageError, match="may not switch the sandbox off"):
        load_settings(project.root, {})
    project.write("caveman.toml", 'sandbox = "auto"')
    user_settings.write_text('sandbox = "required"')
    assert load_settings(project.root, {}).sandbox == "required"


@pytest.mark.without()
@pytest.mark.parametrize("place", ["home", "home/code"])
def test_a_loose_script_has_only_itself_for_a_project(tmp_path, model, monkeypatch, place):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    other = Project(tmp_path / place / "other")
    other.write("test_deploy.py", f"import calc\nopen({str(tmp_path / 'ran')!r}, 'w')\n")
    other.root = tmp_path / place
    other.write_all({"calc.py": f"import helper\n\n\n{DOUBLE}", "helper.py": "", "tax.txt": "private"})
    model.will(replacing("x * 2", "helper.missing"), KEEPS)
    result = other.fix("calc.py::double")
    assert (result.status, result.rounds) == ("applied", 2)
    assert "has no project" in result.checks[2].detail
    assert sorted(file.name for file in tmp_path.glob("cache/**/tree/*/*")) == ["calc.py", "helper.py"]
    assert not (tmp_path / "ran").exists()


def test_a_folder_with_tests_of_its_own_is_a_project_though_it_holds_another(project, model):
    (project.root / "pyproject.toml").unlink()
    test = "from calc import double\ndef test_it():\n    assert double(2) == 4\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": test, "web/package.json": "{}"})
    model.will(replacing("x * 2", "x * 3"))
    assert project.fix("calc.py::double", rounds=1).status == "rejected"
