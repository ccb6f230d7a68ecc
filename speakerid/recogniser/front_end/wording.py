"""Whether different people say the same words, from sketches that are quick to compare."""

import numpy as np
from numpy.typing import NDArray

from speakerid.features.cepstra import cepstra, deltas
from speakerid.features.envelope import NARROW, Envelope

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
    cosines = np.tensordot(own, others, (2, 2)).transpose(1, 3, 0, 2)
    both_ways = np.stack([cosines, cosines.swapaxes(0, 1)], axis=2)
    costs = _END_COST * np.arange(_POINTS, dtype=np.float32).reshape(-1, 1, 1, 1)
    best = both_ways[0] - costs
    for step in both_ways[1:]:
        # The other take's point stays, or moves on by one or two.
        reached = best.copy()
        np.maximum(reached[1:], best[:-1], out=reached[1:])
        np.maximum(reached[2:], best[:-2], out=reached[2:])
        best = reached + step
    return (best - costs[::-1]).max(axis=0).mean(axis=0) / _POINTS
