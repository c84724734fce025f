"""Files of text in a change, and files that are new."""

import pytest

from tests.endpoint import block
from tests.tools import needs_go, needs_node

pytestmark = pytest.mark.without("types", "sandbox")

FEE = "def fee(amount):\n    rate = 2\n    base = 1\n    return amount * rate + base\n"
DEARER = block(FEE.replace("base = 1", "base = 5"))
OLD_ENTRIES = "".join(f"\n## 0.{number}\n\n- An entry of release number {number}.\n" for number in range(200, 0, -1))


@pytest.fixture
def bank(project):
    project.write("bank.py", FEE)
    return project


def rewriting(old, new):
    """Answers with each passage that was sent, under its label, changed in one place."""
    return lambda request: request.prompt.partition("```\n\n")[2].replace(old, new)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_top_of_a_long_changelog_is_sent_and_all_is_undone_as_one(bank, model, newline):
    bank.write("CHANGES.md", f"# Changes\n{OLD_ENTRIES}".replace("\n", newline).encode())
    before = bank.sources()
    model.will(DEARER, rewriting("# Changes\n", "# Changes\n\n- The fee is higher.\n"))
    assert bank.fix("bank.py::fee", also=["CHANGES.md"]).status == "applied"
    assert "+    base = 5" in model.received[1].prompt
    assert "number 100" not in model.received[1].prompt
    assert bank.read("CHANGES.md") == f"# Changes\n\n- The fee is higher.\n{OLD_ENTRIES}".replace("\n", newline)
    assert bank.caveman("undo").code == 0
    assert bank.sources() == before


def test_a_long_page_is_sent_where_it_names_the_target(bank, model):
    page = f"# Manual\n{OLD_ENTRIES}\nThe base of `fee` is 1.\n{OLD_ENTRIES}\nAs said, `fee` is 1.\n"
    bank.write("docs/manual.md", page)
    model.will(DEARER, rewriting("` is 1.", "` is 5."))
    assert bank.fix("bank.py::fee", also=["docs/manual.md"]).status == "applied"
    assert bank.read("docs/manual.md") == page.replace("` is 1.", "` is 5.")
    assert len(model.received[1].prompt) < len(page) / 4


@pytest.mark.parametrize(
    "reply",
    [
        "I will not.",
        "README.md\n```\nFee:\n```\nfee(1)\n```\nIt is 5.\n```",
        "README.md\n````\nFee:\n...\nIt is 5.\n````",
    ],
)
def test_without_a_sound_text_nothing_is_written(bank, model, reply):
    bank.write("README.md", "Fee:\n```\nfee(1)\n```\nIt is 1.\n")
    before = bank.sources()
    model.will(DEARER, reply)
    result = bank.fix("bank.py::fee", also=["README.md"], yes=True)
    assert result.status == "rejected"
    assert "README.md" in result.message
    assert bank.sources() == before


def test_a_text_that_loses_most_of_its_lines_is_held(bank, model):
    bank.write("NOTES.txt", "".join(f"note {number}\n" for number in range(10)))
    model.will(DEARER, block("note 0"))
    assert bank.fix("bank.py::fee", also=["NOTES.txt"]).status == "held"


def test_so_is_one_that_loses_the_end_of_its_passage(bank, model):
    bank.write("CHANGES.md", f"# Changes\n{OLD_ENTRIES}")
    model.will(DEARER, block("# Changes\n\n- The fee is higher."))
    result = bank.fix("bank.py::fee", also=["CHANGES.md"])
    assert result.status == "held"
    assert "lines out of CHANGES.md" in result.message


def test_new_files_come_and_go_with_the_change(bank, model):
    before = bank.sources()
    model.will(block("import math\n\ndef tax(amount):\n    return math.ceil(amount / 5)"), block("Tax is a fifth."))
    assert bank.fix("money/tax.py::tax", also=["docs/tax.md"]).status == "error"
    assert bank.fix("money/tax.py::tax", also=["docs/tax.md"], new=True).status == "applied"
    assert bank.read("money/tax.py") == "import math\n\n\ndef tax(amount):\n    return math.ceil(amount / 5)\n"
    assert bank.read("docs/tax.md") == "Tax is a fifth.\n"
    assert bank.caveman("undo").code == 0
    assert bank.sources() == before


@needs_go
def test_a_new_go_file_joins_its_package(ledger, model):
    model.will(block("func Tax(amount int) int {\n\treturn amount / 5\n}"))
    assert ledger.fix("money/tax.go::Tax", new=True).status == "applied"
    assert ledger.read("money/tax.go") == "package money\n\nfunc Tax(amount int) int {\n\treturn amount / 5\n}\n"


@needs_node
def test_a_new_typescript_file(cart, model):
    tax = "export function tax(amount: number): number {\n  return amount / 5;\n}\n"
    model.will(block(tax))
    assert cart.fix("src/tax.ts::tax", new=True).status == "applied"
    assert cart.read("src/tax.ts") == tax


def test_a_file_of_code_is_no_file_of_text(bank, model):
    assert "bank.py::name" in bank.fix("bank.py::fee", also=["bank.py"]).message
