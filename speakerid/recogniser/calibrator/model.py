"""One trained model from what is measured in a trial to a score with a known impostor tail.

An impostor is assumed to share the speaker's words, device and room. Quality measures give a prior
for such an impostor's mean and spread. The speaker's peers in the bank update it, as far as they
can be trusted to share as much. Each quantity in `Terms` is linear in named measures.
"""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speakerid.model_files import Arrays, section

Scores = NDArray[np.float64]
Measures = Mapping[str, ArrayLike]
"""Numbers or arrays, which broadcast against each other."""
Weights = dict[str, dict[str, float]]
"""For each term, the weight of each measure. The measure "one" is always 1."""

SHIPPED = Path(__file__).with_name("weights.json")

ADAPTED_FROM, ADAPTED_ALONE = 4, 44
"""The numbers of peers between which the adapted extractor's say grows from nothing to all."""
GATES = ("same_words", "same_register", "one_device", "usual_device")
"""The terms that decide how far peers are trusted."""
_TRUSTED = 0.6  # so that slight doubts cost no second extractor, and change no ranking


class Terms(NamedTuple):
    """What the weights make of a trial's measures."""

    peers: Scores
    same_words: Scores
    """This and the next three are the log odds that the peers stand in for an impostor."""
    same_register: Scores
    one_device: Scores
    usual_device: Scores
    certainty: Scores
    """Multiplies those log odds, since measures over more peers are steadier."""
    log_prior_peers: Scores
    """How many peers the prior is worth."""
    general: Scores
    """The score from the extractor that knows nothing of the bank."""
    prior_mean: Scores
    peer_mean: Scores
    log_spread: Scores
    spread_per_doubt: Scores
    margin: Scores
    margin_per_doubt: Scores
    margin_per_device: Scores
    """Taken where people have devices of their own, which are then likelier to be poor."""
    adapted_peers: Scores
    adapted: Scores
    """The score from the extractor that is adapted to the bank, less its peers' mean."""
    adapted_spread: Scores
    adapted_margin: Scores
    log_freedom: Scores
    """Of the Student distribution that the general and adapted scores are taken to follow."""


class Belief(NamedTuple):
    """The calibrator's working, which its fit needs too."""

    trust: Scores
    standard: Scores
    """The general score, in spreads above the impostors' mean."""
    log_spread: Scores
    score: Scores


class Calibrator:
    """Turns measures into standard deviations above an impostor."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.names = sorted({name for term in weights.values() for name in term})
        self.matrix = np.array(
            [[weights.get(term, {}).get(name, 0) for name in self.names] for term in Terms._fields],
            float,
        )

    def __call__(self, measures: Measures) -> Scores:
        """Return each trial's score."""
        return believe(self._terms(self.table(measures))).score

    def adapted_share(self, measures: Measures) -> Scores:
        """Return the adapted extractor's say, which speakers' own measures settle."""
        terms = self._terms(self.table(dict.fromkeys(self.names, 0.0) | dict(measures)))
        return _adapted_share(terms.adapted_peers, _trust(terms)[0])

    def table(self, measures: Measures) -> Scores:
        """Return the measures that have a weight, along the last axis."""
        columns = [1.0 if name == "one" else measures[name] for name in self.names]
        table = np.empty((*np.broadcast(*columns).shape, len(columns)))
        for place, column in enumerate(columns):
            table[..., place] = column
        return table

    def _terms(self, table: Scores) -> Terms:
        # Trial by trial, so that a score does not depend on what else is scored.
        rows = self.matrix.reshape(len(self.matrix), *[1] * (table.ndim - 1), -1)
        return Terms._make(np.vecdot(rows, table))


def believe(terms: Terms) -> Belief:
    """Work out the scores."""
    trust, same_device = _trust(terms)
    say = terms.peers / (terms.peers + np.exp(terms.log_prior_peers))
    # Peers who share less than an impostor would may raise the mean, but never lower it.
    surprise = terms.peer_mean - terms.prior_mean
    mean = terms.prior_mean + say * np.maximum(surprise, trust * surprise)
    doubt = 1 - say * trust
    log_spread = terms.log_spread + terms.spread_per_doubt * doubt
    standard = (terms.general - mean) * np.exp(-log_spread)
    margin = terms.margin_per_doubt + terms.margin_per_device * say * (1 - same_device)
    general = standard - terms.margin - doubt * margin
    adapted = terms.adapted / terms.adapted_spread - terms.adapted_margin
    share = _adapted_share(terms.adapted_peers, trust)
    fused = (1 - share) * general + share * adapted
    score = student_to_normal(fused, np.exp(terms.log_freedom))
    return Belief(trust, standard, log_spread, score)


def student_to_normal(scores: Scores, freedom: Scores | float) -> Scores:
    """Return the normal scores with the same tail areas, by Wallace's approximation."""
    correction = (8 * freedom + 1) / (8 * freedom + 3)
    return np.copysign(correction * np.sqrt(freedom * np.log1p(scores**2 / freedom)), scores)


def load_calibrator(name: str, background: Arrays) -> Calibrator:
    """Return the calibrator of this name that a background carries, or else the shipped one."""
    weights: Weights = {}
    for key, weight in section(f"calibrator.{name}", background).items():
        term, measure = key.split(".")
        weights.setdefault(term, {})[measure] = float(weight)
    return Calibrator(weights or _shipped()[name])


def calibrator_arrays(name: str, weights: Weights) -> dict[str, Scores]:
    """Return weights as a background carries them."""
    return {
        f"calibrator.{name}.{term}.{measure}": np.array(weight)
        for term, own in weights.items()
        for measure, weight in own.items()
    }


@cache
def _shipped() -> dict[str, Weights]:
    return json.loads(SHIPPED.read_bytes())


def _trust(terms: Terms) -> tuple[Scores, Scores]:
    """Return the chances that the peers share all that an impostor would, and the device."""
    device = np.minimum(terms.one_device, terms.usual_device)
    everything = np.minimum(np.minimum(terms.same_words, terms.same_register), device)
    trust, same_device = (1 + np.tanh(np.array([everything, device]) * (terms.certainty / 2))) / 2
    return trust, same_device


def _adapted_share(peers: Scores, trust: Scores) -> Scores:
    lacking = (ADAPTED_ALONE - np.maximum(peers, ADAPTED_FROM)) / (ADAPTED_ALONE - ADAPTED_FROM)
    return np.minimum(trust / _TRUSTED, 1) * (1 - np.maximum(lacking, 0) ** 2)
