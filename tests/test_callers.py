import re
import sys

import pytest

from tests.endpoint import block

TARGET = "shop/billing.py::charge"


def with_currency(request):
    code = request.function.replace("amount: int)", "amount: int, currency: str)")
    return block(re.sub(r"(?<!def )\bcharge\((.*?)\)", r'charge(\1, "EUR")', code))


def test_callers_and_tests_land_together_with_one_id_and_one_undo(shop, model):
    before = shop.sources()
    model.will(with_currency)
    result = shop.fix(TARGET, "add a required currency parameter", callers=True)
    assert (result.status, result.evidence, result.rounds) == ("applied", "tested", 5), result
    assert [(e.target.partition("::")[2], e.is_test) for e in result.edited][:3] == [
        ("charge", False),
        ("pay", False),
        ("test_charge_and_refund", True),
    ]
    assert "is now `def charge(customer: Customer, amount: int, currency: str)" in model.received[1].prompt
    assert "customer.balance -=" not in model.received[1].prompt
    assert shop.run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider").code == 0
    assert (shop.caveman("undo").code, shop.sources()) == (0, before)
    shop.write("../all.patch", result.diff.encode())
    shop.git("apply", "../all.patch")
    assert '"EUR"' in shop.read("shop/orders.py")


def test_without_the_flag_it_is_refused_with_a_hint(shop, model):
    model.will(with_currency)
    ran = shop.caveman("fix", TARGET, "add a required currency parameter")
    assert ran.code == 1 and "add --callers" in ran.out


def test_only_the_caller_at_fault_is_asked_again(shop, model):
    model.will(with_currency, lambda request: with_currency(request).replace('"EUR"', "978"), with_currency)
    result = shop.fix(TARGET, callers=True)
    assert (result.status, result.rounds) == ("applied", 6)
    assert "Rewrite pay" in model.received[-1].prompt and "incompatible type" in model.received[-1].prompt


@pytest.mark.parametrize(
    "weaken",
    [
        lambda code: code.replace("    assert customer.balance == 19_500\n", ""),
        lambda code: code.replace("== 19_500", "> 0"),
        lambda code: code.replace("    assert customer.b", "    return\n    assert customer.b"),
        lambda code: code.replace("    assert customer.b", "    customer.balance = 19_500\n    assert customer.b"),
    ],
)
def test_a_test_may_not_be_weakened_and_then_nothing_lands(shop, model, weaken):
    before = shop.sources()
    model.will(lambda request: weaken(with_currency(request)))
    result = shop.quick_fix(TARGET, callers=True)
    assert (result.status, shop.sources()) == ("rejected", before) and "The test m" in result.errors[0]


def test_overrides_follow_uses_are_listed_and_a_held_set_is_applied_whole(project, model):
    project.write("base.py", "class Base:\n    def size(self):\n        return 1\n")
    project.write(
        "sub.py",
        """
        from base import Base

        class Sub(Base):
            def size(self):
                return 2

        def of(sub: Sub):
            return sub.size()

        def unknown(thing):
            return thing.size()

        LATER = lambda: Base().size()
    """,
    )
    model.will(lambda request: block(request.function.replace("(self)", "(self, unit)").replace("size()", "size(1)")))
    held = project.fix("base.py::size", callers=True, max_diff=0.4)
    assert held.status == "held" and [use.split()[0] for use in held.unresolved] == ["sub.py:11", "sub.py:13"]
    assert project.caveman("apply", held.id, "--verify", "syntax").code == 0
    assert "size(self, unit)" in project.read("sub.py") and "sub.size(1)" in project.read("sub.py")


@pytest.mark.parametrize("renames", [1, 2])
def test_a_kill_between_two_files_leaves_all_or_none(shop, model, renames):
    before = shop.sources()
    model.will(with_currency)
    script = f"""
import os, pathlib, caveman_refactor
replace, done = pathlib.Path.replace, []
def dying(self, target):
    if len(done) == {renames}:
        os._exit(9)
    done.extend([target] * str(target).endswith(".py"))
    return replace(self, target)
pathlib.Path.replace = dying
caveman_refactor.fix({TARGET!r}, "go", callers=True, verify="syntax")
"""
    assert shop.run(sys.executable, "-c", script).code == 9 and shop.sources() != before
    assert (shop.caveman("log").code, shop.sources()) == (0, before)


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
    assert (result.status, result.rounds, {c.outcome for c in result.checks}) == ("applied", 0, {"passed"}), result
    assert project.sources() == before | {path: text.format("fetch").encode() for path, text in files.items()}
    assert [use.split()[0] for use in result.unresolved] == ["pkg/other.py:5", "pkg/other.py:6"]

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
    assert (project.quick_fix("a.py::go", f"rename to {new_name}", callers=True).status, project.sources()) == (
        "error",
        before,
    )
