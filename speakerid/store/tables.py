"""The tables of a bank, and every statement that reads or changes them."""

import json
import secrets
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from speakerid.errors import UnknownSpeakerError
from speakerid.store.blobs import DamagedError, seal, unseal
from speakerid.store.database import APPLICATION_ID, FORMAT_VERSION, Database, Result
from speakerid.store.spool import Spool

# secure_delete zeroes a deleted row, but not the stale copies that SQLite leaves behind when it
# moves rows between pages. Only the start of a row ever moves, so padding comes first. These are
# the bytes of a long row that stay in a page of 4,096, at least, and that fill each overflow page.
_LEAST_LOCAL, _OVERFLOW = 489, 4092

_SCHEMA = (
    "CREATE TABLE state (revision INTEGER, fit INTEGER, fitted_takes INTEGER)",
    "CREATE TABLE parts (name TEXT PRIMARY KEY, padding BLOB, content BLOB)",
    "CREATE TABLE speakers "
    "(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, takes INTEGER, learnt INTEGER)",
    "CREATE INDEX population ON speakers (id) WHERE learnt",
    "CREATE TABLE takes "
    "(id INTEGER PRIMARY KEY, speaker INTEGER, checksum INTEGER, padding BLOB, features BLOB)",
    "CREATE INDEX takes_by_checksum ON takes (checksum)",
    "CREATE INDEX takes_by_speaker ON takes (speaker)",
    "CREATE TABLE keys (speaker INTEGER PRIMARY KEY, padding BLOB, key BLOB)",
    "CREATE TABLE details (speaker INTEGER PRIMARY KEY, padding BLOB, detail BLOB)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

GARBLED = "its list of speakers is garbled"

# Pages: 64 MB, which is checked in a few hundredths of a second.
_CHECKED_BEFORE_WRITING = 16_384
# Takes with one checksum that are compared in full. Chance seldom makes even two.
_SAME_CHECKSUM = 4


class State(NamedTuple):
    """Tells a reader whether what it has loaded still stands."""

    revision: int
    """A random number, drawn again by every change."""
    fit: int
    """A random number, drawn again by every refit."""
    fitted_takes: int
    """How many takes the last refit learnt from."""


@dataclass(frozen=True)
class Refit:
    """A newly learnt model, and how many takes of whom it was learnt from."""

    learnt: bytes
    population: Mapping[str, int]
    parts: Mapping[str, bytes] = field(default_factory=dict)
    """Other parts that change with it, when a bank is migrated."""


class Store:
    """A bank's content. Arrays come and go as packed bytes."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.reading = database.reading
        self._checked = False

    def initialise(self, parts: Mapping[str, bytes]) -> None:
        """Lay out a blank file, unless another process has just done so."""

        def write(connection: sqlite3.Connection) -> None:
            for statement in _SCHEMA:
                connection.execute(statement)
            connection.execute("INSERT INTO state VALUES (?, ?, 0)", (_token(), _token()))
            for name, content in parts.items():
                _put_part(connection, name, content)

        def lay_out() -> None:
            if self.database.is_blank():
                self.database.make_private()
                self.database.commit(write)

        self.database.change(lay_out)

    def state(self) -> State:
        """Return the present state."""
        with self.reading() as connection:
            row = connection.execute("SELECT revision, fit, fitted_takes FROM state").fetchone()
            if row is None or not all(isinstance(value, int) for value in row):
                raise DamagedError("its state is missing")
            return State(*row)

    def part(self, name: str) -> bytes:
        """Return the "recipe", "settings", "background" or "learnt" part."""
        with self.reading() as connection:
            row = connection.execute("SELECT content FROM parts WHERE name = ?", (name,)).fetchone()
            return unseal(row and row[0], name)

    def optional_part(self, name: str) -> bytes | None:
        """Return the "network" or "calibration" part, if the bank has it."""
        with self.reading() as connection:
            row = connection.execute("SELECT content FROM parts WHERE name = ?", (name,)).fetchone()
            return row and unseal(row[0], name)

    def put_part(self, name: str, content: bytes | None) -> None:
        """Replace an optional part, or with None delete it, as a change of its own."""

        def write(connection: sqlite3.Connection) -> None:
            connection.execute("DELETE FROM parts WHERE name = ?", (name,))
            if content is not None:
                _put_part(connection, name, content)
            connection.execute("UPDATE state SET revision = ?", (_token(),))

        self.change(lambda: self.database.commit(write))

    def recipe(self) -> tuple[str, dict[str, Any]]:
        """Return the recipe's name and settings."""
        return self.part("recipe").decode(), json.loads(self.part("settings"))

    def count(self) -> int:
        """Return the number of speakers."""
        with self.reading() as connection:
            return connection.execute("SELECT count(*) FROM speakers").fetchone()[0]

    def ids(self) -> list[int]:
        """Return the speakers' ids. New takes bring a new id, and no id is used twice."""
        with self.reading() as connection:
            return [row[0] for row in connection.execute("SELECT id FROM speakers")]

    def take_counts(self, *, only_learnt: bool = False) -> dict[str, int]:
        """Return how many takes there are of everyone, or of those whom the model learnt from."""
        where = "WHERE learnt" if only_learnt else ""
        with self.reading() as connection:
            counts = dict(connection.execute(f"SELECT name, takes FROM speakers {where}"))
            if not all(isinstance(k, str) and isinstance(v, int) for k, v in counts.items()):
                raise DamagedError(GARBLED)
            return counts

    def fingerprints(self) -> dict[str, int]:
        """Return everyone's `fingerprint`."""
        with self.reading() as connection:
            return dict(
                connection.execute(
                    "SELECT name, min(checksum) FROM speakers JOIN takes ON speaker = speakers.id "
                    "GROUP BY speaker"
                )
            )

    def take_count(self, name: str) -> int:
        """Return how many takes there are of one name; 0 if it is not enrolled."""
        with self.reading() as connection:
            row = connection.execute(
                "SELECT takes FROM speakers WHERE name = ?", (name,)
            ).fetchone()
            if row and not (isinstance(row[0], int) and row[0] > 0):
                raise DamagedError(GARBLED)
            return row[0] if row else 0

    def takes(self, name: str) -> list[bytes]:
        """Return the features of a name's takes, oldest first; none if it is not enrolled."""
        with self.reading() as connection:
            rows = connection.execute(
                "SELECT features FROM speakers JOIN takes ON speaker = speakers.id "
                "WHERE name = ? ORDER BY takes.id",
                (name,),
            ).fetchall()
            if len(rows) != self.take_count(name):
                raise DamagedError(f"takes of {name!r} are missing")
            return [unseal(features, name) for (features,) in rows]

    def holder(self, features: bytes, *, other_than: str | None) -> str | None:
        """Return someone who has exactly this take."""
        with self.reading() as connection:
            rows = connection.execute(
                "SELECT name, features FROM takes JOIN speakers ON speaker = speakers.id "
                "WHERE checksum = ? AND name IS NOT ? LIMIT ?",
                (zlib.crc32(features), other_than, _SAME_CHECKSUM),
            ).fetchall()
            return next((name for name, held in rows if unseal(held, name) == features), None)

    def keys(self, *, after: int) -> Iterator[tuple[int, str, bytes]]:
        """Within `reading`, yield the id, name and key of each speaker past an id, in order."""
        with self.reading() as connection:
            rows = connection.execute(
                "SELECT id, name, key FROM speakers LEFT JOIN keys ON speaker = id "
                "WHERE id > ? ORDER BY id",
                (after,),
            )
            for speaker, name, key in rows:
                if speaker <= after:
                    raise DamagedError(GARBLED)
                after = speaker
                yield speaker, name, unseal(key, name)

    def detail(self, speaker: int, name: str, *, fit: int) -> bytes | None:
        """Return a voiceprint's detail, or None if that id or that fit has been superseded."""
        with self.reading() as connection:
            row = connection.execute(
                "SELECT detail FROM state, details WHERE fit = ? AND speaker = ?", (fit, speaker)
            ).fetchone()
            return row and unseal(row[0], name)

    def voiceprint(self, name: str) -> tuple[bytes, bytes]:
        """Return a speaker's key and detail."""
        with self.reading() as connection:
            row = connection.execute(
                "SELECT key, detail FROM speakers LEFT JOIN keys ON keys.speaker = id "
                "LEFT JOIN details ON details.speaker = id WHERE name = ?",
                (name,),
            ).fetchone()
            if row is None:
                raise unknown_speaker(name)
            return unseal(row[0], name), unseal(row[1], name)

    def change(self, work: Callable[[], Result]) -> Result:
        """Keep other writers out while `work` makes a change and gives it to `commit`.

        `work` may be called again, so it must leave what it starts from as it was.
        """

        def checked_work() -> Result:
            if not self._checked:
                self.database.check_structure(most_pages=_CHECKED_BEFORE_WRITING)
                self._checked = True
            return work()

        return self.database.change(checked_work)

    def commit(
        self, *, takes: Spool, voiceprints: Spool, removed: str | None, refit: Refit | None
    ) -> None:
        """Apply a whole change. `takes` has all the takes of each speaker whose takes change."""

        def write(connection: sqlite3.Connection) -> None:
            if removed is not None:
                _delete_speaker(connection, removed)
                _rewrite_speakers(connection)
            for name in takes:
                _put_speaker(connection, name, takes[name])
            # One table after the other, so that the keys lie together for the next reader.
            for part, table in enumerate(("keys", "details")):
                connection.executemany(
                    f"REPLACE INTO {table} SELECT id, zeroblob(?), ? FROM speakers WHERE name = ?",
                    ((*_padded(voiceprints[name][part], name), name) for name in voiceprints),
                )
            if refit:
                _put_refit(connection, refit)
            connection.execute("UPDATE state SET revision = ?", (_token(),))

        self.database.commit(write)


def fingerprint(takes: list[bytes]) -> int:
    """Return a number that puts speakers in a fair order which their names do not affect."""
    return min(map(zlib.crc32, takes))


def unknown_speaker(name: str) -> UnknownSpeakerError:
    """Return the error for a name that is not in the bank."""
    return UnknownSpeakerError(f"nobody called {name!r} is enrolled")


def _token() -> int:
    return secrets.randbits(63)


def _padded(content: bytes, owner: str) -> tuple[int, bytes]:
    """Seal a value, and return the least padding that puts all of it in overflow pages."""
    sealed = seal(content, owner)
    return _LEAST_LOCAL + -len(sealed) % _OVERFLOW, sealed


def _put_part(connection: sqlite3.Connection, name: str, content: bytes) -> None:
    connection.execute(
        "REPLACE INTO parts VALUES (?, zeroblob(?), ?)", (name, *_padded(content, name))
    )


def _put_refit(connection: sqlite3.Connection, refit: Refit) -> None:
    for name, content in {**refit.parts, "learnt": refit.learnt}.items():
        _put_part(connection, name, content)
    # A refit remakes all that differs between formats.
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.executemany(
        "UPDATE speakers SET learnt = 1 WHERE name = ?", [(name,) for name in refit.population]
    )
    connection.execute(
        "UPDATE state SET fit = ?, fitted_takes = ?", (_token(), sum(refit.population.values()))
    )


def _put_speaker(connection: sqlite3.Connection, name: str, takes: list[bytes]) -> None:
    was_learnt = _delete_speaker(connection, name)
    speaker = connection.execute(
        "INSERT INTO speakers VALUES (NULL, ?, ?, ?)", (name, len(takes), was_learnt)
    ).lastrowid
    connection.executemany(
        "INSERT INTO takes VALUES (NULL, ?, ?, zeroblob(?), ?)",
        [(speaker, zlib.crc32(features), *_padded(features, name)) for features in takes],
    )


def _delete_speaker(connection: sqlite3.Connection, name: str) -> bool:
    """Delete a name's rows, if it has any, and say whether the model had learnt from them."""
    row = connection.execute("SELECT id, learnt FROM speakers WHERE name = ?", (name,)).fetchone()
    if row is None:
        return False
    speaker, learnt = row
    for table in ("takes", "keys", "details"):
        connection.execute(f"DELETE FROM {table} WHERE speaker = ?", (speaker,))
    connection.execute("DELETE FROM speakers WHERE id = ?", (speaker,))
    return bool(learnt)


def _rewrite_speakers(connection: sqlite3.Connection) -> None:
    """Wipe stale copies of a deleted name. Indexed names cannot hide behind padding."""
    rows = connection.execute("SELECT id, name, takes, learnt FROM speakers").fetchall()
    connection.execute("DELETE FROM speakers")
    connection.executemany("INSERT INTO speakers VALUES (?, ?, ?, ?)", rows)
