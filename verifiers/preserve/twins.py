"""Talk to a process that holds one version of a function (see runtime/caveman_twin.py)."""

import os
import subprocess
from typing import Any

from verifiers.toolchains.python.runtime.caveman_messages import (
    AreEqual,
    CallArguments,
    Description,
    Halt,
    Job,
    Observation,
    Version,
    decode,
    encode,
)

Run = list[Observation | Halt]  # the calls of one trial; nothing follows a halt


class Twin:
    """Asking and hearing are apart, so that two twins can work at once."""

    def __init__(self, job: Job, version: Version) -> None:
        pipe, variables = subprocess.PIPE, os.environ | job.variables
        self._process = subprocess.Popen(job.command, stdin=pipe, stdout=pipe, env=variables, text=True)
        self._send(version)

    def description(self) -> Description | Halt:
        """To be heard once, before anything is asked."""
        description: Description | Halt = self._receive()[0]
        return description

    def start(self, trial: CallArguments) -> None:
        self._send(trial)

    def finish(self) -> Run:
        return self._receive()

    def run(self, trial: CallArguments) -> Run:
        self.start(trial)
        return self.finish()

    def are_equal(self, one: str, other: str) -> bool:
        self._send(AreEqual(one, other))
        return self._receive() == [True]

    def _send(self, request: Version | CallArguments | AreEqual) -> None:
        assert self._process.stdin
        self._process.stdin.write(encode(request))
        self._process.stdin.flush()

    def _receive(self) -> list[Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        return list(decode(line)) if line else [Halt("loading it ends the process")]
