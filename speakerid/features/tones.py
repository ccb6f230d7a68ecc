"""Chimes and beeps, which a device plays before it records and which are no part of a phrase.

A voice can put most of its power into one harmonic too. But it glides into that harmonic, cannot
hold it still, and has lower ones beneath it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features._scans import measure_peaks, widened
from speakerid.features.runs import find_runs
from speakerid.features.spectra import Frames

_LOWEST_HERTZ = 250  # Just below middle C.
_ABOVE_VOICES_HERTZ = 400  # Higher than the pitch of speech.
_LEAST_SHARE = 0.4  # of a frame's power, so that two notes may ring together
_LOBE = 2  # bins on either side of a peak that the window's main lobe covers
_SHORTEST = 7  # frames
_ATTACK = 2  # frames on either side, in which a note's edge is a click
_STRIKE = 30  # how many times a note's power rises as it starts
_BENEATH = 0.01  # the most power below a pure note, as a share of its own

# How far a note's frequency may stray, as a share of it.
_STEP = 0.015  # from frame to frame
_STILL = 0.0015  # between its quartiles, when it comes straight from the device
_STILL_IN_A_ROOM = 0.006
_ECHO = 0.05


class _Note(NamedTuple):
    frame: int
    hertz: float
    certain: bool
    """Whether no voice could have made it."""


def find_tones(power: Frames, hertz_per_bin: float) -> NDArray[np.bool_]:
    """Say of each frame of power spectra whether a chime, or its echo, is the main sound in it."""
    hertz, share = _strongest_peaks(power, hertz_per_bin)
    clear = (share > _LEAST_SHARE) & (hertz > _LOWEST_HERTZ)
    notes = list(_notes(power, np.where(clear, hertz, 0), hertz_per_bin))
    tones = np.zeros(len(power), bool)
    if certain := [note.frame for note in notes if note.certain]:
        partials = np.unique(np.outer([round(note.hertz) for note in notes], [1, 2]))
        ringing = np.zeros_like(tones)
        for partial in partials:
            ringing |= np.abs(hertz - partial) < _ECHO * partial
        ringing &= share > _LEAST_SHARE / 2
        ringing = widened(ringing, _ATTACK)
        starts, stops = find_runs(ringing)
        for run in np.searchsorted(starts, certain, "right") - 1:
            tones[starts[run] : stops[run]] = True
    return tones


def _notes(power: Frames, hertz: Frames, hertz_per_bin: float) -> Iterator[_Note]:
    """Yield each peak that is struck and then held. `hertz` is 0 where no peak stands out."""
    starts, stops = find_runs(np.abs(hertz[1:] - hertz[:-1]) < _STEP * hertz[1:])
    lasting = stops - starts >= _SHORTEST - 1
    for start, stop in zip(starts[lasting].tolist(), stops[lasting].tolist(), strict=True):
        frames = start + hertz[start : stop + 1].argsort()
        quartiles = frames[[len(frames) // 4, -1 - len(frames) // 4]]
        low, high = hertz[quartiles].tolist()
        if high - low > _STILL_IN_A_ROOM * low:
            continue
        peak, before = round(low / hertz_per_bin), start - _ATTACK - 1
        held = power[start : start + _SHORTEST].mean(axis=0)
        if before < 0 or held[peak] > _STRIKE * power[before, peak]:
            beneath = held[: peak - _LOBE].sum() / held[peak - _LOBE :].sum()
            pure = low > _ABOVE_VOICES_HERTZ and beneath < _BENEATH
            yield _Note(quartiles[0], low, pure or high - low < _STILL * low)


def _strongest_peaks(power: Frames, hertz_per_bin: float) -> tuple[Frames, Frames]:
    """Return the frequency of each frame's highest peak, and its share of the frame's power."""
    bins, lobes = measure_peaks(power, power.argmax(axis=1), _LOBE)
    return bins * hertz_per_bin, lobes / (power @ np.ones(power.shape[1], np.float32) + 1e-12)
