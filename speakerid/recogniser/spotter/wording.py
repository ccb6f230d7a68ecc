"""Whether different people say the same words, from sketches that are quick to compare."""

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import Envelope
from speakerid.recogniser.simd._loops import best_warps
from speakerid.recogniser.spotter.sounds import Sounds, log_power, normalised

Sketches = NDArray[np.float32]
"""Of shape (takes, points, features)."""

_POINTS = 20
_LEAST_WEIGHT = 1e-3
_END_COST = 0.3  # of each point that a path leaves out at either end


def sketch(sounds: Sounds, take: Envelope) -> NDArray[np.float32]:
    """Return unit vectors that say which sound it is, at evenly spaced points of the take.

    Time runs faster in loud frames, so that where the quiet ends were cut hardly matters.
    """
    frames = sounds.project(normalised(take))
    weights = log_power(take)[take.active].sum(axis=1)
    weights -= weights.min() - _LEAST_WEIGHT
    weights /= weights.sum()
    frames -= weights @ frames
    times = _POINTS * (weights.cumsum() - weights / 2)
    points = np.exp(-2 * (times - np.arange(0.5, _POINTS)[:, None]) ** 2) * weights @ frames
    return (points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-20)).astype(np.float32)


def likeness(own: Sketches, others: Sketches) -> NDArray[np.float32]:
    """Return the mean cosine along the best warping path, as (own, others)."""
    return (_warped(own, others) + _warped(others, own).T) / (2 * _POINTS)


def _warped(these: Sketches, those: Sketches) -> NDArray[np.float32]:
    features = these.shape[2]
    cosines = these.reshape(-1, features) @ those.reshape(-1, features).T
    return best_warps(cosines.reshape(len(these), _POINTS, len(those), _POINTS), _END_COST)
