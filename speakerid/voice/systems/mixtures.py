"""One Gaussian mixture for each class, on MFCCs or on filter-bank LDA (Lee and others)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from hmmcore import GMM
from speakerid.features.cepstra import cepstra
from speakerid.features.lda import LDA
from speakerid.features.spectra import Frames
from speakerid.model_files import nest, section
from speakerid.voice.calibration import Calibration
from speakerid.voice.cases import Cases, Rows, Scores, Training
from speakerid.voice.systems.base import Arrays, held_out_scores

_FILTERS = 34
_CEPSTRA = 12
_COMPONENTS = 16
# scikit-learn's stopping rule, so that the two can be compared.
_TOLERANCE = 1e-3


def stacked_energies(cases: Cases, n_filters: int) -> tuple[Frames, Rows]:
    """Every recording's log mel energies, one after another, and how many frames each has."""
    energies = [vowel.energies(n_filters, top=cases.top) for vowel in cases.vowels]
    return np.concatenate(energies), np.array([len(each) for each in energies])


def class_energies(training: Training, n_filters: int) -> list[Frames]:
    members = (np.flatnonzero(training.targets == target) for target in range(training.n_classes))
    return [stacked_energies(training.cases[rows], n_filters)[0] for rows in members]


def fit_projection(classes: list[Frames], *, lda: int | None) -> NDArray[np.float32]:
    """The (filters, features) map from energies to 12 MFCCs, or to `lda` LDA dimensions."""
    if lda is None:
        return cepstra(np.eye(classes[0].shape[1], dtype=np.float32), _CEPSTRA)
    return LDA.fit(classes).axes[:, :lda]


def fit_mixture(frames: Frames, n_mix: int) -> GMM:
    return GMM(n_mix=n_mix, init="lbg", tol=_TOLERANCE).fit(frames)


def mean_likelihoods(mixtures: list[GMM], frames: Frames, lengths: Rows) -> Scores:
    """Each recording's mean log-likelihood of a frame under each mixture."""
    each = np.column_stack([mixture.score_samples(frames) for mixture in mixtures])
    sums = np.add.reduceat(each, np.cumsum(lengths) - lengths, dtype=np.float64)
    return sums / lengths[:, None]


@dataclass(frozen=True)
class ClassMixtures:
    projection: NDArray[np.float32]
    mixtures: list[GMM]
    thresholds: NDArray[np.float64]
    """Taken off each class's log-likelihood."""

    def scores(self, cases: Cases) -> Scores:
        energies, lengths = stacked_energies(cases, len(self.projection))
        scores = mean_likelihoods(self.mixtures, energies @ self.projection, lengths)
        return scores - self.thresholds

    def arrays(self) -> Arrays:
        arrays: Arrays = {"projection": self.projection, "thresholds": self.thresholds}
        for index, mixture in enumerate(self.mixtures):
            parts = {
                "weights": mixture.weights_,
                "means": mixture.means_,
                "covars": mixture.covars_,
            }
            arrays |= nest(str(index), parts)
        return arrays


@dataclass(frozen=True)
class MixtureSystem:
    hears_copies: ClassVar[bool] = False

    lda: int | None = None

    def fit(self, training: Training) -> ClassMixtures:
        classes = class_energies(training, _FILTERS)
        projection = fit_projection(classes, lda=self.lda)
        mixtures = [fit_mixture(energies @ projection, _COMPONENTS) for energies in classes]
        return ClassMixtures(projection, mixtures, np.zeros(training.n_classes))

    def train(self, training: Training) -> tuple[ClassMixtures, Calibration]:
        # A mixture flatters the frames that it was fitted to, so the threshold is set on others.
        scores = held_out_scores(self.fit, training)
        calibration = Calibration.fit([scores], training.targets, training.weights)
        scale = calibration.scales[0]
        if training.n_classes == 2:
            ratios = scores[:, 1] - scores[:, 0]
            thresholds = np.array([0, equal_error_threshold(ratios, training.targets == 1)])
        else:  # There is no point of equal errors, so the likeliest class wins.
            thresholds = -calibration.biases / scale
        calibration = replace(calibration, biases=calibration.biases + scale * thresholds)
        return replace(self.fit(training), thresholds=thresholds), calibration

    def restore(self, arrays: Arrays) -> ClassMixtures:
        parts = (section(str(index), arrays) for index in range(len(arrays["thresholds"])))
        mixtures = [GMM.from_parameters(p["weights"], p["means"], p["covars"]) for p in parts]
        return ClassMixtures(arrays["projection"], mixtures, arrays["thresholds"])


def equal_error_threshold(ratios: NDArray[np.float64], positive: NDArray[np.bool_]) -> float:
    """The ratio, midway between two, above which both classes are wrong about equally often."""
    order = np.argsort(ratios)
    missed = np.cumsum(positive[order]) / positive.sum()
    false_alarms = 1 - np.cumsum(~positive[order]) / (~positive).sum()
    best = np.abs(missed - false_alarms)[:-1].argmin()
    return float(ratios[order[best : best + 2]].mean())
