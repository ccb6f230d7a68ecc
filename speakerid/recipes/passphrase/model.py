"""The stages of the default recipes, put together for one bank."""

from collections.abc import Callable

from speakerid.features.endpoints import Speech
from speakerid.features.envelope import Envelope
from speakerid.recipes.base import Arrays, Takes, Voiceprint
from speakerid.recipes.passphrase.gallery import Gallery, PhraseGallery
from speakerid.recipes.passphrase.keys import KeyLayout
from speakerid.recipes.passphrase.odd_takes import copied_takes, odd_voices, odd_words
from speakerid.recipes.passphrase.voices import PROFILE, Settings, Voices
from speakerid.recogniser.back_end.shortlist import Keys
from speakerid.recogniser.spotter.model import DETAIL
from speakerid.recogniser.spotter.repeats import find_repeats

_LASTING = (*PROFILE, *DETAIL)


class Model:
    """Makes voiceprints and galleries of the voice alone."""

    def __init__(self, settings: Settings, background: Arrays, learnt: Arrays) -> None:
        self.settings = settings
        self.voices = Voices(settings, background, learnt)
        self.spotter = self.voices.spotter

    def voiceprint(self, takes: Takes) -> Voiceprint:
        return self.refreshed(takes, self._profile(envelopes(takes)))

    def refreshed(self, takes: Takes, earlier: Arrays) -> Voiceprint:
        lasting = {name: earlier[name] for name in _LASTING if name in earlier}
        detail = self.voices.detail(envelopes(takes), lasting)
        return Voiceprint(KeyLayout(self.voices).key(detail), detail)

    def copied_takes(self, takes: Takes) -> list[bool]:
        return copied_takes(envelopes(takes))

    def odd_takes(self, takes: Takes) -> list[bool]:
        every = envelopes(takes)
        bands = min(take.bands for take in every)
        return odd_voices(every, self.voices.general(bands), self.voices.scales[bands])

    def gallery(self, keys: Keys, detail: Callable[[int], Arrays]) -> Gallery:
        return Gallery(self.voices, keys, detail)

    def _profile(self, takes: list[Envelope]) -> Arrays:
        return self.voices.profile(takes)


class PhraseModel(Model):
    """Finds and checks the words too."""

    def repeats(self, speech: Speech) -> list[Speech]:
        return find_repeats(self.spotter, speech)

    def odd_takes(self, takes: Takes) -> list[bool]:
        voices, words = super().odd_takes(takes), odd_words(envelopes(takes), self.spotter)
        return [voice or word for voice, word in zip(voices, words, strict=True)]

    def gallery(self, keys: Keys, detail: Callable[[int], Arrays]) -> PhraseGallery:
        return PhraseGallery(self.voices, self.spotter, keys, detail)

    def _profile(self, takes: list[Envelope]) -> Arrays:
        return {**super()._profile(takes), **self.spotter.detail(takes)}


def envelopes(takes: Takes) -> list[Envelope]:
    """Read stored takes."""
    return list(map(Envelope.from_arrays, takes))
