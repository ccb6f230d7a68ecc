"""Fusing two calibrated scores into one with the same impostor tail."""

import numpy as np
from numpy.typing import ArrayLike

from speakerid.recogniser.calibrator.model import Scores

CORRELATION = 0.5
"""Between two extractors' scores for impostors, which both rise with a like pitch and accent."""


def second_share(ratio: ArrayLike) -> Scores:
    """Return the second score's weight, from 0 to 1, given its d-prime over the first's.

    These are the weights of a linear discriminant. A score that is less than half as good as the
    other gets none.
    """
    ratio = np.clip(ratio, CORRELATION, 1 / CORRELATION)
    return (ratio - CORRELATION) / ((1 - CORRELATION) * (1 + ratio))


def fuse(first: Scores | float, second: Scores, share: Scores) -> Scores:
    """Return the weighted sum, scaled so that impostors keep their spread."""
    variance = 1 - 2 * share * (1 - share) * (1 - CORRELATION)
    return ((1 - share) * first + share * second) / np.sqrt(variance)
