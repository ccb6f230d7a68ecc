"""What GMM and GMMHMM share: a GMM is the HMM with one state."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hmmcore._sampling import draw_path
from hmmcore.checks import Batch, Doubles, Indices, as_amount, as_batch, as_count, as_generator
from hmmcore.conventions import Configurable
from hmmcore.corpus import Corpus, collect
from hmmcore.files import SavedModel, read_model, write_model
from hmmcore.initialisation import initial_parameters
from hmmcore.parameters import Parameters
from hmmcore.statistics import Statistics
from hmmcore.threads import Workers, run_chunks, split_sequences
from hmmcore.topology import Topology
from hmmcore.training import TrainingReport, train
from hmmcore.updates import adapt_means, lowest_variances, maximum_likelihood, pooled_variance

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class NotFittedError(ValueError, AttributeError):
    """The model has no parameters yet."""


class Estimator(Configurable):
    """Training, adaptation, information criteria and files. A call that fails changes nothing."""

    _KIND: ClassVar[str]

    init: str
    variance_floor: float
    min_covar: ArrayLike
    prune_threshold: float | None
    max_iter: int
    tol: float | None
    random_state: Any
    n_jobs: int | None

    _fitted: Parameters | None = None
    _report: TrainingReport | None = None

    def _structure(self) -> tuple[Topology, list[int]]:
        """The topology, and the number of components in each state."""
        raise NotImplementedError

    @property
    def _parameters(self) -> Parameters:
        if self._fitted is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")
        return self._fitted

    @property
    def report_(self) -> TrainingReport:
        """Why `fit` stopped, and what it pruned."""
        if self._report is None:
            raise NotFittedError(f"this {type(self).__name__} was not trained by fit")
        return self._report

    @property
    def converged_(self) -> bool:
        return self.report_.converged

    @property
    def n_iter_(self) -> int:
        return self.report_.n_iter

    @property
    def n_features_in_(self) -> int:
        return self._parameters.means.shape[2]

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def fit_batches(self, read: Callable[[], Iterable[Any]]) -> Self:
        """Train on data that need not fit in memory.

        Each call of `read` yields the same batches: arrays X, or pairs (X, lengths).
        """
        if not callable(read):
            raise ValueError("fit_batches takes a function that returns the batches for one pass")

        def batches() -> Iterator[Batch]:
            for batch in read():
                is_pair = isinstance(batch, tuple) and len(batch) == 2
                yield as_batch(*batch) if is_pair else as_batch(batch, None)

        return self._train(batches, None)

    def refine(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """A new model, trained as by `fit` but starting from this one's parameters."""
        batches = [as_batch(X, lengths)]
        return copy.copy(self)._train(lambda: batches, self._parameters)

    def statistics(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Statistics:
        """The E-step's sums for these frames. Those of several calls add."""
        with Workers(self.n_jobs) as workers:
            return collect(self._parameters, as_batch(X, lengths), workers)

    def reestimate(self, statistics: Statistics) -> Self:
        """A new model after one maximum-likelihood update from summed statistics."""
        if not isinstance(statistics, Statistics):
            raise ValueError(f"reestimate takes Statistics, got {type(statistics).__name__}")
        statistics.check_fits(self._parameters.means.shape)
        floor = lowest_variances(pooled_variance(statistics), self.variance_floor, self.min_covar)
        return self._holding(maximum_likelihood(self._parameters, statistics, floor))

    def adapt(
        self, X: ArrayLike | Statistics, lengths: ArrayLike | None = None, relevance: float = 4.0
    ) -> Self:
        """A new model whose means are MAP-adapted to the frames, or to their statistics.

        A mean moves halfway to its frames' mean once it has seen `relevance` of them.
        """
        relevance = as_amount(relevance, "relevance")
        if isinstance(X, Statistics):
            X.check_fits(self._parameters.means.shape)
        else:
            X = self.statistics(X, lengths)
        return self._holding(adapt_means(self._parameters, X, relevance))

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        return 2 * self._parameters.count_free() - 2 * self._log_likelihood(as_batch(X, lengths))

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better."""
        batch = as_batch(X, lengths)
        penalty = self._parameters.count_free() * math.log(len(batch.frames))
        return penalty - 2 * self._log_likelihood(batch)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parameters, settings and report as JSON."""
        write_model(path, SavedModel(self._KIND, self.get_params(), self._parameters, self._report))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote. It gives the same answers, bit for bit."""
        saved = read_model(path)
        if saved.kind != cls._KIND or (cls._KIND == "GMM" and len(saved.parameters.startprob) > 1):
            raise ValueError(f"{path} does not hold a {cls._KIND}; its kind is {saved.kind!r}")
        model = cls()
        if unknown := sorted(saved.settings.keys() - model.get_params().keys()):
            raise ValueError(f"{path} has settings that a {cls._KIND} does not: {unknown}")
        model.set_params(**saved.settings)
        model._fitted, model._report = saved.parameters, saved.report
        return model

    def _train(self, read: Callable[[], Iterable[Batch]], start: Parameters | None) -> Self:
        max_iter = as_count(self.max_iter, "max_iter")
        tol = None if self.tol is None else as_amount(self.tol, "tol")
        threshold = self.prune_threshold
        if threshold is not None:
            threshold = as_amount(threshold, "prune_threshold", at_most=1)
        with Workers(self.n_jobs) as workers:
            corpus = Corpus(read, workers)
            floor = lowest_variances(corpus.variance, self.variance_floor, self.min_covar)
            self._fitted, self._report = train(
                start or self._start(corpus, floor),
                expect=corpus.statistics,
                update=partial(maximum_likelihood, floor=floor),
                max_iter=max_iter,
                tol=tol,
                prune_threshold=threshold,
            )
        return self

    def _start(self, corpus: Corpus, floor: Doubles) -> Parameters:
        if not isinstance(self.init, str) or self.init not in ("kmeans", "lbg"):
            raise ValueError(f'init must be "kmeans" or "lbg", got {self.init!r}')
        topology, n_mix = self._structure()
        rng = as_generator(self.random_state)
        return initial_parameters(
            corpus, topology=topology, n_mix=n_mix, floor=floor, rng=rng, lbg=self.init == "lbg"
        )

    def _holding(self, parameters: Parameters) -> Self:
        model = copy.copy(self)
        model._fitted, model._report = parameters, None
        return model

    def _total(self, run: Callable[[Indices], float], bounds: Indices) -> float:
        """The sum of `run` over chunks of whole sequences."""
        chunks = split_sequences(bounds, self._parameters.frame_work)
        return float(sum(run_chunks(run, chunks, self.n_jobs)))

    def _log_likelihood(self, batch: Batch) -> float:
        network = self._parameters.network
        return self._total(lambda chunk: network.score(batch.frames, chunk).sum(), batch.bounds)

    def _sample(self, n_samples: int, random_state: Any) -> tuple[Doubles, Indices, Indices]:
        """Frames, and the state and the component that each came from."""
        model, count = self._parameters, as_count(n_samples, "n_samples")
        rng = as_generator(self.random_state if random_state is None else random_state)
        states = draw_path(model.startprob, model.transmat, model.endprob, rng.random(count))
        components = np.empty(count, np.intp)
        for state, weights in enumerate(model.weights):
            here = np.flatnonzero(states == state)
            components[here] = rng.choice(len(weights), len(here), p=weights / weights.sum())
        frames = rng.standard_normal((count, self.n_features_in_))
        frames *= np.sqrt(model.covars)[states, components]
        frames += model.means[states, components]
        return frames, states, components
