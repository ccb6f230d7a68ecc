"""Cohort statistics: what a speaker's peers score, which is what an impostor like them would."""

import numpy as np
from numpy.typing import NDArray

from speakerid.recogniser.simd._loops import marked_moments

Scores = NDArray[np.float64]

_LEAST_VARIANCE = 1e-6
_CLEAR_LEAD = 1.0  # spreads
_NEAREST_SHARE, _MOST_NEAREST = 0.2, 10


def mean_and_spread(scores: Scores, peers: NDArray[np.bool_]) -> tuple[Scores, Scores]:
    """Return t-norm's statistics, from a probe's score for each of the cohort.

    Each row of `peers` marks the members who stand in for one speaker's impostors.
    """
    mean, variance = marked_moments(scores, peers)
    return mean, np.sqrt(variance + _LEAST_VARIANCE)


def hubness(scores: Scores) -> float:
    """Return how far a speaker's nearest peers score above the rest. Hubs draw more impostors."""
    nearest = min(max(int(len(scores) * _NEAREST_SHARE), 1), _MOST_NEAREST)
    return float(np.sort(scores)[-nearest:].mean() - scores.mean())


def behind_leader(scores: Scores, evidence: Scores) -> Scores:
    """Keep speakers below the one whose t-normed `evidence` is clearly the strongest.

    Caution may have lowered that speaker's score, but it makes nobody else likelier to be speaking.
    """
    leader = evidence.argmax()
    lead = evidence[leader] - evidence
    ceiling = scores[leader] - 0.01 * lead  # which keeps their order
    return np.where(lead > _CLEAR_LEAD, np.minimum(scores, ceiling), scores)
