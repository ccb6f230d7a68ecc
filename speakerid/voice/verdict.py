"""What a classifier says about one recording."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Label = str | int | float | bool

TOO_LITTLE_BANDWIDTH = "too little bandwidth"
UNDECIDED = "undecided"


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


def alpha_vote(opinions: NDArray[np.float64], alpha: float) -> NDArray[np.intp]:
    """The class that at least a share `alpha` of (voters, recordings, classes) prefer, or -1."""
    voters, _, n_classes = opinions.shape
    votes = np.eye(n_classes)[opinions.argmax(axis=2)].sum(axis=0)
    needed = math.ceil(round(alpha * voters, 9))
    return np.where(votes.max(axis=1) >= needed, votes.argmax(axis=1), -1)
