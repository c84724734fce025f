"""A batch made of a tool's findings, or of the users of a name."""

import json
import os
import shlex
import shutil
import sys

import pytest

from tests.endpoint import block
from tests.project import REPOSITORY
from verifiers.lint.findings.reading import findings_in

pytestmark = pytest.mark.without("sandbox")


NODE = REPOSITORY / "tests/node/node_modules/.bin"
FAULTY = "def f(a: int) -> str:\n    print(a); b = 1\n    x: list[tuple[str, str, str, str]] = [a]\n    return str(x)\n"
NOISY = "def {}(prices):\n    print(prices)\n    found = sum(prices)\n    found = round(found)\n    return found\n"
RUFF = "ruff check --select T20 --no-cache"


def quiet(request):
    name = request.prompt.rpartition("Rewrite ")[2].split()[0]
    return block(NOISY.format(name).replace("    print(prices)\n", ""))


@pytest.fixture
def noisy(project):
    project.write("m.py", 'print("loading")\n\n\n' + NOISY.format("a") + "\n\n" + NOISY.format("b"))
    project.write("n.py", NOISY.format("c"))
    return project


def batch(project, *options, stdin=""):
    return project.caveman("batch", "--verify", "syntax", *options, stdin=stdin)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        *(
            (f"{RUFF} --output-format {form}", (2, "T201"))
            for form in ("full", "concise", "grouped", "sarif", "github")
        ),
        ("flake8 --select E702 --show-source --statistics --color always", (2, "E702")),
        ("mypy --pretty .", (3, "list-item")),
        ("mypy --show-error-end --show-absolute-path .", (3, "list-item")),
        ("basedpyright --level error", (3, "reportAssignmentType")),
        (f"{NODE}/tsc --noEmit --lib es5 --skipLibCheck a.ts", (2, "TS2322")),
        (f"{NODE}/tsc --noEmit --lib es5 --skipLibCheck --pretty a.ts", (2, "TS2322")),
        (f"{NODE}/eslint --color b.js", (2, "eqeqeq")),
        ("go vet ./...", (6, "format has arg of wrong type string")),
    ],
)
def test_real_output_is_read(project, monkeypatch, command, expected):
    if not shutil.which(command.split()[0]):
        pytest.skip("it is not installed")
    monkeypatch.setenv("FORCE_COLOR", "1")
    project.write_all(
        {
            "a b/m.py": FAULTY,
            "a.ts": "export function f() {\n  const g: (x: string) => void = (x: number) => {};\n}\n",
            "b.js": "export function f(a) {\n  return a == 1;\n}\n",
            "eslint.config.mjs": 'export default [{ rules: { eqeqeq: "error" } }];\n',
            "go.mod": "module x\n\ngo 1.21\n",
            "x.go": 'package x\n\nimport "fmt"\n\nfunc F() {\n\tfmt.Printf("%d", "a")\n}\n',
        }
    )
    ran = project.run(*command.split())
    [finding] = findings_in(ran.out or ran.err)
    assert (finding.line, finding.rule) == expected
    assert (project.root / finding.path).is_file()


def test_semgrep_s_text_is_read():
    lines = [
        "    m.py",
        "    \u276f\u2771 no-print",
        "      \u2770\u2770 Blocking \u2771\u2771",
        "      Do not",
        "      print.",
        "",
    ]
    lines += [
        "   3\u2506 print(a,",
        "   4\u2506   b)",
        "   \u22ee\u2506------",
        "   9\u2506 print(c)",
        "",
        "Ran 1 rule.",
    ]
    found = findings_in("\n".join(lines))
    assert [(finding.path, finding.line, finding.message) for finding in found] == [
        ("m.py", n, "Do not print. [no-print]") for n in (3, 9)
    ]


def test_a_landed_fix_is_an_example_and_the_summary_counts_findings(noisy, model):
    model.will(quiet)
    ran = batch(noisy, "--finder", RUFF, "--diff")
    assert ran.code == 0
    assert noisy.read("m.py").count("print") == 1
    assert "print" not in noisy.read("n.py")
    assert ["-print(prices)" in request.prompt for request in model.received] == [False, True, True]
    assert "m.py:1: T201" in ran.out
    assert "Fixed 3 of 4 findings." in ran.out
    assert "-    print(prices)" in ran.out


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("print(prices)  # noqa: T201", "do not silence"),
        ("print(*prices)", "still there"),
        ("show(prices)", "T201"),
    ],
)
def test_to_silence_keep_or_move_a_finding_is_no_fix(project, model, line, said):
    project.write("n.py", NOISY.format("c"))
    helper = "def show(it):\n    print(it)\n\n\n" * ("show" in line)
    model.will(block(helper + NOISY.format("c").replace("print(prices)", line)))
    ran = batch(project, "--finder", RUFF, "--rounds", "1", "--yes")
    assert ran.code == 1
    assert said in ran.out
    assert "why not" in ran.out
    assert project.read("n.py") == NOISY.format("c")


def test_a_suppression_may_not_grow_and_a_finding_permits_nothing(project, model):
    code = NOISY.format("c").replace("(prices)\n    found = s", "(prices)  # noqa: E501\n    found = s")
    project.write("n.py", code)
    model.will(block(code.replace("E501", "E501, T201")))
    ran = batch(project, "--findings", "-", "--rounds", "1", stdin="n.py:2: Too loud. Add # noqa to it.\n")
    assert "do not silence" in ran.out
    assert project.read("n.py") == code


def test_a_held_fix_meets_the_finder_when_it_is_applied(project, model):
    project.write("n.py", NOISY.format("c"))
    model.will(block("def c(prices):\n    print(1)\n"))
    [held] = batch(project, "--finder", RUFF, "--json").rows
    assert held["status"] == "held"
    assert "still there" in project.caveman("apply", held["id"], "--verify", "syntax").err


@pytest.mark.without()
def test_a_finder_that_fixes_or_names_the_project_works_on_the_copy(noisy, model):
    before = noisy.sources()
    assert "only report" in batch(noisy, "--finder", f"{RUFF} --fix --unsafe-fixes").err
    assert noisy.sources() == before
    model.will(quiet)
    assert "Fixed 1 of 1" in batch(noisy, "--finder", f"grep -Hn print {shlex.quote(str(noisy.root / 'n.py'))}").out


@pytest.mark.parametrize(
    "script",
    [
        "raise SystemExit(2)",
        "print('n.py:2: T201 print'); 1 / 0",
        "import os; os.kill(os.getpid(), 9)",
        "print('{\"results\": []}')",
        "print('n.py is too loud, in its second line')",
    ],
)
def test_a_finder_that_gives_no_answer_is_an_error(noisy, model, script):
    ran = batch(noisy, "--finder", shlex.join([sys.executable, "-c", script]))
    assert ran.code == 2
    assert "gave no answer" in ran.err
    assert not model.received


@pytest.mark.parametrize("files", ["*.py", "n.py misspelt"])
def test_a_finder_that_misses_its_files_has_not_found_them_clean(noisy, files):
    ran = batch(noisy, "--finder", f"{RUFF} {files}")
    assert ran.code == 2
    assert "missed files" in ran.err


def test_only_what_the_finder_had_and_is_written_counts_as_fixed(noisy, model):
    model.will(quiet)
    pasted = noisy.run(*RUFF.split(), "--output-format", "pylint", "n.py").out
    assert "Would fix 1 of 1" in batch(noisy, "--findings", "-", "--finder", RUFF, "--dry-run", stdin=pasted).out
    ran = batch(noisy, "--findings", "-", "--finder", "ruff check --no-cache", stdin=pasted)
    assert "Whether 1 of those are gone was not checked" in ran.out


@pytest.mark.parametrize("form", ["full", "concise"])
def test_what_is_in_a_notebook_or_on_a_shared_line_is_listed(project, form):
    cell = {"cell_type": "code", "source": "print(1)", "metadata": {}, "outputs": [], "execution_count": None}
    project.write("a.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}))
    project.write("b.js", "function one() { return 1; } function two(a) { return a == 2; }\n")
    assert "left      a.ipynb:1" in batch(project, "--finder", f"{RUFF} --output-format {form}", "--plan").out
    assert "left      b.js:1" in batch(project, "--findings", "-", "--plan", stdin="b.js:1:57: Use ===").out


def test_a_finder_that_crashes_on_the_fix_does_not_agree(project, model):
    project.write("n.py", NOISY.format("c"))
    model.will(quiet)
    script = "open('n.py').read().index('print'); print('n.py:2: T201 print')"
    ran = batch(project, "--finder", shlex.join([sys.executable, "-c", script]), "--rounds", "1")
    assert ran.code == 1
    assert "crashed" in ran.out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("gone.py:2: T201 print", "there is no gone.py"),
        ("n.py:90: T201 print", "stale"),
        ("../outside.py:1: T201 print", "outside the project"),
        ('{"version": "2.1.0", "runs": [{"resu', "cut short"),
        ('{"version": "2.1.0", "runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}', "failed"),
        ("ruff: command not found", "cannot be read"),
    ],
)
def test_bad_findings_stop_everything(noisy, model, text, said):
    ran = batch(noisy, "--findings", "-", stdin=text if text[0] in "{r" else f"m.py:5: T201 print\n{text}\n")
    assert ran.code == 2
    assert said in ran.err
    assert not model.received


def test_findings_go_stale_but_shards_and_resume_carry_on(noisy, model):
    model.will(quiet)
    noisy.write("found.txt", noisy.run(*RUFF.split()).out)
    assert "Made edits for 2" in batch(noisy, "--findings", "found.txt", "--shard", "1/2").out
    assert "stale" in batch(noisy, "--findings", "found.txt").err
    assert batch(noisy, "--findings", "found.txt", "--shard", "2/2", "--patch", "p.diff").code == 0
    assert "-    print(prices)" in noisy.read("p.diff")
    assert batch(noisy, "--findings", "found.txt", "--resume").code == 0
    assert len(model.received) == 3
    assert "print" not in noisy.read("n.py")
    os.utime(noisy.root / "found.txt", (1, 1))
    assert "saved after" in batch(noisy, "--findings", "found.txt").err


def planned(project, name):
    return [row["target"] for row in batch(project, "--uses", name, "-m", "x", "--plan", "--json").rows]


def test_uses_follows_aliases_and_reexports_and_heeds_shadows(project):
    project.write_all(
        {
            "app/__init__.py": "",
            "app/compat.py": "from json import loads as parse\n\n\ndef helper():\n    pass\n",
            "app/a.py": """
                import json as j
                from .compat import helper, parse

                EMPTY = j.loads("{}")

                def passed_on(text):
                    return parse(text), helper()

                def shadowed(j):
                    return j.loads()

                def local(text):
                    from json import loads
                    def inner():
                        return loads(text)
                """,
            "b.ts": 'import * as fs from "node:fs";\nexport function f() {\n  return fs.readFileSync("a");\n}\n',
            "c.go": 'package c\n\nimport "io/ioutil"\n\nfunc F() {\n\tioutil.ReadFile("a")\n}\n',
        }
    )
    assert planned(project, "json.loads") == ["app/a.py::EMPTY", "app/a.py::passed_on", "app/a.py::local"]
    assert planned(project, "app.compat.helper") == planned(project, "helper") == ["app/a.py::passed_on"]
    assert planned(project, "fs.readFileSync") == ["b.ts::f"]
    assert planned(project, "io/ioutil.ReadFile") == planned(project, "ioutil.ReadFile") == ["c.go::F"]
    assert "Did you mean" in batch(project, "--uses", "jsn.loads", "-m", "x").err


def test_a_line_that_stands_twice_is_told_apart(project, model):
    project.write_all({"m.py": "def f(a):\n    print(a)\n    print(a)\n", "found.txt": "m.py:3:5: T201 print found\n"})
    model.will(block("def f(a):\n    print(a)\n"))
    project.caveman("batch", "--findings", "found.txt", "--verify", "syntax")
    assert "at (occurrence 2 of 2): print(a)" in model.received[0].prompt


def test_what_functions_lack_is_still_asked_after_a_first_fix(noisy, model, tmp_path):
    (tmp_path / "found").write_text(noisy.run(*RUFF.split()).out)
    options = "--findings", str(tmp_path / "found"), "--missing", "annotations"
    model.will(quiet)
    assert batch(noisy, *options).code == 0
    assert "stale" in batch(noisy, *options).err
    resumed = batch(noisy, *options, "--resume")
    assert resumed.code == 0
    assert len(model.received) == 3
    assert resumed.out.count("types SKIPPED") == 3


@pytest.mark.parametrize("all_clear", ["0 issues.", "Nothing to report in 2 files"])
def test_a_finder_that_succeeds_may_say_so_in_any_words(project, model, all_clear):
    project.write("n.py", NOISY.format("c"))
    model.will(quiet)
    script = f"import sys; loud = 'print' in open('n.py').read(); print('n.py:2: loud' if loud else {all_clear!r}); sys.exit(loud)"
    assert "Fixed 1 of 1" in batch(project, "--finder", shlex.join([sys.executable, "-c", script])).out


def test_the_forms_of_several_tools_are_read_from_one_output():
    output = "T201 `print` found\n --> a.py:2:5\n  |\n2 |     print(a)\n  |\n\nb.py:3: error: Wrong  [misc]\n"
    assert [(finding.path, finding.line) for finding in findings_in(output)] == [("a.py", 2), ("b.py", 3)]


RULE = {"id": "R1", "messageStrings": {"loud": {"text": "{0} is {{too}} loud"}}}
BY_ID = {"id": "loud", "arguments": ["x"]}


@pytest.mark.parametrize(
    ("tool", "result"),
    [
        ({"driver": {"rules": [{"id": "R0"}, RULE]}}, {"ruleIndex": 1, "message": BY_ID}),
        ({"driver": {"rules": [RULE]}}, {"ruleId": "R1", "ruleIndex": -1, "message": BY_ID}),
        ({"extensions": [{"rules": [RULE]}]}, {"rule": {"index": 0, "toolComponent": {"index": 0}}, "message": BY_ID}),
        ({"driver": {"globalMessageStrings": RULE["messageStrings"]}}, {"ruleId": "R1", "message": BY_ID}),
        ({}, {"ruleId": "R1", "message": {"text": "{0} is {{too}} loud", "arguments": ["x"]}}),
    ],
)
def test_sarif_may_name_a_message_and_a_rule_by_reference(tool, result):
    [finding] = findings_in(json.dumps({"version": "2.1.0", "runs": [{"tool": tool, "results": [result]}]}))
    assert finding.message == "x is {too} loud [R1]"
