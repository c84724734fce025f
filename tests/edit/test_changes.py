"""Changes of several parts, and of targets that are no functions."""

import pytest

from tests.endpoint import block, replacing

pytestmark = pytest.mark.without("sandbox")


FILES = {
    "models.py": "from dataclasses import dataclass\n\nSIZES = [1]\n\n\n@dataclass\nclass Receipt:\n    total: int\n",
    "billing.py": "from models import Receipt\n\n\ndef charge(amount: int) -> Receipt:\n    total = amount\n    return Receipt(total)\n",
    "test_billing.py": "from billing import charge\n\n\ndef test_charge():\n    assert charge(2).total == 2\n",
}
RECEIPT = "@dataclass\nclass Receipt:\n    total: int\n    currency: str\n"
CHARGE = 'def charge(amount: int) -> Receipt:\n    total = amount\n    return Receipt(total, "EUR")\n'


@pytest.fixture(autouse=True)
def files(project):
    project.write_all(FILES)


def test_parts_that_fail_alone_land_together_with_one_undo(project, model):
    before = project.sources()
    model.will(block(RECEIPT))
    alone = project.fix("models.py::Receipt", rounds=1)
    assert alone.status == "rejected"
    assert "billing.py:6" in alone.errors[0]
    model.will(block(f"{RECEIPT}\n{CHARGE}\nprint(charge(1))"))
    result = project.fix("models.py::Receipt", "give it a currency", also=["billing.py::charge"])
    assert result.status == "applied"
    assert result.evidence == "tested"
    assert len(result.edited) == 2
    assert len(model.received) == 1
    assert result.notes == ("This part of the reply was left out: print(charge(1))",)
    assert RECEIPT in project.read("models.py")
    assert CHARGE in project.read("billing.py")
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_a_reply_that_lacks_a_part_lands_none(project, model):
    before = project.sources()
    model.will(block(RECEIPT))
    result = project.quick_fix("models.py::Receipt", also=["billing.py::charge"])
    assert result.status == "rejected"
    assert project.sources() == before
    assert "no function named charge" in result.errors[0]


def test_a_new_method_and_its_first_use_can_be_held_and_applied(project, model):
    method = "def is_free(self) -> bool:\n    return not self.total\n"
    user = "def charge(amount: int) -> Receipt:\n    return Receipt(0 if Receipt(amount).is_free() else amount)\n"
    model.will(block(f"{method}\n{user}"))
    assert project.fix("models.py::Receipt.is_free").exit_code == 2
    held = project.fix("models.py::Receipt.is_free", new=True, also=["billing.py::charge"], max_diff=0.4)
    applied = project.caveman("apply", held.id, "--json").json
    assert held.status == "held"
    assert applied["status"] == "applied"
    assert applied["evidence"] == "partly-tested"
    assert project.read("models.py").endswith("int\n\n    def is_free(self) -> bool:\n        return not self.total\n")


def test_methods_of_one_name_must_come_inside_their_classes(project, model):
    classes = "class A:\n    def f(self):\n        return {}\n\n\nclass B:\n    def f(self):\n        return {}\n"
    project.write("m.py", classes.format(1, 2))
    model.will(block("def f(self):\n    return 3\n\ndef f(self):\n    return 4"), block(classes.format(3, 4)))
    result = project.quick_fix("m.py::A.f", also=["m.py::B.f"])
    assert project.read("m.py") == classes.format(3, 4)
    assert result.notes == ()
    assert "inside `class A`" in result.errors[0]


def test_a_constant(project, model):
    model.will(block("SIZES = [1, 2]"))
    assert project.fix("models.py::SIZES", yes=True).status == "applied"
    assert project.read("models.py") == FILES["models.py"].replace("[1]", "[1, 2]")


@pytest.mark.parametrize(
    ("target", "options", "why"),
    [
        ("models.py::Receipt", {"also": ["models.py::Receipt.total"]}, "lies within"),
        ("models.py::Receipt", {"new": True}, "exists already"),
        ("models.py::Order.total", {"new": True}, "no class 'Order'"),
        ("models.py::Receipt", {"preserve": True}, "on functions only"),
        ("billing.py::charge", {"also": ["a.go::f"]}, "one language"),
        ("billing.py::charge", {"also": ["twin.py::charge"]}, "the same name"),
        ("billing.py::charge", {"allow": ["anything"]}, "--allow must be one of"),
    ],
)
def test_what_cannot_be_one_change_is_refused_before_any_request(project, model, target, options, why):
    project.write_all({"a.go": "package a\n\nfunc f() {}\n", "twin.py": CHARGE})
    result = project.fix(target, **options)
    assert result.exit_code == 2
    assert model.received == []
    assert why in result.message


@pytest.mark.without()
def test_a_module_that_no_test_imports_must_still_load(project, model):
    project.write("alone.py", "def is_word(text):\n    found = text.isalpha()\n    return found\n")
    reply = 'import re\n\nWORD = re.compile("{}")\n\ndef is_word(text):\n    found = WORD.match(text)\n    return found'
    model.will(block(reply.format("(")), block(reply.format("a+")))
    result = project.fix("alone.py::is_word")
    assert result.status == "applied"
    assert result.checks[3].name == "load"
    assert result.checks[3].outcome == "passed"
    assert "alone.py no longer loads" in result.errors[0]


def test_a_script_is_not_let_loose_to_see_whether_it_loads(project, model, tmp_path):
    witness = tmp_path / "ran"
    project.write("job.py", f"def work(n):\n    open({str(witness)!r}, 'w')\n    return n\n\n\nwork(1)\n")
    model.will(replacing("(n)", "(n=1)"))
    load = project.fix("job.py::work").checks[3]
    assert load.outcome == "skipped"
    assert "writes files" in load.detail
    assert not (witness.exists())


def test_a_target_may_use_a_new_one_that_is_named_after_it(project, model):
    project.write("m.py", "def cap(n):\n    return n\n")
    model.will(block("MOST = 9\n\ndef cap(n, most=MOST):\n    return min(n, most)"))
    result = project.quick_fix("m.py::cap", also=["m.py::MOST"], new=True)
    assert (result.status, result.notes) == ("applied", ())
    assert project.read("m.py") == "MOST = 9\n\n\ndef cap(n, most=MOST):\n    return min(n, most)\n"


def test_a_part_that_is_left_as_it_was_is_not_called_edited(project, model):
    model.will(block(f"SIZES = [1]\n\n{FILES['billing.py'].replace('= amount', '= +amount')}"))
    result = project.quick_fix("models.py::SIZES", also=["billing.py::charge"])
    assert [edit.target for edit in result.edited] == ["billing.py::charge"]
    assert result.message.startswith("Changed charge in billing.py (")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_undoing_a_new_target_leaves_a_last_line_without_an_ending(project, model, newline):
    (project.root / "bare.py").write_bytes(text := f"def one():{newline}    return 1".encode())
    model.will(block("def two():\n    return 2\n"))
    assert project.quick_fix("bare.py::two", new=True).status == "applied"
    assert project.caveman("undo").code == 0
    assert (project.root / "bare.py").read_bytes() == text


def test_a_part_that_is_sent_back_as_it_was_holds_no_other_back(project, model):
    before, old_receipt = project.sources(), RECEIPT.replace("    currency: str\n", "")
    model.will(block(old_receipt + CHARGE.replace(', "EUR"', " + 0")))
    result = project.quick_fix("billing.py::charge", also=["models.py::Receipt"])
    assert result.status == "applied"
    assert "total + 0" in project.read("billing.py")
    assert project.caveman("undo").code == 0
    assert project.sources() == before


def test_the_part_that_no_test_ran_is_named_though_it_only_lost_a_line(project, model):
    unused = "def unused(n):\n    print(n)\n    return n\n"
    project.write("extra.py", unused)
    model.will(block(CHARGE.replace(', "EUR"', " + 0") + unused.replace("    print(n)\n", "")))
    result = project.fix("billing.py::charge", also=["extra.py::unused"], require="tested", yes=True)
    assert "no test ran extra.py::unused" in result.errors[0]


def test_a_new_method_that_two_targets_share_is_written_once_where_its_type_is_in_another_file(project, model):
    methods = "func (p *Pen) Up() int {\n\treturn 1\n}\n\nfunc (p *Pen) Down() int {\n\treturn 1\n}\n"
    project.write_all({"go.mod": "module m\n", "pen.go": "package m\n\ntype Pen struct{}\n"})
    project.write("move.go", f"package m\n\n{methods}")
    model.will(block(methods.replace("1", "p.step()") + "\nfunc (p *Pen) step() int {\n\treturn 2\n}\n"))
    assert project.quick_fix("move.go::Pen.Up", also=["move.go::Pen.Down"]).status == "applied"
    assert project.read("move.go").count("step() int") == 1
