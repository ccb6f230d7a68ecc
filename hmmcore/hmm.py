"""The hidden Markov model with Gaussian-mixture states, with the names of hmmlearn's GMMHMM."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore.checks import MOST_COMPONENTS, Doubles, as_count
from hmmcore.estimator import Fixed
from hmmcore.gaussians import Gaussians
from hmmcore.markov import HiddenMarkovModel
from hmmcore.mixture import MixtureEstimator

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class GMMHMM(HiddenMarkovModel[Gaussians], MixtureEstimator):
    """An HMM whose states are mixtures of Gaussians, for frames of shape (frames, features).

    Args:
        n_states: The number of states.
        n_mix: The components in every state, or a count for each.
        topology: "left-right" (first state to last, without skips), "ergodic", or a matrix whose
            non-zeros are the allowed transitions.
        covariance_type: "diag", "full", "spherical" or "tied". A state's components share a tied
            covariance. If each state has one component, all the states share it.
        init: How frames are clustered at the start: "kmeans" or "lbg" (Linde-Buzo-Gray).
        variance_floor: The least variance, as a share of that feature's variance in the data.
        min_covar: The least variance in the data's units: one value, or one for each feature.
        prune_threshold: Components with less than this share of their state are removed, one an
            iteration, and get weight 0. None prunes nothing.
        fixed: The names of parameters that training leaves alone, such as ["transmat"], or a
            dictionary of names and the values to keep.
        n_init: The number of starts. The one that ends with the highest likelihood is kept.
        max_iter: The most EM iterations.
        tol: Stop when the log-likelihood gains less than this a frame. None runs `max_iter`.
        random_state: A seed, a NumPy generator, or None for a fresh seed.
        n_jobs: Threads; -1 is one for each core. The results do not depend on it.
    """

    _KIND = "GMMHMM"

    def __init__(
        self,
        n_states: int = 6,
        n_mix: int | Sequence[int] = 8,
        *,
        topology: str | ArrayLike = "left-right",
        covariance_type: str = "diag",
        init: str = "kmeans",
        variance_floor: float = 0.01,
        min_covar: ArrayLike = 0.0,
        prune_threshold: float | None = None,
        fixed: Fixed = (),
        n_init: int = 1,
        max_iter: int = 100,
        tol: float | None = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
        self.topology = topology
        self.covariance_type = covariance_type
        self.init = init
        self.variance_floor = variance_floor
        self.min_covar = min_covar
        self.prune_threshold = prune_threshold
        self.fixed = fixed
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(
        cls,
        startprob: ArrayLike,
        transmat: ArrayLike,
        weights: ArrayLike,
        means: ArrayLike,
        covars: ArrayLike,
        end_states: ArrayLike | None = None,
        *,
        covariance_type: str | None = None,
    ) -> Self:
        """From arrays shaped like the fitted attributes. A path must end in one of `end_states`,
        or anywhere if that is None. The shape of `covars` tells any type but "tied".
        """
        gaussians = Gaussians.checked(weights, means, covars, covariance_type)
        settings = {
            "n_mix": gaussians.weights.shape[1],
            "covariance_type": gaussians.covariance_type,
        }
        return cls._from(startprob, transmat, end_states, gaussians, **settings)

    @property
    def weights_(self) -> Doubles:
        """Shape (states, components). An absent or pruned component has weight 0."""
        return self._parameters.emissions.weights

    @property
    def means_(self) -> Doubles:
        """Shape (states, components, features)."""
        return self._parameters.emissions.means

    @property
    def covars_(self) -> Doubles:
        """A state's have the shape of a GMM's, and the states are the first axis."""
        return self._parameters.emissions.covars

    def _components(self) -> list[int]:
        states = self._states
        given: Any = self.n_mix.tolist() if isinstance(self.n_mix, np.ndarray) else self.n_mix
        counts = given if isinstance(given, Sequence) else [given] * states
        if len(counts) != states:
            raise ValueError(f"n_mix must be one count or {states} of them, got {self.n_mix!r}")
        return [as_count(count, "n_mix", at_most=MOST_COMPONENTS) for count in counts]
