"""What a check may use: the project's own folder, memory, output and the network."""

import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from caveman_refactor.config.layers import load_settings
from tests.project import Project
from tests.samples import DOUBLE, TEST, attempt
from tests.tools import needs_go, needs_node
from verifiers.errors import Unavailable
from verifiers.sandbox.confinement import Isolation, NoSandbox, SandboxUnavailable
from verifiers.sandbox.processes import ProcessTree
from verifiers.sandbox.runner import Runner

pytestmark = pytest.mark.without("types")


TARGET = "calc.py::double"
HOARD = "import time; hoard = b'x' * 300_000_000; time.sleep(60)"


def has_namespaces():
    try:
        Isolation(has_network=False).require()
    except SandboxUnavailable:
        return False
    return True


needs_namespaces = pytest.mark.skipif(not has_namespaces(), reason="this system refuses user namespaces")


@pytest.fixture
def calc(project):
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST, "mine.txt": "mine"})
    return project


@pytest.fixture
def no_namespaces(tmp_path, monkeypatch):
    refusing = tmp_path / "refusing.py"
    refusing.write_text("import os, sys\nos.write(int(sys.argv[1]), b'1')\n")
    monkeypatch.setattr("verifiers.sandbox.confinement._ISOLATE", refusing)


def doing(project, model, statement, **options):
    """Try an edit that runs this statement first."""
    return attempt(project, model, TARGET, "    result =", f"    {statement}\n    result =", **options)


@needs_namespaces
def test_a_project_in_a_temporary_folder_is_guarded(calc, model):
    result = doing(calc, model, f"open({str(calc.root / 'mine.txt')!r}, 'w')", dry_run=True)
    assert result.sandbox is True
    assert result.status == "rejected"
    assert calc.read("mine.txt") == "mine"


@pytest.mark.without()
@needs_namespaces
def test_temporary_files_can_be_made_beside_a_guarded_project_and_in_a_cache_inside_it(calc, model, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(calc.root / ".cache"))
    makes = f"[__import__('tempfile').TemporaryFile(dir=d).close() for d in ('/tmp', {str(calc.root.parent)!r}, '.')]"
    result = doing(calc, model, makes, exclude=[".cache"])
    assert (result.sandbox, result.evidence) == (True, "tested")


@needs_namespaces
@pytest.mark.skipif(os.geteuid() != 0, reason="every other test takes this way")
def test_a_user_without_privileges_is_guarded_too(calc):
    script = f"""
from pathlib import Path
from verifiers.sandbox.confinement import Isolation, Landlock
sandbox = Landlock(Path({str(calc.root)!r}), [], Isolation(has_network=False))
sandbox.start(["sh", "-c", "echo spoilt > mine.txt; echo made > ../made.txt"]).wait()
"""
    calc.run("setpriv", "--bounding-set=-sys_admin", sys.executable, "-c", script)
    assert calc.read("mine.txt") == "mine"
    assert calc.read("../made.txt") == "made\n"


def test_a_project_that_cannot_be_guarded_is_not_called_sandboxed(calc, model, no_namespaces):
    assert attempt(calc, model, TARGET, "x * 2", "2 * x", dry_run=True).sandbox is False
    assert "the project lies in" in calc.fix(TARGET, sandbox="required").message


def test_a_project_that_is_the_temporary_folder_gets_the_reason(calc, model):
    model.will("ok")
    ran = calc.run("env", f"TMPDIR={calc.root}", "caveman", "doctor")
    assert "is itself a temporary folder" in ran.err


@needs_namespaces
def test_an_isolated_program_starts_as_any_other_does(tmp_path):
    plain, isolated = (Runner([], lambda: False, NoSandbox(Isolation(network))) for network in (True, False))
    for argv in (["env"], ["grep", "SigIgn", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert isolated.run(argv, tmp_path, 60, {"LANG": "C"}) == plain.run(argv, tmp_path, 60, {"LANG": "C"})
    with pytest.raises(Unavailable, match="cannot run no-such-program: No such file"):
        isolated.run(["no-such-program"], tmp_path, 60)


@pytest.mark.parametrize(
    "statement",
    [HOARD, f"import subprocess, sys; subprocess.run([sys.executable, '-c', {HOARD!r}], start_new_session=True)"],
    ids=["itself", "a child"],
)
def test_a_candidate_that_takes_too_much_memory_is_refused_and_the_model_is_told(calc, model, statement):
    result = doing(calc, model, statement, memory_limit=250)
    assert result.status == "rejected"
    assert "memory_limit of 250 MB in test_calc.py::test_double" in result.errors[0]


def test_old_code_that_goes_over_too_names_the_setting(calc, model):
    calc.write("test_calc.py", f"{TEST}    {HOARD}\n")
    result = attempt(calc, model, TARGET, "x * 2", "2 * x", memory_limit=250, dry_run=True)
    assert "raise memory_limit" in result.checks[2].detail
    assert result.evidence == "untested"


def test_a_run_that_goes_over_only_once_does_not_hide_a_later_failure(calc, model, tmp_path):
    once = f"if not os.path.exists({str(tmp_path / 'once')!r}):\n        os.mkdir({str(tmp_path / 'once')!r}); {HOARD}"
    calc.write("test_calc.py", f"import os\ndef test_first():\n    {once}\n{TEST}")
    result = attempt(calc, model, TARGET, "x * 2", "x * 3", memory_limit=250)
    assert "test_double failed" in result.errors[0]


@pytest.mark.parametrize("options", ["", "-s"], ids=["captured", "not captured"])
def test_a_candidate_that_prints_without_end_is_refused(calc, model, monkeypatch, options):
    monkeypatch.setattr("verifiers.sandbox.runner._MOST_OUTPUT", 1 << 20)
    monkeypatch.setenv("PYTEST_ADDOPTS", options)
    result = doing(calc, model, "while True: print('x' * 1000)")
    assert "limit of 1 MB of output in test_calc.py::test_double" in result.errors[0]


@pytest.mark.without()
@needs_go
def test_go_is_bounded_by_what_it_uses_and_not_by_what_it_reserves(tmp_path, model):
    project = Project(tmp_path / "go")
    project.write("go.mod", "module calc\n\ngo 1.21\n")
    project.write("calc.go", "package calc\n\nfunc Two() int {\n\ttwo := 2\n\treturn two\n}\n")
    project.write("calc_test.go", 'package calc\n\nimport "testing"\n\nfunc TestTwo(t *testing.T) { Two() }\n')
    hoards = "for hoard := make([]byte, 700<<20); ; two++ {\n\t\thoard[two*4096%len(hoard)] = 1\n\t}"
    result = attempt(project, model, "calc.go::Two", "return two", hoards, memory_limit=600)
    assert "memory_limit of 600 MB in calc_test.go::TestTwo" in result.errors[0]


@needs_node
def test_so_is_node(tmp_path, model):
    slugs = Project(tmp_path / "slugs")
    slugs.write("package.json", '{"scripts": {"test": "node --test"}}')
    slugs.write("two.js", "function two() {\n  const n = 2;\n  return n;\n}\nmodule.exports = two;\n")
    slugs.write("two.test.js", 'require("node:test")("two", () => { require("./two")(); });\n')
    hoards = "for (const hoard = Buffer.alloc(4e8); ; ) hoard.fill(1);"
    assert (
        "memory_limit of 300 MB"
        in attempt(slugs, model, "two.js::two", "return n;", hoards, memory_limit=300).errors[0]
    )


def test_a_tool_that_goes_over_gives_no_answer(tmp_path):
    with pytest.raises(Unavailable, match="went over the memory_limit of 100 MB"):
        Runner([], lambda: False, NoSandbox(), memory_limit=100).run([sys.executable, "-c", HOARD], tmp_path, 60)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_memory_that_forked_workers_share_counts_once(tmp_path):
    forks = "import os, time; hoard = b'x' * 60_000_000; os.fork(); os.fork(); time.sleep(0.5)"
    assert (
        Runner([], lambda: False, NoSandbox(), memory_limit=150).run([sys.executable, "-c", forks], tmp_path, 60).code
        == 0
    )


@pytest.mark.skipif(not Path("/bin/ps").exists(), reason="it needs ps")
def test_a_system_without_proc_is_measured_by_ps(monkeypatch):
    monkeypatch.setattr("verifiers.sandbox.processes._HAS_PROC", False)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True) as cat:
        os.write(cat.stdin.fileno(), b"\n")
        cat.stdout.readline()
        tree = ProcessTree(cat.pid)
        tree.look()
        assert tree.holds_more_than(1000)
        assert not (tree.holds_more_than(50_000_000))


@needs_namespaces
@pytest.mark.parametrize(
    ("options", "status"),
    [({}, "applied"), ({"network": False}, "rejected"), ({"network": False, "sandbox": "off"}, "rejected")],
)
def test_a_server_on_loopback_is_reached_unless_the_network_is_closed(calc, model, options, status):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connects = f"__import__('socket').create_connection({server.getsockname()}).close()"
        assert doing(calc, model, connects, **options).status == status


@needs_namespaces
def test_with_the_network_closed_a_test_reaches_its_own_server_and_the_sandbox_holds(model):
    with tempfile.TemporaryDirectory(dir=Path.home(), prefix="caveman-test-") as folder:
        project = Project(Path(folder, "project"))
        own = f"""
    import pytest, socket
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
    pytest.raises(PermissionError, open, {f"{folder}/spoilt"!r}, "w")
"""
        project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST + own})
        assert attempt(project, model, TARGET, "x * 2", "2 * x", network=False).evidence == "tested"


def test_a_network_that_cannot_be_closed_is_refused(calc, model, no_namespaces):
    result = calc.fix(TARGET, network=False)
    assert result.exit_code == 2
    assert model.received == []
    assert "closes the network, but it needs" in result.message


@pytest.mark.parametrize(("projects", "users"), [("false", "true"), ("true", "false"), ('"1"', "false")])
def test_a_projects_file_may_close_the_network_but_not_reopen_it(project, user_settings, projects, users):
    project.write("caveman.toml", f"network = {projects}")
    user_settings.write_text(f"network = {users}")
    assert load_settings(project.root, {}).network is False
