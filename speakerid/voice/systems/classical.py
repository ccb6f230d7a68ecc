"""scikit-learn's learners on the means of 40 MFCCs (Jo, Wang and Kwon, 2022).

A saved model holds those means, the classes, the setting and the seed, and is fitted again as it
loads. That takes moments, runs no stored code, and does not depend on scikit-learn's internals.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from speakerid.features.cepstra import cepstra
from speakerid.features.spectra import Frames
from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Rows, Scores, Training
from speakerid.voice.systems.base import Arrays, as_scores, held_out_scores
from speakerid.voice.vowel import Vowel, remembered

_DEPTHS = (2, 4, 9)


@remembered
def mfccs(vowel: Vowel, top: int) -> Frames:
    """40 MFCCs for each 20 ms."""
    return cepstra(vowel.energies(40, top=top, length=320, hop=320), 40, first=0)


class Learner:
    def __init__(
        self, system: "LearnerSystem", means: NDArray[Any], targets: Rows, setting: int, seed: int
    ) -> None:
        self._saved = {"means": means, "targets": targets, "settings": np.array([setting, seed])}
        self._scaler = StandardScaler().fit(means)
        self._estimator = system.build(setting, seed)
        for name, value in self._estimator.get_params().items():
            if name.endswith("n_neighbors"):
                self._estimator.set_params(**{name: min(value, len(means))})
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Label .* is present in all training examples")
            self._estimator.fit(self._scaler.transform(means), targets)

    def scores(self, cases: Cases) -> Scores:
        inputs = self._scaler.transform(_means(cases))
        if isinstance(self._estimator, SVC):
            return as_scores(self._estimator.decision_function(inputs))
        if isinstance(self._estimator, ensemble.VotingClassifier):
            votes = self._estimator.transform(inputs)
            return np.eye(len(self._estimator.classes_))[votes].mean(axis=1)
        return self._estimator.predict_proba(inputs)

    def arrays(self) -> Arrays:
        return self._saved


@dataclass(frozen=True)
class LearnerSystem:
    hears_copies: ClassVar[bool] = False

    build: Callable[[int, int], Any]
    """Makes the estimator from a setting and a seed."""
    settings: tuple[int, ...]
    """The one with the best balanced accuracy over four folds of the training set is kept."""

    def train(self, training: Training) -> tuple[Learner, Calibration]:
        trials = {s: held_out_scores(partial(self._fit, s), training) for s in self.settings}
        balance = (
            training.weights / np.bincount(training.targets, training.weights)[training.targets]
        )
        best = max(trials, key=lambda s: balance @ (trials[s].argmax(axis=1) == training.targets))
        calibration = Calibration.fit([trials[best]], training.targets, training.weights)
        return self._fit(best, training), calibration

    def restore(self, arrays: Arrays) -> Learner:
        setting, seed = arrays["settings"].tolist()
        if setting not in self.settings:
            raise ValueError(f"the learner has no setting {setting}")
        return Learner(self, arrays["means"], arrays["targets"], setting, seed)

    def _fit(self, setting: int, training: Training) -> Learner:
        return Learner(self, _means(training.cases), training.targets, setting, training.seed)


def _means(cases: Cases) -> NDArray[np.float32]:
    return np.array([mfccs(vowel, cases.top).mean(axis=0) for vowel in cases.vowels])


def _tree(depth: int, seed: int) -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=depth, random_state=seed)


def _bagging(bags: int, seed: int) -> ensemble.BaggingClassifier:
    # A bare SVC fails on a bag that drew only one class, as bags do when the other is rare.
    return ensemble.BaggingClassifier(OneVsRestClassifier(SVC()), bags, random_state=seed)


def _vote(depth: int, seed: int) -> ensemble.VotingClassifier:
    voters = [("svm", SVC()), ("tree", _tree(depth, seed)), ("neighbours", KNeighborsClassifier())]
    return ensemble.VotingClassifier(voters)


LEARNERS = {
    "svm": LearnerSystem(lambda cost, seed: SVC(C=cost), (1, 10)),
    "neighbours": LearnerSystem(lambda count, seed: KNeighborsClassifier(count), (3, 5, 9)),
    "tree": LearnerSystem(_tree, _DEPTHS),
    "forest": LearnerSystem(
        lambda trees, seed: ensemble.RandomForestClassifier(trees, random_state=seed), (20,)
    ),
    "adaboost": LearnerSystem(
        lambda stumps, seed: ensemble.AdaBoostClassifier(n_estimators=stumps, random_state=seed),
        (5,),
    ),
    "bagging": LearnerSystem(_bagging, (10,)),
    "boosting": LearnerSystem(
        lambda trees, seed: ensemble.GradientBoostingClassifier(
            n_estimators=trees, max_features="sqrt", random_state=seed
        ),
        (100,),
    ),
    "vote": LearnerSystem(_vote, _DEPTHS),
}
