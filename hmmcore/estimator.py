"""What GMM and GMMHMM share: a GMM is the HMM with one state."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hmmcore.checks import (
    Doubles,
    as_amount,
    as_bounds,
    as_count,
    as_frames,
    as_generator,
    as_real_array,
)
from hmmcore.corpus import Batch, collect, summarise
from hmmcore.initialisation import draw_sample, initial_parameters, sample_size
from hmmcore.parameters import LARGEST_VARIANCE, Parameters
from hmmcore.statistics import Statistics
from hmmcore.threads import Workers
from hmmcore.topology import Topology
from hmmcore.training import TrainingReport, train
from hmmcore.updates import (
    adapt_means,
    lowest_variances,
    maximum_likelihood,
    pooled_variance,
    usable_variance,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class NotFittedError(ValueError, AttributeError):
    """The model has no parameters yet."""


class Estimator:
    """Settings are plain attributes, checked when they are used, as in scikit-learn."""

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

    def statistics(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Statistics:
        """The E-step's sums for these frames. Those of several calls add."""
        with Workers(self.n_jobs) as workers:
            return collect(self._parameters, [as_batch(X, lengths)], workers)

    def adapt(
        self, X: ArrayLike | Statistics, lengths: ArrayLike | None = None, relevance: float = 4.0
    ) -> Self:
        """A new model whose means are MAP-adapted to the frames, or to their statistics.

        A mean moves halfway to its frames' mean once it has seen `relevance` of them.
        """
        relevance = as_amount(relevance, "relevance")
        statistics = self._matching(X) if isinstance(X, Statistics) else self.statistics(X, lengths)
        return self._holding(adapt_means(self._parameters, statistics, relevance))

    def reestimate(self, statistics: Statistics) -> Self:
        """A new model after one maximum-likelihood update from summed statistics."""
        statistics = self._matching(statistics)
        floor = self._floor(pooled_variance(statistics))
        return self._holding(maximum_likelihood(self._parameters, statistics, floor))

    def _fit(self, batches: Callable[[], Iterable[Batch]]) -> Self:
        topology, n_mix = self._structure()
        if not isinstance(self.init, str) or self.init not in ("kmeans", "lbg"):
            raise ValueError(f'init must be "kmeans" or "lbg", got {self.init!r}')
        max_iter = as_count(self.max_iter, "max_iter")
        tol = None if self.tol is None else as_amount(self.tol, "tol")
        threshold = self.prune_threshold
        if threshold is not None:
            threshold = as_amount(threshold, "prune_threshold", at_most=1)
        rng = as_generator(self.random_state)

        with Workers(self.n_jobs) as workers:
            summary = summarise(batches(), workers)
            if summary.n_frames < len(n_mix):
                raise ValueError(
                    f"too few frames: {len(n_mix)} states need as many, got {summary.n_frames}"
                )
            if summary.shortest < (least := topology.least_frames()):
                raise ValueError(
                    f"too few frames: a sequence needs {least} to reach the last state, "
                    f"but the shortest has {summary.shortest}"
                )
            floor = self._floor(summary.variance)
            size = sample_size(n_mix)
            samples, progress = zip(
                *(
                    draw_sample(frames, bounds, -(-size * len(frames) // summary.n_frames), rng)
                    for frames, bounds in batches()
                ),
                strict=True,
            )
            start = initial_parameters(
                np.concatenate(samples),
                np.concatenate(progress),
                topology=topology,
                n_mix=n_mix,
                mean=summary.mean,
                variance=usable_variance(summary.variance),
                floor=floor,
                rng=rng if self.init == "kmeans" else None,
            )
            self._fitted, self._report = train(
                start,
                expect=lambda parameters: collect(parameters, batches(), workers),
                update=partial(maximum_likelihood, floor=floor),
                max_iter=max_iter,
                tol=tol,
                prune_threshold=threshold,
            )
        return self

    def _floor(self, variance: Doubles) -> Doubles:
        share = as_amount(self.variance_floor, "variance_floor", at_most=1e6)
        least = as_real_array(self.min_covar, "min_covar").astype(np.float64)
        if (
            least.shape not in ((), variance.shape)
            or not 0 <= least.min() <= least.max() <= LARGEST_VARIANCE
        ):
            raise ValueError(
                f"min_covar must be one variance of at least 0, or {len(variance)} of them, "
                f"got {self.min_covar!r}"
            )
        return lowest_variances(variance, share, least)

    def _matching(self, statistics: Statistics) -> Statistics:
        if statistics.origin.shape != self._parameters.means.shape:
            raise ValueError(
                f"the statistics have shape {statistics.origin.shape}, "
                f"but the model has {self._parameters.means.shape}"
            )
        return statistics

    def _holding(self, parameters: Parameters) -> Self:
        model = copy.copy(self)
        model._fitted, model._report = parameters, None
        return model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **settings: Any) -> Self:
        known = self.get_params()
        if unknown := sorted(settings.keys() - known.keys()):
            raise ValueError(
                f"{type(self).__name__} has no setting {unknown}; it has {list(known)}"
            )
        vars(self).update(settings)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if repr(getattr(self, name)) != repr(parameter.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags  # only scikit-learn itself calls this

        return Tags(estimator_type="density_estimator", target_tags=TargetTags(required=False))


def as_batch(X: ArrayLike, lengths: ArrayLike | None) -> Batch:
    frames = as_frames(X)
    return Batch(frames, as_bounds(lengths, len(frames)))
