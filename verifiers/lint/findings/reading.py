"""From all that a tool printed to its findings. What is not understood is never taken for a clean result."""

import re

from verifiers.lint.findings.finding import Finding, Unreadable
from verifiers.lint.findings.sarif import in_sarif
from verifiers.lint.findings.text import in_text, without_colour

MAX_BYTES = 50_000_000
_JSON = re.compile(r"""\s*(?:\{\s*["}]|\[\s*[{\]])""")
_ALL_CLEAR = re.compile(r"All checks passed|Success: no issues|\b0 (errors, 0 warnings|findings|issues)|Found 0 errors")
_SOURCE_FILE = re.compile(r"\w\.(py|go|[cm]?[jt]sx?)\b")
_BREAKDOWN = re.compile(
    r"^(?:Traceback \(most recent|panic: |Oops! Something went|ruff failed|warning: Failed to lint ).*"
    r"|.*(?:INTERNAL ERROR|errors prevented further checking).*",
    re.MULTILINE,
)
_TOTAL = re.compile(r"^(?:Found (\d+) errors?(?: in |\.$)|\u2716 (\d+) problem|Ran .*: (\d+) finding)", re.MULTILINE)


def findings_in(output: str, has_succeeded: bool = False) -> list[Finding]:
    """Read a tool's output. `has_succeeded` if it is known to have ended with code 0. Raises Unreadable."""
    if _JSON.match(output):
        return in_sarif(output)
    text = without_colour(output)
    if breakdown := breakdown_in(text):
        raise Unreadable(f"the tool did not finish: {breakdown}")
    findings = in_text(text)
    # Some tools end with 0 whatever they find, so one that speaks of a file has not said that all is well.
    is_clean = (has_succeeded and not _SOURCE_FILE.search(text)) or not text.strip() or _ALL_CLEAR.search(text)
    if not findings and not is_clean:
        first = text.strip().partition("\n")[0][:120]
        raise Unreadable(f"it is not SARIF, and has no line like `path:line: message`. It begins: {first}")
    return findings


def breakdown_in(output: str) -> str:
    """Return the line which shows that the tool crashed or gave up, if any does."""
    return found[0].strip()[:200] if (found := _BREAKDOWN.search(output)) else ""


def total_claimed(output: str) -> int:
    """Add up the findings that a tool's summaries speak of."""
    return sum(int("".join(groups)) for groups in _TOTAL.findall(without_colour(output)))
