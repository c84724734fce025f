"""Measure all the processes of one check: their resident memory, and the output that they capture."""

import os
import re
import signal
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_HAS_PROC = sys.platform == "linux"


@dataclass(frozen=True)
class _Process:
    id: int
    parent: int
    session: int
    resident_bytes: int


class ProcessTree:
    """The processes in the leader's session, and those that they were seen to start."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._members: dict[int, _Process] = {}
        self._outsiders: set[int] = set()  # which need not be read again

    def look(self) -> None:
        processes = list(self._from_proc() if _HAS_PROC else _from_ps())
        known, self._members = self._members, {}
        joining = [process for process in processes if process.session == self._leader or process.id in known]
        while joining:
            self._members.update((process.id, process) for process in joining)
            processes = [process for process in processes if process.id not in self._members]
            joining = [process for process in processes if process.parent in self._members]
        self._outsiders.update(process.id for process in processes)

    def holds_more_than(self, limit: int) -> bool:
        """Tell whether their memory is over the limit. Shared pages count once, which is slower to find out."""
        members = self._members.values()
        return sum(member.resident_bytes for member in members) > limit and sum(map(_share_of, members)) > limit

    def largest_capture(self) -> int:
        """Return the size of the largest nameless file that stands in for a standard output, as pytest's does."""
        largest = 0
        for member in self._members:
            for descriptor in (1, 2):
                with suppress(OSError):
                    status = Path(f"/proc/{member}/fd/{descriptor}").stat()
                    if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                        largest = max(largest, status.st_size)
        return largest

    def kill(self) -> None:
        self.look()
        for member in self._members:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(member, signal.SIGKILL)

    def _from_proc(self) -> Iterator[_Process]:
        present = {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208
        self._outsiders &= present
        for id in present - self._outsiders:
            with suppress(OSError, IndexError):  # it has ended
                fields = Path(f"/proc/{id}/stat").read_bytes().rpartition(b")")[2].split()
                yield _Process(id, int(fields[1]), int(fields[3]), int(fields[21]) * os.sysconf("SC_PAGE_SIZE"))


def _from_ps() -> Iterator[_Process]:
    """List all processes. The group stands in for the session, which macOS does not tell."""
    with suppress(OSError):
        argv = ["/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "rss="]
        for line in subprocess.run(argv, input=b"", capture_output=True).stdout.splitlines():
            id, parent, group, kilobytes = map(int, line.split())
            yield _Process(id, parent, group, kilobytes * 1024)


def _share_of(process: _Process) -> int:
    with suppress(OSError):
        if share := re.search(rb"\nPss: +(\d+) kB", Path(f"/proc/{process.id}/smaps_rollup").read_bytes()):
            return int(share[1]) * 1024
    return process.resident_bytes
