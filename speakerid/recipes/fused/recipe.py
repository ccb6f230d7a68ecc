"""What the network adds to a default recipe's features, learning and voiceprints."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from speakerid.features.endpoints import Speech
from speakerid.network.network import Network, WithEmbedding
from speakerid.recipes.base import Arrays, Takes, Voiceprint
from speakerid.recipes.fused.embeddings import VECTOR, Embeddings, learn_cohort
from speakerid.recipes.fused.gallery import FusedGallery
from speakerid.recipes.passphrase import PassphraseRecipe
from speakerid.recipes.passphrase.model import Model
from speakerid.recipes.searching import SearchingModel
from speakerid.recogniser.back_end.shortlist import WORD_BITS, Keys, signs


@dataclass(frozen=True)
class FusedRecipe:
    """A bank makes one of its recipe and its network."""

    plain: PassphraseRecipe
    network: Network

    @property
    def population_limit(self) -> int:
        return self.plain.population_limit

    def default_background(self) -> Arrays:
        return self.plain.default_background()

    def features(self, speech: Speech) -> Arrays:
        self.network.load()  # So that a missing file shows at once, whatever was said.
        return WithEmbedding(self.plain.features(speech), self.network, speech)

    def learn(self, background: Arrays, population: Sequence[Takes]) -> Arrays:
        learnt = self.plain.learn(background, population)
        return {**learnt, **learn_cohort(self.network.scale, population)}

    def model(self, background: Arrays, learnt: Arrays) -> "FusedModel":
        plain = self.plain.model(background, learnt)
        return FusedModel(plain, Embeddings(self.network.scale, plain.voices, learnt))


class FusedModel:
    """Voiceprints gain the network's vector, and their keys its signs."""

    def __init__(self, plain: Model, embeddings: Embeddings) -> None:
        self._plain, self._embeddings = plain, embeddings
        self._words = -(-embeddings.size // WORD_BITS)
        self.copied_takes, self.odd_takes = plain.copied_takes, plain.odd_takes
        if isinstance(plain, SearchingModel):
            self.repeats = plain.repeats

    def voiceprint(self, takes: Takes) -> Voiceprint:
        return self._extended(self._plain.voiceprint(takes), takes)

    def refreshed(self, takes: Takes, earlier: Arrays) -> Voiceprint:
        return self._extended(self._plain.refreshed(takes, earlier), takes)

    def gallery(self, keys: Keys, detail: Callable[[int], Arrays]) -> FusedGallery:
        plain = self._plain.gallery(keys[:, : -self._words], detail)
        return FusedGallery(plain, self._embeddings, keys[:, -self._words :], detail)

    def _extended(self, plain: Voiceprint, takes: Takes) -> Voiceprint:
        detail = self._embeddings.detail(takes, plain.detail)
        return Voiceprint(np.concatenate([plain.key, signs(detail[VECTOR], self._words)]), detail)
