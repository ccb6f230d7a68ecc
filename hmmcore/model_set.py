"""Scores many models on the same frames."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from hmmcore._network import Network
from hmmcore.checks import Doubles
from hmmcore.estimator import Estimator, as_batch

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class ModelSet:
    def __init__(self, models: Iterable[Estimator]) -> None:
        self._models = [model._parameters for model in models]
        self._networks = [
            Network(self._models[at : at + 40]) for at in range(0, len(self._models), 40)
        ]

    def __len__(self) -> int:
        return len(self._models)

    def score(self, X: ArrayLike) -> Doubles:
        frames, bounds = as_batch(X, None)
        return np.concatenate([network.score(frames, bounds)[0] for network in self._networks])
