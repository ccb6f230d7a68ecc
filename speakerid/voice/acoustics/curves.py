"""The few operations on sampled curves that every measure shares."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

RATE = 16000
Floats = NDArray[np.floating]
TINY = 1e-20


def windows(samples: Floats, centres: NDArray[np.integer], length: int) -> Floats:
    """The (centres, length) stretches around sample indices, with zeros beyond the ends."""
    padded = np.pad(samples, (length // 2, length))
    return sliding_window_view(padded, length)[centres]


def frames_of(samples: Floats, length: int, step: int, *, least: int = 1) -> Floats:
    """Whole (frames, length) frames, with zeros added where fewer than `least` would fit."""
    missing = max(length + (least - 1) * step - len(samples), 0)
    return sliding_window_view(np.pad(samples, (0, missing)), length)[::step]


def vertex(before: Floats, peak: Floats, after: Floats) -> tuple[Floats, Floats]:
    """The offset, in samples, and the height of the parabola through a local maximum."""
    slope = (after - before) / 2
    offset = np.clip(slope / np.maximum(2 * peak - before - after, 1e-12), -0.5, 0.5)
    return offset, peak + slope * offset / 2


def row_peaks(rows: Floats) -> tuple[Floats, Floats]:
    """The interpolated position and height of each row's maximum, its two ends left out."""
    best = rows[:, 1:-1].argmax(axis=1) + 1
    row = np.arange(len(rows))
    offset, height = vertex(rows[row, best - 1], rows[row, best], rows[row, best + 1])
    return best + offset, height


def power_of(spectrum: NDArray[np.complexfloating]) -> Floats:
    return np.square(spectrum.real) + np.square(spectrum.imag)


def decibels(power: Floats) -> Floats:
    return 10 * np.log10(np.maximum(power, TINY))


def detrended(curves: Floats) -> Floats:
    """Each curve, along the last axis, less its best straight line."""
    time = np.linspace(-1, 1, curves.shape[-1])
    slopes = curves @ time / (time @ time)
    return curves - curves.mean(axis=-1, keepdims=True) - np.multiply.outer(slopes, time)


def correlation_decibels(correlation: Floats) -> Floats:
    """The ratio of periodic to other energy that a correlation between periods implies."""
    share = np.clip(correlation, 1e-2, 1 - 1e-6)
    return decibels(share / (1 - share))
