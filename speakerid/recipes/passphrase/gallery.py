"""Comparing a probe with a bank's speakers."""

from collections import defaultdict
from collections.abc import Callable
from enum import IntEnum
from functools import cache, lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hmmcore import ModelSet
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.recipes.base import Arrays, Evidence
from speakerid.recipes.passphrase.general import BAND_NAMES, General
from speakerid.recipes.passphrase.phrase import PhraseJudge, phrase_model
from speakerid.recipes.passphrase.population import Population
from speakerid.recipes.passphrase.scorer import Scores
from speakerid.recipes.passphrase.settings import Settings
from speakerid.recipes.passphrase.shortlist import KeyLayout, Keys, nearest

_SHORTLIST = 12  # beyond those asked for, in a small bank
_SHORTLIST_GROWTH = 4  # this many more each time the bank doubles
_CACHED_PHRASES = 1024
# The phrase model's lead over the general one that a probe needs, for each frame.
_PHRASE_THRESHOLD = -0.3


class Standing(IntEnum):
    """What a speaker can be compared with."""

    WIDE = 0
    NARROW = 1
    PEER = 2
    """Of the population's band, and saying its phrase."""


class Parts(Protocol):
    """What a gallery needs of its model."""

    settings: Settings
    population_bands: int | None
    general: Callable[[int], General]
    judge: Callable[[int], PhraseJudge]

    @property
    def population(self) -> Population: ...

    @property
    def layout(self) -> KeyLayout: ...


class Gallery:
    """Shortlists speakers by their keys, scores their voices, and checks the words of the best."""

    def __init__(self, parts: Parts, keys: Keys, detail: Callable[[int], Arrays]) -> None:
        self._parts = parts
        self._detail = detail
        groups = {bands: _groups(keys, bands, parts.population_bands) for bands in BAND_NAMES}
        self._groups = groups
        # The caches close over locals, not over self, so that a stale gallery is freed at once.
        self._columns = cache(
            lambda bands, group, space: parts.layout.columns(keys, groups[bands][group], space)
        )
        model = lru_cache(_CACHED_PHRASES)(
            lambda row, bands: phrase_model(detail(row)[f"{BAND_NAMES[bands]}_phrase"])
        )
        # An experiment asks for the same rows, everyone, with each probe.
        self._phrase_models = lru_cache(2)(
            lambda rows, bands: ModelSet(model(row, bands) for row in rows)
        )

    def compare(self, probe: Arrays, *, top: int, claimed: int | None = None) -> Evidence:
        envelope = Envelope.from_arrays(probe)
        pieces = envelope.pieces(self._parts.settings.piece_frames)
        voices: dict[int, float] = {}
        bands_of: dict[int, int] = {}
        for group, rows in self._groups[envelope.bands].items():
            chosen = set(rows[rows == claimed].tolist()) if claimed is not None else set()
            if not (top or chosen):
                continue
            bands, among_peers = group
            scorer = self._parts.population if among_peers else self._parts.general(bands)
            reading = scorer.read(pieces)
            count = top + _SHORTLIST + _SHORTLIST_GROWTH * (len(rows) >> 8).bit_length()
            if top and len(rows) > count:
                columns = self._columns(envelope.bands, group, reading.space)
                chosen.update(rows[nearest(columns, reading.vector, count)].tolist())
            elif top:
                chosen.update(rows.tolist())
            scores = reading.scores([self._detail(row) for row in chosen])
            voices.update(zip(chosen, scores.tolist(), strict=True))
            bands_of.update(dict.fromkeys(chosen, bands))

        ranked = sorted(voices, key=lambda row: (-voices[row], row))
        best = sorted({*ranked[:top], *voices.keys() & {claimed}})
        checked = self._parts.settings.checks_phrase
        phrase = self._phrase_scores(envelope, best, bands_of) if checked else None
        return Evidence(np.array(best, np.intp), np.array([voices[row] for row in best]), phrase)

    def _phrase_scores(self, probe: Envelope, rows: list[int], bands_of: dict[int, int]) -> Scores:
        scores = np.empty(len(rows))
        for bands in {bands_of[row] for row in rows}:
            judge = self._parts.judge(bands)
            places = [place for place, row in enumerate(rows) if bands_of[row] == bands]
            models = self._phrase_models(tuple(rows[place] for place in places), bands)
            scores[places] = judge.scores(models, [judge.frames(probe)])[0]
        return scores - _PHRASE_THRESHOLD


def _groups(
    keys: Keys, probe_bands: int, population_bands: int | None
) -> dict[tuple[int, bool], NDArray[np.intp]]:
    """Sort the rows by the band that they share with such a probe, and by who scores them."""
    own_bands = {Standing.WIDE: WIDE, Standing.NARROW: NARROW, Standing.PEER: population_bands}
    groups = defaultdict(list)
    for standing, bands in own_bands.items():
        if bands and len(rows := np.flatnonzero(keys[:, 0] == standing)):
            among_peers = standing == Standing.PEER and probe_bands >= bands
            groups[min(bands, probe_bands), among_peers].append(rows)
    return {group: np.concatenate(rows) for group, rows in groups.items()}
