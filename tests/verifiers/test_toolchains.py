"""Verdicts from the real node, tsc, vitest, jest and go."""

import pytest

from tests.endpoint import block, replacing
from tests.project import Project, outcomes
from tests.samples import attempt
from tests.tools import needs_go, needs_node

PASSED = ["passed"] * 3


def line_of(project, path, text):
    return project.read(path).partition(text)[0].count("\n") + 1


@needs_node
def test_typescript_with_tsc_and_vitest(cart, model):
    target, before = "src/cart.ts::Cart.total", cart.sources()
    assert outcomes(attempt(cart, model, target, "net +", "net + +)"))[0] == "failed"
    mistyped = attempt(cart, model, target, "this.tax()", "this.tax(1)")
    assert outcomes(mistyped) == ["passed", "failed", "skipped"]
    assert "src/cart.ts:22: TS2554" in mistyped.errors[0]
    wrong = attempt(cart, model, target, "gross -", "gross +")
    assert outcomes(wrong) == ["passed", "passed", "failed"]
    assert "takes off a discount" in wrong.errors[0]
    assert cart.sources() == before

    guard = '    if (discount < 0) {\n      const why = "negative";\n      throw Error(why);\n    }\n    const net'
    good = attempt(cart, model, target, "    const net", guard)
    first = line_of(cart, "src/cart.ts", "const why")
    assert outcomes(good) == PASSED
    assert good.evidence == "partly-tested"
    assert good.untested_lines == (first, first + 1)


@needs_node
@pytest.mark.without("types")
def test_old_failures_in_typescript_are_not_blamed_and_are_no_evidence(cart, model):
    cart.change("test/cart.test.ts", "$27.40", "$1")
    good = attempt(cart, model, "src/money/cents.ts::sum", "total + amount", "amount + total")
    assert good.status == "applied"
    assert good.evidence == "partly-tested"
    assert good.still_failing == ("test/cart.test.ts::a cart > prints a receipt",)
    unseen = attempt(cart, model, "src/cart.ts::receipt", " x ", " * ")
    assert unseen.status == "held"
    assert unseen.evidence == "untested"
    assert outcomes(unseen)[2] == "skipped"


@needs_node
def test_a_file_that_tsc_does_not_look_at_is_skipped(cart, model):
    cart.change("src/money/cents.ts", "export type", "// @ts-nocheck\nexport type")
    result = attempt(cart, model, "src/money/cents.ts::percentOf", "/ 100", "/ 100.0", verify="types")
    assert outcomes(result)[1] == "skipped"
    assert "does not check" in result.checks[1].detail


@needs_node
def test_javascript_with_each_runner(slugs, model):
    target = "lib/index.js::slugify"
    assert outcomes(attempt(slugs, model, target, "const plain", "let title; const plain"))[0] == "failed"
    wrong = attempt(slugs, model, target, '"-"', '"_"')
    assert outcomes(wrong) == ["passed", "skipped", "failed"]
    assert "creme_brulee" in wrong.errors[0]
    good = attempt(slugs, model, target, "  const plain", '  if (!title) throw Error("empty");\n  const plain')
    assert (good.evidence, good.untested_lines) == ("partly-tested", (line_of(slugs, "lib/index.js", "empty"),))

    branch = attempt(
        slugs,
        model,
        target,
        "= unaccent(title)",
        "= (title\n    ? unaccent(title)\n    : never\n    * 2)",
        dry_run=True,
    )
    assert len(branch.untested_lines) == 2

    slugs.change("test/slugs.test.js", '"a-b-2"', '"a-b-3"')
    assert attempt(slugs, model, "lib/index.js::unique", "let slug", "var slug").evidence == "untested"
    unhidden = attempt(slugs, model, "lib/text.js::words", "Boolean", "String")
    assert (unhidden.evidence, unhidden.untested_lines) == ("partly-tested", ())
    named = ["test/slugs.test.js::slugs > are numbered when taken"]
    mended = attempt(slugs, model, "lib/index.js::unique", "= 2", "= 3", tests=named)
    assert (mended.status, mended.evidence) == ("applied", "tested")
    assert "a-b-3" in model.received[0].prompt


def test_tools_that_are_not_installed_are_skipped(tmp_path, ledger, model, monkeypatch):
    cart = Project(tmp_path / "cart", "cart")
    monkeypatch.setenv("PATH", str(tmp_path))
    for result in (
        attempt(cart, model, "src/cart.ts::total", "gross -", "gross +"),
        attempt(ledger, model, "account.go::Withdraw", "-due", "due"),
    ):
        assert outcomes(result) == ["passed", "skipped", "skipped"]
        assert result.evidence == "untested"
        assert all("not installed" in check.detail for check in result.checks[1:])


@needs_go
def test_go_through_each_tier(ledger, model):
    target, before = "account.go::Account.Withdraw", ledger.sources()
    assert outcomes(attempt(ledger, model, target, "if due", "if if due"))[0] == "failed"
    assert "account.go:38: " in attempt(ledger, model, target, "-due", '"due"').errors[0]
    assert "self-assignment" in attempt(ledger, model, target, "\tif due", "\tdue = due\n\tif due").errors[0]
    assert "account_test.go" in attempt(ledger, model, target, "fee int", "fee int, more int").errors[0]
    wrong = attempt(ledger, model, "money/money.go::Percent", "/ 100", "/ 10")
    assert outcomes(wrong) == ["passed", "passed", "failed"]
    assert "account_test.go::TestWithdraw" in wrong.errors[0]
    assert ledger.sources() == before

    good = attempt(ledger, model, target, "\tdue :=", '  if amount<=0 { return errors.New("nothing") }\n  due :=')
    assert outcomes(good) == PASSED
    assert good.untested_lines == (line_of(ledger, "account.go", "nothing"),)
    assert ledger.run("gofmt", "-l", ".").out == ""
    assert attempt(ledger, model, "money/money.go::Sum", "+= ", "= total + ").evidence == "tested"
    assert attempt(ledger, model, "account.go::Statement", '" "', '": "').evidence == "untested"


@needs_go
def test_old_failures_in_go_are_not_blamed_and_are_no_evidence(ledger, model):
    ledger.change("account_test.go", "450", "449")
    result = attempt(ledger, model, "account.go::Withdraw", "due > a.Balance()", "a.Balance() < due")
    assert (result.status, result.evidence) == ("held", "untested")
    assert "account_test.go::TestWithdraw[with_a_fee]" in result.still_failing
    assert (
        attempt(ledger, model, "account.go::Balance", "e.Amount", "+e.Amount", dry_run=True).evidence == "partly-tested"
    )
    named = ["account_test.go::TestWithdraw"]
    assert attempt(ledger, model, "account.go::Withdraw", "(fee)", "(fee) + 2", tests=named).status == "rejected"
    assert attempt(ledger, model, "account.go::Withdraw", "(fee)", "(fee) + 1", tests=named).evidence == "tested"


@needs_go
def test_go_code_that_is_not_built_or_does_not_end(ledger, model):
    ledger.write("other_plan9.go", "package ledger\n\nfunc other() int {\n\treturn 1\n}\n")
    assert "build constraints" in attempt(ledger, model, "other_plan9.go::other", "1", '"1"').checks[1].detail
    waits = replacing("\treturn", "\ttime.Sleep(time.Hour)\n\treturn")
    model.will(lambda request: block('import "time"') + "\n" + waits(request))
    stuck = ledger.fix("account.go::Deposit", rounds=1, yes=True, test_timeout=8)
    assert stuck.status == "rejected"
    assert "did not finish" in stuck.errors[0]
