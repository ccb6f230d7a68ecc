"""The voice's part of the default recipes: from takes to voiceprints, and on to measures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.model_files import Arrays, section
from speakerid.recipes.passphrase.general import Scale, general_view
from speakerid.recipes.passphrase.population import (
    ADAPTED_NAME,
    Population,
    Standing,
    fingerprint,
    learn_adapted,
    learn_cohort,
)
from speakerid.recipes.passphrase.traits import Traits, hold_one_phrase, measure_traits
from speakerid.recipes.passphrase.views import BAND_NAMES, Speaker, View
from speakerid.recipes.settings import check_setting
from speakerid.recogniser.back_end.cohort import hubness
from speakerid.recogniser.back_end.vectors import pack_direction, unit, unpack_direction
from speakerid.recogniser.calibrator.model import load_calibrator
from speakerid.recogniser.front_end.quality import Quality, measure_quality
from speakerid.recogniser.spotter.model import Spotter

CALIBRATOR = "supervectors"
PROFILE = (
    "bands",
    "fingerprint",
    "quality",
    "nuisance",
    "sketches",
    "traits",
    *BAND_NAMES.values(),
)
"""The arrays of a voiceprint that do not depend on who else is enrolled."""
MEASURES = (
    *Standing._fields,
    *("narrow", "frames", "modulation", "register", *Traits._fields),
    *("wide_peer_mean", "narrow_peer_mean", "hubness", "adapted_peers"),
)
"""The names of the numbers in a voiceprint's "measures"."""

_LEARNT_FRAMES = 1500  # of each speaker, so that none outweighs the rest
_SKETCHES = 3
_SAME_WORDS = 0.68  # the likeness of different people who say the same


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a bank learns from its population. The defaults are the measured ones."""

    checks_phrase: ClassVar[bool]
    piece_frames: ClassVar[int]
    """Longer takes are cut into pieces of at most this many frames."""

    population_limit: int = 256
    """The most speakers to learn from. With 0, the background alone is used."""
    components: int = 96
    copies: int = 6
    """Degraded copies of each take."""
    rank: int = 160
    """Nuisance directions."""

    def __post_init__(self) -> None:
        check_setting(self, "population_limit", int, 0, 2000)
        check_setting(self, "components", int, 1, 256)
        check_setting(self, "copies", int, 0, 32)
        check_setting(self, "rank", int, 0, 1000)


class Voices:
    """The views and the calibrator of one bank. Each is built when it is first needed."""

    def __init__(self, settings: Settings, background: Arrays, learnt: Arrays) -> None:
        self.settings = settings
        self.population = Population(learnt, copies=settings.copies)
        self.calibrator = load_calibrator(CALIBRATOR, background)
        self.spotter = Spotter(background)
        self.general: Callable[[int], View] = cache(
            lambda bands: general_view(section(f"{BAND_NAMES[bands]}.voice", background), bands)
        )
        self.scales = {b: Scale(*background[f"{n}.scale"].tolist()) for b, n in BAND_NAMES.items()}
        self.sizes = {n: len(background[f"{n}.voice.centre"]) for n in BAND_NAMES.values()}
        self.sizes[ADAPTED_NAME] = self.population.adapted_size

    def pieces(self, takes: Sequence[Envelope]) -> list[Envelope]:
        """Cut takes into the pieces that views read."""
        return [piece for take in takes for piece in take.pieces(self.settings.piece_frames)]

    def learn(self, population: Sequence[Sequence[Envelope]]) -> Arrays:
        """Return what there is to learn from these speakers."""
        if not population:
            return {}
        profiles = [self.profile(_first_frames(takes)) for takes in population]
        cohort = learn_cohort(profiles, [self._general_vectors(own) for own in profiles])
        speakers = [_first_frames(self.pieces(in_one_band(takes))) for takes in population]
        settings = self.settings
        return cohort | learn_adapted(
            speakers, components=settings.components, copies=settings.copies, rank=settings.rank
        )

    def profile(self, takes: Sequence[Envelope]) -> dict[str, NDArray[Any]]:
        """Return what the background alone makes of a speaker."""
        own = in_one_band(takes)
        bands, pieces = own[0].bands, self.pieces(own)
        # Every take is also read as a telephone would hear it.
        heard: dict[int, Speaker] = {NARROW: self.pieces(takes), bands: pieces}
        readings = {b: self.general(b).speaker(speaker) for b, speaker in heard.items()}
        reading = readings[bands]
        sketches = self.spotter.sketches(own[:_SKETCHES])
        free_words = not (self.settings.checks_phrase or hold_one_phrase(own, sketches))
        view, scale = self.general(bands), self.scales[bands]
        traits = measure_traits(view, scale, pieces, reading, sketches, free_words=free_words)
        return {
            "bands": np.array(bands, np.int32),
            "fingerprint": np.array(fingerprint(takes), np.uint32),
            "quality": np.array(measure_quality(pieces)),
            "nuisance": unit(reading.nuisance),
            "sketches": sketches.astype(np.float16),
            "traits": np.array(traits),
            **{BAND_NAMES[b]: pack_direction(found.vector) for b, found in readings.items()},
        }

    def detail(self, takes: Sequence[Envelope], profile: Arrays) -> dict[str, NDArray[Any]]:
        """Return a speaker's profile, with all that depends on the population."""
        population, bands = self.population, int(profile["bands"])
        vectors = self._general_vectors(profile)
        peers, is_learnt = population.peers(profile, vectors[BAND_NAMES[bands]])
        usual = self.scales[bands].nuisance or 1
        standing = population.standing(profile, peers, is_learnt=is_learnt, nuisance_scale=usual)
        detail = {**profile, "peers": peers}
        quality = Quality(*profile["quality"])
        measures = dict.fromkeys(MEASURES, 0.0) | standing._asdict() | quality._asdict()
        measures |= Traits(*profile["traits"])._asdict() | {"narrow": bands == NARROW}
        if measures["free_words"]:
            # No impostor can say more of their words than a peer does.
            measures["shared_words"] = measures["bank_words"] = _SAME_WORDS
        for name, vector in vectors.items() if peers.any() else ():
            mean = population.scores(name, vector)[peers].mean()
            measures[f"{name}_peer_mean"] = mean * np.exp(measures["log_length"])
        if peers.any() and bands == population.adapted_bands:
            vector = unit(population.adapted.speaker(self.pieces(in_one_band(takes))).vector)
            measures["hubness"] = hubness(population.scores(ADAPTED_NAME, vector)[peers])
            measures["adapted_peers"] = standing.peers
            detail[ADAPTED_NAME] = pack_direction(vector)
        return detail | {"measures": np.array([measures[name] for name in MEASURES], np.float32)}

    def _general_vectors(self, profile: Arrays) -> dict[str, NDArray[np.float32]]:
        names = [name for name in BAND_NAMES.values() if name in profile]
        return {name: unpack_direction(profile[name], self.sizes[name]) for name in names}


def in_one_band(takes: Sequence[Envelope]) -> list[Envelope]:
    """Return a speaker's wide takes if most are wide, and otherwise all of them, made narrow."""
    bands = WIDE if 2 * sum(take.bands == WIDE for take in takes) >= len(takes) else NARROW
    return [take.within(bands) for take in takes if take.bands >= bands]


def _first_frames(takes: Sequence[Envelope]) -> list[Envelope]:
    """Return the first takes, up to the one that fills a speaker's allowance."""
    before = np.cumsum([0, *(take.active.sum() for take in takes[:-1])])
    return [take for take, used in zip(takes, before, strict=True) if used < _LEARNT_FRAMES]
