"""Synthetic sustained vowels whose pitch, jitter, shimmer and noise are known."""

import numpy as np
import soundfile
from scipy.signal import lfilter, resample_poly

RATE = 16000
KINDS = {
    "normal": {"jitter": 0.002, "shimmer": 0.01, "hnr": 32},
    "rough": {"jitter": 0.02, "shimmer": 0.08, "hnr": 28},
    "breathy": {"jitter": 0.003, "shimmer": 0.015, "hnr": 12},
}


def vowel(seed=0, *, pitch=150, jitter=0.0, shimmer=0.0, hnr=40, seconds=0.6):
    """`jitter` and `shimmer` are the standard deviations of each cycle, as shares."""
    rng = np.random.default_rng(seed)
    fast = 16 * RATE  # so that pulses can fall between samples
    cycles = int((seconds + 0.2) * pitch * 1.2)
    pulses = np.cumsum(fast / pitch * (1 + jitter * rng.standard_normal(cycles))).astype(int)
    source = np.zeros(pulses[-1] + 1)
    source[pulses] = 1 + shimmer * rng.standard_normal(cycles)
    sound = lfilter([1, -1], [1, -1.85, 0.855], resample_poly(source, 1, 16))
    for formant in np.array([730, 1150, 2500, 3400]) * rng.uniform(0.95, 1.05, 4):
        pole = 0.96 * np.exp(2j * np.pi * formant / RATE)
        sound = lfilter([1], [1, -2 * pole.real, abs(pole) ** 2], sound)
    sound = sound[RATE // 10 :][: int(seconds * RATE)]
    sound = sound / sound.std() + 10 ** (-hnr / 20) * rng.standard_normal(len(sound))
    return 0.1 * (sound - sound.mean())


def person(kind, seed):
    pitch = np.random.default_rng(seed).uniform(110, 230)
    return vowel(seed, pitch=pitch, **KINDS[kind]), RATE


def clinic(kinds, people, *, seed=0):
    """Recordings and their labels: `people` of each kind."""
    labels = [kind for kind in kinds for _ in range(people)]
    return [person(kind, seed + index) for index, kind in enumerate(labels)], labels


def write_sheet(folder, kinds=("normal", "rough"), people=10, *, names=None):
    """Write WAV files and their label sheet, in which the later kinds are older."""
    lines = ["path,subject,label,sex,age"]
    for index, (recording, kind) in enumerate(zip(*clinic(kinds, people), strict=True)):
        soundfile.write(folder / f"{index}.wav", *recording)
        label = (names or {}).get(kind, kind)
        lines.append(f"{index}.wav,p{index},{label},{'fm'[index % 2]},{30 + index}")
    sheet = folder / "sheet.csv"
    sheet.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return sheet
