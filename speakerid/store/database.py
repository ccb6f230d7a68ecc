"""One SQLite connection that threads share, with waiting in place of "database is locked".

The journal is SQLite's rollback journal, so a bank at rest is one file, which can be read from a
read-only disk and has no log in which removed people linger. A writer holds the reserved lock
while it computes. That queues other writers, but keeps readers out only while it commits.
"""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from speakerid.errors import BankError
from speakerid.store.blobs import DamagedError

APPLICATION_ID = int.from_bytes(b"SpkB")
FORMAT_VERSION = 1

_PRAGMAS = (
    "page_size = 4096",
    "secure_delete = ON",
    "synchronous = EXTRA",
    "fullfsync = ON",
    "trusted_schema = OFF",
)
_RETRY_SECONDS = 0.002
_QUIET_WAIT_SECONDS = 10
_CREATING = threading.Lock()


class Database:
    """A bank's file, or memory if `path` is None."""

    def __init__(self, path: Path | None) -> None:
        self.label = str(path or "the bank in memory")
        self.path = path and path.resolve()
        self._in_use = threading.RLock()
        self._writer = threading.RLock()
        self._closed = False
        with self._explaining_errors():
            self._peek()
            self._connection = self._connect("mode=rw")
            try:
                for pragma in _PRAGMAS:
                    self._wait_for(f"PRAGMA {pragma}")
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        """Wait for other threads' work, then let go of the file."""
        with self._writer, self._in_use:
            self._closed = True
            self._connection.close()

    def is_blank(self) -> bool:
        """Say whether nothing was ever written. Refuse anything else that is not a bank."""
        with self.reading() as connection:
            if self.path is None:
                return not connection.execute("PRAGMA user_version").fetchone()[0]
            if not self.path.stat().st_size:
                return True
            self._check_format(connection)
            return False

    def make_private(self) -> None:
        """Keep others out of a blank file that somebody else made, if the disk has permissions."""
        if self.path:
            with suppress(OSError):
                self.path.chmod(0o600)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection, to this thread alone, with the content held still. May nest."""
        with self._in_use, self._explaining_errors():
            if self._connection.in_transaction:
                yield self._connection
                return
            try:
                self._connection.execute("BEGIN")
                self._wait_for("PRAGMA schema_version")
                yield self._connection
            finally:
                self._connection.rollback()

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Be the only writer, among all threads and processes."""
        with self._as_only_writing_thread(), self._explaining_errors():
            try:
                self._wait_for("BEGIN IMMEDIATE")
                yield
            finally:
                with self._in_use:
                    self._connection.rollback()

    @contextmanager
    def committing(self) -> Iterator[sqlite3.Connection]:
        """Within `reserved`, yield the connection, then keep all that was written or none of it."""
        with self._in_use:
            if not self._connection.in_transaction:
                raise BankError(f"{self.label}: the change was abandoned after a failed read")
            try:
                yield self._connection
                self._wait_for("COMMIT")
            finally:
                self._connection.rollback()

    def check_structure(self, *, most_pages: float = math.inf) -> None:
        """Raise BankError if SQLite's own pages are damaged. A larger file is not checked."""
        with self.reading() as connection:
            if connection.execute("PRAGMA page_count").fetchone()[0] > most_pages:
                return
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise DamagedError(verdict.splitlines()[-1])

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy to a new file."""
        if not create_private(path):
            raise BankError(f"{path}: it exists already, and a backup never overwrites")
        try:
            with (
                closing(Database(path)) as copy,
                self._as_only_writing_thread(),
                self.reading() as connection,
            ):
                self.check_structure()
                with copy._explaining_errors():
                    connection.backup(copy._connection)
        except BaseException:
            path.unlink()
            Path(f"{path}-journal").unlink(missing_ok=True)
            raise

    @contextmanager
    def _as_only_writing_thread(self) -> Iterator[None]:
        with self._writer:
            with self._in_use, self._explaining_errors():
                if self._connection.in_transaction:
                    raise BankError(f"{self.label}: a progress callback may only read the bank")
            yield

    def _connect(self, mode: str) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?{mode}" if self.path else ":memory:"
        return sqlite3.connect(
            address, uri=True, timeout=0, isolation_level=None, check_same_thread=False
        )

    def _peek(self) -> None:
        """Refuse another program's database before SQLite replays that program's journal."""
        # A bank in the middle of a commit may look damaged from here; `is_blank` has the last word.
        with suppress(sqlite3.Error), closing(self._connect("immutable=1")) as connection:
            if connection.execute("PRAGMA page_count").fetchone()[0]:
                self._check_format(connection)

    def _check_format(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise BankError(f"{self.label}: it is not a speaker bank")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise BankError(
                f"{self.label}: a newer speakerid wrote it, in format {version}, and this one "
                f"reads up to format {FORMAT_VERSION}; upgrade speakerid"
            )

    def _wait_for(self, statement: str) -> None:
        """Run a statement that needs a lock. Unlike SQLite's own waiting, this heeds Ctrl-C."""
        speak_up: float | None = time.monotonic() + _QUIET_WAIT_SECONDS
        while True:
            try:
                with self._in_use:
                    self._connection.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if _result_code(error) != sqlite3.SQLITE_BUSY:
                    raise
            if speak_up and time.monotonic() > speak_up:
                logging.getLogger("speakerid").warning("Waiting: %r is in use.", self.label)
                speak_up = None
            time.sleep(_RETRY_SECONDS)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        if self._closed:
            raise BankError(f"{self.label}: it has been closed")
        try:
            yield
        # SQLite quotes a damaged schema in its message, which Python then fails to decode.
        except (sqlite3.Error, DamagedError, UnicodeDecodeError) as error:
            raise BankError(f"{self.label}: {_cause(error)}") from error


def create_private(path: Path) -> bool:
    """Make an empty file that only its owner can read. Return False if the path exists."""
    try:
        # Closing a file drops the process's locks on it, so no thread may have any yet.
        with _CREATING:
            path.touch(0o600, exist_ok=False)
    except FileExistsError:
        return False
    except OSError as error:
        raise BankError(f"{path}: cannot create it: {error.strerror}") from None
    return True


def _result_code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _cause(error: Exception) -> str:
    match _result_code(error):
        case sqlite3.SQLITE_NOTADB:
            return "it is not a speaker bank"
        case sqlite3.SQLITE_FULL:
            return "the disk is full"
        case sqlite3.SQLITE_IOERR:
            return "the disk failed, or a limit on space was reached"
        case sqlite3.SQLITE_READONLY:
            return "cannot write to it: it or its folder is read-only, or it has been moved"
        case sqlite3.SQLITE_CANTOPEN:
            return "cannot open it or its journal; check the permissions and the free space"
        case _:
            return f"it is damaged ({error}); restore it from a backup"
