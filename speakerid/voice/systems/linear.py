"""Logistic regression on the ranks of a vowel's voice-quality profile."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.linear_model import LogisticRegression

from speakerid.voice.cases import Cases, Scores, Training
from speakerid.voice.profile import profile
from speakerid.voice.systems.base import Arrays

_INVERSE_PENALTY = 0.03
_NORMAL_SCORES = np.linspace(-2.5, 2.5, 21)


@dataclass(frozen=True)
class ProfileModel:
    """Each measure is mapped to a normal score by its rank among the training recordings.

    That tames the long tails of disordered voices, and no one measure can outvote the rest.
    """

    quantiles: NDArray[np.float64]
    """(measures, 21): the training values at normal scores from −2.5 to 2.5."""
    weights: NDArray[np.float64]
    """(measures + facts, classes)."""
    biases: NDArray[np.float64]

    @classmethod
    def fit(cls, training: Training) -> Self:
        profiles = _profiles(training.cases)
        quantiles = np.array([_quantiles(column[~np.isnan(column)]) for column in profiles.T])
        learner = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000)
        learner.fit(_inputs(training.cases, quantiles), training.targets, training.weights)
        weights, biases = learner.coef_.T, learner.intercept_
        if training.n_classes == 2:
            weights, biases = weights * [-0.5, 0.5], biases * [-0.5, 0.5]
        return cls(quantiles, weights, biases)

    def scores(self, cases: Cases) -> Scores:
        return _inputs(cases, self.quantiles) @ self.weights + self.biases

    def arrays(self) -> Arrays:
        return dict(vars(self))


def _profiles(cases: Cases) -> NDArray[np.float64]:
    return np.array([profile(vowel, cases.top) for vowel in cases.vowels], np.float64)


def _quantiles(values: NDArray[np.float64]) -> NDArray[np.float64]:
    if len(values) == 0:
        return np.zeros(len(_NORMAL_SCORES))
    ranks = ndtri((np.arange(len(values)) + 0.5) / len(values))
    return np.interp(_NORMAL_SCORES, ranks, np.sort(values))


def _inputs(cases: Cases, quantiles: NDArray[np.float64]) -> NDArray[np.float64]:
    columns = []
    for values, knots in zip(_profiles(cases).T, quantiles, strict=True):
        # Equal knots share their mean score, so that rounding cannot swing a common value.
        levels, level = np.unique(knots, return_inverse=True)
        scores = np.bincount(level, _NORMAL_SCORES) / np.bincount(level)
        columns.append(np.interp(values, levels, scores))
    return np.column_stack([np.nan_to_num(columns).T, cases.facts])
