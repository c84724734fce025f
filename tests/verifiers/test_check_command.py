"""`check_command`, and the checks that are named because nothing runs them."""

import shlex
import sys

import pytest

from caveman_refactor.edit.candidates import hunks_in
from caveman_refactor.edit.checking import open_verifier
from caveman_refactor.project.command import Command
from tests.endpoint import replacing
from verifiers.candidate import Candidate, Region
from verifiers.change import FileChange
from verifiers.checks.check_command import CheckCommand
from verifiers.checks.other_checks import checks_not_run
from verifiers.report import Verdict

pytestmark = pytest.mark.without("types")


OLD = "def double(n):\n    total = n * 2\n    return total\n"
NEW = OLD.replace("n * 2", "n + n")
IS_NEW = "text = open('m.py').read(); new = 'n + n' in text\n"


def opened(project, **settings):
    return open_verifier(Command.open(project.root, settings), ["m.py"])


def report_of(project, command):
    project.write("m.py", OLD)
    change = {"m.py": FileChange(OLD.encode(), NEW.encode())}
    region = Region("m.py", "double", "function", range(1, 4), range(1, 4))
    candidate = Candidate(change, "m.py", (region,), hunks_in(change, change))
    with opened(project, check_command=command) as verifier:
        verifier.look()
        return CheckCommand(verifier.context).check(verifier.context.tools_for("m.py"), candidate, Verdict({}))


def script(code):
    return shlex.join([sys.executable, "-c", IS_NEW + code])


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("exit(0)", "passed"),
        ("exit(not new)", "passed"),
        ("exit(new)", "failed"),
        ("print(f'm.py:{1 + new}: old'); exit(1)", "passed"),
        ("print('m.py:1: old'); new and print('m.py:2: new'); exit(1)", "failed"),
        ("exit('m.py:2: new' if new else 'out of date')", "failed"),
        ("open('m.py', 'w').write(text.replace('n + n', 'n+n'))", "failed"),
        ("open('m.py', 'w').write(text + '# made')", "passed"),
        ("new and open('m.py', 'w').write(text)", "passed"),
    ],
)
def test_only_what_the_change_brings_fails(project, code, outcome):
    report = report_of(project, script(code))
    assert (report.outcome, report.gap) == (outcome, None)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-program lint", "does not start"),
        (script("exit('out of date')"), "cannot be compared"),
        (script("print('m.py:1: old'); new and print('Would reformat m.py'); exit(1)"), "cannot be compared"),
        (script("print('m.py:1: old'); 1 / (not new); exit(1)"), "cannot be compared"),
        (script("import os; os.kill(os.getpid(), 9)"), "signal 9"),
    ],
)
def test_a_command_that_gives_no_answer_leaves_a_gap(project, command, cause):
    report = report_of(project, command)
    assert (report.outcome, report.gap.check) == ("skipped", "check_command")
    assert cause in report.gap.cause


def test_a_command_that_takes_too_long_leaves_a_gap(project, monkeypatch):
    monkeypatch.setattr("verifiers.checks.commands.SECONDS", 0)
    assert "did not finish" in report_of(project, "sleep 600").gap.cause


def test_a_script_finds_the_projects_programs(project, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    project.write("lint.sh", "#!/bin/sh\nruff --version\n").chmod(0o755)
    assert report_of(project, "./lint.sh").outcome == "passed"


def test_it_imports_the_copy_and_not_the_project(project, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(project.root))
    project.write("tools/look.py", "import m\nexit('n + n' in open(m.__file__).read())\n")
    assert report_of(project, "python tools/look.py").outcome == "failed"


def test_its_output_goes_back_to_the_model(project, model):
    project.write("m.py", OLD)
    model.will(replacing("n * 2", "n + n"), replacing("n * 2", "2 * n"))
    result = project.fix("m.py::double", verify="types", check_command=script("exit('Do not add' if new else 0)"))
    assert (result.status, result.rounds) == ("applied", 2)
    assert "with it:\nDo not add" in model.received[1].prompt


def test_it_judges_someone_elses_change(project):
    project.write_all({"m.py": OLD, "caveman.toml": 'check_command = "ruff check --no-cache --select F401"\n'})
    project.commit_all()
    project.write("m.py", f"import os\n{OLD}")
    assert project.caveman("check", "--json").json["message"] == "The change fails check_command."


def hooks(repo, *entries):
    return {".pre-commit-config.yaml": f"repos: [{{repo: {repo}, hooks: [{', '.join(entries)}]}}]"}


def test_pre_commit_does_not_start_our_own_hook(project):
    project.write_all(hooks("local", "{id: caveman-check, name: c, entry: 'false', language: system}"))
    project.commit_all()
    assert report_of(project, "pre-commit run --all-files").outcome == "passed"


RUFF = {"ruff.toml": 'lint.select = ["F"]'}


@pytest.mark.parametrize(
    ("path", "files", "named"),
    [
        ("m.py", {}, ""),
        ("m.py", {"pyproject.toml": "[tool.ty.rules]\n[tool.pylint]"}, "ty, pylint"),
        ("m.py", {".golangci.yml": "", "package.json": '{"scripts": {"lint": "xo"}}'}, ""),
        ("m.go", {".golangci.yml": ""}, "golangci-lint"),
        ("m.go", {"Makefile": "lint:\n\tgo vet ./...\n\tstaticcheck ./...\n"}, "make lint"),
        ("notes.md", {"ty.toml": ""}, ""),
        ("m.py", hooks("x", "{id: pyupgrade}", "{id: check-yaml}", "{id: black}", "{id: mypy}"), "pyupgrade (a hook)"),
        ("m.py", hooks("x", "{id: pyupgrade, exclude: ^m}", "{id: caveman-check, files: .}"), ""),
        ("m.py", hooks("local", "{id: own, entry: ./own.sh}", "{id: yml, entry: y, types: [yaml]}"), "own (a hook)"),
        ("m.py", hooks("local", "{id: words, entry: ./own.sh, stages: [commit-msg]}"), ""),
        ("m.py", {**RUFF, "Justfile": "@lint:\n  uv run ruff check\n  cog --check README.md\n"}, "just lint"),
        ("m.py", {**RUFF, "Makefile": "check: lint\n\t@echo ok\n\tpytest\nlint:\n\truff check\n"}, ""),
        ("m.py", {"Makefile": "lint-fix:\n\tautofix\nrelease:\n\ttwine\n"}, ""),
        ("m.ts", {"package.json": '{"scripts": {"lint": "eslint . && attw"}}'}, "npm run lint"),
        ("m.ts", {"package.json": '{"scripts": {"test": "xo && vitest"}}'}, "npm test"),
        ("m.ts", {"package.json": '{"scripts": {"test": "xo && ava"}, "devDependencies": {"xo": "1"}}'}, ""),
    ],
)
def test_a_check_that_nothing_runs_is_named(project, path, files, named):
    project.write_all({path: "", **files})
    with opened(project) as verifier:
        assert checks_not_run(verifier.context, [path]) == named


@pytest.mark.parametrize(("settings", "last"), [({}, "other-checks"), ({"check_command": "true"}, "check_command")])
def test_it_has_a_row_until_check_command_is_set(project, model, settings, last):
    project.write_all({"m.py": OLD, "ty.toml": ""})
    model.will(replacing("n * 2", "n + n"))
    result = project.fix("m.py::double", verify="types", **settings)
    assert result.status == "applied"
    assert [check.name for check in result.checks[3:]] == [last]


@pytest.mark.parametrize(
    ("settings", "line"),
    [
        ("[tool.ruff.lint]", "lint ruff"),
        ("[tool.black]", "format black"),
        ("[tool.pyrefly]", "not run pyrefly; set `check_command`"),
        ("[tool.caveman]\ncheck_command = 'just lint'", "check check_command: just lint"),
    ],
)
def test_doctor_names_the_tools(project, settings, line):
    project.write_all({"m.py": OLD, "pyproject.toml": settings})
    assert line in " ".join(project.caveman("doctor").out.split())
