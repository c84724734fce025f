"""From a reply to the new file, one readable case a file. splices/README.md has their form."""

import re
import sys
from pathlib import Path

import pytest

from caveman_refactor.edit.permissions import allowed_by
from caveman_refactor.edit.size import size_of
from caveman_refactor.prompt.reply import code_blocks, without_reasoning
from indexer.codebase import Codebase
from indexer.errors import UnusableCode
from indexer.index.lookup import find_target
from indexer.splice.parts import Part, notes_on, splice
from indexer.splice.revert import Reverter

CASES = Path(__file__).parents[1] / "splices"


def sections_of(case):
    head, *parts = re.split(r"^--- (.+)\n", case.read_text(), flags=re.MULTILINE)
    fields = dict(line.split(": ", 1) for line in head.splitlines() if line)
    return fields, dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("case", sorted(CASES.glob("*/*.case")), ids=lambda case: f"{case.parent.name}/{case.stem}")
def test_splice(case, project):
    fields, sections = sections_of(case)
    project.write_all({name: text.encode() for name, text in sections.items() if "." in name})
    codebase = Codebase(project.root, sys.executable)
    source, target = find_target(codebase, fields["target"], project.root, may_be_new="new" in fields)
    part = Part(target, code_blocks(without_reasoning(sections["reply"], target.text)))
    permits = allowed_by(fields.get("allow", "").split())

    if "refused" in sections:
        with pytest.raises(UnusableCode) as refusal:
            splice(codebase, source, part, permits)
        assert sections["refused"].strip() in f"{refusal.value} {refusal.value.advice}"
        return

    spliced = splice(codebase, source, part, permits)
    assert spliced.after.text == sections["after"]
    assert notes_on([part], [spliced]) == sections.get("notes", "").splitlines()
    assert 0 <= size_of(codebase, spliced).ratio <= 1
    reverter = Reverter(codebase, source, is_used_elsewhere=lambda name: False)
    undone = reverter.revert(spliced.after, spliced.old, spliced.new, spliced.additions)
    assert undone.source.text == source.text
