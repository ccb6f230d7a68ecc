"""From scores to probabilities."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares, minimize
from scipy.special import log_softmax, softmax

from speakerid.voice.cases import Rows, Scores

# On a few recordings held-out scores can run backwards by chance. That must not turn a model over.
_LEAST_SCALE = 0.01
_BLUR = 1.5  # spreads of the scores within a class, over the cube root of the people


@dataclass(frozen=True)
class Calibration:
    """Logits as a positive multiple of each member's scores, summed, plus a bias for each class.

    With one member and two classes this is Platt scaling.
    """

    scales: NDArray[np.float64]
    biases: NDArray[np.float64]

    @classmethod
    def fit(cls, members: list[Scores], targets: Rows, weights: NDArray[np.float64]) -> Self:
        """Fit to scores of recordings that the members did not learn from."""
        scores = np.array(members)
        scores -= scores.mean(axis=2, keepdims=True)
        spreads = scores.std(axis=(1, 2)) + 1e-9
        scores /= spreads[:, None, None]
        n_members, _, n_classes = scores.shape
        # Platt's targets: n people of a class justify a certainty of (n + 1) / (n + classes).
        counts = np.bincount(targets, weights, n_classes)[targets, None]
        soft = (np.eye(n_classes)[targets] * counts + 1) / (counts + n_classes)
        share = (weights / weights.sum())[:, None]

        def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            logs = log_softmax(np.tensordot(values[:n_members], scores, 1) + values[n_members:], 1)
            error = share * (np.exp(logs) - soft)
            return -(share * soft * logs).sum(), np.r_[np.tensordot(scores, error), error.sum(0)]

        bounds = [(_LEAST_SCALE, None)] * n_members + [(None, None)] * n_classes
        start = np.r_[np.full(n_members, 0.5), np.zeros(n_classes)]
        best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
        return cls(best[:n_members] / spreads, best[n_members:])

    def without(self, shares: NDArray[np.float64]) -> Self:
        """Take out how common each class was, which leaves log-likelihoods."""
        return replace(self, biases=self.biases - np.log(shares))

    def logits(self, members: list[Scores]) -> Scores:
        return np.tensordot(self.scales, members, 1) + self.biases


def even_thresholds(
    scores: Scores, targets: Rows, weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """What to take off each class's score, so that all classes are found equally often.

    Counting hits would rest the answer on the two or three people nearest the border. Blurring
    each decision lets everyone near it have a say.
    """
    members = np.eye(scores.shape[1])[targets] * weights[:, None]
    members /= members.sum(axis=0)
    scores = scores - scores.mean(axis=1, keepdims=True)
    means = members.T @ scores
    start = means.mean(axis=0)
    blur = _BLUR * (scores - means[targets]).std() / np.cbrt(weights.sum()) + 1e-9

    def unevenness(moves: NDArray[np.float64]) -> NDArray[np.float64]:
        found = (members * softmax((scores - start) / blur - moves, axis=1)).sum(axis=0)
        return np.r_[found - found.mean(), moves.sum()]

    return start + blur * least_squares(unevenness, np.zeros(len(start))).x
