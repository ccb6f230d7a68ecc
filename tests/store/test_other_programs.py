"""A bank beside programs that open its file with their own SQLite connections."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from speakerid import SpeakerBank, SpeakerIdError
from speakerid.bank.drafting import change_or_create
from speakerid.store.database import Database
from tests.bank.toy import ToyRecipe, crowd, open_bank, take, takes

NAME = "Wilhelmina"
PATIENCE = 60  # seconds; reached only if the test fails


@pytest.fixture
def bank(tmp_path):
    with open_bank(tmp_path / "voices.db") as bank:
        bank.enroll_many(crowd(range(3)) | {NAME: takes(50)})
        yield bank


def outsider(path):
    return closing(sqlite3.connect(path, isolation_level=None))


def journal_mode(path):
    return {1: "rollback", 2: "wal"}[path.read_bytes()[18]]


def files_that_hold(text, folder):
    return [file.name for file in folder.iterdir() if text.encode() in file.read_bytes()]


@contextmanager
def a_long_read(path):
    with outsider(path) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM speakers").fetchall()
        yield


@pytest.fixture
def standing_aside(monkeypatch):
    """Is set once a writer has found a reader in its way. The writer waits while `held` is."""
    event, wait = threading.Event(), Database._commit_after_readers
    event.held = threading.Lock()

    def noting(*arguments):
        event.set()
        with event.held:
            pass
        wait(*arguments)

    monkeypatch.setattr(Database, "_commit_after_readers", noting)
    return event


def test_opening_undoes_a_switch_to_wal(bank):
    with outsider(bank.path) as other:
        other.execute("PRAGMA journal_mode = WAL")
    assert journal_mode(bank.path) == "wal"
    open_bank(bank.path).close()
    assert journal_mode(bank.path) == "rollback"


def test_a_bank_that_is_open_undoes_it_at_its_next_change(bank):
    with outsider(bank.path) as other:
        other.execute("PRAGMA journal_mode = WAL")
    bank.remove(NAME)
    assert list(bank.path.parent.iterdir()) == [bank.path]
    assert journal_mode(bank.path) == "rollback"
    assert not files_that_hold(NAME, bank.path.parent)


def test_removal_erases_even_while_another_program_keeps_the_file_in_wal(bank):
    with outsider(bank.path) as other:
        other.executescript("PRAGMA journal_mode = WAL; SELECT * FROM speakers")
        bank.enroll(NAME, take(50, 7), existing="add")
        bank.backup(bank.path.with_name("copy.db"))
        assert journal_mode(bank.path.with_name("copy.db")) == "rollback"
        bank.remove(NAME)
        assert journal_mode(bank.path) == "wal"
        assert files_that_hold(NAME, bank.path.parent) == ["copy.db"]
        assert other.execute("SELECT count(*) FROM speakers").fetchone() == (3,)


def test_readers_answer_while_a_writer_waits_for_an_outside_read(bank, standing_aside):
    def identify_afresh():
        with open_bank(bank.path) as newcomer:
            return newcomer.identify(take(50, 5))

    with ThreadPoolExecutor(2) as pool:
        with a_long_read(bank.path):
            removal = pool.submit(bank.remove, NAME)
            assert standing_aside.wait(PATIENCE)
            for identify in [lambda: bank.identify(take(50, 5)), identify_afresh] * 5:
                assert pool.submit(identify).result(PATIENCE).speaker == NAME
            assert not removal.done()
        removal.result()
    assert NAME not in bank


def test_a_writer_that_stood_aside_builds_on_what_others_did_meanwhile(bank, standing_aside):
    with ThreadPoolExecutor(1) as pool, open_bank(bank.path) as other:
        with standing_aside.held:
            with a_long_read(bank.path):
                addition = pool.submit(bank.enroll, NAME, take(50, 7), existing="add")
                assert standing_aside.wait(PATIENCE)
            other.remove(NAME)
            other.enroll_many(crowd(range(3, 9)))
        # The two takes that were removed do not come back.
        assert addition.result().total_takes == 1
    assert len(bank.identify(take(50, 5), top=99).candidates) == 10


def is_reserved(path):
    """Ask another process, because POSIX locks never stop the one that holds them."""
    attempt = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
    result = subprocess.run([sys.executable, "-Ic", attempt, path], capture_output=True)
    return b"locked" in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX locks")
def test_a_bank_given_in_place_of_another_file_keeps_its_locks(bank):
    link = bank.path.with_name("link.wav")
    link.hardlink_to(bank.path)
    verdicts = []

    def make_mistakes(stage, done, total):
        if not verdicts:
            with open_bank() as other:
                for mistake in (
                    lambda: bank.identify(bank.path),
                    lambda: other.enroll("Ana", link),
                    lambda: other.import_speakers(bank.path),
                    lambda: SpeakerBank(background=bank.path),
                ):
                    with pytest.raises(SpeakerIdError, match="it is a speaker bank"):
                        mistake()
            open_bank(bank.path).close()
            verdicts.append(is_reserved(bank.path))

    bank.remove(NAME, progress=make_mistakes)
    assert verdicts == [True]
    assert not is_reserved(bank.path)


@pytest.mark.parametrize("suffix", ["-journal", "-wal"])
@pytest.mark.parametrize("way", ["backup", "draft"])
def test_the_journal_of_a_deleted_bank_is_not_replayed_into_a_new_one(bank, suffix, way):
    old, new = bank.path.with_name("old.db"), bank.path.with_name("new.db")
    bank.backup(old)
    with outsider(old) as other:
        start = "PRAGMA journal_mode = WAL" if suffix == "-wal" else "PRAGMA cache_size = 1; BEGIN"
        other.executescript(f"{start}; DELETE FROM takes; DELETE FROM speakers; DELETE FROM keys")
        shutil.copy(f"{old}{suffix}", f"{new}{suffix}")
    bank.enroll_many(crowd(range(3, 9)))
    if way == "backup":
        bank.backup(new)
    else:
        everyone = crowd(range(9)) | {NAME: takes(50)}
        change_or_create(
            new, lambda b: b.enroll_many(everyone), recipe=ToyRecipe(), background=None
        )
    with open_bank(new) as made:
        assert made.speakers == bank.speakers


@pytest.mark.parametrize("ending", ["-journal", "-wal", "-shm"])
def test_nothing_is_saved_under_a_name_that_sqlite_would_delete(bank, ending):
    for save in (bank.backup, lambda path: bank.export_speakers(path, NAME)):
        with pytest.raises(SpeakerIdError, match="would delete it"):
            save(f"{bank.path}{ending}")
