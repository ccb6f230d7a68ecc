"""Framing and power spectra."""

from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

Frames = NDArray[np.float32]
"""One row for each frame."""


def fft_size(length: int) -> int:
    """Return the smallest power of two that holds a frame of `length` samples."""
    return 1 << (length - 1).bit_length()


def split_frames(samples: NDArray[np.float32], *, length: int = 400, hop: int = 160) -> Frames:
    """Return a read-only view, (frames, length), of every whole frame; there may be none."""
    if len(samples) < length:
        return np.empty((0, length), samples.dtype)
    return np.lib.stride_tricks.sliding_window_view(samples, length)[::hop]


def power_spectra(
    samples: NDArray[np.float32], *, length: int = 400, hop: int = 160, preemphasis: float = 0.97
) -> Frames:
    """Return |FFT|² of each Hamming-windowed frame, as (frames, fft_size(length) // 2 + 1).

    `length` and `hop` are in samples. Frames are those of `split_frames`.
    """
    emphasised = np.array(samples, np.float32)
    emphasised[1:] -= preemphasis * emphasised[:-1]
    frames = split_frames(emphasised, length=length, hop=hop) * _window(length)
    spectra = scipy.fft.rfft(frames, fft_size(length))
    return spectra.real**2 + spectra.imag**2


@lru_cache(maxsize=16)
def _window(length: int) -> NDArray[np.float32]:
    return np.hamming(length).astype(np.float32)
