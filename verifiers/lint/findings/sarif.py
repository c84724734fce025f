"""Findings in SARIF 2.1."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from verifiers.lint.findings.finding import Finding, Unreadable

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d+)\}")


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
    has_failed = any(invocation.get("executionSuccessful") is False for invocation in run.get("invocations", ()))
    if has_failed or run.get("results") is None:
        raise Unreadable("the tool says in it that its run failed")
    for result in run["results"]:
        is_suppressed = any(entry.get("status") != "rejected" for entry in result.get("suppressions") or ())
        if is_suppressed or result.get("kind", "fail") != "fail" or result.get("baselineState") == "absent":
            continue
        place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
        region, tool = place.get("region", {}), _tool_of(result, run)
        rule = _rule_of(result, tool)
        strings = {**tool.get("globalMessageStrings", {}), **rule.get("messageStrings", {})}
        rule_id = result.get("ruleId") or rule.get("id")
        message = " ".join(_text(result["message"], strings).split()) + (f" [{rule_id}]" if rule_id else "")
        hints = tuple(_text(fix.get("description", {}), strings) for fix in result.get("fixes") or ())
        code = region.get("snippet", {}).get("text", "").strip().partition("\n")[0].strip()
        path = _path(place.get("artifactLocation", {}), run)
        yield Finding(path, int(region.get("startLine", 0)), message, tuple(filter(None, hints)), code)


def _tool_of(result: Mapping[str, Any], run: Mapping[str, Any]) -> Mapping[str, Any]:
    """Find the part of the tool that defines the result's rule: an extension, or else the driver."""
    tool, reference = run.get("tool", {}), result.get("rule", {}).get("toolComponent", {})
    index = reference.get("index", -1)
    return dict(tool["extensions"][index] if index >= 0 else tool.get("driver", {}))


def _rule_of(result: Mapping[str, Any], tool: Mapping[str, Any]) -> Mapping[str, Any]:
    rules, reference = tool.get("rules") or [], result.get("rule", {})
    index = result.get("ruleIndex", reference.get("index", -1))
    if 0 <= index < len(rules):
        return dict(rules[index])
    rule_id = result.get("ruleId") or reference.get("id")
    return dict(next((rule for rule in rules if rule.get("id") == rule_id), reference))


def _text(message: Mapping[str, Any], strings: Mapping[str, Any]) -> str:
    """Return a message's own words, or the string that its `id` names, with its arguments filled in."""
    arguments = message.get("arguments") or []

    def filled(placeholder: re.Match[str]) -> str:
        if placeholder[1] is None:
            return placeholder[0][0]
        number = int(placeholder[1])
        return str(arguments[number]) if number < len(arguments) else placeholder[0]

    own = message.get("text") or message.get("markdown")
    if own and not arguments:  # many tools do not double the braces of code that they quote
        return str(own)
    template = own or strings.get(message.get("id", ""), {}).get("text") or message.get("id") or ""
    return _PLACEHOLDER.sub(filled, str(template))


def _path(artifact: Mapping[str, Any], run: Mapping[str, Any]) -> str:
    """Return an artifact's path, counted from the base that it names if the run says where that is."""
    if "uri" not in artifact and "index" in artifact:
        artifact = run["artifacts"][artifact["index"]]["location"]
    base = run.get("originalUriBaseIds", {}).get(artifact.get("uriBaseId"), {}).get("uri", "")
    address: str = urljoin(base, artifact.get("uri", ""))
    return unquote(urlsplit(address).path if address.startswith("file:") else address)
