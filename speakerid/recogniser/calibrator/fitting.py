"""Fitting a calibrator's weights to labelled trials.

The loss has four parts. Impostors' likelihood anchors their mean and spread, and labels anchor the
trust in peers. True speakers who are refused, and any excess of impostors in each condition, then
set the margins.
"""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from speakerid.recogniser.calibrator.model import (
    Belief,
    Calibrator,
    Measures,
    Scores,
    Terms,
    Weights,
    believe,
)

_RATES = (0.01, 0.001, 0.0002)
_ALLOWED = (0.015, 0.002, 0.0005)  # in one condition; beyond these the cost rises steeply
_EXCESS_COSTS = (0.06, 0.012, 0.004)
_LIKELIHOOD_WEIGHT = 0.5
_LIKELIHOOD_FREEDOM = 12  # so that one ruined device does not decide the mean
_TRUST_WEIGHT = 0.2
_SHRINKAGE = 0.004
_ITERATIONS = 120
_STEP = 1e-5


@dataclass(frozen=True)
class LabelledTrials:
    """One value for each trial."""

    measures: Measures
    is_target: NDArray[np.bool_]
    peers_are_alike: NDArray[np.bool_]
    """Whether the speaker's peers were recorded as the impostors were."""
    condition: NDArray[np.intp]
    """Numbers the groups of trials in each of which the false-accept rate must hold."""
    weight: Scores
    """How many trials this one stands for."""
    miss_cost: Scores
    """How much refusing true speakers matters in this trial's condition."""
    excess_cost: Scores
    """The same for accepting too many impostors."""


def fit_calibrator(start: Weights, trained: Collection[str], trials: LabelledTrials) -> Weights:
    """Return weights that are shrunk towards `start`. Only "term.measure" in `trained` change."""
    calibrator = Calibrator(start)
    table, loss = calibrator.table(trials.measures), _Loss(trials)
    places = [(term, name) for term in start for name in start[term] if f"{term}.{name}" in trained]
    rows = [Terms._fields.index(term) for term, _ in places]
    columns = [calibrator.names.index(name) for _, name in places]
    first = calibrator.matrix[rows, columns]
    # In units of each measure's size where it is not 0, so that one shrinkage suits all weights.
    sizes = np.sqrt(((table**2).sum(axis=0) + 1) / (np.count_nonzero(table, axis=0) + 1))[columns]

    def objective(moves: Scores) -> tuple[float, Scores]:
        calibrator.matrix[rows, columns] = first + moves / sizes
        terms = calibrator.matrix @ table.T
        belief = believe(Terms(*terms))
        value, slopes = loss(belief)
        # Trials do not interact in `believe`, so one nudge of a term gives all their derivatives.
        by_term = np.zeros_like(terms)
        for row in set(rows):
            nudged = believe(Terms._make([*terms[:row], terms[row] + _STEP, *terms[row + 1 :]]))
            by_term[row] = sum(s * (a - b) for s, a, b in zip(slopes, nudged, belief, strict=True))
        gradient = (by_term @ table)[rows, columns] / (_STEP * sizes)
        return value + _SHRINKAGE * float(moves @ moves), gradient + 2 * _SHRINKAGE * moves

    options = {"maxiter": _ITERATIONS, "maxcor": 40}
    moves = minimize(objective, 0 * first, jac=True, method="L-BFGS-B", options=options).x
    fitted = {term: dict(own) for term, own in start.items()}
    for (term, name), weight in zip(places, first + moves / sizes, strict=True):
        fitted[term][name] = round(float(weight), 3)
    return fitted


class _Loss:
    """Gives the loss, and its derivative by each value of a `Belief`."""

    def __init__(self, trials: LabelledTrials) -> None:
        _, self._condition = np.unique(trials.condition, return_inverse=True)
        self._conditions = self._condition.max() + 1
        group = 2 * self._condition + trials.is_target
        share = trials.weight / np.bincount(group, trials.weight)[group]
        self._impostors = share * ~trials.is_target
        self._targets = share * trials.is_target * trials.miss_cost
        self._targets /= self._targets.sum()
        self._excess_costs = np.bincount(self._condition, self._impostors * trials.excess_cost)
        self._alike = trials.peers_are_alike
        # Distrusting peers refuses true speakers, and trusting them wrongly accepts impostors.
        self._trust_costs = np.where(self._alike, trials.miss_cost, trials.excess_cost)

    def __call__(self, belief: Belief) -> tuple[float, Belief]:
        each = self._impostors / self._conditions
        heavy = 1 + belief.standard**2 / _LIKELIHOOD_FREEDOM
        surprise = (_LIKELIHOOD_FREEDOM + 1) / 2 * np.log(heavy) + belief.log_spread
        by_standard = (1 + 1 / _LIKELIHOOD_FREEDOM) * belief.standard / heavy
        right = np.where(self._alike, belief.trust, 1 - belief.trust) + 1e-4
        by_trust = np.where(self._alike, -1, 1) * self._trust_costs / right
        errors, by_score = self._errors(belief.score)
        value = (
            each
            @ (_LIKELIHOOD_WEIGHT * surprise - _TRUST_WEIGHT * self._trust_costs * np.log(right))
            + errors
        )
        likelihood = _LIKELIHOOD_WEIGHT * each
        slopes = _TRUST_WEIGHT * each * by_trust, likelihood * by_standard, likelihood, by_score
        return float(value), Belief(*slopes)

    def _errors(self, scores: Scores) -> tuple[float, Scores]:
        """Count errors through soft steps, which are sharper for the many impostors."""
        thresholds = [-NormalDist().inv_cdf(rate) for rate in _RATES]
        missed = expit(3 * (thresholds[0] - scores))
        value, slopes = self._targets @ missed, -3 * self._targets * missed * (1 - missed)
        for threshold, allowed, cost in zip(thresholds, _ALLOWED, _EXCESS_COSTS, strict=True):
            passed = expit(8 * (scores - threshold))
            excess = np.bincount(self._condition, self._impostors * passed) / allowed
            # The logarithm keeps a condition that no weights can mend from deciding them all.
            costs = cost * self._excess_costs / self._excess_costs.sum()
            value += costs @ (np.log1p(excess**4) + excess / 8)
            by_rate = costs * (4 * excess**3 / (1 + excess**4) + 1 / 8) / allowed
            slopes += by_rate[self._condition] * self._impostors * 8 * passed * (1 - passed)
        return value, slopes
