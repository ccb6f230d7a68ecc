"""Scoring against the background alone, for speakers who have no peers in their bank.

Nothing in such a bank shows what an impostor with the same words and microphone would score, so
the scale comes from impostors of that kind among the background's speakers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import Noise
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import quantise, section, unit
from speakerid.recipes.passphrase.scorer import Reading, Scores, cosines, numbers
from speakerid.recipes.passphrase.space import Condition, Space, Speaker, View

BAND_NAMES = {WIDE: "wide", NARROW: "narrow"}
ANY_PROBE = Condition(
    floor=2e-5,
    noise=Noise(chance=0.7, snr=(8, 35)),
    copy_share=0.5,
    take_weight=3.0,
    copy_weight=0.3,
    spare_own=True,
)
COPIES = 4


class General:
    """The background's space for one band, and where impostors fall in it."""

    def __init__(self, bands: int, background: Arrays, impostors: str) -> None:
        self.name = BAND_NAMES[bands]
        own = section(self.name, background)
        self.space = Space(View(ANY_PROBE, bands, COPIES), section("voice", own))
        self._mean, self._spread = own[impostors].tolist()

    def detail(self, takes: Speaker) -> dict[str, NDArray[Any]]:
        """Return this scorer's part of a voiceprint."""
        vector = self.space.speaker(takes)
        length = np.array(np.linalg.norm(vector))
        return quantise(self.name, unit(vector)) | {f"{self.name}_length": length}

    def read(self, probe: Envelope) -> Reading:
        """Prepare a probe."""
        vector = self.space.probe(probe)

        def scores(details: Sequence[Arrays]) -> Scores:
            lengths = numbers(f"{self.name}_length", details)
            return self.normalise(cosines(self.name, details, vector), lengths)

        return Reading(self.name, vector, scores)

    def normalise(self, cosine: Scores, length: Scores) -> Scores:
        """Return voice scores from cosines with speakers whose mean vectors had these lengths."""
        # Averaging takes shortens a vector but keeps what the words and the microphone put in it,
        # so an impostor's cosine grows by as much.
        return (cosine - self._mean / length) / self._spread
