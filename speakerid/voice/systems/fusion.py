"""The default system: the voice-quality profile and the class mixtures, weighed together."""

from dataclasses import dataclass, replace

import numpy as np

from speakerid.model_files import nest, section
from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Scores, Training
from speakerid.voice.systems.base import Arrays, held_out_scores
from speakerid.voice.systems.linear import ProfileModel
from speakerid.voice.systems.mixtures import ClassMixtures, MixtureSystem

_MIXTURES = MixtureSystem(lda=12, n_mix=8)


@dataclass(frozen=True)
class Fusion:
    profile: ProfileModel
    mixtures: ClassMixtures
    weights: Calibration

    def scores(self, cases: Cases) -> Scores:
        return self.weights.logits([self.profile.scores(cases), self.mixtures.scores(cases)])

    def arrays(self) -> Arrays:
        return (
            nest("profile", self.profile.arrays())
            | nest("mixtures", self.mixtures.arrays())
            | nest("weights", vars(self.weights))
        )


class FusionSystem:
    def train(self, training: Training) -> tuple[Fusion, Calibration]:
        members = [held_out_scores(fit, training) for fit in (ProfileModel.fit, _MIXTURES.fit)]
        weights = Calibration.fit(members, training.targets, training.weights)
        # A rare class is seldom the most probable, and would never be found. So how common each
        # class is stays out of the scores, which decide, and enters only the probabilities.
        priors = np.log(training.shares)
        weights = replace(weights, biases=weights.biases - priors)
        fusion = Fusion(ProfileModel.fit(training), _MIXTURES.fit(training), weights)
        return fusion, Calibration(np.ones(1), priors)

    def restore(self, arrays: Arrays) -> Fusion:
        return Fusion(
            ProfileModel(**section("profile", arrays)),
            _MIXTURES.restore(section("mixtures", arrays)),
            Calibration(**section("weights", arrays)),
        )
