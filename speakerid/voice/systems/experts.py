"""The default system: an expert for any equipment, helped by one for the equipment it knows.

The robust expert learns from the recordings and from their copies through other channels, so it
leans on the measures that survive them. The specialist learns from the recordings alone, and
hears finer things. It has a say only as far as a gate takes the sound for that of the originals.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from speakerid.model_files import nest, section
from speakerid.voice.acoustics.curves import Floats
from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Rows, Scores, Training
from speakerid.voice.copies import COPIES, profiles, profiles_with_copies
from speakerid.voice.ranks import fit_quantiles, normal_scores
from speakerid.voice.systems.base import Arrays, Scorer
from speakerid.voice.systems.fusion import Fusion
from speakerid.voice.systems.learners import KernelRidge, Logistic

_GATE_PENALTY = 3
_VERSION_WEIGHTS = np.r_[1, np.full(COPIES, 1 / COPIES)] / 2
"""A recording weighs as much as all its copies."""


@dataclass(frozen=True)
class Experts:
    quantiles: Floats
    """Of the recordings and their copies."""
    own_quantiles: Floats
    """Of the recordings alone."""
    robust: KernelRidge
    specialist: KernelRidge
    gate: Logistic

    @classmethod
    def fit(cls, versions: Floats, training: Training) -> Self:
        """`versions` is (1 + COPIES, recordings, measures)."""
        rows, facts, targets, weights = _flat(versions, training)
        quantiles, own_quantiles = fit_quantiles(rows), fit_quantiles(versions[0])
        measures = normal_scores(rows, quantiles)
        # With the classes weighed alike, a score of 0 is no evidence, and can be scaled.
        evening = 1 / training.shares / training.n_classes
        robust = KernelRidge.fit(
            np.hstack([measures, facts]), targets, weights * evening[targets], seed=training.seed
        )
        own = np.hstack([normal_scores(versions[0], own_quantiles), training.cases.facts])
        lessons = own, training.targets, training.weights * evening[training.targets]
        relevance = KernelRidge.fit(*lessons, seed=training.seed).relevance(own)
        specialist = KernelRidge.fit(*lessons, seed=training.seed, relevance=relevance)
        is_original = np.arange(len(rows)) < len(own)
        gate = Logistic.fit(measures, is_original * 1, weights, penalty=_GATE_PENALTY)
        return cls(quantiles, own_quantiles, robust, specialist, gate)

    def familiarity(self, rows: Floats) -> Floats:
        """The probability that each was recorded as the training recordings were."""
        return softmax(self.gate.scores(normal_scores(rows, self.quantiles)), axis=1)[:, 1]

    def members(self, rows: Floats, facts: Floats) -> list[Scores]:
        """The evidence in unfamiliar sound, and two kinds in familiar sound."""
        robust = self.robust.scores(np.hstack([normal_scores(rows, self.quantiles), facts]))
        own = np.hstack([normal_scores(rows, self.own_quantiles), facts])
        familiar = self.familiarity(rows)[:, None]
        return [(1 - familiar) * robust, familiar * robust, familiar * self.specialist.scores(own)]


@dataclass(frozen=True)
class Blend:
    experts: Experts
    weights: Calibration

    def scores(self, cases: Cases) -> Scores:
        return self.weights.logits(self.experts.members(profiles(cases), cases.facts))

    def familiarity(self, cases: Cases) -> Floats:
        return self.experts.familiarity(profiles(cases))

    def arrays(self) -> Arrays:
        arrays = nest("weights", vars(self.weights))
        arrays |= {"quantiles": self.experts.quantiles, "own_quantiles": self.experts.own_quantiles}
        for name in ("robust", "specialist", "gate"):
            arrays |= nest(name, vars(getattr(self.experts, name)))
        return arrays


class ExpertSystem:
    hears_copies: ClassVar[bool] = True

    def train(self, training: Training) -> tuple[Blend, Calibration]:
        versions = profiles_with_copies(training.cases, training.surroundings)
        held_out = np.empty((3, *versions.shape[:2], training.n_classes))
        for learnt, held in training.folds():
            rows, facts, *_ = _flat(versions[:, held], training[held])
            members = Experts.fit(versions[:, learnt], training[learnt]).members(rows, facts)
            held_out[:, :, held] = np.reshape(members, held_out[:, :, held].shape)
        *_, targets, weights = _flat(versions, training)
        blend = Calibration.fit(list(held_out.reshape(3, len(targets), -1)), targets, weights)
        # A rare class is seldom the most probable, and would never be found. So how common each
        # class is stays out of the scores, which decide, and enters only the probabilities.
        priors = np.log(training.shares)
        blend = replace(blend, biases=blend.biases - priors)
        return Blend(Experts.fit(versions, training), blend), Calibration(np.ones(1), priors)

    def restore(self, arrays: Arrays) -> Scorer:
        if section("mixtures", arrays):
            return Fusion.restore(arrays)
        experts = Experts(
            arrays["quantiles"],
            arrays["own_quantiles"],
            KernelRidge(**section("robust", arrays)),
            KernelRidge(**section("specialist", arrays)),
            Logistic(**section("gate", arrays)),
        )
        return Blend(experts, Calibration(**section("weights", arrays)))


def _flat(versions: Floats, training: Training) -> tuple[Floats, Floats, Rows, NDArray[np.float64]]:
    """The profile, facts, class and weight of every version of every recording."""
    return (
        versions.reshape(-1, versions.shape[2]),
        np.tile(training.cases.facts, (len(versions), 1)),
        np.tile(training.targets, len(versions)),
        np.outer(_VERSION_WEIGHTS, training.weights).ravel(),
    )
