"""Pitch by windowed autocorrelation and a best path through its peaks (Boersma, 1993)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from speakerid.features.runs import find_runs
from speakerid.voice.acoustics._walks import best_path
from speakerid.voice.acoustics.curves import RATE, TINY, Floats, power_of, vertex, windows

LOWEST = 60.0
HIGHEST = 600.0
"""The usual ceiling. Above it, a hoarse voice's first formant would pass for its pitch."""
HIGHEST_SUNG = 2400.0
STEP = RATE // 100

_WINDOW = int(3 * RATE / LOWEST)
_FFT_SIZE = 1152  # the window and the longest lag, so that nothing wraps around
_LAGS_PER_SAMPLE = 2
_CANDIDATES = 8
# Boersma's thresholds and costs, which are also Praat's defaults.
_SILENCE = 0.03
_VOICING = 0.45
_OCTAVE_COST = 0.01
_JUMP_COST = 0.35
_SWITCH_COST = 0.14
# A voice is high if this share of its frames repeat best near the usual ceiling or above it.
_HIGH_SHARE = 0.8
_NEAR_CEILING = 500.0
_NOISY_OCTAVE_COST = 0.15
_HIGH_VOICING = 0.75  # Noise in a formant also repeats quickly, but less clearly than this.


@dataclass(frozen=True)
class PitchTrack:
    """One value every 10 ms."""

    centres: NDArray[np.intp]
    """The sample at the middle of each frame."""
    frequency: Floats
    """In Hz, and 0 where the frame is unvoiced."""

    @property
    def voiced(self) -> NDArray[np.bool_]:
        return self.frequency > 0

    @property
    def median(self) -> float:
        """The Hz of the middle voiced frame, or NaN if there is none."""
        return float(np.median(self.frequency[self.voiced])) if self.voiced.any() else np.nan

    def stretches(self) -> list[slice]:
        """The runs of voiced frames."""
        return [slice(start, stop) for start, stop in zip(*find_runs(self.voiced), strict=True)]


def track_pitch(samples: Floats) -> PitchTrack:
    """Follow the pitch of 16 kHz samples from 60 to 600 Hz, or to 2400 in a plainly high voice."""
    first = min(_WINDOW, len(samples)) // 2
    centres = np.arange(first, max(len(samples) - first, first) + 1, STEP)
    frames = windows(samples, centres, _WINDOW)
    frames = frames - frames.mean(axis=1, keepdims=True)
    frequencies, heights = _peaks(frames)
    level = np.abs(frames[:, _WINDOW // 3 : -_WINDOW // 3]).max(axis=1)
    silence = np.maximum(0, 2 - level / max(level.max(), TINY) * (1 + _VOICING) / _SILENCE)

    # A short period has many multiples, and the noisier it is, the further one wins by chance.
    octaves = np.log2(frequencies / HIGHEST)
    merits = heights + (_OCTAVE_COST + _NOISY_OCTAVE_COST * (1 - heights)) * octaves
    strongest = np.arange(len(frames)), merits.argmax(axis=1)
    periodic = heights.max(axis=1) > _VOICING + silence
    is_high = _is_high(frequencies[strongest][periodic], heights[strongest][periodic])
    if not is_high:
        merits = np.where(frequencies > HIGHEST, -1, heights + _OCTAVE_COST * octaves)
    unvoiced = (_HIGH_VOICING if is_high else _VOICING) + silence

    best = np.argpartition(-merits, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    frequencies, merits = (np.take_along_axis(each, best, 1) for each in (frequencies, merits))
    choice = best_path(
        np.column_stack([unvoiced, merits]), np.log2(frequencies), _JUMP_COST, _SWITCH_COST
    )
    chosen = np.pad(frequencies, ((0, 0), (1, 0)))[np.arange(len(centres)), choice]
    return PitchTrack(centres, chosen)


def _is_high(frequencies: Floats, heights: Floats) -> bool:
    """Whether frames with these best peaks repeat quickly, and most of them clearly."""
    is_quick = frequencies > _NEAR_CEILING
    is_clear = is_quick & (heights > _HIGH_VOICING)
    return bool(is_quick.sum() > _HIGH_SHARE * len(heights) and is_clear.sum() > len(heights) / 2)


def _autocorrelation(frames: Floats) -> Floats:
    power = power_of(fft.rfft(frames, _FFT_SIZE))
    lags = fft.irfft(power, _FFT_SIZE * _LAGS_PER_SAMPLE)
    lags = lags[..., : int(_LAGS_PER_SAMPLE * RATE / LOWEST) + 2]
    return lags / np.maximum(lags[..., :1], TINY)


def _peaks(frames: Floats) -> tuple[Floats, Floats]:
    """The frequencies and heights, both (frames, peaks), of the autocorrelation's maxima.

    A frame with fewer peaks than another is filled up with heights of −1.
    """
    taper = np.hanning(_WINDOW + 2)[1:-1].astype(frames.dtype)
    shortest = int(_LAGS_PER_SAMPLE * RATE / HIGHEST_SUNG)
    curve = (_autocorrelation(frames * taper) / _autocorrelation(taper))[:, shortest - 1 :]
    before, middle, after = curve[:, :-2], curve[:, 1:-1], curve[:, 2:]
    frame, lag = np.nonzero((middle > before) & (middle >= after))
    offset, height = vertex(before[frame, lag], middle[frame, lag], after[frame, lag])
    # A height above 1 comes from a changing amplitude, and is no sign of better periodicity.
    height = np.minimum(height, 1 / np.maximum(height, 1))
    frequency = _LAGS_PER_SAMPLE * RATE / (lag + shortest + offset)

    place = np.arange(len(frame)) - frame.searchsorted(frame)
    shape = len(frames), place.max(initial=_CANDIDATES) + 1
    frequencies, heights = np.full(shape, LOWEST), np.full(shape, -1.0)
    frequencies[frame, place], heights[frame, place] = frequency, height
    return frequencies, heights
