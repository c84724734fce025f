"""The forms of replies, in llama.cpp's notation."""

import json
import re
from collections.abc import Sequence

from indexer.codebase import family_of
from indexer.source.target import Target

_LONG_DOCSTRING = re.compile(r':\s*\n\s*[ru]?"""(?:(?!.*""").*\n){5}')
_SIGNATURE_THEN_CODE = r"""([^\n]* [^:\n] "\n")* [^\n]* ":\n" [ \t]+ ([^ \t\n"'r] | "r" [^"]) .*"""
_IN_BRACKETS = r"""[({] "\n" ("\n"? [ \t] [^\n]{1,120} "\n"){1,12} [)}] [^\n]{0,120}"""
_REST_OF_AN_IMPORT = rf"([^\n]{{0,200}} ([^\n({{] | {_IN_BRACKETS}))"
_OR_A_REQUIRE = r"""| "const " [^\n=]{1,80} "= require(" [^\n]{1,120} "\n" """
_ENDS_OF_A_TEST = {
    ".py": ('"async "? "def test"', '""'),
    ".go": ('"func Test"', r'"}\n"'),
    ".js": ('("test" | "it") "("', r'"})" ";"? "\n"'),
}


def opening_with(openings: Sequence[str]) -> str:
    return f"root ::= ({' | '.join(map(json.dumps, openings))}) .*"


def rewrite_of(function: Target, fence: str, docs_can_stay: bool) -> str:
    """Allow one block: perhaps imports, then the function as it began, up to its name."""
    if not (name := re.search(rf"\b{re.escape(function.short_name)} ?[(\[<=:]", function.text)):
        return ""
    opening = json.dumps(function.text[: name.end()].replace("\r\n", "\n"), ensure_ascii=False)
    # A docstring that the reply leaves out is put back.
    skips_docstring = docs_can_stay and function.path.endswith(".py") and _LONG_DOCSTRING.search(function.text)
    require = _OR_A_REQUIRE if function.path.endswith((".js", ".cjs")) else ""
    return rf"""
        root ::= "{fence}" [a-z]{{1,10}} "\n" (import{{1,4}} "\n"{{0,2}})? {opening} rest
        rest ::= {_SIGNATURE_THEN_CODE if skips_docstring else ".*"}
        import ::= ("import " | "from ") {_REST_OF_AN_IMPORT} "\n" {require}
    """


def tests_for(path: str, in_a_class: bool) -> str:
    """Allow up to three tests, as a small model would never stop. The fence or a fourth's first line ends them."""
    start, end = _ENDS_OF_A_TEST[family_of(path)]
    group, margin = (r'"class " [^\n]{1,120} ":\n" "\n"?', '"    "') if in_a_class else ("", "")
    return rf"""
        root ::= "```" [a-z]{{1,10}} "\n" import{{0,5}} {group} test{{1,3}} ("```" | {margin} {start})
        import ::= ("import " | "from " | "const " | "package ") {_REST_OF_AN_IMPORT} "\n"{{1,3}}
        test ::= {margin} {start} [^\n]{{1,120}} "\n" line{{1,6}} {end} "\n"{{0,2}}
        line ::= "\n"? {margin} [ \t]{{1,16}} [^ \t\n#/"] [^\n]{{0,160}} "\n"
    """
