"""A scripted OpenAI-compatible endpoint on loopback, for tests and benchmarks."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """`body` is JSON, text, or an iterable of texts that are sent one by one."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: object
    body: dict

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def function(self):
        """The code that the prompt asks to have rewritten."""
        return re.findall(r"```\w+\n(.*?)```", self.prompt.partition("\n\nRewrite ")[0], re.DOTALL)[-1]


def events(*payloads):
    lines = [f"data: {json.dumps(payload)}\n\n" for payload in payloads]
    return Answer(200, "".join([": hold on\n\n", *lines, "data: [DONE]\n\n"]), {"Content-Type": "text/event-stream"})


def completion(text, finish="stop", prompt_tokens=50, **delta):
    return events(
        {"choices": [{"delta": {"content": text, **delta}}]},
        {"choices": [{"delta": {}, "finish_reason": finish}]},
        {"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 10}},
    )


def fault(status, message, headers=None, **fields):
    return Answer(status, {"error": {"message": message, **fields}}, headers or {})


def block(code):
    return f"```\n{code.rstrip()}\n```"


def replacing(old, new):
    """Answers with the function that was sent, changed in one place."""
    return lambda request: block(request.function.replace(old, new, 1))


class Endpoint(ThreadingHTTPServer):
    """Each step of the script is a reply's text, an Answer, or a function from the request to either."""

    request_queue_size = 128

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock = threading.Lock()
        self.will(*script)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *script):
        """The last step repeats."""
        self.script, self.received = script, []

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = Received(self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        with self.server.lock:
            step = self.server.script[min(len(self.server.received), len(self.server.script) - 1)]
            self.server.received.append(request)
        answer = step(request) if callable(step) else step
        answer = completion(answer) if isinstance(answer, str) else answer
        body = json.dumps(answer.body) if isinstance(answer.body, dict | list) else answer.body
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in {"Content-Type": "application/json", **answer.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body] if isinstance(body, str) else body:
                self.wfile.write(chunk if isinstance(chunk, bytes) else chunk.encode())

    def log_message(self, *_):
        pass
