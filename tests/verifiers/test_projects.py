"""Projects as they are, with no settings of ours."""

import json
import os
import shutil
import sys
from textwrap import dedent

import pytest

from caveman_refactor.config.settings import Settings
from caveman_refactor.project.interpreter import interpreter_of
from tests.endpoint import replacing
from tests.project import Project, outcomes
from tests.samples import ADD, DJANGO, DOUBLE, LEAN_TSC, TEST, UNITTEST, attempt, refuses_then_accepts
from tests.tools import NODE_MODULES, bare_environment, needs_go, needs_node, program


@pytest.mark.parametrize("manager", ["uv workspace", "pdm", "poetry", "hatch", "conda", "conda, active"])
def test_the_environment_is_found_where_its_manager_keeps_it(project, tmp_path, monkeypatch, manager):
    folder = tmp_path / ".venv" if manager == "uv workspace" else tmp_path / "envs/shop"
    python = program(folder / "bin/python", "")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    if manager == "uv workspace":
        (tmp_path / "pyproject.toml").write_text('[tool.uv.workspace]\nmembers = ["*"]')
    elif manager == "pdm":
        project.write(".pdm-python", python)
    elif manager in ("poetry", "hatch"):
        project.write("pyproject.toml", f"[tool.{manager}]")
        program(tmp_path / "bin" / manager, f"echo {folder}")
    elif manager == "conda":
        project.write_all({"environment.yml": "name: shop\n", "../.conda/environments.txt": f"/opt/conda\n{folder}\n"})
    else:
        monkeypatch.setenv("CONDA_PREFIX", str(folder))
        monkeypatch.setenv("CONDA_DEFAULT_ENV", "shop")
    assert interpreter_of(project.root, project.root, Settings()) == python


@pytest.mark.parametrize("folder", ["env", ".pixi/envs/default", ".pixi/envs/test"])
def test_an_environment_in_the_project_is_found(project, folder):
    python = program(project.root / folder / "bin/python", "")
    assert interpreter_of(project.root, project.root, Settings()) == python


def test_an_inner_project_is_checked_with_its_own_environment(project, model, monkeypatch):
    monkeypatch.delenv("CAVEMAN_PYTHON")
    project.write_all({"backend/pyproject.toml": "", "backend/calc.py": DOUBLE})
    project.write("backend/test_calc.py", f"import only_here\n{dedent(UNITTEST)}")
    bare_environment(project.root / "backend/.venv")
    next(project.root.glob("backend/.venv/lib/*/site-packages")).joinpath("only_here.py").touch()
    refuses_then_accepts(project, model, "backend/calc.py::double")


def test_the_interpreter_may_be_a_script_in_the_project(project, model):
    program(project.root / "py.sh", f'exec {sys.executable} "$@"')
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST})
    refuses_then_accepts(project, model, python="./py.sh")


@pytest.mark.without("types")
def test_a_project_in_a_larger_repository_sees_its_neighbours_and_git(tmp_path, model):
    top = Project(tmp_path / "repository")
    asks_git = "subprocess.check_output(['git', 'show', 'HEAD:data/four'])"
    test = f"import subprocess\n{TEST}    assert double(2) == int(open('../data/four').read()) == int({asks_git})\n"
    top.write_all({"data/four": "4", "app/pyproject.toml": "", "app/calc.py": DOUBLE, "app/test_calc.py": test})
    top.commit_all()
    top.root /= "app"
    refuses_then_accepts(top, model)


@pytest.mark.parametrize(
    "setting", ["install_types = True\nnon_interactive = True", "python_executable = .venv/bin/python"]
)
def test_mypy_runs_under_settings_that_speak_of_the_users_machine(project, model, setting):
    project.write_all({"calc.py": DOUBLE, "mypy.ini": f"[mypy]\n{setting}\n"})
    assert outcomes(attempt(project, model, "calc.py::double", "x * 2", "y", verify="types"))[1] == "failed"


def test_a_mypy_plugin_may_import_the_edited_module(project, model):
    plugin = "import calc, mypy.plugin\nassert calc.double(calc.TWO)\ndef plugin(version): return mypy.plugin.Plugin\n"
    project.write_all(
        {"calc.py": f"TWO = 2\n\n\n{DOUBLE}", "loader.py": plugin, "mypy.ini": "[mypy]\nplugins = loader.py\n"}
    )
    assert outcomes(attempt(project, model, "calc.py::TWO", "2", "3", verify="types"))[1] == "passed"
    assert outcomes(attempt(project, model, "calc.py::double", "x * 2", "2 * x", verify="types"))[1] == "passed"


@pytest.mark.without("types")
@pytest.mark.parametrize("settings", [{}, {"test_command": "python manage.py test -v0"}])
def test_djangos_own_runner_with_selection(project, model, monkeypatch, settings):
    monkeypatch.setattr("verifiers.testing.batches.QUICK_SECONDS", 0)
    project.write_all(DJANGO)
    first = refuses_then_accepts(project, model, "shop/calc.py::double", **settings)
    assert "shop/tests/test_page.py::Page::test_it failed" in first.errors[0]
    assert first.checks[2].detail == "2 passed in 2 files"
    later = attempt(project, model, "shop/calc.py::double", "2 * x", "x + x", **settings)
    assert later.evidence == "tested"
    assert later.checks[2].detail == "1 passed in 1 file"


@pytest.mark.without("types")
def test_a_failure_in_a_classs_set_up_counts(project, model, tmp_path):
    test = "import calc, unittest\nclass T(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls): assert calc.double(2) == 4\n    def test_it(self): pass\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": test})
    result = refuses_then_accepts(project, model, python=bare_environment(tmp_path / "env"))
    assert "setUpClass" in result.errors[0]


TWICE = 'import { add } from "FROM";\nexport function twice(a: number): number {\n  return add(a, a);\n}\n'


@pytest.fixture
def npm(tmp_path):
    def made(files):
        project = Project(tmp_path / "a workspace")
        project.write_all({path: text if isinstance(text, str) else json.dumps(text) for path, text in files.items()})
        (project.root / "node_modules").mkdir()
        for package in NODE_MODULES.iterdir():
            (project.root / "node_modules" / package.name).symlink_to(package)
        return project

    return made


@needs_node
@pytest.mark.parametrize("scripts", [{"test": "vitest run --bail 1"}, {}])
def test_a_workspaces_other_packages_are_tested_against_the_new_code(npm, model, scripts):
    test = 'import { test, expect } from "vitest";\nimport { twice } from "./u";\ntest("twice", () => expect(twice(2)).toBe(4));\n'
    own = {} if scripts else {"test": "vitest"}
    project = npm(
        {
            "package.json": {"type": "module", "workspaces": ["packages/*"], "scripts": scripts},
            **({"vitest.config.js": 'export default {test: {projects: ["packages/*"]}};'} if scripts else {}),
            "packages/lib/package.json": {"name": "lib", "type": "module", "main": "m.ts"},
            "packages/lib/m.ts": ADD,
            "packages/app/package.json": {
                "name": "app",
                "type": "module",
                "dependencies": {"lib": "*"},
                "scripts": own,
            },
            "packages/app/u.ts": TWICE.replace("FROM", "lib"),
            "packages/app/u.test.ts": test,
        }
    )
    (project.root / "node_modules/lib").symlink_to("../packages/lib")
    assert "u.test.ts::twice failed" in attempt(project, model, "packages/lib/m.ts::add", "a + b", "a - b").errors[0]


@needs_node
def test_an_error_that_no_test_catches_fails_the_run(npm, model):
    test = 'import { test } from "vitest";\nimport { add } from "./m";\ntest("adds", () => { add(1, 2); return new Promise((r) => setTimeout(r, 50)); });\n'
    project = npm({"package.json": {"type": "module", "scripts": {"test": "vitest"}}, "m.ts": ADD, "m.test.ts": test})
    result = attempt(project, model, "m.ts::add", "  return", '  Promise.reject(Error("lost threshold"));\n  return')
    assert result.status == "rejected"
    assert "lost" in result.errors[0]


@needs_node
def test_tsc_follows_references_both_ways(npm, model):
    options = {**LEAN_TSC, "composite": True, "outDir": "dist", "module": "nodenext"}
    project = npm(
        {
            "package.json": {"type": "module"},
            "tsconfig.json": {"files": [], "references": [{"path": "lib"}, {"path": "app"}]},
            "lib/tsconfig.json": {"compilerOptions": options, "include": ["src"]},
            "app/tsconfig.json": {"compilerOptions": options, "include": ["src"], "references": [{"path": "../lib"}]},
            "lib/src/m.ts": ADD,
            "app/src/u.ts": TWICE.replace("FROM", "../../lib/src/m.js"),
        }
    )
    for target, old, new in (("app/src/u.ts::twice", "a, a", 'a, "x"'), ("lib/src/m.ts::add", "a + b", "`${a + b}`")):
        assert attempt(project, model, target, old, new, verify="types").errors[0].startswith("app/src/u.ts:3: TS")
    assert outcomes(attempt(project, model, "app/src/u.ts::twice", "a, a", "a, +a", verify="types"))[1] == "passed"
    assert not (project.root / "lib/dist").exists()


@needs_go
def test_go_with_a_replaced_module_and_tests_behind_a_tag(tmp_path, model):
    top = Project(tmp_path / "repository")
    top.write_all(
        {
            "lib/go.mod": "module ex.com/lib\n\ngo 1.22\n",
            "lib/l.go": "package lib\n\nconst Zero = 0\n",
            "svc/go.mod": "module ex.com/m\n\ngo 1.22\n\nrequire ex.com/lib v0.0.0\n\nreplace ex.com/lib => ../lib\n",
            "svc/m.go": 'package m\n\nimport "ex.com/lib"\n\nfunc Add(a, b int) int {\n\treturn a + b + lib.Zero\n}\n',
            "svc/m_test.go": 'package m\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n',
            "svc/e2e/e_test.go": '//go:build integration\n\npackage e2e\n\nimport _ "ex.com/m"\n',
        }
    )
    top.git("init", "-q")
    top.root /= "svc"
    assert outcomes(attempt(top, model, "m.go::Add", "a + b", "a - b"))[2] == "failed"
    assert attempt(top, model, "m.go::Add", "a + b", "b + a").evidence == "tested"


@needs_go
@pytest.mark.parametrize("is_installed", [True, False])
def test_go_uses_the_toolchain_that_a_module_asks_for_if_it_is_there(tmp_path, model, monkeypatch, is_installed):
    ledger = Project(tmp_path / "ledger", "ledger")
    ledger.write("go.mod", ledger.read("go.mod") + "\ntoolchain go1.999.0\n")
    if is_installed:
        local = f"exec env -u GOTOOLCHAIN_INTERNAL_SWITCH_VERSION GOTOOLCHAIN=local {shutil.which('go')}"
        program(tmp_path / "bin/go1.999.0", f'touch {tmp_path}/used; {local} "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("GOTOOLCHAIN", "auto")
    result = attempt(ledger, model, "money/money.go::Sum", "+= ", "= total + ", verify="types")
    assert outcomes(result)[1] == "passed"
    assert (tmp_path / "used").exists() == is_installed


NODE_TEST = 'import { test } from "node:test";\nimport assert from "node:assert";\nimport { add } from "../m.js";\n'
PLAIN_ADD = "export function add(a, b) {\n  const sum = a + b;\n  return sum;\n}\n"


@needs_node
def test_each_runner_that_the_test_script_calls_is_run(npm, model):
    scripts = {"test": "npm run a && npm run b", "a": "node --test a/*.js", "b": "node --test b/*.js"}
    project = npm(
        {
            "package.json": {"type": "module", "scripts": scripts},
            "m.js": PLAIN_ADD,
            "a/one.test.js": NODE_TEST + 'test("zero", () => assert.equal(add(1, 0), 1));\n',
            "b/two.test.js": NODE_TEST + 'test("two", () => assert.equal(add(1, 1), 2));\n',
        }
    )
    assert "two.test.js::two failed" in attempt(project, model, "m.js::add", "a + b", "a - b").errors[0]
    assert attempt(project, model, "m.js::add", "a + b", "a > 0 ? b + a : a.x.y").evidence == "partly-tested"
    assert attempt(project, model, "m.js::add", "a > 0 ? b + a : a.x.y", "b > 0 ? (b + a) : a").evidence == "tested"


@needs_node
@pytest.mark.parametrize(
    ("text", "code"), [(PLAIN_ADD, 0), ("export const p = <p>a</p>;\n", 0), (f"{PLAIN_ADD}let add;\n", 1)]
)
def test_a_new_javascript_file_may_be_a_module(npm, text, code):
    project = npm({"package.json": {"type": "module"}, ".gitignore": "node_modules\n"})
    project.commit_all()
    project.write("new.js", text)
    assert project.caveman("check", "--verify", "syntax").code == code


@needs_node
def test_an_old_type_error_in_a_dependent_package_is_not_blamed(npm, model):
    config = {"compilerOptions": LEAN_TSC}
    project = npm(
        {
            "package.json": {"workspaces": ["packages/*"]},
            "packages/lib/package.json": {"name": "lib", "main": "m.ts"},
            "packages/lib/tsconfig.json": config,
            "packages/lib/m.ts": ADD,
            "packages/app/package.json": {"name": "app", "dependencies": {"lib": "*"}},
            "packages/app/tsconfig.json": config,
            "packages/app/old.ts": 'export const x: number = "old";\n',
        }
    )
    (project.root / "node_modules/lib").symlink_to("../packages/lib")
    result = attempt(project, model, "packages/lib/m.ts::add", "a + b", "b + a", verify="types")
    assert result.status == "applied"
    assert result.checks[1].detail == "tsc: no new errors; 1 error from before the edit"


def test_a_module_called_setup_does_not_make_its_package_a_project(project, model):
    files = {
        "__init__.py": "",
        "setup.py": "",
        "a/__init__.py": "",
        "a/m.py": "import kit.a.n\n\ndef f():\n    return 1\n",
    }
    project.write_all({f"src/kit/{name}": text for name, text in (files | {"a/n.py": "import kit.a.m\n"}).items()})
    model.will(replacing("1", "2"))
    assert project.fix("src/kit/a/m.py::f", verify="types").checks[1].outcome == "passed"
