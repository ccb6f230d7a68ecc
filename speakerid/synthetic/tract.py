"""The source-filter model: glottal pulses and noise through a moving vocal tract."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

RATE = 16000
HOP = 128
"""Samples from one frame of an articulation to the next."""

# A frame spans two hops, and the filter rings on for two more.
_SIZE = 4 * HOP
_WINDOW = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)
_HERTZ = fft.rfftfreq(_SIZE, 1 / RATE).astype(np.float32)
_HISS_WIDTH_HZ = 1100


@dataclass(frozen=True)
class Articulation:
    """What the speech organs do. Arrays have a row for each frame; frequencies are in Hz."""

    pitch: NDArray[np.float64]
    formants: NDArray[np.float64]
    bandwidths: NDArray[np.float64]
    voicing: NDArray[np.float64]
    aspiration: NDArray[np.float64]
    hiss: NDArray[np.float64]
    hiss_centre: NDArray[np.float64]
    shortness: float
    """A factor on every resonance: the average man's tract length over this one."""
    glottal_corner: float
    """Where the source's spectrum starts to fall: lower is a softer voice."""


def synthesise(articulation: Articulation, rng: np.random.Generator) -> NDArray[np.float32]:
    """Return the samples at RATE, at no particular level."""
    length = (len(articulation.pitch) + 1) * HOP
    pulses = _spectra(_pulse_train(articulation.pitch, length))
    noise = _spectra(rng.standard_normal(length, dtype=np.float32))
    tract = _resonances(articulation.formants, articulation.bandwidths, articulation.shortness)
    glottis = 1j * _HERTZ / (1 + 1j * _HERTZ / articulation.glottal_corner) ** 2
    centre = (articulation.hiss_centre * articulation.shortness)[:, None].astype(np.float32)
    constriction = 1 / (1 + np.square(np.square((_HERTZ - centre) / _HISS_WIDTH_HZ)))
    spectra = (
        pulses * _at_level(tract * glottis.astype(np.complex64), articulation.voicing)
        + noise * _at_level(tract, articulation.aspiration)
        + noise * _at_level(constriction, articulation.hiss)
    )
    return _overlap_add(fft.irfft(spectra))


def _pulse_train(pitch: NDArray[np.float64], length: int) -> NDArray[np.float32]:
    """One pulse a period, of unit mean power, each shared between its two nearest samples."""
    edges = np.arange(len(pitch) + 1) * length / len(pitch)
    cycles = np.concatenate([[0], np.cumsum(pitch * np.diff(edges) / RATE)])
    instants = np.interp(np.arange(cycles[-1]), cycles, edges)
    late, sample = np.modf(instants)
    train = np.zeros(length + 1, np.float32)
    train[sample.astype(int)] = 1 - late
    train[sample.astype(int) + 1] = late
    return train[:length] * float(np.sqrt(length / len(instants)))


def _resonances(
    formants: NDArray[np.float64], bandwidths: NDArray[np.float64], shortness: float
) -> NDArray[np.complex64]:
    """The response, (frames, bins), of one two-pole resonator for each formant in cascade."""
    radii = np.exp(-np.pi * bandwidths / RATE)
    linear, square = -2 * radii * np.cos(2 * np.pi * formants / RATE), radii**2
    polynomial = np.zeros((2 * formants.shape[1] + 1, len(formants)))
    polynomial[0] = 1
    for first, second in zip(linear.T, square.T, strict=True):
        before = polynomial.copy()
        polynomial[1:] += first * before[:-1]
        polynomial[2:] += second * before[:-2]
    # Stretching the axis, not moving the poles, keeps them evenly spread and the spectrum level.
    angles = np.outer(range(len(polynomial)), _HERTZ * (2 * np.pi / RATE / shortness))
    return 1 / (polynomial.T @ np.exp(-1j * angles)).astype(np.complex64)


def _at_level(response: NDArray[np.inexact], level: NDArray[np.float64]) -> NDArray[np.inexact]:
    gain = level / np.sqrt(np.vecdot(response, response).real / len(_HERTZ))
    return response * gain[:, None].astype(np.float32)


def _spectra(source: NDArray[np.float32]) -> NDArray[np.complex64]:
    frames = np.lib.stride_tricks.sliding_window_view(source, 2 * HOP)[::HOP]
    return fft.rfft(frames * _WINDOW, _SIZE)


def _overlap_add(frames: NDArray[np.float32]) -> NDArray[np.float32]:
    hops = frames.reshape(len(frames), -1, HOP)
    total = np.zeros((len(hops) + hops.shape[1] - 1, HOP), np.float32)
    for delay in range(hops.shape[1]):
        total[delay : delay + len(hops)] += hops[:, delay]
    return total.ravel()
