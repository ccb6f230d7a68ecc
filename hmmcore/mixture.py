"""What GMM and GMMHMM share: covariance types, floors, pruning and MAP adaptation."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore._reestimation import weakest_component
from hmmcore.batches import Data
from hmmcore.checks import Doubles, as_amount, as_choice, check_memory
from hmmcore.corpus import Corpus
from hmmcore.covariances import CORRELATED, TYPES, lowest_covariance, spread_of
from hmmcore.estimator import Estimator
from hmmcore.gaussians import Gaussians
from hmmcore.initialisation import initial_gaussians
from hmmcore.parameters import Parameters
from hmmcore.statistics import Statistics
from hmmcore.topology import Topology

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_OVERHEAD = 16  # what a Gaussian's padding and its block of posteriors take, in parameters


class MixtureEstimator(Estimator[Gaussians]):
    _FAMILY = Gaussians

    covariance_type: str
    init: str
    variance_floor: float
    min_covar: ArrayLike
    prune_threshold: float | None

    def _components(self) -> list[int]:
        """How many each state has."""
        raise NotImplementedError

    def _topology(self, corpus: Corpus) -> Topology:
        raise NotImplementedError

    def adapt(
        self,
        X: Data | Statistics,
        lengths: ArrayLike | None = None,
        relevance: float = 4.0,
        *,
        sample_weight: Data | None = None,
    ) -> Self:
        """A new model whose means are MAP-adapted to the frames, or to their statistics.

        A mean moves halfway to its frames' mean once it has seen `relevance` of them.
        """
        relevance, prior = as_amount(relevance, "relevance"), self._parameters
        if isinstance(X, Statistics):
            X.check_fits(prior.emissions.means.shape, X.correlated)
        else:
            X = self.statistics(X, lengths, sample_weight=sample_weight)
        return self._holding(Parameters(prior.chain, prior.emissions.adapted(X, relevance)))

    @property
    def _type(self) -> str:
        return as_choice(self.covariance_type, "covariance_type", TYPES)

    def _check_size(self, corpus: Corpus) -> None:
        n_mix = self._components()
        self._check_memory(len(n_mix), max(n_mix), corpus.n_features)

    def _check_resumable(self, corpus: Corpus) -> None:
        super()._check_resumable(corpus)
        self._check_memory(*self._parameters.emissions.means.shape)

    def _check_memory(self, states: int, components: int, features: int) -> None:
        each = _OVERHEAD + features * (features + 1 if self._type in CORRELATED else 2)
        cause = f"{states} × {components} {self._type} Gaussians of {features} features"
        check_memory(states * (states + components * each), cause)

    def _floor(self, seen: Corpus | Statistics) -> Doubles:
        if isinstance(seen, Statistics):
            gaussians = self._parameters.emissions
            kind, spread = gaussians.covariance_type, spread_of(seen, gaussians.covars)
        else:
            kind = self._type
            spread = seen.covariance if kind in CORRELATED else seen.moments[1]
        return lowest_covariance(kind, spread, self.variance_floor, self.min_covar)

    def _start(
        self, corpus: Corpus, floor: Doubles, rng: np.random.Generator, first: bool
    ) -> Parameters[Gaussians]:
        lbg = as_choice(self.init, "init", ("kmeans", "lbg")) == "lbg"
        topology = self._topology(corpus)
        gaussians = initial_gaussians(
            corpus,
            topology,
            self._components(),
            rng,
            first=first,
            lbg=lbg,
            correlated=self._type in CORRELATED,
        )
        return Parameters(topology, gaussians.retyped(self._type, floor))

    def _resume(self, floor: Doubles) -> Parameters[Gaussians]:
        start = self._parameters
        if start.emissions.covariance_type == self._type:
            return start
        return Parameters(start.chain, start.emissions.retyped(self._type, floor))

    def _pruning(self) -> Any:
        if self.prune_threshold is None:
            return None
        if "weights" in self._held()[0]:
            raise ValueError("prune_threshold changes the weights, so they cannot be fixed")
        return partial(_pruned, as_amount(self.prune_threshold, "prune_threshold", at_most=1))


def _pruned(
    threshold: float, model: Parameters[Gaussians], statistics: Statistics
) -> tuple[Parameters[Gaussians], tuple[int, int, float]] | None:
    weakest = weakest_component(model.emissions.weights, statistics.counts, threshold)
    return weakest and (Parameters(model.chain, model.emissions.without(*weakest[:2])), weakest)
