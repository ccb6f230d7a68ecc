"""The Gaussian mixture, with the names of scikit-learn's GaussianMixture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore.checks import (
    MOST_COMPONENTS,
    Doubles,
    Frames,
    Indices,
    as_batch,
    as_count,
    as_frames,
    as_real_array,
)
from hmmcore.estimator import Estimator
from hmmcore.parameters import checked_parameters
from hmmcore.threads import run_chunks, split_frames
from hmmcore.topology import Topology, make_topology

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class GMM(Estimator):
    """A mixture of `n_mix` Gaussians with diagonal covariances. GMMHMM describes the settings."""

    _KIND = "GMM"

    def __init__(
        self,
        n_mix: int = 16,
        *,
        init: str = "kmeans",
        variance_floor: float = 1e-4,
        min_covar: ArrayLike = 0.0,
        prune_threshold: float | None = None,
        max_iter: int = 100,
        tol: float | None = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_mix = n_mix
        self.init = init
        self.variance_floor = variance_floor
        self.min_covar = min_covar
        self.prune_threshold = prune_threshold
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(cls, weights: ArrayLike, means: ArrayLike, covars: ArrayLike) -> Self:
        """From weights (components,), and means and variances (components, features)."""
        weights = as_real_array(weights, "weights")
        means, covars = as_real_array(means, "means"), as_real_array(covars, "covars")
        if means.ndim != 2 or covars.shape != means.shape or weights.shape != means.shape[:1]:
            raise ValueError(
                "weights must have shape (components,), and means and covars (components, "
                f"features), got {weights.shape}, {means.shape} and {covars.shape}"
            )
        model = cls(len(weights))
        model._fitted = checked_parameters(
            [1], [[1]], weights[None], means[None], covars[None], None
        )
        return model

    @property
    def weights_(self) -> Doubles:
        """Shape (components,)."""
        return self._parameters.weights[0]

    @property
    def means_(self) -> Doubles:
        """Shape (components, features)."""
        return self._parameters.means[0]

    @property
    def covars_(self) -> Doubles:
        """Variances, shape (components, features)."""
        return self._parameters.covars[0]

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train on frames of shape (frames, features). `y` is ignored."""
        batches = [as_batch(X, None)]
        return self._train(lambda: batches, None)

    def score_samples(self, X: ArrayLike) -> Doubles:
        """The log density of each frame."""
        frames = as_frames(X)
        densities = np.empty(len(frames))
        self._score_into(frames, densities=densities)
        return densities

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log density of the frames."""
        return float(self.score_samples(X).mean())

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """Each component's posterior, shape (frames, components)."""
        frames = as_frames(X)
        posteriors = np.zeros((len(frames), self._parameters.weights.size))
        self._score_into(frames, posteriors=posteriors)
        return posteriors

    def predict(self, X: ArrayLike) -> Indices:
        """The likeliest component of each frame."""
        frames = as_frames(X)
        labels = np.empty(len(frames), np.intp)
        self._score_into(frames, labels=labels)
        return labels

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Doubles, Indices]:
        """Frames drawn from the mixture, and their components. The seed defaults to the model's."""
        frames, _, components = self._sample(n_samples, random_state)
        return frames, components

    def _score_into(
        self,
        frames: Frames,
        *,
        densities: Doubles | None = None,
        posteriors: Doubles | None = None,
        labels: Indices | None = None,
    ) -> None:
        network = self._parameters.network
        run_chunks(
            lambda chunk: network.score_frames(frames, chunk, densities, posteriors, labels),
            split_frames(len(frames), self._parameters.frame_work),
            self.n_jobs,
        )

    def _structure(self) -> tuple[Topology, list[int]]:
        return make_topology("ergodic", 1), [as_count(self.n_mix, "n_mix", at_most=MOST_COMPONENTS)]
