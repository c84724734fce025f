"""Hold a small model to the form of a reply, which llama.cpp's server can do and a hosted one cannot."""

from dataclasses import replace

from caveman_refactor.llm import Message, Request
from caveman_refactor.llm.local import grammars
from caveman_refactor.llm.tokens import estimate
from caveman_refactor.llm.wire import Json

NO_THINKING: Json = {"chat_template_kwargs": {"enable_thinking": False}}
# A grammar binds from the first token. If the template opens a thought all the same, the server would take the whole
# reply for reasoning.
_AS_WRITTEN: Json = {"reasoning_format": "none"}
_NO_HEADER = "/system_override "
_TOKENS_TO_GROW = 500


def without_header(request: Request, model: str) -> Request:
    """Stop SmolLM3's template from putting 35 tokens, with the date, before the system message."""
    first, *rest = request.messages
    if first.role != "system" or not model.startswith("SmolLM3"):
        return request
    return replace(request, messages=[Message("system", _NO_HEADER + first.content), *rest])


def guidance(request: Request) -> Json:
    if not request.openings:
        return {}
    guide = {"grammar": _grammar(request), **_AS_WRITTEN}
    if not request.tests_file:  # one block or one action; it would go on to explain, or to act on results unseen
        guide["stop"] = [f"\n{opening}" for opening in request.openings]
    if request.rewriting:  # a small model that runs on has begun to loop
        guide["max_tokens"] = min(request.max_tokens, 2 * estimate(request.rewriting.text) + _TOKENS_TO_GROW)
    return guide


def _grammar(request: Request) -> str:
    if request.tests_file:
        return grammars.tests_for(request.tests_file, request.tests_need_a_class)
    function = request.rewriting if request.head_can_stay else None
    rewrite = function and grammars.rewrite_of(function, request.openings[0], request.docs_can_stay)
    return rewrite or grammars.opening_with(request.openings)


def trimmed(text: str, request: Request) -> str:
    """Return a guided reply without the tags that the template put before it, or the line that ends a row of tests."""
    starts = [text.index(opening) for opening in request.openings if opening in text]
    text = text[min(starts, default=0) :]
    return text.rpartition("\n")[0] if request.tests_file else text
