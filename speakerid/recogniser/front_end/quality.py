"""Quality measures: what a take shows of its length, its room and its noise."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import NARROW, Envelope
from speakerid.recogniser.simd._loops import swing_and_change

CLEAR = 0.15
"""The least modulation of speech at a close microphone. Below it, a room or noise blurs it."""

_FLOOR = 2e-5
_LAG = 3  # frames
_PITCH_SPREAD = 1.5  # semitones between two takes of one speaker
_PITCH_SLIPS = 0.1  # for raised voices and octave errors


class Quality(NamedTuple):
    """Means over takes. All but the last are logarithms, in the band that every take has."""

    frames: float
    contrast: float
    """How far each band's level swings. Noise fills in the valleys."""
    modulation: float
    """How fast the levels change. Reverberation and noise both slow them."""
    register: float
    """The pitch in semitones."""


def measure_quality(takes: Sequence[Envelope]) -> Quality:
    """Measure one speaker's takes, or the pieces of one probe."""
    rows = []
    for take in takes:
        logs = np.log(take.power[take.active, :NARROW] + _FLOOR)
        rows.append([math.log(x + _FLOOR) for x in (len(logs), *swing_and_change(logs, _LAG))])
    frames, contrast, modulation = (sum(column) / len(rows) for column in zip(*rows, strict=True))
    pitches = sorted(take.pitch for take in takes)
    register = 6 * math.log2(pitches[len(takes) // 2] * pitches[(len(takes) - 1) // 2])
    return Quality(frames, contrast, modulation, register)


def pitch_match(semitones: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the log likelihood of these differences in pitch, if the speaker is the same."""
    return np.log(np.exp(-0.5 * (semitones / _PITCH_SPREAD) ** 2) + _PITCH_SLIPS)
