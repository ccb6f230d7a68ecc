"""From scores to probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from speakerid.voice.cases import Rows, Scores

# On a few recordings held-out scores can run backwards by chance. That must not turn a model over.
_LEAST_SCALE = 0.01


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

    def logits(self, members: list[Scores]) -> Scores:
        return np.tensordot(self.scales, members, 1) + self.biases
