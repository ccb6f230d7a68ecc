"""Framing and power spectra."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from speakerid.errors import SettingsError
from speakerid.features._fft import fill_power_spectra

Frames = NDArray[np.float32]
"""One row for each frame."""
Window = Callable[[int], NDArray[np.floating]]


def fft_size(length: int) -> int:
    """Return the smallest power of two that holds a frame of `length` samples."""
    return 1 << (length - 1).bit_length()


def count_frames(n_samples: int, *, length: int, hop: int) -> int:
    """Return how many whole frames there are."""
    if length < 3 or hop < 1:
        raise SettingsError(
            f"frames need a length of at least 3 and a hop of at least 1; got {length} and {hop}"
        )
    return max((n_samples - length) // hop + 1, 0)


def power_spectra(
    samples: NDArray[np.float32],
    *,
    length: int = 400,
    hop: int = 160,
    preemphasis: float = 0.97,
    window: Window = np.hamming,
) -> Frames:
    """Return |FFT|² of each whole frame, as (frames, fft_size(length) // 2 + 1).

    `length` and `hop` are in samples. As in Kaldi, each frame is pre-emphasised by itself, given a
    window and padded with zeros.
    """
    samples = np.ascontiguousarray(samples, np.float32)
    frames = count_frames(len(samples), length=length, hop=hop)
    power = np.empty((frames, fft_size(length) // 2 + 1), np.float32)
    fill_power_spectra(samples, hop, preemphasis, *_tables(length, window), power)
    return power


@lru_cache(maxsize=16)
def _tables(
    length: int, window: Window
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.intc]]:
    """Return the window, the FFT's twiddle factors and its bit-reversed order."""
    n = fft_size(length) // 2
    turns = np.exp(-1j * np.pi * np.arange(n) / n).astype(np.complex64).view(np.float32)
    order = np.arange(n, dtype=np.intc).reshape([2] * (n.bit_length() - 1)).T.ravel()
    return window(length).astype(np.float32), turns, order
