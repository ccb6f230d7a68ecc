"""Galleries that change the voice scores of another."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from speakerid.recipes.base import Evidence, Gallery
from speakerid.recipes.searching import SearchingGallery
from speakerid.recogniser.spotter.calibration import PASSING_VOICE, REFUSED_VOICE


class RescoringGallery:
    """Their base. It searches for phrases if the plain gallery does."""

    def __init__(self, plain: Gallery) -> None:
        self._plain = plain
        if isinstance(plain, SearchingGallery):
            self.search, self.may_hold_more = plain.search, plain.may_hold_more
            self.may_fit = plain.may_fit


def rescored(evidence: Evidence, voice: NDArray[np.float64]) -> Evidence:
    """Return evidence with other voice scores. A voice that now passes needs words that fit."""
    if evidence.phrase is None or evidence.fit is None:
        return replace(evidence, voice=voice)
    kept = np.interp(voice, (REFUSED_VOICE, PASSING_VOICE), (1, 0))
    phrase = evidence.fit + kept * (evidence.phrase - evidence.fit)
    return replace(evidence, voice=voice, phrase=phrase)
