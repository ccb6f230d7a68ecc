"""What every system provides."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Scores, Training

Arrays = dict[str, NDArray[Any]]


class Scorer(Protocol):
    """A trained system."""

    def scores(self, cases: Cases) -> Scores: ...

    def arrays(self) -> Arrays:
        """All that `System.restore` needs."""


@runtime_checkable
class Voters(Protocol):
    """A scorer made of networks that also vote."""

    @property
    def losses(self) -> NDArray[np.float64]: ...

    def opinions(self, cases: Cases) -> NDArray[np.float64]: ...


@runtime_checkable
class Gated(Protocol):
    """A scorer that knows the sound of its training recordings from that of other equipment."""

    def familiarity(self, cases: Cases) -> NDArray[np.floating]: ...


class System(Protocol):
    hears_copies: ClassVar[bool]
    """Whether it also learns from each recording's copies through other channels."""

    def train(self, training: Training) -> tuple[Scorer, Calibration]: ...

    def restore(self, arrays: Arrays) -> Scorer: ...


def held_out_scores(fit: Callable[[Training], Scorer], training: Training) -> Scores:
    """Score each training recording with a model that has not heard that person."""
    scores = np.empty((len(training.cases), training.n_classes))
    for learnt, held in training.folds():
        scores[held] = fit(training[learnt]).scores(training.cases[held])
    return scores


def as_scores(decisions: NDArray[np.float64]) -> Scores:
    """scikit-learn gives two classes one column, for the later class against the earlier."""
    return np.column_stack([-decisions, decisions]) / 2 if decisions.ndim == 1 else decisions
