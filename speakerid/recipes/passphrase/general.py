"""Scoring against the background alone, for speakers who have no peers in their bank.

Little in such a bank shows what an impostor with the same words and microphone would score. The
scale comes from impostors of that kind among the background's speakers, and is made stricter by
any sign that this bank's impostors would score more.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.features.augmentation import Noise
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.model_files import section
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import Vectors, quantise, unit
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

_CLARITY_POWER = 0.8
_DURATION_POWER = 0.25
_MOST_REPEATABLE = 0.85


class Impostors(NamedTuple):
    """Cosines of background speakers with each other's single takes."""

    mean: float
    spread: float
    frames: float
    """Of speech in a take of those trials."""
    repeatability: float
    """The usual cosine between two takes of one speaker."""
    high_repeatability: float
    """What is assumed of someone with one take."""


class General:
    """The background's space for one band, and where impostors fall in it.

    `crowding` is the usual product of two speakers' vectors in this bank.
    """

    def __init__(self, bands: int, background: Arrays, kind: str, crowding: float = 0.0) -> None:
        self.name = BAND_NAMES[bands]
        own = section(self.name, background)
        self.space = Space(View(ANY_PROBE, bands, COPIES), section("voice", own))
        self.impostors = Impostors(*own[f"{kind}_impostors"].tolist())
        self._crowding = crowding

    def detail(self, takes: Speaker) -> dict[str, NDArray[Any]]:
        """Return this scorer's part of a voiceprint."""
        placed = self.space.takes(takes)
        vector, usual = self.space.speaker(placed), self.impostors
        length = float(np.linalg.norm(vector))
        own = repeatability(placed[:, 0]) if len(takes) > 1 else usual.high_repeatability
        own = float(np.clip(own, 0.01, _MOST_REPEATABLE))
        # Where takes are steady, more of every cosine is signal, an impostor's included.
        clarity = own / (1 - own) * (1 - usual.repeatability) / usual.repeatability
        # So it is in longer takes, in which chance averages away.
        duration = float(np.mean([take.active.sum() for take in takes])) / usual.frames
        signs = clarity**_CLARITY_POWER, duration**_DURATION_POWER, self._crowding / usual.mean
        strictness = max(1, *signs)
        # Averaging takes shortens a vector but keeps what the words and the microphone put in it,
        # so an impostor's cosine grows by as much.
        mean, spread = fisher(usual.mean * strictness / length), usual.spread * strictness**0.5
        scale = {f"{self.name}_mean": np.array(mean), f"{self.name}_spread": np.array(spread)}
        return quantise(self.name, unit(vector)) | scale

    def read(self, probe: Sequence[Envelope]) -> Reading:
        """Prepare a probe, given in pieces."""
        vector = self.space.probe(probe)

        def scores(details: Sequence[Arrays]) -> Scores:
            nearness = fisher(cosines(self.name, details, vector))
            excess = nearness - numbers(f"{self.name}_mean", details)
            return excess / numbers(f"{self.name}_spread", details)

        return Reading(self.name, vector, scores)

    def crowding(self, speakers: Sequence[Speaker]) -> float:
        """Measure it from two or more speakers, less what chance gives to so few."""
        vectors = np.array([self.space.probe(takes) for takes in speakers])
        products = (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)]
        return float(np.median(products)) - self.impostors.spread / (len(vectors) - 1)


def fisher(cosines: ArrayLike) -> Scores:
    """Return Fisher's transform, which spreads out the cosines that bunch up near 1."""
    return np.arctanh(np.clip(cosines, -0.99, 0.99))


def repeatability(takes: Vectors) -> float:
    """Return the mean cosine between different rows, each a unit vector."""
    total, count = takes.sum(axis=0), len(takes)
    return float(total @ total - count) / (count * (count - 1))
