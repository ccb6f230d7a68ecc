"""A trained system for one band of frequencies. A classifier holds one for each band it serves."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from speakerid.model_files import nest, section
from speakerid.voice.calibration import Calibration, even_thresholds
from speakerid.voice.cases import Cases, Scores, Training
from speakerid.voice.copies import profiles, profiles_with_copies
from speakerid.voice.novelty import Novelty
from speakerid.voice.systems.base import Arrays, Gated, Scorer, System, Voters
from speakerid.voice.verdict import UNFAMILIAR_EQUIPMENT, Judgements

_TRUST_BY_FAMILIARITY = (0, 0.25), (0.75, 1)
"""A real clinic differs in more ways than the simulated ones behind the probabilities."""


@dataclass(frozen=True)
class BandModel:
    scorer: Scorer
    calibration: Calibration
    """From scores, less any thresholds, to log-likelihoods."""
    novelty: Novelty | None = None
    """None in a model of version 1."""
    thresholds: NDArray[np.float64] | None = None
    """Set by recalibration, and taken off each class's score."""

    @classmethod
    def train(cls, system: System, training: Training) -> Self:
        scorer, calibration = system.train(training)
        if system.hears_copies:
            heard = profiles_with_copies(training.cases, training.surroundings)
        else:
            heard = profiles(training.cases)[None]
        return cls(scorer, calibration.without(training.shares), Novelty.fit(heard, training))

    def recalibrated(self, local: Training) -> Self:
        """The same scorer, with the thresholds and the probabilities that suit other recordings."""
        scores = self.scorer.scores(local.cases)
        thresholds = even_thresholds(scores, local.targets, local.weights)
        calibration = Calibration.fit([scores - thresholds], local.targets, local.weights)
        return replace(
            self,
            calibration=calibration.without(local.shares),
            novelty=self.novelty and self.novelty.widened(profiles(local.cases)),
            thresholds=thresholds,
        )

    def judge(self, cases: Cases) -> Judgements:
        offsets = 0 if self.thresholds is None else self.thresholds
        scores: Scores = self.scorer.scores(cases) - offsets
        trust, doubts = self._trust(cases)
        evidence = self.calibration.logits([scores]) * trust[:, None]
        opinions = None
        if isinstance(self.scorer, Voters):
            opinions = self.scorer.opinions(cases) * np.exp(-offsets)
        return Judgements(scores, evidence, np.full(len(cases), cases.top), doubts, opinions)

    def _trust(self, cases: Cases) -> tuple[NDArray[np.float64], NDArray[np.object_]]:
        """The share of each recording's evidence that is believed, and why it is not all."""
        trust, doubts = np.ones(len(cases)), np.full(len(cases), None)
        if isinstance(self.scorer, Gated) and self.thresholds is None:
            trust *= np.interp(self.scorer.familiarity(cases), *_TRUST_BY_FAMILIARITY)
            doubts[trust < 1] = UNFAMILIAR_EQUIPMENT
        if self.novelty:
            share, unusual = self.novelty.assess(profiles(cases))
            doubts = np.where(share < trust, unusual, doubts)
            trust *= share
        return trust, doubts

    def arrays(self) -> Arrays:
        arrays = nest("scorer", self.scorer.arrays()) | nest("calibration", vars(self.calibration))
        if self.novelty:
            arrays |= nest("novelty", vars(self.novelty))
        if self.thresholds is not None:
            arrays["thresholds"] = self.thresholds
        return arrays

    @classmethod
    def restore(cls, system: System, arrays: Arrays) -> Self:
        novelty = section("novelty", arrays)
        return cls(
            system.restore(section("scorer", arrays)),
            Calibration(**section("calibration", arrays)),
            Novelty(**novelty) if novelty else None,
            arrays.get("thresholds"),
        )
