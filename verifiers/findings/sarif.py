"""Findings in SARIF 2.1."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from verifiers.findings.finding import Finding, Unreadable


def in_sarif(text: str) -> list[Finding]:
    try:
        log = json.loads(text)
    except ValueError as error:
        raise Unreadable(f"its JSON is broken or cut short ({error})") from None
    if not isinstance(log, dict) or not str(log.get("version")).startswith("2.") or "runs" not in log:
        raise Unreadable("it is JSON, but not SARIF 2.1. Ask the tool for SARIF, or for its plain text")
    try:
        return [finding for run in log["runs"] for finding in _of_a_run(run)]
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise Unreadable(f"its SARIF is not as the standard has it ({error!r})") from None


def _of_a_run(run: Mapping[str, Any]) -> Iterator[Finding]:
    if run.get("results") is None or any(its.get("executionSuccessful") is False for its in run.get("invocations", ())):
        raise Unreadable("the tool says in it that its run failed")
    for result in run["results"]:
        suppressions = [its for its in result.get("suppressions") or () if its.get("status") != "rejected"]
        if suppressions or result.get("kind", "fail") != "fail" or result.get("baselineState") == "absent":
            continue
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        region, rule = place.get("region", {}), result.get("ruleId") or result.get("rule", {}).get("id")
        message = " ".join(_text(result["message"]).split()) + (f" [{rule}]" if rule else "")
        hints = tuple(_text(fix.get("description", {})) for fix in result.get("fixes") or ())
        code = region.get("snippet", {}).get("text", "").strip().partition("\n")[0].strip()
        path = _path(place.get("artifactLocation", {}), run)
        yield Finding(path, int(region.get("startLine", 0)), message, tuple(filter(None, hints)), code)


def _text(message: Mapping[str, Any]) -> str:
    return str(message.get("text") or message.get("markdown") or message.get("id") or "")


def _path(artifact: Mapping[str, Any], run: Mapping[str, Any]) -> str:
    """An address counts from the base that it names, if the run says where that is."""
    if "uri" not in artifact and "index" in artifact:
        artifact = run["artifacts"][artifact["index"]]["location"]
    base = run.get("originalUriBaseIds", {}).get(artifact.get("uriBaseId"), {}).get("uri", "")
    address: str = urljoin(base, artifact.get("uri", ""))
    return unquote(urlsplit(address).path if address.startswith("file:") else address)
