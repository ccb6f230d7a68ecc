"""What the two ways of scoring a voice have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import Vectors

Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Reading:
    """One probe, ready to be compared with speakers."""

    space: str
    """The space that matters most for this probe, in which to make a shortlist."""
    vector: Vectors
    """The probe in that space."""
    scores: Callable[[Sequence[Arrays]], Scores]
    """From voiceprints' details to their normalised voice scores."""


def fisher(cosines: ArrayLike) -> Scores:
    """Return Fisher's transform, which spreads out the cosines that bunch up near 1."""
    return np.arctanh(np.clip(cosines, -0.99, 0.99))


def nearness(space: str, details: Sequence[Arrays], probe: Vectors) -> Scores:
    """Return the `fisher` cosine of a probe with each speaker's vector in a space."""
    # Row by row, so that a speaker's score does not depend on who else is scored.
    products = np.vecdot(np.array([detail[space] for detail in details], np.float32), probe)
    return fisher(products * numbers(f"{space}_scale", details))


def numbers(name: str, details: Sequence[Arrays]) -> Scores:
    """Return the one number that each detail has under a name."""
    return np.array([detail[name].item() for detail in details])
