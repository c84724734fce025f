"""Which lines of TypeScript and Go a test could run."""

import pytest
import tree_sitter_go
import tree_sitter_typescript

from caveman_refactor.edit.candidates import hunks_in
from verifiers.candidate import Candidate, Region
from verifiers.change import FileChange
from verifiers.toolchains.statements import survey

TYPESCRIPT = """import type { A } from "./a";
export type { A };
export interface Parcel {
  weight: number;
  fee(): number;
}
type Size =
  | "small"
  | "large";
declare const outside: number;
export function fee(a: string): number;
"""
GO = "type Parcel struct {\n\tWeight int\n}\n\ntype (\n\tSize int\n\tFee  interface{ Fee() int }\n)\n"


def lines_to_run(text, kind, grammar, name=""):
    region = Region("m", name, kind, range(0), range(1, text.count("\n") + 1))
    change = {"m": FileChange(None, text.encode())}
    return sorted(survey(Candidate(change, "m", (region,), hunks_in(change, change)), region, grammar).lines)


@pytest.mark.parametrize("kind", ["class", "rest", "file"])
def test_types_of_typescript_have_no_lines_to_run(kind):
    assert lines_to_run(TYPESCRIPT, kind, tree_sitter_typescript.language_typescript()) == []


@pytest.mark.parametrize("kind", ["class", "rest", "file"])
def test_types_of_go_have_no_lines_to_run(kind):
    assert lines_to_run(GO, kind, tree_sitter_go.language()) == []


@pytest.mark.parametrize(
    ("text", "kind", "lines"),
    [
        ("class Box {\n  size: number;\n  count = 0;\n}\n", "class", [1, 3]),
        ("function f() {\n  type A = 1;\n  return 1;\n}\n", "function", [1, 3]),
        ("type A = 1; export const a = 1;\n", "rest", [1]),
        ("export enum Size {\n  Small = 1,\n}\n", "class", [1, 2]),
    ],
)
def test_code_beside_types_still_has_to_run(text, kind, lines):
    assert lines_to_run(text, kind, tree_sitter_typescript.language_typescript(), "f") == lines
