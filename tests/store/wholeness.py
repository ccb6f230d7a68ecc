"""What must hold of a bank after any accident."""

import sqlite3
from contextlib import closing

from tests.bank.toy import take


def assert_whole(bank, probe=None):
    """Every speaker has all their takes, and a voiceprint from the bank's present model."""
    found = bank.identify(probe or take(0), top=len(bank))
    assert sorted(candidate.name for candidate in found.candidates) == bank.speakers
    with closing(sqlite3.connect(bank.path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        (stored,) = connection.execute("SELECT count(*) FROM takes").fetchone()
    assert stored == sum(bank.take_counts.values())
