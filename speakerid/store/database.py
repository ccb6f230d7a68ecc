"""One SQLite connection that threads share, with waiting in place of "database is locked".

The journal is SQLite's rollback journal, so a bank at rest is one file, which can be read from a
read-only disk and has no log in which removed people linger. A writer holds the reserved lock
while it computes. That queues other writers, but keeps readers out only while it commits.
"""

import logging
import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from speakerid.drafts import draft_of
from speakerid.errors import BankError
from speakerid.locked_files import mark_locked
from speakerid.store.blobs import DamagedError

APPLICATION_ID = int.from_bytes(b"SpkB")
FORMAT_VERSION = 2

_PRAGMAS = (
    "page_size = 4096",
    "secure_delete = ON",
    "synchronous = EXTRA",
    "fullfsync = ON",
    "trusted_schema = OFF",
)
_RETRY_SECONDS = 0.002
_QUIET_WAIT_SECONDS = 10
# A writer that waits for readers keeps new readers out, or it might never get its turn. It does so
# for this long at a time, and this seldom, because another program may read for hours.
_PATIENCE_MS = 50
_PATIENT_EVERY_SECONDS = 1
_CREATING = threading.Lock()

Result = TypeVar("Result")
Write = Callable[[sqlite3.Connection], object]


class _OvertakenError(Exception):
    """Another writer committed while this one stood aside."""


class Database:
    """A bank's file, or memory if `path` is None."""

    def __init__(self, path: Path | None, *, label: str | None = None) -> None:
        self.label = label or str(path or "the bank in memory")
        self.path = path and path.resolve()
        self._in_use = threading.RLock()
        self._writer = threading.RLock()
        self._closed = False
        with self._explaining_errors():
            self._peek()
            self._connection = self._connect("mode=rw")
            self._unmark = self.path and mark_locked(self.path.stat(), owner=self)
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
            if self._unmark:
                self._unmark()

    def is_blank(self) -> bool:
        """Say whether nothing was ever written. Refuse anything else that is not a bank."""
        with self.reading() as connection:
            if self.path is None:
                return not connection.execute("PRAGMA user_version").fetchone()[0]
            if not self.path.stat().st_size:
                return True
            self._check_format(connection)
            return False

    def is_outdated(self) -> bool:
        """Say whether an earlier release wrote it, in an earlier format."""
        with self.reading() as connection:
            return connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT_VERSION

    def is_writable(self) -> bool:
        """Find out by beginning a change, since permissions are not all that may forbid one."""
        try:
            self.change(lambda: self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}"))
        except BankError as error:
            if _result_code(error.__cause__) in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                return False
            raise
        return True

    def in_memory(self) -> "Database":
        """Return a copy that lives in memory."""
        copy = Database(None, label=self.label)
        with self.reading() as connection:
            connection.backup(copy._connection)
        return copy

    def forbid_writing(self) -> None:
        """Refuse every change from now on, as a read-only file does."""
        self._connection.execute("PRAGMA query_only = ON")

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

    def change(self, work: Callable[[], Result]) -> Result:
        """Return `work()`, called as the only writer among all threads and processes.

        It may `commit` once, and is called again if that finds that its reading is out of date.
        """
        with self._as_only_writing_thread(), self._explaining_errors():
            self.leave_wal()
            while True:
                try:
                    self._wait_for("BEGIN IMMEDIATE")
                    return work()
                except _OvertakenError:
                    continue
                finally:
                    with self._in_use:
                        self._connection.rollback()

    def commit(self, write: Write) -> None:
        """Within `change`, keep all that `write` does or none of it. It may be called again."""
        with self._in_use:
            if not self._connection.in_transaction:
                raise BankError(f"{self.label}: the change was abandoned after a failed read")
            seen = self._data_version()
            is_done = self._try_commit(write)
        if not is_done:
            self._commit_after_readers(write, seen)
        self._wait_until(self._try_emptying_wal)

    def leave_wal(self) -> None:
        """Go back to the rollback journal, if another program has chosen a write-ahead log.

        That fails while anyone else has the file open, so `commit` also empties such a log.
        """
        with self._in_use:
            with self.reading() as connection:
                if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                    return
            with suppress(sqlite3.OperationalError):
                connection.execute("PRAGMA journal_mode = DELETE")

    def check_structure(self, *, most_pages: float = math.inf) -> None:
        """Raise BankError if SQLite's own pages are damaged. A larger file is not checked."""
        with self.reading() as connection:
            if connection.execute("PRAGMA page_count").fetchone()[0] > most_pages:
                return
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise DamagedError(verdict.splitlines()[-1])

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy to a new file, which appears whole or not at all."""
        try:
            with draft_of_bank(path) as draft, closing(Database(draft, label=str(path))) as copy:
                with self._as_only_writing_thread(), self.reading() as connection:
                    self.check_structure()
                    with copy._explaining_errors():
                        connection.backup(copy._connection)
                copy.leave_wal()
        except FileExistsError:
            raise BankError(f"{path}: it exists already, and a backup never overwrites") from None
        except OSError as error:
            raise BankError(f"{path}: cannot create it: {error.strerror}") from None

    def _try_commit(self, write: Write) -> bool:
        """Write and end the transaction. False if a reader was in the way, and nothing was kept."""
        try:
            write(self._connection)
            return self._try("COMMIT", patience_ms=_PATIENCE_MS)
        finally:
            self._connection.rollback()

    def _commit_after_readers(self, write: Write, seen: int) -> None:
        """Wait with no lock held, so that other readers go on, and then write again."""
        patient_at = time.monotonic() + _PATIENT_EVERY_SECONDS

        def attempt() -> bool:
            nonlocal patient_at
            if is_patient := time.monotonic() > patient_at:
                patient_at = time.monotonic() + _PATIENT_EVERY_SECONDS
            if not self._try("BEGIN EXCLUSIVE", patience_ms=_PATIENCE_MS * is_patient):
                return False
            if self._data_version() != seen:
                raise _OvertakenError
            return self._try_commit(write)

        self._wait_until(attempt)

    def _try_emptying_wal(self) -> bool:
        """Leave no old page in a write-ahead log, or in the file behind it. True without a log."""
        is_busy, *_ = self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_busy

    def _data_version(self) -> int:
        return self._connection.execute("PRAGMA data_version").fetchone()[0]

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
        self._wait_until(lambda: self._try(statement))

    def _wait_until(self, attempt: Callable[[], bool]) -> None:
        """Repeat something that needs a lock. Unlike SQLite's own waiting, this heeds Ctrl-C."""
        speak_up: float | None = time.monotonic() + _QUIET_WAIT_SECONDS
        while True:
            with self._in_use:
                if attempt():
                    return
            if speak_up and time.monotonic() > speak_up:
                logging.getLogger("speakerid").warning("Waiting: %r is in use.", self.label)
                speak_up = None
            time.sleep(_RETRY_SECONDS)

    def _try(self, statement: str, *, patience_ms: int = 0) -> bool:
        """Run a statement, or return False if someone else holds the lock that it needs."""
        try:
            if patience_ms:
                self._connection.execute(f"PRAGMA busy_timeout = {patience_ms}")
            self._connection.execute(statement)
        except sqlite3.OperationalError as error:
            if _result_code(error) != sqlite3.SQLITE_BUSY:
                raise
            return False
        finally:
            if patience_ms:
                self._connection.execute("PRAGMA busy_timeout = 0")
        return True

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


@contextmanager
def draft_of_bank(path: Path) -> Iterator[Path]:
    """Yield an empty file that becomes the new bank `path`, or raise FileExistsError."""
    with draft_of(path, replace=False) as draft:
        yield draft
        # SQLite would replay what a deleted bank of this name left behind into the new one.
        for orphan in (Path(f"{path}-journal"), Path(f"{path}-wal")):
            if os.path.lexists(orphan) and not os.path.lexists(path):
                orphan.unlink(missing_ok=True)


def _result_code(error: BaseException | None) -> int:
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
