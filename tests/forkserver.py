"""Start pytest, mypy and the search for differences as forks of a process that has already imported them.

On a project of a few lines, those imports are most of the cost. A fork cannot be sandboxed and keeps its server's
hash seed, so only tests that leave out the sandbox use this. All the others start the tools as users do.
"""

import gc
import importlib
import json
import os
import runpy
import select
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress

# How a command line names each tool, and what its server imports.
_TOOLS = {
    " -m pytest ": [
        "pytest",
        "_pytest.unittest",
        "pdb",
        "_pytest.junitxml",
        "_pytest.logging",
        "_pytest.cacheprovider",
    ],
    " -m mypy ": ["mypy.main", "mypy.build"],
    "verifiers.preserve.search": ["verifiers.preserve.search"],
}
_LONGEST_MESSAGE = 1 << 20


@contextmanager
def serving():
    """Yield the address of a server for each tool. The servers end when their input closes."""
    addresses = {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        for number, (tool, modules) in enumerate(_TOOLS.items()):
            addresses[tool] = f"{folder}/{number}"
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
                listener.bind(addresses[tool])
                listener.listen()
                argv = [sys.executable, __file__, str(listener.fileno()), *modules]
                options = {"env": {"PYTHONHASHSEED": "0"}, "stdin": subprocess.PIPE, "pass_fds": [listener.fileno()]}
                servers.enter_context(subprocess.Popen(argv, **options))
        yield addresses


def forking(start, addresses):
    """Wrap `NoSandbox.start`, so that a tool with a server is forked."""

    def start_or_fork(sandbox, argv, **options):
        for tool, address in addresses.items():
            if argv[0] == sys.executable and tool in " ".join(argv[:4]):
                return _Fork(address, argv, **options)
        return start(sandbox, argv, **options)

    return start_or_fork


class _Fork:
    """As much of a `Popen` as the runner uses."""

    def __init__(self, address, argv, cwd, env, stdin, stdout, stderr, start_new_session):
        self._connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._connection.connect(address)
        order = json.dumps({"arguments": argv[1:], "cwd": str(cwd), "variables": env})
        socket.send_fds(self._connection, [order.encode()], [file.fileno() for file in (stdin, stdout, stderr)])
        self.pid, self.returncode = int(self._connection.recv(20)), None

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._connection], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired("a fork", timeout)
            self.returncode = int(self._connection.recv(20))
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._connection:
            self.wait()


def _serve(listener):
    """Fork for each connection, and report the exit code to it. Only a fork returns, with its connection."""
    running = {}
    while True:
        for ready in select.select([sys.stdin, listener, *running], [], [])[0]:
            if ready is sys.stdin:
                sys.exit()
            if ready is listener:
                connection = listener.accept()[0]
                if not (child := os.fork()):
                    return connection
                running[os.pidfd_open(child)] = child, connection
                continue
            child, connection = running.pop(ready)
            os.close(ready)
            with connection, suppress(ConnectionError):
                connection.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _take_order(connection):
    """Become the process that was asked for, and return its arguments."""
    message, streams, *_ = socket.recv_fds(connection, _LONGEST_MESSAGE, 3)
    order = json.loads(message)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin, sys.stdout, sys.stderr = (open(n, mode, closefd=False) for n, mode in enumerate("rww"))  # noqa: SIM115
    os.setsid()
    os.chdir(order["cwd"])
    os.environ.clear()
    os.environ.update(order["variables"])
    with connection:
        connection.send(b"%d" % os.getpid())
    return order["arguments"]


def _run(arguments):
    """Do as `python -m MODULE` or `python -I -c CODE` does."""
    if arguments[0] == "-I":
        sys.argv = ["-c", *arguments[3:]]
        exec(arguments[2], {})
        return
    sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    sys.modules.pop("sitecustomize", None)
    with suppress(ModuleNotFoundError):
        importlib.import_module("sitecustomize")
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    sys.argv = arguments[1:]
    runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)


def main():
    del sys.path[0]  # this folder; -P would do it, but mypy would then take a project for an installed package
    descriptor, *modules = sys.argv[1:]
    for module in modules:
        importlib.import_module(module)
    gc.freeze()
    with socket.socket(fileno=int(descriptor)) as listener:
        connection = _serve(listener)
    _run(_take_order(connection))


if __name__ == "__main__":
    main()
