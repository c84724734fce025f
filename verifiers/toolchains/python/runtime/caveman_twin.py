"""One version of a function, ready to be called. Each line in is a request, and each line out a list of answers.

Every request is served by a process of its own, forked from this one, so none can leave a trace for the next.
"""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import warnings
from typing import NoReturn, TextIO

import caveman_guard as guard
from caveman_messages import AreEqual, CallArguments, Halt, decode, encode
from caveman_subject import FunctionUnderTest, OutOfReach
from caveman_trial import Caller, Halted

_CPU_SECONDS, _WALL_SECONDS = 0.2, 2
_ALARMS = (signal.SIGPROF, signal.SIGALRM)


def _answers(subject: FunctionUnderTest, request: CallArguments | AreEqual) -> list[str]:
    """The child reports call by call, so what it saw before it hung or crashed still counts."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        _serve(subject, request, os.fdopen(writing, "w", buffering=1))
    os.close(writing)
    with os.fdopen(reading) as pipe:
        lines = [line for line in pipe if line.endswith("\n")]
    _, status = os.waitpid(child, 0)
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) in _ALARMS:
        lines.append(encode(Halt("does not finish", is_late=True)))
    elif status or not lines:
        lines.append(encode(Halt("crashes")))
    return lines


def _serve(subject: FunctionUnderTest, request: CallArguments | AreEqual, pipe: TextIO) -> NoReturn:
    def stop(halt: Halt) -> NoReturn:
        pipe.write(encode(halt))
        os._exit(0)

    try:
        guard.confine(keep=pipe.fileno())
        guard.on_attempt = lambda deed: stop(Halt(deed, bars_comparison=True))
        for alarm in _ALARMS:
            signal.signal(alarm, signal.SIG_DFL)
        if isinstance(request, AreEqual):
            _restart_clock(patience=10)
            pipe.write(encode(_are_equal(request)))
        else:
            for observation in Caller(subject, lambda: _restart_clock(request.patience)).observations(request):
                pipe.write(encode(observation))
        os._exit(0)
    except Halted as halted:
        stop(halted.halt)
    finally:
        os._exit(1)


def _restart_clock(patience: int) -> None:
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS * patience)
    signal.setitimer(signal.ITIMER_REAL, _WALL_SECONDS * patience)


def _are_equal(request: AreEqual) -> bool:
    one, other = (pickle.loads(bytes.fromhex(text)) for text in (request.one, request.other))
    return bool(one == other)


def main() -> None:
    requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    for descriptor in (0, 1, 2):  # the function's own reading and printing must not get in between
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    warnings.simplefilter("ignore")  # a warning names its line, which may have moved
    guard.install()
    try:
        subject = FunctionUnderTest(decode(requests.readline()))
        answers.write(encode([subject.describe()]))
    except OutOfReach as error:
        answers.write(encode([Halt(str(error))]))
        sys.exit()
    except BaseException as error:
        answers.write(encode([Halt(f"loading it fails with {type(error).__name__}: {error}")]))
        sys.exit()
    guard.on_attempt = None
    gc.freeze()  # or a collection in a child would copy all that the project has loaded
    for line in requests:
        answers.write(f"[{', '.join(answer.rstrip() for answer in _answers(subject, decode(line)))}]\n")


if __name__ == "__main__":
    main()
