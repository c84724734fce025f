"""One version of a function, ready to be called. Each line in is a request, and each line out a list of answers.

Every request is served by a process of its own, forked from this one, so none can leave a trace for the next.
"""

from __future__ import annotations

import gc
import os
import signal
import sys
import warnings
from typing import NoReturn, TextIO

import caveman_guard as guard
from caveman_caller import Caller, Halted
from caveman_function import FunctionUnderTest, Unreachable
from caveman_messages import CallArguments, Halt, decode, encode

_CPU_SECONDS, _WALL_SECONDS = 0.2, 2
_ALARMS = (signal.SIGPROF, signal.SIGALRM)


def _answers(tested: FunctionUnderTest, request: CallArguments) -> list[str]:
    """Serve a request in a child. It reports call by call, so what it saw before a hang or a crash still counts."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        _serve(tested, request, os.fdopen(writing, "w", buffering=1))
    os.close(writing)
    with os.fdopen(reading) as pipe:
        lines = [line for line in pipe if line.endswith("\n")]
    _, status = os.waitpid(child, 0)
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) in _ALARMS:
        lines.append(encode(Halt("does not finish", "timeout")))
    elif status or not lines:
        lines.append(encode(Halt("crashes")))
    return lines


def _serve(tested: FunctionUnderTest, request: CallArguments, pipe: TextIO) -> NoReturn:
    def stop(halt: Halt) -> NoReturn:
        pipe.write(encode(halt))
        os._exit(0)

    try:
        guard.confine(keep=pipe.fileno())
        guard.on_attempt = lambda action: stop(Halt(action, "side effect"))
        for alarm in _ALARMS:
            signal.signal(alarm, signal.SIG_DFL)
        for observation in Caller(tested, lambda: _restart_clock(request.time_factor)).observations(request):
            pipe.write(encode(observation))
        os._exit(0)
    except Halted as halted:
        stop(halted.halt)
    finally:
        os._exit(1)


def _restart_clock(time_factor: int) -> None:
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS * time_factor)
    signal.setitimer(signal.ITIMER_REAL, _WALL_SECONDS * time_factor)


def main() -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    for descriptor in (0, 1, 2):  # the function's own reading and printing must not get in between
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    warnings.simplefilter("ignore")  # a warning names its line, which may have moved
    guard.install()
    try:
        tested = FunctionUnderTest(decode(requests.readline()))
        answers.write(encode([tested.describe()]))
    except Unreachable as error:
        answers.write(encode([Halt(str(error))]))
        sys.exit()
    except BaseException as error:
        answers.write(encode([Halt(f"loading it fails with {type(error).__name__}: {error}")]))
        sys.exit()
    guard.on_attempt = None
    gc.freeze()  # or a collection in a child would copy all that the project has loaded
    for line in requests:
        answers.write(f"[{', '.join(answer.rstrip() for answer in _answers(tested, decode(line)))}]\n")


if __name__ == "__main__":
    main()
