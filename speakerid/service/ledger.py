"""Recent failures and open streams, counted across threads and processes."""

import hashlib
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from starlette.exceptions import HTTPException

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS failures (account BLOB, cause BLOB, expiry REAL);
CREATE INDEX IF NOT EXISTS by_account ON failures (account, expiry);
CREATE INDEX IF NOT EXISTS by_cause ON failures (cause);
CREATE INDEX IF NOT EXISTS by_expiry ON failures (expiry);
CREATE TABLE IF NOT EXISTS leases (key BLOB PRIMARY KEY, expiry REAL);
"""


@dataclass(frozen=True)
class Account:
    """One client or name, which may have `limit` failures of one kind within `seconds`."""

    failures: str
    """What they are called in a message."""
    holder: str
    limit: int
    seconds: float

    @property
    def key(self) -> bytes:
        """A digest, so that the ledger's file spells out no name."""
        return hashlib.blake2b(f"{self.failures}\0{self.holder}".encode(), digest_size=16).digest()


class Ledger:
    """Kept in memory, or in a file that the workers of one service share."""

    def __init__(
        self, path: Path | None = None, *, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._clock, self._lock = clock, threading.RLock()
        self._connection = sqlite3.connect(
            path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
        )
        self._connection.executescript(_SCHEMA)

    def close(self) -> None:
        """Let go of the file."""
        self._connection.close()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """Keep all others from writing, so that a check still holds when its charge is made."""
        with self._lock, self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def left(self, account: Account) -> int:
        """Return how many more failures the account may have."""
        return account.limit - len(self._waits(account))

    def check(self, account: Account) -> None:
        """Raise 429 if it may have none."""
        waits = self._waits(account)
        if len(waits) >= account.limit:
            seconds = str(math.ceil(waits[-account.limit]))
            message = f"too many {account.failures}; try again in {seconds} s"
            raise HTTPException(429, message, {"Retry-After": seconds})

    def charge(self, account: Account, *, cause: Account | None = None) -> None:
        """Count one failure. Forgiving its `cause` forgives it too."""
        now = self._clock()
        self._run("DELETE FROM failures WHERE expiry <= ?", now)
        row = account.key, cause and cause.key, now + account.seconds
        self._run("INSERT INTO failures VALUES (?, ?, ?)", *row)

    def forgive(self, account: Account) -> None:
        """Forget the account's failures."""
        # Mostly there are none, and looking does not hold up the other workers as writing does.
        if self._waits(account):
            key = account.key
            self._run("DELETE FROM failures WHERE account = ? OR cause = ?", key, key)

    def lease(self, key: bytes, seconds: float) -> None:
        """Start or renew a lease. With no seconds, end it."""
        now = self._clock()
        self._run("INSERT OR REPLACE INTO leases VALUES (?, ?)", key, now + seconds)
        self._run("DELETE FROM leases WHERE expiry <= ?", now)

    def leases(self) -> int:
        """Return how many leases are running."""
        return len(self._run("SELECT expiry FROM leases WHERE expiry > ?", self._clock()))

    def _waits(self, account: Account) -> list[float]:
        """Return the seconds until each failure expires, soonest first."""
        now = self._clock()
        query = "SELECT expiry FROM failures WHERE account = ? AND expiry > ? ORDER BY expiry"
        return [expiry - now for (expiry,) in self._run(query, account.key, now)]

    def _run(self, statement: str, *values: object) -> list[tuple[float]]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()
