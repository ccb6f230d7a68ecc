"""An extractor with its back end: from takes to the vectors that are compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features.augmentation import Conditions, Copies, with_copies
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.model_files import Arrays
from speakerid.recogniser.back_end.nap import Nuisance, Space
from speakerid.recogniser.back_end.vectors import Vectors
from speakerid.recogniser.extractors.supervector import Extractor, ShiftTuning, fit_extractor
from speakerid.recogniser.front_end.frames import FrameTuning, voice_frames

BAND_NAMES = {WIDE: "wide", NARROW: "narrow"}
_CHANCE_FRAMES = 100  # In more, an offset is no longer mostly chance.

Speaker = Sequence[Envelope]
"""One speaker's takes, in pieces of at most a few seconds."""


@dataclass(frozen=True)
class Design:
    """How one kind of view is trained and used. docs/method.md says how these were chosen."""

    frames: FrameTuning
    shifts: ShiftTuning
    softness: float
    nuisance: Nuisance
    trained_in: Conditions
    enrolled_in: Conditions
    copy_share: float
    """How much of a speaker's vector is the mean over a take and its degraded copies."""

    def shares(self, copies: int) -> Vectors:
        """Return the weights of a take and of each of its copies."""
        shares = np.full(1 + copies, self.copy_share / (1 + copies), np.float32)
        shares[0] += 1 - self.copy_share
        return shares

    def fit_extractor(
        self, speakers: Sequence[Speaker], *, components: int, copies: int
    ) -> tuple[dict[str, NDArray[Any]], list[Vectors]]:
        """Return an extractor's arrays, and each speaker's (takes, 1 + copies, size) vectors."""
        frames = [
            [
                voice_frames(with_copies(t, copies, self.trained_in), t.active, self.frames)
                for t in s
            ]
            for s in speakers
        ]
        arrays = fit_extractor(
            [take for takes in frames for take in takes],
            components=components,
            softness=self.softness,
            frame_tuning=self.frames,
            shift_tuning=self.shifts,
        )
        extract = Extractor(arrays).of_frames
        return arrays, [np.array([extract(take).vectors for take in takes]) for takes in frames]


# The background meets impostors at any device, so it plays down all that a device may add.
GENERAL = Design(
    FrameTuning(least_kept=0.1, root=0.035, cms=0.6, loudness_power=1.5),
    ShiftTuning(relevance=2.5, offset_gain=1.5, offset_limit=0.12, size_power=0.7),
    softness=0.5,
    nuisance=Nuisance(takes=1.0, copies=1.0),
    trained_in=Conditions(0.7, (3, 28), (1, 7), (-16, 10), (30, 700), (3000, 30_000)),
    enrolled_in=Conditions(),
    copy_share=0.4,
)
GENERAL_COPIES = 2

_EVERYDAY = Conditions(noise_chance=0.9, snr_db=(8, 26), ripple_db=(2, 2))
# A bank's own UBM knows its words and devices, so it can afford to keep more.
ADAPTED = Design(
    FrameTuning(least_kept=0.15, root=0.035, cms=0.25, loudness_power=0.4),
    ShiftTuning(relevance=2.0, offset_gain=0.9, offset_limit=0.12, size_power=0.6),
    softness=0.3,
    nuisance=Nuisance(takes=0.6, copies=0.125),
    trained_in=_EVERYDAY,
    enrolled_in=_EVERYDAY,
    copy_share=0.75,
)


class Reading(NamedTuple):
    """Some pieces of speech, as one view sees them."""

    vector: Vectors
    """The mean of their unit vectors, so that a long probe scores no higher than a short one."""
    nuisance: Vectors
    offset: float
    """The logarithm of the offset over what chance would give to so many frames."""
    square: float
    """The mean squared length of the pieces' own vectors."""


class View:
    """Reads probes and speakers in one band."""

    def __init__(self, design: Design, arrays: Arrays, *, bands: int, copies: int) -> None:
        self.bands, self.size = bands, len(arrays["centre"])
        self._design, self._copies = design, copies
        self._shares = cache(design.shares)
        self._extract, self._space = Extractor(arrays), Space(arrays)

    def probe(self, pieces: Speaker) -> Reading:
        """Read speech as it is."""
        return _mean([self.read(piece, 0) for piece in pieces])

    def speaker(self, pieces: Speaker) -> Reading:
        """Read speech as it is and as it might have been."""
        return _mean([self.read(piece, self._copies) for piece in pieces])

    def read(self, piece: Envelope, copies: int) -> Reading:
        """Read one piece with this many degraded copies."""
        power: Copies = piece.power[:, None, : self.bands]
        if copies:
            power = with_copies(piece.within(self.bands), copies, self._design.enrolled_in)
        vectors, offsets = self._extract(power, piece.active)
        vector, nuisance = self._space.blend(vectors, self._shares(copies))
        frames = min(int(np.count_nonzero(piece.active)), _CHANCE_FRAMES)
        offset = math.log(float(offsets[0]) * frames + 1e-12)
        return Reading(vector, nuisance, offset, float(vector.dot(vector)))


def _mean(readings: Sequence[Reading]) -> Reading:
    if len(readings) == 1:
        return readings[0]
    return Reading._make(sum(parts) / len(parts) for parts in zip(*readings, strict=True))
