"""New parameters from statistics: maximum likelihood, and maximum a posteriori."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from hmmcore._reestimation import updated_gaussians, updated_probabilities
from hmmcore.checks import Doubles
from hmmcore.parameters import SMALLEST_VARIANCE, Parameters
from hmmcore.statistics import Statistics

# Frames are rounded to float32 in units of their spread, so a narrower Gaussian would fit rounding.
_LEAST_SHARE = 1e-10


def lowest_variances(variance: Doubles, share: float, min_covar: Doubles) -> Doubles:
    """Each feature's floor. A constant feature has no variance, and borrows the others' mean."""
    floor = np.maximum(usable_variance(variance) * max(share, _LEAST_SHARE), min_covar)
    return np.maximum(floor, SMALLEST_VARIANCE)


def usable_variance(variance: Doubles) -> Doubles:
    varying = variance >= SMALLEST_VARIANCE
    if varying.all():
        return variance
    return np.where(varying, variance, variance[varying].mean() if varying.any() else 1.0)


def pooled_variance(statistics: Statistics) -> Doubles:
    """Each feature's variance over all the frames that the statistics have seen."""
    heaviest = np.unravel_index(statistics.counts.argmax(), statistics.counts.shape)
    first, second = statistics.moments_about(statistics.origin[heaviest])
    total = statistics.counts.sum()
    return np.maximum(second.sum(axis=(0, 1)) / total - (first.sum(axis=(0, 1)) / total) ** 2, 0)


def maximum_likelihood(old: Parameters, statistics: Statistics, floor: Doubles) -> Parameters:
    return Parameters(
        updated_probabilities(old.startprob[None], statistics.starts[None])[0],
        updated_probabilities(old.transmat, statistics.transitions),
        updated_probabilities(old.weights, statistics.counts),
        *updated_gaussians(old, statistics, floor),
        old.endprob,
    )


def adapt_means(prior: Parameters, statistics: Statistics, relevance: float) -> Parameters:
    """Move each mean towards its frames, as if the prior's mean had been seen `relevance` times."""
    deviations, _ = statistics.moments_about(prior.means)
    evidence = np.maximum(statistics.counts + relevance, SMALLEST_VARIANCE)
    return replace(prior, means=prior.means + deviations / evidence[..., None])


def without_component(old: Parameters, state: int, component: int) -> Parameters:
    weights = old.weights.copy()
    weights[state, component] = 0
    weights[state] /= weights[state].sum()
    return replace(old, weights=weights)
