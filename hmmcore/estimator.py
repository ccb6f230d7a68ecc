"""What every model shares: training, information criteria and files. A GMM has one state."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeAlias

import numpy as np

from hmmcore._sampling import draw_path
from hmmcore.batches import Batch, Data, as_batch
from hmmcore.checks import Indices, as_amount, as_count, as_generator
from hmmcore.conventions import Configurable
from hmmcore.corpus import Corpus, collect
from hmmcore.files import SavedModel, read_model, write_model
from hmmcore.parameters import Emitting, Family, Parameters
from hmmcore.statistics import Statistics
from hmmcore.threads import Workers, run_chunks, split_sequences
from hmmcore.training import TrainingReport, train

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Names of parameters that keep their values, or names with the values to keep.
Fixed: TypeAlias = "str | Iterable[str] | Mapping[str, ArrayLike]"


class NotFittedError(ValueError, AttributeError):
    """The model has no parameters yet."""


class Estimator(Configurable, Generic[Emitting]):
    """A call that fails changes nothing."""

    _KIND: ClassVar[str]
    _FAMILY: ClassVar[type[Family]]

    fixed: Fixed
    n_init: int
    max_iter: int
    tol: float | None
    random_state: Any
    n_jobs: int | None

    _fitted: Parameters[Emitting] | None = None
    _report: TrainingReport | None = None
    _draws: tuple[Any, np.random.Generator] | None = None  # a seed, and where `sample` is in it

    def _check_size(self, corpus: Corpus) -> None:
        """Refuse a model that is too large to train, before taking memory or time for it."""
        raise NotImplementedError

    def _start(
        self, corpus: Corpus, floor: Any, rng: np.random.Generator, first: bool
    ) -> Parameters[Emitting]:
        raise NotImplementedError

    def _check_resumable(self, corpus: Corpus) -> None:
        if corpus.n_features != self.n_features_in_:
            raise ValueError(
                f"X has {corpus.n_features} features, but the model has {self.n_features_in_}"
            )

    def _resume(self, floor: Any) -> Parameters[Emitting]:
        """Where `refine` starts."""
        return self._parameters

    def _floor(self, seen: Corpus | Statistics) -> Any:
        """The bound that the family's update needs on these data, if any."""

    def _pruning(self) -> Any:
        """The `prune` of the EM loop, if any."""

    @property
    def _parameters(self) -> Parameters[Emitting]:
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
        return self._parameters.emissions.n_features

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def fit_batches(self, read: Callable[[], Iterable[Any]]) -> Self:
        """Train on data that need not fit in memory.

        Each call of `read` yields the same batches: arrays X, or tuples (X, lengths) or
        (X, lengths, sample_weight).
        """
        if not callable(read):
            raise ValueError("fit_batches takes a function that returns the batches for one pass")

        def batches() -> Iterator[Batch]:
            for batch in read():
                has_parts = isinstance(batch, tuple) and len(batch) in (2, 3)
                yield self._batch(*batch) if has_parts else self._batch(batch)

        return self._fit(batches)

    def refine(
        self, X: Data, lengths: ArrayLike | None = None, *, sample_weight: Data | None = None
    ) -> Self:
        """A new model, trained as by `fit` but starting from this one's parameters."""
        batches = [self._batch(X, lengths, sample_weight)]
        with Workers(self.n_jobs) as workers:
            corpus = Corpus(lambda: batches, workers)
            self._check_resumable(corpus)
            floor = self._floor(corpus)
            return self._holding(*self._train(self._resume(floor), corpus, floor))

    def statistics(
        self, X: Data, lengths: ArrayLike | None = None, *, sample_weight: Data | None = None
    ) -> Statistics:
        """The E-step's sums for these frames. Those of several calls add."""
        with Workers(self.n_jobs) as workers:
            return collect(self._parameters, self._batch(X, lengths, sample_weight), workers)

    def reestimate(self, statistics: Statistics) -> Self:
        """A new model after one maximum-likelihood update from summed statistics."""
        if not isinstance(statistics, Statistics):
            raise ValueError(f"reestimate takes Statistics, got {type(statistics).__name__}")
        emissions, (fixed, values) = self._parameters.emissions, self._held()
        statistics.check_fits(emissions.origin.shape, emissions.correlated)
        start = self._parameters.replaced(values)
        return self._holding(start.updated(statistics, fixed, self._floor(statistics)))

    def aic(self, X: Data, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        fit = self._log_likelihood(self._batch(X, lengths))
        return 2 * self._parameters.count_free() - 2 * fit

    def bic(self, X: Data, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better."""
        batch = self._batch(X, lengths)
        penalty = self._parameters.count_free() * math.log(len(batch.frames))
        return penalty - 2 * self._log_likelihood(batch)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parameters, settings and report as JSON."""
        write_model(path, SavedModel(self._KIND, self.get_params(), self._parameters, self._report))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote. It gives the same answers, bit for bit."""
        saved, model = read_model(path, cls._KIND, cls._FAMILY), cls()
        settings = model.get_params()
        if "n_states" not in settings and saved.parameters.emissions.n_states > 1:
            raise ValueError(f"{path} does not hold a {cls._KIND}: it has several states")
        if unknown := sorted(saved.settings.keys() - settings.keys()):
            raise ValueError(f"{path} has settings that a {cls._KIND} does not: {unknown}")
        model.set_params(**saved.settings)
        model._fitted, model._report = saved.parameters, saved.report
        return model

    def _batch(
        self, X: Data, lengths: ArrayLike | None = None, sample_weight: Data | None = None
    ) -> Batch:
        return as_batch(X, lengths, sample_weight, self._FAMILY.read)

    def _held(self) -> tuple[frozenset[str], dict[str, Any]]:
        """The names in `fixed`, and their values: those that it gives, or else the model's own."""
        known = ("startprob", "transmat", *self._FAMILY.TRAINED)
        given: Any = [self.fixed] if isinstance(self.fixed, str) else self.fixed
        if not isinstance(given, list | tuple | set | frozenset | Mapping) or not all(
            isinstance(name, str) and name in known for name in given
        ):
            raise ValueError(f"fixed must name some of {known}, got {self.fixed!r}")
        if isinstance(given, Mapping):
            return frozenset(given), {name: self._given(name, given[name]) for name in given}
        own = {} if self._fitted is None else self._fitted.fields()
        return frozenset(given), {name: own[name] for name in given if own}

    def _given(self, name: str, value: ArrayLike) -> ArrayLike:
        """A value that is shaped like its fitted attribute, as it is kept."""
        return value

    def _fit(self, read: Callable[[], Iterable[Batch]]) -> Self:
        n_init = as_count(self.n_init, "n_init", at_most=10_000)
        with Workers(self.n_jobs) as workers:
            corpus = Corpus(read, workers)
            self._check_size(corpus)
            floor, rng = self._floor(corpus), as_generator(self.random_state)
            starts = (self._start(corpus, floor, rng, n == 0) for n in range(n_init))
            results = (self._train(start, corpus, floor) for start in starts)
            if n_init == 1:
                best = next(results)
            else:
                best = max(results, key=lambda result: corpus.statistics(result[0]).log_likelihood)
        (self._fitted, self._report), self._draws = best, None
        return self

    def _train(
        self, start: Parameters[Emitting], corpus: Corpus, floor: Any
    ) -> tuple[Parameters[Emitting], TrainingReport]:
        fixed, values = self._held()
        return train(
            start.replaced(values),
            expect=corpus.statistics,
            update=partial(Parameters.updated, fixed=fixed, floor=floor),
            prune=self._pruning(),
            max_iter=as_count(self.max_iter, "max_iter"),
            tol=None if self.tol is None else as_amount(self.tol, "tol"),
        )

    def _holding(
        self, parameters: Parameters[Emitting], report: TrainingReport | None = None
    ) -> Self:
        model = copy.copy(self)
        model._fitted, model._report, model._draws = parameters, report, None
        return model

    def _total(self, run: Callable[[Indices], float], bounds: Indices) -> float:
        """The sum of `run` over chunks of whole sequences."""
        chunks = split_sequences(bounds, self._parameters.frame_work)
        return float(sum(run_chunks(run, chunks, self.n_jobs)))

    def _log_likelihood(self, batch: Batch) -> float:
        network = self._parameters.network
        return self._total(lambda chunk: network.score(batch.frames, chunk).sum(), batch.bounds)

    def _draw_path(self, n_samples: int, random_state: Any) -> tuple[Indices, np.random.Generator]:
        """States, and the generator to draw the rest with: the model's own, unless one is given."""
        chain, count = self._parameters.chain, as_count(n_samples, "n_samples")
        if random_state is not None:
            rng = as_generator(random_state)
        else:
            if self._draws is None or not _same_seed(self._draws[0], self.random_state):
                self._draws = self.random_state, as_generator(self.random_state)
            rng = self._draws[1]
        return draw_path(chain.startprob, chain.transmat, chain.endprob, rng.random(count)), rng


def _same_seed(one: Any, other: Any) -> bool:
    return one is other or np.array_equal(one, other)
