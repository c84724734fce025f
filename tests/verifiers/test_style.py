"""What is written passes the project's own formatters and linters, which are the real ones here."""

import sqlite3
import sys
from contextlib import closing

import pytest

from tests.endpoint import block, replacing
from tests.project import Project
from tests.tools import NODE_MODULES, bare_environment, needs_node
from verifiers.lint.hooks import hooks_for

pytestmark = pytest.mark.without("types")


SOURCE = """import os
import sys

from shop import rates


def price(amount):
    total = amount * 2
    total += len(os.sep)
    total += rates.TAX
    return total


def name():
    return sys.argv[0]
"""
UGLY = "from shop import base\nimport json\n\ndef price(amount):\n    total = amount*2\n    total += len(json.dumps( 'x' ))+base.FEE\n    total += rates.TAX\n    return total"
RUFF = '[tool.ruff.format]\n[tool.ruff.lint]\nselect = ["F", "I", "T20"]\n'
HOOKS = """
repos:
- {repo: https://example.invalid/black, rev: 24.10, hooks: [{id: black, args: [--line-length, "30"]}]}
- {repo: https://example.invalid/flake8, rev: v1, hooks: [{id: flake8, args: [--select=F]}]}
"""
TOOLS = {
    "ruff": ({"pyproject.toml": RUFF}, [["ruff", "format", "--check"], ["ruff", "check"]]),
    "black, isort and flake8": (
        {"pyproject.toml": '[tool.black]\n[tool.isort]\nprofile = "black"\n', ".flake8": "[flake8]\n"},
        [["black", "--check"], ["isort", "--check"], ["flake8"]],
    ),
}


@pytest.fixture
def shop(project):
    project.write_all(
        {"m.py": SOURCE, "shop/__init__.py": "", "shop/rates.py": "TAX = 1\n", "shop/base.py": "FEE = 1\n"}
    )
    return project


def check(result, name):
    return next((row for row in result.checks if row.name == name), None)


@pytest.mark.parametrize("tools", TOOLS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_is_ready_to_commit_and_undo_takes_all_of_it_back(shop, model, tools, newline):
    settings, commands = TOOLS[tools]
    shop.write_all({**settings, "m.py": SOURCE.replace("\n", newline).encode()})
    before = shop.read("m.py")
    model.will(block(UGLY))
    result = shop.fix("m.py::price", verify="types", yes=True, rounds=1)
    assert result.status == "applied", result
    assert check(result, "lint").outcome == "passed"
    assert [shop.run(*command, "m.py").code for command in commands] == [0] * len(commands)
    assert "import os" not in shop.read("m.py")
    assert shop.read("m.py").count("\n") == shop.read("m.py").count(newline)
    assert shop.caveman("undo").code == 0
    assert shop.read("m.py") == before


def test_in_an_untidy_file_nothing_else_moves_and_old_findings_do_not_count(shop, model):
    shop.write("pyproject.toml", RUFF)
    shop.change("m.py", "return sys.argv[0]", "print( sys.argv )")
    model.will(replacing("    return", "    print( total )\n    return"), replacing("amount * 2", "2.*amount"))
    result = shop.fix("m.py::price", verify="types")
    assert result.rounds == 2
    assert [row.name for row in result.checks] == ["syntax", "types", "tests", "lint"]
    assert result.errors[0].splitlines() == ["m.py:11: T201 `print` found", "    print(total)"]
    assert shop.read("m.py") == SOURCE.replace("return sys.argv[0]", "print( sys.argv )").replace(
        "amount * 2", "2.0 * amount"
    )


@pytest.mark.parametrize(("spacing", "written"), [(" ", "2 * amount"), ("  ", "2*amount")])
def test_with_only_ruffs_linter_chosen_a_file_is_formatted_only_if_it_was_before(shop, model, spacing, written):
    shop.write("ruff.toml", 'lint.select = ["F"]')
    shop.change("m.py", "return sys", f"return{spacing}sys")
    model.will(replacing("amount * 2", "2*amount"))
    shop.quick_fix("m.py::price")
    assert written in shop.read("m.py")


@pytest.mark.parametrize(
    ("here", "elsewhere", "stays"),
    [
        ("", "import m as mod\nmod.os.getcwd()", True),
        ("", "from m import (\n    os,\n)", True),
        ('__all__ = ["os"]', "", True),
        ('x: "os.PathLike"', "", True),
        ('x = dict(os="os")  # the os', "import m, os", False),
    ],
)
def test_an_import_goes_only_if_nothing_needs_it(shop, model, here, elsewhere, stays):
    shop.write_all({"pyproject.toml": RUFF, "m.py": f"{SOURCE}\n\n{here}\n", "user.py": elsewhere})
    model.will(replacing("len(os.sep)", "1"))
    assert shop.quick_fix("m.py::price").status == "applied"
    assert ("import os" in shop.read("m.py")) == stays


@pytest.mark.parametrize("code", ["{ ...React }", "{ React }", "<div />", "[] as React[]"])
def test_an_import_of_javascript_stays_however_it_is_used(project, model, code):
    project.write("m.tsx", 'import React from "react";\n\nexport function f() {\n  return React.x;\n}\n')
    model.will(replacing("React.x", code))
    assert project.quick_fix("m.tsx::f", lint_command="true").status == "applied"
    assert "import React" in project.read("m.tsx")


def local_hooks(*entries):
    hooks = ", ".join(f"{{id: h, entry: '{entry}', types: [python]}}" for entry in entries)
    return {".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{hooks}]}}]"}


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        (local_hooks("uv run flake8 --extend-ignore F841 shop"), "applied"),
        (local_hooks("ruff check --select I --fix", "ruff check --select F"), "rejected"),
        ({".flake8": "[flake8]\nexclude = .git,\n  ./shop/\n"}, "applied"),
        ({".flake8": "[flake8]\nexclude = other\n"}, "rejected"),
    ],
)
def test_the_linter_runs_as_the_project_runs_it(shop, model, settings, status):
    shop.write_all({**settings, "shop/m.py": SOURCE})
    model.will(replacing("    return", "    unused = 1\n    return"))
    assert shop.fix("shop/m.py::price", verify="types", rounds=1).status == status


@needs_node
@pytest.mark.parametrize(
    ("script", "written"),
    [("prettier --check --no-semi --tab-width 4 .", "    const total = a + 7\n"), ("prettier -w '**/*.md'", "a+7;")],
)
def test_prettier_runs_as_a_script_runs_it(project, model, script, written):
    project.write_all({"package.json": f'{{"scripts": {{"tidy": "{script}"}}}}', "m.js": SCRIPT})
    (project.root / "node_modules").symlink_to(NODE_MODULES)
    model.will(replacing("a + sep.length", "a+7"))
    project.quick_fix("m.js::size")
    assert written in project.read("m.js")


def test_a_rename_leaves_every_file_formatted(shop, model):
    shop.write("pyproject.toml", f"[tool.ruff]\nline-length = 40\n{RUFF}")
    shop.write("user.py", "from m import name, price\n\ntotal = price(1) + price(2) + name()\n")
    assert shop.quick_fix("m.py::price", "rename to amount_with_tax", callers=True).status == "applied"
    assert shop.run("ruff", "format", "--check", ".").code == shop.run("ruff", "check", ".").code == 0
    assert shop.caveman("undo").code == 0
    assert shop.read("user.py") == "from m import name, price\n\ntotal = price(1) + price(2) + name()\n"


def test_hooks_give_their_arguments_and_their_copies_and_a_missing_tool_is_named(shop, model, tmp_path, monkeypatch):
    shop.write(".pre-commit-config.yaml", HOOKS)
    (clone := tmp_path / "store/clone/py_env-python3/bin").mkdir(parents=True)
    (clone / "black").write_text(f'#!/bin/sh\nexec {sys.executable} -m black "$@"\n')
    (clone / "black").chmod(0o755)
    with closing(sqlite3.connect(tmp_path / "store/db.db")) as db, db:
        db.execute("CREATE TABLE repos (repo, ref, path)")
        db.execute("INSERT INTO repos VALUES ('https://example.invalid/black', '24.10', ?)", [str(clone.parents[1])])
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "store"))
    monkeypatch.setenv("PATH", "/nowhere")
    model.will(replacing("amount * 2", "max(amount * 2, amount)"))
    result = shop.fix("m.py::price", verify="types", yes=True, python=bare_environment(tmp_path / "env"))
    assert "    total = max(\n" in shop.read("m.py")
    assert check(result, "lint").outcome == "skipped"
    assert "flake8, which is not installed; install" in check(result, "lint").detail


def test_a_formatter_that_fails_is_named(shop, model):
    shop.write("ruff.toml", "[format]\nno-such-option = 1\n")
    model.will(replacing("amount * 2", "2 * amount"))
    result = shop.quick_fix("m.py::price")
    assert result.status == "applied"
    assert check(result, "format").outcome == "skipped"
    assert "format skipped" in result.message
    assert "no-such-option" in check(result, "format").detail


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("black -q", "2 * amount"),
        ("black -q -", "2 * amount"),
        ("ruff format --stdin-filename {path}", "2 * amount"),
        ("ruff format --no-cache {path}", "2 * amount"),
        ([], "2*amount"),
    ],
)
def test_format_command_takes_the_place_of_what_is_found(shop, model, command, written):
    shop.write(
        "pyproject.toml", '[tool.black]\nskip-string-normalization = true\n[tool.ruff.format]\nquote-style = "single"'
    )
    model.will(replacing("amount * 2", "2*amount or 'x'"))
    shop.quick_fix("m.py::price", format_command=command)
    assert f"{written} or 'x'" in shop.read("m.py")


@pytest.mark.parametrize(
    ("command", "status"),
    [("flake8 --select=F", "rejected"), ("sh -c '! grep -q unused $0'", "rejected"), ([], "applied")],
)
def test_lint_command_takes_the_place_of_what_is_found(shop, model, command, status):
    shop.write("pyproject.toml", RUFF if not command else "")
    model.will(replacing("    return", "    unused = 1\n    return"))
    assert shop.fix("m.py::price", verify="types", rounds=1, lint_command=command).status == status


def test_a_linter_that_dies_half_way_has_not_passed(shop, model):
    model.will(replacing("    return", "    unused = 1\n    return"))
    result = shop.fix("m.py::price", verify="types", lint_command="sh -c 'echo m.py:1:1: X1 old; kill -9 $$'")
    assert [check.outcome for check in result.checks if check.name == "lint"] == ["skipped"]


@pytest.mark.without()
@pytest.mark.parametrize(
    "settings", [{"pyproject.toml": "[tool.basedpyright]\ntypeCheckingMode = 'basic'"}, {"pyrightconfig.json": "{}"}]
)
def test_pyright_checks_types_where_the_project_chose_it(project, model, settings):
    project.write_all({"m.py": "def one(x: int) -> int:\n    y = x\n    return y\n", **settings})
    model.will(replacing("y = x", "y = str(x)"), replacing("y = x", "y = str(x)\n    y = len(y)"))
    result = project.fix("m.py::one", verify="types", yes=True)
    assert result.rounds == 2
    assert result.checks[1].detail == "basedpyright: no new errors"
    assert result.errors[0].startswith("m.py:3: ")


@pytest.mark.parametrize(
    ("declared", "version"),
    [('[project]\nrequires-python = "<4, >=3.9"', "3.9"), ("", "{}.{}".format(*sys.version_info))],
)
def test_the_model_is_told_the_oldest_python_that_the_code_must_run_on(shop, model, declared, version):
    shop.write("pyproject.toml", declared)
    model.will(replacing("amount * 2", "2 * amount"))
    shop.quick_fix("m.py::price")
    assert f"Python {version}." in model.received[0].prompt


SCRIPT = 'import { sep } from "node:path";\n\nexport function size(a) {\n  const total = a + sep.length;\n  return total;\n}\n'
FOR_JAVASCRIPT = {
    "prettier and eslint": {
        ".prettierrc": "{}",
        "eslint.config.js": 'export default [{ rules: { "no-debugger": "error", "no-unused-vars": "error", "no-magic-numbers": "warn" } }];',
    },
    "biome": {"biome.json": '{"formatter": {"indentStyle": "space"}}'},
    "prettier and oxlint": {".prettierrc": "{}", ".oxlintrc.json": '{"rules": {"no-debugger": "error"}}'},
}


@needs_node
@pytest.mark.parametrize("tools", FOR_JAVASCRIPT)
def test_the_tools_of_javascript(tmp_path, model, tools):
    project = Project(tmp_path / "a package")
    project.write_all({"package.json": '{"type": "module"}', "m.js": SCRIPT, **FOR_JAVASCRIPT[tools]})
    (project.root / "node_modules").symlink_to(NODE_MODULES)
    model.will(replacing("  return", "  debugger\n  return"), replacing("a + sep.length;", "a+7"))
    result = project.fix("m.js::size", verify="types", yes=True)
    assert result.status == "applied", result
    assert result.rounds == 2
    assert check(result, "lint").outcome == "passed"
    assert result.errors[0].startswith("m.js:5: ")
    assert "debugger" in result.errors[0]
    assert project.read("m.js") == "export function size(a) {\n  const total = a + 7;\n  return total;\n}\n"
    assert project.caveman("undo").code == 0
    assert project.read("m.js") == SCRIPT


def test_a_format_command_is_never_given_the_real_file(shop, model):
    shop.write("m.py", SOURCE + "X  =  [1,2]\n")
    before = shop.sources()
    model.will(replacing("amount * 2", "2*amount"))
    result = shop.quick_fix("m.py::price", format_command="ruff format --no-cache {path}", dry_run=True, sandbox="off")
    assert "+    total = 2 * amount" in result.diff
    assert shop.sources() == before


@pytest.mark.parametrize(("excluded", "status"), [("^m", "applied"), ("^other", "rejected")])
def test_a_hooks_exclude_holds_beside_the_tools_settings(shop, model, excluded, status):
    entry = "uv run ruff check --force-exclude --output-format full"
    hooks = f"repos:\n- {{repo: local, hooks: [{{id: lint, entry: {entry}, exclude: {excluded}}}]}}\n"
    shop.write_all({"pyproject.toml": RUFF, ".pre-commit-config.yaml": hooks})
    model.will(replacing("    return", "    print(total)\n    return"))
    assert shop.fix("m.py::price", verify="types", rounds=1).status == status


def test_a_hook_may_take_its_keys_from_an_anchor(shop, model):
    hooks = "repos:\n- {repo: local, hooks: [&a {id: a, entry: flake8, exclude: ^m}, {<<: *a, exclude: ^other}]}\n"
    shop.write_all({"pyproject.toml": "", ".pre-commit-config.yaml": hooks})
    model.will(replacing("    return", "    unused = 1\n    return"))
    assert "F841" in shop.fix("m.py::price", verify="types", rounds=1).errors[0]


@needs_node
@pytest.mark.parametrize(
    "files",
    [
        {"package.json": '{"scripts": {"lint": "prettier -c src"}}'},
        {"package.json": '{"scripts": {"lint": "npx -y prettier@3 --object-wrap collapse -l src"}}'},
        {"package.json": '{"scripts": {"lint": "npm run tidy -- --check", "tidy": "prettier src"}}'},
        {"package.json": "{}", ".biome.json": "{}"},
    ],
)
def test_a_formatter_of_javascript_is_found(project, model, files):
    project.write_all({**files, "src/m.js": SCRIPT})
    (project.root / "node_modules").symlink_to(NODE_MODULES)
    model.will(replacing("a + sep.length", "a+7"))
    project.quick_fix("src/m.js::size")
    assert "a + 7;" in project.read("src/m.js")


@needs_node
def test_biome_is_given_the_options_of_its_script(project, model):
    project.write_all({"package.json": '{"scripts": {"tidy": "biome format --write --semicolons as-needed ."}}'})
    project.write("m.js", SCRIPT)
    (project.root / "node_modules").symlink_to(NODE_MODULES)
    model.will(replacing("a + sep.length", "a+7"))
    project.quick_fix("m.js::size")
    assert "a + 7\n" in project.read("m.js")


def test_the_symbols_in_code_survive_a_biome_that_takes_them_for_its_own(project):
    """The program acts as 2.2.4 does: ASCII without colours, and resets round the code with them."""
    script = """#!/bin/sh\ncase "$*" in *--colors=force*) printf '\\033[0m'; cat; printf '\\033[0m';; *) sed s/✔/v/;; esac\n"""
    project.write("node_modules/.bin/biome", script).chmod(0o755)
    project.write_all({"package.json": "{}", "biome.json": "{}", "m.js": SCRIPT})
    project.commit_all()
    project.write("m.js", f'{SCRIPT}export const mark = "✔";\n')
    assert project.caveman("check", "--verify", "syntax").code == 0


def test_a_formatter_is_not_given_what_may_be_a_folder_to_rewrite(shop, model):
    shop.write_all(local_hooks("isort --some-new-option shop"))
    model.will(replacing("amount * 2", "2 * amount"))
    assert "isort was not run" in check(shop.quick_fix("m.py::price"), "format").detail


@pytest.mark.parametrize(
    ("entry", "name", "arguments"),
    [
        ("uv run --group lint --frozen ruff check --fix", "ruff-check", ("--fix",)),
        ("uvx --from black==24.1 black -l 90", "black", ("-l", "90")),
        (".venv/bin/python -m flake8", "flake8", ()),
        ("uv run --some-option flake8 black", "uv", ("run", "--some-option", "flake8", "black")),
    ],
)
def test_a_local_hook_is_read_through_the_launchers_that_are_known(project, entry, name, arguments):
    project.write_all(local_hooks(entry))
    [hook] = hooks_for(project.root, project.root / "m.py")
    assert (hook.name, hook.arguments) == (name, arguments)


@pytest.mark.parametrize(
    ("files", "names"),
    [('"^m"', ["flake8"]), ('{ glob = "**/*.{py,pyi}" }', ["flake8"]), ('{ glob = ["src/**", "*.md"] }', [])],
)
def test_hooks_are_read_from_prek_toml(project, files, names):
    project.write("prek.toml", f'[[repos]]\nrepo = "x"\nrev = "1"\nhooks = [{{ id = "flake8", files = {files} }}]\n')
    assert [hook.name for hook in hooks_for(project.root, project.root / "m.py")] == names


def test_black_leaves_out_what_it_is_forced_to(shop, model):
    shop.write("pyproject.toml", "[tool.black]\nforce-exclude = '^/m'\n")
    model.will(replacing("amount * 2", "2*amount"))
    shop.quick_fix("m.py::price")
    assert "2*amount" in shop.read("m.py")


def test_flake8_is_not_run_without_the_plugin_that_reads_its_settings(shop, model):
    shop.write("pyproject.toml", "[tool.flake8]\nmax-line-length = 120\n")
    model.will(replacing("amount * 2", "2 * amount"))
    lint = check(shop.fix("m.py::price", verify="types"), "lint")
    assert lint.outcome == "skipped"
    assert "flake8-pyproject" in lint.detail
