"""One probe against some speakers: all that the calibrator is told."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from speakerid.features.envelope import NARROW, Envelope
from speakerid.model_files import Arrays
from speakerid.recipes.passphrase.population import ADAPTED_NAME
from speakerid.recipes.passphrase.views import BAND_NAMES, Reading
from speakerid.recipes.passphrase.voices import MEASURES, Voices
from speakerid.recogniser.back_end.cohort import behind_leader, mean_and_spread
from speakerid.recogniser.back_end.vectors import Vectors, direction_cosines, fisher, unit
from speakerid.recogniser.calibrator.model import ADAPTED_ALONE, Measures, Scores
from speakerid.recogniser.front_end.quality import CLEAR, measure_quality, pitch_match

# Where the ranges of close microphones end. Beyond them, a room or a device shapes the sound.
_MOST_OFFSET = 0.3
_MOST_STEADINESS = 2.7
_MOST_PEER_MEAN = 1.2
# Without shared words, what impostors score is nearly all the room's, so any blur counts.
_CRISP = 0.5
_USUAL_SPREAD, _PRIOR_SPREAD_PEERS = 0.33, 6
_WORD_FRAMES = 60


class Probe:
    """A probe in the band that it shares with some speakers. Each view reads it at most once."""

    def __init__(self, voices: Voices, envelope: Envelope, bands: int) -> None:
        self._voices, self._bands, self._name = voices, bands, BAND_NAMES[bands]
        self._is_narrow = envelope.bands == NARROW
        self._pieces = voices.pieces([envelope])
        self._quality = measure_quality(self._pieces)
        self.can_adapt = bands == voices.population.adapted_bands

    @cached_property
    def general(self) -> Reading:
        """The probe in the background's view."""
        return self._voices.general(self._bands).probe(self._pieces)

    @cached_property
    def adapted(self) -> Vectors:
        """Its direction in the bank's own view."""
        return unit(self._voices.population.adapted.probe(self._pieces).vector)

    def scores(self, details: Sequence[Arrays]) -> Scores:
        """Return each speaker's calibrated score, whoever else is scored."""
        return self._voices.calibrator(self._heeded(details, self.shares(details)))

    def rivals_scores(self, details: Sequence[Arrays], shares: Scores) -> Scores:
        """Return the scores of speakers of whom at most one is speaking, given their `shares`."""
        measures = self._heeded(details, shares)
        scores = self._voices.calibrator(measures)
        if shares.min() == 1 or shares.max() == 0:
            return scores
        # With peers enough, the adapted view ranks best even where its level is not trusted.
        ranked = np.greater_equal(measures["adapted_peers"], ADAPTED_ALONE)
        adapted = np.divide(measures["adapted"], measures["adapted_spread"])
        if np.count_nonzero(ranked):
            scores[ranked] = behind_leader(scores[ranked], adapted[ranked])
        return scores

    def shares(self, details: Sequence[Arrays]) -> Scores:
        """Return the adapted view's say for each speaker. Any probe in this band gets the same."""
        return self._voices.calibrator.adapted_share(self._speakers(details))

    def measures(self, details: Sequence[Arrays]) -> Measures:
        """Return every measure, as a calibrator's fit needs."""
        own = self._speakers(details)
        return self._measures(details, own, general=True, adapted=any(own["adapted_peers"]))

    def _heeded(self, details: Sequence[Arrays], shares: Scores) -> Measures:
        """Return the measures of only the views that have a say."""
        says, own = shares.tolist(), self._speakers(details)
        return self._measures(details, own, general=min(says) < 1, adapted=max(says) > 0)

    def _speakers(self, details: Sequence[Arrays]) -> dict[str, Scores]:
        own = dict(zip(MEASURES, np.array([d["measures"] for d in details], float).T, strict=True))
        own["adapted_peers"] *= self.can_adapt
        return own

    def _measures(
        self, details: Sequence[Arrays], own: dict[str, Scores], *, general: bool, adapted: bool
    ) -> Measures:
        quality, scale = self._quality, self._voices.scales[self._bands]
        peers = np.array([detail["peers"] for detail in details])
        # Where a speaker's takes or peers agree more than people's do, more of every score is
        # signal, an impostor's included.
        peer_mean = own[f"{self._name}_peer_mean"]
        agreement = np.maximum(own["steadiness"] / _MOST_STEADINESS, peer_mean / _MOST_PEER_MEAN)
        unit_score = np.maximum(agreement, scale.high)
        nothing = np.zeros(len(details))
        found = dict.fromkeys(
            ["general", "peer_mean", "peer_spread", "oddness", "adapted"], nothing
        )
        found["adapted_spread"] = nothing + 1
        if general:
            vector = self.general.vector
            found["general"] = self._cosines(self._name, details, vector) / unit_score
            if np.count_nonzero(peers):
                cohort = self._voices.population.scores(self._name, vector)
                found["peer_mean"], found["peer_spread"] = (
                    mean_and_spread(cohort, peers) / unit_score
                )
            offset = (own["offset"] + self.general.offset - scale.offset) / 2
            found["oddness"] = np.maximum(offset - _MOST_OFFSET, 0)
        if adapted:
            cohort = self._voices.population.scores(ADAPTED_NAME, self.adapted)
            mean, found["adapted_spread"] = mean_and_spread(cohort, peers)
            found["adapted"] = self._cosines(ADAPTED_NAME, details, self.adapted) - mean
        modulation = (own["modulation"] + quality.modulation) / 2
        blur = np.minimum(np.maximum(1 - modulation / CLEAR, 0), 1)
        brevity = _WORD_FRAMES * np.exp(-(own["frames"] + quality.frames) / 2)
        steadiness = np.minimum(own["steadiness"] / scale.high, _MOST_STEADINESS)
        spread_say = np.maximum(own["peers"] - 1, 0) / (own["peers"] + _PRIOR_SPREAD_PEERS)
        loneness = own["per_peer"] ** 2  # Two peers already show much of what a noise adds.
        return {
            **own,
            **found,
            "narrow": (own["narrow"] + self._is_narrow) / 2,
            "brevity": brevity,
            "blur": blur,
            "blurred_brevity": blur * brevity,
            "blurred_steadiness": blur * steadiness * np.exp(-own["log_length"]),
            "discordant_steadiness": own["discord"] * steadiness,
            "lone_noise": loneness * own["noise"] * (1 - own["free_words"]),
            "lone_blur": loneness * blur,
            "free_blur": own["free_words"] * np.maximum(_CRISP - modulation, 0),
            "steadiness": steadiness,
            "extra_spread": (found["peer_spread"] - _USUAL_SPREAD) * spread_say,
            "pitch": pitch_match(own["register"] - quality.register),
            "own_peer_mean": peer_mean / unit_score,
        }

    @staticmethod
    def _cosines(view: str, details: Sequence[Arrays], vector: Vectors) -> Scores:
        # A speaker who lacks the view gives it no say, so any direction will do.
        lacking = np.zeros(-(-len(vector) // 2), np.uint8)
        return fisher(direction_cosines(np.array([d.get(view, lacking) for d in details]), vector))
