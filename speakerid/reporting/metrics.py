"""Error rates, and how sure we can be of them. All rates are shares from 0 to 1.

One person's recordings are not independent, so every interval resamples people, not rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csc_array

Statistic = Callable[[NDArray[np.float64]], float]
"""A figure as a function of how many times each row counts."""
Curve = tuple[NDArray[np.float64], NDArray[np.float64]]

ROUNDS = 1000
TAIL = 0.025
"""The chance left out at each end of an interval."""
TARGET_PRIOR = 0.01
"""Of minDCF, as in NIST's evaluations and most work on VoxCeleb."""


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


def det_curve(scores: ArrayLike, is_target: ArrayLike, weights: ArrayLike | None = None) -> Curve:
    """Return the false-accept and false-reject rates as the threshold rises past each score.

    The curve runs from (1, 0) to (0, 1). A trial that could not be scored has a score of -inf.
    """
    levels, level = np.unique(scores, return_inverse=True)
    is_target = np.asarray(is_target, bool)
    weights = np.ones(is_target.shape) if weights is None else np.asarray(weights, float)
    targets, impostors = (
        np.bincount(level[kind], weights[kind], len(levels)) for kind in (is_target, ~is_target)
    )
    return 1 - _share_below(impostors), _share_below(targets)


def equal_error_rate(
    scores: ArrayLike, is_target: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """Return the rate at which the two errors meet; NaN if a kind of trial is absent."""
    return _crossing(*det_curve(scores, is_target, weights))


def min_dcf(scores: ArrayLike, is_target: ArrayLike, prior: float = TARGET_PRIOR) -> float:
    """Return the detection cost at the best threshold, with both errors costing alike.

    It is 1 for scores that are of no more use than the `prior` chance of a target.
    """
    return _least_cost(*det_curve(scores, is_target), prior)


def cllr(llrs: ArrayLike, is_target: ArrayLike) -> float:
    """Return the cost, in bits, of natural log-likelihood ratios: 1 if all of them are 0."""
    llrs, is_target = np.asarray(llrs, float), np.asarray(is_target, bool)
    if is_target.all() or not is_target.any():
        return np.nan
    costs = np.logaddexp(0, np.where(is_target, -llrs, llrs)) / np.log(2)
    return float(costs[is_target].mean() + costs[~is_target].mean()) / 2


def min_cllr(scores: ArrayLike, is_target: ArrayLike) -> float:
    """Return the Cllr that the best calibration of these scores would have on these trials."""
    from scipy.optimize import isotonic_regression
    from scipy.special import logit

    is_target = np.asarray(is_target, bool)
    _, level, counts = np.unique(scores, return_inverse=True, return_counts=True)
    chances = isotonic_regression(np.bincount(level, is_target) / counts, weights=counts).x
    with np.errstate(invalid="ignore"):
        return cllr(logit(chances)[level] - logit(is_target.mean()), is_target)


class PooledTrials:
    """Scores, (probes, speakers), where probe i is a target in column `own[i]` and nowhere else.

    The results are those of `det_curve` and `equal_error_rate`. But only an impostor's place among
    the targets is kept, so new weights for the probes cost no sorting and the curve is short.
    An impostor's score of NaN stands for a trial that is left out.
    """

    def __init__(self, scores: NDArray[np.floating], own: NDArray[np.intp]) -> None:
        levels, rank = np.unique(scores[np.arange(len(scores)), own], return_inverse=True)
        # Odd places tie with a target, and even ones lie between two.
        self._target_places, self._size = 2 * rank + 1, 2 * len(levels) + 1
        places, counts = zip(
            *(
                np.unique_counts(levels.searchsorted(row) + levels.searchsorted(row, "right"))
                for row in (row[~np.isnan(row)] for row in scores)
            ),
            strict=True,
        )
        starts = np.cumsum([0, *map(len, places)])
        self._counts = csc_array(
            (np.concatenate(counts, dtype=float), np.concatenate(places), starts),
            shape=(self._size, len(scores)),
        )

    def det_curve(self, weights: NDArray[np.float64]) -> Curve:
        """Return the false-accept and false-reject rates, given a weight for each probe."""
        targets = np.bincount(self._target_places, weights, self._size)
        return 1 - _share_below(self._counts @ weights - targets), _share_below(targets)

    def equal_error_rate(self, weights: NDArray[np.float64]) -> float:
        """The EER as a `Statistic`."""
        return _crossing(*self.det_curve(weights))

    def min_dcf(self, weights: NDArray[np.float64]) -> float:
        """The minDCF as a `Statistic`."""
        return _least_cost(*self.det_curve(weights), TARGET_PRIOR)


def mean_of(values: ArrayLike) -> Statistic:
    """Return the statistic that averages one value for each row."""
    column = np.asarray(values, float)
    return lambda weights: float(column @ weights / weights.sum())


def by_person(statistic: Statistic, people: ArrayLike) -> Estimate:
    """Estimate a statistic, with a seeded percentile bootstrap over the person of each row.

    A round in which the statistic is NaN, as when a class was not drawn, is left out.
    """
    names, person = np.unique(people, return_inverse=True)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(names), size=len(names)) for _ in range(ROUNDS))
    rounds = [statistic(np.bincount(d, minlength=len(names)).astype(float)[person]) for d in draws]
    low, high = np.nanquantile(rounds, [TAIL, 1 - TAIL])
    return Estimate(float(statistic(np.ones(len(person)))), float(low), float(high))


def paired_difference(first: Statistic, second: Statistic, people: ArrayLike) -> Estimate:
    """Estimate `first - second` on the same rows, drawing the same people for both."""
    return by_person(lambda weights: first(weights) - second(weights), people)


def proportion(events: ArrayLike, people: ArrayLike, trials: ArrayLike = 1) -> Estimate:
    """Estimate the rate of events, given each row's count of them and of its trials."""
    happened, tried = mean_of(events), mean_of(np.broadcast_to(trials, np.shape(events)))
    estimate = by_person(lambda weights: happened(weights) / tried(weights), people)
    # Resampling "never" or "always" would claim certainty. Give the exact binomial bound instead.
    bound = TAIL ** (1 / len(np.unique(people)))
    if estimate.value == 0:
        return Estimate(0.0, 0.0, 1 - bound)
    if estimate.value == 1:
        return Estimate(1.0, bound, 1.0)
    return estimate


def _share_below(counts: NDArray[np.number]) -> NDArray[np.float64]:
    total = np.concatenate([[0.0], np.cumsum(counts)])
    return total / (total[-1] or np.nan)


def _crossing(false_accepts: NDArray[np.float64], false_rejects: NDArray[np.float64]) -> float:
    return float(np.interp(0, false_rejects - false_accepts, false_rejects))


def _least_cost(
    false_accepts: NDArray[np.float64], false_rejects: NDArray[np.float64], prior: float
) -> float:
    costs = prior * false_rejects + (1 - prior) * false_accepts
    return float(costs.min() / min(prior, 1 - prior))
