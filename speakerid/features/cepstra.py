"""Cepstra, and what is usually done to them: liftering, mean subtraction and deltas."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import SettingsError
from speakerid.features.filterbanks import filter_bank, log_energies
from speakerid.features.spectra import Frames, count_frames, fft_size, power_spectra

_BLOCK = 112  # Frames whose spectra stay in the cache, however long the recording is.


def cepstra(energies: Frames, n_cepstra: int, *, first: int = 1, lifter: float = 0) -> Frames:
    """Return `n_cepstra` coefficients of the orthonormal DCT of log energies, from c[first] on.

    c[0] is the loudness, so it is left out by default. A `lifter` L above 0 scales c[n] by
    1 + L/2 sin(πn/L).
    """
    return energies @ _cosines(energies.shape[-1], n_cepstra, first, lifter)


def mfcc(
    samples: NDArray[np.float32],
    *,
    rate: int = 16000,
    length: int = 400,
    hop: int = 160,
    n_filters: int = 24,
    n_cepstra: int = 12,
    first: int = 1,
    lifter: float = 0,
    preemphasis: float = 0.97,
) -> Frames:
    """Return mel cepstra over the whole band, as (frames, n_cepstra)."""
    filters = filter_bank(n_filters, n_fft=fft_size(length), rate=rate)
    result = np.empty((count_frames(len(samples), length=length, hop=hop), n_cepstra), np.float32)
    for start in range(0, len(result), _BLOCK):
        block = samples[start * hop : (start + _BLOCK - 1) * hop + length]
        power = power_spectra(block, length=length, hop=hop, preemphasis=preemphasis)
        energies = log_energies(power, filters)
        result[start : start + _BLOCK] = cepstra(energies, n_cepstra, first=first, lifter=lifter)
    return result


def subtract_mean(frames: Frames) -> Frames:
    """Remove each column's mean, and with it any fixed response of the microphone (CMS)."""
    return frames - frames.sum(axis=0) / max(len(frames), 1)


def deltas(frames: Frames, *, width: int = 2) -> Frames:
    """Return each column's least-squares slope over `width` frames on either side.

    The first and last frames are repeated beyond the ends.
    """
    count = len(frames)
    padded = np.concatenate([frames[:1]] * width + [frames] + [frames[-1:]] * width)
    slopes = np.zeros_like(frames)
    for lag in range(1, width + 1):
        slopes += lag * (padded[width + lag :][:count] - padded[width - lag :][:count])
    slopes /= width * (width + 1) * (2 * width + 1) / 3
    return slopes


@lru_cache(maxsize=128)
def _cosines(n_filters: int, n_cepstra: int, first: int, lifter: float) -> NDArray[np.float32]:
    if first + n_cepstra > n_filters:
        raise SettingsError(
            f"{n_filters} filters give at most {n_filters - first} cepstra; got {n_cepstra}"
        )
    orders = np.arange(first, first + n_cepstra)
    basis = np.cos(np.outer(np.arange(n_filters) + 0.5, orders) * np.pi / n_filters)
    basis *= np.sqrt(np.where(orders == 0, 1, 2) / n_filters)
    if lifter:
        basis *= 1 + lifter / 2 * np.sin(np.pi * orders / lifter)
    return basis.astype(np.float32)
