"""The parts of the default recipes, put together for one bank."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.model_files import nest, section
from speakerid.recipes.base import Arrays, Takes, Voiceprint
from speakerid.recipes.passphrase.gallery import Gallery, Standing
from speakerid.recipes.passphrase.general import BAND_NAMES, General
from speakerid.recipes.passphrase.odd_takes import copied_takes, odd_takes
from speakerid.recipes.passphrase.peers import Peers, find_peers, repeats_words
from speakerid.recipes.passphrase.phrase import PhraseJudge
from speakerid.recipes.passphrase.population import (
    CONDITIONS,
    LEAST_SPEAKERS,
    Population,
    learn_population,
)
from speakerid.recipes.passphrase.settings import Settings
from speakerid.recipes.passphrase.shortlist import KeyLayout

_PHRASE_COPIES = 3
_CROWDING_SPEAKERS = 32
_LEARNT_FRAMES = 1500  # of each speaker, so that none outweighs the rest


class Model:
    """Makes voiceprints and galleries. Each part is built when it is first needed."""

    def __init__(self, settings: Settings, background: Arrays, learnt: Arrays) -> None:
        self.settings = settings
        self._background = background
        self._learnt = learnt
        self.general: Callable[[int], General] = cache(self._general)
        self.judge: Callable[[int], PhraseJudge] = cache(
            lambda bands: PhraseJudge(bands, section(f"{BAND_NAMES[bands]}.phrase", background))
        )
        self.population_bands = int(learnt["bands"]) if "bands" in learnt else None

    @cached_property
    def population(self) -> Population:
        """The scorer of those who stand among peers."""
        general = self.general(int(self._learnt["bands"]))
        return Population(self.settings, general, self._learnt, float(self._background["tail"]))

    @cached_property
    def layout(self) -> KeyLayout:
        """Where each space's signs lie in a key."""
        places = {name: (f"{name}.voice", self._background) for name in BAND_NAMES.values()}
        places |= {name: (name, self._learnt) for name in CONDITIONS}
        return KeyLayout(
            {n: len(arrays.get(f"{place}.centre", ())) for n, (place, arrays) in places.items()}
        )

    def learn(self, population: Sequence[Takes]) -> Arrays:
        """Return what there is to learn from these speakers."""
        everyone = [_first_frames(_in_one_band(_envelopes(takes))) for takes in population]
        learnt = {}
        for bands, name in BAND_NAMES.items():
            carrying = [
                _first_frames(self._pieces(takes)) for takes in everyone if takes[0].bands >= bands
            ]
            if len(carrying) > 1:
                crowding = self.general(bands).crowding(carrying[:_CROWDING_SPEAKERS])
                learnt[f"{name}_crowding"] = np.array(crowding)
        bands = _commoner_bands([takes[0] for takes in everyone])
        return learnt | self._learn_peers([takes for takes in everyone if takes[0].bands == bands])

    def voiceprint(self, takes: Takes) -> Voiceprint:
        every = _envelopes(takes)
        own = _in_one_band(every)
        bands = own[0].bands
        one_phrase = self._says_one_phrase(own)
        detail: dict[str, NDArray[Any]] = {}
        # Every take is also modelled as a telephone would hear it.
        narrow = [take.within(NARROW) for take in every]
        for heard, envelopes in {NARROW: narrow, bands: own}.items():
            detail |= self.general(heard).detail(self._pieces(envelopes), one_phrase=one_phrase)
            if one_phrase:
                states = self.judge(heard).states(envelopes, _PHRASE_COPIES)
                detail[f"{BAND_NAMES[heard]}_phrase"] = states
        standing = Standing.WIDE if bands == WIDE else Standing.NARROW
        if among_peers := self._among_peers(own, detail):
            standing = Standing.PEER
            detail |= among_peers
        return Voiceprint(self.layout.key(standing, detail), detail)

    def copied_takes(self, takes: Takes) -> list[bool]:
        return copied_takes(_envelopes(takes))

    def odd_takes(self, takes: Takes) -> list[bool]:
        envelopes = _envelopes(takes)
        bands = min(take.bands for take in envelopes)
        judge = self.judge(bands) if self.settings.checks_phrase else None
        return odd_takes(envelopes, self.general(bands), judge)

    def gallery(self, keys: NDArray[np.uint64], detail: Callable[[int], Arrays]) -> Gallery:
        return Gallery(self, keys, detail)

    def _says_one_phrase(self, takes: Sequence[Envelope]) -> bool:
        return self.settings.checks_phrase or repeats_words(self.judge(takes[0].bands), takes)

    def _among_peers(self, takes: Sequence[Envelope], detail: Arrays) -> dict[str, NDArray[Any]]:
        """Return the population's part of a voiceprint, or nothing if the speaker has no peers."""
        bands = takes[0].bands
        if bands != self.population_bands or not self.population.has_voices_like(takes):
            return {}
        word_deviation = None
        if (states := detail.get(f"{BAND_NAMES[bands]}_phrase")) is not None:
            word_deviation = self._peers.deviation(states, takes) if self._peers else None
            if word_deviation is None:
                return {}
        return self.population.detail(self._pieces(takes), detail, word_deviation)

    def _learn_peers(self, speakers: Sequence[Sequence[Envelope]]) -> dict[str, NDArray[Any]]:
        """Return a population's arrays, or none if too few say the same thing."""
        if len(speakers) < LEAST_SPEAKERS:
            return {}
        bands = speakers[0][0].bands
        learnt = {"bands": np.array(bands, np.int32)}
        if 2 * sum(map(self._says_one_phrase, speakers)) > len(speakers):
            if not (peers := find_peers(self.judge(bands), speakers)):
                return {}
            learnt |= nest("peers", peers)
        pieces = [_first_frames(self._pieces(takes)) for takes in speakers]
        return learnt | learn_population(self.settings, self.general(bands), pieces)

    def _general(self, bands: int) -> General:
        kind = "phrase" if self.settings.checks_phrase else "free"
        crowding = float(self._learnt.get(f"{BAND_NAMES[bands]}_crowding", 0))
        return General(bands, self._background, kind, crowding)

    @cached_property
    def _peers(self) -> Peers | None:
        arrays = section("peers", self._learnt)
        return Peers(self.judge(int(self._learnt["bands"])), arrays) if arrays else None

    def _pieces(self, takes: Sequence[Envelope]) -> list[Envelope]:
        return [piece for take in takes for piece in take.pieces(self.settings.piece_frames)]


def _envelopes(takes: Takes) -> list[Envelope]:
    return list(map(Envelope.from_arrays, takes))


def _in_one_band(envelopes: Sequence[Envelope]) -> list[Envelope]:
    """Return a speaker's wide takes if most are wide, and otherwise all of them, made narrow."""
    bands = _commoner_bands(envelopes)
    return [envelope.within(bands) for envelope in envelopes if envelope.bands >= bands]


def _commoner_bands(takes: Sequence[Envelope]) -> int:
    return WIDE if 2 * sum(take.bands == WIDE for take in takes) >= len(takes) else NARROW


def _first_frames(takes: Sequence[Envelope]) -> list[Envelope]:
    """Return the first takes, up to the one that fills a speaker's allowance."""
    before = np.cumsum([0, *(take.active.sum() for take in takes[:-1])])
    return [take for take, used in zip(takes, before, strict=True) if used < _LEARNT_FRAMES]
