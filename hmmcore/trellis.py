"""The recursions on their own, for emissions that the caller scores, and filtering for live data.

`log_likelihoods` has shape (frames, states), in natural logs, and -inf rules a state out. It may be
a list of sequences, or several end to end with their `lengths`. A path must end in one of
`end_states`, or anywhere if that is None.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from hmmcore._given import GivenScores
from hmmcore._network import Network
from hmmcore.batches import Data, as_batch, as_frames
from hmmcore.chain import checked_chain
from hmmcore.checks import Doubles, Frames, Indices, as_real_array
from hmmcore.parameters import Parameters

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from hmmcore._network import Carried


class Posteriors(NamedTuple):
    """What a Baum-Welch update needs."""

    log_likelihood: float
    states: Doubles  # (frames, states): each state's posterior
    transitions: Doubles  # (states, states): the expected uses of each transition


def forward(
    log_likelihoods: Data,
    startprob: ArrayLike,
    transmat: ArrayLike,
    lengths: ArrayLike | None = None,
    end_states: ArrayLike | None = None,
) -> float:
    """The total log-likelihood; -inf if no path fits a sequence."""
    scores, bounds, _ = as_batch(log_likelihoods, lengths, name="log_likelihoods")
    return float(_network(startprob, transmat, end_states).score(scores, bounds).sum())


def posteriors(
    log_likelihoods: Data,
    startprob: ArrayLike,
    transmat: ArrayLike,
    lengths: ArrayLike | None = None,
    end_states: ArrayLike | None = None,
) -> Posteriors:
    """The forward-backward algorithm."""
    scores, bounds, _ = as_batch(log_likelihoods, lengths, name="log_likelihoods")
    network, size = _network(startprob, transmat, end_states), np.size(startprob)
    states, transitions = np.empty((len(scores), size)), np.zeros((size, size))
    total = network.state_posteriors(scores, bounds, states, transitions)
    return Posteriors(total, states, transitions)


def viterbi(
    log_likelihoods: Data,
    startprob: ArrayLike,
    transmat: ArrayLike,
    lengths: ArrayLike | None = None,
    end_states: ArrayLike | None = None,
) -> tuple[float, Indices]:
    """The log probability of the best state path, and that path."""
    scores, bounds, _ = as_batch(log_likelihoods, lengths, name="log_likelihoods")
    path = np.empty(len(scores), np.intp)
    return _network(startprob, transmat, end_states).decode(scores, bounds, path), path


class Filter:
    """Follows one sequence as it arrives, in constant memory. End states play no part.

    One that is made from `startprob` and `transmat` is fed log-likelihoods. One from a model's
    `filter()` is fed that model's frames.
    """

    log_likelihood = 0.0  # of all the frames so far
    _carried: Carried | None = None

    def __init__(self, startprob: ArrayLike, transmat: ArrayLike) -> None:
        self._network = _network(startprob, transmat, None)
        self._read: Callable[[Any], Frames] = partial(as_frames, name="log_likelihoods")
        self._states = self._width = np.size(startprob)

    @classmethod
    def of(cls, model: Parameters[Any]) -> Self:
        live, emissions = cls.__new__(cls), model.emissions
        live._network, live._read = model.network, emissions.read
        live._states, live._width = emissions.n_states, emissions.n_features
        return live

    def feed(self, X: ArrayLike) -> Doubles:
        """Each state's posterior given the frames up to then, shape (frames, states).

        X is a chunk of any length, or one frame. A chunk that is refused changes nothing.
        """
        chunk = as_real_array(X, "X")
        if chunk.size == 0:
            return np.empty((0, self._states))
        if chunk.ndim < 2:
            chunk = chunk.reshape((-1, 1) if self._width == 1 else (1, -1))
        states, total, carried = self._network.filter(self._read(chunk), self._carried)
        if total == -np.inf:
            raise ValueError(
                "the model gives this chunk a probability of 0, after what came before"
            )
        self.log_likelihood, self._carried = total, carried
        return states


def _network(startprob: ArrayLike, transmat: ArrayLike, end_states: ArrayLike | None) -> Network:
    states = max(as_real_array(startprob, "startprob").size, 1)
    return Network([checked_chain(states, startprob, transmat, end_states)], GivenScores(states))
