"""Whether different people say the same words, from sketches that are quick to compare."""

import numpy as np
from numpy.typing import NDArray

from speakerid.features.cepstra import cepstra, deltas
from speakerid.features.envelope import NARROW, Envelope
from speakerid.recogniser.simd._loops import best_warps

Sketches = NDArray[np.float32]
"""Of shape (takes, points, features)."""

_POINTS = 20
_CEPSTRA = 10
_FLOOR = 1e-3
_END_COST = 0.3  # of each point that a path leaves out at either end


def sketch(take: Envelope) -> NDArray[np.float32]:
    """Return unit vectors of coarse cepstra and slopes at evenly spaced points of the take.

    Time runs faster in loud frames, so that where the quiet ends were cut hardly matters.
    """
    power = take.power[:, :NARROW]
    statics = cepstra(np.log(power / power.mean() + _FLOOR), _CEPSTRA, first=0)
    frames = np.hstack([statics, deltas(statics, width=3)])[take.active]
    weights = frames[:, 0] - frames[:, 0].min() + _FLOOR
    weights /= weights.sum()
    frames -= weights @ frames
    frames /= np.sqrt(weights @ frames**2 + 1e-6)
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
