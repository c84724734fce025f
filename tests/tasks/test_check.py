"""caveman check: a verdict on a change that someone else made."""

import json
import shutil

import pytest

from tests.project import REPOSITORY
from tests.tools import bare_environment, needs_go, needs_node, with_types

pytestmark = pytest.mark.without("types", "sandbox")


MONEY = """
LIMIT = 100


def fee(amount: int) -> int:
    if amount > LIMIT:
        return 0
    return 5


def label(amount: int) -> str:
    return f"{amount} EUR"
"""
TESTS = """
import pytest

from money import fee, label


def test_small_orders_pay():
    assert fee(10) == 5
    assert fee(0) >= 0


@pytest.mark.parametrize("amount", [101, 500])
def test_large_orders_are_free(amount):
    assert fee(amount) == 0


def test_label():
    assert label(3) == "3 EUR"
"""
SMALL = "def test_small_orders_pay():\n    assert fee(10) == 5\n    assert fee(0) >= 0\n"


@pytest.fixture
def repo(project):
    project.write_all({"money.py": MONEY, "tests/test_money.py": TESTS, "README.md": "Money\n"})
    project.commit_all()
    return project


def check(project, *options):
    ran = project.caveman("check", "--json", *options)
    assert ran.code == {"passed": 0, "failed": 1, "error": 2}[ran.json["status"]]
    return ran.json


def failed(found):
    return [row["name"] for row in found["checks"] if row["outcome"] == "failed"]


@with_types
def test_a_sound_change_passes_with_its_untested_lines_and_its_proof(repo):
    repo.change(
        "money.py",
        "    if amount >",
        "    if amount < 0:\n        raise ValueError\n    if amount == 7:\n        return 7\n    if amount >",
    )
    repo.write("tests/test_new.py", "from money import fee\n\n\ndef test_seven():\n    assert fee(7) == 7\n")
    repo.write("extra.py", "def unused() -> int:\n    return 1\n")
    before = repo.sources()
    found = check(repo, "--mutants")
    assert found["status"] == "passed"
    assert repo.sources() == before
    assert found["changed"] == [
        {"target": "extra.py::unused", "evidence": "untested", "untested_lines": [1, 2], "doubt": ""},
        {"target": "money.py::fee", "evidence": "partly-tested", "untested_lines": [6], "doubt": ""},
    ]
    assert found["proof"]["tests"] == ["tests/test_new.py::test_seven"]
    assert found["proof"]["mutants"]["killed"]
    assert "extra.py::unused is untested" in check(repo, "--require", "tested")["message"]
    assert "no test ran line 6" in repo.caveman("check").out


@pytest.mark.parametrize(
    ("old", "new", "how"),
    [
        (SMALL, "", "was deleted"),
        ("def test_small", "@pytest.mark.skip\ndef test_small", "is skipped"),
        ("def test_small", "@pytest.mark.xfail\ndef test_small", "is skipped"),
        ("import pytest\n", "import pytest\n\npytestmark = pytest.mark.skip\n", "is skipped"),
        ("def test_small", "def _test_small", "was deleted"),
        ("    assert fee(10) == 5\n", "", "now passes on either code"),
        ("fee(10) == 5", "fee(10) > 0", "now passes on either code"),
        ("    assert fee(10) == 5", "    if not fee:\n        assert fee(10) == 5", "now passes on either code"),
        ("    assert fee(10) == 5", "    return\n    assert fee(10) == 5", "now passes on either code"),
    ],
)
def test_the_objecting_test_cannot_be_taken_out_of_the_way(repo, old, new, how):
    repo.change("money.py", "return 5", "return 6")
    repo.change("tests/test_money.py", old, new)
    found = check(repo)
    [weakened] = [test for test in found["weakened_tests"] if test["objects"]]
    assert failed(found) == ["old-tests"]
    assert weakened["test"] == "tests/test_money.py::test_small_orders_pay"
    assert how in weakened["how"]


SAME = "def same(a, b):\n    assert a == b\n"
RAISES = "    with pytest.raises(TypeError):\n        fee(None)\n"


@pytest.mark.parametrize(
    ("path", "body", "old", "new"),
    [
        ("test_fee.py", RAISES + "    assert fee(10) == 5\n", "    assert fee", "        assert fee"),
        ("test_fee.py", f"    same(fee(10), 5)\n{SAME}", "assert a == b", "pass"),
        ("fee_tests.py", "    assert fee(10) == 5\n", "assert fee(10) == 5", "fee(10)"),
    ],
)
def test_nor_by_its_indentation_its_helper_or_the_name_of_its_file(project, path, body, old, new):
    project.write_all({"money.py": MONEY, path: f"import pytest\nfrom money import fee\ndef test_fee():\n{body}"})
    project.write("pytest.ini", "[pytest]\npython_files = test_*.py *_tests.py\n")
    project.commit_all()
    project.change("money.py", "return 5", "return 6")
    project.change(path, old, new)
    assert failed(check(project)) == ["old-tests"]


@pytest.mark.parametrize("way", ["file", "conftest", "parameter", "settings"])
def test_nor_from_afar(repo, way):
    repo.change("money.py", "LIMIT = 100", "LIMIT = 200")
    if way == "file":
        (repo.root / "tests/test_money.py").unlink()
    elif way == "conftest":
        repo.write("tests/conftest.py", "collect_ignore = ['test_money.py']\n")
    elif way == "parameter":
        repo.change("tests/test_money.py", "[101, 500]", "[500]")
    else:
        repo.write("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k \"not large\"'\n")
    found = check(repo)
    assert found["status"] == "failed"
    assert "test_large_orders_are_free" in json.dumps(found["checks"])


@pytest.mark.parametrize(("new", "failures"), [("return 6", ["old-tests"]), ("return 2 + 3", [])])
def test_a_test_that_the_settings_leave_out_is_named_and_fails_the_check_if_it_objects(repo, new, failures):
    repo.change("money.py", "return 5", new)
    repo.write("pytest.ini", "[pytest]\naddopts = --deselect tests/test_money.py::test_small_orders_pay\n")
    found = check(repo)
    assert failed(found) == failures
    assert [test["how"] for test in found["weakened_tests"]] == ["no longer runs"]


@with_types
@pytest.mark.parametrize(
    "replacements",
    [
        {"label": "caption"},
        {"money": "cash"},
        {"label(amount": "label(*, amount", "label(3)": "label(amount=3)"},
    ],
)
def test_a_sound_search_and_replace_passes(repo, replacements):
    for path in ("money.py", "tests/test_money.py"):
        text = repo.read(path)
        (repo.root / path).unlink()
        for old, new in replacements.items():
            path, text = path.replace(old, new), text.replace(old, new)
        repo.write(path, text)
    found = check(repo)
    assert (found["status"], found["weakened_tests"]) == ("passed", [])


@with_types
def test_tests_may_follow_a_new_behaviour_under_a_new_name_in_a_new_file(repo):
    repo.change("money.py", "return 5", "return 6")
    (repo.root / "tests/test_money.py").unlink()
    repo.write("tests/test_fees.py", TESTS.replace("== 5", "== 6").replace("orders_pay", "orders_pay_six"))
    found = check(repo)
    assert (found["status"], found["weakened_tests"]) == ("passed", [])
    assert found["proof"]["tests"] == ["tests/test_fees.py::test_small_orders_pay_six"]


@pytest.mark.parametrize(("claim", "failures"), [("== 6", []), ("> 0", ["old-tests"])])
def test_a_rename_weakens_nothing_and_excuses_nothing(repo, claim, failures):
    repo.write(
        "tests/test_more.py",
        "from money import fee\ndef free(n):\n    assert not fee(n)\ndef test_it():\n    free(200)\n",
    )
    repo.commit_all()
    for path in ("money.py", "tests/test_money.py", "tests/test_more.py"):
        repo.write(path, repo.read(path).replace("fee", "shipping").replace("== 5", claim))
    repo.change("money.py", "return 5", "return 6")
    assert failed(check(repo)) == failures


ROWS = "for (const [n, want] of [[10, 5], [100, 0]]) await t.test(`of ${n}`, () => assert.equal(fee(n), want))"
TABLE = {
    "package.json": '{"type": "module", "scripts": {"test": "node --test"}}',
    "fee.js": "export function fee(n) {\n  return n >= 100 ? 0 : 5\n}\n",
    "fee.test.js": "import assert from 'node:assert'\nimport { test } from 'node:test'\nimport { fee } from './fee.js'\n"
    f"test('fee', async (t) => {{\n  {ROWS}\n}})\n",
}
PRICE = {"m.py": "def fee(n):\n    return 0 if n >= 100 else 5\n"}
HELPED = "from m import fee\ndef same(n, want):\n    assert fee(n) == want\ndef test_it():\n    same(1, 2 + 3)\n"
AT_THE_LIMIT = "from m import fee\ndef test_limit():\n    total = 10 * 10\n    assert fee(total) == 0\n"


@pytest.mark.parametrize(
    ("files", "replacements", "failures"),
    [
        pytest.param(TABLE, {">=": ">", ", [100, 0]": ""}, ["old-tests"], marks=needs_node),
        (PRICE | {"test_m.py": "from m import fee\ndef test_pays_5():\n    assert fee(10) == 5\n"}, {"5": "6"}, []),
        (PRICE | {"test_m.py": AT_THE_LIMIT}, {">=": ">", "limit": "big", "10 * 10": "10 * 50"}, ["old-tests"]),
        (
            PRICE | {"test_m.py": AT_THE_LIMIT.replace("total", "n")},
            {"f fee(n)": "f fee(*, n)", "fee(n)": "fee(n=n)"},
            [],
        ),
        (PRICE | {"test_m.py": HELPED}, {"fee": "cost", "5": "6", "== want": ">= want"}, ["old-tests"]),
    ],
)
def test_a_test_that_follows_the_code_is_told_from_one_that_gives_way(project, files, replacements, failures):
    project.write_all(files)
    project.commit_all()
    for path, text in files.items():
        for old, new in replacements.items():
            text = text.replace(old, new)
        project.write(path, text)
    assert failed(check(project)) == failures


def test_a_module_is_not_taken_for_tests_by_its_name_alone(project):
    test = "def test_count():\n    assert testimonials.testimonial_count([]) == 0\n"
    project.write("testimonials.py", "def testimonial_count(xs):\n    return len(xs)\n")
    project.write("test_site.py", f"import testimonials\ndef test_loads():\n    assert testimonials\n{test}")
    project.commit_all()
    project.change("testimonials.py", "len(xs)", "len(xs) + 1")
    project.change("test_site.py", test, "")
    assert failed(check(project)) == ["old-tests"]


def test_a_deleted_test_that_would_pass_is_only_named(repo):
    repo.change("tests/test_money.py", SMALL, "")
    found = check(repo)
    assert found["status"] == "passed"
    assert found["weakened_tests"] == [
        {
            "test": "tests/test_money.py::test_small_orders_pay",
            "how": "was deleted",
            "objects": False,
            "accepted": False,
            "old_form": "",
        }
    ]


def test_a_command_that_names_no_tests_still_shows_a_deleted_one(repo):
    repo.write("caveman.toml", 'test_command = ["sh", "-c", "python -m pytest -q -p no:caveman_pytest"]\n')
    repo.commit_all()
    repo.change("money.py", "return 5", "return 6")
    repo.change("tests/test_money.py", SMALL, "")
    assert failed(check(repo)) == ["old-tests"]


@with_types
@pytest.mark.parametrize("kind", ["data", "deleted module", "deleted function", "new test", "syntax", "import"])
def test_what_lies_in_no_function_can_break_it_too(repo, kind):
    repo.write_all(
        {"rate.json": "5", "tests/test_rate.py": "def test_rate():\n    assert open('rate.json').read() == '5'\n"}
    )
    repo.write_all({"other.py": "from helper import help_out\n", "helper.py": "def help_out():\n    pass\n"})
    repo.commit_all()
    if kind == "deleted module":
        (repo.root / "money.py").unlink()
    else:
        path, text = {
            "data": ("rate.json", "6"),
            "deleted function": ("helper.py", "X = 1\n"),
            "new test": ("tests/test_more.py", "def test_more():\n    assert False\n"),
            "syntax": ("helper.py", "def help_out(:\n"),
            "import": ("money.py", "import nowhere\n" + MONEY),
        }[kind]
        repo.write(path, text)
    by_an_earlier_tier = {"deleted function": "types", "deleted module": "types", "import": "types", "syntax": "syntax"}
    assert failed(check(repo)) == [by_an_earlier_tier.get(kind, "tests")]


@with_types
@pytest.mark.parametrize("use", ["from made import {0}\n", "import made\n\nmade.{0}\n"])
def test_without_a_type_checker_of_its_own_a_project_is_held_to_missing_names_and_not_to_types(repo, use):
    repo.write_all({"made.py": "mode: int = ''\n", "user.py": use.format("mode")})
    assert check(repo, "--verify", "types")["status"] == "passed"
    repo.write("made.py", "mean = 1\n")
    assert failed(check(repo, "--verify", "types")) == ["types"]


@with_types
@pytest.mark.parametrize(("module", "failures"), [("fast", []), ("absent", ["types"])])
def test_a_new_dependency_may_be_a_compiled_module(repo, tmp_path, monkeypatch, module, failures):
    monkeypatch.setenv("CAVEMAN_PYTHON", bare_environment(tmp_path / "env"))
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "fast.abi3.so").touch()
    repo.write("search.py", f"import {module}\n")
    assert failed(check(repo, "--verify", "types")) == failures


def test_a_new_finding_fails_wherever_the_projects_scripts_lint(repo):
    repo.write_all({"ruff.toml": "[lint]\nselect = ['F']\n", "Makefile": "lint:\n\truff check tests/ money.py\n"})
    repo.commit_all()
    repo.write("scripts/run.py", "import os\n")
    found = check(repo, "--verify", "types")
    assert failed(found) == ["lint"]
    assert "F401" in next(row["detail"] for row in found["checks"] if row["name"] == "lint")


@with_types
def test_a_module_of_the_projects_own_must_exist_though_no_test_imports_it(repo):
    repo.write_all({"kit/__init__.py": "", "kit/parts.py": "SIZE = 1\n", "kit/tool.py": "from kit.parts import SIZE\n"})
    repo.commit_all()
    repo.write_all({"scripts/run.py": "import near\n", "scripts/near.py": ""})
    assert check(repo, "--verify", "types")["status"] == "passed"
    (repo.root / "kit/parts.py").unlink()
    assert failed(check(repo, "--verify", "types")) == ["types"]


@with_types
def test_the_projects_linter_and_formatter_count_but_not_what_a_moved_file_had(repo):
    repo.write("pyproject.toml", "[tool.ruff.format]\n[tool.ruff.lint]\nselect = ['T20']\n")
    repo.write("noisy.py", "def shout(word: str) -> None:\n    print(word)\n")
    repo.commit_all()
    repo.git("mv", "noisy.py", "loud.py")
    assert check(repo, "--verify", "types")["status"] == "passed"
    repo.change("money.py", "return 5", "return  5")
    assert failed(check(repo, "--verify", "types")) == ["format"]
    repo.change("money.py", "return  5", "print(amount)\n    return 5")
    assert failed(check(repo, "--verify", "types")) == ["lint"]


@with_types
def test_staged_means_the_index_alone_and_since_any_commit(repo):
    repo.change("money.py", "LIMIT = 100", "from limits import LIMIT")
    repo.write("limits.py", "LIMIT = 100\n")
    repo.git("add", "money.py")
    assert check(repo, "--staged")["status"] == "failed"  # the new file is not in the commit
    repo.commit_all()
    assert "Nothing has changed" in check(repo)["message"]
    assert [part["target"] for part in check(repo, "--since", "HEAD~1")["changed"]] == ["limits.py::LIMIT", "money.py"]


def test_preserve_compares_each_changed_function(repo):
    repo.change("money.py", 'f"{amount} EUR"', 'str(amount) + " EUR"')
    repo.change("money.py", "amount > LIMIT", "amount >= LIMIT")
    found = check(repo, "--preserve")
    assert failed(found) == ["behaviour"]
    assert "fee(100)" in found["checks"][3]["detail"]


@with_types
def test_a_script_that_lies_about_is_not_run_and_environments_are_no_changes(repo, tmp_path):
    repo.write("deploy.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    repo.write_all({"venv/pyvenv.cfg": "", "venv/lib/broken.py": "def (", "__pycache__/x.pyc": "x"})
    (repo.root / "link").symlink_to("money.py")
    found = check(repo)
    assert found["status"] == "passed"
    assert not (tmp_path / "ran").exists()
    assert [part["target"] for part in found["changed"]] == ["deploy.py"]
    assert "link" in found["notes"][0]


@with_types
@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_each_language_of_a_change_is_checked(repo):
    test = (
        'package m\n\nimport "testing"\n\nfunc TestTwo(t *testing.T) {\n\tif Two() != 2 {\n\t\tt.Fatal("no")\n\t}\n}\n'
    )
    repo.write_all(
        {"go.mod": "module m\n\ngo 1.21\n", "m.go": "package m\n\nfunc Two() int {\n\treturn 2\n}\n", "m_test.go": test}
    )
    repo.commit_all()
    repo.change("money.py", "return 5", "return 2 + 3")
    repo.change("m.go", "return 2", "return 1 + 1")
    assert [part["evidence"] for part in check(repo)["changed"]] == ["tested", "tested"]
    repo.change("m.go", "1 + 1", "3")
    repo.change("m_test.go", "\tif Two", "\tt.Skip()\n\tif Two")
    assert [test["test"] for test in check(repo)["weakened_tests"]] == ["m_test.go::TestTwo"]


def test_bad_input_gets_one_message(project):
    assert "in no git repository" in check(project)["message"]
    assert not (project.root / ".caveman").exists()
    project.git("init", "-q", "-b", "main")
    assert "no commit yet" in check(project)["message"]
    project.commit_all()
    assert "no such commit" in check(project, "--since=--output=x")["message"]
    project.git("checkout", "-qb", "side")
    project.write("a.py", "")
    project.commit_all()
    project.git("checkout", "-q", "main")
    project.git("merge", "--no-ff", "--no-commit", "side")
    assert "merge is in progress" in check(project)["message"]


def test_the_published_hook_stops_a_breaking_commit(repo):
    hook = (REPOSITORY / ".pre-commit-hooks.yaml").read_text().partition("- id: caveman-check")
    local = "".join(f"  {line}\n" for line in "".join(hook[1:]).replace(": python", ": system").splitlines())
    repo.write("tests/test_money.py", f"from money import fee\n{SMALL}")  # mypy would read all of pytest
    repo.write(".pre-commit-config.yaml", f"repos:\n- repo: local\n  hooks:\n{local}")
    repo.commit_all()
    assert repo.run("pre-commit", "install").code == 0
    repo.change("money.py", "return 5", "return 6")
    assert "test_small_orders_pay" in repo.run("git", "commit", "-am", "six").err
    repo.change("tests/test_money.py", "== 5", "== 6")
    assert repo.run("git", "commit", "-am", "six").code == 0


def test_a_change_under_exclude_is_named(repo):
    repo.write("caveman.toml", 'exclude = ["vendor"]')
    repo.commit_all()
    repo.write("vendor/broken.py", "def (")
    assert "excluded or outside the project: vendor/broken.py" in check(repo, "--verify", "syntax")["notes"][0]


@pytest.mark.parametrize(("assertion", "failures"), [("fee(10) > 0", ["old-tests"]), ("fee(10) == 6", [])])
def test_a_new_import_does_not_excuse_a_test_that_gives_way(repo, assertion, failures):
    repo.change("money.py", "return 5", "return 6")
    repo.write("money.py", repo.read("money.py") + "\n\ndef tax() -> int:\n    return 1\n")
    repo.change("tests/test_money.py", "fee(10) == 5", assertion)
    repo.change("tests/test_money.py", "fee, label", "fee, label, tax")
    assert failed(check(repo)) == failures


@with_types
def test_a_fix_that_is_not_staged_does_not_count(repo):
    repo.write_all({"extra.py": "def old() -> int:\n    return 1\n", "cli.py": "from extra import old\n\nold()\n"})
    repo.git("add", "-A")
    repo.git("commit", "-qm", "more")
    repo.change("extra.py", "old", "new")
    repo.git("add", "-A")
    repo.write("cli.py", "print(1)\n")
    assert failed(check(repo, "--staged", "--verify", "types")) == ["types"]


GO_LIB = "package lib\n\nfunc First(xs []int) int {\n\treturn len(xs)\n}\n\nfunc Fee() int {\n\treturn 2\n}\n"
GO_HEAD = 'package lib\n\nimport "testing"\n'
GO_FIRST = "\nfunc TestFirst(t *testing.T) {\n\tFirst(nil)\n}\n"
GO_FEE = "\nfunc TestFee(t *testing.T) {\n\tif Fee() != 2 {\n\t\tt.Fail()\n\t}\n}\n"
GO_MAIN = 'package main\n\nimport "ex/lib"\n\nfunc main() {\n\tgreet(lib.Fee())\n}\n'
GO_TAGGED = '//go:build integration\n\npackage e2e\n\nimport "testing"\n\nfunc TestE(t *testing.T) {}\n'


@pytest.fixture
def module(project):
    project.write_all(
        {
            "go.mod": "module ex\n\ngo 1.22\n",
            "lib/lib.go": GO_LIB,
            "lib/lib_test.go": GO_HEAD + GO_FIRST + GO_FEE,
            "cmd/main.go": GO_MAIN,
            "cmd/greet.go": "package main\n\nfunc greet(int) {}\n",
        }
    )
    project.commit_all()
    return project


@with_types
@needs_go
@pytest.mark.parametrize(
    ("files", "failures"),
    [
        ({"cmd/main.go": GO_MAIN.replace("Fee()", "Fee(1)"), "e2e/e_test.go": GO_TAGGED}, ["types"]),
        ({"cmd/greet.go": None}, ["types"]),
        ({"a/a.go": 'package a\n\nimport _ "ex/b"\n', "b/b.go": 'package b\n\nimport _ "ex/a"\n'}, ["types"]),
        ({"lib/testdata/a.go": 'package bad\n\nimport "fmt"\n\nfunc F() {\n\tfmt.Printf("%d", "x")\n}\n'}, []),
    ],
)
def test_a_go_module_is_judged_as_go_would(module, files, failures):
    for path, text in files.items():
        module.write(path, text) if text else (module.root / path).unlink()
    assert failed(check(module, "--verify", "types")) == failures


@needs_go
def test_a_go_test_that_panics_hides_no_later_one(module):
    module.write("lib/lib.go", GO_LIB.replace("len(xs)", "xs[0]").replace("return 2", "return 3"))
    module.write("lib/lib_test.go", GO_HEAD + GO_FIRST.replace("\tFirst", "\tdefer func() { recover() }()\n\tFirst"))
    weakened = {test["test"]: test["objects"] for test in check(module)["weakened_tests"]}
    assert weakened["lib/lib_test.go::TestFee"]


@needs_go
def test_a_new_go_file_can_be_tested_whole(module):
    module.write("lib/tax.go", 'package lib\n\nimport "os"\n\nfunc Tax() int {\n\treturn len(os.DevNull[:2])\n}\n')
    module.write("lib/tax_test.go", GO_HEAD + GO_FEE.replace("Fee", "Tax"))
    assert check(module, "--require", "tested")["status"] == "passed"


@with_types
@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("try:\n    import absent\nexcept ImportError:\n    pass\n", "passed"),
        ('# /// script\n# dependencies = ["absent"]\n# ///\nimport absent\n', "passed"),
        ("try:\n    import absent\nexcept KeyError:\n    pass\n", "failed"),
    ],
)
def test_a_missing_module_counts_unless_the_code_provides_for_it(repo, script, status):
    repo.write("tool.py", script)
    assert check(repo)["status"] == status


@needs_node
@pytest.mark.parametrize(("path", "status"), [("tool.config.mjs", "passed"), ("src/tool.mjs", "failed")])
def test_a_new_file_need_not_be_formatted_where_no_script_formats_it(cart, path, status):
    cart.change("package.json", '"scripts": {', '"scripts": {"lint": "prettier -c src test", ')
    cart.write_all({".prettierrc": "{}", ".gitignore": "node_modules\n"})
    cart.commit_all()
    cart.write(path, "export default   {}\n")
    assert check(cart, "--verify", "syntax")["status"] == status


@needs_go
@with_types
def test_a_go_module_that_is_not_downloaded_leaves_a_change_unchecked(ledger):
    ledger.commit_all()
    ledger.write("go.mod", ledger.read("go.mod") + "\nrequire example.com/absent v1.0.0\n")
    digest = "h1:" + "A" * 43 + "="
    ledger.write("go.sum", f"example.com/absent v1.0.0 {digest}\nexample.com/absent v1.0.0/go.mod {digest}\n")
    ledger.write("more.go", 'package ledger\n\nimport "example.com/absent"\n\nvar More = absent.More\n')
    assert ledger.caveman("check", "--json").json["status"] == "unchecked"


@needs_node
def test_a_new_tests_title_may_hold_a_null_character(cart):
    cart.write(".gitignore", "node_modules\n")
    cart.commit_all()
    cart.write("src/one.ts", "export const one = () => 1;\n")
    cart.write(
        "test/one.test.ts",
        'import { it } from "vitest";\nimport { one } from "../src/one";\n\nit(`a${String.fromCharCode(0)}b`, () => void one());\n',
    )
    assert check(cart)["status"] == "passed"
