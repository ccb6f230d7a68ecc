"""The network's part: from embeddings, through the back end and calibrator, to a fused score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speakerid.model_files import Arrays
from speakerid.network.network import EMBEDDING, QUALITY
from speakerid.network.scale import Scale, quality_terms
from speakerid.network.takes import Quality
from speakerid.recipes.base import Takes
from speakerid.recipes.passphrase.voices import MEASURES, Settings, Voices
from speakerid.recogniser.back_end.cohort import hubness, mean_and_spread
from speakerid.recogniser.back_end.vectors import Vectors, fisher, unit
from speakerid.recogniser.calibrator.fusion import fuse, second_share
from speakerid.recogniser.calibrator.model import Calibrator, Scores, Weights
from speakerid.recogniser.front_end.quality import CLEAR

VECTOR, _MEASURES, _COHORT = "network", "network_measures", "cohort.network"


class _Task(NamedTuple):
    """How well our supervectors do, in round figures from the protocols."""

    separation: float
    """Their d-prime with few takes and no bank to learn from."""
    adapted_gain: float
    """How much of that they add, once they are adapted to a bank."""
    seconds: float
    """Of speech in a typical probe."""


_WITH_PHRASE, _FREE_SPEECH = _Task(3.0, 0.4, 0.8), _Task(2.3, 0.1, 2.5)
_BY_TELEPHONE = 0.7  # of their d-prime
_USUAL_SNR = 25  # dB
_FREEDOM = 1e4  # A scale's spread already allows for a heavy tail.
_PRIOR_PEERS = 3  # What a scale's mean is worth, since it was measured on this very network.
_LEAST_LENGTH = 0.1


class _Own(NamedTuple):
    """What is known of a speaker before any probe."""

    length: Any
    """Of the mean of their unit vectors. An impostor's cosine is the higher for a shorter one."""
    hubness: Any
    seconds: Any
    snr: Any
    narrow: Any


def separation_ratio(
    scale: Scale, settings: Settings, *, narrow: bool, adapted_share: Scores | float = 0
) -> Scores:
    """Return the network's d-prime over the supervectors', in a typical trial."""
    task = _WITH_PHRASE if settings.checks_phrase else _FREE_SPEECH
    ours = task.separation * (1 + task.adapted_gain * adapted_share)
    theirs = quality_terms(np.array(Quality(task.seconds, _USUAL_SNR, narrow))) @ scale.separation
    return theirs / (ours * _BY_TELEPHONE if narrow else ours)


def learn_cohort(scale: Scale, population: Sequence[Takes]) -> Arrays:
    """Return the members' vectors, in the order of the supervectors' cohort."""
    if not population:
        return {}
    return {_COHORT: unit(np.array([_mean(scale, takes)[0] for takes in population]))}


class Embeddings:
    """Scores one bank's embeddings."""

    def __init__(self, scale: Scale, voices: Voices, learnt: Arrays) -> None:
        self._scale, self._voices = scale, voices
        self.size = len(scale.centre)
        self._calibrator = Calibrator(_network_weights(voices.calibrator.weights, scale))
        self._cohort = learnt.get(_COHORT, np.zeros((0, self.size), np.float32))

    def vector(self, take: Arrays) -> Vectors:
        """Return a take's centred unit vector."""
        return self._scale.place(take[EMBEDDING])

    def detail(self, takes: Takes, plain: Arrays) -> dict[str, NDArray[Any]]:
        """Return a speaker's detail, given that of the supervectors."""
        mean, quality = _mean(self._scale, takes)
        vector = unit(mean)
        peers = fisher(self._cohort[plain["peers"]] @ vector)
        own = _Own(np.linalg.norm(mean), hubness(peers) if len(peers) else 0, *quality)
        return {**plain, VECTOR: vector, _MEASURES: np.array(own, np.float32)}

    def fuse(self, probe: Arrays, details: Sequence[Arrays], plain: Scores) -> Scores:
        """Return each speaker's score, given the supervectors'."""
        own = _Own(*np.array([detail[_MEASURES] for detail in details], float).T)
        standing = np.array([detail["measures"] for detail in details], float).T
        measures = dict.fromkeys(self._calibrator.names, 0.0) | dict(
            zip(MEASURES, standing, strict=True)
        )
        measures["blur"] = np.clip(1 - measures["modulation"] / CLEAR, 0, 1)
        narrow = bool(Quality(*probe[QUALITY]).narrow)
        adapted = self._voices.calibrator.adapted_share(measures)
        ratio = separation_ratio(
            self._scale, self._voices.settings, narrow=narrow, adapted_share=adapted
        )
        # The scale knows nothing of pairs in which only one is by telephone.
        share = np.where(own.narrow == narrow, second_share(ratio), 0)
        if not share.any():
            return plain
        return fuse(plain, self._calibrator(measures | self._measures(probe, details, own)), share)

    def _measures(self, probe: Arrays, details: Sequence[Arrays], own: _Own) -> dict[str, Scores]:
        scale, vector = self._scale, self.vector(probe)
        quality = np.transpose([own.seconds, own.snr, own.narrow])
        terms = (quality_terms(quality) + quality_terms(probe[QUALITY])) / 2
        peers = np.array([detail["peers"] for detail in details])
        peer_mean, peer_spread = mean_and_spread(fisher(self._cohort @ vector), peers)
        return {
            "cosine": fisher(np.vecdot(np.array([detail[VECTOR] for detail in details]), vector)),
            "prior_mean": np.vecdot(terms, scale.mean) / np.maximum(own.length, _LEAST_LENGTH),
            "log_spread": np.vecdot(terms, scale.log_spread),
            "peer_mean": peer_mean,
            "peer_spread": peer_spread,
            "hubness": own.hubness,
        }


def _network_weights(supervectors: Weights, scale: Scale) -> Weights:
    """Return the calibrator's weights for a network.

    How far peers can be trusted is a fact about the bank, so those terms stay as they are.
    """
    return supervectors | {
        "general": {"cosine": 1},
        "prior_mean": {"prior_mean": 1},
        "log_prior_peers": {"one": np.log(_PRIOR_PEERS)},
        # The probe's scores for the peers. The speaker's own would be too high, being between
        # two means of takes.
        "peer_mean": {"peer_mean": 1},
        # A scale's spread is that of a bank of one, in which the doubt is whole.
        "log_spread": {"log_spread": 1, "one": -supervectors["spread_per_doubt"]["one"]},
        # Few of the reference set's groups are at a poor device, where impostors score the most.
        "margin": {"blur": 1},
        # Until peers show what this household's impostors score, allow for how groups differ.
        "margin_per_doubt": {
            "one": float(scale.between_groups),
            "ambience": supervectors["margin_per_doubt"]["ambience"],
        },
        "adapted": {"cosine": 1, "peer_mean": -1, "hubness": supervectors["adapted"]["hubness"]},
        "adapted_spread": {"peer_spread": 1},
        "adapted_margin": {"per_peer": 1},
        "log_freedom": {"one": np.log(_FREEDOM)},
    }


def _mean(scale: Scale, takes: Takes) -> tuple[Vectors, Quality]:
    """Return the mean vector and quality of the takes in a speaker's commoner band."""
    qualities = np.array([take[QUALITY] for take in takes])
    narrow = Quality(*qualities.T).narrow
    kept = narrow == (2 * np.sum(narrow) > len(takes))
    vectors = scale.place(np.array([take[EMBEDDING] for take in takes])[kept])
    return vectors.mean(axis=0), Quality(*qualities[kept].mean(axis=0))
