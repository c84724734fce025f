"""The faults that we expect. Each message gives the cause and the fix; anything else is a bug."""

import errno
import sqlite3

from indexer.errors import SourceError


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
    if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
        return f"Cannot use .caveman/journal.sqlite: {error}. Is it writable, and is another caveman stuck?"
    if isinstance(error, sqlite3.Error):
        return (
            f".caveman/journal.sqlite is damaged ({error}). Move it away, and a new one is started. "
            "Earlier edits can then be taken back only by hand, from the plain files in .caveman/backups."
        )
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return str(error)
