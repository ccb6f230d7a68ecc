"""A bank's own calibration: the calibrator's last step, refitted to one deployment."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid import decision
from speakerid.recipes.base import Arrays, Evidence, Gallery
from speakerid.recipes.rescoring import RescoringGallery, rescored

Scores = NDArray[np.float64]

CALIBRATION_PART = "calibration"
THRESHOLD = decision.voice_threshold(decision.VERIFY_RATE)

_FADED_AT = 4  # times the largest bank that was tried


class Correction(NamedTuple):
    """For banks of one size."""

    shift: float = 0
    """How far above the shipped threshold 1% of impostors pass."""
    spread: float = 1
    """How much wider than a normal's their tail is. It is never taken to be narrower."""

    def __call__(self, scores: Scores) -> Scores:
        return THRESHOLD + (scores - THRESHOLD - self.shift) / self.spread


class Calibration(NamedTuple):
    """A correction for each of some sizes. It holds nothing of the people it was fitted on.

    The more members a bank has, the more it has learnt of its impostors by itself.
    """

    sizes: Scores
    shifts: Scores
    spreads: Scores

    def for_size(self, size: int) -> Correction:
        """Interpolate. In banks larger than any that was tried, a lowered threshold fades."""
        sizes = np.log([*self.sizes, _FADED_AT * self.sizes[-1]])
        shift = np.interp(np.log(size), sizes, [*self.shifts, max(self.shifts[-1], 0)])
        return Correction(shift, np.interp(np.log(size), sizes[:-1], self.spreads))


class CalibratedGallery(RescoringGallery):
    """Corrects the scores of another gallery."""

    def __init__(self, plain: Gallery, correction: Correction) -> None:
        super().__init__(plain)
        self._correction = correction

    def compare(self, probe: Arrays, *, top: int, claimed: int | None = None) -> Evidence:
        evidence = self._plain.compare(probe, top=top, claimed=claimed)
        return rescored(evidence, self._correction(evidence.voice))
