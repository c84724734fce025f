"""Refactors and callers in TypeScript, JavaScript and Go."""

import pytest

from tests.endpoint import block
from tests.tools import NODE_MODULES, needs_gopls, needs_node

pytestmark = pytest.mark.without("types", "sandbox")

TYPESCRIPT = {5: NODE_MODULES / "typescript", 7: NODE_MODULES.with_name("seven") / "node_modules/typescript"}
TAX = "/** A fifth. */\nexport function tax(n: number): number {\n  return round(n / 5);\n}\n"
FILES = {
    "package.json": '{"type": "module"}',
    "tsconfig.json": '{"compilerOptions": {"module": "esnext", "moduleResolution": "bundler", "types": []}, "include": ["src"]}',
    "src/round.ts": "export const round = Math.round;\n",
    "src/money.ts": f'import {{ round }} from "./round";\n\n{TAX}\nexport const RATE = 2;\n',
    "src/index.ts": 'export { RATE, tax } from "./money";\n',
    "tools/use.ts": 'import { tax } from "../src/index";\n\nexport const all = ["😀", { tax }, tax(1)];\n',
}


@pytest.fixture(params=[5, 7])
def money(project, request):
    project.write_all(FILES)
    (project.root / "node_modules").mkdir()
    (project.root / "node_modules/typescript").symlink_to(TYPESCRIPT[request.param])
    return project


with_the_service = pytest.mark.parametrize("money", [5], indirect=True)


def refactor(project, *arguments):
    return project.caveman(*arguments, "--json", "--verify", "syntax").json


def applied(project, *arguments):
    result = refactor(project, *arguments)
    assert result["status"] == "applied", result
    return result


@needs_node
def test_a_rename_goes_through_exports_and_leaves_keys(money):
    before = money.sources()
    applied(money, "rename", "src/money.ts::tax", "levy")
    assert money.read("src/index.ts") == 'export { RATE, levy } from "./money";\n'
    assert (
        money.read("tools/use.ts")
        == 'import { levy } from "../src/index";\n\nexport const all = ["😀", { tax: levy }, levy(1)];\n'
    )
    assert money.caveman("undo").code == 0
    assert money.sources() == before


@needs_node
def test_a_name_that_would_be_captured_is_refused(money):
    money.write(
        "src/sum.ts",
        'import { tax } from "./money";\n\nexport function sum(levy: (n: number) => number) {\n  return tax(1);\n}\n',
    )
    assert (
        "already means something else at src/sum.ts:4"
        in refactor(money, "rename", "src/money.ts::tax", "levy")["message"]
    )


@needs_node
def test_a_use_on_something_unknown_needs_a_yes(money):
    money.write("src/loose.ts", "export const call = (x: any) => x.tax(1);\n")
    result = refactor(money, "rename", "src/money.ts::tax", "levy")
    assert result["status"] == "held"
    assert "src/loose.ts:1" in result["message"]


@needs_node
def test_a_delete_names_the_users_or_takes_imports_and_exports_along(money):
    assert "tools/use.ts:3" in refactor(money, "delete", "src/money.ts::tax")["message"]
    (money.root / "tools/use.ts").unlink()
    applied(money, "delete", "src/money.ts::tax")
    assert money.read("src/money.ts") == "export const RATE = 2;\n"
    assert money.read("src/index.ts") == 'export { RATE } from "./money";\n'


@needs_node
@with_the_service
def test_a_move_keeps_what_an_index_passes_on(money):
    money.write("src/sum.ts", 'import { tax } from "./money";\n\nexport const sum = tax(1);\n')
    applied(money, "move", "src/money.ts::tax", "src/tax.ts")
    assert money.read("src/tax.ts") == f'import {{ round }} from "./round";\n\n{TAX}'
    assert money.read("src/money.ts") == 'export { tax } from "./tax";\n\nexport const RATE = 2;\n'
    assert money.read("src/sum.ts").startswith('import { tax } from "./tax";\n')


@needs_node
@with_the_service
def test_a_move_into_a_cycle_is_refused(money):
    money.change("src/money.ts", "n / 5", "n / RATE")
    assert "needs RATE" in refactor(money, "move", "src/money.ts::tax", "src/tax.ts")["message"]
    applied(money, "move", "src/money.ts::tax", "src/round.ts", "--along")
    assert "import" not in money.read("src/round.ts")
    assert "RATE = 2" in money.read("src/round.ts")


@needs_node
@with_the_service
def test_a_helper_that_moves_along_stays_private(money):
    code = 'import { sep } from "node:path";\n\nconst TWICE = sep + sep;\n\nexport const root = () => TWICE;\n'
    money.write("src/a.ts", code)
    applied(money, "move", "src/a.ts::root", "src/b.ts", "--along")
    assert money.read("src/b.ts") == code


@needs_node
@with_the_service
def test_plain_modules_still_run_in_node_after_a_rename_and_a_move(money):
    money.write("lib/a.js", "export function f() {\n  return 1;\n}\n")
    money.write("lib/main.js", 'const { f } = await import("./a.js");\nconsole.log(f());\n')
    applied(money, "rename", "lib/a.js::f", "g")
    applied(money, "move", "lib/a.js::g", "lib/b.js")
    assert money.run("node", "lib/main.js").out == "1\n"


@needs_node
@with_the_service
@pytest.mark.parametrize(
    ("code", "arguments", "reason"),
    [
        ("function f() {}\nmodule.exports = { f };\n", ["move", "a.js::f", "b.js"], "CommonJS"),
        ("export default function f() {}\n", ["move", "a.js::f", "b.js"], "default export"),
        ("const t = {};\nt.x = 1;\nexport const f = () => t.x;\n", ["move", "a.js::f", "b.js", "--along"], "alters t"),
        ("export class K { f() {} }\n", ["delete", "a.js::K.f"], "shares a line with K"),
    ],
)
def test_what_would_go_wrong_is_refused(money, code, arguments, reason):
    money.write("a.js", code)
    assert reason in refactor(money, *arguments)["message"]


@needs_node
@pytest.mark.parametrize("slugs", ["jest"], indirect=True)
def test_a_rename_in_commonjs(slugs):
    slugs.write("lib/a.js", "function tax(n) {\n  return n;\n}\n\nmodule.exports = { tax };\n")
    slugs.write("lib/b.js", 'const { tax } = require("./a");\n\nmodule.exports = tax(require("./a").tax(1));\n')
    before = slugs.sources()
    applied(slugs, "rename", "lib/a.js::tax", "levy")
    assert slugs.sources() == before | {
        path: before[path].replace(b"tax", b"levy") for path in ("lib/a.js", "lib/b.js")
    }


@needs_node
def test_callers_follow_a_signature(money, model):
    money.write("tools/use.ts", 'import { tax } from "../src/index";\n\nexport function sum() {\n  return tax(1);\n}\n')
    model.will(
        block(TAX.replace("n: number", "n: number, m: number")),
        block("export function sum() {\n  return tax(1, 2);\n}"),
    )
    result = money.quick_fix("src/money.ts::tax", callers=True)
    assert (result.status, result.unresolved) == ("applied", ())
    assert "tax(1, 2)" in money.read("tools/use.ts")


@pytest.mark.parametrize(
    ("path", "code", "remedy"),
    [
        ("a.ts", "export function f() {}\n", "npm install --save-dev typescript"),
        ("a.go", "package a\n\nfunc f() {}\n", "go install golang.org/x/tools/gopls@latest"),
    ],
)
def test_a_missing_tool_is_named(project, monkeypatch, path, code, remedy):
    project.write(path, code)
    for variable in ("PATH", "GOBIN"):
        monkeypatch.setenv(variable, str(project.root))
    assert remedy in project.quick_fix(f"{path}::f", "rename to g").message


GO = {
    "go.mod": "module example.com/m\n\ngo 1.21\n",
    "m.go": 'package m\n\nimport (\n\t"fmt"\n\t"strings"\n)\n\n// Tag marks a word.\nfunc Tag(s string) string {\n\treturn strings.ToUpper(s)\n}\n\ntype ID int\n\nfunc (id ID) String() string {\n\treturn fmt.Sprint(int(id))\n}\n',
    "m_windows.go": 'package m\n\nfunc drive() string {\n\treturn Tag("c")\n}\n',
    "m_test.go": 'package m\n\nimport "fmt"\n\nfunc ExampleTag() {\n\tfmt.Println(Tag("a"))\n\t// Output: A\n}\n',
}


@pytest.fixture
def module(project):
    project.write_all({path: text.encode() for path, text in GO.items()})
    return project


@needs_gopls
@pytest.mark.without()
def test_a_go_rename_reaches_examples_and_other_platforms(module):
    result = module.caveman("rename", "m.go::Tag", "Mark", "--json").json
    assert result["status"] == "applied", result
    assert {path: module.read(path) for path in GO} == {path: text.replace("Tag", "Mark") for path, text in GO.items()}


@needs_gopls
def test_a_go_method_that_a_library_calls_needs_a_yes(module):
    assert "fmt/print.go" in refactor(module, "delete", "m.go::ID.String")["message"]
    assert "m_windows.go:4" in refactor(module, "delete", "m.go::Tag")["message"]


@needs_gopls
def test_what_gopls_refuses_is_passed_on(module):
    assert "gopls refuses" in refactor(module, "rename", "m.go::Tag", "ID")["message"]


@needs_gopls
def test_a_go_move_stays_in_its_package(module):
    assert "within its package" in refactor(module, "move", "m.go::Tag", "other/tag.go")["message"]
    assert "same terms" in refactor(module, "move", "m.go::Tag", "tag_linux.go")["message"]
    module.write("start.go", "package m\n\nfunc init() {}\n")
    assert refactor(module, "move", "start.go::init", "z.go")["status"] == "held"
    applied(module, "move", "m.go::Tag", "tag.go")
    assert (
        module.read("tag.go")
        == 'package m\n\nimport "strings"\n\n// Tag marks a word.\nfunc Tag(s string) string {\n\treturn strings.ToUpper(s)\n}\n'
    )
    assert "strings" not in module.read("m.go")


@needs_gopls
def test_go_callers_follow_a_signature(module, model):
    (module.root / "m_test.go").unlink()
    tag = "// Tag marks a word.\nfunc Tag(s string, n int) string {\n\treturn strings.ToUpper(s)\n}"
    model.will(block(tag), block('func drive() string {\n\treturn Tag("c", 1)\n}'))
    assert module.quick_fix("m.go::Tag", callers=True).status == "applied"
    assert 'Tag("c", 1)' in module.read("m_windows.go")
