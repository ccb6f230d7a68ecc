"""Full disks, Ctrl-C, and many threads and processes at once."""

import itertools
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from speakerid import BankError, SpeakerExistsError
from speakerid.store import spool, tables
from tests.bank.toy import crowd, open_bank, take, takes
from tests.store.wholeness import assert_whole

resource = pytest.importorskip("resource", reason="needs POSIX limits, signals and a fork server")


def fill_the_disk(path, room):
    """Enrol until files may grow no further. Return the names that were acknowledged."""
    spool._IN_MEMORY = 2**16
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    acknowledged = []
    try:
        bank = open_bank(path, ballast=4000)
        for start in itertools.count(0, 3):
            acknowledged += bank.enroll_many(crowd(range(start, start + 3), 2))
    except BankError as error:
        return acknowledged, str(error)


@pytest.mark.parametrize("room", [0, 5000, 90_000, 150_000, 400_000, 1_000_000])
def test_running_out_of_space_loses_nothing(tmp_path, processes, room):
    path = tmp_path / "voices.db"
    with ProcessPoolExecutor(1, processes) as pool:
        acknowledged, message = pool.submit(fill_the_disk, path, room).result()
    assert "space" in message or "too large" in message
    with open_bank(path, ballast=4000) as bank:
        assert bank.speakers == sorted(acknowledged)
        assert_whole(bank)


def back_up_without_room(path):
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    open_bank(path, ballast=200_000).backup(path.with_name("copy.db"))


def test_a_backup_that_runs_out_of_space_leaves_nothing(tmp_path, processes):
    with open_bank(tmp_path / "voices.db", ballast=200_000) as bank:
        bank.enroll_many(crowd(range(3)))
    with ProcessPoolExecutor(1, processes) as pool, pytest.raises(BankError, match=r"copy\.db"):
        pool.submit(back_up_without_room, bank.path).result()
    assert list(tmp_path.iterdir()) == [bank.path]


def test_a_bank_goes_on_working_when_a_full_disk_is_cleared(tmp_path):
    def allow_pages(count):
        with bank._store.reading() as connection:
            connection.execute(f"PRAGMA max_page_count = {count}")

    with open_bank(tmp_path / "voices.db") as bank:
        bank.enroll_many(crowd(range(3)))
        allow_pages(1)
        with pytest.raises(BankError, match="the disk is full"):
            bank.enroll_many(crowd(range(3, 9)))
        assert bank.identify(take(1, 1)).speaker == "speaker 1"
        allow_pages(10**6)
        bank.enroll_many(crowd(range(3, 9)))
        assert len(bank) == 9
        assert_whole(bank)


def test_ctrl_c_in_the_middle_of_a_commit_changes_nothing(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with open_bank(tmp_path / "voices.db") as bank:
        bank.enroll_many(crowd(range(3)))
        before = bank.path.read_bytes()
        with monkeypatch.context() as patch:
            patch.setattr(tables, "_put_refit", interrupt)
            with pytest.raises(KeyboardInterrupt):
                bank.remove("speaker 1")
        assert bank.path.read_bytes() == before
        assert bank.identify(take(1, 1)).speaker == "speaker 1"
        bank.remove("speaker 1")


def work(bank, worker):
    """Enrol, add, identify and remove. Return whether this worker won the contested name."""
    try:
        won = bool(bank.enroll("contested", take(900 + worker)))
    except SpeakerExistsError:
        won = False
    for voice in range(100 * worker, 100 * worker + 6):
        bank.enroll(f"speaker {voice}", takes(voice))
        bank.enroll("shared", take(999, voice), existing="add")
        assert bank.identify(take(voice, 5), top=99).speaker == f"speaker {voice}"
        if voice % 2:
            bank.remove(f"speaker {voice}")
            assert not bank.identify(take(voice, 5))
    return won


def open_and_work(path, worker):
    with open_bank(path) as bank:
        return work(bank, worker)


def assert_nothing_lost(bank, wins):
    kept = {f"speaker {100 * worker + step}": 2 for worker in range(4) for step in (0, 2, 4)}
    assert bank.take_counts == {**kept, "contested": 1, "shared": 24}
    assert sum(wins) == 1


@pytest.mark.parametrize("name", [None, "voices.db"])
def test_threads_share_a_bank(tmp_path, name):
    with open_bank(name and tmp_path / name) as bank, ThreadPoolExecutor(4) as pool:
        assert_nothing_lost(bank, list(pool.map(work, [bank] * 4, range(4))))


def test_processes_create_and_share_a_bank_while_it_is_backed_up(tmp_path, processes):
    path = tmp_path / "voices.db"
    with ProcessPoolExecutor(4, processes) as pool:
        wins = [pool.submit(open_and_work, path, worker) for worker in range(4)]
        with open_bank(path) as bank:
            while not all(win.done() for win in wins):
                bank.backup(tmp_path / "copy.db")
                with open_bank(tmp_path / "copy.db") as copy:
                    assert_whole(copy)
                copy.path.unlink()
                time.sleep(0.02)
            assert_nothing_lost(bank, [win.result() for win in wins])
            assert_whole(bank)


def test_during_a_long_refit_readers_answer_and_writers_wait(tmp_path):
    refitting, finish = threading.Event(), threading.Event()

    def stall(stage, done, total):
        if stage == "Making voiceprints":
            refitting.set()
            finish.wait()

    path = tmp_path / "voices.db"
    with open_bank(path) as bank, open_bank(path) as other, ThreadPoolExecutor(2) as pool:
        bank.enroll_many(crowd(range(3)))
        try:
            removal = pool.submit(bank.remove, "speaker 0", progress=stall)
            assert refitting.wait(60)
            enrolment = pool.submit(other.enroll, "Ana", take(9))
            with open_bank(path) as newcomer:
                for reader in (bank, other, newcomer):
                    assert reader.identify(take(0, 1)).speaker == "speaker 0"
            assert not enrolment.done()
        finally:
            finish.set()
        removal.result()
        enrolment.result()
        assert bank.speakers == ["Ana", "speaker 1", "speaker 2"]
