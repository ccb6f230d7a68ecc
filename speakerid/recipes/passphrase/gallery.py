"""Comparing a probe with a bank's speakers."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.recipes.base import Arrays, Evidence
from speakerid.recipes.passphrase.keys import KeyLayout
from speakerid.recipes.passphrase.trials import Probe
from speakerid.recipes.passphrase.voices import Voices
from speakerid.recogniser.back_end.shortlist import Keys, nearest
from speakerid.recogniser.calibrator.model import Scores
from speakerid.recogniser.spotter.measures import phrase_frames
from speakerid.recogniser.spotter.model import Spotter
from speakerid.recogniser.spotter.search import Phrases, Search

_SHORTLIST = 12  # beyond those asked for, in a small bank
_SHORTLIST_GROWTH = 4  # this many more each time the bank doubles
_ALL_SEARCHED = 256  # speakers. In a larger bank a recording is searched for the nearest voices.
_NEAREST_SEARCHED = 32
_FEW_PHRASES = 32  # Up to this many are quicker to check than one voice.
_BRIEFEST_WORD = 20  # frames
_SLOWEST = 1.25  # times a phrase's usual length; slower speech is searched in case it holds more


class Gallery:
    """Shortlists speakers by their keys, and scores their voices."""

    def __init__(self, voices: Voices, keys: Keys, detail: Callable[[int], Arrays]) -> None:
        self._voices, self._detail, self._size = voices, detail, len(keys)
        layout = KeyLayout(voices)
        self._groups = groups = {bands: layout.groups(keys, bands) for bands in (WIDE, NARROW)}
        self._bands = {bands: {group.bands for group in own} for bands, own in groups.items()}
        self._shares = {bands: np.full(len(keys), np.nan) for bands in (WIDE, NARROW)}
        # The caches close over locals, not over self, so that a stale gallery is freed at once.
        self._columns = cache(
            lambda bands, group: layout.columns(keys, groups[bands][group], group)
        )

    def compare(self, probe: Arrays, *, top: int, claimed: int | None = None) -> Evidence:
        return self._compare(Envelope.from_arrays(probe), top, claimed)

    def _compare(self, envelope: Envelope, top: int, claimed: int | None) -> Evidence:
        voices, _ = self.voice_scores(envelope, top=top, claimed=claimed)
        ranked = sorted(voices, key=lambda row: (-voices[row], row))
        best = sorted({*ranked[:top], *voices.keys() & {claimed}})
        return Evidence(np.array(best, np.intp), np.array([voices[row] for row in best]))

    def voice_scores(
        self, envelope: Envelope, *, top: int, claimed: int | None
    ) -> tuple[dict[int, float], dict[int, int]]:
        """Return by row the shortlisted speakers' scores, and the bands that were compared."""
        probes = {
            bands: Probe(self._voices, envelope, bands) for bands in self._bands[envelope.bands]
        }
        chosen: defaultdict[int, set[int]] = defaultdict(set)
        for group, rows in self._groups[envelope.bands].items():
            count = top + _SHORTLIST + _SHORTLIST_GROWTH * (len(rows) >> 8).bit_length()
            # A claim too meets its rivals, so that `verify` and `identify` give one score.
            shortlist: NDArray[np.intp] = rows if top or group.adapted else rows[:0]
            if len(shortlist) > count:
                probe = probes[group.bands]
                vector = probe.adapted if group.adapted else probe.general.vector
                shortlist = rows[nearest(self._columns(envelope.bands, group), vector, count)]
            chosen[group.bands].update(shortlist.tolist())
            if claimed is not None and claimed in rows:
                chosen[group.bands].add(claimed)
        voices: dict[int, float] = {}
        bands_of: dict[int, int] = {}
        for bands, own in chosen.items():
            if own:
                scores = self._scores(probes[bands], list(own), self._shares[bands])
                voices |= dict(zip(own, scores.tolist(), strict=True))
                bands_of |= dict.fromkeys(own, bands)
        return voices, bands_of

    def _scores(self, probe: Probe, rows: list[int], known_shares: Scores) -> Scores:
        details, shares = list(map(self._detail, rows)), known_shares.take(rows)
        if np.count_nonzero(np.isnan(shares)):
            known_shares[rows] = shares = probe.shares(details)
        return probe.rivals_scores(details, shares)


class PhraseGallery(Gallery):
    """Also checks the words of the best speakers, and searches for their phrases."""

    def __init__(
        self, voices: Voices, spotter: Spotter, keys: Keys, detail: Callable[[int], Arrays]
    ) -> None:
        super().__init__(voices, keys, detail)
        self._spotter = spotter

    def may_hold_more(self, probe: Arrays, row: int) -> bool:
        usual = phrase_frames(self._detail(row))
        return bool(probe["active"].sum() > max(usual + _BRIEFEST_WORD, usual * _SLOWEST))

    def may_fit(self, probe: Arrays) -> bool:
        if self._size > _FEW_PHRASES:
            return True
        details = [self._detail(row) for row in range(self._size)]
        return bool(self._spotter.fit(Envelope.from_arrays(probe), details).max() >= 0)

    def search(self, *, claimed: int | None = None, like: Arrays | None = None) -> Search:
        if claimed is not None:
            return self._phrases([claimed]).search()
        if like is not None and self._size > _ALL_SEARCHED:
            nearest = super()._compare(Envelope.from_arrays(like), _NEAREST_SEARCHED, None)
            return self._phrases(nearest.rows.tolist()).search()
        return self._every_phrase.search()

    def _compare(self, envelope: Envelope, top: int, claimed: int | None) -> Evidence:
        evidence = super()._compare(envelope, top, claimed)
        details = [self._detail(row) for row in evidence.rows.tolist()]
        phrase, fit = self._spotter.scores(envelope, details, evidence.voice)
        return replace(evidence, phrase=phrase, fit=fit)

    @cached_property
    def _every_phrase(self) -> Phrases:
        return self._phrases(range(self._size))

    def _phrases(self, rows: Iterable[int]) -> Phrases:
        return self._spotter.phrases(map(self._detail, rows))
