"""The spectrum of each glottal cycle: what repeats in each band, and the shape of the pulse."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from speakerid.voice.acoustics.curves import (
    RATE,
    TINY,
    Floats,
    correlation_decibels,
    decibels,
    windows,
)
from speakerid.voice.acoustics.cycles import Cycles

BAND_EDGES = np.array([0, 400, 800, 1400, 2000, 2800, 3800, 5000, 7600]) / 7600
"""As shares of the highest frequency analysed."""
HARMONICS = 5


@dataclass(frozen=True)
class CycleBands:
    """Each is (cycles, bands), in dB."""

    to_next: Floats
    """The ratio of what a cycle shares with the next one to what it does not."""
    to_second: Floats
    """The same with the cycle after that. Subharmonics raise it above `to_next`."""
    level: Floats


def compare_cycles(samples: Floats, cycles: Cycles, *, top: float) -> CycleBands:
    """Compare at least three cycles band by band, once they are aligned to take jitter out."""
    pulses = cycles.pulses[np.isfinite(cycles.periods)]
    length = 2 * int(np.nanmedian(cycles.periods))
    size = max(512, fft.next_fast_len(length, real=True))
    centres = pulses.astype(np.intp)
    taper = np.hanning(length).astype(samples.dtype)
    spectra = fft.rfft(windows(samples, centres, length) * taper, size)
    turns = np.outer(pulses - centres, 2 * np.pi * fft.rfftfreq(size)).astype(np.float32)
    spectra *= np.cos(turns) + 1j * np.sin(turns)
    edges = np.ceil(BAND_EDGES * top * size / RATE).astype(np.intp)

    def products(lag: int) -> Floats:
        shared = (spectra[lag:] * spectra[: len(spectra) - lag].conj()).real
        return np.add.reduceat(shared, edges, axis=1)[:, :-1]

    power = products(0) + TINY
    to_next, to_second = (
        correlation_decibels(products(lag) / np.sqrt(power[lag:] * power[:-lag])) for lag in (1, 2)
    )
    return CycleBands(to_next, to_second, decibels(power))


def lowest_harmonics(samples: Floats, centres: np.ndarray, pitch: Floats) -> np.ndarray:
    """The complex amplitudes, (frames, 5), of the first harmonics over four periods."""
    length = 2 * int(2 * RATE / pitch.min()) + 1
    turns = np.outer(2 * np.pi * pitch / RATE, np.arange(length) - length // 2).astype(np.float32)
    taper = 1 + np.cos(np.minimum(np.abs(turns) / 4, np.pi))
    shifted = windows(samples, centres, length) * taper / taper.sum(axis=1, keepdims=True)
    fundamental = np.cos(turns) - 1j * np.sin(turns)
    amplitudes = []
    for _ in range(HARMONICS):
        shifted = shifted * fundamental
        amplitudes.append(shifted.sum(axis=1))
    return np.column_stack(amplitudes)


def pulse_shape(harmonics: np.ndarray) -> np.ndarray:
    """Each harmonic's phase against the one below, as a mean unit vector over the frames.

    Taking off the fundamental's phase removes the timing. A microphone wired the other way round
    would negate all four, so their common sign is fixed.
    """
    relative = harmonics[:, 1:] * (harmonics[:, :-1] * harmonics[:, :1]).conj()
    shape = (relative / (np.abs(relative) + TINY)).mean(axis=0)
    return shape if shape[:2].real.sum() >= 0 else -shape
