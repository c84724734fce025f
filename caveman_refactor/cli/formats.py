"""A check's result for other programs: GitHub's annotations and job summary, and SARIF. Text stays text in each."""

import html
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import PurePosixPath
from urllib.parse import quote

from caveman_refactor.tasks.check.inspection import Annotation, Inspection

_LEVELS_OF_GITHUB = {"error": "error", "warning": "warning", "note": "notice"}
_IN_A_MESSAGE, _IN_A_PROPERTY = "%\r\n", "%\r\n:,"  # what a workflow command needs escaped
_MOST_ROWS, _MOST_CHARACTERS = 200, 2_000  # a summary may have 1 MiB


def workflow_commands(found: Inspection, prefix: PurePosixPath) -> Iterator[str]:
    """Yield GitHub's annotations. `prefix` leads from the top of the repository to the project."""
    for remark in found.annotations:
        properties = {"file": str(prefix / remark.path), "line": str(remark.line)} if remark.path else {}
        properties["title"] = f"caveman {remark.rule}"
        listed = ",".join(f"{name}={_escaped(value, _IN_A_PROPERTY)}" for name, value in properties.items())
        yield f"::{_LEVELS_OF_GITHUB[remark.level]} {listed}::{_escaped(remark.message, _IN_A_MESSAGE)}"
    yield f"::notice title=caveman {found.status}::{_escaped(found.message, _IN_A_MESSAGE)}"


def job_summary(found: Inspection, prefix: PurePosixPath) -> str:
    """Write Markdown that is one block of HTML with no blank line, in which no text is read as Markdown."""
    rows = [_row(check.name, check.outcome, check.detail.strip().partition("\n")[0]) for check in found.checks]
    for remark in found.annotations[:_MOST_ROWS]:
        rows.append(_row(remark.rule, f"{prefix / remark.path}:{remark.line}" if remark.path else "", remark.message))
    if more := len(found.annotations[_MOST_ROWS:]):
        rows.append(_row("", "", f"and {more:,} more"))
    parts = [
        f"<h3>caveman check: {found.status}</h3>",
        f"<p>{_as_text(found.message)}</p>",
        "<table>",
        *rows,
        "</table>",
    ]
    return "\n".join(parts) + "\n\n"


def sarif(found: Inspection, prefix: PurePosixPath) -> dict[str, object]:
    rules = [{"id": rule} for rule in dict.fromkeys(remark.rule for remark in found.annotations)]
    run = {
        "tool": {"driver": {"name": "caveman", "version": version("caveman-refactor"), "rules": rules}},
        "invocations": [{"executionSuccessful": found.status != "unchecked"}],
        "results": [_sarif_result(remark, prefix) for remark in found.annotations],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _sarif_result(remark: Annotation, prefix: PurePosixPath) -> dict[str, object]:
    # In a message, braces would be placeholders and square brackets links.
    text = remark.message.translate({ord("{"): "{{", ord("}"): "}}", ord("["): "\\[", ord("]"): "\\]"})
    # GitHub drops a result that has no place.
    uri = quote(str(prefix / remark.path), errors="surrogateescape")
    place = {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}, "region": {"startLine": remark.line}}
    result = {"ruleId": remark.rule, "level": remark.level, "message": {"text": text}}
    return {**result, "locations": [{"physicalLocation": place}]}


def _escaped(text: str, characters: str) -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in characters})


def _row(*cells: str) -> str:
    return (
        "<tr>" + "".join(f"<td><code>{_as_text(cell)}</code></td>" if cell else "<td></td>" for cell in cells) + "</tr>"
    )


def _as_text(text: str) -> str:
    return "<br>".join(html.escape(text[:_MOST_CHARACTERS]).splitlines())
