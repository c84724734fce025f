"""What a request holds, and the index behind it."""

import os
import sqlite3
import time
from contextlib import closing
from textwrap import dedent

import pytest

from tests.endpoint import block, replacing
from tests.project import wait_until

pytestmark = pytest.mark.without("sandbox")


LIBRARY = {
    "app/__init__.py": "from app.tools import sharpen as exported\n",
    "app/tools.py": f"""
        LIMIT = 7
        API_TOKEN = "hunter2hunter2"
        SERVER = "https://user:hunter2@db.invalid/x"
        TABLE = {[*range(500)]}

        def sharpen(blade: int, angle: float = 20.0) -> int:
            return blade + 12345

        class Base:
            def __init__(self, size: int) -> None:
                self.size = size
            def polish(self, times: int) -> "Base":
                return self
            @property
            def shine(self) -> float:
                return 1.0
            def never_used(self) -> None: ...
    """,
    "app/twin.py": "def sharpen(wrong_twin): ...\n",
}


@pytest.fixture
def prompt(project, model):
    def prompt(code, target="f", instruction="change it", **options):
        project.write_all(LIBRARY | {"app/m.py": dedent(code)})
        model.will(replacing("", ""))
        project.quick_fix(f"app/m.py::{target}", instruction, **options)
        return model.received[0].prompt

    return prompt


@pytest.mark.parametrize(
    "code",
    [
        "from app.tools import sharpen\ndef f(): sharpen(1)",
        "from .tools import sharpen as hone\ndef f(): hone(1)",
        "from .tools import *\ndef f(): sharpen(1)",
        "from . import tools\ndef f(): tools.sharpen(1)",
        "import app.tools\ndef f(): app.tools.sharpen(1)",
        "from app import exported\ndef f(): exported(1)",
        "def f():\n    from app.tools import sharpen\n    sharpen(1)",
    ],
)
def test_a_callee_comes_as_its_signature_however_it_is_imported(prompt, code):
    text = prompt(code)
    assert "def sharpen(blade: int, angle: float=20.0) -> int: ..." in text
    assert "12345" not in text
    assert "wrong_twin" not in text


@pytest.mark.parametrize(
    "code",
    [
        "def f(tool: Base): tool.polish(1)",
        "def f(tool: 'Base | None'): tool.polish(1)",
        "def f(): Base(1).polish(1)",
        "def f(tools: dict[str, list[Base]]):\n    for tool in tools['a']:\n        tool.polish(1)",
        "class Knife(Base):\n    def f(self): self.polish(1)",
        "class Knife(Base):\n    def polish(self): ...\n    def f(self): super().polish(1)",
        "class Kit:\n    def __init__(self): self.tool = Base(1)\n    def f(self): self.tool.polish(1)",
    ],
)
def test_only_the_methods_in_use_are_shown(prompt, code):
    text = prompt(f"from app.tools import Base\n{code}")
    assert "def polish(self, times: int)" in text
    assert "never_used" not in text


@pytest.mark.parametrize(
    "code",
    [
        "from app.tools import sharpen\ndef f(sharpen): sharpen(1)",
        "from app.tools import sharpen\ndef f(xs): [sharpen(1) for sharpen in xs]",
        "from elsewhere import sharpen\ndef f(): sharpen(1)",
        "def f(unknown): unknown.sharpen(1)",
    ],
)
def test_a_shadowed_or_unresolved_name_is_left_out(prompt, code):
    assert "def sharpen" not in prompt(code)


def test_constants_are_cut_and_secrets_withheld(prompt):
    text = prompt("from app.tools import *\ndef f(): return LIMIT, API_TOKEN, SERVER, TABLE")
    assert "LIMIT = 7" in text
    assert "TABLE = [0, 1, 2" in text
    assert "hunter2" not in text
    assert "499" not in text


def test_a_short_budget_keeps_callees_before_constants(prompt):
    text = prompt("from app.tools import *\ndef f(): return TABLE, sharpen(1)", context_budget=30)
    assert "def sharpen" in text
    assert "TABLE =" not in text


def test_more_context_by_hand(prompt):
    text = prompt("def f(): pass", include=["app/tools.py::sharpen"], conventions="No lambdas.")
    assert "blade + 12345" in text
    assert "No lambdas." in text


def test_a_helper_that_the_instruction_names_comes_with_its_import(shop):
    text = shop.caveman("context", "shop/orders.py::summary", "add the total, with format_cents").out
    assert "from shop.money import format_cents" in text
    assert "def format_cents(cents: int) -> str" in text


def test_a_failure_brings_the_symbol_that_it_names_and_the_callee_that_raised(shop, model):
    unknown = replacing(
        "    return Receipt(customer.email, -", "    clamp(1, 2, 3)\n    return Receipt(customer.email, -"
    )
    raising = "from shop.money import average\n"
    model.will(unknown, lambda r: block(raising + r.function.replace("+= amount", "+= average([])")), "No.")
    shop.fix("shop/billing.py::refund", rounds=3)
    first, second, third = (request.prompt for request in model.received)
    assert "def clamp" not in first
    assert "def clamp(value: int, low: int, high: int)" in second
    assert "total = sum(amounts)" not in second
    assert "total = sum(amounts)" in third


def names(project):
    return {symbol["name"] for symbol in project.caveman("index", "--json").json["symbols"]}


def test_the_index_leaves_out_what_is_ignored_or_installed(project):
    project.write_all(
        {
            ".gitignore": "build/\n*_pb2.py\n!keep_pb2.py\n",
            "env/pyvenv.cfg": "",
            **{
                f"{p}.py": f"def {p.replace('/', '_')}(): ...\n" for p in ("a", "build/b", "env/c", "d_pb2", "keep_pb2")
            },
            "broken.py": "def (",
        }
    )
    assert names(project) == {"a", "keep_pb2"}


def test_the_index_sees_an_edit_of_the_same_size_and_time(project):
    file = project.write("m.py", "def aaa(): ...\n")
    was = file.stat()
    # A file that was saved a moment ago is read again in any case. The cache is reached only once it has settled.
    wait_until(lambda: time.time() > was.st_ctime + 2.1)
    assert names(project) == {"aaa"}
    with closing(sqlite3.connect(project.root / ".caveman/index.sqlite")) as index, index:
        index.execute("UPDATE symbols SET name = 'cached'")
    assert names(project) == {"cached"}
    project.write("m.py", "def bbb(): ...\n")
    os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert names(project) == {"bbb"}


def test_a_large_index_builds_and_a_damaged_one_builds_again(project):
    project.write_all({f"m{n}.py": f"def f{n}(): ...\n" for n in range(400)})
    assert len(names(project)) == 400
    project.write(".caveman/index.sqlite", b"not a database" * 100)
    assert len(names(project)) == 400


def test_one_edit_does_not_wait_for_the_index(shop):
    assert "def charge" in shop.caveman("context", "shop/orders.py::pay").out
    assert not (shop.root / ".caveman/index.sqlite").exists()


def test_who_calls_this(shop):
    found = shop.caveman("index", "--callers", "shop/inventory.py::Inventory.release", "--json").json["callers"]
    assert [(use["path"], use["function"]) for use in found] == [("shop/orders.py", "cancel")]


def test_a_hash_in_a_default_is_no_comment(project):
    project.write("m.py", 'def head(\n    prefix="# ",  # why\n    level=1,\n): ...\n')
    assert project.caveman("index").out == 'm.py::head  def head(prefix="# ", level=1)\n'


def test_a_later_star_import_wins(project):
    project.write_all({"old.py": "def go(wrong): ...\n", "new.py": "def go(right): ...\n"})
    project.write("m.py", "from old import go\nfrom new import *\n\ndef f():\n    go(1)\n")
    shown = project.caveman("context", "m.py::f").out
    assert "right" in shown
    assert "old" not in shown
    assert "wrong" not in shown


def test_a_field_that_the_instruction_names_is_sent_but_no_far_namesake_of_a_plain_word(project):
    project.write("far.py", "def star(far): ...\n\ndef item(far): ...\n\ndef pad(near): ...\n")
    project.write("m.py", "class Check:\n    paused: bool\n    other: int\n\n    def label(self):\n        return ''\n")
    shown = project.caveman("context", "m.py::Check.label", "if paused, add a `star` to the item(s), and pad() it").out
    assert "paused: bool" in shown
    assert "pad(near)" in shown
    assert "(far)" not in shown
    assert "other: int" not in shown


def test_only_an_edit_loads_libcst(shop, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    for command in (["index"], ["context", "shop/orders.py::pay"]):
        imported = shop.run("caveman", *command).err
        assert "indexer.languages.python" in imported
        assert "libcst" not in imported


CART = """
    def rate(): return 12345

    class Cart:
        def __init__(self):
            self.items = []
            self.owner = "nobody"

        def add(self, item):
            item = str(item)
            self.items.append(item)

        def describe(self):
            return self.owner
"""


def test_a_method_comes_with_its_siblings_names_and_their_writes_to_its_fields(project, model):
    project.write("cart.py", CART)
    model.will(replacing("str(", "repr("))
    project.quick_fix("cart.py::Cart.add")
    sent = model.received[0].prompt
    assert "Cart also has: __init__ describe" in sent
    assert "__init__ writes: self.items = []" in sent
    assert "nobody" not in sent


@pytest.mark.parametrize(
    "asking", ["NEED: rate, Cart.describe, nothing", "```\nNEED: `rate()`, self.describe and nothing\n```"]
)
def test_a_model_may_ask_for_source_but_not_twice_for_the_same(project, model, asking):
    project.write("cart.py", CART)
    model.will(asking, replacing("str(", "repr("))
    assert project.quick_fix("cart.py::Cart.add", rounds=1).status == "applied"
    first, second = (request.prompt for request in model.received)
    assert "12345" not in first
    assert "12345" in second
    assert "return self.owner" in second
    assert "Cannot be shown: nothing." in second
    model.will(asking)
    assert project.quick_fix("cart.py::Cart.add", rounds=1).status == "rejected"
    assert len(model.received) == 2
