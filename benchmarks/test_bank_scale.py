"""Large banks of synthetic speakers, one take each, beside a bank of 200.

The first bank has BANK_SIZE different voices. It then grows to ten times that with copies of those
voices under new names. A copy costs as much to store, load and search, and far less to make, but
says nothing of accuracy, so the shortlist is judged before the copies come. BANK_PROBES sets how
many probes judge it. `-k "not copies"` leaves out the larger bank, which takes 4 GB of disk.
BANK_FOLDER names a folder in which the banks are kept for the next run.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from benchmarks.large_banks import build_banks, fill_with_copies, takes
from speakerid import SpeakerBank
from speakerid.bank import roster
from speakerid.recipes.passphrase import gallery
from speakerid.synthetic import Voice

SIZE = int(os.environ.get("BANK_SIZE", "10000"))
PROBES = int(os.environ.get("BANK_PROBES", "1000"))
SMALL = 200
ONE_BY_ONE = 400
MIDDLING = 2000
NEWCOMERS = 100
STRANGERS = 10**6  # the first seed of those who are in no bank

OPEN_AND_ANSWER = """
import pathlib, re, sys, time
from speakerid import SpeakerBank
start = time.perf_counter()
SpeakerBank(sys.argv[1]).identify(sys.argv[2])
seconds = time.perf_counter() - start
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def probe(seed):
    return Voice.from_seed(seed).say(take=1, week=1)


def milliseconds_to_enrol(bank, seed):
    recordings = list(takes(seed))
    start = time.perf_counter()
    bank.enroll(str(seed), recordings)
    return 1000 * (time.perf_counter() - start)


@pytest.fixture(scope="module")
def banks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    try:
        kept = Path(os.environ.get("BANK_FOLDER", folder))
        if not (kept / "large.db").exists():
            build_banks(kept, small=SMALL, middling=min(MIDDLING, SIZE), large=SIZE)
        if kept != folder:
            shutil.copytree(kept, folder, dirs_exist_ok=True)
        with SpeakerBank(folder / "small.db") as small, SpeakerBank(folder / "large.db") as large:
            yield SimpleNamespace(small=small, large=large)
    finally:
        shutil.rmtree(folder)


def test_enrol_from_empty(race, tmp_path):
    with SpeakerBank(tmp_path / "voices.db") as bank:
        for start in range(0, ONE_BY_ONE, 100):
            times = [milliseconds_to_enrol(bank, seed) for seed in range(start, start + 100)]
            race.note(
                f"enrol speakers {start + 1} to {start + 100}, refits included",
                f"mean {np.mean(times):,.0f} ms; slowest {max(times):,.0f} ms",
            )
        assert len(bank) == ONE_BY_ONE


def test_remove(race, banks):
    with SpeakerBank(banks.large.path.with_name("middling.db")) as bank:
        size = len(bank)
        # The first to enrol are the population.
        for label, name in {"a newcomer": str(size - 1), "one of the population": "0"}.items():
            start = time.perf_counter()
            bank.remove(name)
            race.note(f"remove {label} from {size:,}", f"{time.perf_counter() - start:.2f} s")
        assert len(bank) == size - 2


def test_size(race, banks):
    grown = banks.large.path.stat().st_size - banks.small.path.stat().st_size
    each = grown / (len(banks.large) - len(banks.small))
    race.note("one more speaker with one take", f"{each / 1000:.1f} kB in the file; target 40")


def test_shortlist(race, banks, monkeypatch):
    enrolled = np.random.default_rng(0).choice(SIZE, PROBES - PROBES // 4).tolist()
    seeds = [*enrolled, *range(STRANGERS, STRANGERS + PROBES // 4)]
    quick = [banks.large.identify(probe(seed)) for seed in seeds]

    # `top=len(bank)` would also check everyone's words, which is slow and changes no answer.
    monkeypatch.setattr(gallery, "_SHORTLIST", SIZE)
    monkeypatch.setattr(roster, "_CACHED_DETAILS", SIZE)
    with SpeakerBank(banks.large.path) as bank:
        full = [bank.identify(probe(seed), top=1) for seed in seeds]
        everyone = bank.identify(probe(seeds[0]), top=len(bank))
    assert len(everyone.candidates) == SIZE
    assert everyone.speaker == full[0].speaker
    assert everyone.candidates[0].score == pytest.approx(full[0].candidates[0].score)

    pairs = list(zip(quick, full, strict=True))
    answers = sum(ours.speaker != exact.speaker for ours, exact in pairs)
    firsts = sum(a.candidates[0].name != b.candidates[0].name for a, b in pairs[: len(enrolled)])
    right = sum(found.speaker == str(seed) for seed, found in zip(seeds, full, strict=True))
    race.note(
        f"the shortlist among {SIZE:,} speakers",
        f"changes {answers} of {PROBES} answers ({answers / PROBES:.1%}; target under 0.2%), "
        f"and the best candidate of {firsts} of {len(enrolled)} enrolled probes, "
        f"of which full scoring names {right} rightly",
    )


@pytest.mark.parametrize("size", [SIZE, 10 * SIZE], ids=["distinct", "copies"])
def test_large_bank(race, banks, tmp_path, size):
    fill_with_copies(banks.large, size, distinct=SIZE)
    # Many different probes, so that the large bank has to read most details from its file.
    files = [tmp_path / f"{seed}.wav" for seed in range(SMALL)]
    for seed, file in enumerate(files):
        soundfile.write(file, *probe(seed))

    def answer_all(bank):
        return lambda: [bank.identify(file) for file in files]

    peer = f"{SMALL} speakers"
    outcome = race(
        f"identify {len(files)} files among {size:,} speakers",
        answer_all(banks.large),
        {peer: answer_all(banks.small)},
        targets={peer: 1 / 3} if size == SIZE else None,
        rounds=3,
    )
    assert all(found.candidates for found in outcome.results["ours"])

    if sys.platform == "linux":  # peak memory comes from /proc
        for bank in (banks.small, banks.large) if size == SIZE else (banks.large,):
            race.note(f"open {len(bank):,} speakers and answer once", cost_of_opening(bank, file))

    newcomers = range(2 * STRANGERS + size, 2 * STRANGERS + size + NEWCOMERS)
    mean = np.mean([milliseconds_to_enrol(banks.large, seed) for seed in newcomers])
    race.note(f"enrol {NEWCOMERS} more after {size:,}", f"mean {mean:,.0f} ms")
    assert len(banks.large) == size + NEWCOMERS


def cost_of_opening(bank, file):
    command = [sys.executable, "-c", OPEN_AND_ANSWER, bank.path, file]
    runs = [tuple(map(float, subprocess.check_output(command).split())) for _ in range(3)]
    seconds, kibibytes = min(runs)
    return (
        f"{seconds:.2f} s; peak memory {kibibytes * 1024 / 1e6:,.0f} MB; "
        f"file {bank.path.stat().st_size / 1e6:,.0f} MB"
    )
