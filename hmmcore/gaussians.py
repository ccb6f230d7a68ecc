"""States that emit from mixtures of Gaussians."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from hmmcore._correlated import CorrelatedMixtures
from hmmcore._diagonal import DiagonalMixtures
from hmmcore._mixtures import Mixtures
from hmmcore._ranges import within
from hmmcore._reestimation import updated_moments, updated_probabilities
from hmmcore._triangular import positive_definite
from hmmcore.chain import count_free, draw_columns
from hmmcore.checks import Doubles, Indices, as_choice, as_distributions, as_parameter
from hmmcore.covariances import (
    CORRELATED,
    LARGEST_VARIANCE,
    SMALLEST_VARIANCE,
    TYPES,
    floored,
    pooled,
    shape_of,
)
from hmmcore.parameters import Family
from hmmcore.statistics import Statistics

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

LARGEST_MEAN = 1e100
_ASYMMETRY = 1e-4  # of a correlation; a matrix that was summed in float32 has some


@dataclass(frozen=True, eq=False)
class Gaussians(Family):
    """For S states, M components and D features. All arrays are contiguous float64."""

    TRAINED = ("weights", "means", "covars")

    weights: Doubles  # (S, M); a component of weight 0 is absent
    means: Doubles  # (S, M, D)
    covars: Doubles
    covariance_type: str

    @classmethod
    def checked(
        cls, weights: ArrayLike, means: ArrayLike, covars: ArrayLike, covariance_type: str | None
    ) -> Self:
        """Without a type, the shape of `covars` tells it. A tied shape could be a diagonal one."""
        means, covars = as_parameter(means, "means"), as_parameter(covars, "covars")
        if means.ndim != 3 or means.size == 0:
            raise ValueError(
                f"means must have shape (states, components, features), got {means.shape}"
            )
        if not within(means, -LARGEST_MEAN, LARGEST_MEAN):
            raise ValueError(f"means must be finite, and at most {LARGEST_MEAN:g} in size")
        weights = as_distributions(weights, "weights", means.shape[:2])
        if covariance_type is None:
            covariance_type = {2: "spherical", 4: "full"}.get(covars.ndim, "diag")
        kind = as_choice(covariance_type, "covariance_type", TYPES)
        if covars.shape != (shape := shape_of(kind, *means.shape)):
            raise ValueError(
                f"covars must have shape {shape} for covariance_type={kind!r}, got {covars.shape}"
            )
        check = _checked_matrices if kind in CORRELATED else _checked_variances
        return cls(weights, means, check(covars, weights), kind)

    @classmethod
    def packed(cls, members: Sequence[Self]) -> Mixtures:
        return (CorrelatedMixtures if members[0].correlated else DiagonalMixtures)(members)

    @property
    def origin(self) -> Doubles:
        return self.means

    @property
    def correlated(self) -> bool:
        return self.covariance_type in CORRELATED

    @property
    def frame_work(self) -> int:
        return self.means.size * (1 + self.n_features // 4 if self.correlated else 1)

    @property
    def variances(self) -> Doubles:
        """Shape (S, M, D), whatever the type."""
        if self.covariance_type == "diag":
            return self.covars
        if self.covariance_type == "spherical":
            return np.repeat(self.covars[..., None], self.n_features, axis=2)
        return self.matrices.diagonal(axis1=2, axis2=3)

    @property
    def matrices(self) -> Doubles:
        """Shape (S, M, D, D), whatever the type."""
        if self.covariance_type == "tied":
            return np.broadcast_to(self.covars[:, None], (*self.means.shape, self.n_features))
        return (
            self.covars if self.correlated else self.variances[..., None] * np.eye(self.n_features)
        )

    def count_free(self) -> int:
        states, components, features = self.means.shape
        gaussians = int(np.count_nonzero(self.weights))
        triangle = features * (features + 1) // 2
        spreads = {
            "diag": gaussians * features,
            "spherical": gaussians,
            "full": gaussians * triangle,
            "tied": (states if components > 1 else 1) * triangle,
        }
        return count_free(self.weights) + gaussians * features + spreads[self.covariance_type]

    def updated(
        self, statistics: Statistics, least: float, fixed: Container[str], floor: Doubles
    ) -> Self:
        weights, covars = self.weights, self.covars
        if "weights" not in fixed:
            weights = updated_probabilities(weights, statistics.counts, least)
        means, scatter = updated_moments(self.means, statistics, least, "means" not in fixed)
        if "covars" not in fixed:
            scatter, counts = pooled(self.covariance_type, scatter, statistics.counts)
            covars = np.divide(scatter, counts, out=covars.copy(), where=counts >= least)
            covars = floored(covars, floor)
        return type(self)(weights, means, covars, self.covariance_type)

    def retyped(self, covariance_type: str, floor: Doubles) -> Self:
        """The nearest Gaussians that have this type of covariance."""
        scatter = self.matrices if covariance_type in CORRELATED else self.variances
        counts = np.maximum(self.weights, 1e-30)  # an absent component keeps a covariance
        weighted = scatter * np.expand_dims(counts, tuple(range(2, scatter.ndim)))
        covars = np.ascontiguousarray(np.divide(*pooled(covariance_type, weighted, counts)))
        return replace(self, covars=floored(covars, floor), covariance_type=covariance_type)

    def adapted(self, statistics: Statistics, relevance: float) -> Self:
        """Move each mean towards its frames, as if it had been seen `relevance` times."""
        deviations, _ = statistics.moments_about(self.means)
        evidence = np.maximum(statistics.counts + relevance, SMALLEST_VARIANCE)
        return replace(self, means=self.means + deviations / evidence[..., None])

    def without(self, state: int, component: int) -> Self:
        weights = self.weights.copy()
        weights[state, component] = 0
        weights[state] /= weights[state].sum()
        return replace(self, weights=weights)

    def draw(self, states: Indices, rng: np.random.Generator) -> Doubles:
        return self.draw_from(states, draw_columns(self.weights, states, rng), rng)

    def draw_from(self, states: Indices, components: Indices, rng: np.random.Generator) -> Doubles:
        frames = rng.standard_normal((len(states), self.n_features))
        if self.correlated:
            for state, component in set(zip(states.tolist(), components.tolist(), strict=True)):
                here = (states == state) & (components == component)
                frames[here] @= np.linalg.cholesky(self.matrices[state, component]).T
        else:
            frames *= np.sqrt(self.variances)[states, components]
        frames += self.means[states, components]
        return frames


def _checked_variances(covars: Doubles, weights: Doubles) -> Doubles:
    low, high = SMALLEST_VARIANCE, LARGEST_VARIANCE
    if not within(covars, low, high):
        covars[weights == 0] = 1  # an absent component may have been filled with zeros
        if not within(covars, low, high):
            raise ValueError(f"covars must be positive and finite ({low:g} to {high:g})")
    return covars


def _checked_matrices(covars: Doubles, weights: Doubles) -> Doubles:
    tied = covars.ndim == 3
    if not tied:
        covars[(weights == 0) & ~positive_definite(covars)] = np.eye(covars.shape[-1])
    elif weights.shape[1] == 1 and (covars != covars[0]).any():
        raise ValueError("with one component a state, tied covars must be the same in every state")
    variances = covars.diagonal(axis1=-2, axis2=-1).copy()
    unit = np.sqrt(_checked_variances(variances, np.ones(variances.shape[:-1])))
    with np.errstate(invalid="ignore", over="ignore"):
        if not (abs(covars - covars.mT) <= _ASYMMETRY * unit[..., None] * unit[..., None, :]).all():
            raise ValueError("covars must be finite and symmetric")
        covars = np.ascontiguousarray(covars / 2 + covars.mT / 2)
    if not (good := positive_definite(covars)).all():
        raise ValueError(
            f"covars must be positive definite; {np.argwhere(~good)[0].tolist()} is not"
        )
    return covars
