import json
import os
from textwrap import dedent

import pytest

from tests.endpoint import block
from tests.project import outcomes

pytestmark = pytest.mark.without("sandbox")


HALVE = "def halve(n):\n    return n // 2\n"
# Importing it would fail: a library is only ever read.
LIBRARY = {
    "webkit/__init__.py": "from webkit.models import *\nraise SystemExit\n",
    "webkit/models.py": """
        from .base import Base

        class Field:
            def attach(self, cls):
                setattr(cls, "get_%s_display" % self.name, None)

        class Model(Base):
            def full_clean(self):
                for name in self.fields:
                    getattr(self, f"clean_{name}")()
                self.after_clean()
    """,
    "webkit/base.py": "class Base:\n    verbs = ['post']\n    def save(self): ...\n",
    "webkit/admin.py": "def link(obj):\n    return hasattr(obj, 'get_absolute_url')\nclass Page:\n    def page_title(self): ...\n",
}


def places(result):
    return [use.split()[0] for use in result.unresolved]


def rename(project, target, name):
    return project.quick_fix(target, f"rename to {name}", callers=True)


def refusal(project, target, name):
    before = project.sources()
    result = rename(project, target, name)
    assert result.status == "error", result
    assert project.sources() == before
    return result.message


def model_with(method):
    return f"import webkit\n\nclass Check(webkit.Model):\n    status = webkit.Field()\n    def {method}(self): pass\n"


@pytest.fixture
def library(project, monkeypatch):
    project.write_all({f"../installed/{path}": text for path, text in LIBRARY.items()})
    monkeypatch.setenv("PYTHONPATH", str(project.root.parent / "installed"), prepend=os.pathsep)


def test_a_rename_needs_no_model(project):
    files = {
        "pkg/__init__.py": 'from .core import {0} as {0}\n\n__all__ = ["{0}"]\n',
        "pkg/core.py": 'def {0}(n):\r\n    """Like load."""\r\n    return {0}(n - 1) if n else "é"\r\n',
        "pkg/other.py": "import json\nfrom pkg import {0} as get\n\ndef f(load, x):\n    return load(), json.load, x.load, get\nSCRIPT = 'pkg.load(1)'\n",
        "test_it.py": (
            'from unittest import mock\nimport pkg.core\nfrom pkg import *\n\ndef test_it():\n    assert f"é{{{0}(1)}}" == "éé"\n'
            '    with mock.patch("pkg.core.{0}"), mock.patch.object(pkg, "{0}"):\n        assert pkg.core.{0}(1) != "é"\n'
        ),
    }
    project.write_all({path: text.format("load").encode() for path, text in files.items()})
    before = project.sources()
    assert "add --callers" in project.fix("pkg/core.py::load", "rename to fetch").message
    assert "already means" in project.fix("pkg/core.py::load", "rename to mock", callers=True).message
    result = project.fix("pkg/core.py::load", "Rename `load` to `fetch`.", callers=True)
    assert result.status == "applied", result
    assert result.rounds == 0
    assert {c.outcome for c in result.checks} == {"passed"}
    assert project.sources() == before | {path: text.format("fetch").encode() for path, text in files.items()}
    assert places(result) == ["pkg/other.py:5", "pkg/other.py:6", "pkg/other.py:4", "pkg/core.py:2"]

    project.change("pkg/other.py", "return load()", "return 1, load()")
    assert project.caveman("undo").code == 0
    assert project.sources() == before | {"pkg/other.py": before["pkg/other.py"].replace(b"return ", b"return 1, ")}


@pytest.mark.parametrize(
    ("other", "new_name"),
    [
        ("from a import A\nclass B(A):\n    def save(self): ...\n", "save"),
        ("", "items"),
        ("", "__go"),
        ("from a import A\nclass B:\n    def go(self): ...\ndef f(x: A | B):\n    x.go()\n", "run"),
    ],
)
def test_a_rename_that_would_change_meaning_is_refused(project, other, new_name):
    project.write_all({"a.py": "class A(dict):\n    def go(self): ...\n", "b.py": other})
    before = project.sources()
    assert project.quick_fix("a.py::go", f"rename to {new_name}", callers=True).status == "error"
    assert project.sources() == before


@pytest.mark.parametrize(
    ("imports", "base", "method"),
    [
        ("import threading", "threading.Thread", "run"),
        ("from json import JSONEncoder as Encoder", "Encoder", "default"),
        ("import ast", "ast.NodeVisitor", "visit_Name"),
        ("from cmd import *", "Cmd", "do_quit"),
        ("import http.server", "http.server.BaseHTTPRequestHandler", "do_GET"),
        ("import urllib.request", "urllib.request.BaseHandler", "gopher_open"),
        ("import io\nRaw = io.RawIOBase", "Raw", "readinto"),
        ("import pickle", "pickle.Pickler", "reducer_override"),
        ("from typing import *", "NamedTuple", "count"),
        ("from typing import Mapping", "Mapping[str, int]", "keys"),
        ("class Bus:\n    def on(self, kind):\n        getattr(self, 'on_' + kind)()", "Bus", "on_ping"),
    ],
)
def test_a_method_that_a_base_class_calls_is_refused(project, imports, base, method):
    project.write("m.py", f"{imports}\nclass A({base}):\n    def {method}(self): pass\n    def mine(self): pass\n")
    assert "may be called by its name" in refusal(project, f"m.py::A.{method}", "other")
    assert rename(project, "m.py::A.mine", "other").status == "applied"


@pytest.mark.parametrize(
    "hook", ["save", "after_clean", "post", "clean_status", "get_status_display", "get_absolute_url"]
)
def test_a_name_that_an_installed_base_has_is_neither_taken_away_nor_given(project, library, hook):
    project.write("m.py", model_with(hook))
    assert "may be called by its name" in refusal(project, f"m.py::Check.{hook}", "other")
    project.write("m.py", model_with("get_status"))
    assert "already means" in refusal(project, "m.py::Check.get_status", hook)
    assert rename(project, "m.py::Check.get_status", "state").status == "applied"


@pytest.mark.parametrize("base", ["absent.Model", "make()"])
def test_a_base_that_cannot_be_looked_at_is_named(project, base):
    project.write("m.py", f"import absent\ndef make(): ...\nclass A({base}):\n    def mine(self): pass\n")
    assert f"{base} cannot be looked at" in refusal(project, "m.py::A.mine", "other")


def test_a_mixin_is_judged_by_the_classes_that_use_it(project):
    project.write("m.py", "class Mixin:\n    def run(self): ...\n")
    project.write("n.py", "from m import Mixin\nclass Middle(Mixin): ...\n")
    project.write("o.py", "from threading import Thread\nfrom n import Middle\nclass Job(Middle, Thread): ...\n")
    assert "threading.Thread" in refusal(project, "m.py::run", "other")


def test_an_override_is_renamed_from_its_base(project):
    project.write("m.py", "class A:\n    def step(self): ...\nclass B(A):\n    def step(self): ...\n")
    assert "A.step at m.py:2" in refusal(project, "m.py::B.step", "other")


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"u.py": "from m import *\nround(2.6)\n"}, "round"),
        ({"hub.py": "from m import *\n", "u.py": "from math import *\nfrom hub import *\nfloor(2.6)\n"}, "floor"),
        ({"u.py": "def split(): ...\nfrom m import *\n"}, "split"),
        ({"u.py": "from m import *\nhalve(2)\n"}, "_halve"),
        ({"u.py": "import m\nclass A:\n    def f(self):\n        return m.halve(2)\n"}, "__halve"),
        ({"u.py": "from m import halve\nf = lambda cut:halve(cut)\n"}, "cut"),
        ({"pkg/__init__.py": "from m import halve\n", "pkg/cut.py": ""}, "cut"),
        ({}, "__getattr__"),
    ],
)
def test_a_name_that_would_be_captured_or_lost_is_refused(project, files, name):
    project.write_all({"m.py": HALVE, **files})
    assert name in refusal(project, "m.py::halve", name)


def test_every_occurrence_that_stays_is_listed_and_likely_uses_come_first(project):
    project.write_all(
        {
            "m.py": HALVE,
            "README.md": "Call halve.\nNot halves.\n",
            ".gitignore": "local.py\n",
            "local.py": "from m import halve\n",
            ".ci/job.py": "from m import halve\n",
            "bin/tool": "#!/usr/bin/env python\nfrom m import halve\n",
            "study.ipynb": json.dumps({"source": "x = 1\nhalve(x)"}),
            "wide.ps1": "m.halve(1)".encode("utf-16"),
            "broken.py": "halve(\n",
            "cut.py": "def (\n",
            "u.py": "import operator\noperator.methodcaller('halve')\n'{0.halve}'.format\nx = 1  # halve\n",
            **dict.fromkeys(["node_modules/a.js", "env/pyvenv.cfg", "env/a.py", ".git/a"], "halve"),
            "image.png": b"\0halve",
        }
    )
    (project.root / "shared").symlink_to(project.root.parent)
    assert "may be used at" in project.quick_fix("m.py::halve", "rename to split").message
    result = rename(project, "m.py::halve", "split")
    assert places(result) == [
        *("broken.py:1", ".ci/job.py:1", "bin/tool:2", "local.py:1", "study.ipynb:1", "wide.ps1:1", "shared:1"),
        *("u.py:2", "u.py:3", "cut.py:1", "README.md:1", "u.py:4"),
    ]
    assert result.unresolved[7] == "u.py:2 is in a string: operator.methodcaller('halve')"


def test_the_terminal_counts_what_it_does_not_show_and_keeps_secrets(project):
    project.write_all({"m.py": HALVE, ".env": "DB=postgres://me:hunter2@db/halve\n", "notes.md": "halve\n" * 40})
    ran = project.caveman("fix", "m.py::halve", "rename to split", "--verify", "syntax", "--dry-run")
    assert ran.out.count("notes.md") == 14
    assert "and 26 more" in ran.out
    assert "hunter2" not in ran.out
    assert len(rename(project, "m.py::halve", "split").unresolved) == 41


def test_a_subclass_follows_and_a_pattern_and_a_protocol_are_listed(project):
    text = """
        from typing import Protocol

        class Tank:
            @property
            def {0}(self): pass

        class Full(Tank):
            {0} = 10

        class Filled(Tank):
            def fill(self):
                self.{0} = 1

        class Gauge(Protocol):
            def level(self): ...

        match Full().{0}:
            case Tank(level=0): ...
    """
    project.write("m.py", text.format("level"))
    result = rename(project, "m.py::Tank.level", "depth")
    assert project.read("m.py") == dedent(text.format("depth")).lstrip()
    assert places(result)[:2] == [
        "m.py:18",
        "m.py:15",
    ]


def test_a_unique_method_is_followed_on_unknown_objects(project, library):
    text = "def f(flip):\n    return flip.owner.{0}(), flip.{0}, hasattr(flip, '{0}')\n"
    project.write_all({"m.py": model_with("name_then_code"), "u.py": text.format("name_then_code")})
    result = rename(project, "m.py::name_then_code", "label")
    assert project.read("u.py") == text.format("label")
    assert result.unresolved == ()
    assert result.notes == ("Uncertain, and followed because nothing else is called name_then_code: u.py:2.",)


@pytest.mark.parametrize(
    ("name", "rival"),
    [
        ("casefold", ""),
        ("read_text", ""),
        ("page_title", ""),
        ("flip_owner", "class B:\n    def flip_owner(self): ...\n"),
        ("flip_owner", "def g(x):\n    x.flip_owner = 1\n"),
        ("flip_owner", "import types\ntypes.SimpleNamespace(flip_owner=1)\n"),
        ("flip_owner", "def g(parser):\n    parser.add_argument('--flip-owner')\n"),
        ("flip_owner", "class B(:\n    def flip_owner(self): ...\n"),
    ],
)
def test_a_name_that_something_else_has_is_not_followed(project, library, name, rival):
    use = f"def f(x):\n    return x.{name}\n"
    project.write_all({"m.py": model_with(name), "u.py": use, "rival.py": rival})
    result = rename(project, f"m.py::Check.{name}", "label")
    assert result.status == "applied"
    assert project.read("u.py") == use
    assert "u.py:2" in places(result)


def test_a_test_is_renamed_also_by_way_of_a_dry_run(project):
    project.write("test_m.py", "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_a(n):\n    assert n\n")
    assert "'test'" in refusal(project, "test_m.py::test_a", "check_a")
    project.write("cases.py", "import unittest\nclass A(unittest.TestCase):\n    def test_c(self): pass\n")
    assert "'test'" in refusal(project, "cases.py::test_c", "check_c")
    proposed = project.fix("test_m.py::test_a", "rename to test_b", dry_run=True)
    assert proposed.status == "proposed"
    assert outcomes(proposed)[2] == "passed"
    assert project.caveman("apply", proposed.id).code == 0
    assert "def test_b" in project.read("test_m.py")


def test_a_renamed_test_must_still_pass(project):
    project.write("test_m.py", "def test_a(request):\n    assert request.node.name[-1] == 'a'\n")
    assert project.fix("test_m.py::test_a", "rename to test_b").status == "rejected"


def test_an_old_type_error_is_known_under_the_new_name(project):
    project.write("m.py", "def price(n: int) -> int:\n    return n\n")
    project.write("u.py", "from m import price\n\nprice(0.5)\n")
    result = project.fix("m.py::price", "rename to cost", callers=True, verify="types")
    assert result.status == "applied"
    assert "1 error from before" in result.checks[1].detail


def test_a_method_that_a_framework_may_call_without_being_its_base(project, library):
    project.write("app/pages.py", "import webkit\n\nclass Home:\n    def page_title(self): ...\n")
    result = project.quick_fix("app/pages.py::page_title", "rename to heading", dry_run=True)
    assert "Does a framework call it?" in result.notes[0]
    project.write("settings.py", "PAGES = ['app.pages.Home']\n")
    assert "settings.py names its class" in refusal(project, "app/pages.py::page_title", "heading")


def test_a_fixture_is_refused(project):
    project.write("conftest.py", "import pytest\n\n@pytest.fixture(scope='session')\ndef runner(): ...\n")
    assert "by the names of their parameters" in refusal(project, "conftest.py::runner", "cli")


def test_a_rename_inside_another_request_is_told_the_way(project, model):
    project.write("m.py", HALVE)
    model.will(block(HALVE.replace("halve", "half")))
    result = project.quick_fix("m.py::halve", "call it half and add a docstring", rounds=1)
    assert result.status == "rejected"
    assert "caveman rename m.py::halve NAME" in result.notes[0]


SENDERS = "class Smtp:\n    def send(self): ...\n\n\nclass Sms:\n    def send(self): ...\n\n\n"


@pytest.mark.parametrize(
    ("code", "target"),
    [
        (f"{SENDERS}def notify(way=None):\n    way = way or Smtp()\n    way.send()\n", "Smtp.send"),
        (f"{SENDERS}def notify(ways, a):\n    (ways[a] if a else Smtp()).send()\n", "Smtp.send"),
        ("try:\n    from fast import halve\nexcept ImportError:\n    def halve(n): ...\n\nhalve(2)\n", "halve"),
    ],
)
def test_a_use_that_may_be_of_something_unknown_stops_a_rename(project, code, target):
    project.write("m.py", code)
    assert "m.py:" in refusal(project, f"m.py::{target}", "other")


def test_a_string_with_one_dot_is_followed_only_into_a_patch(project):
    code = 'def log():\n    open("app.log")\n\n\ndef test_it(mocker):\n    mocker.patch("app.log")\n    mocker.dispatch("app.log")\n'
    project.write("app.py", code)
    assert places(rename(project, "app.py::log", "record")) == ["app.py:2", "app.py:7"]
    assert 'open("app.log")' in project.read("app.py")
    assert 'patch("app.record")' in project.read("app.py")


@pytest.mark.parametrize(("package", "called"), [("webkit", "may_edit"), ("not_installed", "can_edit_posts")])
def test_what_a_library_holds_may_be_an_object_of_the_project(project, library, package, called):
    view = f"from {package} import current_user\n\n\ndef edit():\n    return current_user.can_edit_posts()\n"
    project.write_all({"models.py": "class User:\n    def can_edit_posts(self): ...\n", "views.py": view})
    assert "views.py:5" in project.quick_fix("models.py::User.can_edit_posts", "rename to may_edit").message
    rename(project, "models.py::User.can_edit_posts", "may_edit")
    assert f"current_user.{called}()" in project.read("views.py")


def test_a_rename_is_not_undone_under_a_later_call_on_an_unknown_object(project):
    view = "def show(user):\n    return user.full_title()\n"
    project.write_all({"models.py": "class User:\n    def full_title(self): ...\n", "views.py": view})
    rename(project, "models.py::User.full_title", "heading_text")
    project.write("later.py", view.replace("full_title", "heading_text"))
    ran = project.caveman("undo")
    assert ran.code == 3
    assert "later.py:2 has come to use heading_text" in ran.err


def test_a_rename_may_not_make_a_failing_test_of_a_function(project):
    project.write_all({"m.py": HALVE, "test_m.py": "from m import halve\n\n\ndef test_it():\n    assert halve(2)\n"})
    assert project.fix("m.py::halve", "rename to test_half", callers=True).status == "rejected"


def test_a_later_call_that_may_be_of_a_namesake_needs_force(project):
    style = "class Style:\n    def clone(self) -> 'Style': ...\n\n\nclass Pen:\n    def __init__(self):\n"
    project.write("m.py", f"{style}        self.style = Style()\n        self.style = self.style.clone()\n")
    project.write("other.py", "class Sheep:\n    def clone(self): ...\n")
    assert rename(project, "m.py::Style.clone", "find").status == "applied"
    project.write("cells.py", "def first(text):\n    return text.find('x')\n")
    assert "cells.py:2" in project.caveman("undo").err
    assert project.caveman("undo", "--force").code == 0


@pytest.mark.parametrize(
    ("old", "text"),
    [
        ("Draft", 'from typing import *\n\nclass {0}:\n    def f(self) -> "list[{0}]": ...\n\nA = Optional["{0}"]\nB: Literal["Draft"]\n'),
        ("LIMIT", "{0} = 1\n\ndef bump(LIMIT): return LIMIT\n\ndef reset():\n    global {0}\n    {0} = 0\n"),
        ("T", 'from typing import TypeVar\n\n{0} = TypeVar("{0}")\n'),
        ("A.SIZE", "class A:\n    {0} = 1\n    def f(self): return self.{0}, A.{0}\n"),
        ("f", 'def {0}():\n    """f, as in:\n\n    >>> for f_ in [1]:\n    ...     {0}()\n    """\n'),
    ],
)  # fmt: skip
def test_classes_constants_quoted_types_and_doctests(project, old, text):
    project.write("m.py", text.format(old.rpartition(".")[2]))
    assert project.caveman("rename", f"m.py::{old}", "other", "--verify", "syntax").code == 0
    assert project.read("m.py") == text.format("other")


def test_a_stub_a_page_and_an_entry_point_follow(project):
    files = {
        "kit/m.py": "def {0}(): ...\n",
        "kit/m.pyi": "def {0}() -> None: ...\n",
        "README.rst": ">>> from kit.m import {0}\n>>> {0}()\n",
        "CHANGES.rst": ">>> from kit.m import halve\n",
        "pyproject.toml": '[project.scripts]\nhalve = "kit.m:{0}"\n',
    }
    project.write_all({path: text.format("halve") for path, text in files.items()})
    assert rename(project, "kit/m.py::halve", "split").status == "applied"
    assert project.sources() == {path: text.format("split").encode() for path, text in files.items()}


def test_a_field_is_refused(project):
    project.write("m.py", "class A:\n    size: int\n")
    assert "is a field" in refusal(project, "m.py::A.size", "length")


def test_a_sorted_list_of_names_stays_sorted(project):
    lists = 'from m import {0}, {1}\n\n__all__ = [\n    "{0}",\n    "{1}",\n]\n'
    project.write_all(
        {"m.py": f"{HALVE}\nmid = 1\n", "a.py": lists.format("halve", "mid"), "b.py": lists.format("mid", "halve")}
    )
    rename(project, "m.py::halve", "split")
    assert project.read("a.py") == project.read("b.py") == lists.format("mid", "split")
