"""Telling a call, with a party on each channel, from one sound on several microphones."""

import numpy as np
from numpy.typing import NDArray

# Two microphones in one room correlate by 0.3 or more at some delay, even as far off as where its
# echo is as loud as the voice. Two people who say one word at once stay below 0.2.
_ONE_SOURCE = 0.25
_BLOCK_SECONDS = 0.064  # several times the delay between two microphones
_MOST_BLOCKS = 64


def group_channels(channels: NDArray[np.float32], rate: int) -> list[list[int]]:
    """Return the rows of (channels, frames) that carry each source of sound."""
    groups: list[list[int]] = []
    for row, channel in enumerate(channels):
        for group in groups:
            if _one_source(channels[group[0]], channel, rate):
                group.append(row)
                break
        else:
            groups.append([row])
    return groups


def _one_source(one: NDArray[np.float32], other: NDArray[np.float32], rate: int) -> bool:
    size = int(_BLOCK_SECONDS * rate)
    # Most stereo is settled here. The bar is higher, since one low harmonic may match by chance.
    if len(one) < size or abs(one @ other) >= 2 * _ONE_SOURCE * _norms(one, other):
        return True
    pair = [side[: len(side) // size * size].reshape(-1, size) for side in (one, other)]
    loudest = np.unique([np.argsort(np.vecdot(side, side))[-_MOST_BLOCKS:] for side in pair])
    # Differences keep the low harmonics from deciding.
    first, second = (np.diff(side[loudest]) for side in pair)
    cross = (np.fft.rfft(first, size) * np.fft.rfft(second, size).conj()).sum(axis=0)
    return bool(np.abs(np.fft.irfft(cross)).max() >= _ONE_SOURCE * _norms(first, second))


def _norms(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    return float(np.linalg.norm(one) * np.linalg.norm(other))
