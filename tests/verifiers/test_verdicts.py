"""The verdict is true in both directions."""

import shutil
from pathlib import Path

import pytest

from tests.endpoint import block, replacing
from tests.project import Project, outcomes
from tests.samples import BREAKS, DOUBLE, KEEPS, TEST, UNITTEST, refuses_then_accepts
from tests.tools import bare_environment, with_types

pytestmark = pytest.mark.without("types", "sandbox")


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(
            {
                "facade.py": "from calc import double as twice\n",
                "conftest.py": "import facade, pytest\n@pytest.fixture(scope='session')\ndef four(): return facade.twice(2)\n",
                "test_a.py": "def test_any(four): assert four\n",
                "test_b.py": "def test_four(four): assert four == 4\n",
            },
            id="a shared fixture and a re-export",
        ),
        pytest.param(
            {"test_a.py": "def test_it(): assert __import__('ca' + 'lc').double(2) == 4\n"}, id="a dynamic import"
        ),
        pytest.param(
            {
                "test_a.py": """
                    import subprocess, sys
                    def test_it():
                        assert subprocess.check_output([sys.executable, "-c", "import calc; print(calc.double(2))"]) == b"4\\n"
                """
            },
            id="a subprocess",
        ),
        pytest.param(
            {
                "table.py": "from calc import double\nFOUR = double(2)\n",
                "test_a.py": "from table import FOUR\ndef test_it(): assert FOUR == 4\n",
            },
            id="an import",
        ),
        pytest.param(
            {
                "test_a.py": TEST,
                "test_0.py": "def test_old(): assert False\n",
                "pytest.ini": "[pytest]\naddopts = -x -p xdist.plugin -n 2 -p no:cacheprovider -W error --import-mode=importlib\n",
            },
            id="addopts",
        ),
    ],
)
def test_a_test_is_related_however_it_reaches_the_function(project, model, files):
    project.write_all({"calc.py": DOUBLE, **files})
    refuses_then_accepts(project, model)


@with_types
def test_a_monorepo_with_twin_test_names(project, model):
    for name in ("one", "two"):
        project.write_all({f"packages/{name}/pyproject.toml": "", f"packages/{name}/tests/test_calc.py": TEST})
    project.write("packages/one/src/calc.py", DOUBLE)
    refuses_then_accepts(project, model, "packages/one/src/calc.py::double")


@pytest.mark.without()
@pytest.mark.parametrize("install", ["editable", "plain"])
def test_the_candidate_runs_in_place_of_an_installed_version_without_pytest(project, model, tmp_path, install):
    python = bare_environment(tmp_path / "env")
    project.write_all({"src/calc.py": DOUBLE, "tests/test_calc.py": UNITTEST})
    packages = next((tmp_path / "env").glob("lib/*/site-packages"))
    file, text = ("calc.py", DOUBLE) if install == "plain" else ("calc.pth", str(project.root / "src"))
    (packages / file).write_text(text)
    refuses_then_accepts(project, model, "src/calc.py::double", python=python)


@pytest.mark.without()
@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_the_projects_own_interpreter_judges_the_syntax(project, model, version):
    installed = [*Path.home().glob(f".pyenv/versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    if not (python := next((p for p in installed if p and not project.run(p, "-V").code), None)):
        pytest.skip(f"Python {version} is not installed")
    project.write_all({"calc.py": DOUBLE + "type Alias[T] = list[T]\n" * (version == "3.13"), "test_calc.py": UNITTEST})
    model.will(replacing("result = x * 2", "match x:\n        case _:\n            result = x * 2"), KEEPS)
    result = project.fix("calc.py::double", python=str(python), yes=True)
    assert (result.status, result.evidence, result.rounds) == ("applied", "tested", 2 if version == "3.9" else 1)


def test_another_runner_by_its_command(project, model):
    project.write_all(
        {"calc.py": DOUBLE, "checks.py": UNITTEST, "caveman.toml": 'test_command = "python -m unittest checks"'}
    )
    refuses_then_accepts(project, model)


@with_types
def test_old_faults_are_reported_and_not_blamed(project, model):
    old = "def test_old():\n    assert double(1) == 7\n"
    random_ids = "import os, pytest\n@pytest.mark.parametrize('x', [os.urandom(4).hex()])\ndef test_id(x): double(x)\n"
    project.write_all({"calc.py": DOUBLE + "wrong: int = ''\n", "test_calc.py": TEST + old + random_ids})
    result = refuses_then_accepts(project, model, evidence="partly-tested")
    assert (
        "test_old cannot pass in the copy even without the edit: AssertionError: assert 2 == 7"
        in result.checks[2].detail
    )
    assert result.still_failing == ("test_calc.py::test_old",)
    assert "1 error from before" in result.checks[1].detail


@pytest.mark.parametrize("target", ["calc.py::cases", "test_calc.py::test_more"])
def test_a_new_failing_case_counts_and_is_shown_as_written(project, model, target):
    more = "@pytest.mark.parametrize('x', [*calc.cases(), 1])\ndef test_more(x):\n    assert x < 5\n"
    project.write_all({"calc.py": "def cases():\n    return [1]\n", "test_calc.py": f"import calc, pytest\n\n{more}"})
    model.will(replacing("1]", "1, 7]"))
    result = project.fix(target, rounds=1, yes=True)
    assert result.status == "rejected"
    assert "test_more[7]" in result.checks[2].detail
    assert "    assert x < 5" in result.checks[2].detail
    assert "_caveman" not in result.checks[2].detail


def test_an_old_failure_under_a_new_id_is_still_old(project, model):
    old = "import os, pytest\n@pytest.mark.parametrize('x', [os.getpid()])\ndef test_id(x): assert not double(x)\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST + old})
    refuses_then_accepts(project, model, evidence="partly-tested")


@pytest.mark.parametrize(
    "gathering",
    [
        "from .smoke import Double",
        "def load_tests(loader, tests, pattern):\n    return loader.loadTestsFromName('checks.tests.smoke')",
    ],
)
def test_unittest_finds_tests_that_a_package_gathers(project, model, tmp_path, gathering):
    package = {"checks/__init__.py": "", "checks/tests/__init__.py": gathering, "checks/tests/smoke.py": UNITTEST}
    project.write_all({"calc.py": DOUBLE, **package})
    refuses_then_accepts(project, model, python=bare_environment(tmp_path / "env"))


@pytest.mark.parametrize(("failing_runs", "status"), [((1,), "applied"), ((1, 3), "applied"), ((1, 3, 5), "rejected")])
def test_a_flaky_test_is_run_again_before_it_rejects(project, model, tmp_path, failing_runs, status):
    """The second run is the old code's."""
    flaky = f"""
def test_flaky():
    with open({str(tmp_path / "runs")!r}, "a") as runs:
        runs.write(".")
        assert double(1) and runs.tell() not in {failing_runs}
"""
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST + flaky})
    model.will(KEEPS)
    result = project.fix("calc.py::double", rounds=1)
    assert result.status == status
    assert ("unsteady" in result.checks[2].detail) == (status == "applied")


def test_ending_or_skipping_a_test_is_not_passing_it(project, model):
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST})
    exits = ["import os; os._exit(0)", "import unittest; raise unittest.SkipTest('no')"]
    model.will(*(replacing("    result =", f"    {code}\n    result =") for code in exits))
    result = project.fix("calc.py::double", rounds=2)
    assert result.status == "rejected"
    assert outcomes(result)[2] == "failed"


def test_a_named_failing_test_goes_into_the_prompt_and_must_pass(project, model):
    project.write_all({"calc.py": DOUBLE.replace("* 2", "* 5"), "test_calc.py": TEST})
    model.will(replacing("5", "4"), replacing("5", "2"))
    result = project.fix("calc.py::double", "fix the bug", tests=["test_calc.py::test_double"])
    assert (result.status, result.rounds, result.evidence) == ("applied", 2, "tested")
    assert "assert 10 == 4" in model.received[0].prompt
    assert project.fix("calc.py::double", tests=["test_calc.py::test_nothing"]).exit_code == 2


def test_evidence_names_the_lines_that_no_test_ran_and_can_be_required(project, model):
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST})
    model.will(replacing("    result =", "    if x is None:\n        raise ValueError(x)\n    result ="))
    assert project.fix("calc.py::double", require="tested", rounds=1).status == "rejected"
    result = project.fix("calc.py::double", require="partly-tested")
    assert (result.status, result.evidence, result.untested_lines) == ("applied", "partly-tested", (3,))


@with_types
@pytest.mark.parametrize("tests", [{}, {"test_calc.py": "import calc\ndef test_it(): assert calc.double\n"}])
def test_without_a_test_that_runs_it_the_tier_is_skipped_and_types_still_guard(project, model, tests):
    project.write_all({"calc.py": DOUBLE, **tests})
    model.will(replacing("x * 2", "y * 2"), replacing("x * 2", "y * 2  # type: ignore"), KEEPS)
    result = project.fix("calc.py::double")
    assert result.rounds == 3
    assert result.evidence == "untested"
    assert outcomes(result) == ["passed", "passed", "skipped"]


@with_types
def test_a_new_signature_is_checked_against_untested_callers(project, model):
    project.write_all({"calc.py": DOUBLE, "user.py": "import calc\ndef use():\n    return calc.double(1)\n"})
    model.will(replacing("(x)", "(x, factor)"))
    assert "user.py:3" in project.fix("calc.py::double", rounds=1).errors[0]


@with_types
@pytest.mark.parametrize(("setting", "outcome"), [("ignore_errors", "skipped"), ("disallow_untyped_defs", "failed")])
def test_the_projects_mypy_settings_hold_and_a_blind_checker_does_not_pass(project, model, setting, outcome):
    project.write_all({"calc.py": "def one() -> int:\n    return 1\n", "mypy.ini": f"[mypy]\n{setting} = True\n"})
    model.will(block("def one():\n    return 1"))
    assert outcomes(project.fix("calc.py::one", rounds=1, verify="types"))[1] == outcome


@pytest.mark.without()
def test_an_untyped_src_project_with_unittest_cases(tmp_path, model):
    weblog = Project(tmp_path / "weblog", "weblog")
    model.will(replacing("+= request.size", "+= 1"), replacing("+= request.size", "+= int(request.size)"))
    result = weblog.fix("src/weblog/stats.py::total_size")
    assert result.rounds == 2
    assert result.evidence == "tested"
    assert outcomes(result) == ["passed"] * 3


def test_a_test_that_watches_imports_does_not_see_the_probes(project, model):
    project.write("light.py", "def f():\n    return 1 + 1\n")
    project.write(
        "test_light.py",
        """
        import builtins

        def test_imports_nothing(monkeypatch):
            seen, real = [], builtins.__import__
            monkeypatch.setattr(builtins, "__import__", lambda *given, **more: seen.append(given[0]) or real(*given, **more))
            import light
            assert light.f() == 2 and not any("caveman" in name for name in seen)
    """,
    )
    model.will(replacing("1 + 1", "2"))
    result = project.fix("light.py::f")
    assert result.evidence == "tested"
    assert result.checks[2].detail == "1 passed in 1 file"


@with_types
def test_types_are_checked_on_every_run_in_a_project_without_mypy(project, model, tmp_path):
    python = bare_environment(tmp_path / "env")
    project.write("calc.py", DOUBLE)
    model.will(replacing("x * 2", "undefined * 2"))
    runs = [project.fix("calc.py::double", python=python, rounds=1) for _ in range(2)]
    assert [outcomes(run)[1] for run in runs] == ["failed", "failed"]


@with_types
def test_a_file_that_has_become_a_folder(project, model):
    project.write_all({"calc.py": DOUBLE, "config": "x"})
    model.will(KEEPS)
    project.fix("calc.py::double", dry_run=True)
    (project.root / "config").unlink()
    project.write("config/a.ini", "x")
    assert outcomes(project.fix("calc.py::double"))[1] == "passed"


BRANCH = "def price(n, vip=False):\n    total = n * 2\n    if vip:\n        total -= 1\n        total = max(total, 0)\n    total += 0\n    return total\n"


@pytest.mark.parametrize(
    ("old", "new", "evidence"),
    [
        ("        total = max(total, 0)\n", "", "partly-tested"),
        ("    if vip:\n        total -= 1\n        total = max(total, 0)\n", "", "partly-tested"),
        ("    total += 0\n", "", "tested"),
        ("n * 2", "n // 0 if vip else n * 2", "partly-tested"),
        ("n * 2", "n * 2 or n // 0", "partly-tested"),
        ("n * 2", "n * 2 + sum(i // 0 for i in range(0))", "partly-tested"),
        ("n * 2", "sum([(lambda: n if i else int(f'{n if n else 0}'))() for i in (0, 1) if not vip and n])", "tested"),
    ],
)
def test_evidence_covers_deleted_lines_and_arms(project, model, old, new, evidence):
    project.write_all({"m.py": BRANCH, "test_m.py": "from m import price\ndef test_it(): assert price(1) == 2\n"})
    model.will(replacing(old, new))
    result = project.fix("m.py::price", yes=True, rounds=1)
    assert (result.status, result.evidence) == ("applied", evidence)
    assert ("no test ran the deleted" in result.checks[2].detail) == (not new and evidence != "tested")


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("def test_it(): assert os.environ['SHOP_API_KEY']", "KeyError: 'SHOP_API_KEY'"),
        ("def test_it(): assert os.path.exists('../beside')", "test_it cannot pass"),
        ("import absent_package", "No module named 'absent_package'"),
        ("@pytest.mark.skipif('SHOP_API_KEY' not in os.environ, reason='')\ndef test_it(): pass", "lacks SHOP_API_KEY"),
    ],
)
def test_a_test_that_cannot_pass_in_the_copy_is_a_blind_spot(project, model, monkeypatch, test, cause):
    monkeypatch.setenv("SHOP_API_KEY", "dummy")
    (project.root.parent / "beside").touch()
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST, "test_more.py": f"import calc, os, pytest\n{test}\n"})
    model.will(KEEPS)
    result = project.fix("calc.py::double", require="tested")
    assert (result.status, result.rounds) == ("rejected", 1)
    assert cause in result.errors[0]


def test_a_failure_that_spoils_the_run_of_the_old_code_still_counts(project, model, tmp_path):
    lock = f"os.mkdir({str(tmp_path / 'lock')!r})"
    test = f"import os\n{TEST.replace('    assert', f'    {lock}; assert')}    {lock.replace('mkdir', 'rmdir')}\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": test})
    model.will(KEEPS, replacing("2 * x", "3 * x"))
    assert [project.fix("calc.py::double", rounds=1).status for _ in range(2)] == ["applied", "rejected"]


@pytest.mark.parametrize(("old", "new"), [("[1, 2]", "[1]"), ("return [1, 2]", "raise SystemExit(0)")])
@pytest.mark.parametrize("where", ["test_calc.py", "conftest.py"])
def test_tests_that_are_no_longer_collected_are_missed(project, model, old, new, where):
    cases = "import calc, pytest\n@pytest.fixture(params=calc.cases())\ndef x(request): return request.param\n"
    project.write_all({"calc.py": "def cases():\n    return [1, 2]\n", "conftest.py": "", "test_calc.py": ""})
    project.write(where, cases)
    project.write("test_calc.py", project.read("test_calc.py") + "def test_it(x): assert x\n")
    model.will(replacing(old, new))
    assert outcomes(project.fix("calc.py::cases", rounds=1, yes=True))[2] == "failed"


def test_if_no_test_can_run_the_first_line_says_why_and_what_to_set(project, model):
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST, "conftest.py": "import absent_package\n"})
    model.will(KEEPS)
    [message] = project.fix("calc.py::double").message.splitlines()
    assert "No module named 'absent_package'" in message
    assert "set `python`" in message


@with_types
def test_one_more_of_a_familiar_error_is_a_new_error(project, model):
    project.write("m.py", "class Mixin:\n    def first(self):\n        x = self.tokens\n        return x\n")
    model.will(replacing("return x", "return x or self.tokens"))
    assert project.fix("m.py::Mixin.first", rounds=1, verify="types").status == "rejected"


WEAK_TEST = "from calc import double\n\ndef test_zero():\n    assert double(0) == 0\n"


def test_doctests_count_if_the_projects_scripts_run_them(project, model):
    documented = DOUBLE.replace(":\n", ':\n    """\n    >>> double(2)\n    4\n    """\n', 1)
    project.write_all({"pkg/__init__.py": "", "pkg/latest.py": documented, "setup.py": "exit('>>> ')"})
    project.write("tests/test_calc.py", WEAK_TEST.replace("from calc", "from pkg.latest"))
    project.write("tox.ini", "[testenv]\ncommands = pytest --doctest-modules pkg tests\n")
    assert "pkg.latest.double" in refuses_then_accepts(project, model, "pkg/latest.py::double").errors[0]


def test_so_does_the_first_doctest_of_a_module(project, model):
    project.write_all({"pkg/__init__.py": "", "pkg/latest.py": DOUBLE})
    project.write("tests/test_calc.py", WEAK_TEST.replace("from calc", "from pkg.latest"))
    project.write("tox.ini", "[testenv]\ncommands = pytest --doctest-modules pkg tests\n")
    model.will(DOUBLE.replace(":\n", ':\n    """\n    >>> double(2)\n    5\n    """\n', 1))
    assert "pkg.latest.double" in project.fix("pkg/latest.py::double", yes=True, rounds=1).errors[0]


@pytest.mark.without("types")
def test_a_process_with_variables_of_its_own_loads_the_edit(project, model):
    child = "subprocess.run([sys.executable, '-c', 'import calc; assert calc.double(2) == 4'], env=ENV, cwd='/')"
    test = f"import subprocess, sys\nENV = {{'LC_ALL': 'C'}}\ndef test_child(): assert not {child}.returncode\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": WEAK_TEST, "test_child.py": test})
    refuses_then_accepts(project, model)


@pytest.mark.parametrize(("limit", "status"), [(4, "rejected"), (0, "applied")])
def test_a_runner_that_comes_to_fail_with_no_test_to_blame_refuses_the_edit(project, model, limit, status):
    gate = f"import calc\ndef pytest_sessionfinish(session): session.exitstatus = int(calc.double(2) > {limit})\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": WEAK_TEST, "conftest.py": gate})
    model.will(BREAKS)
    result = project.fix("calc.py::double", rounds=1)
    assert result.status == status
    assert (result.evidence == "tested") == (status == "applied")


def test_a_test_that_skips_itself_for_want_of_the_environment_is_named(project, model):
    skipping = (
        "import calc, os, pytest\n@pytest.mark.skipif(not os.path.isdir('.venv'), reason='')\ndef test_it(): ...\n"
    )
    project.write_all({"calc.py": DOUBLE, "test_calc.py": TEST, "test_env.py": skipping, ".venv/pyvenv.cfg": ""})
    result = refuses_then_accepts(project, model, evidence="partly-tested")
    assert "the copy lacks .venv" in result.checks[2].detail


def test_a_test_that_needs_an_earlier_one_is_no_old_failure(project, model):
    tests = "import cart\ndef test_add(): cart.ITEMS.append(3)\ndef test_total(): assert cart.total() == 3\n"
    project.write_all({"cart.py": "ITEMS = []\n\ndef total():\n    return sum(ITEMS)\n", "test_cart.py": tests})
    model.will(replacing("sum(", "len("))
    result = project.fix("cart.py::total", yes=True, rounds=1)
    assert result.status == "rejected"
    assert "test_total failed" in result.errors[0]


def test_a_doctest_that_unittest_loads_counts(project, model, tmp_path):
    documented = DOUBLE.replace(":\n", ':\n    """\n    >>> double(2)\n    4\n    """\n', 1)
    loading = "import calc, doctest\ndef load_tests(loader, tests, _):\n    tests.addTests(doctest.DocTestSuite(calc))\n    return tests\n"
    project.write_all({"calc.py": documented, "test_calc.py": loading})
    refuses_then_accepts(project, model, python=bare_environment(tmp_path / "bare"))


def test_an_else_that_no_test_enters_is_not_tested(project, model):
    code = (
        "def fee(kind):\n    if kind == 'a':\n        return 1\n    elif kind == 'b':\n        return 2\n    return 0\n"
    )
    project.write_all({"m.py": code, "test_m.py": "from m import fee\ndef test_it(): assert fee('a') == 1\n"})
    model.will(replacing("elif kind == 'b':", "else:"))
    result = project.fix("m.py::fee", yes=True)
    assert (result.evidence, result.untested_lines) == ("partly-tested", (4,))


@with_types
@pytest.mark.parametrize(("module", "status"), [("helper", "applied"), ("helpers", "rejected")])
def test_a_script_may_import_its_neighbour(project, model, module, status):
    project.write_all({"scripts/helper.py": "TWO = 2\n", "scripts/calc.py": DOUBLE})
    model.will(block(f"from {module} import TWO\n\n{DOUBLE.replace('2', 'TWO')}"))
    assert project.fix("scripts/calc.py::double", verify="types", yes=True, rounds=1).status == status


def test_the_copy_follows_a_change_of_mode(project, model):
    test = "import calc, subprocess\ndef test_it(): assert calc.double(int(subprocess.check_output('./two'))) == 4\n"
    project.write_all({"calc.py": DOUBLE, "test_calc.py": test, "two": "#!/bin/sh\necho 2\n"})
    model.will(KEEPS)
    assert project.fix("calc.py::double", dry_run=True).evidence == "untested"
    (project.root / "two").chmod(0o755)
    refuses_then_accepts(project, model)


def test_two_links_may_lead_to_one_folder_outside(project, model, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/two").write_text("2")
    test = "import calc\ndef test_it(): assert calc.double(int(open('tests/data/two').read())) == 4\n"
    project.write_all({"calc.py": DOUBLE, "tests/test_calc.py": test})
    for link in ("data", "tests/data"):
        (project.root / link).symlink_to(tmp_path / "outside")
    refuses_then_accepts(project, model, sandbox="off")
