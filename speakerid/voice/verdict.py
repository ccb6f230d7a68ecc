"""What a classifier says about one recording."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

Label = str | int | float | bool

TOO_LITTLE_BANDWIDTH = "too little bandwidth"
UNDECIDED = "undecided"
UNFAMILIAR_EQUIPMENT = "unfamiliar equipment or room"


@dataclass(frozen=True)
class Verdict:
    """A label and its probability, or the reason why there is none."""

    label: Label | None = None
    probability: float | None = None
    """Of `label`. It can be low for a rare label that the recording fits best."""
    reason: str | None = None
    """One of "too short", "no steady voicing", "clipped", "too little bandwidth", "undecided"."""
    probabilities: dict[Label, float] = field(default_factory=dict)
    """For every class. Empty if the recording was not fit to be judged."""
    band_hz: int | None = None
    """How high the model listened: as a rule 7000, or 3200 for a telephone's band."""
    doubt: str | None = None
    """How the recording is unlike those that the model knows, which made it less certain."""


@dataclass(frozen=True)
class Judgements:
    """What a model makes of many recordings, before it is told how common each class is."""

    scores: NDArray[np.float64]
    """(recordings, classes). The highest is the label."""
    evidence: NDArray[np.float64]
    """(recordings, classes) log-likelihoods, each up to a constant."""
    bands: NDArray[np.intp]
    doubts: NDArray[np.object_]
    opinions: NDArray[np.float64] | None
    """(networks, recordings, classes), if the system votes."""

    @classmethod
    def gather(cls, parts: list[Self], rows: NDArray[np.intp]) -> Self:
        """Join judgements that between them hold these rows, and put the rows in order."""
        order = np.argsort(rows)
        opinions = [part.opinions for part in parts if part.opinions is not None]
        return cls(
            np.concatenate([part.scores for part in parts])[order],
            np.concatenate([part.evidence for part in parts])[order],
            np.concatenate([part.bands for part in parts])[order],
            np.concatenate([part.doubts for part in parts])[order],
            np.concatenate(opinions, axis=1)[:, order] if opinions else None,
        )

    def probabilities(self, shares: NDArray[np.float64]) -> NDArray[np.float64]:
        """Bayes' rule, for classes that are this common."""
        odds = shares * np.exp(self.evidence - self.evidence.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def alpha_vote(opinions: NDArray[np.float64], alpha: float) -> NDArray[np.intp]:
    """The class that at least a share `alpha` of (voters, recordings, classes) prefer, or -1."""
    voters, _, n_classes = opinions.shape
    votes = np.eye(n_classes)[opinions.argmax(axis=2)].sum(axis=0)
    needed = math.ceil(round(alpha * voters, 9))
    return np.where(votes.max(axis=1) >= needed, votes.argmax(axis=1), -1)
