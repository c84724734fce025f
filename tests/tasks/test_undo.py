"""Undo keeps what has come to depend on an edit, and knows an edit that has been formatted since."""

import re
import sys

import pytest

from caveman_refactor.store.writer import Writer
from tests.endpoint import block, replacing

pytestmark = pytest.mark.without("sandbox")


PRICE = "import os\n\n\ndef price(n: int) -> int:\n    return n * len(os.sep)\n"
CHECKED = "import math\n\ndef check(n: int) -> None:\n    assert math.isfinite(n), 'no'\n\n" + PRICE.replace(
    "    return n * len(os.sep)", "    check(n)\n    return n*max(len(os.sep),len('/'))"
)


@pytest.fixture(autouse=True)
def files(project):
    project.write("m.py", PRICE)


def test_a_helper_that_another_file_has_come_to_use_stays_and_is_named(project, model):
    model.will(block(CHECKED))
    project.quick_fix("m.py::price")
    project.write("user.py", "from m import check\n")
    ran = project.caveman("undo")
    assert ran.code == 0
    assert "check stays in m.py" in ran.out
    assert "import math" in project.read("m.py")
    assert "def check" in project.read("m.py")
    assert project.read("m.py").endswith(PRICE.removeprefix("import os\n"))


def test_a_namesake_elsewhere_holds_nothing_back(project, model):
    model.will(block(CHECKED))
    project.quick_fix("m.py::price")
    project.write_all({"user.py": "import math, m\n\ndef check():\n    return math.e\n", "far.py": "check = print\n"})
    assert project.caveman("undo").code == 0
    assert project.read("m.py") == PRICE


def test_a_parameter_that_later_code_passes_stops_the_undo_unless_forced(project, model):
    model.will(replacing("n: int", "n: int, tax: int = 0"))
    project.quick_fix("m.py::price")
    project.write("user.py", "from m import price\n\nprice(1, tax=2)\n")
    ran = project.caveman("undo")
    assert ran.code == 3
    assert "user.py:3" in ran.err
    assert "tax" in project.read("m.py")
    assert project.caveman("undo", "--force").code == 0
    assert project.read("m.py") == PRICE


PRICE_TEST = "from m import price\n\n\ndef test_price():\n    assert price(1) == 2\n"


def test_a_later_test_of_the_new_behaviour_stops_the_undo(project, model):
    model.will(replacing("n *", "n +"))
    project.quick_fix("m.py::price")
    project.write("test_m.py", PRICE_TEST)
    ran = project.caveman("undo")
    assert ran.code == 3
    assert "test_m.py::test_price failed" in ran.err
    assert "--force" in ran.err


@pytest.mark.parametrize("is_named", [False, True])
def test_the_test_that_an_edit_made_pass_does_not_stop_its_undo(project, model, is_named):
    project.write("test_m.py", PRICE_TEST)
    model.will(replacing("n *", "n +"))
    project.fix("m.py::price", tests=["test_m.py::test_price"] if is_named else [])
    project.write("user.py", "from m import price\n\nONE = price(1)\n")
    if is_named:
        project.write("test_m.py", PRICE_TEST)
    assert project.caveman("undo").code == 0
    assert project.read("m.py") == PRICE


def test_a_later_call_that_no_type_checker_can_judge_stops_the_undo(project, model):
    project.write("m.js", "export function size(a) {\n  return a;\n}\n")
    model.will(replacing("size(a)", "size(a, b)"))
    project.quick_fix("m.js::size")
    project.write("user.js", 'import { size } from "./m.js";\n\nsize(1, 2);\n')
    ran = project.caveman("undo")
    assert ran.code == 3
    assert "user.js:1 may need the new signature" in ran.err


def test_a_later_call_that_fits_the_old_signature_stops_nothing(project, model):
    model.will(replacing("n: int", "n: int, tax: int = 0"))
    project.quick_fix("m.py::price")
    project.write("user.py", "from m import price\n\nprice(1)\n")
    assert project.caveman("undo").code == 0
    assert project.read("m.py") == PRICE


@pytest.mark.parametrize("user", ["user.py", "m.py"])
def test_a_new_name_that_later_code_uses_stops_the_undo(project, user):
    project.quick_fix("m.py::price", "rename to cost")
    start = project.read("m.py") if user == "m.py" else "from m import cost\n"
    project.write(user, f"{start}\n\nONE = cost(1)\n")
    before = project.sources()
    ran = project.caveman("undo")
    assert ran.code == 3
    assert f"{user}" in ran.err
    assert project.sources() == before


def test_after_a_formatter_and_an_import_sorter(project, model):
    project.write("m.py", PRICE.replace("import os", "from os import getcwd\nimport os"))
    model.will(block("from os import sep\n" + CHECKED.replace("len('/')", "len(sep)")))
    project.quick_fix("m.py::price")
    for command in (["check", "--select", "I", "--fix"], ["format", "--line-length", "30"]):
        assert project.run("ruff", *command, "--no-cache", "m.py").code == 0
    assert "n * max(\n" in project.read("m.py")
    assert project.caveman("undo").code == 0
    assert project.read("m.py") == PRICE.replace("import os", "import os\nfrom os import getcwd")


def test_a_rename_after_a_formatter(project):
    project.write("user.py", "from m import price\nTWO = price( 1 )+price(1)\n")
    project.quick_fix("m.py::price", "rename to cost", callers=True)
    project.run("ruff", "format", "--no-cache", "--line-length", "20", "user.py")
    formatted = project.read("user.py")
    assert project.caveman("undo").code == 0
    assert project.read("user.py") == formatted.replace("cost", "price")


def test_javascript_after_a_formatter_but_not_after_a_change(project, model):
    project.write("a.js", "class A {\n    f(a) {\n        return a\n    }\n}\n")
    model.will(block("f(a) {\n    return [a].map(x => (x + 'b') * 2)\n}"))
    project.quick_fix("a.js::f")
    formatted = 'class A {\n  f(a) {\n    return [a].map(\n      (x) => (x + "b") * 2,\n    );\n  }\n}\n'
    project.write("a.js", formatted.replace('(x + "b") * 2', 'x + "b" * 2'))
    assert project.caveman("undo").code == 3
    project.write("a.js", formatted)
    assert project.caveman("undo").code == 0
    assert project.read("a.js") == "class A {\n  f(a) {\n    return a\n  }\n}\n"


@pytest.mark.parametrize("head", ["@staticmethod\n", "# Mine.\n"])
def test_a_helper_that_has_gained_a_decorator_or_a_comment_keeps_it(project, model, head):
    model.will(block(CHECKED))
    project.quick_fix("m.py::price")
    project.change("m.py", "def check", f"{head}def check")
    assert project.caveman("undo").code == 0
    assert f"{head}def check" in project.read("m.py")


def test_an_import_stays_for_code_that_has_dropped_its_own(project, model):
    project.write("m.py", PRICE + "\n\ndef other():\n    import math\n    return math.e\n")
    model.will(block(CHECKED))
    project.quick_fix("m.py::price")
    project.change("m.py", "    import math\n", "")
    assert project.caveman("undo").code == 0
    assert project.read("m.py").startswith("import math\n")


def test_an_import_that_was_tidied_away_comes_back_with_the_old_code(project, model):
    model.will(replacing("len(os.sep)", "1"))
    project.quick_fix("m.py::price")
    project.change("m.py", "import os\n\n\n", "")
    assert project.caveman("undo").code == 0
    assert project.read("m.py") == PRICE


def test_old_code_does_not_come_back_without_its_callee(project, model):
    project.write("m.py", "def one():\n    return 1\n\n\ndef price():\n    return one()\n")
    model.will(replacing("one()", "1"))
    project.quick_fix("m.py::price")
    project.change("m.py", "def one():\n    return 1\n\n\n", "")
    ran = project.caveman("undo")
    assert ran.code == 3
    assert "uses one, which has been removed" in ran.err


USER = "# cost the basket\nfrom m import price\n\n\ndef report(n):\n    'What cost is.'\n    return price(n)\n"


@pytest.mark.parametrize(
    ("path", "later"),
    [("user.py", "def other(n):\n    price = 2\n    return price\n"), ("m.py", "def price(order): ...\n")],
)
def test_a_rename_stays_once_the_old_name_has_a_new_use(project, path, later):
    project.write("user.py", USER)
    project.quick_fix("m.py::price", "rename to cost", callers=True)
    project.write(path, project.read(path) + later)
    ran = project.caveman("undo")
    assert ran.code == 3
    assert f"{path} has a new use for the name price" in ran.err


def test_words_that_were_there_before_a_rename_do_not_stop_its_undo(project):
    project.write("user.py", USER)
    project.quick_fix("m.py::price", "rename to cost", callers=True)
    assert project.caveman("undo").code == 0
    assert project.read("user.py") == USER


def test_a_rename_stays_while_its_file_cannot_be_read_for_later_uses(project):
    project.quick_fix("m.py::price", "rename to cost")
    project.write("m.py", project.read("m.py") + "def half(:\n")
    ran = project.caveman("undo")
    assert ran.code == 3
    assert "cannot be told" in ran.err
    assert "def cost" in project.read("m.py")
    assert project.caveman("undo", "--force").code == 0
    assert "def price" in project.read("m.py")


def test_a_javascript_import_that_was_tidied_away_comes_back(project, model):
    old = 'import { sep } from "node:path";\n\nexport function size(a) {\n  return a + sep.length;\n}\n'
    project.write("m.js", old)
    model.will(replacing("sep.length", "1"))
    project.quick_fix("m.js::size")
    project.change("m.js", 'import { sep } from "node:path";\n\n', "")
    assert project.caveman("undo").code == 0
    assert project.read("m.js") == old


def test_a_file_that_a_batch_has_changed_and_changed_back_holds_no_other_back(project, model):
    project.write("n.py", PRICE)
    before = project.sources()
    model.will(lambda sent: replacing(*(("n +", "n *") if "n +" in sent.function else ("n *", "n +")))(sent))
    listed = "m.py::price add\nm.py::price multiply\nn.py::price add\n"
    assert project.caveman("batch", "--verify", "syntax", "--yes", stdin=listed).code == 0
    assert project.read("m.py") == PRICE
    assert "n +" in project.read("n.py")
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_an_old_buffer_that_is_saved_over_a_write_is_not_taken_for_the_edit(project, model, monkeypatch):
    put = Writer._put

    def put_and_lose(writer, path, is_deleted):
        put(writer, path, is_deleted)
        project.write("m.py", PRICE)

    monkeypatch.setattr(Writer, "_put", put_and_lose)
    model.will(replacing("n *", "n +"))
    assert project.quick_fix("m.py::price").status == "conflict"
    assert project.read("m.py") == PRICE


@pytest.mark.parametrize(
    "imports",
    [
        '"""\nPrices.\n"""\nimport os\nimport sys\n',
        "import sys\nimport os\nimport posix\n",
        "import sys\nimport os\nfrom os import name\n",
        "from sys import (\n    argv,\n)\nfrom math import (\n    e,\n)\nimport os\n",
        "from shutil import (which,\n                    os)\n",
    ],
)
def test_an_import_that_the_edit_left_unused_comes_back_in_its_place(project, model, imports):
    project.write_all({"m.py": PRICE.replace("import os\n", imports).encode(), "ruff.toml": "lint.select = ['F']"})
    before = project.sources()
    model.will(replacing("len(os.sep)", "1"))
    assert project.quick_fix("m.py::price").status == "applied"
    assert not re.search(r"os[\n)]", project.read("m.py"))
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_a_helper_whose_brackets_have_been_put_right_stays(project, model):
    model.will(block("def g(n):\n    return n + 1 * 2\n\ndef price(n: int) -> int:\n    return g(n) * len(os.sep)"))
    project.quick_fix("m.py::price")
    project.change("m.py", "n + 1 * 2", "(n + 1) * 2")
    assert "g stays" in project.caveman("undo").out
    assert "(n + 1) * 2" in project.read("m.py")


def test_a_field_that_has_been_changed_is_not_taken_from_another_class(project, model):
    other = "class A:\n    tries = 3\n\n\n"
    project.write("m.py", f"{other}class B:\n    n = 1\n\n    def run(self):\n        return 3\n")
    model.will(block("    tries = 3\n\n    def run(self):\n        return self.tries"))
    project.quick_fix("m.py::B.run")
    project.change("m.py", "n = 1\n    tries = 3", "n = 1\n    tries = 5")
    assert "tries stays" in project.caveman("undo").out
    assert project.read("m.py").startswith(other)


def test_what_fills_a_new_table_may_be_formatted(project, model):
    project.write("ruff.toml", "[format]\n")
    before = project.sources()
    model.will(block("T = {}\nT['a']=1\n\ndef price(n: int) -> int:\n    return n * len(os.sep) * T['a']"))
    assert project.quick_fix("m.py::price").status == "applied"
    assert 'T["a"] = 1' in project.read("m.py")
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_an_import_that_has_been_written_again_with_another_is_not_doubled(project, model):
    project.write_all({"m.py": PRICE.replace("import os", "from os import sep").replace("os.", ""), "ruff.toml": ""})
    model.will(replacing("len(sep)", "1"))
    project.quick_fix("m.py::price")
    project.write("m.py", f"from os import name, sep\n\nX = name, sep\n\n\n{project.read('m.py')}")
    assert project.caveman("undo").code == 0
    assert project.read("m.py").count("import") == 1


def test_a_batch_that_nobody_has_touched_goes_back_without_being_parsed(project, model):
    before = "".join(f"def f{n}():\n    x = 0\n    return x\n\n\n" for n in range(8))
    project.write("m.py", before)
    model.will(replacing("    x = 0\n", "    x = 0\n    x += 1\n"))
    project.caveman("batch", "m.py::*", "-m", "go", "--verify", "syntax")
    counting = "from caveman_refactor.cli import caveman; from indexer.languages.python.syntax import parse\n"
    counting += "try:\n    caveman()\nfinally:\n    print(parse.cache_info().misses)"
    ran = project.run(sys.executable, "-c", counting, "undo")
    assert project.read("m.py") == before
    assert ran.out.split()[-1] == "0"


@pytest.mark.parametrize(("path", "use"), [("user.py", "from m import half\n"), ("m.py", "\n\nHALF = half(2)\n")])
def test_a_new_definition_in_use_goes_only_by_force(project, model, path, use):
    model.will(block("def half(n: int) -> int:\n    return n // 2"))
    project.quick_fix("m.py::half", new=True)
    project.write(path, ((project.read(path) if path == "m.py" else "") + use).encode())
    refused = project.caveman("undo")
    assert refused.code == 3
    assert re.search(rf"{path}:\d+ has come to use half", refused.err)
    assert project.caveman("undo", "--force").code == 0
    assert "def half" not in project.read("m.py")


def test_an_edit_that_the_user_has_reverted_counts_as_undone(project, model):
    model.will(block(CHECKED))
    project.quick_fix("m.py::price")
    project.write("m.py", PRICE)
    assert project.caveman("undo").code == 0
    assert project.read("m.py") == PRICE
    assert "no edit to undo" in project.caveman("undo").err
