"""No formatter may change what code means."""

import sys

import pytest

from indexer.codebase import Codebase
from tests.endpoint import block

pytestmark = pytest.mark.without("sandbox")


LAYOUT = [
    ("m.py", "x = u'a\\'' 'b'; del (a, b)\ny = (0XFF, 1E3)\n", 'x = "a\'b"\ndel a, b\ny = (\n    0xFF,\n    1e3,\n)\n'),
    ("m.py", "def f():\n  ''' Say.\n  >>> f( 'a' )\n  '''\n", 'def f():\n    """Say.\n    >>> f("a")\n    """\n'),
    (
        "m.py",
        "from a import c #why\nimport z, b\nfrom a import b2\n",
        "import b\nimport z\nfrom a import b2, c  # why\n",
    ),
    (
        "m.js",
        "f(x=>{return (a&&(b&&c))},new A,{'a':.50,b:'\\''},/a/mg)",
        'f((x) => {\n return a && b && c;\n}, new A(), { a: 0.5, b: "\'", }, /a/gm);',
    ),
    ("m.ts", "import {b,a} from 'x'\nimport c from 'c'\n", 'import c from "c";\nimport { a, b } from "x";\n'),
    ("m.ts", "type A = (B|C); interface D {a: 1, b: 2}", "type A =\n | B\n | C;\ninterface D { a: 1; b: 2; }"),
    ("m.tsx", "x = <p a='b'>one <b>two</b> three</p>", 'x = (\n <p a="b">\n  one{" "}\n  <b>two</b> three\n </p>\n);'),
    (
        "m.go",
        'package m\nimport ("os";"fmt")\nfunc f() (int) { for ;(a); {}; return 0XF }\n',
        'package m\nimport (\n"fmt"\n"os"\n)\nfunc f() int {\nfor a {\n}\nreturn 0xF\n}\n',
    ),
]
MORE_THAN_LAYOUT = [
    ("m.py", "x = 'a  b'", "x = 'a b'"),
    ("m.py", "x = 1", "x = 1.0"),
    ("m.py", "x = (1,)", "x = (1)"),
    ("m.py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
    ("m.py", "x = 1  # type: ignore", "x = 1"),
    ("m.py", "import a, b", "import a"),
    ("m.py", "from b import x\nfrom a import x", "from a import x\nfrom b import x"),
    ("m.py", "set_up()\nimport a", "import a\nset_up()"),
    ("m.js", 'x = "✔"', 'x = "√"'),
    ("m.js", "x = 1 // ✔", "x = 1 // √"),
    ("m.js", "x = (a + b) * c", "x = a + b * c"),
    ("m.js", "[, a] = b", "[a] = b"),
    ("m.js", "for (a;;) {}", "for (;a;) {}"),
    ("m.js", "if (a); b()", "if (a) b()"),
    ("m.js", "x = `a\n  b`", "x = `a\nb`"),
    ("m.js", "x = 010", "x = 10"),
    ("m.ts", "import { a } from 'x'", "import type { a } from 'x'"),
    ("m.ts", "x = sql<Row>`a & b`", "x = sql<Row>`a | b`"),
    ("m.tsx", "x = <p>a <b /></p>", "x = <p>a\n<b /></p>"),
    ("m.go", "package m\nvar x = 1.0", "package m\nvar x = 1"),
    ("m.go", "package m\nvar x = `a  b`", "package m\nvar x = `a b`"),
]


def is_kept(tmp_path, path, old, new):
    codebase = Codebase(tmp_path, sys.executable)
    before, after = (
        codebase.language(path).meaning(codebase.decode(path, f"{text}\n".encode())) for text in (old, new)
    )
    return before.is_kept_in(after)


@pytest.mark.parametrize(("path", "old", "new"), LAYOUT)
def test_what_formatters_do_keeps_the_meaning(tmp_path, path, old, new):
    assert is_kept(tmp_path, path, old, new)


@pytest.mark.parametrize(("path", "old", "new"), MORE_THAN_LAYOUT)
def test_anything_more_changes_it(tmp_path, path, old, new):
    assert not is_kept(tmp_path, path, old, new)


SLOPPY = "def f():\n    total = 1+2\n    return total, '✔'\n"
MANGLING = "sh -c 'black -q - | sed s/✔/√/' -"


@pytest.mark.parametrize("command", [MANGLING, "sh -c 'echo def' -", "sh -c 'sed s/1+2/3/' -"])
def test_code_stays_unformatted_if_the_formatter_would_change_it(project, model, command):
    project.write("m.py", "def f():\n    return 1\n")
    model.will(block(SLOPPY))
    result = project.quick_fix("m.py::f", format_command=command)
    assert project.read("m.py") == SLOPPY
    assert "left unformatted" in " ".join(result.notes)


def test_harm_elsewhere_in_the_file_does_not_keep_the_edit_unformatted(project, model):
    project.write("m.py", 'MARK = "✔"\n\n\ndef f():\n    return 1\n')
    model.will(block("def f():\n    return 1+2"))
    result = project.quick_fix("m.py::f", format_command=MANGLING)
    assert project.read("m.py") == 'MARK = "✔"\n\n\ndef f():\n    return 1 + 2\n'
    assert not result.notes
