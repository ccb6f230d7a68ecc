"""Comparing a probe with a bank's speakers."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from hmmcore import ModelSet
from speakerid.features.envelope import NARROW, WIDE, Envelope
from speakerid.recipes.base import Arrays, Evidence
from speakerid.recipes.passphrase.keys import KeyLayout
from speakerid.recipes.passphrase.trials import Probe
from speakerid.recipes.passphrase.views import BAND_NAMES
from speakerid.recipes.passphrase.voices import Voices
from speakerid.recogniser.back_end.shortlist import Keys, nearest
from speakerid.recogniser.calibrator.model import Scores
from speakerid.recogniser.spotter.phrase import PhraseJudge, phrase_model

_SHORTLIST = 12  # beyond those asked for, in a small bank
_SHORTLIST_GROWTH = 4  # this many more each time the bank doubles
_CACHED_PHRASES = 1024
# The phrase model's lead over the general one that a probe needs, for each frame.
_PHRASE_THRESHOLD = -0.3


class Gallery:
    """Shortlists speakers by their keys, scores their voices, and checks the words of the best."""

    def __init__(
        self,
        voices: Voices,
        judge: Callable[[int], PhraseJudge],
        keys: Keys,
        detail: Callable[[int], Arrays],
    ) -> None:
        self._voices, self._judge, self._detail = voices, judge, detail
        layout = KeyLayout(voices)
        self._groups = groups = {bands: layout.groups(keys, bands) for bands in (WIDE, NARROW)}
        # The caches close over locals, not over self, so that a stale gallery is freed at once.
        self._columns = cache(
            lambda bands, group: layout.columns(keys, groups[bands][group], group)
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
        voices, bands_of = self.voice_scores(envelope, top=top, claimed=claimed)
        ranked = sorted(voices, key=lambda row: (-voices[row], row))
        best = sorted({*ranked[:top], *voices.keys() & {claimed}})
        checked = self._voices.settings.checks_phrase
        phrase = self._phrase_scores(envelope, best, bands_of) if checked else None
        return Evidence(np.array(best, np.intp), np.array([voices[row] for row in best]), phrase)

    def voice_scores(
        self, envelope: Envelope, *, top: int, claimed: int | None
    ) -> tuple[dict[int, float], dict[int, int]]:
        """Return by row the shortlisted speakers' scores, and the bands that were compared."""
        probes = cache(lambda bands: Probe(self._voices, envelope, bands))
        chosen: defaultdict[int, set[int]] = defaultdict(set)
        for group, rows in self._groups[envelope.bands].items():
            count = top + _SHORTLIST + _SHORTLIST_GROWTH * (len(rows) >> 8).bit_length()
            shortlist: NDArray[np.intp] = rows if top else rows[:0]
            if len(shortlist) > count:
                probe = probes(group.bands)
                vector = probe.adapted if group.adapted else probe.general.vector
                shortlist = rows[nearest(self._columns(envelope.bands, group), vector, count)]
            chosen[group.bands].update(shortlist.tolist(), rows[rows == claimed].tolist())
        voices: dict[int, float] = {}
        bands_of: dict[int, int] = {}
        for bands, own in chosen.items():
            if own:
                scores = probes(bands).scores([self._detail(row) for row in own])
                voices |= dict(zip(own, scores.tolist(), strict=True))
                bands_of |= dict.fromkeys(own, bands)
        return voices, bands_of

    def _phrase_scores(self, probe: Envelope, rows: list[int], bands_of: dict[int, int]) -> Scores:
        scores = np.empty(len(rows))
        for bands in {bands_of[row] for row in rows}:
            judge = self._judge(bands)
            places = [place for place, row in enumerate(rows) if bands_of[row] == bands]
            models = self._phrase_models(tuple(rows[place] for place in places), bands)
            scores[places] = judge.scores(models, [judge.frames(probe)])[0]
        return scores - _PHRASE_THRESHOLD
