"""The voice-quality measures of a vowel, in groups: what the default system hears.

Saved models hold weights for these values in this order, so a change needs a new model version.
Nothing here depends on the level or the polarity of the recording.
"""

import numpy as np
from scipy import fft

from speakerid.features.cepstra import cepstra
from speakerid.voice.acoustics.curves import RATE, Floats, decibels, detrended, frames_of
from speakerid.voice.acoustics.cycles import AMPLITUDE_FACTOR, PERIOD_FACTOR, perturbation
from speakerid.voice.acoustics.envelopes import (
    Envelopes,
    Movement,
    amplitude_movement,
    excess_phase_steps,
    find_envelopes,
    frequency_movement,
    pulsation,
)
from speakerid.voice.acoustics.harmonics import (
    BAND_EDGES,
    HARMONICS,
    compare_cycles,
    lowest_harmonics,
    pulse_shape,
)
from speakerid.voice.acoustics.noise import cepstral_prominence, excitation_agreement, harmonicity
from speakerid.voice.vowel import Vowel, pieces, remembered

GROUPS = (
    ("pitch", 6),
    ("jitter", 16),
    ("shimmer", 16),
    ("noise", 21),
    ("noise", 24),
    ("harmonics", 13),
    ("spectrum", 40),
    ("steadiness", 20),
    ("noise", 26),
    ("steadiness", 24),
    ("harmonics", 39),
)
"""What each stretch of a profile is about, in a user's words, and its length."""

_FEWEST_CYCLES = 12
_SPANS = (2, 3, 5, 11)
_MODULATION_EDGES = np.array([0, 2, 4, 7, 12, 20, 35, 60, 100])  # Hz
_CONTOUR_RATE = 200  # Hz
_MOVEMENT_EDGES = np.array([0, 3, 6, 12, 24, 45])  # Hz
# As shares of the highest frequency analysed.
_FINE_EDGES = np.array([1, 4, 7, 11, 14, 19, 23, 29, 36, 44, 54, 66, 80, 97]) / 100
_PULSE_BANDS = np.array([4, 10, 17, 27, 39, 54, 74]) / 100
_BLACKMAN = np.blackman(1024).astype(np.float32)


@remembered
def profile(vowel: Vowel, top: int) -> Floats:
    """Describe a vowel up to `top` Hz. What needs voicing is NaN where there is too little.

    A long vowel drifts further than a short one, so it gets the mean of its pieces.
    """
    each = np.array([_describe(piece, top) for piece in pieces(vowel)], np.float32)
    return np.ma.masked_invalid(each).mean(axis=0).filled(np.nan).astype(np.float32)


def _describe(vowel: Vowel, top: int) -> Floats:
    envelopes = find_envelopes(vowel.samples, vowel.track, top=top)
    return np.r_[
        basic_profile(vowel, top),
        _fine_spectrum(vowel, top),
        _movements(envelopes) if envelopes else _missing(GROUPS[-2][1]),
        _pulses(envelopes, top) if envelopes else _missing(GROUPS[-1][1]),
    ]


def basic_profile(vowel: Vowel, top: int) -> Floats:
    """The first eight groups, over the whole vowel. Version 1 models hear only these."""
    return np.r_[
        _pitch(vowel),
        _perturbation(vowel, vowel.cycles.periods, PERIOD_FACTOR),
        _perturbation(vowel, vowel.cycles.amplitudes, AMPLITUDE_FACTOR),
        _noise(vowel, top),
        _cycle_bands(vowel, top),
        _harmonics(vowel),
        _spectrum(vowel, top),
    ].astype(np.float32)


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
    contour = detrended(contour)
    size = 4096
    power = np.abs(fft.rfft(contour * np.hanning(len(contour)), size)) ** 2 / len(contour)
    edges = _MODULATION_EDGES * size // _CONTOUR_RATE
    return np.log(np.add.reduceat(power, edges)[:-1] / np.diff(edges) + 1e-12)


def _noise(vowel: Vowel, top: int) -> Floats:
    disagreement = _log(np.maximum(1 - excitation_agreement(vowel.samples, top=top), 0))
    return np.r_[
        _summary(harmonicity(vowel.samples, vowel.track.centres)),
        _summary(cepstral_prominence(vowel.samples, vowel.track, top=top)),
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


def _fine_spectrum(vowel: Vowel, top: int) -> Floats:
    """How far the harmonics stand out in each band, and how much they change in 32 ms."""
    frames = frames_of(vowel.samples, len(_BLACKMAN), len(_BLACKMAN) // 4, least=3)
    levels = np.log(np.abs(fft.rfft(frames * _BLACKMAN)) ** 2 + 1e-9)
    edges = (_FINE_EDGES * top * len(_BLACKMAN) / RATE).astype(np.intp)
    typical, change = np.median(levels, axis=0), np.abs(levels[2:] - levels[:-2]).mean(axis=0)
    return np.r_[
        [band.std() for band in np.split(typical, edges)[1:-1]],
        _log([band.mean() for band in np.split(change, edges)[1:-1]]),
    ]


def _movements(envelopes: Envelopes) -> Floats:
    """Tremor, jitter and shimmer: what the harmonics share, and what they do not."""

    def spectra(movement: Movement) -> Floats:
        curves = detrended(np.vstack([movement.shared, movement.own]))
        cycles = curves.shape[1]
        size = fft.next_fast_len(max(cycles, 1024), real=True)
        power = np.abs(fft.rfft(curves * np.hanning(cycles) ** 0.5, size)) ** 2 / cycles / size
        edges = (np.minimum(_MOVEMENT_EDGES / envelopes.pitch, 0.45) * size).astype(np.intp)
        slow, fast = np.add.reduceat(power, edges, axis=1)[:, :-1], power[:, size // 4 :].sum(1)
        levels = np.log(np.column_stack([slow, fast]) + 1e-12)
        return np.r_[levels[0], movement.weights @ levels[1:]]

    return np.r_[spectra(frequency_movement(envelopes)), spectra(amplitude_movement(envelopes))]


def _pulses(envelopes: Envelopes, top: int) -> Floats:
    """The shape of the glottal pulse, and how sharply it excites each band."""
    fundamental, steps = excess_phase_steps(envelopes, 10)
    # The higher steps say when the folds close. Squaring takes out the microphone's polarity.
    closing = np.exp(-1j * np.angle(steps[3:].sum(axis=0)))
    swell = pulsation(envelopes, _PULSE_BANDS * top, width=400)
    phases = np.r_[
        (steps[1:7] * steps[:6].conj()).mean(axis=1),
        (steps[:3] * closing).mean(axis=1),
        (fundamental * closing).mean() ** 2,
        (swell[1:] * swell[:-1].conj()).mean(axis=1),
    ]
    return np.r_[phases.real, phases.imag, np.abs(swell).mean(axis=1)]
