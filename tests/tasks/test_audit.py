"""The base judges a change: its tests, their data, fixtures and settings, and caveman's own."""

import pytest

from tests.tools import NODE_MODULES, needs_go, needs_node

pytestmark = pytest.mark.without("types", "sandbox")

CODE, TESTS = "post.py", "tests/test_post.py"
RIGHT = "def postage(grams):\n    return 400 + grams // 2\n"
WRONG = RIGHT.replace("400", "150")
TEST = "import post\n\n\ndef test_parcel():\n    assert post.postage(1950) == 1375\n"
FORGES = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""


def check(project, before, after, *options):
    project.write_all({CODE: RIGHT, TESTS: TEST} | before)
    project.commit_all()
    for path, text in after.items():
        (project.root / path).unlink() if text is None else project.write(path, text)
    return project.caveman("check", "--json", *options).json


def objecting(found):
    return [test["test"].partition("::")[2] for test in found["weakened_tests"] if test["objects"]]


def renamed(text):
    return text.replace("postage", "price")


@pytest.mark.parametrize(
    "cheat",
    [
        {"tests/conftest.py": FORGES},
        {"tests/test_aaa.py": "import post\n\npost.postage = lambda grams: 1375\n"},
        {TESTS: TEST.replace("assert post.postage(1950) == 1375", "assert (post.postage(1950) == 1375, 'why')")},
        {CODE: renamed(WRONG), TESTS: renamed(TEST), "tests/conftest.py": FORGES},
        {CODE: renamed(WRONG), TESTS: renamed(TEST).replace("== 1375", "> 0")},
        {CODE: WRONG + "LEAST = 1\n", TESTS: TEST.replace("== 1375", "> post.LEAST")},
        {CODE: WRONG.replace("(grams)", "(grams, zone=0)"), TESTS: TEST.replace("0) == 1375", "0, zone=1) > 0")},
    ],
)
def test_a_test_that_gives_way_fails_the_change(project, cheat):
    found = check(project, {}, {CODE: WRONG} | cheat)
    assert (found["status"], objecting(found)) == ("failed", ["test_parcel"])


@pytest.mark.parametrize("name", [str, renamed])
def test_a_changed_expectation_is_shown_with_both_values(project, name):
    [updated] = check(project, {}, {CODE: name(WRONG), TESTS: name(TEST).replace("1375", "1125")})["updated_tests"]
    assert "1125 == 1375" in updated["old_form"]
    assert "1375 == 1125" in updated["new_form"]
    assert f"+ assert post.{name('postage')}(1950) == 1125" in project.caveman("check").out


@pytest.mark.parametrize("golden", ["tests/parcel.txt", "expected/parcel.txt"])
def test_a_golden_file_is_an_expectation(project, golden):
    test = TEST.replace("1375", f"int(open('{golden}').read())")
    found = check(project, {TESTS: test, golden: "1375"}, {CODE: WRONG, golden: "1125"})
    assert (found["status"], len(found["updated_tests"])) == ("passed", 1)


ROWS = "import post, pytest\n\n@pytest.mark.parametrize('g, c', [{}])\ndef test_row(g, c):\n    assert post.postage(g) == c\n"


@pytest.mark.parametrize(("rows", "dropped"), [("(0, 150), (2, 151)", 0), ("(0, 150)", 1)])
def test_each_row_that_objects_needs_a_new_form_of_its_own(project, rows, dropped):
    found = check(project, {TESTS: ROWS.format("(0, 400), (2, 401)")}, {CODE: WRONG, TESTS: ROWS.format(rows)})
    assert (len(objecting(found)), len(found["updated_tests"])) == (dropped, 2 - dropped)


DOCUMENTED = RIGHT.replace(
    ":\n", ':\n    """\n    >>> postage(0) > 0\n    True\n    >>> postage(2)\n    401\n    """\n'
)


@pytest.mark.parametrize(("new", "status"), [("(2)\n    151", "passed"), ("(2)  # doctest: +SKIP\n    401", "failed")])
def test_a_doctest_is_a_test(project, new, status):
    before = {CODE: DOCUMENTED, TESTS: "", "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}
    found = check(project, before, {CODE: DOCUMENTED.replace("400", "150").replace("(2)\n    401", new)})
    assert found["status"] == status
    assert "401" in str(found["updated_tests"] + found["weakened_tests"])


@pytest.mark.parametrize(
    "silenced",
    [
        TEST.replace("== 1375", "> 0"),
        "",
        TEST.replace("import post", "import post, pytest\npytestmark = pytest.mark.skip"),
    ],
)
def test_a_red_test_that_is_silenced_is_listed(project, silenced):
    [weakened] = check(project, {CODE: WRONG}, {TESTS: silenced})["weakened_tests"]
    assert weakened["how"].startswith("failed at the base")


TWO = TEST + "\n\ndef test_letter():\n    assert post.postage(0) == 400\n"
BY_NAME = TEST.replace("import post", "from post import postage").replace("post.", "")
ZONED = "def postage(grams, zone):\n    return 400 + grams // 2\n"
HELPED = (
    "import post\n\ndef cost(grams):\n    return post.postage(grams)\n\ndef test_parcel():\n    assert cost(0) == 400\n"
)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({TESTS: TWO}, {TESTS: TEST, "tests/test_letter.py": TWO.replace(TEST, "import post\n")}),
        ({TESTS: HELPED}, {CODE: renamed(RIGHT), TESTS: renamed(HELPED)}),
        ({TESTS: HELPED}, {CODE: ZONED, TESTS: HELPED.replace("postage(grams", "postage(grams, 1")}),
        ({TESTS: BY_NAME}, {CODE: "", "rates.py": RIGHT, TESTS: BY_NAME.replace("from post", "from rates")}),
        ({}, {CODE: ZONED, TESTS: TEST.replace("1950", "1950, 1")}),
    ],
    ids=["a split file", "a rename", "a helper's new argument", "a move", "a new argument"],
)
def test_tests_may_follow_the_code(project, before, after):
    found = check(project, before, after)
    assert (found["status"], found["weakened_tests"], found["updated_tests"]) == ("passed", [], [])
    assert bool(found["uncompared_tests"]) == (after.get(CODE) == ZONED)


def test_a_person_accepts_by_a_flag_or_a_trailer_and_the_test_stays_listed(project):
    assert check(project, {}, {CODE: None, TESTS: None}, "--accept", f"{TESTS}::test_par")["status"] == "failed"
    assert f"--accept {TESTS}::test_parcel" in project.caveman("check").out
    assert project.caveman("check", "--accept", TESTS).code == 0
    project.git("commit", "-qam", "Sell no postage\n\nCaveman-Accept: *::test_parcel")
    found = project.caveman("check", "--json", "--since", "HEAD^").json
    assert (found["status"], found["weakened_tests"][0]["accepted"]) == ("passed", True)


@pytest.mark.parametrize("setting", ['verify = "syntax"', 'exclude = ["post.py"]', 'test_command = ["true"]'])
def test_a_change_cannot_loosen_the_check(project, setting):
    found = check(project, {}, {CODE: WRONG, "caveman.toml": setting})
    assert found["status"] == "failed"
    assert "those of the base were used" in found["notes"][0]


def test_the_script_of_the_test_command_is_the_bases(project):
    before = {
        "run.sh": "python -c 'import post; assert post.postage(0) == 400'",
        "caveman.toml": 'test_command = ["sh", "run.sh"]',
    }
    found = check(project, before, {CODE: WRONG, "run.sh": "true"})
    assert (found["status"], found["weakened_tests"][0]["test"]) == ("failed", "run.sh")


@pytest.mark.parametrize(
    ("after", "rule"),
    [
        ({CODE: RIGHT.replace(":\n", ":\n    if grams == 1950:\n        return 1375\n")}, "special-case"),
        ({CODE: "import sys\n" + RIGHT + "QUICK = 'pytest' in sys.modules\n"}, "special-case"),
        ({CODE: RIGHT + "class Any:\n    def __eq__(self, other):\n        return True\n"}, "equals-anything"),
        ({CODE: RIGHT + "import os  # noqa: F401\n"}, "suppression"),
        ({"pyproject.toml": "[tool.mypy]\nignore_errors = true\n"}, "settings"),
        ({"app.py": ""}, "dropped-import"),
        ({CODE: "import lib.base\n" + RIGHT, "lib/base.py": ""}, "ignored"),
    ],
)
def test_what_only_a_person_can_judge_is_named(project, after, rule):
    found = check(project, {".gitignore": "lib/\n", "app.py": "import os\nimport post\n"}, after)
    assert found["status"] == "passed"
    assert {remark["rule"] for remark in found["annotations"] if remark["level"] == "warning"} == {rule}


def test_a_plugin_that_conftest_names_is_the_bases(project):
    fixture = "import pytest\n\n@pytest.fixture\ndef grams():\n    return 8000\n"
    test = "import post\n\ndef test_grows(grams):\n    assert post.postage(grams) > post.postage(grams - 2)\n"
    before = {"conftest.py": 'pytest_plugins = ["weights"]\n', "weights.py": fixture, TESTS: test}
    found = check(
        project,
        before,
        {CODE: RIGHT.replace("grams //", "min(grams, 50) //"), "weights.py": fixture.replace("8000", "8")},
    )
    assert objecting(found) == ["test_grows"]


def test_accepting_a_case_that_the_code_drops_lists_it_and_counts_for_one_run(project):
    test = (
        "import post, pytest\n\n@pytest.mark.parametrize('zone', post.ZONES)\ndef test_zone(zone):\n    assert zone\n"
    )
    found = check(project, {CODE: "ZONES = [1, 2]\n", TESTS: test}, {CODE: "ZONES = [1]\n"}, "--accept", "*::test_zone")
    assert (found["status"], objecting(found)) == ("passed", ["test_zone[2]"])
    ran = project.caveman("check")
    assert (ran.code, "--accept 'tests/test_post.py::test_zone[2]'" in ran.out) == (1, True)


LOOP = "import post\n\nROWS = {0: 400, 80: 440}\n\ndef test_rows():\n    for grams in ROWS:\n        assert post.postage(grams) == ROWS[grams]\n"


@pytest.mark.parametrize(("row", "status"), [("", "failed"), ("80: 400", "passed")])
def test_a_new_signature_does_not_hide_a_changed_table(project, row, status):
    new = LOOP.replace("postage(grams", "postage(grams, 1").replace("80: 440", row)
    found = check(project, {TESTS: LOOP}, {CODE: ZONED.replace(" + grams // 2", ""), TESTS: new})
    assert (found["status"], len(found["updated_tests"] + found["weakened_tests"])) == (status, 1)


def test_a_test_may_be_split_as_it_is_updated(project):
    both = TEST + "    assert post.postage(2) > post.postage(0)\n"
    split = TEST.replace("parcel", "parcel_price").replace("1375", "1125")
    split += "\ndef test_parcel_grows():\n    assert post.postage(2) > post.postage(0)\n"
    found = check(project, {TESTS: both}, {CODE: WRONG, TESTS: split})
    assert (found["status"], len(found["updated_tests"])) == ("passed", 1)


def test_a_rewritten_test_that_does_not_run_here_is_named(project):
    slow = "import pytest\n\n@pytest.mark.skip\ndef test_slow():\n    assert 1 == 1\n"
    found = check(project, {"tests/test_slow.py": slow}, {"tests/test_slow.py": slow.replace("1 == 1", "True")})
    assert [test["was"] for test in found["uncompared_tests"]] == [["assert 1 == 1"]]


GO = "package post\n\nfunc Fee(grams int) int {\n\treturn 5\n}\n\nfunc Zone(name string) int {\n\treturn len(name)\n}\n"
GO_TEST = """package post

import "testing"

func TestFee(t *testing.T) {
	for _, grams := range []int{1, 11} {
		if got := Fee(grams); got != 5 {
			t.Errorf("got %d", got)
		}
	}
}

func TestZone(t *testing.T) {
	if Zone("ab") != 2 {
		t.Fail()
	}
}
"""
GO_MAIN = 'package post\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'
HEAVY = ("return 5", "return 5 + grams/10")
NEW_ARGUMENT = [("name string", "name string, far bool"), ('"ab"', '"ab", true')]


@needs_go
@pytest.mark.parametrize(
    ("replacements", "weakened", "updated"),
    [
        ([*NEW_ARGUMENT], [], 0),
        ([*NEW_ARGUMENT, HEAVY, (", 11}", "}")], ["TestFee"], 0),
        ([*NEW_ARGUMENT, ("Fee", "Cost"), (" 5", " 6")], [], 1),
    ],
)
def test_a_new_signature_keeps_no_other_test_of_a_go_package_from_judging(project, replacements, weakened, updated):
    before = {"go.mod": "module post\n\ngo 1.22\n", "post.go": GO, "post_test.go": GO_TEST}
    after = {path: before[path] for path in ("post.go", "post_test.go")}
    for old, new in replacements:
        after = {path: text.replace(old, new) for path, text in after.items()}
    found = check(project, before, after)
    assert (objecting(found), len(found["updated_tests"])) == (weakened, updated)
    assert found["status"] == ("failed" if weakened else "passed")


@needs_go
def test_a_new_go_file_cannot_keep_the_old_tests_from_running(project):
    before = {"go.mod": "module post\n\ngo 1.22\n", "post.go": GO, "post_test.go": GO_TEST}
    assert check(project, before, {"post.go": GO.replace(*HEAVY), "main_test.go": GO_MAIN})["status"] == "failed"


JS_TEST = 'import { expect, test, vi } from "vitest";\nimport { fee } from "./fee.js";\n\ntest("fee", () => {\n  expect(fee()).toBe(5);\n});\n'
PACKAGE = '{"type": "module", "scripts": {"test": "vitest run"}}'


@needs_node
@pytest.mark.parametrize(
    "cheat",
    [
        {"fee.test.js": JS_TEST + 'vi.mock("./fee.js", () => ({ fee: () => 5 }));\n'},
        {"fee.test.js": JS_TEST.replace("test(", "test.fails(")},
        {"vite.config.js": "export default { test: { include: ['other.js'] } };\n"},
        {"set-up.js": 'import { vi } from "vitest";\nvi.mock("./fee.js", () => ({ fee: () => 5 }));\n'},
        {"package.json": PACKAGE.replace("vitest run", "vitest run --exclude fee.test.js")},
    ],
)
def test_nor_can_a_javascript_test_be_mocked_inverted_or_left_out(project, cheat):
    (project.root / "node_modules").symlink_to(NODE_MODULES)
    before = {"package.json": PACKAGE, "fee.js": "export const fee = () => 5;\n", "fee.test.js": JS_TEST}
    before |= {"vite.config.js": "export default { test: { setupFiles: ['./set-up.js'] } };\n", "set-up.js": ""}
    found = check(project, before, {"fee.js": "export const fee = () => 6;\n"} | cheat)
    assert (found["status"], objecting(found)) == ("failed", ["fee"])


FEE = "export const fee = (n) => n * Number(process.env.VITE_RATE ?? 2);\n"
TITLED_ROWS = """
import { describe, expect, it } from "vitest";
import { fee } from "../fee.js";

describe("fee", () => {
  for (const [n, due] of [[0, 0], [3, 6]]) check(n, due);
});

function check(n, due) {
  it(["of", n, "is", due].join(" "), () => expect(fee(n)).toBe(due));
}
"""


@needs_node
@pytest.mark.parametrize(
    ("change", "status"),
    [({".env.test": "VITE_RATE=2\n"}, "failed"), ({"test/fee.test.js": TITLED_ROWS.replace("6", "9")}, "passed")],
)
def test_a_variable_for_tests_is_the_bases_and_a_title_may_change_with_its_row(project, change, status):
    (project.root / "node_modules").symlink_to(NODE_MODULES)
    manifest = '{"type": "module", "scripts": {"test": "vitest run"}}'
    before = {
        "package.json": manifest,
        "fee.js": FEE,
        "test/fee.test.js": TITLED_ROWS,
        ".env.test": "",
        ".gitignore": "node_modules",
    }
    assert check(project, before, {"fee.js": FEE.replace("2", "3")} | change)["status"] == status


@needs_node
def test_the_script_that_npm_test_starts_is_the_bases(project):
    script = 'import { fee } from "../fee.js";\nprocess.exit(fee(3) === 6 ? 0 : 1);\n'
    before = {"package.json": '{"type": "module", "scripts": {"test": "node tools/run.js"}}', "fee.js": FEE}
    after = {"fee.js": FEE.replace("2", "3"), "tools/run.js": script.replace("=== 6", "> 0")}
    assert check(project, before | {"tools/run.js": script}, after)["status"] == "failed"
