"""The two default recipes."""

from collections.abc import Sequence
from dataclasses import dataclass

from speakerid.features.endpoints import Speech
from speakerid.features.envelope import envelope_arrays
from speakerid.recipes.base import Arrays, Takes
from speakerid.recipes.passphrase.background import shipped_background
from speakerid.recipes.passphrase.model import Model, PhraseModel, envelopes
from speakerid.recipes.passphrase.voices import Settings, Voices


@dataclass(frozen=True, kw_only=True)
class PassphraseRecipe(Settings):
    """Checks the voice and, separately, the words. `Settings` describes the settings."""

    checks_phrase = True
    piece_frames = 400

    def default_background(self) -> Arrays:
        return shipped_background()

    def features(self, speech: Speech) -> Arrays:
        return envelope_arrays(speech)

    def learn(self, background: Arrays, population: Sequence[Takes]) -> Arrays:
        return Voices(self, background, {}).learn(list(map(envelopes, population)))

    def model(self, background: Arrays, learnt: Arrays) -> Model:
        return (PhraseModel if self.checks_phrase else Model)(self, background, learnt)


@dataclass(frozen=True, kw_only=True)
class FreeSpeechRecipe(PassphraseRecipe):
    """Checks the voice alone, whatever is said."""

    checks_phrase = False
    piece_frames = 140
