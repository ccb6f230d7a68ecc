"""SIGKILL at any moment leaves a bank exactly as it was before a change, or as it is after.

`make kill-test` runs the long form.
"""

import itertools
import random
import shutil
import signal
import sqlite3
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from speakerid import SpeakerBank
from speakerid.store.database import Database
from tests.bank.toy import crowd, open_bank, take, takes
from tests.store.released_banks import RELEASES
from tests.store.wholeness import assert_whole

BANK, COPY = "voices.db", "copy.db"
FORMAT_1 = RELEASES / "0.1.0"


def open_toy(path):
    return open_bank(path, ballast=8000)


def make_toy(path):
    """The toy recipe learns from the first eight, so only a change to them makes it refit."""
    with open_toy(path) as bank:
        bank.enroll_many(crowd(range(8), 2))
        bank.enroll_many(crowd(range(8, 12), 2))


@dataclass(frozen=True)
class Job:
    change: Callable[[SpeakerBank], object]
    make: Callable[[Path], object] = make_toy
    open: Callable[[Path], SpeakerBank] = open_toy
    probe: Path | None = None
    result: str = BANK
    share: float = 1 / 5
    """Of all the kills."""


def migrating(released):
    return Job(
        lambda bank: None,  # Opening it has done that.
        make=lambda path: shutil.copyfile(released, path),
        open=SpeakerBank,
        probe=released.with_name("ana.flac"),
        share=1 / 15,
    )


JOBS = {
    "enrolling": Job(lambda bank: bank.enroll_many(crowd(range(20, 23), 2))),
    "refitting": Job(lambda bank: bank.enroll("speaker 0", takes(0, 3), existing="replace")),
    "removing": Job(lambda bank: bank.remove("speaker 1")),
    "backing up": Job(lambda bank: bank.backup(bank.path.with_name(COPY)), result=COPY),
    **{f"migrating {bank.stem}": migrating(bank) for bank in sorted(FORMAT_1.glob("*.db"))},
}


@pytest.fixture
def kills(pytestconfig):
    return pytestconfig.getoption("kills")


def work_and_wait(job, path, pipe):
    """Send the time of each stage."""
    commit = Database._try_commit

    def announced_commit(*arguments):
        pipe.send(("committing", time.monotonic()))
        return commit(*arguments)

    Database._try_commit = announced_commit
    pipe.send(("starting", time.monotonic()))
    JOBS[job].change(JOBS[job].open(path))
    pipe.send(("done", time.monotonic()))
    signal.pause()


def kill(processes, job, path, stage, delay):
    """Kill a job some time after a stage begins. Return the times of those that it reached."""
    ours, theirs = processes.Pipe(duplex=False)
    worker = processes.Process(target=work_and_wait, args=(job, path, theirs))
    worker.start()
    theirs.close()
    reached = {}
    with ours, suppress(EOFError):
        while stage not in reached:
            reached.update([ours.recv()])
        time.sleep(max(reached[stage] + delay - time.monotonic(), 0))
        worker.kill()
        while True:
            reached.update([ours.recv()])
    worker.join()
    assert worker.exitcode == -signal.SIGKILL
    return reached


def contents(path):
    """Read all but the random numbers with SQLite alone, from a copy that it may repair."""
    if not path.exists():
        return None
    copy = shutil.copytree(path.parent, path.parent.with_name("read"), dirs_exist_ok=True)
    with closing(sqlite3.connect(copy / path.name)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        queries = [f"SELECT * FROM {name}" for (name,) in tables if name != "state"]
        queries += ["SELECT fitted_takes FROM state", "PRAGMA user_version"]
        rows = [connection.execute(query).fetchall() for query in queries]
    shutil.rmtree(copy)
    return rows


@pytest.mark.parametrize("name", JOBS)
def test_a_killed_job_is_done_whole_or_not_at_all(name, tmp_path, processes, kills):
    job, folder, rng = JOBS[name], tmp_path / "bank", random.Random(0)
    (start := tmp_path / "start").mkdir()
    job.make(start / BANK)

    def run(stage, delay):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder)
        return kill(processes, name, folder / BANK, stage, delay)

    # Unharmed runs show what the job makes, and how long it has left at each stage.
    runs = [run("done", 0) for _ in range(2)]
    left = {stage: min(one["done"] - one[stage] for one in runs) for stage in runs[0]}
    before, after = contents(start / job.result), contents(folder / job.result)
    assert before != after

    seen, stages = Counter(), sorted(left.keys() - {"done"})
    while seen["kills"] < job.share * kills or not seen["left scraps"]:
        assert seen["kills"] < kills + 20, "no kill came while files were being written"
        # A commit is short and matters most, so it gets every other kill.
        stage = stages[seen["kills"] % len(stages)]
        is_acknowledged = "done" in run(stage, rng.uniform(0, 1.1 * left[stage]))
        seen["too late to count" if is_acknowledged else "kills"] += 1
        seen["left scraps"] += bool({file.name for file in folder.iterdir()} - {BANK, COPY})
        found = contents(folder / job.result)
        is_whole = found == after or (found == before and not is_acknowledged)
        assert is_whole  # Or pytest would spell out megabytes.

        with job.open(folder / BANK) as bank:
            assert_whole(bank, job.probe)
            if found != after:
                job.change(bank)
                assert not list(folder.glob("*/draft"))
        is_done = contents(folder / job.result) == after
        assert is_done
    print(f"\n{name}: {dict(seen)}")


def change_forever(path, seed, pipe):
    """Send what the bank will hold before each change, and again once that is acknowledged."""
    rng = random.Random(seed)
    pipe.send(None)
    bank = open_bank(path, ballast=4000)
    for number in itertools.count(1000 * seed):
        counts, voice = bank.take_counts, rng.randrange(12)
        name = f"speaker {voice}"
        action = rng.choice(["add", "replace", "remove"]) if name in counts else "error"
        counts[name] = 2 + (counts[name] if action == "add" else 0)
        if action == "remove":
            del counts[name]
        pipe.send(("trying", counts))
        if action == "remove":
            bank.remove(name)
        else:
            bank.enroll(
                name, [take(voice, 2 * number), take(voice, 2 * number + 1)], existing=action
            )
        pipe.send(("done", counts))


def test_kill_after_kill_loses_nothing_that_was_acknowledged(tmp_path, processes, kills):
    rng, journals = random.Random(0), 0
    for kill in range(max(kills // 5, 20)):
        if kill % 10 == 0:
            path, held = tmp_path / f"{kill}.db", {}
            journal = path.with_name(f"{path.name}-journal")
        ours, theirs = processes.Pipe(duplex=False)
        writer = processes.Process(target=change_forever, args=(path, kill, theirs))
        writer.start()
        theirs.close()
        ours.recv()
        time.sleep(rng.uniform(0, 0.03))
        # Commits are the moments that matter, so every other kill waits for one to begin.
        while kill % 2 and not journal.exists() and writer.is_alive():
            pass
        time.sleep(rng.uniform(0, 0.001))
        writer.kill()
        writer.join()
        assert writer.exitcode == -signal.SIGKILL
        journals += journal.exists()

        allowed = [held]
        with ours, suppress(EOFError):
            while True:
                stage, counts = ours.recv()
                allowed = [counts] if stage == "done" else [allowed[0], counts]
        with open_bank(path, ballast=4000) as bank:
            held = bank.take_counts
            assert held in allowed
            assert_whole(bank)
    assert journals
