"""The faults that we expect. Each message gives the cause and the fix; anything else is a bug."""

import errno
import sqlite3

from indexer.model import SourceError


class UsageError(Exception):
    """A bad target, option or setting."""


class Conflict(Exception):
    """The user's own later work stands in the way."""


class EndpointError(Exception):
    def __init__(self, message: str, *, lasting: bool = True) -> None:
        super().__init__(message)
        self.lasting = lasting  # any other request would fail too


EXPECTED = (UsageError, SourceError, Conflict, EndpointError, OSError, sqlite3.Error)


def explain(error: BaseException) -> str:
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if full or getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return "The disk is full. Free some space and run this again; no source file is half written."
    if isinstance(error, sqlite3.Error):
        return f"Cannot use the records in .caveman/: {error}. Is the disk full? The backups there are plain files."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return str(error)
