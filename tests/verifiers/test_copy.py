"""Tests that pass in the project pass in the copy."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.project import Project
from tests.samples import ADD, DJANGO, DOUBLE, LEAN_TSC, TEST, attempt
from tests.tools import NODE_MODULES, bare_environment, needs_go, needs_node, program

pytestmark = pytest.mark.without("types")


def harmless(project, model, target="calc.py::double", **options):
    return attempt(project, model, target, "x * 2", "2 * x", dry_run=True, **options)


def test_git_works_in_a_sha256_repository_with_a_split_index(project, model):
    asks = "    import subprocess\n    subprocess.run('git status && git show HEAD:calc.py', shell=True, check=True)\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST + asks})
    project.git("init", "-q", "--object-format=sha256")
    project.commit_all()
    project.git("update-index", "--split-index")
    assert harmless(project, model).evidence == "tested"


def shim(file, mark, chosen, otherwise):
    looks = f'd=$(pwd -P)\nwhile [ -n "$d" ]; do [ -f "$d/{mark}" ] && exec "{chosen}" "$@"; d=${{d%/*}}; done'
    return program(file, f'{looks}\nexec "{otherwise}" "$@"')


@pytest.mark.without()
@pytest.mark.parametrize("mark", [".python-version", "../mise.toml"])
def test_a_shim_gives_every_process_the_projects_python(model, tmp_path, mark):
    project = Project(tmp_path / "code/project")
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST, mark: ""})
    python = shim(tmp_path / "shims/python3", Path(mark).name, sys.executable, bare_environment(tmp_path / "bare"))
    assert harmless(project, model, python=python).evidence == "tested"


@pytest.mark.without()
@needs_go
def test_go_may_come_through_a_shim_and_keep_its_cache_where_go_env_says(model, tmp_path, own, monkeypatch):
    ledger = Project(tmp_path / "code/ledger", "ledger")
    ledger.write("../.tool-versions", "")
    for tool in ("go", "gofmt"):
        shim(tmp_path / "shims" / tool, ".tool-versions", shutil.which(tool), "false")
    monkeypatch.setenv("PATH", str(tmp_path / "shims"), prepend=os.pathsep)
    monkeypatch.setenv("GOENV", str(tmp_path / "goenv"))
    assert ledger.run("go", "env", "-w", f"GOTMPDIR={own / 'work'}").code == 0  # a new GOCACHE would be slow to fill
    ledger.write("two.go", "package ledger\n\nfunc Two(x int) int {\n\treturn x * 2\n}\n")
    ledger.write("two_test.go", 'package ledger\n\nimport "testing"\n\nfunc TestTwo(t *testing.T) { Two(1) }\n')
    assert harmless(ledger, model, "two.go::Two").evidence == "tested"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")
def test_a_thread_may_name_itself(project, model):
    names = "    with open('/proc/thread-self/comm', 'w') as name:\n        name.write('worker')\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST + names})
    assert harmless(project, model).evidence == "tested"


@needs_node
@pytest.mark.parametrize(("new", "status"), [("b + a", "applied"), ("(a + b) as any", "rejected")])
def test_vitest_checks_types_without_writing_to_its_package(model, tmp_path, new, status):
    project = Project(tmp_path / "typed")
    (project.root / "node_modules").mkdir()
    for package in NODE_MODULES.iterdir():
        if package.name in ("vitest", ".bin"):
            shutil.copytree(package, project.root / "node_modules" / package.name, symlinks=True)
        else:
            (project.root / "node_modules" / package.name).symlink_to(package)
    imports = 'import { expect, expectTypeOf, test } from "vitest";\nimport { add } from "./m";\n'
    options = {**LEAN_TSC, "module": "preserve", "target": "esnext"}
    project.write_all(
        {
            "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run --typecheck"}}),
            "tsconfig.json": json.dumps({"compilerOptions": options}),
            "m.ts": ADD,
            "m.test.ts": f'{imports}test("sum", () => expect(add(1, 2)).toBe(3));\n',
            "m.test-d.ts": f'{imports}test("type", () => {{ expectTypeOf(add(1, 2)).toEqualTypeOf<number>(); }});\n',
        }
    )
    result = attempt(project, model, "m.ts::add", "a + b", new)
    assert result.status == status
    assert "cannot pass" not in result.checks[2].detail


PARALLEL = "python manage.py test --parallel 2"


@pytest.mark.parametrize("command", [PARALLEL, f"{PARALLEL} shop", "python manage.py test --parallel"])
def test_djangos_parallel_workers_pass_a_harmless_edit(project, model, command):
    project.write_all(DJANGO)
    assert harmless(project, model, "shop/calc.py::double", test_command=command).evidence == "tested"


@pytest.mark.parametrize(
    "method",
    [
        "def test_it(self): self.assertEqual(double(2), 4)",
        "def test_it(self):\n        with self.subTest(of=lambda: 0): assert double(2) == 4",
        "@classmethod\n    def setUpTestData(cls): assert double(2) == 4\n    def test_it(self): pass",
    ],
    ids=["test", "subtest", "set-up"],
)
def test_they_refuse_a_breaking_one_though_another_test_failed_before(project, model, method):
    project.write_all(DJANGO)
    project.change("shop/tests/test_other.py", "pass", "assert False")
    imports = "from django.test import TestCase\nfrom shop.calc import double\n"
    project.write("shop/tests/test_page.py", f"{imports}class Page(TestCase):\n    {method}\n")
    result = attempt(project, model, "shop/calc.py::double", "x * 2", "x * 3", test_command=PARALLEL)
    assert "test_page.py::Page::" in result.errors[0]
    assert "AssertionError" in result.errors[0]


@pytest.mark.parametrize("chosen", ["", "random"])
def test_the_runs_of_a_command_share_a_hash_seed_and_the_next_has_another(
    project, model, tmp_path, monkeypatch, chosen
):
    monkeypatch.setenv("PYTHONHASHSEED", chosen)
    notes = f"with open({str(tmp_path / 'hashes')!r}, 'a') as log: print(hash('a'), file=log)\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": notes + TEST})
    for _ in range(2):
        attempt(project, model, "calc.py::double", "x * 2", "x * 3")
    hashes = (tmp_path / "hashes").read_text().split()
    assert len(hashes) > len(set(hashes)) == 2


def test_an_id_that_stood_for_another_parameter_does_not_blame_an_edit(project, model, monkeypatch):
    test = """
        import os, pytest
        from calc import double
        cases = [(2, 4), (1, 3)]
        @pytest.mark.parametrize("case", cases if os.environ["PYTHONHASHSEED"] == "1" else cases[::-1])
        def test_double(case):
            assert double(case[0]) == case[1]
    """
    project.write_all({"calc.py": DOUBLE, "test_calc.py": test})
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    attempt(project, model, "calc.py::double", "x * 2", "2 * x")
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    assert attempt(project, model, "calc.py::double", "2 * x", "4 // (x - 1)").status == "applied"
