"""Talk to a process that holds one version of a function (see runtime/caveman_worker.py)."""

import os
import subprocess
from typing import Any

from verifiers.toolchains.python.runtime.caveman_messages import (
    CallArguments,
    Description,
    Halt,
    Observation,
    SearchRequest,
    Version,
    decode,
    encode,
)

Run = list[Observation | Halt]  # the calls made with one input; nothing follows a halt


class Worker:
    """A run is started and finished in two steps, so that two workers can work at once."""

    def __init__(self, request: SearchRequest, version: Version) -> None:
        pipe, variables = subprocess.PIPE, os.environ | request.variables
        self._process = subprocess.Popen(request.command, stdin=pipe, stdout=pipe, env=variables, text=True)
        self._send(version)

    def description(self) -> Description | Halt:
        """Read what the function takes. Call this once, before any run."""
        description: Description | Halt = self._receive()[0]
        return description

    def start(self, calls: CallArguments) -> None:
        self._send(calls)

    def finish(self) -> Run:
        return self._receive()

    def run(self, calls: CallArguments) -> Run:
        self.start(calls)
        return self.finish()

    def _send(self, request: Version | CallArguments) -> None:
        assert self._process.stdin
        self._process.stdin.write(encode(request))
        self._process.stdin.flush()

    def _receive(self) -> list[Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        return list(decode(line)) if line else [Halt("loading it ends the process")]
