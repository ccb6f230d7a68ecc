"""How high a voice is, roughly: enough to tell a low voice from a high one."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from speakerid.features.endpoints import RATE
from speakerid.features.spectra import Frames, fft_size, power_spectra

_FRAME, _HOP = 800, 480  # samples
_MOST_FRAMES = 200
_CANDIDATES = np.geomspace(70, 400, 62)  # Hz
_HIGHEST_HARMONIC = 1500  # Hz


def typical_pitch(samples: NDArray[np.float32]) -> float:
    """Return the median pitch in Hz of 16 kHz speech, with clearly voiced frames counting most."""
    combs = _combs()
    hop = max(_HOP, len(samples) // _MOST_FRAMES)
    power = power_spectra(samples, length=_FRAME, hop=hop, preemphasis=0.9)[:, : len(combs)]
    salience = np.sqrt(np.sqrt(power)) @ combs
    best = salience.argmax(axis=1)
    votes = np.bincount(best, salience.max(axis=1, initial=0) ** 3, len(_CANDIDATES)).cumsum()
    return float(_CANDIDATES[votes.searchsorted(votes[-1] / 2)])


@cache
def _combs() -> Frames:
    """Return (bins, candidates) weights with peaks at harmonics and troughs between them."""
    hertz = np.arange(0, _HIGHEST_HARMONIC, RATE / fft_size(_FRAME))[:, None]
    harmonic = hertz / _CANDIDATES
    # With prime harmonics alone, half the pitch matches only one peak of the true comb (SWIPE').
    distances = np.abs(harmonic[..., None] - [1, 2, 3, 5, 7, 11, 13, 17, 19])
    reach = np.where(distances < 0.25, 1, np.where(distances < 0.75, 0.5, 0)).sum(axis=2)
    combs = reach * np.cos(2 * np.pi * harmonic) / np.sqrt(np.maximum(hertz, 150))
    combs /= np.linalg.norm(combs.clip(min=0), axis=0)
    # The combs act on the spectrum less its local mean, so that formants do not count.
    nearby = np.abs(hertz - hertz.T) < 200
    return (combs - (nearby / nearby.sum(axis=1)) @ combs).astype(np.float32)
