"""The law for replies, over generated ones: each statement is written, is an echo, or is named. What is written runs."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caveman_refactor.prompt.reply import code_blocks
from indexer.codebase import Codebase
from indexer.errors import UnusableCode
from indexer.languages.permits import Permits
from indexer.source import Source
from indexer.splice.parts import Part, notes_on, splice


@dataclass(frozen=True)
class Form:
    """A statement in which NAME becomes a name of its own, and the expression by which the target gets 1 from it."""

    code: str
    use: str = ""
    is_member: bool = False


@dataclass(frozen=True)
class Language:
    path: str
    file: str
    target: str  # with SUM in place of what it returns
    margin: str  # of the target in its file
    forms: tuple[Form, ...]
    echoes: tuple[str, ...]
    wrapper: str = ""


def alone(text):
    """Give what does not parse a block of its own, as any block that holds it is unusable."""
    return f"```\n```\n{text}\n```\n```"


PYTHON = Language(
    "m.py",
    "import os\n\n\ndef early():\n    return late()\n\n\nclass Box:\n    def size(self):\n        return 0\n\n\n"
    "def late():\n    return 1\n\n\nLATE = 1\n",
    "def size(self):\n    return SUM",
    "    ",
    (
        Form("import math as NAME", "NAME.floor(1.5)"),
        Form("from math import floor as NAME", "NAME(1.5)"),
        Form("NAME = 1", "NAME"),
        Form("NAME = LATE", "NAME"),
        Form("NAME: int = early()", "NAME"),
        Form("NAME = []\nNAME.append(1)", "NAME[0]"),
        Form("NAME = {\n    'a': 1,\n}", "NAME['a']"),
        Form("# Why.\ndef NAME():\n    return 1", "NAME()"),
        Form("class NAME:\n    one = LATE", "NAME.one"),
        Form("try:\n    from absent import NAME\nexcept ImportError:\n    NAME = 1", "NAME"),
        Form("if len('NAME'):\n    NAME = 1\nelse:\n    NAME = 2", "NAME"),
        Form("def NAME(self):\n    return 1", "self.NAME()", is_member=True),
        Form("@property\ndef NAME(self):\n    return 1", "self.NAME", is_member=True),
        Form("print('NAME')"),
        Form(alone("NAME goes here, as you asked")),
        Form(alone("def NAME(:\n    return 1")),
    ),
    ("import os", "LATE = 1", "def late(): ...", "def early():\n    return late()"),
    "class Box:\nBODY",
)
JAVASCRIPT = Language(
    "m.mjs",
    'import os from "node:os";\n\nclass Box {\n  size() {\n    return 0;\n  }\n}\n\nconst LATE = 1;\n',
    "size() {\n  return SUM;\n}",
    "  ",
    (
        Form('import { basename as NAME } from "node:path";', 'NAME("a").length'),
        Form("const NAME = 1;", "NAME"),
        Form("const NAME = LATE;", "NAME"),
        Form("const NAME = [];\nNAME.push(1);", "NAME[0]"),
        Form("const NAME = () => 1;", "NAME()"),
        Form("/** Why. */\nfunction NAME() {\n  return 1;\n}", "NAME()"),
        Form("class NAME {\n  static one = LATE;\n}", "NAME.one"),
        Form("let NAME;\nif (LATE) {\n  NAME = 1;\n} else {\n  NAME = 2;\n}", "NAME"),
        Form("NAME() {\n  return 1;\n}", "this.NAME()", is_member=True),
        Form('console.log("NAME");'),
        Form(alone("NAME goes here, as you asked")),
    ),
    ('import os from "node:os";', "const LATE = 1;"),
    "class Box {\nBODY\n}",
)
GO = Language(
    "m.go",
    "package m\n\nconst Late = 1\n\ntype Box struct{}\n\nfunc (b Box) size() int {\n\treturn 0\n}\n",
    "func (b Box) size() int {\n\treturn SUM\n}",
    "",
    (
        Form('import NAME "strings"', 'NAME.Count("a", "a")'),
        Form("const NAME = Late", "NAME"),
        Form("var (\n\tNAME = 1\n)", "NAME"),
        Form("// Why.\nfunc NAME() int {\n\treturn 1\n}", "NAME()"),
        Form("type NAME int", "int(NAME(1))"),
        Form("func (b Box) NAME() int {\n\treturn 1\n}", "b.NAME()"),
        Form(alone("NAME goes here, as you asked")),
    ),
    ("package m", "const Late = 1"),
)


@st.composite
def replies(draw, language):
    """A reply, the names in it, and those of them that its target uses."""
    forms = draw(st.lists(st.sampled_from(language.forms), max_size=5))
    named = {f"part{number}x": form for number, form in enumerate(forms)}
    used = [name for name, form in named.items() if form.use and draw(st.booleans())]
    total = " + ".join(["10", *(named[name].use.replace("NAME", name) for name in used)])

    def code(is_member):
        return [form.code.replace("NAME", name) for name, form in named.items() if form.is_member == is_member]

    members = "\n\n".join(draw(st.permutations([language.target.replace("SUM", total), *code(True)])))
    shapes = [members, indent(members, language.margin)]
    if language.wrapper:
        shapes.append(language.wrapper.replace("BODY", shapes[1]))
    echoes = draw(st.lists(st.sampled_from(language.echoes), max_size=2, unique=True))
    chunks = draw(st.permutations([draw(st.sampled_from(shapes)), *code(False), *echoes]))
    separators = st.sampled_from(["\n\n", "\n\n\n", "\n```\nAnd:\n```\n"])
    return "```\n" + "".join(chunk + draw(separators) for chunk in chunks) + "```", list(named), used


def run_python(text):
    namespace = {}
    exec(text, namespace)
    return namespace["Box"]().size()


def run_javascript(text):
    program = f"{text}\nconsole.log(new Box().size());"
    done = subprocess.run(["node", "--input-type=module"], input=program, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return int(done.stdout)


@pytest.mark.parametrize(
    ("language", "run", "examples"),
    [(PYTHON, run_python, 300), (JAVASCRIPT, shutil.which("node") and run_javascript, 80), (GO, None, 100)],
    ids=["python", "javascript", "go"],
)
def test_each_statement_is_written_or_an_echo_or_named(language, run, examples):
    codebase, source = Codebase(Path("/nowhere"), sys.executable), Source(language.path, language.file, "utf-8")
    [target] = [function for function in codebase.functions(source) if function.short_name == "size"]
    refusals = []

    @settings(max_examples=examples)
    @given(replies(language))
    def holds(case):
        reply, names, used = case
        part = Part(target, code_blocks(reply))
        try:
            spliced = splice(codebase, source, part, Permits())
        except UnusableCode as refusal:
            refusals.append(f"{refusal}\n{reply}")
            return
        written, told = spliced.after.text, "\n".join(notes_on([part], [spliced]))
        assert [name for name in names if name in written] == used
        assert [name for name in names if name not in used and name not in told] == []
        assert not re.search(r"late|early|\bos\b", re.sub(r".*part\dx.*", "", told), re.IGNORECASE), "an echo is named"
        if run:
            assert run(written) == 10 + len(used)

    holds()
    assert len(refusals) <= examples // 20, refusals[0]  # or refusing everything would satisfy the law
