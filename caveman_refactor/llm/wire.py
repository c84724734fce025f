"""The two wire formats: /chat/completions and /responses."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from caveman_refactor.config.settings import Settings
from caveman_refactor.llm import Completion, Request
from caveman_refactor.llm.reading import limit_text
from caveman_refactor.result import Usage

Json = Mapping[str, Any]
# Vendors' own words for the two finishes that matter.
_FINISHES = {
    "eos": "stop",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_length": "length",
}


class Chat:
    path = "/chat/completions"

    def body(self, request: Request, settings: Settings) -> dict[str, Any]:
        body = {
            "messages": [asdict(message) for message in request.messages],
            "max_tokens": request.max_tokens,
            "stream_options": {"include_usage": True},
        }
        if settings.prediction and request.rewriting:
            body["prediction"] = {"type": "content", "content": request.rewriting.text}
        return body

    def read(self, events: Iterable[Json]) -> Completion | None:
        text, refusal, finish, upstream_finish, usage = "", "", "", "", Usage()
        characters_of_reasoning = 0
        for event in events:
            usage = _usage(event, "prompt_tokens", "completion_tokens") or usage
            for choice in (event.get("choices") or [])[:1]:
                part = choice.get("delta") or choice.get("message") or {}
                text += _text_of(part.get("content"))
                refusal += part.get("refusal") or ""
                characters_of_reasoning += len(str(part.get("reasoning_content") or part.get("reasoning") or ""))
                limit_text(len(text) + len(refusal) + characters_of_reasoning)
                finish = str(choice.get("finish_reason") or finish).lower()
                upstream_finish = str(choice.get("native_finish_reason") or upstream_finish).lower()
        if not finish:
            return None
        if refusal:
            return Completion(refusal, "refusal", usage)
        finish = _FINISHES.get(finish, finish)
        if finish not in ("stop", "length") and upstream_finish not in ("", finish):
            finish = f"{finish}: {upstream_finish}"  # OpenRouter's own word is only "error" or "content_filter"
        return Completion(text, finish, usage)


class Responses:
    path = "/responses"

    def body(self, request: Request, settings: Settings) -> dict[str, Any]:
        return {
            "instructions": "\n".join(message.content for message in request.messages if message.role == "system"),
            "input": [asdict(message) for message in request.messages if message.role != "system"],
            "max_output_tokens": request.max_tokens,
            "store": False,
        }

    def read(self, events: Iterable[Json]) -> Completion | None:
        streamed, characters = "", 0
        for event in events:
            characters += len(str(event.get("delta") or ""))
            limit_text(characters)
            streamed += event["delta"] if event.get("type") == "response.output_text.delta" else ""
            answer = event.get("response", event)
            if answer.get("status") in ("completed", "incomplete") and "output" in answer:
                return self._completion(answer, streamed)
        return None

    def _completion(self, answer: Json, streamed: str) -> Completion:
        parts: list[Json] = []
        for item in answer["output"] or []:
            if item.get("type", "message") == "message":
                parts += item.get("content") or []
        limit_text(sum(len(part.get("text") or part.get("refusal") or "") for part in parts))
        usage = _usage(answer, "input_tokens", "output_tokens") or Usage()
        if refusal := "".join(part.get("refusal") or "" for part in parts):
            return Completion(refusal, "refusal", usage)
        finish = "stop"
        if answer["status"] == "incomplete":
            finish = (answer.get("incomplete_details") or {}).get("reason") or "length"
        return Completion(_text_of(parts) or streamed, "length" if finish == "max_output_tokens" else finish, usage)


# Each reads a stream's events, or one whole answer, and gives None if that broke off.
WIRES: Mapping[str, Chat | Responses] = {"chat": Chat(), "responses": Responses()}


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    return str(content or "")


def _usage(event: Json, prompt: str, completion: str) -> Usage | None:
    if not (usage := event.get("usage")):
        return None
    sent, received, total = (int(usage.get(name) or 0) for name in (prompt, completion, "total_tokens"))
    return Usage(sent, max(received, total - sent))  # Gemini bills its thinking, but counts it only in the total
