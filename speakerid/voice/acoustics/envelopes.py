"""Each harmonic's amplitude and phase, cycle by cycle.

The larynx moves all harmonics together. A room or a noise moves each in its own way, so what
they share is the voice's, even in a poor recording.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from speakerid.voice.acoustics.curves import RATE, Floats
from speakerid.voice.acoustics.pitch import PitchTrack

Complexes = NDArray[np.complexfloating]

_FEWEST_FRAMES = 10
_FEWEST_CYCLES = 24
_LARGEST_STRAY = 0.3  # in log Hz from the median; more is an octave error or a break
_OVERSAMPLING = 8  # Enough to interpolate along straight lines.
_EDGE = 3  # cycles
_FLOOR = 1e-12


@dataclass(frozen=True)
class Envelopes:
    values: Complexes
    """(harmonics, cycles), from the fundamental up, with the pitch contour taken out."""
    contour: Floats
    """The log of that contour in each cycle."""
    pitch: float

    @property
    def orders(self) -> NDArray[np.intp]:
        return np.arange(len(self.values)) + 1

    @property
    def powers(self) -> Floats:
        return np.abs(self.values) ** 2 + _FLOOR


def find_envelopes(samples: Floats, track: PitchTrack, *, top: float) -> Envelopes | None:
    """Follow the harmonics below `top` Hz. None if there is too little voicing."""
    if track.voiced.sum() < _FEWEST_FRAMES:
        return None
    pitch = np.percentile(track.frequency[track.voiced], 50, method="lower")
    near = np.abs(np.log(np.maximum(track.frequency, 1) / pitch)) < _LARGEST_STRAY
    time = np.arange(len(samples))
    frequency = np.interp(time, track.centres[near], track.frequency[near])
    phase = (np.cumsum(frequency) - frequency[0]) / RATE
    cycles, harmonics = int(phase[-1]), int(top / pitch - 0.5)
    if cycles < _FEWEST_CYCLES or harmonics < 2:
        return None

    # With as many samples in each cycle as in the next, harmonic k lies at bin k × cycles.
    period = fft.next_fast_len(int(RATE / pitch) + 2, real=True)
    places = np.interp(np.arange(cycles * period) / period, phase, time)
    even = _between_samples(samples, places)
    fade = np.hanning(4 * period)[: 2 * period]
    even[: len(fade)] *= fade
    even[-len(fade) :] *= fade[::-1]
    bands = fft.rfft(even)[cycles - cycles // 2 :][: harmonics * cycles].reshape(harmonics, cycles)
    values = fft.ifft(fft.ifftshift(bands, axes=1))
    contour = np.log(np.interp(places[::period], time, frequency))
    return Envelopes(values[:, _EDGE:-_EDGE], contour[_EDGE:-_EDGE], float(pitch))


def _between_samples(samples: Floats, places: Floats) -> Floats:
    size = fft.next_fast_len(len(samples), real=True)
    fine = fft.irfft(fft.rfft(samples, size), _OVERSAMPLING * size)
    fraction, whole = np.modf(places * _OVERSAMPLING)
    before = whole.astype(np.intp)
    return fine[before] + (fine[before + 1] - fine[before]) * fraction.astype(fine.dtype)


@dataclass(frozen=True)
class Movement:
    """How the log of a frequency or an amplitude changes from cycle to cycle."""

    shared: Floats
    own: Floats
    """(harmonics, cycles): what is left in each."""
    weights: Floats
    """How clear each harmonic is. They sum to 1."""


def frequency_movement(envelopes: Envelopes) -> Movement:
    turns = np.angle(envelopes.values[:, 1:] * envelopes.values[:, :-1].conj())
    spread = turns.var(axis=1)
    # A high harmonic measures the pitch finely, unless noise has made its phase wrap.
    weights = envelopes.orders * np.exp(-2 * spread) / np.sqrt(spread + 1e-7)
    weights /= weights.sum()
    each = turns / (2 * np.pi * envelopes.orders[:, None])
    shared = weights @ each
    contour = np.convolve(envelopes.contour, [0.5, 0.5], "valid")
    return Movement(shared + contour, each - shared, weights)


def amplitude_movement(envelopes: Envelopes) -> Movement:
    powers = envelopes.powers
    noise = np.median(np.abs(np.diff(envelopes.values, 2)) ** 2, axis=1) / 6
    # The second term keeps one very clear harmonic from standing for them all.
    weights = (noise / powers.mean(axis=1) + np.diff(np.log(powers)).var() / 50 + 1e-6) ** -0.5
    weights /= weights.sum()
    each = np.log(powers + noise[:, None]) / 2
    return Movement(weights @ each, each - weights @ each, weights)


def excess_phase_steps(envelopes: Envelopes, count: int) -> tuple[Complexes, Complexes]:
    """The fundamental, and `count` steps from one harmonic to the next, as unit vectors by cycle.

    The vocal tract and most microphones are minimum-phase filters, so the harmonics' levels give
    away their phase. Without it, what is left is the shape of the glottal pulse.
    """
    grid, frequencies = fft.rfftfreq(512, 1 / RATE), envelopes.orders * envelopes.pitch
    cepstrum = fft.irfft(np.interp(grid, frequencies, np.log(envelopes.powers.mean(axis=1))))
    minimum = np.interp(frequencies, grid, fft.rfft(cepstrum[:256], 512).imag)
    units = envelopes.values / np.sqrt(envelopes.powers) * np.exp(-1j * minimum)[:, None]
    units = units.take(np.arange(count + 1), axis=0, mode="clip")
    return units[0], units[1:] * units[:-1].conj()


def pulsation(envelopes: Envelopes, centres: Floats, width: float) -> Complexes:
    """(bands, cycles): how deeply each band swells once a cycle, and when in the cycle."""
    units = envelopes.values / np.sqrt(envelopes.powers.mean(axis=1, keepdims=True))
    between = (envelopes.orders[:-1] + 0.5) * envelopes.pitch
    weights = np.exp(-0.5 * ((between - centres[:, None]) / width) ** 2) + 1e-9
    return weights / weights.sum(axis=1, keepdims=True) @ (units[1:] * units[:-1].conj())
