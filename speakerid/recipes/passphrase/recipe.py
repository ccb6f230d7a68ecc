"""The two default recipes."""

from collections.abc import Sequence
from dataclasses import dataclass

from speakerid.features.endpoints import Speech
from speakerid.features.envelope import envelope_arrays
from speakerid.recipes.background import shipped_background
from speakerid.recipes.base import Arrays, Takes
from speakerid.recipes.passphrase.model import Model
from speakerid.recipes.passphrase.settings import Settings


@dataclass(frozen=True, kw_only=True)
class PassphraseRecipe(Settings):
    """Checks the voice and, separately, the words. `Settings` describes the settings."""

    checks_phrase = True
    piece_frames = 400
    least_general_weight = 0.0

    def default_background(self) -> Arrays:
        return shipped_background()

    def features(self, speech: Speech) -> Arrays:
        return envelope_arrays(speech)

    def learn(self, background: Arrays, population: Sequence[Takes]) -> Arrays:
        return Model(self, background, {}).learn(population)

    def model(self, background: Arrays, learnt: Arrays) -> Model:
        return Model(self, background, learnt)


@dataclass(frozen=True, kw_only=True)
class FreeSpeechRecipe(PassphraseRecipe):
    """Checks the voice alone, whatever is said."""

    checks_phrase = False
    piece_frames = 140
    least_general_weight = 1.0

    # Any words make for more kinds of sound than one phrase does.
    components: int = 128
    hub_weight: float = 0.15
