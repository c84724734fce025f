"""Context and splice for JavaScript, TypeScript and Go. None of this needs their toolchains."""

import pytest

from tests.endpoint import block, replacing
from tests.project import Project

pytestmark = pytest.mark.without("sandbox")


@pytest.fixture
def cart(tmp_path):
    return Project(tmp_path / "cart", "cart")


@pytest.fixture
def ledger(tmp_path):
    return Project(tmp_path / "ledger", "ledger")


def prompt(project, target, instruction="go"):
    return project.caveman("context", target, instruction, "--json").json["messages"][-1]["content"]


def test_typescript_context_follows_aliases_index_files_and_re_exports(cart):
    text = prompt(cart, "src/cart.ts::Cart.total")
    for wanted in ("function percentOf(amount: Cents, percent: number): Cents", "type Cents = number", "private tax()"):
        assert wanted in text
    assert "price: Cents" in text
    assert "quantity: number" in text
    assert not any(body in text for body in ("Math.round", "reduce", "taxRate", "receipt("))
    assert "function format(amount: Cents, symbol: string): string" in prompt(cart, "src/cart.ts::receipt")
    assert "find(sku: string): Product" in prompt(cart, "src/cart.ts::add")
    assert 'Books = "books"' in prompt(cart, "src/catalog.ts::taxRate")


def test_commonjs_context(tmp_path):
    slugs = Project(tmp_path / "slugs", "slugs")
    text = prompt(slugs, "lib/index.js::slugify")
    assert "function unaccent(text)" in text
    assert "MOST_WORDS = 8" in text
    assert "NFD" not in text
    assert "function slugify(title)" in prompt(slugs, "lib/index.js::unique")


def test_go_context_spans_the_package_and_the_module(ledger):
    text = prompt(ledger, "account.go::Account.Withdraw")
    for wanted in (
        "func (c Cents) Percent(percent int) Cents",
        "type Cents int64",
        "Memo string",
        "func (a *Account) book(",
    ):
        assert wanted in text
    assert "/ 100" not in text
    assert "Statement(" not in text
    assert "Record(owner string, entry Entry)" in prompt(ledger, "account.go::book")
    assert ledger.caveman("index", "--callers", "money/money.go::Percent").out == "account.go:34  Account.Withdraw\n"


def test_locals_shadow_and_secrets_stay(project):
    project.write(
        "a.ts",
        """
        const apiKey: string = "hunter2-hunter2";
        function load(id: number) { return id; }
        export function f(load: () => void, { g }: any) { load(); g(apiKey); }
        function g(never: never) {}
    """,
    )
    text = prompt(project, "a.ts::f")
    assert "apiKey" in text
    assert not any(word in text for word in ("hunter2", "id: number", "never"))


def test_a_name_in_the_instruction_comes_with_its_import(cart):
    text = prompt(cart, "src/catalog.ts::taxRate", "use percentOf()")
    assert 'import { percentOf } from "./money/cents";  // not imported yet' in text


FORMS = [
    ("a.js", "f", "export default async function* f(a) {\n  return a + 1;\n}\n"),
    ("a.js", "default", "export default (a) => {\n  return a + 1;\n};\n"),
    ("a.mjs", "f", "const g = 1,\n  f = (a) =>\n    a + 1;\n"),
    ("a.cjs", "f", "module.exports = {\n  g: 1,\n  f: function (a) {\n    return a + 1;\n  },\n  h() {},\n};\n"),
    ("a.js", "A.f", "function A() {}\nA.prototype.f = function (a) {\n\treturn a + 1;\n};"),
    ("a.jsx", "F", "export const F = memo(({ a }) => {\n  return <b>{a + 1}</b>;\n});\n"),
    ("a.tsx", "F", "export const F: FC<P> = <T,>({ a }) => (\n  <b>{a + 1}</b>\n)\n"),
    ("a.ts", "A.f", "export class A { f(a: number) { return a + 1 } g() {} }\n"),
    (
        "a.ts",
        "A.#f",
        "class A {\n  /** Doc. */\n  @log()\n  static #f = (a: number) => {\n    return a + 1;\n  };\n}\n",
    ),
    (
        "a.ts",
        "N.f",
        "namespace N {\n  export function f(a: number): number\n  export function f(a: any)\n  {\n    return a + 1\n  }\n}\n",
    ),
    (
        "a.ts",
        "g.f",
        "\ufeff// é\r\nfunction g() {\r\n  function f(a) {  \r\n    return `\r\n` + a + 1;\r\n  }\r\n}\r\n",
    ),
    ("a.go", "S.F", "package a\r\n\r\n//go:noinline\r\nfunc (s *S[T]) F(a int) int {\r\n\treturn a + 1\r\n}"),
    ("a.ts", "f", "function f(o) {\n  o.g = () => a + 1;\n}\n"),
    ("a.ts", "f", "interface I<in out T> {}\nuse({\n  f: () => a + 1,\n});\n"),
    ("a.go", "f", "package a\n\nvar f = func(a int) int {\n\treturn a + 1\n}\n"),
]


@pytest.mark.parametrize(("path", "name", "text"), FORMS)
def test_only_the_edit_changes_and_undo_restores_each_byte(project, model, path, name, text):
    project.write(path, text.encode())
    model.will(replacing("a + 1", "a + 2"))
    result = project.quick_fix(f"{path}::{name}")
    assert result.status == "applied", result
    assert project.read(path) == text.replace("a + 1", "a + 2")
    assert project.caveman("undo").code == 0
    assert project.read(path) == text


def test_a_method_comes_back_unindented_with_imports_a_helper_and_a_rewritten_neighbour(cart, model):
    before = cart.read("src/cart.ts")
    model.will("""Here you go:
```typescript
import { UnknownProduct } from './catalog'
import assert from 'node:assert'
import { unused } from 'unused'

const isCount = (n: number) => Number.isInteger(n);

add(sku: string, quantity: number): void {
    assert(isCount(quantity), new UnknownProduct(sku));
    this.note(sku);
    const product = this.catalog.find(sku);
    this.lines.push({ product, quantity });
}

private note(sku: string) {
    console.log(sku);
}

receipt(): string { return ""; }
```""")
    result = cart.quick_fix("src/cart.ts::Cart.add")
    assert cart.read("src/cart.ts") == (
        before.replace(
            'taxRate } from "./catalog";\n',
            'taxRate, UnknownProduct } from "./catalog";\nimport assert from "node:assert";\n',
        )
        .replace("export class", "const isCount = (n: number) => Number.isInteger(n);\n\nexport class")
        .replace("  add(", "  private note(sku: string) {\n    console.log(sku);\n  }\n\n  add(")
        .replace("void {\n", "void {\n    assert(isCount(quantity), new UnknownProduct(sku));\n    this.note(sku);\n")
    )
    assert result.notes == (
        'This part of the reply was left out: import { unused } from "unused";',
        "The reply also rewrote receipt; that was left as it is.",
    )
    assert cart.caveman("undo").code == 0
    assert cart.read("src/cart.ts") == before


def test_the_doc_comment_export_and_template_survive(cart, model):
    before = cart.sources()
    model.will(
        block(
            "// src/money/cents.ts\nfunction percentOf(amount: Cents, percent: number): Cents {\n  const share = (amount * percent) / 100;\n  return Math.floor(share);\n}"
        )
    )
    assert "doc comment" in cart.quick_fix("src/money/cents.ts::percentOf").notes[0]
    assert cart.read("src/money/cents.ts") == before["src/money/cents.ts"].decode().replace("h.round", "h.floor")
    model.will(
        block(
            'receipt(): string {\n  const rows = [""];\n  return `Receipt\n${rows.join("\\n")}\n  Total ${formatCents(this.total())}`;\n}'
        )
    )
    cart.quick_fix("src/cart.ts::receipt")
    assert '    const rows = [""];\n    return `Receipt\n${rows.join("\\n")}\n  Total ${' in cart.read("src/cart.ts")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", 'import "fmt"\n\n'),
        ('import "os"\n\n', 'import (\n\t"fmt"\n)\n\n'),
        ('import "io"\n\n', 'import (\n\t"fmt"\n\t"io"\n)\n\n'),
        ('import (\n\t"os"\n\n\t"a.b/c"\n)\n\n', 'import (\n\t"fmt"\n\n\t"a.b/c"\n)\n\n'),
        ('import (\n\t"a.b/c"\n)\n\n', 'import (\n\t"fmt"\n\n\t"a.b/c"\n)\n\n'),
    ],
)
def test_go_imports_come_and_go_with_the_edit(project, model, before, after):
    text = "package a\n\n{}func F() {{\n\t{}.Exit(1)\n}}\n"
    project.write("a.go", text.format(before, "os"))
    model.will(block('package a\nimport "fmt"\nfunc F() {\n    fmt.Exit(1)\n}'))
    project.quick_fix("a.go::F")
    assert project.read("a.go") == text.format(after, "fmt")
    assert project.caveman("undo").code == 0
    assert project.read("a.go") == text.format(before, "os")


def test_a_required_module_is_imported_in_the_manner_of_the_file(tmp_path, model):
    slugs = Project(tmp_path / "slugs", "slugs")
    model.will(block('import { ok } from "node:assert";\nfunction words(text) {\n  return ok(text);\n}'))
    slugs.quick_fix("lib/text.js::words")
    assert slugs.read("lib/text.js").startswith('"use strict";\n\nconst { ok } = require("node:assert");\n\n/** L')


def test_files_that_cannot_be_used(project, model):
    project.write_all({"a.rs": "fn f() {}", "b.ts": "function f() {}\nlet = = ;\n", "c.go": b"package c // \xe9"})
    assert ".py, .js, .jsx, .mjs, .cjs, .ts, .tsx, .mts, .cts, .go" in project.fix("a.rs::f").message
    assert "b.ts:2 has a syntax error" in project.fix("b.ts::f").message
    assert "UTF-8" in project.fix("c.go::f").message


def test_batch_and_hook_take_every_language(project, model):
    files = {"a.py": "def f():\n    return 1\n", "a.ts": "function f() {\n  return 1;\n}\n"}
    project.write_all(files | {"a.go": "package a\n\nfunc f() int {\n\treturn 1\n}\n"})
    project.commit_all()
    model.will(replacing("1", "2"))
    assert [
        row["status"] for row in project.caveman("batch", "*::f", "-m", "two", "--verify", "syntax", "--json").rows
    ] == ["applied"] * 3
    project.git("add", "-u")
    model.will(replacing("2", "3"))
    assert project.caveman("hook", "-m", "three", "--verify", "syntax").code == 1
    assert all("return 3" in project.read(path) for path in ("a.py", "a.ts", "a.go"))


@pytest.mark.parametrize(
    ("path", "partial", "rest"),
    [
        (
            "m.py",
            "class Cart:\n    LIMIT = 3\n\n    def is_full(self):\n        return self.n > self.LIMIT\n",
            "    n = 0\n",
        ),
        (
            "m.ts",
            "class Cart {\n  LIMIT = 3;\n\n  is_full() {\n    return this.n > this.LIMIT;\n  }\n}\n",
            "  n = 0;\n",
        ),
    ],
)
def test_a_method_and_its_constant_may_come_in_one_partial_class(project, model, path, partial, rest):
    head, _, body = partial.partition("\n")
    project.write(path, f"{head}\n{rest}{body}")
    model.will(block(partial.replace("3", "5").replace(">", ">=")))
    project.quick_fix(f"{path}::Cart.is_full", also=[f"{path}::Cart.LIMIT"], rounds=1)
    assert project.read(path) == f"{head}\n{rest}{body}".replace("3", "5").replace(">", ">=")
