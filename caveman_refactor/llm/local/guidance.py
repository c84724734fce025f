"""Hold a small model to the form of a reply, which llama.cpp's server can do and a hosted one cannot."""

import json
import re

from caveman_refactor.llm import Request
from caveman_refactor.llm.wire import Json

NO_THINKING: Json = {"chat_template_kwargs": {"enable_thinking": False}}
# A grammar binds from the first token. If the template opens a thought all the same, the server would take the whole
# reply for reasoning.
_AS_WRITTEN: Json = {"reasoning_format": "none"}


def guidance(request: Request) -> Json:
    """For a rewrite, one fenced block: perhaps imports, then the function as it began, up to its name."""
    if request.openings:
        return {"grammar": f"root ::= ({' | '.join(map(json.dumps, request.openings))}) .*", **_AS_WRITTEN}
    function = request.rewriting
    name = function and re.search(rf"\b{re.escape(function.short_name)} ?[(\[<=:]", function.text)
    if not (function and name):
        return {}
    opening = function.text[: name.end()].replace("\r\n", "\n")
    grammar = rf"""
        root ::= "```" [a-z]{{1,10}} "\n" (import{{1,4}} "\n"{{0,2}})? {json.dumps(opening, ensure_ascii=False)} .*
        import ::= ("import " | "from ") [^\n]{{1,100}} "\n"
    """
    return {"grammar": grammar, "stop": ["\n```"], **_AS_WRITTEN}


def from_its_opening(text: str, request: Request) -> str:
    """A guided reply, without the tags that the template put before it."""
    starts = [text.index(opening) for opening in request.openings or ["```"] if opening in text]
    return text[min(starts, default=0) :]
