"""The default system's two learners, as plain arrays that can be saved."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import cholesky, solve, solve_triangular
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from speakerid.voice.acoustics.curves import Floats
from speakerid.voice.cases import Rows, Scores

_CENTRES = 512
_SHARPNESS = 0.6  # of the kernel, for inputs with a variance of 1
_RIDGE = 0.5


@dataclass(frozen=True)
class Logistic:
    weights: Floats
    """(inputs, classes)."""
    biases: Floats

    @classmethod
    def fit(cls, inputs: Floats, targets: Rows, weights: Floats, *, penalty: float) -> Self:
        learner = LogisticRegression(C=1 / penalty, max_iter=1000).fit(inputs, targets, weights)
        if len(learner.classes_) == 2:
            return cls(learner.coef_.T * [-0.5, 0.5], learner.intercept_ * [-0.5, 0.5])
        return cls(learner.coef_.T, learner.intercept_)

    def scores(self, inputs: Floats) -> Scores:
        return inputs @ self.weights + self.biases


@dataclass(frozen=True)
class KernelRidge:
    """Least squares on Gaussian bumps around k-means centres (the Nyström method).

    Time grows in step with the rows, and far from every centre all scores are alike.
    """

    scales: Floats
    """What each input is multiplied by."""
    centres: Floats
    weights: Floats
    """(centres, classes)."""
    biases: Floats

    @classmethod
    def fit(
        cls,
        inputs: Floats,
        targets: Rows,
        weights: Floats,
        *,
        seed: int,
        relevance: Floats | None = None,
    ) -> Self:
        """`relevance` is in proportion to how much each input should count in a distance."""
        relevance = np.ones(inputs.shape[1]) if relevance is None else relevance + 1e-9
        scales = np.sqrt(_SHARPNESS * relevance / relevance.sum())
        inputs = inputs * scales
        centres = _centres(inputs, seed)
        root = cholesky(_bumps(centres, centres) + 1e-4 * np.eye(len(centres)), lower=True)
        features = solve_triangular(root, _bumps(inputs, centres).T, lower=True).T
        wanted = np.eye(targets.max() + 1)[targets]
        middle = np.average(features, axis=0, weights=weights)
        features = (features - middle) * np.sqrt(weights)[:, None]
        gram = features.T @ features + _RIDGE * np.eye(len(centres))
        slopes = solve(gram, features.T @ (wanted * np.sqrt(weights)[:, None]), assume_a="pos")
        return cls(scales, centres, solve_triangular(root.T, slopes), -middle @ slopes)

    def scores(self, inputs: Floats) -> Scores:
        return _bumps(inputs * self.scales, self.centres) @ self.weights + self.biases

    def relevance(self, inputs: Floats) -> Floats:
        """How steeply the scores change along each input: the root mean square over these rows."""
        inputs = inputs * self.scales
        bumps, squares = _bumps(inputs, self.centres), np.zeros(inputs.shape[1])
        for weights in self.weights.T:
            slopes = (bumps * weights) @ self.centres - (bumps @ weights)[:, None] * inputs
            squares += np.square(slopes * self.scales).mean(axis=0)
        return np.sqrt(squares)


def _centres(inputs: Floats, seed: int) -> Floats:
    rows = inputs.astype(np.float32)
    if len(rows) <= _CENTRES:
        return rows
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(_CENTRES, init="random", n_init=1, max_iter=3, random_state=seed)
        return clusters.fit(rows).cluster_centers_


def _bumps(inputs: Floats, centres: Floats) -> Floats:
    return rbf_kernel(inputs.astype(np.float64), centres, gamma=1)
