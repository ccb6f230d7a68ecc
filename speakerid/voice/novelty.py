"""How far a recording lies from those that a model learnt from, and in what."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from speakerid.voice.acoustics.curves import Floats
from speakerid.voice.cases import Training
from speakerid.voice.profile import GROUPS
from speakerid.voice.ranks import fit_quantiles, open_scores

_STARTS = np.cumsum([0, *(size for _, size in GROUPS)])[:-1]
_INSIDE = 0.95
"""The share of unheard people, recorded in the same way, who lie within a distance of 1."""
_RIDGE = 0.3  # Added to each variance, so that measures which always agree may differ a little.


@dataclass(frozen=True)
class Novelty:
    """A Mahalanobis distance for each group of measures."""

    quantiles: Floats
    whitening: Floats
    """(measures, measures), with a block for each group."""
    limits: Floats
    """For each group, the length of its whitened scores that counts as a distance of 1."""

    @classmethod
    def fit(cls, profiles: Floats, training: Training) -> Self:
        """`profiles` is (versions of a recording, recordings, measures)."""
        lengths = np.concatenate(
            [
                cls._unscaled(_rows(profiles[:, learnt])).distances(_rows(profiles[:, held]))
                for learnt, held in training.folds()
            ]
        )
        limits = np.quantile(lengths, _INSIDE, axis=0) + 1
        limits *= np.quantile((lengths / limits).max(axis=1), _INSIDE, method="higher") + 1e-9
        whole = cls._unscaled(_rows(profiles))
        return cls(whole.quantiles, whole.whitening, limits)

    @classmethod
    def _unscaled(cls, profiles: Floats) -> Self:
        quantiles, blocks = fit_quantiles(profiles), []
        for group in np.split(open_scores(profiles, quantiles), _STARTS[1:], axis=1):
            variances, axes = np.linalg.eigh(group.T @ group / len(group))
            blocks.append(axes / np.sqrt(variances + _RIDGE))
        return cls(quantiles, block_diag(*blocks).astype(np.float32), np.ones(len(GROUPS)))

    def widened(self, profiles: Floats) -> Self:
        """Take in local recordings, but for the few that are strange even among them."""
        reach = np.quantile(self.distances(profiles), _INSIDE, axis=0)
        return replace(self, limits=self.limits * np.maximum(reach, 1))

    def distances(self, profiles: Floats) -> Floats:
        """(recordings, groups). Above 1 is outside what the model knows."""
        whitened = open_scores(profiles, self.quantiles) @ self.whitening
        return np.sqrt(np.add.reduceat(whitened**2, _STARTS, axis=1)) / self.limits

    def assess(self, profiles: Floats) -> tuple[Floats, NDArray[np.object_]]:
        """The share of each recording's evidence that is believed, and what is furthest out.

        A linear score can grow in step with the distance. The share falls faster than that.
        """
        distances = self.distances(profiles)
        names = np.array([f"unusual {name}" for name, _ in GROUPS], object)
        return np.maximum(distances.max(axis=1), 1) ** -3.0, names[distances.argmax(axis=1)]


def _rows(profiles: Floats) -> Floats:
    return profiles.reshape(-1, profiles.shape[-1])
