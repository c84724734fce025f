"""One tool's try at one fix, with its tokens and the model's time counted on the way to the endpoint."""

import json
import time
from dataclasses import dataclass, field

import httpx

from benchmarks.common import BIN, timed
from benchmarks.fixes.checkout import Checkout
from caveman_refactor.llm.tokens import estimate
from tests.endpoint import Answer, Endpoint, Received, completion

_MINI_SETTINGS = {
    "MSWEA_CONFIGURED": "1",
    "MSWEA_COST_TRACKING": "ignore_errors",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_API_KEY": "none",
}
_MOST_STEPS = 30


@dataclass
class Record:
    fix: str
    half: str
    tool: str
    given: str
    rank: int = 0  # of the first suspect that the maintainers changed; 0 if none is listed
    status: str = ""
    is_right: bool = False
    is_proven: bool = False
    requests: int = 0
    sent: int = 0
    received: int = 0
    seconds: float = 0  # without the model's
    said: list[str] = field(default_factory=list)


@dataclass
class Meter:
    """Passes each request on to the model, and counts it in the record."""

    record: Record
    url: str
    model: str

    def __call__(self, request: Received) -> Answer:
        started, messages = time.monotonic(), request.body["messages"]
        body = {"model": self.model, "messages": [{"role": m["role"], "content": m["content"]} for m in messages]}
        answer = httpx.post(f"{self.url}/chat/completions", json=body, timeout=900).json()
        text = answer["choices"][0]["message"]["content"]
        self.record.requests += 1
        self.record.sent += sum(estimate(message["content"]) for message in messages)
        self.record.received += estimate(text)
        self.record.seconds -= time.monotonic() - started
        return completion(text) if request.body.get("stream") else Answer(200, answer)


def locate(checkout: Checkout, record: Record) -> None:
    done = timed([BIN / "caveman", "locate", *_problem(checkout, record), "--json"], checkout.root, checkout.variables)
    found, right = json.loads(done.output), checkout.changed_definitions()
    suspects = [suspect["target"] for suspect in found.get("suspects", ())]
    record.rank = next((number for number, target in enumerate(suspects, 1) if target in right), 0)
    record.seconds, record.said = done.seconds, [found["message"]]


def caveman(checkout: Checkout, record: Record, url: str, model: str) -> None:
    """Fix with the model at `url`, and accept what would only ask for a yes, as the other agent asks nothing."""
    with Endpoint(Meter(record, url, model)) as meter:
        _fix(checkout, record, ["--yes", "--update-tests", "--api-base", meter.url])


def embedded(checkout: Checkout, record: Record, weights: str) -> None:
    """Fix with the embedded model, and judge what it would have applied after a yes."""
    results = _fix(checkout, record, ["--yes", "--local", weights, "--rounds", "2"])
    record.requests = sum(result["rounds"] for result in results)
    record.sent = sum(result["usage"]["prompt_tokens"] for result in results)
    record.received = sum(result["usage"]["completion_tokens"] for result in results)


def mini(checkout: Checkout, record: Record, url: str, model: str, program: str) -> None:
    fix = checkout.fix
    task = (
        fix.report if record.given == "report" else f"These tests fail. Fix the code, not them: {' '.join(fix.failing)}"
    )
    argv = [program, "--model-class", "litellm_textbased", "-c", "mini_textbased.yaml", "-m", f"openai/{model}"]
    argv += ["-c", f"agent.step_limit={_MOST_STEPS}", "-o", checkout.root.parent / "steps.json"]
    with Endpoint(Meter(record, url, model)) as meter:
        env = checkout.variables | _MINI_SETTINGS | {"OPENAI_API_BASE": meter.url}
        env["XDG_CONFIG_HOME"] = str(checkout.root.parent / "config")
        done = timed([*argv, "--yolo", "--exit-immediately", "-t", task], checkout.root, env)
    record.seconds += done.seconds
    record.status, record.is_right = "error" if done.code else "done", checkout.is_right()


def _fix(checkout: Checkout, record: Record, options: list[str]) -> list[dict]:
    argv = [BIN / "caveman", "fix", *_problem(checkout, record), *options, "--json"]
    done = timed(argv, checkout.root, checkout.variables)
    results = [json.loads(line) for line in done.output.splitlines()]
    record.seconds += done.seconds
    record.status = " ".join(dict.fromkeys(result["status"] for result in results)) or f"exit {done.code}"
    record.is_proven = record.status == "applied" and all(r["proof"]["outcome"] == "proven" for r in results)
    record.is_right = checkout.is_right()
    record.said = [text for result in results for text in (result["message"], *result["errors"], *result["notes"])]
    return results


def _problem(checkout: Checkout, record: Record) -> list[str]:
    if record.given == "report":
        return [checkout.fix.report]
    return [word for test in checkout.fix.failing for word in ("--test", test)]
