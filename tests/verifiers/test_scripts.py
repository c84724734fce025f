"""A package's `test` script is understood by a table, or else run as it is stated."""

import json

import pytest

from tests.samples import attempt
from tests.tools import NODE_MODULES, needs_go, needs_node
from verifiers.toolchains.javascript.scripts import AS_STATED, runners_of

ADD = "function add(a, b) {\n  const sum = a + b;\n  return sum;\n}\nmodule.exports = { add };\n"
JEST = 'const { add } = require("../src/m");\ntest("adds", () => expect(add(1, 2)).toBe(3));\n'
BUILD = 'require("fs").cpSync("src", "dist", { recursive: true });\n'
OWN_RUNNER = 'require("assert").equal(require("./FOLDER/m").add(1, 2), 3);\n'


def package(project, scripts, files):
    (project.root / "pyproject.toml").unlink()
    project.write_all({"package.json": json.dumps({"scripts": scripts}), "src/m.js": ADD, **files})
    (project.root / "node_modules").symlink_to(NODE_MODULES)


@pytest.mark.parametrize(
    ("script", "name", "words", "places"),
    [
        ("jest -w 50%", "jest", "-w 50%", ""),
        ("jest -b 2 -u --coverage false src", "jest", "", "src"),
        ("jest --reporters a b --max-workers 2", "jest", "--max-workers 2", ""),
        ("jest --some-option value", "jest", "--some-option value", ""),
        ("cross-env TZ=UTC npx jest || true", "jest", "", ""),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js -i", "jest", "-i", ""),
        ("vitest -w src", "vitest", "", "src"),
        ("vitest -c a.ts run --coverage.thresholds.lines 80", "vitest", "-c a.ts", ""),
        ("eslint . && tsc --noEmit && pnpm vitest run && playwright test", "vitest", "", ""),
        ("node --test && tsd && tsc", "node", "--test", ""),
        ("npm run unit -- --dir src", "vitest", "--dir src", ""),
        ("c8 node --test --import tsx test/*.ts | tap-spec", "node", "--test --import tsx", "test/*.ts"),
    ],
)
def test_a_runner_is_read_by_its_own_table(script, name, words, places):
    [runner] = runners_of({"test": script, "unit": "vitest run"})
    assert runner.name == name
    assert " ".join(runner.arguments.words) == words
    assert " ".join(runner.arguments.places) == places


@pytest.mark.parametrize(
    "scripts",
    [
        {"test": "mocha"},
        {"test": "xo && ava"},
        {"test": "bun test"},
        {"test": "jest && mocha"},
        {"test": "tsc && node --test dist"},
        {"test": "tsc && jest dist"},
        {"test": "./build.sh && jest"},
        {"test": "rm dist/* && jest"},
        {"test": "jest && node more-tests.js"},
        {"test": "npm run unit --workspaces", "unit": "jest"},
        {"test": "npm test"},
        {"test": "cd app && jest"},
        {"test": "dotenv -e .env.test -- jest"},
        {"test": "jest $FILES"},
        {"test": "jest test/*.js"},
        {"test": "node --test --some-option value"},
        {"test": "jest 'unclosed"},
    ],
)
def test_any_other_script_is_run_as_stated(scripts):
    assert runners_of(scripts) == [AS_STATED]


def test_the_placeholder_of_npm_init_runs_no_tests():
    assert runners_of({"test": 'echo "Error: no test specified" && exit 1'}) == []


@needs_node
def test_the_value_of_a_short_option_is_no_filter(project, model):
    package(project, {"test": "jest -w 50%"}, {"test/m.test.js": JEST})
    assert attempt(project, model, "src/m.js::add", "a + b", "a - b").status == "rejected"


@needs_node
def test_a_runner_that_finds_no_test_by_our_reading_is_run_as_stated(project, model):
    test = JEST.replace('const { add } = require("../src/m")', 'import { add } from "../src/m"')
    package(project, {"test": "vitest related src/m.js --globals"}, {"test/m.test.mjs": test})
    assert attempt(project, model, "src/m.js::add", "a + b", "a - b").status == "rejected"


@needs_node
@pytest.mark.parametrize(("new", "ending"), [("a - b", ("rejected", "untested")), ("b + a", ("applied", "tested"))])
def test_a_runner_that_is_not_known_judges_the_edit(project, model, new, ending):
    package(project, {"test": "node run.js"}, {"run.js": OWN_RUNNER.replace("FOLDER", "src")})
    result = attempt(project, model, "src/m.js::add", "a + b", new)
    assert (result.status, result.evidence) == ending


@needs_node
def test_a_build_that_comes_first_is_made_of_the_new_code(project, model):
    files = {"build.js": BUILD, "dist/m.js": ADD, "m.test.js": OWN_RUNNER.replace("FOLDER", "dist")}
    package(project, {"pretest": "node build.js", "test": "node --test"}, files)
    assert attempt(project, model, "src/m.js::add", "a + b", "a - b").status == "rejected"


@needs_node
def test_single_tests_are_told_apart_after_a_build(project, model):
    files = {"build.js": BUILD, "dist/m.js": ADD, "test/m.test.js": JEST.replace("../src/m", "../dist/m")}
    package(project, {"build": "node build.js", "test": "pnpm build && jest"}, files)
    [error] = attempt(project, model, "src/m.js::add", "a + b", "a - b").errors
    assert error.startswith("test/m.test.js::")


@needs_node
def test_a_workspace_is_built_before_its_members_are_tested(project, model):
    files = {
        "package.json": '{"workspaces": ["lib"], "scripts": {"test": "node build.js && npm test --workspaces"}}',
        "build.js": BUILD.replace('"src", "dist"', '"lib/src", "lib/dist"'),
        "lib/package.json": '{"name": "lib", "scripts": {"test": "node --test"}}',
        "lib/m.test.js": OWN_RUNNER.replace("FOLDER", "dist"),
    }
    project.write_all({**files, "lib/src/m.js": ADD, "lib/dist/m.js": ADD})
    assert attempt(project, model, "lib/src/m.js::add", "a + b", "a - b").status == "rejected"


@needs_node
def test_coverage_of_code_that_a_runner_has_rewritten_is_no_evidence(project, model):
    test = f'{JEST}jest.mock("fs");\n'
    rewrite = 'module.exports = { process: (code) => ({ code: " ".repeat(99) + code }) };\n'
    files = {"test/m.test.js": test, "pad.js": rewrite, "jest.config.json": '{"transform": {"m.js$": "./pad.js"}}'}
    package(project, {"test": "uname && jest -i"}, files)
    assert attempt(project, model, "src/m.js::add", "a + b", "b + a").evidence == "untested"


SOURCES = {
    "JavaScript": {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "src/m.js": ADD,
        "m.test.js": OWN_RUNNER.replace("FOLDER", "src"),
    },
    "Go": {
        "go.mod": "module m\n\ngo 1.21\n",
        "m.go": "package m\n",
        "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestM(t *testing.T) {}\n',
    },
    "Python": {"m.py": "ONE = 1\n", "test_m.py": "import m\n\n\ndef test_m():\n    assert m.ONE\n"},
}


@pytest.mark.parametrize(
    "language", [pytest.param("JavaScript", marks=needs_node), pytest.param("Go", marks=needs_go), "Python"]
)
def test_a_change_without_source_is_checked(project, language):
    project.write_all(SOURCES[language])
    project.commit_all()
    project.write("ci.yml", "on: push\n")
    assert project.caveman("check").code == 0
