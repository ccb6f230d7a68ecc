"""Pitch by windowed autocorrelation and a best path through its peaks (Boersma, 1993)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from speakerid.voice.acoustics.curves import RATE, TINY, Floats, runs, vertex, windows

LOWEST = 60.0
HIGHEST = 600.0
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

    def stretches(self) -> list[slice]:
        """The runs of voiced frames."""
        return [slice(start, stop) for start, stop in runs(self.voiced)]


def track_pitch(samples: Floats) -> PitchTrack:
    """Follow the pitch of 16 kHz samples between 60 and 600 Hz."""
    first = min(_WINDOW, len(samples)) // 2
    centres = np.arange(first, max(len(samples) - first, first) + 1, STEP)
    frames = windows(samples, centres, _WINDOW)
    frames = frames - frames.mean(axis=1, keepdims=True)
    frequencies, heights = _candidates(frames)

    level = np.abs(frames[:, _WINDOW // 3 : -_WINDOW // 3]).max(axis=1)
    level /= max(level.max(), TINY)
    unvoiced = _VOICING + np.maximum(0, 2 - level * (1 + _VOICING) / _SILENCE)
    octaves = np.log2(frequencies / HIGHEST)
    choice = _best_path(np.column_stack([unvoiced, heights + _OCTAVE_COST * octaves]), octaves)
    chosen = np.pad(frequencies, ((0, 0), (1, 0)))[np.arange(len(centres)), choice]
    return PitchTrack(centres, chosen)


def _autocorrelation(frames: Floats) -> Floats:
    power = np.abs(fft.rfft(frames, _FFT_SIZE)) ** 2
    lags = fft.irfft(power, _FFT_SIZE * _LAGS_PER_SAMPLE)
    lags = lags[..., : int(_LAGS_PER_SAMPLE * RATE / LOWEST) + 2]
    return lags / np.maximum(lags[..., :1], TINY)


def _candidates(frames: Floats) -> tuple[Floats, Floats]:
    """The frequencies and heights, both (frames, candidates), of each frame's best peaks."""
    taper = np.hanning(_WINDOW + 2)[1:-1].astype(frames.dtype)
    shortest = int(_LAGS_PER_SAMPLE * RATE / HIGHEST)
    curve = (_autocorrelation(frames * taper) / _autocorrelation(taper))[:, shortest - 1 :]
    before, middle, after = curve[:, :-2], curve[:, 1:-1], curve[:, 2:]
    offset, height = vertex(before, middle, after)
    # A height above 1 comes from a changing amplitude, and is no sign of better periodicity.
    height = np.minimum(height, 1 / np.maximum(height, 1))
    height[(middle <= before) | (middle < after)] = -1
    frequency = _LAGS_PER_SAMPLE * RATE / (np.arange(middle.shape[1]) + shortest + offset)
    merit = height + _OCTAVE_COST * np.log2(frequency)
    best = np.argpartition(-merit, _CANDIDATES, axis=1)[:, :_CANDIDATES]
    return np.take_along_axis(frequency, best, 1), np.take_along_axis(height, best, 1)


def _best_path(merit: Floats, octaves: Floats) -> NDArray[np.intp]:
    """Viterbi over each frame's candidates, of which the first is "unvoiced"."""
    frames, states = merit.shape
    costs = np.full((frames - 1, states, states), _SWITCH_COST)
    costs[:, 0, 0] = 0
    costs[:, 1:, 1:] = _JUMP_COST * np.abs(octaves[1:, :, None] - octaves[:-1, None, :])
    totals = merit.astype(np.float64)
    for frame in range(1, frames):
        totals[frame] += (totals[frame - 1] - costs[frame - 1]).max(axis=1)
    sources = (totals[:-1, None, :] - costs).argmax(axis=2)
    path = np.full(frames, totals[-1].argmax())
    for frame in range(frames - 2, -1, -1):
        path[frame] = sources[frame, path[frame + 1]]
    return path
