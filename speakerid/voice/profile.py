"""One vector of voice-quality measures for each vowel: the default classifier's input.

Saved models hold weights for these values in this order, so a change needs a new model version.
Nothing here depends on the level, the polarity or the length of the recording.
"""

import numpy as np
from scipy import fft

from speakerid.features.cepstra import cepstra
from speakerid.voice.acoustics.curves import RATE, Floats, decibels
from speakerid.voice.acoustics.cycles import AMPLITUDE_FACTOR, PERIOD_FACTOR, perturbation
from speakerid.voice.acoustics.harmonics import (
    BAND_EDGES,
    HARMONICS,
    compare_cycles,
    lowest_harmonics,
    pulse_shape,
)
from speakerid.voice.acoustics.noise import cepstral_prominence, excitation_agreement, harmonicity
from speakerid.voice.vowel import Vowel, remembered

_FEWEST_CYCLES = 12
_SPANS = (2, 3, 5, 11)
_MODULATION_EDGES = np.array([0, 2, 4, 7, 12, 20, 35, 60, 100])  # Hz
_CONTOUR_RATE = 200  # Hz


@remembered
def profile(vowel: Vowel, top: int) -> Floats:
    """Describe a vowel up to `top` Hz. What needs voicing is NaN where there is too little."""
    parts = [
        _pitch(vowel),
        _perturbation(vowel, vowel.cycles.periods, PERIOD_FACTOR),
        _perturbation(vowel, vowel.cycles.amplitudes, AMPLITUDE_FACTOR),
        _noise(vowel, top),
        _cycle_bands(vowel, top),
        _harmonics(vowel),
        _spectrum(vowel, top),
    ]
    return np.concatenate(parts).astype(np.float32)


def _missing(count: int) -> Floats:
    return np.full(count, np.nan)


def _log(values: Floats | list[float]) -> Floats:
    return np.log(np.add(values, 1e-5))


def _summary(values: Floats) -> Floats:
    return np.r_[np.percentile(values, [50, 10, 90]), _log(values.std())]


def _pitch(vowel: Vowel) -> Floats:
    voiced = vowel.track.voiced
    if not voiced.any():
        return _missing(6)
    semitones = 12 * np.log2(vowel.track.frequency[voiced] / 100)
    quartiles = np.percentile(semitones, [25, 75])
    return np.r_[_summary(semitones), _log(np.diff(quartiles)), np.log(1.01 - voiced.mean())]


def _perturbation(vowel: Vowel, values: Floats, factor: float) -> Floats:
    """Jitter or shimmer: its size over several spans, its pattern, and its spectrum (tremor)."""
    steps = np.diff(np.log(values + 1e-9))
    steps = steps[np.isfinite(steps)]
    if len(steps) < _FEWEST_CYCLES:
        return _missing(len(_SPANS) + 4 + len(_MODULATION_EDGES) - 1)
    quotients = [perturbation(values, span=span, factor=factor) for span in _SPANS]
    power = np.mean(steps**2) + 1e-12
    spikiness = np.mean(steps**4) / power**2
    # Diplophonia alternates long and short cycles, which shows in these correlations.
    pattern = [np.mean(steps[lag:] * steps[:-lag]) / power for lag in (1, 2)]
    sizes = _log([*quotients, np.median(np.abs(steps)), spikiness])
    return np.r_[sizes, pattern, _modulation(vowel.cycles.pulses, values, factor)]


def _modulation(pulses: Floats, values: Floats, factor: float) -> Floats:
    known = np.isfinite(values)
    pulses, values = pulses[known], values[known]
    relative = np.log(np.clip(values / (np.median(values) + 1e-9), 1 / factor, factor))
    contour = np.interp(np.arange(pulses[0], pulses[-1], RATE / _CONTOUR_RATE), pulses, relative)
    time = np.linspace(-1, 1, len(contour))
    contour -= contour.mean() + time * (time @ contour) / (time @ time)
    size = 4096
    power = np.abs(fft.rfft(contour * np.hanning(len(contour)), size)) ** 2 / len(contour)
    edges = _MODULATION_EDGES * size // _CONTOUR_RATE
    return np.log(np.add.reduceat(power, edges)[:-1] / np.diff(edges) + 1e-12)


def _noise(vowel: Vowel, top: int) -> Floats:
    disagreement = _log(np.maximum(1 - excitation_agreement(vowel.samples, top=top), 0))
    return np.r_[
        _summary(harmonicity(vowel.samples, vowel.track)),
        _summary(cepstral_prominence(vowel.samples, top=top)),
        _summary(disagreement.min(axis=1)),
        np.median(disagreement, axis=0),
    ]


def _cycle_bands(vowel: Vowel, top: int) -> Floats:
    if np.isfinite(vowel.cycles.periods).sum() < _FEWEST_CYCLES:
        return _missing(3 * (len(BAND_EDGES) - 1))
    bands = compare_cycles(vowel.samples, vowel.cycles, top=top)
    harmonic = bands.to_next.mean(axis=0)
    shimmer = np.median(np.abs(np.diff(bands.level, axis=0)), axis=0)
    return np.r_[harmonic, bands.to_second.mean(axis=0) - harmonic, _log(shimmer)]


def _harmonics(vowel: Vowel) -> Floats:
    """The levels of the lowest harmonics, which hold H1 − H2 and the tilt, and their phases."""
    frames = np.flatnonzero(vowel.track.voiced)[::2]
    if len(frames) == 0:
        return _missing(HARMONICS + 2 * (HARMONICS - 1))
    track = vowel.track
    harmonics = lowest_harmonics(vowel.samples, track.centres[frames], track.frequency[frames])
    shape = pulse_shape(harmonics)
    return np.r_[np.median(decibels(np.abs(harmonics) ** 2), axis=0), shape.real, shape.imag]


def _spectrum(vowel: Vowel, top: int) -> Floats:
    """The long-term spectrum, and how much its shape flickers from frame to frame."""
    energies = vowel.energies(40, top=top)
    flicker = np.diff(cepstra(energies, 20, first=0), axis=0).std(axis=0)
    return np.r_[energies.mean(axis=0), _log(flicker)]
