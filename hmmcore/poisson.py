"""The hidden Markov model whose states emit counts."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore._counts import PoissonRates
from hmmcore._ranges import within
from hmmcore._reestimation import updated_moments
from hmmcore.batches import as_counts
from hmmcore.checks import Doubles, Frames, Indices, as_parameter, check_memory
from hmmcore.corpus import Corpus
from hmmcore.estimator import Fixed
from hmmcore.initialisation import draw_sample
from hmmcore.markov import HiddenMarkovModel
from hmmcore.parameters import Family, Parameters
from hmmcore.state_clusters import cluster_states
from hmmcore.statistics import Statistics

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_LEAST_RATE = 1e-10  # a count never becomes impossible just because training saw only zeros
_LARGEST_RATE = 1e15


@dataclass(frozen=True, eq=False)
class Counts(Family):
    TRAINED = ("lambdas",)
    read = staticmethod(as_counts)

    lambdas: Doubles  # (states, features)

    @classmethod
    def checked(cls, lambdas: ArrayLike) -> Self:
        rates = as_parameter(lambdas, "lambdas")
        if rates.ndim != 2 or rates.size == 0:
            raise ValueError(f"lambdas must have shape (states, features), got {rates.shape}")
        if not within(rates, 0, _LARGEST_RATE):
            raise ValueError(f"lambdas must be from 0 to {_LARGEST_RATE:g}")
        return cls(rates)

    @classmethod
    def packed(cls, members: Sequence[Self]) -> PoissonRates:
        return PoissonRates(np.concatenate([member.lambdas for member in members]))

    @property
    def origin(self) -> Doubles:
        return self.lambdas[:, None]

    @property
    def frame_work(self) -> int:
        return 4 * self.lambdas.size

    def count_free(self) -> int:
        return self.lambdas.size

    def updated(
        self, statistics: Statistics, least: float, fixed: Container[str], floor: None
    ) -> Self:
        if "lambdas" in fixed:
            return self
        means, _ = updated_moments(self.origin, statistics, least, True)
        return type(self)(means[:, 0].clip(_LEAST_RATE, _LARGEST_RATE))

    def draw(self, states: Indices, rng: np.random.Generator) -> Frames:
        return rng.poisson(self.lambdas[states])


class PoissonHMM(HiddenMarkovModel[Counts]):
    """An HMM whose states emit independent Poisson counts: shape (frames, features) or (frames,).

    GMMHMM describes the settings.
    """

    _KIND, _FAMILY = "PoissonHMM", Counts

    def __init__(
        self,
        n_states: int = 2,
        *,
        topology: str | ArrayLike = "ergodic",
        fixed: Fixed = (),
        n_init: int = 1,
        max_iter: int = 100,
        tol: float | None = 1e-4,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_states = n_states
        self.topology = topology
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
        lambdas: ArrayLike,
        end_states: ArrayLike | None = None,
    ) -> Self:
        """From arrays shaped like the fitted attributes."""
        return cls._from(startprob, transmat, end_states, Counts.checked(lambdas))

    @property
    def lambdas_(self) -> Doubles:
        """Each state's mean counts, shape (states, features)."""
        return self._parameters.emissions.lambdas

    def _check_size(self, corpus: Corpus) -> None:
        states, features = self._states, corpus.n_features
        check_memory(states * (states + features), f"n_states={states} and {features} features")

    def _start(
        self, corpus: Corpus, floor: None, rng: np.random.Generator, first: bool
    ) -> Parameters[Counts]:
        topology, states, mean = self._topology(corpus), self._states, corpus.moments[0]
        sample = draw_sample(corpus, states, rng)
        if topology.ordered:
            labels = sample.stretches(states, rng, first)
        else:  # the square root of a count has the same variance at every rate
            roots, following = np.sqrt(abs(sample.frames)), np.sqrt(abs(sample.following))
            labels = cluster_states(roots, following, states, False, rng)
        # One more frame at the overall mean keeps every rate above 0, where EM would stick.
        sums = np.tile(mean, (states, 1))
        np.add.at(sums, labels, sample.frames)
        rates = sums / (np.bincount(labels, minlength=states)[:, None] + 1)
        return Parameters(topology, Counts(rates.clip(_LEAST_RATE, _LARGEST_RATE)))
