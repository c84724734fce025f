"""Stop a function from writing files, starting processes or opening connections.

This keeps generated inputs from doing harm by accident. It is no defence against code that means harm.
"""

from __future__ import annotations

import os
import resource
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_ACTIONS = {
    "writes files": "os.remove os.rename os.mkdir os.rmdir os.chmod os.chown os.chflags os.link os.symlink os.truncate "
    "os.utime os.setxattr os.removexattr os.mkfifo os.mknod syslog.syslog",
    "starts or signals processes": "subprocess.Popen os.system os.exec os.posix_spawn os.spawn os.fork os.forkpty "
    "os.kill os.killpg fork_exec",
    "uses the network": "socket.connect socket.bind socket.sendto socket.sendmsg socket.getaddrinfo "
    "socket.gethostbyname socket.gethostbyaddr socket.getnameinfo",
}
_EVENTS = {event: action for action, events in _ACTIONS.items() for event in events.split()}
_MOST_MEMORY = 2 << 30


def refuse(action: str) -> None:
    raise PermissionError(f"it {action}")


# Called with what was attempted. While it is None, all is allowed.
on_attempt: Callable[[str], None] | None = refuse


def install() -> None:
    import _posixsubprocess

    sys.addaudithook(_audit)
    for module, name in ((_posixsubprocess, "fork_exec"), (os, "mkfifo"), (os, "mknod")):  # these raise no event
        event = f"os.{name}" if module is os else name
        setattr(module, name, lambda *arguments, event=event, **keywords: sys.audit(event))


def confine(keep: int) -> None:
    """Limit the process of one call, and cut off the files and connections that an import has opened."""
    nothing = os.open(os.devnull, os.O_RDONLY)
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        if descriptor > 2 and descriptor not in (keep, nothing):
            os.dup2(nothing, descriptor)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))  # for extensions that write by themselves
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    action = _EVENTS.get(event)
    opens_to_write = event == "open" and arguments[2] & _WRITING and not isinstance(arguments[0], int)
    if (opens_to_write and arguments[0] != os.devnull) or (event == "sqlite3.connect" and arguments[0] != ":memory:"):
        action = "writes files"
    if action and on_attempt:
        on_attempt(action)
