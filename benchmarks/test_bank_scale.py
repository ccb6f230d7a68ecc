"""A large bank of synthetic speakers, one take each, beside a bank of 200.

BANK_SIZE sets its size. Past 10,000, the speakers are copies of the first 10,000 under new names,
which cost as much to store, load and search but far less to make. BANK_PROBES sets how many probes
are scored against everyone.
"""

import itertools
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

from speakerid import SpeakerBank
from speakerid.bank import roster
from speakerid.store.database import Database
from speakerid.store.spool import open_spool
from speakerid.store.tables import Store
from speakerid.synthetic import Voice

pytestmark = pytest.mark.filterwarnings("ignore:Benchmark fixture was not used")

SIZE = int(os.environ.get("BANK_SIZE", "10000"))
PROBES = int(os.environ.get("BANK_PROBES", "1000"))
DISTINCT = min(SIZE, 10_000)
SMALL = 200
ONE_BY_ONE = 400
STRANGERS = 10**6  # the first seed of those who are in no bank

OPEN_AND_ANSWER = """
import pathlib, re, sys, time
from speakerid import SpeakerBank
start = time.perf_counter()
SpeakerBank(sys.argv[1]).identify(sys.argv[2])
seconds = time.perf_counter() - start
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def takes(seed):
    yield Voice.from_seed(seed).say()


def probe(seed):
    return Voice.from_seed(seed).say(take=1, week=1)


def seconds_to_enrol(bank, seed):
    recordings = list(takes(seed))
    start = time.perf_counter()
    bank.enroll(str(seed), recordings)
    return time.perf_counter() - start


def add_copies(path, numbers):
    store = Store(Database(path))
    with store.changing(), open_spool(path) as features, open_spool(path) as voiceprints:
        for number in numbers:
            original = str(number % DISTINCT)
            features[str(number)] = store.takes(original)
            voiceprints[str(number)] = store.voiceprint(original)
        store.commit(takes=features, voiceprints=voiceprints, removed=None, refit=None)
    store.database.close()


@pytest.fixture(scope="module")
def banks(tmp_path_factory):
    """The small bank, the large one, and how long each of the first enrolments took."""
    folder = tmp_path_factory.mktemp("scale")
    with SpeakerBank(folder / "large.db") as large:
        seconds = [seconds_to_enrol(large, seed) for seed in range(SMALL)]
        large.backup(folder / "small.db")
        seconds += [seconds_to_enrol(large, seed) for seed in range(SMALL, ONE_BY_ONE)]
        large.enroll_many({str(seed): takes(seed) for seed in range(ONE_BY_ONE, DISTINCT)})
        for start in range(DISTINCT, SIZE, DISTINCT):
            add_copies(large.path, range(start, min(start + DISTINCT, SIZE)))
        with SpeakerBank(folder / "small.db") as small:
            yield small, large, seconds
    shutil.rmtree(folder)


def test_identify(race, banks, tmp_path):
    small, large, _ = banks
    # Many different probes, so that the large bank has to read most details from its file.
    files = [tmp_path / f"{seed}.wav" for seed in range(SMALL)]
    for seed, file in enumerate(files):
        soundfile.write(file, *probe(seed))

    def answer_all(bank):
        return lambda: [bank.identify(file) for file in files]

    peer = f"{SMALL} speakers"
    outcome = race(
        f"identify {len(files)} files among {SIZE:,} speakers",
        answer_all(large),
        {peer: answer_all(small)},
        targets={peer: 1 / 3} if SIZE <= 10_000 else None,
        rounds=3,
    )
    assert all(found.candidates for found in outcome.results["ours"])


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_open(race, banks, tmp_path):
    soundfile.write(tmp_path / "door.wav", *probe(0))
    for bank in banks[:2]:
        command = [sys.executable, "-c", OPEN_AND_ANSWER, bank.path, tmp_path / "door.wav"]
        runs = [tuple(map(float, subprocess.check_output(command).split())) for _ in range(3)]
        seconds, kibibytes = min(runs)
        race.note(
            f"open {len(bank):,} speakers and answer once",
            f"{seconds:.2f} s; peak memory {kibibytes * 1024 / 1e6:,.0f} MB; "
            f"file {bank.path.stat().st_size / 1e6:,.0f} MB",
        )


@pytest.mark.skipif(SIZE > DISTINCT, reason="copies would crowd the shortlist")
def test_shortlist(race, banks, monkeypatch):
    monkeypatch.setattr(roster, "_CACHED_DETAILS", SIZE)  # only to make this finish sooner
    enrolled = np.random.default_rng(0).choice(SIZE, PROBES - PROBES // 4).tolist()
    seeds = [*enrolled, *range(STRANGERS, STRANGERS + PROBES // 4)]
    answers = firsts = right = 0
    with SpeakerBank(banks[1].path) as bank:
        for seed in seeds:
            recording = probe(seed)
            quick, full = bank.identify(recording), bank.identify(recording, top=len(bank))
            assert len(full.candidates) == len(bank)
            answers += quick.speaker != full.speaker
            firsts += seed < STRANGERS and quick.candidates[0].name != full.candidates[0].name
            right += full.speaker == str(seed)
    race.note(
        f"the shortlist among {SIZE:,} speakers",
        f"changes {answers} of {PROBES} answers ({answers / PROBES:.1%}; target under 0.2%), "
        f"and the best candidate of {firsts} of {len(enrolled)} enrolled probes, "
        f"of which full scoring names {right} rightly",
    )


def test_enrol(race, banks):
    _, large, seconds = banks
    for start, stop in itertools.pairwise(range(0, ONE_BY_ONE + 1, 100)):
        window = 1000 * np.array(seconds[start:stop])
        race.note(
            f"enrol speakers {start + 1} to {stop}, refits included",
            f"mean {window.mean():,.0f} ms; slowest {window.max():,.0f} ms",
        )
    newcomers = range(2 * STRANGERS, 2 * STRANGERS + 100)
    mean = np.mean([seconds_to_enrol(large, seed) for seed in newcomers])
    race.note(f"enrol 100 more after {SIZE:,}", f"mean {1000 * mean:,.0f} ms")
    assert len(large) == SIZE + 100
