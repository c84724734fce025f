"""What happens around the checks: time-outs, signals, other runs, a full disk."""

import fcntl
import resource
import signal
import subprocess

import pytest

from tests.endpoint import replacing
from tests.project import KEY, wait_until
from tests.test_verdicts import DOUBLE, KEEPS, TEST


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
    assert (project.read("data.txt"), project.git("log", "--format=%s")) == ("mine", "start\n")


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
    assert (done.returncode, b"disk is full" in done.stderr, project.sources()) == (2, True, before)
    assert project.quick_fix("calc.py::double").status == "applied"
