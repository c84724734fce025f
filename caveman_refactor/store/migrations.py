"""Bring a journal of an earlier format up to date. The caller holds one transaction around all of it."""

import json
import re
import sqlite3
from collections.abc import Callable, Mapping
from typing import Any

# These words of an instruction allowed what a proposal's `allow` now names.
_ALLOWED_IN_FORMAT_1 = {
    "decorators": r"decorat|@|remov|drop|replac|instead|without|no longer",
    "docstring": r"(remov|drop|delet|strip|without).*doc",
    "suppressions": r"type:? ?ignore|noqa|nolint|ts-(ignore|expect)|eslint|(silence|suppress).*(mypy|lint|type|check)",
}


def _from_1(db: sqlite3.Connection) -> None:
    """Migrate format 1, which knew only functions: one with no name was a file, and one with no path was none."""

    def target(function: dict[str, Any]) -> dict[str, Any]:
        return function | {"kind": "function" if function["name"] else "file"}

    def part(function: dict[str, Any], proposal: dict[str, Any]) -> dict[str, Any]:
        shown = {"names": proposal["shown"], "text": ""}
        return {"target": target(function), "blocks": proposal["blocks"], "shown": shown}

    def allowed(plan: dict[str, Any]) -> list[str]:
        asked = "\n".join(step["proposal"]["instruction"] for step in plan["steps"])
        return [kind for kind, words in _ALLOWED_IN_FORMAT_1.items() if re.search(words, asked, re.IGNORECASE)]

    db.execute("ALTER TABLE runs RENAME COLUMN function TO definition")
    db.execute("ALTER TABLE runs RENAME COLUMN plan TO change")
    for id, stored_function, stored_plan in db.execute("SELECT id, definition, change FROM runs").fetchall():
        function, definition, change = json.loads(stored_function), None, None
        if function["path"]:
            definition = json.dumps(target(function))
        if stored_plan:
            plan = json.loads(stored_plan)
            parts = [part(**step) for step in plan["steps"]]
            change = json.dumps({"parts": parts, "allow": allowed(plan), "preserve": plan["preserve"]})
        db.execute("UPDATE runs SET definition = ?, change = ? WHERE id = ?", (definition, change, id))
    for row, old, new in db.execute("SELECT rowid, old, new FROM edits").fetchall():
        versions = [json.dumps(target(json.loads(stored))) for stored in (old, new)]
        db.execute("UPDATE edits SET old = ?, new = ? WHERE rowid = ?", (*versions, row))


# Each takes a journal from that format to the next.
MIGRATIONS: Mapping[int, Callable[[sqlite3.Connection], None]] = {1: _from_1}
