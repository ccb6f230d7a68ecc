"""Scoring against the background alone, for speakers who have no peers in their bank.

Little in such a bank shows what an impostor with the same words and microphone would score. The
scale comes from impostors of that kind among the background's speakers, and is made stricter by
any sign that this bank's impostors would score more.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import Noise
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.model_files import section
from speakerid.recipes.base import Arrays
from speakerid.recipes.passphrase.arrays import Vectors, quantise, unit
from speakerid.recipes.passphrase.scorer import Reading, Scores, fisher, nearness, numbers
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
_SAME_PERSON = 0.75  # of the likeness between one speaker's own takes
_MOST_REPEATABLE = 0.85


class Impostors(NamedTuple):
    """Cosines of background speakers with each other's single takes."""

    mean: float
    spread: float
    length: float
    """Of a speaker's vector in those trials."""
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
        self._of_one_phrase = Impostors(*own["phrase_impostors"].tolist())
        self._crowding = crowding

    def detail(self, takes: Speaker, *, one_phrase: bool) -> dict[str, NDArray[Any]]:
        """Return this scorer's part of a voiceprint."""
        placed = self.space.takes(takes)
        vector = self.space.speaker(placed)
        usual = self._of_one_phrase if one_phrase else self.impostors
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
        mean = fisher(usual.mean * strictness / length)
        # Its variance grows with its mean, and with the part of the vector that is the voice.
        with_mean = 1 + (strictness - 1) * usual.mean / self._of_one_phrase.mean
        with_voice = own / usual.repeatability * usual.length / length
        spread = usual.spread * max(with_mean, with_voice) ** 0.5
        scale = {f"{self.name}_mean": np.array(mean), f"{self.name}_spread": np.array(spread)}
        return quantise(self.name, unit(vector)) | scale

    def read(self, probe: Sequence[Envelope]) -> Reading:
        """Prepare a probe, given in pieces."""
        vector = self.space.probe(probe)
        return Reading(self.name, vector, partial(self.scores, vector))

    def scores(self, probe: Vectors, details: Sequence[Arrays]) -> Scores:
        """Return each speaker's score for a probe that has been placed in the space."""
        excess = nearness(self.name, details, probe) - numbers(f"{self.name}_mean", details)
        return excess / numbers(f"{self.name}_spread", details)

    def crowding(self, speakers: Sequence[Speaker]) -> float:
        """Measure it from two or more speakers, less what chance gives to so few."""
        placed = [np.array([self.space.probe([take]) for take in takes]) for takes in speakers]
        vectors = np.array([takes.mean(axis=0) for takes in placed])
        own = np.array([repeatability(takes) if len(takes) > 1 else 1 for takes in placed])
        products = vectors @ vectors.T
        # One person under two names says nothing of impostors.
        two_people = products < _SAME_PERSON * np.minimum.outer(own, own)
        if not len(pairs := products[np.triu(two_people, 1)]):
            return 0.0
        measured = float(np.median(pairs)) - self.impostors.spread / (len(speakers) - 1)
        return min(measured, self.impostors.mean * (len(speakers) + 1))


def repeatability(takes: Vectors) -> float:
    """Return the mean cosine between different rows, each a unit vector."""
    total, count = takes.sum(axis=0), len(takes)
    return float(total @ total - count) / (count * (count - 1))
