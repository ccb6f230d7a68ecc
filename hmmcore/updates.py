"""New parameters from statistics: maximum likelihood, and maximum a posteriori."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hmmcore._reestimation import updated_gaussians, updated_probabilities
from hmmcore.checks import Doubles, as_amount, as_real_array
from hmmcore.parameters import LARGEST_VARIANCE, SMALLEST_VARIANCE, Parameters
from hmmcore.statistics import Statistics

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_LEAST_SHARE = 1e-14  # a floor of 0 would let identical frames make a density infinite
_SUM_ERROR = 1e-6  # of a sum of squares, whose terms the kernels form in float32
_MEAN_ERROR = 1e-15  # of a mean in float64


def lowest_variances(variance: Doubles, variance_floor: float, min_covar: ArrayLike) -> Doubles:
    """Each feature's floor, from its variance in the data and the caller's two settings."""
    share = max(as_amount(variance_floor, "variance_floor", at_most=1e6), _LEAST_SHARE)
    least = as_real_array(min_covar, "min_covar").astype(np.float64)
    if (
        least.shape not in ((), variance.shape)
        or not 0 <= least.min() <= least.max() <= LARGEST_VARIANCE
    ):
        raise ValueError(
            f"min_covar must be one finite variance of at least 0, or {len(variance)} of them, "
            f"got {min_covar!r}"
        )
    return np.maximum(usable_variance(variance) * share, np.maximum(least, SMALLEST_VARIANCE))


def usable_variance(variance: Doubles) -> Doubles:
    """A constant feature has no variance, and borrows the mean of the others'."""
    varying = variance >= SMALLEST_VARIANCE
    if varying.all():
        return variance
    return np.where(varying, variance, variance[varying].mean() if varying.any() else 1.0)


def pooled_variance(statistics: Statistics) -> Doubles:
    """Each feature's variance over all the frames seen, or 0 if it is only rounding error."""
    heaviest = np.unravel_index(statistics.counts.argmax(), statistics.counts.shape)
    origin = statistics.origin[heaviest]
    shift, square, own_square = (
        sums.sum(axis=(0, 1)) / statistics.counts.sum()
        for sums in (*statistics.moments_about(origin), statistics.squared_deviations)
    )
    variance = square - shift**2
    return np.where(variance > _SUM_ERROR * own_square + (_MEAN_ERROR * origin) ** 2, variance, 0)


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
