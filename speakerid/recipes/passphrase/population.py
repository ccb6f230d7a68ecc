"""What a bank learns from its speakers: a view adapted to them, and a cohort of them."""

import zlib
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import NARROW, WIDE
from speakerid.model_files import Arrays, nest, section
from speakerid.recipes.passphrase.traits import Traits
from speakerid.recipes.passphrase.views import ADAPTED, BAND_NAMES, Speaker, View
from speakerid.recogniser.back_end.nap import Space, differences, fit_space
from speakerid.recogniser.back_end.vectors import Quantised, Vectors, fisher, quantise, unit
from speakerid.recogniser.calibrator.model import ADAPTED_FROM, Scores
from speakerid.recogniser.front_end.quality import CLEAR, Quality
from speakerid.recogniser.spotter.wording import likeness

ADAPTED_NAME = "adapted"

_WORDING_PEERS = 32
_CROWD = 24
_WORDS_IN_DOUBT = (0.5, 0.6)  # `likeness`; other words lie below this
_USUAL_SHORTFALL = 0.5  # in shared nuisance, between people at one device
_SAME_PERSON = 0.75  # of the likeness between the speaker's own takes
# Semitones. All very low voices are alike, and so are all very high ones.
_REGISTER_ENDS = 12 * np.log2([110, 210])
_NEAR_SEMITONES = 3.0
_LEAST_DISTANCE = 0.01
_USUAL_SPREAD, _PRIOR_PEERS = 0.15, 3  # of modulation between people, which a few peers hardly show
_SPREAD_PER_DEVIATION = 1.483  # of a normal variable, for each median absolute deviation


class Standing(NamedTuple):
    """How much a speaker's peers share with them, which says how far they can be trusted."""

    peers: float = 0
    log_peers: float = 0
    per_peer: float = 1
    crowd: float = 0
    """The log of the peers over two dozen. In a crowd, the phrase was likely set for everyone."""
    unlearnt: float = 0
    """The error in the population's centre, which a newcomer shares with every impostor."""
    shared_words: float = 0
    bank_words: float = 0
    """How much of their words the peers share with each other."""
    shared_nuisance: float = 0
    bank_nuisance: float = 0
    elsewhere: float = 0
    """How far the speaker shares less nuisance than they do, though the words are the same."""
    shared_register: float = 0
    """The logarithm of the share of peers who are pitched near the speaker."""
    bank_modulation: float = 0
    bank_variety: float = 0
    """How much the peers' rooms and noises differ from each other."""
    strangeness: float = 0
    """How much slower the speaker's modulation is than theirs, in their robust spreads."""
    extra_ambience: float = 0
    """How far the speaker's `ambience` is above theirs."""


class Population:
    """The learnt arrays. Each part is unpacked when it is first needed."""

    def __init__(self, learnt: Arrays, *, copies: int) -> None:
        self._learnt, self._copies = learnt, copies
        self._cohort: Callable[[str], Quantised] = cache(
            lambda name: Quantised(f"cohort.{name}", learnt)
        )
        self.adapted_bands = int(learnt.get("adapted_bands", 0))
        self.adapted_size = len(learnt.get(f"{ADAPTED_NAME}.centre", ()))

    @cached_property
    def adapted(self) -> View:
        """The view that is adapted to the speakers of `adapted_bands`."""
        arrays = section(ADAPTED_NAME, self._learnt)
        return View(ADAPTED, arrays, bands=self.adapted_bands, copies=self._copies)

    def scores(self, view: str, vector: Vectors) -> Scores:
        """Return a vector's score for each of the cohort."""
        return fisher(self._cohort(view).products(vector[None])[0])

    def peers(self, own: Arrays, vector: Vectors) -> tuple[NDArray[np.bool_], bool]:
        """Return who in the cohort may stand in for a speaker's impostors, and if they are in it.

        `vector` is the general one of the profile `own`.
        """
        learnt = self._learnt
        if not learnt:
            return np.zeros(0, bool), False
        themselves = learnt["fingerprint"] == own["fingerprint"]
        peers = (learnt["bands"] == own["bands"]) & ~themselves
        mine, theirs = Traits(*own["traits"]), Traits(*learnt["traits"].T)
        # One person under two names says nothing of impostors. But where a room or noise blurs the
        # takes, different people may be as alike as that.
        if peers.any() and mine.steadiness > 0 and Quality(*own["quality"]).modulation > CLEAR:
            scores = self.scores(BAND_NAMES[int(own["bands"])], vector)
            products = scores * np.exp(mine.log_length + theirs.log_length)
            peers &= products < _SAME_PERSON * mine.steadiness
        return peers, bool(themselves.any())

    def standing(
        self, own: Arrays, peers: NDArray[np.bool_], *, is_learnt: bool, nuisance_scale: float
    ) -> Standing:
        """Return how much these peers share with the speaker of this profile."""
        learnt = self._learnt
        if not (count := int(peers.sum())):
            return Standing()
        sketches = learnt["sketches"][np.flatnonzero(peers)[:_WORDING_PEERS]].astype(np.float32)
        qualities = learnt["quality"][peers]
        theirs, quality = Quality(*qualities.T), Quality(*own["quality"])
        apart = np.clip(theirs.register, *_REGISTER_ENDS) - np.clip(
            quality.register, *_REGISTER_ENDS
        )
        near = np.exp(-0.5 * (apart / _NEAR_SEMITONES) ** 2).sum()
        modulation = float(np.median(theirs.modulation))
        spread = _SPREAD_PER_DEVIATION * np.median(np.abs(theirs.modulation - modulation))
        variance = (count * spread**2 + _PRIOR_PEERS * _USUAL_SPREAD**2) / (count + _PRIOR_PEERS)
        ambience = float(np.median(Traits(*learnt["traits"][peers].T).ambience))
        nuisances = learnt[f"nuisance.{BAND_NAMES[int(own['bands'])]}"][peers]
        words = likeness(own["sketches"].astype(np.float32), sketches).mean(axis=1).max()
        same_words = float(np.interp(words, _WORDS_IN_DOUBT, (0, 1)))
        nuisance = (nuisances @ own["nuisance"]).mean() / nuisance_scale
        bank_nuisance = _mean_cosine(nuisances, own["nuisance"]) / nuisance_scale
        return Standing(
            peers=count,
            log_peers=np.log(count),
            per_peer=1 / (count + 1),
            crowd=max(np.log(count / _CROWD), 0),
            unlearnt=(not is_learnt) / count,
            shared_words=words,
            bank_words=learnt["words"][peers].mean(),
            shared_nuisance=nuisance,
            bank_nuisance=bank_nuisance,
            elsewhere=max(bank_nuisance - nuisance - _USUAL_SHORTFALL, 0) * same_words,
            shared_register=np.log((near + 0.5) / (count + 1)),
            bank_modulation=modulation,
            bank_variety=learnt["variety"][peers].mean(),
            strangeness=(modulation - quality.modulation) / variance**0.5,
            extra_ambience=max(Traits(*own["traits"]).ambience - ambience, 0),
        )


def fingerprint(takes: Speaker) -> int:
    """Return a number by which a speaker is known in the cohort, even after more takes."""
    return zlib.crc32(takes[0].power[:, :NARROW].tobytes())


def learn_cohort(profiles: Sequence[Arrays], vectors: Sequence[Arrays]) -> dict[str, NDArray[Any]]:
    """Return the arrays of a `Population`, given each member's profile and general vectors."""
    learnt = {
        name: np.array([profile[name] for profile in profiles])
        for name in ("fingerprint", "bands", "quality", "traits")
    }
    learnt["sketches"] = np.array([profile["sketches"][0] for profile in profiles])
    others = (learnt["bands"][:, None] == learnt["bands"]) & ~np.eye(len(profiles), dtype=bool)
    distances = _distances(learnt["quality"])
    lone = np.where(others.any(axis=1), 0, np.log(_LEAST_DISTANCE))
    learnt["variety"] = (distances * others).sum(axis=1) / others.sum(axis=1).clip(min=1) + lone
    sketches, sample = learnt["sketches"].astype(np.float32), others[:, :_WORDING_PEERS]
    words = likeness(sketches, sketches[:_WORDING_PEERS])
    learnt["words"] = (words * sample).sum(axis=1) / sample.sum(axis=1).clip(min=1)
    for bands, name in BAND_NAMES.items():
        if own := {row: v[name] for row, v in enumerate(vectors) if name in v}:
            learnt |= quantise(f"cohort.{name}", _in_rows(own, len(profiles)))
        if own := {row: p["nuisance"] for row, p in enumerate(profiles) if p["bands"] == bands}:
            learnt[f"nuisance.{name}"] = _in_rows(own, len(profiles))
    return learnt


def learn_adapted(
    everyone: Sequence[Speaker], *, components: int, copies: int, rank: int
) -> dict[str, NDArray[Any]]:
    """Return the arrays of the adapted view, for the commoner band; none if too few have it."""
    bands = (
        WIDE if 2 * sum(takes[0].bands == WIDE for takes in everyone) >= len(everyone) else NARROW
    )
    speakers = {row: takes for row, takes in enumerate(everyone) if takes[0].bands == bands}
    if len(speakers) <= ADAPTED_FROM + 1:
        return {}
    arrays, vectors = ADAPTED.fit_extractor(
        [*speakers.values()], components=components, copies=copies
    )
    rows = np.concatenate(vectors).reshape(-1, vectors[0].shape[2])
    centre, takes = rows.mean(axis=0), sum(map(len, vectors))
    scales = ADAPTED.nuisance.scales(speakers=len(vectors), takes=takes, copies=copies)
    nuisance = differences(vectors, centre, scales)
    arrays |= fit_space(centre, rows.var(axis=0).mean(), lambda v: v @ nuisance.T @ nuisance, rank)
    space, shares = Space(arrays), ADAPTED.shares(copies)
    cohort = {
        row: unit(space.blend(own.reshape(-1, len(centre)), np.tile(shares, len(own)))[0])
        for row, own in zip(speakers, vectors, strict=True)
    }
    return {
        "adapted_bands": np.array(bands, np.int32),
        **nest(ADAPTED_NAME, arrays),
        **quantise(f"cohort.{ADAPTED_NAME}", _in_rows(cohort, len(everyone))),
    }


def _mean_cosine(rows: Vectors, alone: Vectors) -> float:
    """Return the mean cosine between different unit rows. A lone row is compared with `alone`."""
    total, count = rows.sum(axis=0), len(rows)
    return (
        float(total @ total - count) / (count * (count - 1)) if count > 1 else float(total @ alone)
    )


def _distances(qualities: NDArray[np.floating]) -> Scores:
    """Return the log distance between each two qualities, in what rooms and noises change."""
    one, other = Quality(*qualities.T[..., None]), Quality(*qualities.T)
    apart = np.hypot(one.contrast - other.contrast, one.modulation - other.modulation)
    return np.log(apart + _LEAST_DISTANCE)


def _in_rows(vectors: dict[int, Vectors], rows: int) -> Vectors:
    """Return a matrix with these rows, and zeros in those of members who lack the band."""
    matrix = np.zeros((rows, len(next(iter(vectors.values())))), np.float32)
    matrix[list(vectors)] = list(vectors.values())
    return matrix
