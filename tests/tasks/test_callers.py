import re
import sys

import pytest

from tests.endpoint import block, replacing

pytestmark = pytest.mark.without("sandbox")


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
    assert shop.caveman("undo").code == 0
    assert shop.sources() == before
    shop.write("../all.patch", result.diff.encode())
    shop.git("apply", "../all.patch")
    assert '"EUR"' in shop.read("shop/orders.py")


def test_without_the_flag_it_is_refused_with_a_hint(shop, model):
    model.will(with_currency)
    ran = shop.caveman("fix", TARGET, "add a required currency parameter")
    assert ran.code == 1
    assert "add --callers" in ran.out


def test_only_the_caller_at_fault_is_asked_again(shop, model):
    model.will(with_currency, lambda request: with_currency(request).replace('"EUR"', "978"), with_currency)
    result = shop.fix(TARGET, callers=True)
    assert (result.status, result.rounds) == ("applied", 6)
    assert "Rewrite pay" in model.received[-1].prompt
    assert "incompatible type" in model.received[-1].prompt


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
    assert result.status == "rejected"
    assert shop.sources() == before
    assert "The test m" in result.errors[0]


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
    assert held.status == "held"
    assert [use.split()[0] for use in held.unresolved] == ["sub.py:13", "sub.py:11"]
    assert project.caveman("apply", held.id, "--verify", "syntax").code == 0
    assert "size(self, unit)" in project.read("sub.py")
    assert "sub.size(1)" in project.read("sub.py")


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
    assert shop.run(sys.executable, "-c", script).code == 9
    assert shop.sources() != before
    assert shop.caveman("log").code == 0
    assert shop.sources() == before


LEDGER = {
    "m.py": "class Check:\n    def flip_owner(self):\n        return 1\n",
    "u.py": """
        from m import Check

        def known(check: Check):
            return check.flip_owner()

        def unknown(flip):
            return flip.owner.flip_owner()

        def by_string(check: Check):
            return getattr(check, "flip_owner")()
    """,
    "row.html": "{{ check.flip_owner }}\n",
}


def with_unit(request):
    return block(request.function.replace("(self)", "(self, unit)").replace("flip_owner()", "flip_owner(1)"))


def test_a_unique_method_is_followed_as_uncertain_and_the_rest_is_listed(project, model):
    project.write_all(LEDGER)
    model.will(with_unit)
    result = project.quick_fix("m.py::flip_owner", callers=True)
    assert result.status == "applied"
    assert "flip.owner.flip_owner(1)" in project.read("u.py")
    assert [use.split()[0] for use in result.unresolved] == ["u.py:10", "row.html:1"]
    assert result.notes == ("Uncertain, and followed because nothing else is called flip_owner: u.py:7.",)


def test_a_caller_that_the_model_leaves_as_it_was_is_listed(project, model):
    project.write_all(LEDGER)
    model.will(lambda request: block(request.function.replace("(self)", "(self, unit=1)")))
    result = project.quick_fix("m.py::flip_owner", callers=True)
    assert "u.py:4 was left as it is by the model: return check.flip_owner()" in result.unresolved


def test_the_index_lists_the_calls_of_a_unique_method(project):
    project.write_all(LEDGER)
    found = project.caveman("index", "--callers", "m.py::flip_owner", "--json").json["callers"]
    assert [(use["function"], use["certain"]) for use in found] == [("known", True), ("unknown", False)]
    assert "u.py:7  unknown  (uncertain" in project.caveman("index", "--callers", "m.py::flip_owner").out


@pytest.mark.parametrize(
    ("parameters", "status"), [("self, unit", "rejected"), ("self, *, unit", "rejected"), ("self, unit=1", "applied")]
)
def test_a_library_cannot_follow_a_new_signature(project, model, parameters, status):
    project.write("m.py", "import threading\n\nclass Job(threading.Thread):\n    def run(self):\n        return 1\n")
    model.will(lambda request: block(request.function.replace("(self)", f"({parameters})")))
    result = project.quick_fix("m.py::run", callers=True)
    assert result.status == status
    assert ("threading.Thread" in result.message) == (status == "rejected")


def test_a_call_that_the_model_overlooks_in_an_edited_caller_is_listed(project, model):
    user = "def use():\n    x = div(\n        10, 2\n    )\n    return x + div(8, 4)\n"
    project.write("m.py", f"def div(a, b):\n    return a / b\n\n{user}")
    model.will(lambda request: block(request.function.replace("a, b", "b, a").replace("10, 2", "2, 10")))
    result = project.quick_fix("m.py::div", callers=True, yes=True)
    assert result.unresolved == ("m.py:8 was left as it is by the model: return x + div(8, 4)",)


@pytest.mark.parametrize("cls", ["type(self)", "self.__class__"])
def test_an_object_that_builds_its_own_class_follows(project, model, cls):
    project.write(
        "m.py", f"class Box:\n    def __init__(self, w): ...\n    def clone(self):\n        return {cls}(1)\n"
    )
    model.will(lambda request: block(request.function.replace("w)", "w, h)").replace("(1)", "(1, 2)")))
    assert project.quick_fix("m.py::Box.__init__", callers=True, yes=True).status == "applied"
    assert f"{cls}(1, 2)" in project.read("m.py")


def test_the_unseen_calls_of_a_special_method_are_owned_up_to(project, model):
    project.write("m.py", "class Box:\n    def __call__(self, a, b):\n        return a / b\n")
    model.will(lambda request: block(request.function.replace("a, b", "b, a")))
    assert "neither found nor changed" in project.quick_fix("m.py::__call__", callers=True, yes=True).notes[0]


def test_a_twin_is_listed_and_a_function_that_is_passed_with_its_arguments_follows(project, model):
    lock = "import sys\n\nif sys.maxsize:\n    def lock(path):\n        return 1\nelse:\n    def lock(path):\n        return 2\n"
    test = "from locks import lock\n\n\ndef test_it(case):\n    case.assertRaises(ValueError, lock, -1)\n"
    project.write_all({"locks.py": lock, "test_locks.py": test})
    model.will(replacing("(path)", "(path, wait)"), replacing("-1", "-1, 5"))
    result = project.quick_fix("locks.py:4", callers=True)
    assert result.unresolved == ("locks.py:7 is another definition of it: def lock(path):",)
    assert "lock, -1, 5)" in project.read("test_locks.py")
