"""Spread the reading of many files over the machine's cores.

multiprocessing will not do: forking is unsafe beside the thread that waits for the model, and spawning
runs the main script of whichever program called us again.
"""

import gc
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import TypeVar

from indexer.codebase import Codebase

T = TypeVar("T")

_FILES_WORTH_A_PROCESS = 150
_MOST_PROCESSES = 8
_START = "import sys; sys.path[:0] = sys.argv[1:]; from indexer.index.workers import serve; serve()"


def parallel_map(work: Callable[[Codebase, str], T], codebase: Codebase, paths: Sequence[str]) -> Iterator[T]:
    count = min(os.cpu_count() or 1, _MOST_PROCESSES, len(paths) // _FILES_WORTH_A_PROCESS)
    if count < 2:
        yield from (work(codebase, path) for path in paths)
        return
    command = [sys.executable, "-I", "-c", _START, str(Path(__file__).parents[2])]
    with ExitStack() as stack:
        outputs = []
        for share in range(count):
            worker = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, pipesize=1 << 20)
            stack.enter_context(worker)
            stack.callback(worker.kill)
            assert worker.stdin and worker.stdout
            pickle.dump((work, (codebase.root, codebase.python), paths[share::count]), worker.stdin)
            worker.stdin.close()
            outputs.append(worker.stdout)
        for number in range(len(paths)):
            yield pickle.load(outputs[number % count])


def serve() -> None:
    gc.set_threshold(10_000)  # a syntax tree has no cycles, so looking for them often is wasted time
    work, (root, python), paths = pickle.load(sys.stdin.buffer)
    codebase = Codebase(root, python)
    for path in paths:
        pickle.dump(work(codebase, path), sys.stdout.buffer)
