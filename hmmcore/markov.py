"""What the hidden Markov models share, whatever their states emit. The names are hmmlearn's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore.batches import Batch, Data
from hmmcore.chain import checked_chain
from hmmcore.checks import MOST_STATES, Doubles, Frames, Indices, as_count, as_distributions
from hmmcore.corpus import Corpus
from hmmcore.estimator import Estimator
from hmmcore.parameters import Emitting, Parameters
from hmmcore.topology import Topology, make_topology
from hmmcore.trellis import Filter

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class HiddenMarkovModel(Estimator[Emitting]):
    """Methods take one sequence X, a list of them, or several end to end with their `lengths`.

    Results that have a row for each frame come end to end.
    """

    n_states: int
    topology: str | ArrayLike

    @property
    def startprob_(self) -> Doubles:
        """Shape (states,)."""
        return self._parameters.chain.startprob

    @property
    def transmat_(self) -> Doubles:
        """Shape (states, states); row i has the transitions out of state i."""
        return self._parameters.chain.transmat

    @property
    def end_states_(self) -> Indices:
        """The states in which a path may end."""
        return self._parameters.chain.end_states

    def fit(self, X: Data, y: ArrayLike | None = None, *, lengths: ArrayLike | None = None) -> Self:
        """Train by Baum-Welch from a fresh start.

        `fit(X, lengths)` works as in hmmlearn. The second place is called `y` because a
        scikit-learn pipeline fills it with None, and passes `lengths` by name.
        """
        if y is not None and lengths is not None:
            raise ValueError("give lengths once: as the second argument, or by name")
        batches = [self._batch(X, y if lengths is None else lengths)]
        return self._fit(lambda: batches)

    def score(self, X: Data, lengths: ArrayLike | None = None) -> float:
        """The total log-likelihood; -inf if no path fits a sequence."""
        return self._log_likelihood(self._batch(X, lengths))

    def decode(self, X: Data, lengths: ArrayLike | None = None) -> tuple[float, Indices]:
        """The log probability of the best state path (Viterbi), and that path."""
        frames, bounds, _ = self._batch(X, lengths)
        network, path = self._parameters.network, np.empty(len(frames), np.intp)
        return self._total(lambda chunk: network.decode(frames, chunk, path), bounds), path

    def predict(self, X: Data, lengths: ArrayLike | None = None) -> Indices:
        """The best state path."""
        return self.decode(X, lengths)[1]

    def score_samples(self, X: Data, lengths: ArrayLike | None = None) -> tuple[float, Doubles]:
        """The total log-likelihood, and each state's posterior, shape (frames, states)."""
        frames, bounds, _ = self._batch(X, lengths)
        network = self._parameters.network
        posteriors = np.empty((len(frames), len(self.startprob_)))
        total = self._total(
            lambda chunk: network.state_posteriors(frames, chunk, posteriors), bounds
        )
        return total, posteriors

    def predict_proba(self, X: Data, lengths: ArrayLike | None = None) -> Doubles:
        """Each state's posterior, shape (frames, states)."""
        return self.score_samples(X, lengths)[1]

    def filter(self) -> Filter:
        """A new filter for one live sequence, on the parameters as they are now."""
        return Filter.of(self._parameters)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Frames, Indices]:
        """A sequence that reaches an end state, and its path.

        Without a seed, each call takes the next draws from the model's own.
        """
        states, rng = self._draw_path(n_samples, random_state)
        return self._parameters.emissions.draw(states, rng), states

    @classmethod
    def _from(
        cls,
        startprob: ArrayLike,
        transmat: ArrayLike,
        end_states: ArrayLike | None,
        emissions: Emitting,
        **settings: Any,
    ) -> Self:
        chain = checked_chain(emissions.n_states, startprob, transmat, end_states)
        settings |= {"n_states": len(chain.startprob), "topology": chain.transmat}
        model = cls(**settings)
        model._fitted = Parameters(chain, emissions)
        return model

    def _batch(
        self, X: Data, lengths: ArrayLike | None = None, sample_weight: Data | None = None
    ) -> Batch:
        if sample_weight is not None:
            raise ValueError("sample_weight is for a GMM: an HMM's frames depend on each other")
        return super()._batch(X, lengths)

    @property
    def _states(self) -> int:
        return as_count(self.n_states, "n_states", at_most=MOST_STATES)

    def _topology(self, corpus: Corpus) -> Topology:
        """Transitions that are given in `fixed` take the place of `topology`."""
        states = self._states
        given = self._held()[1].get("transmat")
        if given is not None:
            given = as_distributions(given, "transmat", (states, states))
        topology = make_topology(self.topology if given is None else given, states)
        if corpus.n_frames < states:
            raise ValueError(f"too few frames: {states} states need as many, got {corpus.n_frames}")
        if corpus.shortest < (least := topology.least_frames()):
            raise ValueError(
                f"too few frames: a sequence needs {least} to reach the last state, "
                f"but the shortest has {corpus.shortest}"
            )
        return topology
