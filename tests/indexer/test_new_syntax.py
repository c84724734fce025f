"""Syntax that is newer than our parsers is kept byte for byte, or refused by name."""

import shutil

import pytest

from tests.endpoint import block, replacing
from tests.tools import NODE_MODULES, needs_node

FEE = "export function fee(weight: number): number {\n  return weight * 2;\n}\n"
MASKED = [
    'export const real = () => load<typeof import("./x")>();\n',
    'export let sizes: import("./x").Size[] = [];\n',
    "export const rows = sql<{ id: Array<Id> }>`select id & 1`;\n",
]
UNKNOWN = "export interface Shape {\n  <A>(a: A): Id\n  <B>(b: B): void\n}\n"


def python(version):
    return shutil.which(f"python{version}") or pytest.skip(f"python{version} is not on PATH")


@pytest.fixture
def typescript(project):
    (project.root / "node_modules").symlink_to(NODE_MODULES)
    return project


@pytest.mark.parametrize("neighbour", MASKED)
def test_typescript_that_has_a_stand_in_needs_no_compiler(project, model, neighbour):
    project.write("m.ts", f"{neighbour}\n{FEE}")
    model.will(replacing("* 2", "* 3"))
    project.quick_fix("m.ts::fee")
    assert project.read("m.ts") == f"{neighbour}\n{FEE.replace('* 2', '* 3')}"


@needs_node
def test_what_only_tsc_can_read_stays_through_an_edit_and_its_undo(typescript, model):
    typescript.write("m.ts", f"{UNKNOWN}\n{FEE}")
    model.will(replacing("* 2", "* 3"))
    typescript.quick_fix("m.ts::fee")
    assert typescript.read("m.ts") == f"{UNKNOWN}\n{FEE.replace('* 2', '* 3')}"
    typescript.caveman("undo")
    assert typescript.read("m.ts") == f"{UNKNOWN}\n{FEE}"


@needs_node
@pytest.mark.parametrize("neighbour", [MASKED[2], UNKNOWN])
def test_an_import_stays_if_only_unread_code_uses_it(typescript, model, neighbour):
    typescript.write("m.ts", f'import type {{ Id }} from "./x";\n\n{neighbour}\n{FEE.replace(": number)", ": Id)")}')
    model.will(block(FEE))
    assert typescript.quick_fix("m.ts::fee", lint_command="true").status == "applied"
    assert typescript.read("m.ts").startswith("import type { Id }")


@needs_node
def test_a_target_with_unknown_syntax_is_refused_before_any_request(typescript, model):
    typescript.write("m.ts", UNKNOWN)
    assert "has syntax that our parser does not know" in typescript.quick_fix("m.ts::Shape").message
    assert not model.received


@needs_node
@pytest.mark.parametrize(("added", "code"), [(UNKNOWN, 0), ("let = = ;\n", 1)])
def test_check_lets_tsc_tell_new_syntax_from_an_error(typescript, added, code):
    typescript.write_all({"m.ts": FEE, ".gitignore": "node_modules\n"})
    typescript.commit_all()
    typescript.write("m.ts", f"{FEE}\n{added}")
    assert typescript.caveman("check", "--verify", "syntax").code == code


GREET = 'def greet(name):\n    text = t"Hello {name!r:>{WIDTH}}"\n    return text\n'


@pytest.mark.parametrize(
    "reply",
    [
        GREET.replace("Hello", "Hi"),
        'import os\n\ndef greet(name):\n    text = t"Hi {os.sep}"\n    return text\n',
        f"Here it is.\n{GREET.replace('Hello', 'Hi')}That is all, isn't it?\n",
        GREET.replace("Hello", "Hi").replace("    ", "  ").replace("return text", "return text, ..., 2j"),
        GREET.replace("Hello", "Hi").replace("return text", "return f\"{'\\n'.join(text.strings)}\""),
    ],
)
def test_a_t_string_may_be_edited(project, model, monkeypatch, reply):
    before = f'WIDTH = 3\nTITLE = t"{{WIDTH}}"\nLINES = f"{{\'\\n\'.join("ab")}}"\n\n\n{GREET}'
    project.write("m.py", before)
    model.will(block(reply))
    result = project.quick_fix("m.py::greet", python=python("3.14"), rounds=1, lint_command="true")
    assert (result.status, result.errors) == ("applied", ())
    assert ("import os" in project.read("m.py")) == ("import os" in reply)
    monkeypatch.setenv("CAVEMAN_PYTHON", python("3.14"))
    project.caveman("undo")
    assert project.read("m.py") == before


def test_an_import_stays_if_only_a_t_string_uses_it(project, model):
    project.write("m.py", 'import os\n\nSEP = t"{os.sep}"\n\n\ndef f():\n    return os.sep\n')
    model.will(replacing("os.sep", "1"))
    assert project.quick_fix("m.py::f", python=python("3.14"), lint_command="true").status == "applied"
    assert project.read("m.py").startswith("import os\n")


def test_a_syntax_error_is_not_blamed_on_a_t_string(project, model):
    project.write("m.py", f"{GREET}x = = 1\n")
    assert "m.py:4 has a syntax error" in project.quick_fix("m.py::greet", python=python("3.14")).message


@pytest.mark.parametrize(
    ("imported", "value", "imports"),
    [
        ("lazy import csv", "csv, dumps, loads", "lazy import csv\nlazy from json import dumps, loads\n"),
        ("lazy from json import load", "load, dumps, loads", "lazy from json import dumps, load, loads\n"),
        ("from json import load", "load, dumps, loads", "lazy from json import dumps, loads\nfrom json import load\n"),
        ("", "dumps", "lazy from json import dumps\n"),
    ],
)
def test_a_lazy_import_stays_lazy(project, model, imported, value, imports):
    project.write("m.py", "lazy from json import dumps, loads\n\n\ndef f():\n    return dumps, loads\n")
    model.will(block(f"{imported}\n\ndef f():\n    return {value}\n"))
    project.quick_fix("m.py::f", python=python("3.15"), lint_command="true")
    assert project.read("m.py") == f"{imports}\n\ndef f():\n    return {value}\n"
