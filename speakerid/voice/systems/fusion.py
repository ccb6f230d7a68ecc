"""The default system of version 1 model files: a linear model fused with class mixtures."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from speakerid.model_files import nest, section
from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Scores
from speakerid.voice.profile import basic_profile
from speakerid.voice.ranks import normal_scores
from speakerid.voice.systems.base import Arrays
from speakerid.voice.systems.mixtures import ClassMixtures, MixtureSystem


@dataclass(frozen=True)
class Fusion:
    linear: Arrays
    mixtures: ClassMixtures
    weights: Calibration

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        return cls(
            section("profile", arrays),
            MixtureSystem().restore(section("mixtures", arrays)),
            Calibration(**section("weights", arrays)),
        )

    def scores(self, cases: Cases) -> Scores:
        profiles = np.array([basic_profile(vowel, cases.top) for vowel in cases.vowels])
        inputs = np.hstack([normal_scores(profiles, self.linear["quantiles"]), cases.facts])
        linear = inputs @ self.linear["weights"] + self.linear["biases"]
        return self.weights.logits([linear, self.mixtures.scores(cases)])

    def arrays(self) -> Arrays:
        return (
            nest("profile", self.linear)
            | nest("mixtures", self.mixtures.arrays())
            | nest("weights", vars(self.weights))
        )
