"""The hidden Markov model with Gaussian-mixture states, with the names of hmmlearn's GMMHMM."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore.checks import MOST_COMPONENTS, MOST_STATES, Doubles, Indices, as_batch, as_count
from hmmcore.estimator import Estimator
from hmmcore.parameters import checked_parameters
from hmmcore.topology import Topology, make_topology

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class GMMHMM(Estimator):
    """An HMM whose states are mixtures of Gaussians with diagonal covariances.

    Methods take frames X of shape (frames, features). If X is several sequences end to end,
    `lengths` has the frames in each.

    Args:
        n_states: The number of states.
        n_mix: The components in every state, or a count for each.
        topology: "left-right" (first state to last, without skips), "ergodic", or a matrix whose
            non-zeros are the allowed transitions.
        init: How frames are clustered at the start: "kmeans" or "lbg" (Linde-Buzo-Gray).
        variance_floor: The least variance, as a share of that feature's variance in the data.
        min_covar: The least variance in the data's units: one value, or one for each feature.
        prune_threshold: Components with less than this share of their state are removed, one an
            iteration, and get weight 0. None prunes nothing.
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
        init: str = "kmeans",
        variance_floor: float = 0.01,
        min_covar: ArrayLike = 0.0,
        prune_threshold: float | None = None,
        max_iter: int = 100,
        tol: float | None = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_states = n_states
        self.n_mix = n_mix
        self.topology = topology
        self.init = init
        self.variance_floor = variance_floor
        self.min_covar = min_covar
        self.prune_threshold = prune_threshold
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
    ) -> Self:
        """From arrays shaped like the fitted attributes. A path must end in one of `end_states`,
        or anywhere if that is None.
        """
        parameters = checked_parameters(startprob, transmat, weights, means, covars, end_states)
        states, components = parameters.weights.shape
        model = cls(states, components, topology=parameters.transmat)
        model._fitted = parameters
        return model

    @property
    def startprob_(self) -> Doubles:
        """Shape (states,)."""
        return self._parameters.startprob

    @property
    def transmat_(self) -> Doubles:
        """Shape (states, states); row i has the transitions out of state i."""
        return self._parameters.transmat

    @property
    def weights_(self) -> Doubles:
        """Shape (states, components). An absent or pruned component has weight 0."""
        return self._parameters.weights

    @property
    def means_(self) -> Doubles:
        """Shape (states, components, features)."""
        return self._parameters.means

    @property
    def covars_(self) -> Doubles:
        """Variances, shape (states, components, features)."""
        return self._parameters.covars

    @property
    def end_states_(self) -> Indices:
        """The states in which a path may end."""
        return np.flatnonzero(self._parameters.endprob)

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, *, lengths: ArrayLike | None = None
    ) -> Self:
        """Train by Baum-Welch from a fresh start.

        `fit(X, lengths)` works as in hmmlearn. The second place is called `y` because a
        scikit-learn pipeline fills it with None, and passes `lengths` by name.
        """
        if y is not None and lengths is not None:
            raise ValueError("give lengths once: as the second argument, or by name")
        batches = [as_batch(X, y if lengths is None else lengths)]
        return self._train(lambda: batches, None)

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The total log-likelihood; -inf if a sequence is too short to reach an end state."""
        return self._log_likelihood(as_batch(X, lengths))

    def decode(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Indices]:
        """The log probability of the best state path (Viterbi), and that path."""
        frames, bounds = as_batch(X, lengths)
        network, path = self._parameters.network, np.empty(len(frames), np.intp)
        return self._total(lambda chunk: network.decode(frames, chunk, path), bounds), path

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Indices:
        """The best state path."""
        return self.decode(X, lengths)[1]

    def score_samples(
        self, X: ArrayLike, lengths: ArrayLike | None = None
    ) -> tuple[float, Doubles]:
        """The total log-likelihood, and each state's posterior, shape (frames, states)."""
        frames, bounds = as_batch(X, lengths)
        network = self._parameters.network
        posteriors = np.empty((len(frames), len(self.startprob_)))
        total = self._total(
            lambda chunk: network.state_posteriors(frames, chunk, posteriors), bounds
        )
        return total, posteriors

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Doubles:
        """Each state's posterior, shape (frames, states)."""
        return self.score_samples(X, lengths)[1]

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Doubles, Indices]:
        """A sequence that reaches an end state, and its path. The seed defaults to the model's."""
        frames, states, _ = self._sample(n_samples, random_state)
        return frames, states

    def _structure(self) -> tuple[Topology, list[int]]:
        states = as_count(self.n_states, "n_states", at_most=MOST_STATES)
        given: Any = self.n_mix.tolist() if isinstance(self.n_mix, np.ndarray) else self.n_mix
        counts = given if isinstance(given, Sequence) else [given] * states
        if len(counts) != states:
            raise ValueError(f"n_mix must be one count or {states} of them, got {self.n_mix!r}")
        n_mix = [as_count(count, "n_mix", at_most=MOST_COMPONENTS) for count in counts]
        return make_topology(self.topology, states), n_mix
