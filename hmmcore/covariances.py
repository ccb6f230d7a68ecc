"""The four types of covariance: their shapes, estimates and floors.

For S states, M components and D features, "diag" has the shape (S, M, D), "spherical" (S, M),
"full" (S, M, D, D) and "tied" (S, D, D). A state's components share a tied covariance. With one
component that would tie nothing, and then the states share it too.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from hmmcore._ranges import within
from hmmcore._triangular import positive_definite, roots_and_inverses
from hmmcore.checks import Doubles, as_amount, as_parameter
from hmmcore.statistics import Statistics

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

TYPES = ("diag", "full", "tied", "spherical")
CORRELATED = ("full", "tied")

# Within these limits no product or square of parameters leaves float64's range.
SMALLEST_VARIANCE, LARGEST_VARIANCE = 1e-200, 1e200

_LEAST_SHARE = 1e-14  # a floor of 0 would let identical frames make a density infinite
_SUM_ERROR = 1e-6  # of a sum of squares, whose terms the kernels form in float32
_MEAN_ERROR = 1e-15  # of a mean in float64
_COLLINEAR = 1e-10  # an eigenvalue of the data's correlations that is only rounding error
_LEAST_EIGENVALUE = 1e-12  # of a covariance's correlations, for float64 to keep it positive


def shape_of(covariance_type: str, states: int, components: int, features: int) -> tuple[int, ...]:
    return {
        "diag": (states, components, features),
        "spherical": (states, components),
        "full": (states, components, features, features),
        "tied": (states, features, features),
    }[covariance_type]


def pooled(covariance_type: str, scatter: Doubles, counts: Doubles) -> tuple[Doubles, Doubles]:
    """Components' scatter and counts, added up over what shares a covariance.

    The one over the other is the maximum-likelihood estimate.
    """
    if covariance_type == "diag":
        return scatter, counts[..., None]
    if covariance_type == "spherical":
        return scatter.sum(axis=2) / scatter.shape[2], counts
    if covariance_type == "full":
        return scatter, counts[..., None, None]
    across_states = counts.shape[1] == 1
    scatter, counts = scatter.sum(axis=1), counts.sum(axis=1)[:, None, None]
    if across_states:
        scatter[:], counts[:] = scatter.sum(axis=0), counts.sum()
    return scatter, counts


def floored(covars: Doubles, floor: Doubles) -> Doubles:
    """The likeliest covariances that are at least `floor` in every direction."""
    if floor.ndim < 2:
        return np.maximum(covars, floor)
    floors = floor + abs(covars) * _ridge(len(floor))
    high = positive_definite(covars - floors)
    if np.count_nonzero(high) == high.size:
        return covars
    low = ~high
    # Where the floor is the identity, this raises each eigenvalue to 1.
    roots, whiten = roots_and_inverses(floors[low])
    values, vectors = np.linalg.eigh(whiten @ covars[low] @ whiten.mT)
    axes = roots @ vectors * np.sqrt(np.maximum(values, 1))[:, None, :]
    raised = axes @ axes.mT
    covars = covars.copy()
    covars[low] = (raised + raised.mT) / 2
    return covars


@lru_cache(maxsize=1)
def _identity(features: int) -> Doubles:
    return np.eye(features)


@lru_cache(maxsize=1)
def _ridge(features: int) -> Doubles:
    return _LEAST_EIGENVALUE * np.eye(features)


def lowest_covariance(
    covariance_type: str, spread: Doubles, variance_floor: float, min_covar: ArrayLike
) -> Doubles:
    """The floor, from the caller's two settings and the data's variances or covariance."""
    share = max(as_amount(variance_floor, "variance_floor", at_most=1e6), _LEAST_SHARE)
    least = as_parameter(min_covar, "min_covar")
    if least.shape not in ((), spread.shape[:1]) or not within(least, 0, LARGEST_VARIANCE):
        raise ValueError(
            f"min_covar must be one finite variance of at least 0, or {len(spread)} of them, "
            f"got {min_covar!r}"
        )
    least = np.maximum(least, SMALLEST_VARIANCE)
    if covariance_type == "spherical":
        return np.maximum(share * usable_variance(spread).sum() / len(spread), least.max())
    if covariance_type == "diag":
        return np.maximum(share * usable_variance(spread), least)
    return floored(share * _narrowed(spread)[None], least * _identity(len(spread)))[0]


def usable_variance(variance: Doubles) -> Doubles:
    """A constant feature has no variance, and borrows the mean of the others'."""
    varying = variance >= SMALLEST_VARIANCE
    if np.count_nonzero(varying) == len(varying):
        return variance
    return np.where(varying, variance, variance[varying].mean() if varying.any() else 1.0)


def _narrowed(covariance: Doubles) -> Doubles:
    """The data's variances as a matrix, lowered in the directions in which the data vary less.

    A diagonal floor would hide what correlated features differ by. A direction in which nothing
    varies is not lowered, for the same reason that a constant feature borrows a variance.
    """
    variance = covariance.diagonal()
    unit = np.sqrt(usable_variance(variance))
    scale = (variance >= SMALLEST_VARIANCE) / unit
    values, vectors = np.linalg.eigh(covariance * scale * scale[:, None])
    values[(values < _COLLINEAR) | (values > 1)] = 1
    axes = unit[:, None] * vectors * np.sqrt(values)
    return axes @ axes.T


def spread_of(statistics: Statistics, covars: Doubles) -> Doubles:
    """The variances or covariance of all the frames seen; 0 where it is only rounding error.

    `covars` are those of the model that made the statistics.
    """
    heaviest = np.unravel_index(statistics.counts.argmax(), statistics.counts.shape)
    origin = statistics.origin[heaviest]
    shift, square, own_square = (
        sums.sum(axis=(0, 1)) / statistics.weight
        for sums in (*statistics.moments_about(origin), statistics.squared_deviations)
    )
    if not statistics.correlated:
        variance = square - shift**2
        return variance * (variance > _SUM_ERROR * own_square + (_MEAN_ERROR * origin) ** 2)
    # Products were rounded where the model's mean covariance is the identity, so judge them there.
    typical = covars.reshape(-1, *square.shape).mean(axis=0)
    (root,), (whiten,) = roots_and_inverses((typical + typical * _ridge(len(origin)))[None])
    error = _SUM_ERROR * abs(whiten @ own_square @ whiten.T).max()
    values, vectors = np.linalg.eigh(whiten @ (square - np.outer(shift, shift)) @ whiten.T)
    axes = root @ vectors * np.sqrt(values * (values > error))
    real = (axes**2).sum(axis=1) > error * typical.diagonal() + (_MEAN_ERROR * origin) ** 2
    return axes @ axes.T * np.outer(real, real)
