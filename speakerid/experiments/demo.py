"""The paper's protocol on synthetic voices: five takes in each of three weeks. Week 1 enrols."""

import io
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from speakerid.bank import SpeakerBank
from speakerid.executor import Executor
from speakerid.experiments.experiment import run_experiment
from speakerid.experiments.results import Result
from speakerid.experiments.spec import Spec, System
from speakerid.manifest import Row
from speakerid.progress import Progress
from speakerid.scratch import scratch_folder
from speakerid.synthetic import OTHER_PHRASE, PASS_PHRASE, Voice

WEEKS = 3
TAKES = 5
NOTICE = "The voices are synthetic. These figures say nothing about accuracy on real speech."

_BANK = "voices.db"


@dataclass(frozen=True)
class Demo:
    """What the demo leaves behind."""

    result: Result
    bank: Path
    speaker: str
    """One of the enrolled voices, who speaks in `probe` and `wrong_phrase`."""
    probe: Path
    wrong_phrase: Path
    newcomer: list[Path]
    """Takes of a voice that is not enrolled."""


def run_demo(out: Path, *, speakers: int, executor: Executor, progress: Progress) -> Demo:
    """Run the experiment, and leave its report, its bank and some recordings in `out`.

    If an earlier demo is there, they go into a new folder within it.
    """
    out.mkdir(parents=True, exist_ok=True)
    spec = Spec(
        title=f"{speakers} synthetic voices say “{PASS_PHRASE}”",
        notice=NOTICE,
        systems=(System(),),
    )
    folder = _unused_folder(out)
    bank = folder / _BANK
    with scratch_folder(out) as corpus:
        rows = []
        for done, own in enumerate(executor.map(partial(_record, corpus), range(speakers)), 1):
            rows += own
            progress("Synthesising voices", done, speakers)
        result = run_experiment(
            rows,
            spec,
            folder,
            source="speakerid demo",
            executor=executor,
            progress=progress,
            keep_bank=bank,
        )

    example = _example(bank, speakers)
    name, known, unknown = _name(example), Voice.from_seed(example), Voice.from_seed(speakers)
    takes = {
        folder / f"{name}.wav": _new_take(example),
        folder / f"{name}-other-words.wav": known.say(OTHER_PHRASE, week=1),
        **{folder / f"newcomer-{take}.wav": unknown.say(take=take) for take in range(1, 5)},
    }
    for path, (samples, rate) in takes.items():
        soundfile.write(path, samples, rate)
    probe, wrong_phrase, *newcomer = takes
    return Demo(result, bank, name, probe, wrong_phrase, newcomer)


def _unused_folder(out: Path) -> Path:
    """An earlier demo's bank may hold real people, and its advice needs its own recordings."""
    folders = (out if number == 1 else out / f"run-{number}" for number in count(1))
    return next(folder for folder in folders if not (folder / _BANK).exists())


def _example(path: Path, speakers: int) -> int:
    """Return the first voice whose new take is named. The figures say how many are not."""
    with SpeakerBank(path, create=False) as bank:
        named = (n for n in range(speakers) if bank.identify(_new_take(n)).speaker == _name(n))
        return next(named, 0)


def _new_take(seed: int) -> tuple[NDArray[np.float32], int]:
    return Voice.from_seed(seed).say(week=1, take=TAKES)


def _record(folder: Path, seed: int) -> list[Row]:
    """Write all of one voice's takes, and return their rows."""
    voice, rows = Voice.from_seed(seed), []
    for week in range(WEEKS):
        for take in range(TAKES):
            file = folder / f"{_name(seed)}-week{week + 1}-take{take + 1}.wav"
            # Given a path, soundfile would wait for the disk after each of thousands of files.
            soundfile.write(wav := io.BytesIO(), *voice.say(take=take, week=week), format="WAV")
            file.write_bytes(wav.getvalue())
            rows.append(Row(file, _name(seed), session=f"week {week + 1}"))
    return rows


def _name(seed: int) -> str:
    return f"voice{seed + 1:03d}"
