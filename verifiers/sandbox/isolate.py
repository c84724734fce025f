"""Start a program in namespaces of its own: with a folder read-only, or with no network but its own loopback.

This is a script, since only a process with one thread may enter a user namespace. It runs before each process that
needs it, so it imports little. confinement.py gives it these arguments:

    REPORT      a pipe, for why the program did not start
    RULES       a Landlock rule set to bind it by, or nothing; mounts must come first, as Landlock forbids them
    NETWORK     open or closed
    GUARDED     a folder to make read-only, or nothing
    WRITABLE... folders inside that one which stay writable
    -- PROGRAM ARGUMENT...
"""

import _signal  # type: ignore[import-not-found]
import ctypes
import os
import sys

_NEW_MOUNTS, _NEW_USER, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_MOUNT_SETATTR, _LANDLOCK_RESTRICT_SELF = 442, 446
_AT_CWD, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_NO_NEW_PRIVILEGES = 38
_INET, _DATAGRAM, _SET_INTERFACE_FLAGS, _UP = 2, 2, 0x8914, 1
_libc = ctypes.CDLL(None, use_errno=True)


def main() -> None:
    split = sys.argv.index("--")
    report, rules, network, guarded, *writable = sys.argv[1:split]
    argv = sys.argv[split + 1 :]
    os.set_inheritable(int(report), False)
    try:
        variables = _first_variables()
        _enter((_NEW_MOUNTS if guarded else 0) | (_NEW_NETWORK if network == "closed" else 0))
        if guarded:
            _guard(guarded, writable)
        if network == "closed":
            _raise_loopback()
        if rules:
            _call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
            _call("syscall", _LANDLOCK_RESTRICT_SELF, int(rules), 0)
            os.close(int(rules))
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores them, and the program would inherit that
            _signal.signal(number, _signal.SIG_DFL)
        os.execvpe(argv[0], argv, variables)
    except OSError as error:
        os.write(int(report), str(error.errno).encode())


def _first_variables() -> dict[bytes, bytes]:
    """Read the environment as it was given, before Python added a locale to it."""
    variables = {}
    with open("/proc/self/environ", "rb") as file:
        for entry in file.read().split(b"\0")[:-1]:
            name, _, value = entry.partition(b"=")
            variables[name] = value
    return variables


def _enter(namespaces: int) -> None:
    """Make new namespaces. Without the privilege, that takes a user namespace, in which the user keeps their id."""
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", namespaces)
    except PermissionError:
        _call("unshare", namespaces | _NEW_USER)
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "wb") as file:
                file.write(text.encode())


def _guard(guarded: str, writable: list[str]) -> None:
    _call("mount", None, b"/", None, _RECURSIVE | _SLAVE, None)  # or our mounts would show outside
    _bind(guarded, set_flags=_READ_ONLY)
    for folder in writable:
        _bind(folder, clear_flags=_READ_ONLY)
    os.chdir(os.getcwd())  # the current folder is still that of the mount underneath


def _bind(folder: str, set_flags: int = 0, clear_flags: int = 0) -> None:
    path, attributes = os.fsencode(folder), (ctypes.c_uint64 * 4)(set_flags, clear_flags)
    _call("mount", path, path, None, _BIND | _RECURSIVE, None)
    _call("syscall", _MOUNT_SETATTR, _AT_CWD, path, _AT_RECURSIVE, attributes, ctypes.sizeof(attributes))


def _raise_loopback() -> None:
    """Let a test still reach a server that it starts itself."""
    socket = _call("socket", _INET, _DATAGRAM, 0)
    request = b"lo".ljust(16, b"\0") + _UP.to_bytes(2, sys.byteorder)
    _call("ioctl", socket, _SET_INTERFACE_FLAGS, ctypes.create_string_buffer(request, 40))
    os.close(socket)


def _call(function: str, *arguments: object) -> int:
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    answer: int = _libc[function](*words)
    if answer < 0:
        raise OSError(ctypes.get_errno(), function)
    return answer


if __name__ == "__main__":
    main()
