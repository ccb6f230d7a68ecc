"""Glottal cycles, found by matching each period's waveform to the next, and their perturbation."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from speakerid.voice.acoustics._walks import walk_pulses
from speakerid.voice.acoustics.curves import RATE, Floats, windows
from speakerid.voice.acoustics.pitch import LOWEST, STEP, PitchTrack

# Neighbours further apart than these factors are a break in the voice, not perturbation.
PERIOD_FACTOR = 1.3
AMPLITUDE_FACTOR = 1.6

_LONGEST = int(RATE / LOWEST) + 1


@dataclass(frozen=True)
class Cycles:
    pulses: Floats
    """Where each cycle's pulse is, in samples."""
    periods: Floats
    """The samples from each pulse to the next; NaN where the voice breaks."""
    amplitudes: Floats
    """The RMS around each pulse; NaN beside a break."""


def find_cycles(samples: Floats, track: PitchTrack) -> Cycles:
    margin = 3 * _LONGEST
    padded = np.pad(samples.astype(np.float64), margin)
    found: list[float] = []
    for stretch in track.stretches():
        found += _pulses(padded, track.centres[stretch] + margin, RATE / track.frequency[stretch])
    pulses = np.sort(found) - margin
    pulses = pulses[(pulses >= 0) & (pulses < len(samples))]
    periods = np.diff(pulses, append=np.inf)
    periods[(periods > 1.25 * _LONGEST) | (periods < 2)] = np.nan
    return Cycles(pulses, periods, _amplitudes(samples, pulses, periods))


def perturbation(values: Floats, *, span: int, factor: float) -> float:
    """How far periods (jitter) or amplitudes (shimmer) stray, as a share of their mean.

    A span of 2 compares neighbours, which is "local" jitter or shimmer. An odd span compares each
    value with the mean of that many around it: RAP, PPQ5, APQ11 and so on. NaN if no run of
    `span` cycles has its neighbours within `factor` of each other.
    """
    if len(values) < span:
        return np.nan
    runs = sliding_window_view(values, span)
    steady = sliding_window_view(_within(values[:-1], values[1:], factor), span - 1).all(axis=1)
    runs = runs[steady]
    if len(runs) == 0:
        return np.nan
    expected = runs[:, 0] if span == 2 else runs.mean(axis=1)
    return float(np.abs(runs[:, span // 2] - expected).mean() / np.nanmean(values))


def _within(first: Floats, second: Floats, factor: float) -> np.ndarray:
    return np.maximum(first, second) < factor * np.minimum(first, second)


def _pulses(samples: NDArray[np.float64], centres: np.ndarray, periods: Floats) -> list[float]:
    """Walk both ways from the highest peak in the middle of one voiced stretch."""
    start, stop = int(centres[0]) - STEP // 2, int(centres[-1]) + STEP // 2
    period_at = np.interp(np.arange(start, stop), centres, periods)
    middle = (start + stop) // 2
    half = int(period_at[middle - start] / 2)
    anchor = middle - half + int(np.abs(samples[middle - half : middle + half + 1]).argmax())
    return walk_pulses(samples, period_at, start, anchor)


def _amplitudes(samples: Floats, pulses: Floats, periods: Floats) -> Floats:
    """The RMS under a Hann window that reaches a fifth of a period to each side, as in Praat."""
    before = np.roll(periods, 1)
    steady = _within(before, periods, PERIOD_FACTOR)
    length = 2 * int(0.25 * _LONGEST) + 3
    centres = pulses[steady].astype(np.intp)
    distance = (centres - pulses[steady])[:, None] + np.arange(length) - length // 2
    reach = 0.2 * np.where(distance < 0, before[steady, None], periods[steady, None])
    taper = 1 + np.cos(np.pi * np.minimum(np.abs(distance) / reach, 1))
    amplitudes = np.full(len(pulses), np.nan)
    weighted = np.square(windows(samples, centres, length) * taper).sum(axis=1)
    amplitudes[steady] = np.sqrt(weighted / np.square(taper).sum(axis=1))
    return amplitudes
