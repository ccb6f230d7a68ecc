"""Figures that rank one score against another, for scores that come from several models.

Each fold's model is off by a constant of its own, which leans against the people that it was not
trained on. Pooled, that can give a useless input an AUC of 0.33. So a score is compared only with
others of its fold.
"""

import numpy as np
from numpy.typing import NDArray

from speakerid.voice.cases import Rows

Floats = NDArray[np.float64]


class Ranking:
    """Every figure takes a weight for each score. A fold counts by its diseased-healthy pairs."""

    def __init__(self, scores: Floats, diseased: NDArray[np.bool_], folds: Rows) -> None:
        levels = np.empty(len(scores), np.intp)
        for fold in np.unique(folds):
            levels[folds == fold] = np.unique(scores[folds == fold], return_inverse=True)[1]
        # Level 0 stays empty, so that each curve starts from a threshold below all scores.
        self._shape = (2, int(folds.max()) + 1, int(levels.max()) + 2)
        self._cells = np.ravel_multi_index((diseased * 1, folds, levels + 1), self._shape)

    def auc(self, weights: Floats) -> float:
        """How often a diseased recording outscores another, with ties as halves."""
        specificities, misses, pairs = self._curves(weights)
        areas = (np.diff(misses) * (specificities[:, 1:] + specificities[:, :-1])).sum(axis=1) / 2
        return float(areas @ pairs) if len(pairs) else np.nan

    def eer(self, weights: Floats) -> float:
        specificities, misses, pairs = self._curves(weights)
        rates = [np.interp(1, *curve) for curve in zip(specificities + misses, misses, strict=True)]
        return float(rates @ pairs) if len(pairs) else np.nan

    def sensitivities(self, false_alarms: Floats) -> Floats:
        """The mean ROC curve."""
        specificities, misses, pairs = self._curves(np.ones(len(self._cells)))
        curves = zip(1 - specificities[:, ::-1], 1 - misses[:, ::-1], strict=True)
        return pairs @ [np.interp(false_alarms, *curve) for curve in curves]

    def _curves(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """The shares of healthy and of diseased up to each level, and each fold's weight."""
        counts = np.bincount(self._cells, weights, np.prod(self._shape)).reshape(self._shape)
        below = counts.cumsum(axis=2)
        below = below[:, below[..., -1].all(axis=0)]
        pairs = below[..., -1].prod(axis=0)
        specificities, misses = below / below[..., -1:]
        return specificities, misses, pairs / pairs.sum()
