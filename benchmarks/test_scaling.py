"""The costs from which docs/scaling.md works out a million speakers. The voices are synthetic.

Times are processor time, so that they add up to the core-hours of a larger job.
"""

import pickle
import time
from concurrent.futures import Future

import numpy as np
import soundfile

from speakerid import SpeakerBank
from speakerid.executor import Executor
from speakerid.manifest import Row
from speakerid.recogniser.back_end.shortlist import nearest
from speakerid.synthetic import Voice
from speakerid.training.background import train_background

TAKES = 3
NEWCOMERS = 50
BACKGROUND_SPEAKERS = 130
KEYS = 1_000_000
SHORTLIST = 65


def speakers(seeds):
    return {str(seed): [Voice.from_seed(seed).say(take=n) for n in range(TAKES)] for seed in seeds}


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def test_one_more_speaker(race, tmp_path):
    with SpeakerBank(tmp_path / "bank.db") as bank:
        # From here on the model is fixed, so every speaker costs the same.
        full = bank.recipe.population_limit
        bank.enroll_many(speakers(range(full)))
        size = bank.path.stat().st_size
        seconds, _ = timed(bank.enroll_many, speakers(range(full, full + NEWCOMERS)))
        assert len(bank) == full + NEWCOMERS
        key = bank.voiceprint("0").key
        race.note(
            f"one more speaker with {TAKES} takes",
            f"{1000 * seconds / NEWCOMERS:.0f} ms; "
            f"{(bank.path.stat().st_size - size) / NEWCOMERS / 1000:.0f} kB in the file; "
            f"a key of {key.nbytes / 1000:.1f} kB in memory",
        )
        probes = [Voice.from_seed(seed).say(week=1) for seed in range(NEWCOMERS)]
        seconds = np.median([timed(bank.identify, probe)[0] for probe in probes])
        race.note(f"identify among {len(bank)} speakers", f"{1000 * seconds:.1f} ms")
        size = 2 * len(bank.voiceprint("0").detail["adapted"])  # Each byte holds two values.

    rng = np.random.default_rng(0)
    vector = rng.standard_normal(size, np.float32)
    columns = rng.integers(2**64, size=(-(-size // 64), KEYS), dtype=np.uint64)
    seconds = min(timed(nearest, columns, vector, SHORTLIST)[0] for _ in range(5))
    race.note(
        f"shortlist from {KEYS:,} random keys",
        f"{1000 * seconds:.0f} ms, in a copy of {columns.nbytes / 1e6:.0f} MB",
    )


def test_one_more_background_recording(race, tmp_path):
    rows = []
    for name, takes in speakers(range(BACKGROUND_SPEAKERS)).items():
        for take in takes:
            rows.append(Row(tmp_path / f"{len(rows)}.wav", name))
            soundfile.write(rows[-1].path, *take)
    costs = []

    def submit(task):
        seconds, result = timed(task)
        costs.append((seconds, len(pickle.dumps((task, result)))))
        (future := Future()).set_result(result)
        return future

    trained = train_background(rows, executor=Executor(1, submit), progress=lambda *_: None)
    assert trained.recordings == len(rows)
    seconds, traffic = np.sum(costs, axis=0) / len(rows)
    race.note(
        "one more background recording",
        f"{1000 * seconds:.1f} ms on the workers; {traffic / 1000:.0f} kB to and from them",
    )
