"""The stages of the default recipes, put together for one bank."""

from collections.abc import Callable
from functools import cache

from speakerid.features.envelope import NARROW, Envelope
from speakerid.model_files import section
from speakerid.recipes.base import Arrays, Takes, Voiceprint
from speakerid.recipes.passphrase.gallery import Gallery
from speakerid.recipes.passphrase.keys import KeyLayout
from speakerid.recipes.passphrase.odd_takes import copied_takes, odd_takes
from speakerid.recipes.passphrase.views import BAND_NAMES
from speakerid.recipes.passphrase.voices import PROFILE, Settings, Voices, in_one_band
from speakerid.recogniser.back_end.shortlist import Keys
from speakerid.recogniser.spotter.phrase import PhraseJudge

_PHRASE_COPIES = 3
_LASTING = (*PROFILE, *(f"{name}_phrase" for name in BAND_NAMES.values()))


class Model:
    """Makes voiceprints and galleries."""

    def __init__(self, settings: Settings, background: Arrays, learnt: Arrays) -> None:
        self.settings = settings
        self.voices = Voices(settings, background, learnt)
        self.judge: Callable[[int], PhraseJudge] = cache(
            lambda bands: PhraseJudge(bands, section(f"{BAND_NAMES[bands]}.phrase", background))
        )

    def voiceprint(self, takes: Takes) -> Voiceprint:
        every = envelopes(takes)
        lasting = self.voices.profile(every)
        if self.settings.checks_phrase:
            own = in_one_band(every)
            narrow = [take.within(NARROW) for take in every]
            for bands, heard in {NARROW: narrow, own[0].bands: own}.items():
                states = self.judge(bands).states(heard, _PHRASE_COPIES)
                lasting[f"{BAND_NAMES[bands]}_phrase"] = states
        return self.refreshed(takes, lasting)

    def refreshed(self, takes: Takes, earlier: Arrays) -> Voiceprint:
        lasting = {name: earlier[name] for name in _LASTING if name in earlier}
        detail = self.voices.detail(envelopes(takes), lasting)
        return Voiceprint(KeyLayout(self.voices).key(detail), detail)

    def copied_takes(self, takes: Takes) -> list[bool]:
        return copied_takes(envelopes(takes))

    def odd_takes(self, takes: Takes) -> list[bool]:
        every = envelopes(takes)
        bands = min(take.bands for take in every)
        judge = self.judge(bands) if self.settings.checks_phrase else None
        return odd_takes(every, self.voices.general(bands), self.voices.scales[bands], judge)

    def gallery(self, keys: Keys, detail: Callable[[int], Arrays]) -> Gallery:
        return Gallery(self.voices, self.judge, keys, detail)


def envelopes(takes: Takes) -> list[Envelope]:
    """Read stored takes."""
    return list(map(Envelope.from_arrays, takes))
