"""The embedded model: llama.cpp's server on loopback, started for one command."""

import json
import secrets
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from caveman_refactor.config.settings import Settings
from caveman_refactor.errors import EndpointError
from caveman_refactor.events import Event, Observer
from caveman_refactor.llm import Completion, Request
from caveman_refactor.llm.client import Client
from caveman_refactor.llm.local.guidance import NO_THINKING, guidance, trimmed, without_header
from verifiers.sandbox.runner import last_words

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"


def is_installed() -> bool:
    return all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub")))


class LocalModel:
    is_small = True

    def __init__(self, settings: Settings, observer: Observer) -> None:
        self._wanted = DEFAULT_MODEL if settings.local in ("", "default") else settings.local
        self.name, self.max_tokens = Path(self._wanted).name, settings.max_tokens
        self._settings, self._observer = settings, observer
        self._resources, self._starting = ExitStack(), threading.Lock()
        self._client: Client | None = None

    def complete(self, request: Request) -> Completion:
        with self._starting:
            self._client = self._client or self._start()
        guide = guidance(request)
        reply = self._client.complete(without_header(request, self.name), {**NO_THINKING, **guide})
        return replace(reply, text=trimmed(reply.text, request)) if guide else reply

    def close(self) -> None:
        self._resources.close()

    def _start(self) -> Client:
        from caveman_refactor.llm.local.weights import gguf_file

        weights = gguf_file(self._wanted, self._observer)
        self._observer.tell(Event("step", f"Loading {self.name}", is_shared=True))
        log = self._resources.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        argv = [sys.executable, "-P", str(Path(__file__).with_name("server.py"))]
        pipe = subprocess.PIPE
        server = subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=log, text=True, start_new_session=True)
        self._resources.enter_context(server)
        self._resources.callback(server.kill)
        assert server.stdin and server.stdout
        key = secrets.token_urlsafe(24)  # by pipe, as other users can read a command line
        server.stdin.write(json.dumps({"weights": str(weights), "key": key}) + "\n")
        server.stdin.flush()
        address = next((line.strip() for line in server.stdout if line.startswith("http://")), "")
        if not address:
            log.seek(0)
            raise EndpointError(f"The embedded model could not load {weights}: {last_words(log.read())}")
        settings = Settings(
            api_base=f"{address}/v1",
            api_key=key,
            model=self.name,
            temperature=self._settings.temperature,
            top_p=self._settings.top_p,
            request_timeout=self._settings.request_timeout,
        )
        client = Client(settings, self._observer)
        self._resources.callback(client.close)
        return client
